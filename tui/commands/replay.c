#include "probes/common/clock.h"
#include "remote/history/stored_runs.h"
#include "tui/commands/bundle.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/screen/screen.h"

static int run_replay(struct options *options)
{
    if (!options->operands.count)
        return complain("replay needs a recording, a bundle or a file that analyze reads");
    if (strings_find(&options->operands, "-") >= 0)
        return complain("replay reads keys on standard input: save the data to a file first");
    if (!screen_is_possible())
        return complain("replay needs a terminal: ranktop analyze reports on the same files");
    struct history history = {0};
    struct buffer error = {0};
    struct screen *screen = NULL;
    interrupts_ignore_full_files();
    if (open_as_history(&history, &options->model, &options->operands, &error)) {
        interrupts_catch();
        screen =
            screen_open(NULL, &history, options->theme,
                        &(struct screen_extension){.save = bundle_save_screen, .options = options});
    } else {
        complain("%s", error.data);
    }
    while (screen && !interrupted() && screen_update(screen, false)) {
        loop_wait(clock_now() + 50 * MILLISECOND);
        loop_take_nudge();
    }
    bundle_finish_saving();
    if (screen)
        screen_close(screen);
    history_free(&history);
    buffer_free(&error);
    return screen ? EXIT_NOTHING_FOUND : EXIT_BAD_INPUT;
}

const struct command replay_command = {
    .name = "replay",
    .bit = FOR_REPLAY,
    .operands = "FILE...",
    .summary = "the same files on the screen, with a time cursor",
    .example = "replay run.rkt",
    .page = "ranktop-screen",
    .run = run_replay,
};
