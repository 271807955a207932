/* A tidy table: one value a row, with a number under `value` and anything else under `text`. */
#include <stdlib.h>
#include <string.h>

#include "analysis/findings/rank_totals.h"
#include "tui/report/report.h"
#include "tui/words/wording.h"

struct csv_line {
    struct buffer *out;
    struct phrase time;
    const char *record, *job, *channel, *host, *subject, *peer; /* may be NULL */
};

/* A spreadsheet takes a cell that starts with one of these for a formula, even in quotes. */
static void write_text(struct buffer *out, const char *text)
{
    if (!text || !*text)
        return;
    char first = text[strspn(text, " ")];
    buffer_printf(out, "\"%s", first && strchr("=+-@", first) ? "'" : "");
    for (; *text; text++)
        buffer_append(out, *text == '"' ? "\"\"" : text, 1 + (*text == '"'));
    buffer_printf(out, "\"");
}

static void write_line(const struct csv_line *line, const char *name, double value,
                       const char *text)
{
    if (!text && !isfinite(value))
        return;
    const char *labels[] = {line->job, line->channel, line->host, line->subject, line->peer, name};
    buffer_printf(line->out, "%s,%s,", line->time.text, line->record);
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        write_text(line->out, labels[i]);
        buffer_printf(line->out, ",");
    }
    buffer_printf(line->out, text ? "," : "%.15g,", value);
    write_text(line->out, text);
    buffer_printf(line->out, "\n");
}

static void write_part(struct csv_line line, const struct part *part)
{
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        char name[80];
        if (isnan(part_value(part, id)))
            continue;
        snprintf(name, sizeof name, "%s%s", metrics[id].name,
                 metrics[id].kind == METRIC_COUNTER ? "_per_second" : "");
        write_line(&line, name, round(part_value(part, id) * 1e4) / 1e4, NULL);
    }
}

static void write_life(struct csv_line line, const struct life *life)
{
    line.record = "job";
    line.job = life->name;
    write_line(&line, "state", NAN, job_state_name(life->account.state));
    write_line(&line, "step_seconds", round(life->step / 1e3) / 1e6, NULL);
    write_line(&line, "restarts", life->is_stored ? NAN : (double)life->restarts, NULL);
    write_line(&line, "lost_share", round(life->account.lost_share * 1e4) / 1e4, NULL);
    line.subject = "phase";
    for (enum code_phase phase = 0; phase < CODE_PHASES; phase++)
        write_line(&line, code_phase_name(phase), round(life->phases[phase] * 1e4) / 1e4, NULL);
    line.subject = "spent_seconds";
    for (enum spending own = 0; life_seconds(life) > 0 && own < SPENDINGS; own++)
        write_line(&line, spending_name(own), round(life->account.spent[own] / MILLISECOND) / 1e3,
                   NULL);
}

static void write_host(struct csv_line line, const struct model *model, const struct host *host)
{
    line.record = "host";
    line.host = host->name;
    write_line(&line, "state", NAN, host_state_name(host));
    write_line(&line, "error", NAN, host->error);
    for (int i = 0; i < host->part_count; i++) {
        const struct part *part = host->parts[i];
        struct phrase name = part_name(part);
        line.record = part->kind == PART_HOST ? "host"
                      : part_is_device(part)  ? "device"
                      : part_is_port(part)    ? "port"
                                              : "process";
        line.subject = part->kind == PART_HOST ? NULL : name.text;
        line.job = part->job ? part->job->name : NULL;
        if (part->is_gone || part->is_repeat || part_is_stale(model, part))
            continue;
        write_line(&line, "name", NAN, part_is_port(part) ? NULL : part->labels[LABEL_NAME]);
        write_part(line, part);
    }
}

static void write_ranks(struct csv_line line, const struct model *model, const struct job *job)
{
    struct rank_totals totals = rank_totals_of(model, job);
    char number[16];
    line.record = "rank";
    line.job = job->name;
    line.subject = number;
    for (int r = 0; r < job->rank_count; r++) {
        snprintf(number, sizeof number, "%d", r);
        line.host = job->ranks[r].host < 0 ? NULL : model->hosts[job->ranks[r].host].name;
        write_line(&line, totals.unit_of ? "waited" : "waited_share",
                   round(totals.items[r].waited * 1e4) / 1e4, NULL);
        write_line(&line, totals.unit_of ? "held_up" : "held_up_share",
                   round(totals.items[r].caused * 1e4) / 1e4, NULL);
    }
    free(totals.items);
}

static void write_cells(struct csv_line line, const struct model *model,
                        const struct channel *channel)
{
    struct phrase row, column;
    line.record = "cell";
    line.job = channel->job ? channel->job->name : NULL;
    line.channel = channel->name;
    for (int i = 0; i < channel->size; i++) {
        for (int j = 0; j < channel->size; j++) {
            line.subject = member_label(model, channel, i, &row);
            line.peer = member_label(model, channel, j, &column);
            write_line(&line, channel->unit->name ? channel->unit->name : "wait",
                       i == j ? NAN : report_cell(model, channel, i, j, FIGURE_VALUE), NULL);
            write_line(&line, "loss",
                       channel_basis(channel)->is_echo
                           ? report_cell(model, channel, i, j, FIGURE_LOSS)
                           : NAN,
                       NULL);
        }
    }
}

static void write_finding(struct csv_line line, const struct finding *finding)
{
    struct buffer hosts = {0}, ranks = {0};
    strings_describe(&hosts, &finding->hosts);
    if (finding->ranks.count)
        ids_describe(&ranks, "rank", &finding->ranks);
    line.job = finding->job;
    line.channel = finding->channel;
    line.host = hosts.data;
    line.subject = ranks.data;
    write_line(&line, "kind", NAN, finding_kind_name(finding->kind));
    write_line(&line, "severity", NAN, finding->critical ? "critical" : "warning");
    write_line(&line, "muted", finding->is_muted ? 1.0 : (double)NAN, NULL);
    write_line(&line, "since", NAN,
               finding->since ? clock_phrase(finding->since, "%FT%TZ").text : NULL);
    write_line(&line, "ratio", finding->ratio, NULL);
    write_line(&line, "step_share", finding->share, NULL);
    write_line(&line, "summary", NAN, finding->summary);
    buffer_free(&hosts);
    buffer_free(&ranks);
}

static void write_report(struct buffer *out, const struct report *report)
{
    const struct model *model = report->model;
    struct csv_line line = {
        .out = out, .time = clock_phrase(model->now, "%FT%TZ"), .record = "report"};
    if (report->is_first)
        buffer_printf(out, "time,record,job,channel,host,subject,peer,name,value,text\n");
    write_line(&line, "status", NAN, report_status_name(report->status));
    for (int i = 0; i < report->unseen.count; i++)
        write_line(&line, "unseen", NAN, report->unseen.items[i]);
    for (int i = 0; i < model->life_count; i++)
        write_life(line, model->lives[i]);
    line.record = "finding";
    for (int i = 0; i < model->diagnosis->findings.count; i++)
        write_finding(line, &model->diagnosis->findings.items[i]);
    for (int h = 0; h < model->host_count; h++)
        if (model->hosts[h].state != HOST_GONE)
            write_host(line, model, &model->hosts[h]);
    for (int j = 0; j < model->job_count; j++)
        write_ranks(line, model, model->jobs[j]);
    for (int c = 0; c < report->channel_count; c++)
        if (report->channels[c]->size <= LARGEST_MATRIX || report->options->whole_matrices)
            write_cells(line, model, report->channels[c]);
    line.record = "measurement";
    for (int m = 0; m < model->metric_set_count; m++) {
        line.host = model->metric_sets[m]->source;
        line.subject = model->metric_sets[m]->subject;
        for (int i = 0; i < model->metric_sets[m]->count; i++)
            write_line(&line, model->metric_sets[m]->items[i].name,
                       model->metric_sets[m]->items[i].value, NULL);
    }
}

const struct format csv_format = {.name = "csv", .write = write_report};
