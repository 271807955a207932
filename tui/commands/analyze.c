#include "probes/common/clock.h"
#include "remote/history/chronicle.h"
#include "tui/commands/commands.h"
#include "tui/report/report.h"

static int run_analyze(struct options *options)
{
    if (!options->operands.count)
        return complain("analyze needs a file, or - for standard input");
    struct model model;
    struct buffer error = {0};
    model_init(&model, &options->model);
    int code = EXIT_BAD_INPUT;
    if (open_as_model(&model, &options->operands, &error)) {
        model.now = model.now ? model.now : clock_read(CLOCK_REALTIME); /* a log has its own time */
        FILE *out = report_open(options);
        code = out ? report_write(out, &model, options) : code;
    } else {
        complain("%s", error.data);
    }
    buffer_free(&error);
    model_free(&model);
    return code;
}

const struct command analyze_command = {
    .name = "analyze",
    .bit = FOR_ANALYZE,
    .operands = "FILE...",
    .summary = "report on logs, tables, profiles and recordings",
    .run = run_analyze,
};
