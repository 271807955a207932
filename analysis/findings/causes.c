/* Turns symptoms into the evidence of a finding, or else into findings of their own. */
#include <string.h>

#include "analysis/findings/diagnosis.h"
#include "analysis/model/ports.h"
#include "analysis/rules/rule.h"
#include "analysis/rules/symptoms/symptoms.h"
#include "probes/common/memory.h"

enum { MOST_CAUSES = 6, MOST_FINDINGS = 256 };

struct cause {
    const struct part *part;
    struct symptom *symptom;
};

struct causes {
    struct cause *items;
    int count;
    bool saw_device, saw_process, saw_port;
};

static int most_telling_first(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    if (a->symptom->rule != b->symptom->rule)
        return a->symptom->rule < b->symptom->rule ? -1 : 1;
    return a->part->host != b->part->host ? a->part->host - b->part->host
                                          : a->part->index - b->part->index;
}

static void sort_causes(struct causes *causes)
{
    if (causes->count)
        qsort(causes->items, (size_t)causes->count, sizeof *causes->items, most_telling_first);
}

static void collect(struct causes *causes, const struct model *model, const struct part *part)
{
    if (!part || part_is_stale(model, part))
        return;
    causes->saw_device |= part_is_device(part);
    causes->saw_process |= part->kind == PART_PROCESS;
    causes->saw_port |= part_is_port(part);
    for (int s = 0; s < part->symptom_count; s++) {
        bool is_new = part->symptoms[s].is_active;
        for (int i = 0; is_new && i < causes->count; i++)
            is_new = causes->items[i].symptom != &part->symptoms[s];
        if (is_new)
            PUSH(causes->items, causes->count, (struct cause){part, &part->symptoms[s]});
    }
}

/* What belongs to no one rank: the host's own counters, and the ports that no device is tied to. */
static void collect_host(struct causes *causes, const struct model *model, int host)
{
    for (int i = 0; i < model->hosts[host].part_count; i++) {
        const struct part *part = model->hosts[host].parts[i];
        if (part->kind == PART_HOST || (part_is_port(part) && !part->process))
            collect(causes, model, part);
    }
}

static void collect_ranks(struct causes *causes, const struct model *model, const struct job *job,
                          const struct ids *ranks)
{
    for (int i = 0; i < MIN(ranks->count, 64) && ranks->items[i] < job->rank_count; i++) {
        const struct rank *rank = &job->ranks[ranks->items[i]];
        if (rank->process) {
            collect(causes, model, rank->process);
            collect(causes, model, rank->process->device);
            collect(causes, model, rank->process->port);
        }
        if (rank->host >= 0)
            collect_host(causes, model, rank->host);
    }
}

static void describe(struct buffer *out, const struct model *model, const struct cause *cause,
                     bool with_host)
{
    const char *host = model->hosts[cause->part->host].name;
    if (cause->part->kind == PART_HOST)
        buffer_printf(out, "%s %s", host, cause->symptom->text);
    else
        buffer_printf(out, "%s%s%s %s", with_host ? host : "", with_host ? ": " : "",
                      part_name(cause->part).text, cause->symptom->text);
}

static void add_causes(struct finding *finding, const struct model *model, struct causes *causes)
{
    struct strings evidence = {0};
    struct buffer text = {0};
    const struct symptom_rule *leading = NULL;
    sort_causes(causes);
    for (int i = 0; i < causes->count; i++) {
        const struct cause *cause = &causes->items[i];
        bool repeats = i && cause->part == cause[-1].part &&
                       cause->symptom->rule->metric == METRIC_RUN_QUEUE_WAIT &&
                       cause[-1].symptom->rule->metric == METRIC_RUN_QUEUE_WAIT;
        cause->symptom->is_explaining = evidence.count < MOST_CAUSES || finding->ports.count;
        if (evidence.count >= MOST_CAUSES || repeats ||
            (cause->symptom->rule->is_hang && finding->kind == FINDING_HANG))
            continue;
        describe(&text, model, cause, finding->hosts.count > 1);
        strings_take(&evidence, &text);
        /* Slow code leaves its device idle and cool, which is then no fault of the machine. */
        enum weight weight = cause->symptom->rule->weight;
        if (!leading && (!finding->clears_hosts || weight == STANDS_ALONE ||
                         (weight == STANDS_UNTIMED && cause->part->kind == PART_PROCESS)))
            leading = cause->symptom->rule;
    }
    if (leading) {
        free(finding->advice);
        finding->advice = duplicate_text(leading->advice);
        finding->clears_hosts = false;
    } else if (finding->kind == FINDING_COMM_SLOW && causes->saw_port) {
        strings_add(&finding->evidence,
                    finding->ports.count && !finding->both_ways
                        ? "the port counters show nothing, so look at the switch's side"
                        : "the ports' counters look like their peers', so look between them");
    } else if (finding->kind < FINDING_COMM_SLOW && causes->saw_process && !finding->clears_hosts) {
        strings_add(&finding->evidence,
                    causes->saw_device
                        ? "its device and CPU look like its peers', so it may have more work"
                        : "its CPU looks like its peers'; no GPU or NPU was read for it");
        if (finding->advice && strcmp(finding->advice, ADVICE_FOR_A_SLOW_RANK) == 0) {
            free(finding->advice);
            finding->advice =
                duplicate_text("find out what it computes or loads that its peers do not");
        }
    }
    for (int i = 0; i < finding->evidence.count; i++)
        strings_add(&evidence, finding->evidence.items[i]);
    strings_free(&finding->evidence);
    finding->evidence = evidence;
}

static void explain_finding(const struct model *model, struct finding *finding)
{
    struct causes causes = {0};
    const struct ids *sets[] = {&finding->ranks, &finding->from, &finding->to};
    struct ids ports = ports_named(model, finding);
    for (int i = 0; i < ports.count; i++)
        collect(&causes, model, port_part(model, port_find(model, ports.items[i])));
    ids_free(&ports);
    for (size_t s = 0; !finding->ports.count && s < COUNT_OF(sets); s++) {
        for (int j = 0; j < model->job_count; j++)
            if (model->jobs[j]->id == finding->job_id)
                collect_ranks(&causes, model, model->jobs[j], sets[s]);
        if (!finding->job_id && sets[s]->count == 1) /* between hosts */
            collect_host(&causes, model, sets[s]->items[0]);
    }
    add_causes(finding, model, &causes);
    free(causes.items);
}

static bool is_timed(const struct model *model, const struct part *part)
{
    const struct host *host = &model->hosts[part->host];
    bool timed = part->job && part->job->channel_count;
    for (int i = 0; !part->job && !timed && i < host->part_count; i++)
        timed = host->parts[i]->job && host->parts[i]->job->channel_count;
    return timed;
}

/* One rule on one host is one cause, and so are all the stopped ranks of a job. */
static struct finding *finding_for(struct findings *findings, const struct model *model,
                                   const struct cause *cause)
{
    const struct symptom_rule *rule = cause->symptom->rule;
    const struct part *part = cause->part;
    struct finding finding =
        finding_new(rule->is_hang && part->job ? FINDING_HANG : FINDING_DEVICE);
    finding.job_id = part->job ? part->job->id : 0;
    finding.rule = rule->id;
    finding.host = part->host;
    for (int i = 0; i < findings->count; i++)
        if (finding_same_cause(&findings->items[i], &finding))
            return &findings->items[i];
    if (findings->count >= MOST_FINDINGS)
        return NULL;
    struct buffer text = {0};
    describe(&text, model, cause, true);
    if (part->job && part->kind != PART_PROCESS)
        buffer_printf(&text, "; it serves rank %d", part->rank);
    finding.summary = buffer_release(&text);
    finding.job = part->job ? duplicate_text(part->job->name) : NULL;
    finding.advice = duplicate_text(rule->advice);
    finding.critical = rule->is_critical;
    finding.since = cause->symptom->since;
    findings_add(findings, finding);
    return &findings->items[findings->count - 1];
}

/* A part's most telling symptom names the finding, and its others are evidence. */
static void report_part(const struct model *model, const struct part *part,
                        struct findings *findings)
{
    struct causes causes = {0};
    struct finding *finding = NULL;
    collect(&causes, model, part);
    sort_causes(&causes);
    for (int i = 0; !finding && i < causes.count; i++) {
        const struct symptom *symptom = causes.items[i].symptom;
        enum weight weight = symptom->rule->weight;
        if (!symptom->is_explaining &&
            (weight == STANDS_ALONE || (weight == STANDS_UNTIMED && !is_timed(model, part))))
            finding = finding_for(findings, model, &causes.items[i]);
    }
    for (int i = 0; finding && i < causes.count && finding->evidence.count < 2 * MOST_CAUSES; i++) {
        struct buffer text = {0};
        describe(&text, model, &causes.items[i], false);
        strings_take(&finding->evidence, &text);
    }
    if (finding) {
        finding->until = model->now;
        strings_add_once(&finding->hosts, model->hosts[part->host].name);
        if (part->job && part->job->id == finding->job_id)
            ids_add(&finding->ranks, part->rank);
        if (part_is_device(part) || part->kind == PART_NPU_PORT)
            ids_add(&finding->devices, part->index);
    }
    free(causes.items);
}

void causes_explain(const struct model *model, struct findings *findings)
{
    const struct host *end = model->hosts + model->host_count;
    for (const struct host *host = model->hosts; host < end; host++)
        for (int i = 0; i < host->part_count; i++)
            for (int s = 0; s < host->parts[i]->symptom_count; s++)
                host->parts[i]->symptoms[s].is_explaining = false;
    for (int i = 0; model->host_count && i < findings->count; i++)
        explain_finding(model, &findings->items[i]);
    for (const struct host *host = model->hosts; host < end; host++)
        for (int i = 0; i < host->part_count; i++)
            if (host->parts[i]->symptom_count)
                report_part(model, host->parts[i], findings);
    findings_sort(findings);
}
