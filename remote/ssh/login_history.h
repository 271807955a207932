/*
 * What the first hosts have shown of logging in through libssh2 with one user's keys. Until it has
 * worked, one host tries at a time, so that it does not leave a failed login on each of a thousand.
 */
#pragma once

#include "remote/ssh/route.h"

struct login_history *login_history_for(const struct route *route);
/* These accept NULL. */
bool login_history_says_to_use_ssh(const struct login_history *history);
bool login_history_admits_login(struct login_history *history);
void login_history_learn(struct login_history *history, bool worked);
