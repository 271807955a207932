#include "tui/report/report.h"

#include <stdlib.h>

extern const struct format csv_format, prometheus_format, folded_format;

const struct format *const formats[] = {
    &text_format, &json_format, &csv_format, &prometheus_format, &svg_format, &folded_format, NULL};

const char *format_names(void)
{
    static struct buffer names;
    buffer_clear(&names);
    for (int i = 0; formats[i]; i++)
        buffer_printf(&names, "%s%s", i ? "|" : "", formats[i]->name);
    return names.data;
}

const char *report_status_name(enum status status)
{
    static const char *const names[] = {
        [STATUS_OK] = "ok", [STATUS_FINDINGS] = "findings", [STATUS_INCOMPLETE] = "incomplete"};
    return names[status];
}

int exit_code_of(enum status status)
{
    static const int codes[] = {[STATUS_OK] = EXIT_NOTHING_FOUND,
                                [STATUS_FINDINGS] = EXIT_FINDINGS,
                                [STATUS_INCOMPLETE] = EXIT_INCOMPLETE};
    return codes[status];
}

int report_render(struct buffer *out, const struct format *format, struct report report)
{
    report.unseen = diagnosis_unseen(report.model);
    report.notes = diagnosis_notes(report.model);
    report.status = diagnosis_status(report.model, &report.unseen);
    report.channels = model_channels(report.model, &report.channel_count);
    size_t start = out->length;
    format->write(out, &report);
    lines_repair(out, start);
    strings_free(&report.unseen);
    strings_free(&report.notes);
    free(report.channels);
    return exit_code_of(report.status);
}

static bool has_finding(const struct model *model, const struct channel *channel)
{
    for (int i = 0; i < model->diagnosis->findings.count; i++)
        if (model->diagnosis->findings.items[i].channel_id == channel->id)
            return true;
    return false;
}

int report_choose_channels(const struct report *report, const struct channel **chosen, int most)
{
    int count = 0;
    for (int with_findings = 1; with_findings >= 0; with_findings--) {
        for (int c = 0; c < report->channel_count; c++) {
            const struct channel *channel = report->channels[c];
            if (channel->window_count && has_finding(report->model, channel) == with_findings &&
                count++ < most)
                chosen[count - 1] = channel;
        }
    }
    return count;
}
