/*
 * What the first hosts have shown of logging in through libssh2 with one user's keys. Until it has
 * worked, one host tries at a time, so that it does not leave a failed login on each of a thousand.
 */
#pragma once

#include "remote/ssh/route.h"

struct lesson *lesson_for(const struct route *route);
/* These accept NULL. */
bool lesson_says_to_use_ssh(const struct lesson *lesson);
bool lesson_admits_login(struct lesson *lesson);
void lesson_learn(struct lesson *lesson, bool worked);
