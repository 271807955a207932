/* Prometheus's text format, in base units, with no series for a pair of ranks. */
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/rank_totals.h"
#include "analysis/util/fold.h"
#include "probes/common/text.h"
#include "tui/report/report.h"

/* A family's heading is written before its first sample, so one with none leaves no trace. */
struct family {
    struct buffer *out;
    char name[96];
    const char *help;
    bool is_counter, has_begun;
};

static struct family gauge(struct buffer *out, const char *name, const char *help)
{
    struct family family = {.out = out, .help = help};
    snprintf(family.name, sizeof family.name, "ranktop_%s", name);
    return family;
}

static void add_label(struct buffer *labels, const char *name, const char *value)
{
    if (!value || !*value)
        return;
    buffer_printf(labels, "%s%s=\"", labels->length ? "," : "", name);
    for (; *value; value++) {
        buffer_append(labels, "\\", *value == '"' || *value == '\\');
        buffer_append(labels, value, 1);
    }
    buffer_printf(labels, "\"");
}

static void add_number_label(struct buffer *labels, const char *name, int number)
{
    buffer_printf(labels, "%s%s=\"%d\"", labels->length ? "," : "", name, number);
}

/* Empties `labels`. */
static void write_sample(struct family *family, struct buffer *labels, double value)
{
    if (isfinite(value) && !family->has_begun)
        buffer_printf(family->out, "# HELP %s %s\n# TYPE %s %s\n", family->name, family->help,
                      family->name, family->is_counter ? "counter" : "gauge");
    if (isfinite(value))
        buffer_printf(family->out, labels->length ? "%s{%s} %.15g\n" : "%s%s %.15g\n", family->name,
                      buffer_text(labels), value);
    family->has_begun |= isfinite(value);
    buffer_clear(labels);
}

/* Prometheus keeps "job" for itself. Two jobs of one name must not give one series twice. */
static void add_job_label(struct buffer *labels, const struct model *model, const struct job *job)
{
    int earlier = 0;
    for (int j = 0; model->jobs[j] != job; j++)
        earlier += strcmp(model->jobs[j]->name, job->name) == 0;
    add_label(labels, "training_job", job->name);
    if (earlier)
        add_number_label(labels, "namesake", earlier);
}

static const char *scope_of(const struct part *part)
{
    return part->kind == PART_HOST ? "host"
           : part_is_device(part)  ? "device"
           : part_is_port(part)    ? "port"
           : part->job             ? "rank"
                                   : "";
}

static void add_part_labels(struct buffer *labels, const struct model *model,
                            const struct part *part)
{
    add_label(labels, "host", model->hosts[part->host].name);
    if (part->kind == PART_PROCESS) {
        add_job_label(labels, model, part->job);
        add_number_label(labels, "rank", part->rank);
    } else if (part->kind != PART_HOST) {
        add_label(labels, "kind", part_kind_name(part->kind));
        if (part_is_device(part) || part->kind == PART_NPU_PORT)
            add_number_label(labels, "device", part->index);
        else
            add_label(labels, "port", part_name(part).text);
    }
}

static void write_metric(struct buffer *out, const struct model *model, const char *scope,
                         enum metric_id id)
{
    static const struct {
        const char *ours, *theirs;
        double factor;
    } units[] = {{"_percent", "_ratio", 0.01},
                 {"_mhz", "_hertz", 1e6},
                 {"_gbps", "_bytes_per_second", 1e9 / 8},
                 {"_milliwatts", "_watts", 0.001},
                 {"_count", "s", 1},
                 {"", "", 1}};
    const struct metric *metric = &metrics[id];
    size_t unit = 0;
    while (!text_ends_with(metric->name, units[unit].ours))
        unit++;
    struct family family = {
        .out = out, .help = metric->description, .is_counter = metric->kind == METRIC_COUNTER};
    snprintf(family.name, sizeof family.name, "ranktop_%s_%.*s%s%s", scope,
             (int)(strlen(metric->name) - strlen(units[unit].ours)), metric->name,
             units[unit].theirs, family.is_counter ? "_total" : "");
    struct buffer labels = {0};
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0; i < host->part_count; i++) {
            const struct part *part = host->parts[i];
            const struct reading *reading = part_reading(part, id);
            if (!reading || strcmp(scope_of(part), scope) != 0 || part->is_gone ||
                part->is_repeat || part_is_stale(model, part))
                continue;
            add_part_labels(&labels, model, part);
            write_sample(&family, &labels,
                         (family.is_counter ? reading->total : reading->value) *
                             units[unit].factor);
        }
    }
    buffer_free(&labels);
}

static void write_ranks(struct buffer *out, const struct model *model)
{
    struct buffer texts[3] = {0}, labels = {0};
    struct family families[] = {
        gauge(&texts[0], "rank_waited_ratio", "the share of the time that it waited for a peer"),
        gauge(&texts[1], "rank_held_up_ratio", "the share of the time that a peer waited for it"),
        gauge(&texts[2], "rank_blamed", "whether a finding names it")};
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        struct rank_totals totals = rank_totals_of(model, job);
        for (int r = 0; r < job->rank_count; r++) {
            const struct rank_total *total = &totals.items[r];
            double values[] = {
                totals.unit_of ? NAN : total->waited, totals.unit_of ? NAN : total->caused,
                total->is_named || !isnan(total->heat) ? (double)total->is_named : NAN};
            for (size_t k = 0; k < COUNT_OF(families); k++) {
                add_label(&labels, "host",
                          job->ranks[r].host < 0 ? NULL : model->hosts[job->ranks[r].host].name);
                add_job_label(&labels, model, job);
                add_number_label(&labels, "rank", r);
                write_sample(&families[k], &labels, round(values[k] * 1e5) / 1e5);
            }
        }
        free(totals.items);
    }
    for (size_t k = 0; k < COUNT_OF(texts); k++) {
        buffer_append(out, texts[k].data, texts[k].length);
        buffer_free(&texts[k]);
    }
    buffer_free(&labels);
}

static void add_life_label(struct buffer *labels, const struct model *model, int index)
{
    int earlier = 0;
    for (int i = 0; i < index; i++)
        earlier += strcmp(model->lives[i]->name, model->lives[index]->name) == 0;
    add_label(labels, "training_job", model->lives[index]->name);
    if (earlier)
        add_number_label(labels, "namesake", earlier);
}

static void write_jobs(struct buffer *out, const struct model *model)
{
    enum { STATE, SPENT, PHASE, RANKS, STEP, RESTARTS, LOST, FAMILIES };
    struct buffer texts[FAMILIES] = {0}, labels = {0};
    struct family families[] = {
        gauge(&texts[STATE], "job_state", "1 for the state that the job is in"),
        gauge(&texts[SPENT], "job_spent_seconds",
              "where its time has gone since it was first seen"),
        gauge(&texts[PHASE], "job_phase_ratio", "the share of a rank's recent time in that phase"),
        gauge(&texts[RANKS], "job_ranks", "how many ranks it has"),
        gauge(&texts[STEP], "job_step_seconds", "its step time of late, without pauses"),
        gauge(&texts[RESTARTS], "job_restarts_total", "how often it has started again"),
        gauge(&texts[LOST], "job_lost_ratio", "the share of its time that findings explain")};
    families[RESTARTS].is_counter = true;
    for (int i = 0; i < model->life_count; i++) {
        const struct life *life = model->lives[i];
        const struct account *account = &life->account;
        for (enum job_state state = JOB_STARTING; account->state && state < JOB_STATES; state++) {
            add_life_label(&labels, model, i);
            add_label(&labels, "state", job_state_name(state));
            write_sample(&families[STATE], &labels, account->state == state);
        }
        for (enum spending line = 0; life_seconds(life) > 0 && line < SPENDINGS; line++) {
            add_life_label(&labels, model, i);
            add_label(&labels, "on", spending_name(line));
            write_sample(&families[SPENT], &labels,
                         round(account->spent[line] / MILLISECOND) / 1e3);
        }
        for (enum code_phase phase = 0; phase < CODE_PHASES; phase++) {
            add_life_label(&labels, model, i);
            add_label(&labels, "phase", code_phase_name(phase));
            write_sample(&families[PHASE], &labels, round(life->phases[phase] * 1e4) / 1e4);
        }
        double values[] = {[RANKS] = life->rank_count ? (double)life->rank_count : NAN,
                           [STEP] = round(life->step / 1e3) / 1e6,
                           [RESTARTS] = life->is_stored ? NAN : (double)life->restarts,
                           [LOST] = round(account->lost_share * 1e5) / 1e5};
        for (int k = RANKS; k < FAMILIES; k++) {
            add_life_label(&labels, model, i);
            write_sample(&families[k], &labels, values[k]);
        }
    }
    for (int k = 0; k < FAMILIES; buffer_free(&texts[k++]))
        buffer_append(out, texts[k].data, texts[k].length);
    buffer_free(&labels);
}

static void add_ranks_label(struct buffer *labels, const char *name, const struct ids *ranks)
{
    struct buffer text = {0};
    if (ranks->count)
        ids_describe(&text, "rank", ranks);
    add_label(labels, name, text.length ? strchr(text.data, ' ') + 1 : NULL);
    buffer_free(&text);
}

/* Its labels hold nothing that changes while it lasts, or each change would be a new alert. */
static void add_finding_labels(struct buffer *labels, const struct finding *finding)
{
    struct buffer hosts = {0};
    fold_names(&hosts, &finding->hosts, 100);
    add_label(labels, "kind", finding_kind_name(finding->kind));
    add_label(labels, "severity", finding->critical ? "critical" : "warning");
    add_label(labels, "rule", finding->rule);
    add_label(labels, "training_job", finding->job);
    add_label(labels, "hosts", hosts.data);
    add_ranks_label(labels, "ranks", &finding->ranks);
    if (finding->job_id) {
        add_ranks_label(labels, "from", &finding->from);
        add_ranks_label(labels, "to", &finding->to);
    }
    buffer_clear(&hosts);
    fold_names(&hosts, &finding->ports, 100);
    add_label(labels, "ports", finding->ports.count ? hosts.data : NULL);
    add_label(labels, "muted", finding_counts(finding) ? "false" : "true");
    buffer_free(&hosts);
}

static void write_findings(struct buffer *out, const struct findings *findings)
{
    struct buffer labels = {0}, shares = {0};
    struct strings seen = {0};
    struct family each = gauge(out, "finding", "1 while the finding holds");
    struct family share =
        gauge(&shares, "finding_step_ratio", "the share of the step that it costs");
    int counts[2] = {0};
    for (int i = 0; i < findings->count; i++) {
        counts[findings->items[i].critical] += finding_counts(&findings->items[i]);
        add_finding_labels(&labels, &findings->items[i]);
        bool is_new = strings_find(&seen, labels.data) < 0;
        strings_add_once(&seen, labels.data);
        write_sample(&each, &labels, is_new ? 1.0 : (double)NAN);
        add_finding_labels(&labels, &findings->items[i]);
        write_sample(&share, &labels, is_new ? findings->items[i].share : NAN);
    }
    buffer_append(out, shares.data, shares.length);
    struct family all = gauge(out, "findings", "how many findings hold, without the muted");
    for (int critical = 0; critical < 2; critical++) {
        add_label(&labels, "severity", critical ? "critical" : "warning");
        write_sample(&all, &labels, counts[critical]);
    }
    strings_free(&seen);
    buffer_free(&labels);
    buffer_free(&shares);
}

static void write_report(struct buffer *out, const struct report *report)
{
    static const char *const scopes[] = {"host", "device", "port", "rank"};
    const struct model *model = report->model;
    struct buffer labels = {0};
    struct family time = gauge(out, "report_timestamp_seconds", "when the report was made");
    struct family unseen = gauge(out, "unseen", "how many things could not be seen");
    struct family up = gauge(out, "host_up", "whether the host's probe answers");
    write_sample(&time, &labels, floor((double)model->now / SECOND));
    write_sample(&unseen, &labels, report->unseen.count);
    write_findings(out, &model->diagnosis->findings);
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        add_label(&labels, "host", host->name);
        add_label(&labels, "node", host->node);
        write_sample(&up, &labels,
                     host->state == HOST_GONE ? NAN : (double)(host->state == HOST_UP));
    }
    write_jobs(out, model);
    write_ranks(out, model);
    for (size_t scope = 0; scope < COUNT_OF(scopes); scope++)
        for (enum metric_id id = 0; id < METRIC_COUNT; id++)
            write_metric(out, model, scopes[scope], id);
    buffer_free(&labels);
}

const struct format prometheus_format = {
    .name = "prometheus", .write = write_report, .replaces_its_file = true, .shows_liveness = true};
