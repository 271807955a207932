#include <string.h>

#include "probes/common/clock.h"
#include "remote/history/stored_runs.h"
#include "tui/commands/commands.h"
#include "tui/report/comparison.h"
#include "tui/report/output.h"

enum { USUAL_SLOWDOWN = 5 };

static bool open_runs(struct comparison *comparison, struct model *models, char **paths,
                      struct buffer *error)
{
    for (int side = 0; side < SIDES; side++) {
        if (!open_as_model(&models[side], &(struct strings){paths + side, 1}, error))
            return false;
        if (!run_measure(&comparison->runs[side], &models[side])) {
            buffer_printf(error, "%s has fewer than 3 step times. %s", paths[side],
                          is_recording(paths[side])
                              ? "Record for longer; a recording of version 1 has none"
                              : "If it is a log that prints them, say how with --step-pattern");
            return false;
        }
    }
    if (strcmp(comparison->runs[BEFORE].unit, comparison->runs[AFTER].unit) != 0)
        buffer_printf(error, "%s times a %s and %s a %s, so they do not compare", paths[BEFORE],
                      comparison->runs[BEFORE].unit, paths[AFTER], comparison->runs[AFTER].unit);
    return !error->length;
}

static int run_compare(struct options *options)
{
    const struct format *format = formats[options->format];
    if (options->operands.count != SIDES)
        return complain("compare needs two runs, BEFORE and AFTER: each a recording, a bundle, a "
                        "log or a folder");
    if (format != &text_format && format != &json_format && format != &svg_format)
        return complain("compare writes text, json or svg, and not %s", format->name);
    struct model models[SIDES];
    struct comparison comparison = {0};
    struct buffer error = {0}, text = {0};
    struct output output;
    int code = EXIT_BAD_INPUT;
    for (int side = 0; side < SIDES; side++)
        engine_open(&models[side], &options->model);
    if (!open_runs(&comparison, models, options->operands.items, &error)) {
        complain("%s", error.data);
    } else if (output_open(&output, options)) {
        comparison_make(&comparison, models,
                        (options->slowdown ? options->slowdown : USUAL_SLOWDOWN) / 100.0);
        report_comparison(&text, format, &comparison, models, options->operands.items,
                          clock_read(CLOCK_REALTIME));
        if (output_text(&output, &text))
            code = comparison.verdict > 0 ? EXIT_FINDINGS : EXIT_NOTHING_FOUND;
        output_close(&output);
    }
    comparison_free(&comparison);
    for (int side = 0; side < SIDES; side++)
        engine_close(&models[side]);
    buffer_free(&error);
    buffer_free(&text);
    return code;
}

const struct command compare_command = {
    .name = "compare",
    .bit = FOR_COMPARE,
    .operands = "BEFORE AFTER",
    .summary = "say how much slower a run is than another, and why",
    .example = "compare yesterday.rkt today.rkt",
    .page = "ranktop-life",
    .run = run_compare,
};
