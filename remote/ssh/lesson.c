#include "remote/ssh/lesson.h"

#include <string.h>

#include "probes/common/clock.h"
#include "remote/loop.h"

struct lesson {
    int64_t successes, failures;
    int64_t trial_ends_at;
};

struct lesson *lesson_for(const struct route *route)
{
    static struct lesson lessons[1024];
    uint64_t hash = hash_bytes(HASH_START, route->user, strlen(route->user));
    for (int i = 0; i < route->identities.count; i++)
        hash = hash_bytes(hash, route->identities.items[i], strlen(route->identities.items[i]));
    return &lessons[hash % COUNT_OF(lessons)];
}

bool lesson_says_to_use_ssh(const struct lesson *lesson)
{
    return lesson && lesson->failures >= lesson->successes + 2;
}

bool lesson_admits_login(struct lesson *lesson)
{
    if (!lesson || lesson->successes > lesson->failures)
        return true;
    if (clock_now() < lesson->trial_ends_at)
        return false;
    lesson->trial_ends_at = clock_now() + SECOND;
    return true;
}

void lesson_learn(struct lesson *lesson, bool worked)
{
    if (!lesson)
        return;
    lesson->successes += worked;
    lesson->failures += !worked;
    lesson->trial_ends_at = 0;
    loop_nudge();
}
