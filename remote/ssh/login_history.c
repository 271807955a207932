#include "remote/ssh/login_history.h"

#include <string.h>

#include "probes/common/clock.h"
#include "remote/system/loop.h"

struct login_history {
    int64_t successes, failures;
    int64_t trial_ends_at;
};

struct login_history *login_history_for(const struct route *route)
{
    static struct login_history histories[1024];
    uint64_t hash = hash_bytes(HASH_START, route->user, strlen(route->user));
    for (int i = 0; i < route->identities.count; i++)
        hash = hash_bytes(hash, route->identities.items[i], strlen(route->identities.items[i]));
    return &histories[hash % COUNT_OF(histories)];
}

bool login_history_says_to_use_ssh(const struct login_history *history)
{
    return history && history->failures >= history->successes + 2;
}

bool login_history_admits_login(struct login_history *history)
{
    if (!history || history->successes > history->failures)
        return true;
    if (clock_now() < history->trial_ends_at)
        return false;
    history->trial_ends_at = clock_now() + SECOND;
    return true;
}

void login_history_learn(struct login_history *history, bool worked)
{
    if (!history)
        return;
    history->successes += worked;
    history->failures += !worked;
    history->trial_ends_at = 0;
    loop_nudge();
}
