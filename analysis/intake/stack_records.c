/* A probe numbers names and stacks for itself. Here they get their ids in the model's one tree. */
#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

enum { MOST_SAMPLES = 1 << 24, MOST_ARRIVING = 1 << 14 };

static uint32_t read_id(struct cursor *payload, const uint32_t *ids, int count)
{
    int id = cursor_up_to(payload, count);
    return id ? ids[id - 1] : 0;
}

void stacks_ingest_names(struct model *model, struct host *host, struct cursor *payload)
{
    struct host_code *code = &host->code;
    uint64_t first = cursor_uint(payload);
    if (first == 1)
        code->name_count = code->stack_count = 0;
    payload->failed |= first != (uint64_t)code->name_count + 1;
    while (cursor_left(payload)) {
        char text[STACK_NAME_BYTES];
        cursor_text(payload, text, sizeof text);
        if (!(payload->failed |= code->name_count == STACK_NAMES - 1))
            PUSH(code->names, code->name_count, tree_name(&model->stacks, text));
    }
}

void stacks_ingest_frames(struct model *model, struct host *host, struct cursor *payload)
{
    struct host_code *code = &host->code;
    payload->failed |= cursor_uint(payload) != (uint64_t)code->stack_count + 1;
    while (cursor_left(payload)) {
        struct code_stack frame = {.caller = read_id(payload, code->stacks, code->stack_count)};
        frame.function = read_id(payload, code->names, code->name_count);
        frame.file = read_id(payload, code->names, code->name_count);
        frame.line = (uint32_t)cursor_up_to(payload, INT32_MAX);
        if (!(payload->failed |= code->stack_count == STACK_IDS - 1))
            PUSH(code->stacks, code->stack_count, tree_stack(&model->stacks, frame));
    }
}

static void read_counts(struct cursor *payload, const struct host_code *code,
                        struct stack_counts *counts)
{
    for (int left = cursor_up_to(payload, STACK_IDS); left > 0 && !payload->failed; left--) {
        uint32_t stack = read_id(payload, code->stacks, code->stack_count);
        int samples = cursor_up_to(payload, MOST_SAMPLES);
        if (stack && samples && counts->count < MOST_ARRIVING)
            PUSH(counts->items, counts->count, (struct stack_count){stack, (float)samples});
    }
}

void stacks_ingest_counts(struct model *model, int host, struct cursor *payload)
{
    const struct host_code *code = &model->hosts[host].code;
    const struct part *process =
        part_find(model, host, PART_PROCESS, cursor_up_to(payload, INT32_MAX));
    if (!process || !process->job)
        return;
    job_code_add_ranks(&process->job->code, process->job->rank_count);
    struct rank_code *rank = &process->job->code.ranks[process->rank];
    char problem[STACK_NAME_BYTES];
    cursor_text(payload, problem, sizeof problem);
    rank->problem = tree_name(&model->stacks, problem);
    int64_t span = cursor_time(payload) / MILLISECOND;
    rank->arriving.seconds += (double)span / 1000;
    cursor_uint(payload); /* samples that were no stack */
    rank->last = read_id(payload, code->stacks, code->stack_count);
    rank->still = cursor_time(payload) / MILLISECOND * MILLISECOND;
    rank->heard_at = model->now;
    read_counts(payload, code, &rank->arriving.own);
    read_counts(payload, code, &rank->arriving.helpers);
    if (rank->last && process->job->progress.source <= STEPS_STACKS)
        rhythm_ingest(model, process, payload);
}
