/* Delivers messages to one place, in order, from a thread, with retries and a limit on the rate. */
#pragma once

#include "analysis/util/words.h"

struct delivery {
    const char *address, *message;
    struct buffer problem; /* empty after success; never with the address, which may be a secret */
    bool is_hopeless;
    int64_t wait; /* before the next, where the receiver has said */
};

#define ATTEMPT_TIME (10 * SECOND)

/* Each blocks. */
typedef void carrier(struct delivery *attempt);
carrier carry_by_webhook, carry_by_command;

/* NULL for no address. One that persists gives a message up only where it is hopeless. */
struct courier *courier_new(carrier *carry, const char *address, bool persists);
/* These accept NULL. */
bool courier_has_room(struct courier *courier); /* by the limit on the rate */
void courier_send(struct courier *courier, const char *message);
void courier_service(struct courier *courier);
const struct strings *courier_queue(const struct courier *courier); /* what is not delivered yet */
char *
courier_take_problem(struct courier *courier); /* why one was given up or is late; may be NULL */
void courier_free(struct courier *courier);
