/* Where each rank stands at this moment, as a line of text. */
#include <string.h>

#include "probes/common/clock.h"
#include "probes/node/stacks/inferior.h"
#include "probes/node/tasks/tasks.h"

enum { MOST_FRAMES = 24, ATTEMPTS = 3 };

static void send_stack(struct probe *probe, pid_t pid, const struct walk *walk)
{
    struct buffer text = {0};
    for (int i = 0; i < MIN(walk->depth, MOST_FRAMES); i++) {
        const struct frame *frame = &walk->frames[i];
        const char *file = names_text(frame->file), *base = strrchr(file, '/');
        buffer_printf(&text, "%s%s", i ? " < " : "", names_text(frame->function));
        if (*file)
            buffer_printf(&text, " (%s:%u)", base ? base + 1 : file, frame->line);
    }
    fact_send(probe, pid, "stack", "%s", buffer_text(&text));
    buffer_free(&text);
}

void send_stacks(struct probe *probe, const pid_t *pids, int count)
{
    static struct walk walk;
    for (int i = 0; i < count; i++) {
        struct inferior inferior = inferior_new(pids[i]);
        bool is_read = false;
        inferior_update(&inferior);
        for (int attempt = 0; attempt < ATTEMPTS && !is_read; attempt++)
            is_read = inferior_walk_main(&inferior, clock_now(), &walk) && walk.depth;
        if (is_read)
            send_stack(probe, pids[i], &walk);
        else
            fact_send(probe, pids[i], "no stack", "%s",
                      *inferior.problem ? inferior.problem : "it runs no Python code now");
        inferior_free(&inferior);
    }
}
