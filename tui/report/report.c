#include "tui/report/report.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void (*const formats[])(struct buffer *, const struct report *) = {
    [FORMAT_TEXT] = report_as_text,
    [FORMAT_JSON] = report_as_json,
};

FILE *report_open(const struct options *options)
{
    bool to_file = options->output && strcmp(options->output, "-") != 0;
    FILE *out = to_file ? fopen(options->output, "ae") : stdout;
    if (!out)
        complain("cannot write to %s: %s", options->output, strerror(errno));
    return out;
}

int report_write(FILE *out, const struct model *model, const struct options *options)
{
    static const int codes[] = {[STATUS_OK] = EXIT_NOTHING_FOUND,
                                [STATUS_FINDINGS] = EXIT_FINDINGS,
                                [STATUS_INCOMPLETE] = EXIT_INCOMPLETE};
    struct report report = {.model = model, .options = options, .unseen = model_unseen(model)};
    report.status = model_status(model, &report.unseen);
    report.channels = model_channels(model, &report.channel_count);
    struct buffer text = {0};
    formats[options->format](&text, &report);
    bool written = fwrite(text.data, 1, text.length, out) == text.length;
    written = fclose(out) == 0 && written;
    int code = written || errno == EPIPE ? codes[report.status]
                                         : complain("cannot write the report: %s", strerror(errno));
    buffer_free(&text);
    strings_free(&report.unseen);
    free(report.channels);
    return code;
}
