/* The verdicts of `ranktop check`, as text and as JSON. */
#include "analysis/checks/checks.h"
#include "analysis/util/fold.h"
#include "tui/report/json.h"
#include "tui/report/report.h"

enum { MOST_OF_A_KIND = 6 };

static struct strings hosts_of(const struct model *model, const struct verdict *verdict)
{
    struct strings names = {0};
    for (int i = 0; i < verdict->hosts.count; i++)
        strings_add(&names, model->hosts[verdict->hosts.items[i]].name);
    return names;
}

static void write_verdict_line(struct buffer *out, const struct model *model,
                               const struct verdict *verdict)
{
    static const char *const words[] = {[RESULT_FAIL] = "FAIL",
                                        [RESULT_ADVICE] = "advice",
                                        [RESULT_UNSEEN] = "cannot be seen",
                                        [RESULT_BEYOND_SIGHT] = "cannot be seen",
                                        [RESULT_PASS] = "pass"};
    struct strings names = hosts_of(model, verdict);
    buffer_printf(out, "  %-14s  ", words[verdict->result]);
    fold_names(out, &names, 200);
    buffer_printf(out, "%s%s\n", names.count ? ": " : "", verdict->seen);
    strings_free(&names);
}

static void write_rule(struct buffer *out, const struct model *model, const struct verdict *first,
                       const struct verdict *end)
{
    buffer_printf(out, "%-5s %s\n", first->rule->id, first->rule->demand);
    for (const struct verdict *verdict = first, *kind = first; verdict < end; verdict++) {
        kind = verdict->result == kind->result ? kind : verdict;
        if (verdict - kind < MOST_OF_A_KIND)
            write_verdict_line(out, model, verdict);
        else if (verdict - kind == MOST_OF_A_KIND)
            buffer_printf(out, "  %-14s  (more: see --format json)\n", "");
    }
    if (first->result <= RESULT_ADVICE)
        buffer_printf(out, "  %-14s  %s\n", "fix", first->rule->fix);
}

/* The rules with the worst verdicts come first. */
void report_verdicts(struct buffer *out, const struct model *model)
{
    const struct verdict *all = model->verdicts.items;
    for (enum result worst = RESULT_FAIL; all && worst <= RESULT_PASS; worst++) {
        const char *gap = "\n";
        for (const struct verdict *first = all, *end = all; first < all + model->verdicts.count;
             first = end) {
            while (end < all + model->verdicts.count && end->rule == first->rule)
                end++;
            if (first->result == worst) {
                buffer_printf(out, "%s", gap);
                write_rule(out, model, first, end);
                gap = "";
            }
        }
    }
}

void json_add_verdicts(cJSON *root, const struct model *model)
{
    static const char *const words[] = {[RESULT_FAIL] = "fail",
                                        [RESULT_ADVICE] = "advice",
                                        [RESULT_UNSEEN] = "unseen",
                                        [RESULT_BEYOND_SIGHT] = "unseen",
                                        [RESULT_PASS] = "pass"};
    cJSON *array = model->verdicts.count ? cJSON_AddArrayToObject(root, "checks") : NULL;
    for (int i = 0; i < model->verdicts.count; i++) {
        const struct verdict *verdict = &model->verdicts.items[i];
        struct strings names = hosts_of(model, verdict);
        cJSON *object = json_add_item(array);
        json_add_text(object, "rule", verdict->rule->id);
        json_add_text(object, "result", words[verdict->result]);
        json_add_strings(object, "hosts", &names);
        json_add_text(object, "seen", verdict->seen);
        if (verdict->result <= RESULT_ADVICE)
            json_add_text(object, "fix", verdict->rule->fix);
        strings_free(&names);
    }
}
