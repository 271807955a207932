#include "probes/common/clock.h"
#include "remote/history/stored_runs.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/report/output.h"

static bool diagnose(struct model *model, const struct options *options, struct buffer *error)
{
    struct recorder recorder = {0};
    if (options->recording.path && has_recording(&options->operands))
        buffer_printf(error, "--record makes a recording of other files, and this is one already");
    else if (options->recording.path &&
             (recorder.recording = recording_open(&options->recording, error)))
        recorder_follow(&recorder, model);
    if (!error->length)
        open_as_model(model, &options->operands, error);
    return recorder_close(&recorder, error) && !error->length;
}

static int run_analyze(struct options *options)
{
    if (!options->operands.count)
        return complain("analyze needs a file, or - for standard input");
    struct model model;
    struct buffer error = {0};
    engine_open(&model, &options->model);
    interrupts_ignore_full_files();
    int code = EXIT_BAD_INPUT;
    if (diagnose(&model, options, &error)) {
        struct output output;
        model.now = model.now ? model.now : clock_read(CLOCK_REALTIME); /* a log has its own time */
        policy_apply(&model);
        code = output_open(&output, options) ? output_report(&output, &model, NULL) : code;
        output_close(&output);
    } else {
        complain("%s", error.data);
    }
    buffer_free(&error);
    engine_close(&model);
    return code;
}

const struct command analyze_command = {
    .name = "analyze",
    .bit = FOR_ANALYZE,
    .operands = "FILE...",
    .summary = "report on logs, tables, profiles and recordings",
    .example = "analyze slurm-81234.out",
    .page = "ranktop",
    .run = run_analyze,
};
