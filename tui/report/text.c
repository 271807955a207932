/* The report for people: the verdict first, then why, then the pictures. */
#include <stdlib.h>

#include "tui/report/report.h"
#include "tui/words/device_table.h"
#include "tui/words/life_words.h"
#include "tui/words/wording.h"

enum { MOST_FINDINGS = 40, MOST_EVENTS = 20, MOST_HOSTS = 32, MOST_HEATMAPS = 4 };

static void write_finding(struct buffer *out, const struct model *model,
                          const struct finding *finding)
{
    buffer_printf(out, "\n%-10s  %s\n            ", finding_label(finding).text, finding->summary);
    write_finding_details(out, model, finding);
    struct buffer cost = {0};
    write_cost(&cost, finding);
    buffer_printf(out, "%s%s\n", cost.length ? "\n            " : "", buffer_text(&cost));
    buffer_free(&cost);
    for (int i = finding_first_evidence(finding); i < finding->evidence.count; i++)
        buffer_printf(out, "            %s\n", finding->evidence.items[i]);
    if (finding->advice)
        buffer_printf(out, "            next: %s\n", finding->advice);
}

void report_list(struct buffer *out, const char *title, const struct strings *lines)
{
    if (lines->count)
        buffer_printf(out, "\n%s\n", title);
    for (int i = 0; i < lines->count; i++)
        buffer_printf(out, "  %s\n", lines->items[i]);
}

static void write_events(struct buffer *out, const struct model *model)
{
    const struct findings *events = &model->diagnosis->events;
    if (events->count)
        buffer_printf(out, "\nEnded earlier\n");
    if (events->count > MOST_EVENTS)
        buffer_printf(out, "  (%d before these: see --format json)\n", events->count - MOST_EVENTS);
    for (int i = MAX(events->count - MOST_EVENTS, 0); i < events->count; i++) {
        const struct finding *event = &events->items[i];
        if (event->since)
            buffer_printf(out, "  %s to %s", local_phrase(model, event->since, "%T").text,
                          local_phrase(model, event->until, "%T").text);
        buffer_printf(out, "  %s  %s\n", finding_label(event).text, event->summary);
    }
}

static void write_metric(struct buffer *out, double value, const char *suffix)
{
    if (isnan(value))
        buffer_printf(out, " %10s", "-");
    else
        buffer_printf(out, " %7s%-3s", phrase_number(value).text, suffix);
}

static void write_hosts(struct buffer *out, const struct model *model)
{
    if (!model_count_hosts(model) || model_count_hosts(model) > MOST_HOSTS)
        return;
    buffer_printf(out, "\n%-24s %-5s %8s   %8s   %10s %10s\n", "host", "state", "cpu", "memory",
                  "received", "sent");
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        if (host->state == HOST_GONE)
            continue;
        buffer_printf(out, "%-24s %-5s", host->name, host_state_name(host));
        if (host->state == HOST_UP) {
            const struct part *own = part_find(model, (int)(host - model->hosts), PART_HOST, 0);
            write_metric(out, part_value(own, METRIC_CPU_PERCENT), "%");
            write_metric(out, part_value(own, METRIC_MEMORY_USED), "B");
            write_metric(out, part_value(own, METRIC_RECEIVED), "B/s");
            write_metric(out, part_value(own, METRIC_SENT), "B/s");
        } else if (host->error) {
            buffer_printf(out, " %s", host->error);
        }
        if (host->container && host->state == HOST_UP)
            buffer_printf(out, "  in %s", host->container);
        if (host->node)
            buffer_printf(out, "  on %s", host->node);
        buffer_printf(out, "\n");
    }
}

static void write_devices(struct buffer *out, const struct model *model)
{
    int count;
    const struct part **rows = device_table_rows(model, &count);
    for (int i = -1; count && i < MIN(count, MOST_DEVICES); i++) {
        buffer_printf(out, "\n");
        if (i < 0)
            device_table_heading(out);
        else
            device_table_line(out, model, rows[i]);
    }
    if (count > MOST_DEVICES)
        buffer_printf(out, "\n(%d more devices: see --format json)", count - MOST_DEVICES);
    buffer_printf(out, "%s", count ? "\n" : "");
    free(rows);
}

static void write_heatmaps(struct buffer *out, const struct report *report)
{
    const struct channel *chosen[MOST_HEATMAPS];
    int count = report_choose_channels(report, chosen, MOST_HEATMAPS);
    for (int i = 0; i < MIN(count, MOST_HEATMAPS); i++)
        report_heatmap(out, report->model, chosen[i]);
    if (count > MOST_HEATMAPS)
        buffer_printf(out, "\n(%d more channels: see --format json)\n", count - MOST_HEATMAPS);
}

void report_headline(struct buffer *out, const struct report *report)
{
    const struct model *model = report->model;
    struct buffer verdict = {0}, scope = {0};
    write_verdict(&verdict, model, &report->unseen);
    write_scope(&scope, model);
    buffer_printf(out, "%s%s  %s  %s", verdict.data,
                  model->diagnosis->findings.count ? "" : ": no findings", buffer_text(&scope),
                  local_phrase(model, model->now, "%F %T %Z").text);
    buffer_free(&verdict);
    buffer_free(&scope);
}

static void write_report(struct buffer *out, const struct report *report)
{
    const struct model *model = report->model;
    report_headline(out, report);
    buffer_printf(out, "\n");
    if (report->triage) {
        report_triage(out, report);
        return;
    }
    if (model->settings.ignores_jobs)
        report_verdicts(out, model);
    int unsaid = model->settings.ignores_jobs && model->verdicts.count
                     ? 0
                     : model->diagnosis->findings.count;
    for (int i = 0; i < MIN(unsaid, MOST_FINDINGS); i++)
        write_finding(out, model, &model->diagnosis->findings.items[i]);
    if (unsaid > MOST_FINDINGS)
        buffer_printf(out, "\n(%d more findings: see --format json)\n",
                      model->diagnosis->findings.count - MOST_FINDINGS);
    report_jobs(out, model);
    report_list(out, "Could not be seen", &report->unseen);
    report_list(out, "Notes", &report->notes);
    write_events(out, model);
    for (int i = 0; i < model->life_count; i++)
        if (model->lives[i]->ended)
            report_goodput(out, model->lives[i]);
    report_measures(out, model);
    report_port_rates(out, model);
    write_heatmaps(out, report);
    if (model->settings.ignores_jobs)
        return;
    write_hosts(out, model);
    write_devices(out, model);
    if (!model->job_count && !model->life_count && model->host_count)
        buffer_printf(out, "\n%s\n", NO_JOB_HINT);
}

const struct format text_format = {.name = "text", .write = write_report, .separator = "\n"};
