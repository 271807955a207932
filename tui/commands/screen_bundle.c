/* The screen's key that saves a bundle. A thread writes it, so that a slow disk stalls nothing. */
#include <errno.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/system/loop.h"
#include "tui/commands/bundle.h"

#define PATIENCE (10 * SECOND)

static struct saving {
    struct screen *screen; /* NULL unless one is being saved */
    struct bundle_files files;
    struct buffer outcome;
} saving;

static void write_files(void *unused)
{
    (void)unused;
    char *folder = bundle_make_folder("screen");
    if (folder && bundle_write(folder, &saving.files))
        buffer_printf(&saving.outcome, "saved in %s", folder);
    else
        buffer_printf(&saving.outcome, "cannot save a bundle here or in TMPDIR: %m");
    free(folder);
}

static void tell(void *unused)
{
    (void)unused;
    if (saving.screen) {
        snprintf(saving.screen->message, sizeof saving.screen->message, "%s", saving.outcome.data);
        saving.screen->is_outdated = true;
    }
    bundle_files_free(&saving.files);
    buffer_free(&saving.outcome);
    saving.screen = NULL;
    loop_nudge();
}

void bundle_save_screen(struct screen *screen, const struct options *options)
{
    const struct time_cursor *time = &screen->time;
    snprintf(screen->message, sizeof screen->message, "saving a bundle");
    if (saving.screen)
        return;
    saving.screen = screen;
    bundle_render(
        &saving.files,
        (struct report){.model = time_cursor_model(time), .options = options, .is_first = true});
    terminal_copy_text(bundle_add(&saving.files, "screen.txt"));
    history_excerpt(bundle_add(&saving.files, BUNDLE_RECORDING), time->history,
                    time_cursor_number(time), time->live);
    loop_offload(write_files, tell, NULL);
}

void bundle_finish_saving(void)
{
    for (int64_t deadline = clock_now() + PATIENCE; saving.screen && clock_now() < deadline;
         loop_wait(deadline))
        loop_take_nudge();
    saving.screen = NULL;
}
