#include "tui/commands/bundle.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/monitor.h"
#include "tui/report/report.h"

static int watch(struct options *options, const struct screen_extension *extension)
{
    struct monitor monitor;
    if (!monitor_open(&monitor, options, INT64_MAX))
        return EXIT_BAD_INPUT;
    monitor.recorder.history.budget = (size_t)options->memory;
    monitor.alerts.is_quiet = true;
    monitor_let_logins_ask(&monitor);
    struct screen_extension own = extension ? *extension : (struct screen_extension){0};
    own.save = bundle_save_screen;
    own.options = options;
    own.cluster = monitor.cluster;
    struct screen *screen =
        screen_open(&monitor.model, &monitor.recorder.history, options->theme, &own);
    while (screen && !interrupted() && screen_update(screen, monitor_step(&monitor)))
        continue;
    bundle_finish_saving();
    if (screen)
        screen_close(screen);
    return monitor_close(&monitor, screen ? EXIT_NOTHING_FOUND : EXIT_BAD_INPUT);
}

int watch_or_report(struct options *options, const struct screen_extension *extension,
                    int64_t default_duration)
{
    bool asks_for_report = options->duration || options->output ||
                           formats[options->format] != &text_format || options->repeat.every ||
                           options->repeat.count || options->repeat.only_changes;
    return screen_is_possible() && !asks_for_report ? watch(options, extension)
                                                    : report_on_cluster(options, default_duration);
}

static int run_watch(struct options *options)
{
    return watch_or_report(options, NULL, 5 * SECOND);
}

const struct command watch_command = {
    .name = "",
    .bit = FOR_WATCH,
    .operands = "[HOST...]",
    .summary = "the live screen; a snapshot without a terminal",
    .example = "--slurm 81234",
    .page = "ranktop-tutorial",
    .run = run_watch,
};
