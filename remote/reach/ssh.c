/* Any host that no other way leads to. */
#include <stdio.h>
#include <string.h>

#include "remote/reach/reach.h"
#include "remote/ssh/jump.h"
#include "remote/ssh/secrets.h"

static struct transport *log_in(struct reach *reach)
{
    return ssh_login_advance(&reach->ssh, &reach->ways->settings->ssh, &reach->target,
                             reach->ways->command);
}

static void spell(const struct reach *reach, const char *command, struct buffer *line)
{
    struct strings words = {0};
    strings_add(&words, "ssh");
    ssh_options_spell(&reach->ways->settings->ssh, &reach->target, &words);
    strings_add(&words, reach->target.name);
    strings_add(&words, command);
    shell_join(line, &words);
    strings_free(&words);
}

static void note_success(struct reach *reach, const struct transport *transport)
{
    ssh_login_note_success(&reach->ssh, transport);
}

static bool note_failure(struct reach *reach, struct transport *transport)
{
    if (ssh_login_note_failure(&reach->ssh, &reach->ways->settings->ssh, transport))
        return true;
    size_t used = strlen(transport->reason);
    if (reach->detour.reason)
        snprintf(transport->reason + used, sizeof transport->reason - used, " (over SSH, after %s)",
                 reach->detour.reason);
    return false;
}

static void end_attempt(struct reach *reach)
{
    ssh_login_end(&reach->ssh);
}

static void close_all(void)
{
    jumps_close();
    secrets_close();
}

const struct way ssh_way = {
    .open = log_in,
    .spell = spell,
    .note_success = note_success,
    .note_failure = note_failure,
    .end_attempt = end_attempt,
    .service = secrets_service,
    .close = close_all,
    .may_ask = true,
};
