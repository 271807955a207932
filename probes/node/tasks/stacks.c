/* The ranks' Python stacks, from py-spy, which does not pause them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/text.h"
#include "probes/node/devices/tool.h"
#include "probes/node/tasks/tasks.h"

enum { MOST_FRAMES = 24 };

/* Only the main thread's frames leave the node: the rest has the command line. */
static void send_stack(struct probe *probe, pid_t pid, char *output)
{
    char *thread = strstr(output, "\"MainThread\"");
    char *rest = thread ? thread : strstr(output, "\nThread ");
    struct buffer frames = {0};
    if (rest++)
        strsep(&rest, "\n");
    for (int left = MOST_FRAMES; left > 0 && rest && *rest == ' '; left--)
        buffer_printf(&frames, "%s%.150s", frames.length ? " < " : "",
                      text_trim(strsep(&rest, "\n")));
    if (frames.length)
        fact_send(probe, pid, "stack", "%s", frames.data);
    else
        fact_send(probe, pid, "no stack",
                  strstr(output, "ermission") ? "py-spy may not look: add --sudo"
                                              : "py-spy found no Python");
    buffer_free(&frames);
}

void send_stacks(struct probe *probe, const pid_t *pids, int count)
{
    char *spy = tool_find("py-spy");
    struct tool tools[MOST_DEVICES];
    count = MIN(count, MOST_DEVICES);
    for (int i = 0; i < count; i++) {
        char words[64];
        snprintf(words, sizeof words, "dump --nonblocking --pid %d", (int)pids[i]);
        if (spy)
            tools[i] = tool_start_with(spy, words);
        else
            fact_send(probe, pids[i], "no stack", "py-spy is not installed, or not on PATH");
    }
    if (!spy)
        return;
    tool_wait(tools, count, clock_now() + 5 * SECOND);
    for (int i = 0; i < count; i++) {
        buffer_printf(&tools[i].output, "\n");
        send_stack(probe, pids[i], tools[i].output.data);
        tool_end(&tools[i]);
    }
    free(spy);
}
