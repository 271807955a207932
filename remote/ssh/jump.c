#include "remote/ssh/jump.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/ssh/secrets.h"
#include "remote/system/subprocess.h"

struct jump {
    char *hops;
    struct strings arguments; /* for ssh; the last is the last hop */
    struct sockaddr_un control;
    bool is_asking, is_led, is_open;
    bool uses_own_master; /* the user's, which may have taken a second factor to open */
    int64_t looked_at, failed_until;
    enum failure failure;
    char reason[512];
};

static struct jump **jumps;
static int jump_count;
static char folder[64];

static void ask_for_own_master(void *context)
{
    struct jump *jump = context;
    struct strings command = {0};
    struct buffer output = {0};
    strings_add_words(&command, "ssh -Ocheck");
    for (int i = 0; i < jump->arguments.count; i++)
        strings_add(&command, jump->arguments.items[i]);
    jump->uses_own_master =
        subprocess_capture(&command, clock_now() + SECOND, &output, &output) == 0;
    strings_free(&command);
    buffer_free(&output);
}

static void stop_asking(void *context)
{
    ((struct jump *)context)->is_asking = false;
    loop_nudge();
}

static void make_folder(void)
{
    const char *parents[] = {getenv("XDG_RUNTIME_DIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; !*folder && i < COUNT_OF(parents); i++)
        if (!parents[i] || *parents[i] != '/' || strpbrk(parents[i], "% ") ||
            snprintf(folder, sizeof folder, "%s/ranktop-XXXXXX", parents[i]) >=
                (int)sizeof folder ||
            !mkdtemp(folder))
            *folder = '\0';
}

struct jump *jump_for(const struct ssh_options *options, const char *hops)
{
    for (int i = 0; i < jump_count; i++)
        if (strcmp(jumps[i]->hops, hops) == 0)
            return jumps[i];
    struct jump *jump = NEW(struct jump, 1);
    *jump = (struct jump){
        .hops = duplicate_text(hops), .control = {.sun_family = AF_UNIX}, .is_asking = true};
    make_folder();
    snprintf(jump->control.sun_path, sizeof jump->control.sun_path, "%s/%d", folder, jump_count);
    if (options->config)
        strings_addf(&jump->arguments, "-F%s", options->config);
    const char *comma = strrchr(hops, ','), *last = comma ? comma + 1 : hops;
    if (comma)
        strings_addf(&jump->arguments, "-J%.*s", (int)(comma - hops), hops);
    strings_addf(&jump->arguments, "%s%s", strstr(last, "://") ? "" : "ssh://", last);
    PUSH(jumps, jump_count, jump);
    loop_offload(ask_for_own_master, stop_asking, jump);
    return jump;
}

static bool is_open(struct jump *jump)
{
    if (jump->uses_own_master || !*folder)
        return true;
    if (clock_now() - jump->looked_at > 20 * MILLISECOND) {
        int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        jump->is_open =
            fd >= 0 && connect(fd, (struct sockaddr *)&jump->control, sizeof jump->control) == 0;
        loop_close(&fd);
        jump->looked_at = clock_now();
    }
    return jump->is_open;
}

enum jump_turn jump_turn(struct jump *jump)
{
    if (jump->is_asking)
        return JUMP_WAIT;
    if (is_open(jump))
        return JUMP_GO;
    if (clock_now() < jump->failed_until)
        return JUMP_FAILED;
    if (jump->is_led)
        return JUMP_WAIT;
    jump->is_led = true;
    return JUMP_LEAD;
}

struct transport *jump_failure(const struct jump *jump)
{
    return transport_failed(jump->failure, jump->reason);
}

char *jump_proxy_command(const struct jump *jump, const struct route *route)
{
    struct buffer command = {0};
    buffer_printf(&command, "ssh -oLogLevel=INFO -oServerAliveInterval=3 -oConnectTimeout=%d%s",
                  (int)(route->timeout / SECOND) + 2,
                  secrets_are_at_hand() ? "" : " -oBatchMode=yes");
    struct strings words = {0};
    if (*folder && !jump->uses_own_master) {
        strings_add_words(&words, "-oControlMaster=auto -oControlPersist=3");
        strings_addf(&words, "-oControlPath=%s", jump->control.sun_path);
    }
    strings_addf(&words, "-W[%s]:%s", route->host, route->port);
    for (int i = 0; i < jump->arguments.count; i++)
        strings_add(&words, jump->arguments.items[i]);
    for (int i = 0; i < words.count; i++) {
        buffer_printf(&command, " ");
        shell_quote(&command, words.items[i]);
    }
    strings_free(&words);
    return buffer_release(&command);
}

void jump_stop_leading(struct jump *jump, struct transport *failed)
{
    jump->is_led = false;
    jump->looked_at = 0;
    loop_nudge();
    if (!failed || failed->failure == FAILURE_BUSY || failed->failure == FAILURE_NEEDS_PROGRAM ||
        is_open(jump))
        return;
    snprintf(jump->reason, sizeof jump->reason, "jump host %.100s: %.380s", jump->hops,
             failed->reason);
    memcpy(failed->reason, jump->reason, sizeof failed->reason);
    jump->failure = failed->failure;
    jump->failed_until = clock_now() + (failed->failure == FAILURE_LASTING ? 30 * SECOND : SECOND);
}

void jumps_close(void)
{
    for (int i = 0; *folder && i < jump_count; i++)
        unlink(jumps[i]->control.sun_path);
    if (*folder)
        rmdir(folder);
}
