#include "tui/alerts/courier.h"

#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/system/loop.h"

enum { MOST_ATTEMPTS = 4, BURST = 10 };
#define PACE (6 * SECOND)
#define LONGEST_BACKOFF (15 * SECOND)

struct courier {
    carrier *carry;
    char *address, *problem;
    struct strings queue;
    struct delivery attempt;
    int attempts;
    int64_t next_attempt, paced_until;
    bool persists, is_carrying, is_abandoned;
};

struct courier *courier_new(carrier *carry, const char *address, bool persists)
{
    return address ? duplicate(&(struct courier){.carry = carry,
                                                 .address = duplicate_text(address),
                                                 .persists = persists},
                               1, sizeof(struct courier))
                   : NULL;
}

bool courier_has_room(struct courier *courier)
{
    return courier && courier->queue.count < BURST &&
           courier->paced_until <= clock_now() + (BURST - 1) * PACE;
}

void courier_send(struct courier *courier, const char *message)
{
    if (!courier)
        return;
    courier->paced_until = MAX(courier->paced_until, clock_now()) + PACE;
    strings_add(&courier->queue, message);
    courier_service(courier);
}

static void carry(void *context)
{
    struct courier *courier = context;
    courier->carry(&courier->attempt);
}

static void end_attempt(void *context)
{
    struct courier *courier = context;
    struct delivery *attempt = &courier->attempt;
    courier->is_carrying = false;
    courier->attempts++;
    bool tries_again = attempt->problem.length && !attempt->is_hopeless &&
                       (courier->persists || courier->attempts < MOST_ATTEMPTS);
    if (attempt->problem.length && !courier->problem &&
        (!tries_again || courier->attempts == MOST_ATTEMPTS)) {
        buffer_printf(&attempt->problem, "%s", tries_again ? ". ranktop keeps trying" : "");
        courier->problem = duplicate_text(attempt->problem.data);
    }
    if (tries_again) {
        int64_t backoff = MIN(SECOND << MIN(courier->attempts - 1, 8), LONGEST_BACKOFF);
        courier->next_attempt = clock_now() + MAX(backoff, MIN(attempt->wait, 60 * SECOND));
    } else {
        free(courier->queue.items[0]);
        memmove(courier->queue.items, courier->queue.items + 1,
                (size_t)--courier->queue.count * sizeof(char *));
        courier->attempts = 0;
    }
    buffer_free(&attempt->problem);
    (courier->is_abandoned ? courier_free : courier_service)(courier);
}

void courier_service(struct courier *courier)
{
    if (!courier || courier->is_carrying || !courier->queue.count ||
        clock_now() < courier->next_attempt)
        return;
    courier->is_carrying = true;
    courier->attempt =
        (struct delivery){.address = courier->address, .message = courier->queue.items[0]};
    loop_offload(carry, end_attempt, courier);
}

const struct strings *courier_queue(const struct courier *courier)
{
    static const struct strings none;
    return courier ? &courier->queue : &none;
}

char *courier_take_problem(struct courier *courier)
{
    char *problem = courier ? courier->problem : NULL;
    if (problem)
        courier->problem = NULL;
    return problem;
}

void courier_free(struct courier *courier)
{
    if (!courier || (courier->is_abandoned = courier->is_carrying))
        return;
    strings_free(&courier->queue);
    free(courier->address);
    free(courier->problem);
    free(courier);
}
