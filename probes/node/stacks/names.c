#include "probes/node/stacks/names.h"

#include <string.h>

#include "probes/common/memory.h"

struct stack {
    struct frame frame;
    uint16_t caller;
};

/* Both hash tables use linear probing, and are at most half full. The counts leave out id 0. */
static struct {
    char *texts[STACK_NAMES];
    struct stack stacks[STACK_IDS];
    uint16_t name_slots[2 * STACK_NAMES], stack_slots[2 * STACK_IDS];
    int name_count, stack_count, names_sent, stacks_sent;
} known;

uint16_t names_add(const char *text)
{
    size_t slot = hash_bytes(HASH_START, text, strlen(text)) % COUNT_OF(known.name_slots);
    for (; known.name_slots[slot]; slot = (slot + 1) % COUNT_OF(known.name_slots))
        if (strcmp(known.texts[known.name_slots[slot]], text) == 0)
            return known.name_slots[slot];
    if (known.name_count == STACK_NAMES - 1)
        return 0;
    known.texts[++known.name_count] = duplicate_text(text);
    return known.name_slots[slot] = (uint16_t)known.name_count;
}

uint16_t names_add_stack(uint16_t caller, struct frame frame)
{
    uint64_t key = (uint64_t)caller << 48 ^ (uint64_t)frame.function << 32 ^
                   (uint64_t)frame.file << 16 ^ frame.line;
    size_t slot = (key * UINT64_C(0x9e3779b97f4a7c15) >> 48) % COUNT_OF(known.stack_slots);
    for (; known.stack_slots[slot]; slot = (slot + 1) % COUNT_OF(known.stack_slots)) {
        const struct stack *stack = &known.stacks[known.stack_slots[slot]];
        if (stack->caller == caller && memcmp(&stack->frame, &frame, sizeof frame) == 0)
            return known.stack_slots[slot];
    }
    if (known.stack_count == STACK_IDS - 1)
        return 0;
    known.stacks[++known.stack_count] = (struct stack){frame, caller};
    return known.stack_slots[slot] = (uint16_t)known.stack_count;
}

const char *names_text(uint16_t name)
{
    return name ? known.texts[name] : "";
}

void names_send_new(struct probe *probe)
{
    if (known.names_sent < known.name_count) {
        buffer_put_uint(&probe->payload, (uint64_t)known.names_sent + 1);
        while (known.names_sent < known.name_count)
            buffer_put_string(&probe->payload, known.texts[++known.names_sent]);
        probe_send(probe, RECORD_NAMES);
    }
    if (known.stacks_sent < known.stack_count) {
        buffer_put_uint(&probe->payload, (uint64_t)known.stacks_sent + 1);
        while (known.stacks_sent < known.stack_count) {
            const struct stack *stack = &known.stacks[++known.stacks_sent];
            buffer_put_uint(&probe->payload, stack->caller);
            buffer_put_uint(&probe->payload, stack->frame.function);
            buffer_put_uint(&probe->payload, stack->frame.file);
            buffer_put_uint(&probe->payload, stack->frame.line);
        }
        probe_send(probe, RECORD_STACKS);
    }
}

bool names_make_room(void)
{
    if (known.name_count < STACK_NAMES / 8 * 7 && known.stack_count < STACK_IDS / 8 * 7)
        return false;
    for (int i = 1; i <= known.name_count; i++)
        free(known.texts[i]);
    memset(&known, 0, sizeof known);
    return true;
}
