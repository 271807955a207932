#include "tui/report/report.h"

#include <stdlib.h>

static const struct {
    void (*write)(struct buffer *out, const struct report *report);
    bool replaces;
} formats[] = {
    [FORMAT_TEXT] = {report_as_text, false}, [FORMAT_JSON] = {report_as_json, false},
    [FORMAT_CSV] = {report_as_csv, false},   [FORMAT_PROMETHEUS] = {report_as_prometheus, true},
    [FORMAT_SVG] = {report_as_svg, true},
};

bool format_replaces_its_file(enum format format)
{
    return formats[format].replaces;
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

int report_render(struct buffer *out, enum format format, struct report report)
{
    report.unseen = model_unseen(report.model);
    report.status = model_status(report.model, &report.unseen);
    report.channels = model_channels(report.model, &report.channel_count);
    size_t start = out->length;
    formats[format].write(out, &report);
    lines_repair(out, start);
    strings_free(&report.unseen);
    free(report.channels);
    return exit_code_of(report.status);
}

static bool has_finding(const struct model *model, const struct channel *channel)
{
    for (int i = 0; i < model->findings.count; i++)
        if (model->findings.items[i].channel_id == channel->id)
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
