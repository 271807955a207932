#include "probes/common/clock.h"
#include "remote/history/recorder.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/report/output.h"

static int run_analyze(struct options *options)
{
    if (!options->operands.count)
        return complain("analyze needs a file, or - for standard input");
    struct model model;
    struct buffer error = {0};
    model_init(&model, &options->model);
    model.settings.policy = (struct policy){0}; /* until the file's own time is known */
    interrupts_ignore_full_files();
    int code = EXIT_BAD_INPUT;
    if (open_as_model(&model, &options->operands, &error)) {
        model.now = model.now ? model.now : clock_read(CLOCK_REALTIME); /* a log has its own time */
        struct output output;
        model.settings.policy = options->model.policy;
        policy_apply(&model);
        code = output_open(&output, options) ? output_report(&output, &model, NULL) : code;
        output_close(&output);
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
