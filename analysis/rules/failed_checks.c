/*
 * A check that failed is a finding, and one that could not be made is unseen. There is no statistic
 * here: checks/ has the makers' demands, and sees only the set-up as it was read.
 */
#include "analysis/checks/checks.h"
#include "analysis/rules/rule.h"
#include "analysis/util/fold.h"
#include "probes/common/memory.h"

static void report(struct inquiry *inquiry, const struct verdict *verdict)
{
    const struct model *model = inquiry->model;
    const struct check_rule *rule = verdict->rule;
    struct finding finding = finding_new(rule->is_about_links ? FINDING_COMM_SLOW : FINDING_CONFIG);
    struct buffer text = {0};
    for (int i = 0; i < verdict->hosts.count; i++)
        strings_add(&finding.hosts, model->hosts[verdict->hosts.items[i]].name);
    fold_names(&text, &finding.hosts, 120);
    buffer_printf(&text, "%s%s", text.length ? ": " : "", verdict->seen);
    if (verdict->result == RESULT_UNSEEN) {
        strings_addf(&inquiry->unseen, "%s: %s", rule->id, text.data);
        buffer_free(&text);
        finding_free(&finding);
        return;
    }
    finding.rule = rule->id;
    finding.clears_hosts = verdict->clears_hosts;
    finding.critical = rule->scope != ALL_HOSTS || rule->is_about_links;
    finding.summary = buffer_release(&text);
    finding.advice = duplicate_text(rule->fix);
    strings_add(&finding.evidence, verdict->seen);
    strings_addf(&finding.evidence, "the rule: %s", rule->demand);
    inquiry_suspect(inquiry, finding);
}

static void judge_verdicts(struct inquiry *inquiry)
{
    const struct model *model = inquiry->model;
    for (int i = 0; i < model->verdicts.count; i++)
        if (model->verdicts.items[i].result == RESULT_FAIL ||
            model->verdicts.items[i].result == RESULT_UNSEEN)
            report(inquiry, &model->verdicts.items[i]);
}

const struct rule failed_checks_rule = {.judge_cluster = judge_verdicts, .judges_set_up = true};
