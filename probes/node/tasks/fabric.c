/* Pings from the NPUs' own RoCE ports. A ping to a dead address can hang, so each round is timed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/address.h"
#include "probes/common/clock.h"
#include "probes/node/devices/tool.h"
#include "probes/node/numbers.h"
#include "probes/node/tasks/tasks.h"

#define PING_TIME (5 * SECOND)

/* "lost 0 of 3 in 52000 ns", "no answer" or "error: ...". The first packet pays for ARP. */
static void send_result(struct probe *probe, const char *key, const struct tool *tool)
{
    const char *text = buffer_text(&tool->output), *summary = strstr(text, " packets transmitted");
    double quickest = NAN;
    for (const char *at = text; (at = strstr(at, "recv seq=")); at++) {
        const char *time = strstr(at, "time=");
        if (time && time < at + strcspn(at, "\n") && number_after(at, "seq=") > 0 &&
            !(number_in(time + 5) >= quickest))
            quickest = number_in(time + 5);
    }
    const char *line = summary;
    while (line && line > text && line[-1] != '\n')
        line--;
    double sent = number_in(line), received = line ? number_after(line, "transmitted,") : NAN;
    if (sent > 0 && received >= 0)
        fact_send(probe, 0, key, "lost %.0f of %.0f in %.0f ns", sent - received, sent,
                  quickest * MILLISECOND);
    else if (tool->fd >= 0)
        fact_send(probe, 0, key, "no answer");
    else
        fact_send(probe, 0, key, "error: %.*s", tool_line_length(text), text);
}

void fabric_task(struct probe *probe, struct cursor *request)
{
    char *path = tool_find("hccn_tool");
    while (path && cursor_left(request)) {
        struct tool tools[MOST_DEVICES];
        char keys[MOST_DEVICES][96], words[96], address[INET6_ADDRSTRLEN];
        int count = 0;
        for (int left = cursor_up_to(request, MOST_DEVICES); left > 0; left--) {
            int npu = cursor_up_to(request, INT32_MAX);
            cursor_text(request, address, sizeof address);
            if (!address_parse(&(struct address){0}, address))
                continue;
            snprintf(keys[count], sizeof *keys, "ping from npu %d to %s", npu, address);
            snprintf(words, sizeof words, "-i %d -ping -g address %s", npu, address);
            tools[count++] = tool_start_with(path, words);
        }
        tool_wait(tools, count, clock_now() + PING_TIME);
        for (int i = 0; i < count; i++) {
            send_result(probe, keys[i], &tools[i]);
            tool_end(&tools[i]);
        }
    }
    free(path);
}
