/* What the probes and the hooks say of processes that end. lives.c finds whose ranks they were. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"

static void add(struct model *model, struct ending ending)
{
    if (model->new_endings.count < 4 * LIMIT_RANKS)
        PUSH(model->new_endings.items, model->new_endings.count, ending);
    else
        free(ending.exception);
}

void endings_ingest(struct model *model, int host, struct cursor *payload)
{
    struct ending ending = {.host = host, .time = model->now};
    ending.pid = cursor_up_to(payload, INT32_MAX);
    ending.status = cursor_up_to(payload, 1 + UINT16_MAX) - 1;
    ending.is_out_of_memory = cursor_uint(payload);
    if (!payload->failed)
        add(model, ending);
}

static enum raising raising_of(const struct member *member)
{
    static const char *const operations[] = {[RAISED_ITS_OWN] = LIFE_RAISED,
                                             [RAISED_FOR_A_PEER] = LIFE_FOLLOWED,
                                             [RAISED_FOR_A_SIGNAL] = LIFE_INTERRUPTED};
    for (enum raising raising = RAISED_ITS_OWN; raising <= RAISED_FOR_A_SIGNAL; raising++)
        if (member->traits & TRAIT_LIFE && strcmp(member->operation, operations[raising]) == 0)
            return raising;
    return RAISED_NOTHING;
}

void endings_from_member(struct model *model, const struct member *member)
{
    struct ending ending = {.host = member->host,
                            .pid = member->pid,
                            .time = model->now,
                            .status = STATUS_NOT_READ,
                            .left_counters = member->state == PROCESS_GONE,
                            .raising = raising_of(member)};
    if (ending.raising) {
        ending.time -= MIN(member->idle, model->now);
        ending.exception = duplicate_text(member->unmeasured);
    }
    if (ending.raising || member->state == PROCESS_GONE)
        add(model, ending);
}
