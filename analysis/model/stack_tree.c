#include <string.h>

#include "analysis/model/stacks.h"
#include "probes/common/memory.h"

const struct code_stack *tree_at(const struct stack_tree *tree, uint32_t stack)
{
    static const struct code_stack none;
    return stack ? &tree->stacks[stack] : &none;
}

const char *tree_text(const struct stack_tree *tree, uint32_t name)
{
    return name ? tree->names[name] : "";
}

static uint64_t hash_text(const char *text)
{
    return hash_bytes(HASH_START, text, strlen(text));
}

static uint64_t hash_frame(const struct code_stack *frame)
{
    uint32_t fields[] = {frame->caller, frame->function, frame->file, frame->line};
    return hash_bytes(HASH_START, fields, sizeof fields);
}

/* Linear probing, in a table that is at most half full. */
static uint32_t *probe(const struct id_table *table, uint64_t hash, uint32_t step)
{
    return &table->slots[((hash ^ hash >> 32) + step) & (table->size - 1)];
}

static void grow(struct id_table *table, const struct stack_tree *tree, uint32_t count)
{
    if (2 * count < table->size)
        return;
    free(table->slots);
    table->size = MAX(2 * table->size, 64);
    table->slots = NEW(uint32_t, table->size);
    for (uint32_t id = 1; id < count; id++) {
        uint64_t hash =
            table == &tree->name_ids ? hash_text(tree->names[id]) : hash_frame(&tree->stacks[id]);
        uint32_t step = 0;
        while (*probe(table, hash, step))
            step++;
        *probe(table, hash, step) = id;
    }
}

uint32_t tree_name(struct stack_tree *tree, const char *text)
{
    if (!*text)
        return 0;
    if (!tree->name_count)
        PUSH(tree->names, tree->name_count, NULL);
    grow(&tree->name_ids, tree, tree->name_count);
    uint64_t hash = hash_text(text);
    uint32_t *slot;
    for (uint32_t step = 0; *(slot = probe(&tree->name_ids, hash, step)); step++)
        if (strcmp(tree->names[*slot], text) == 0)
            return *slot;
    if (tree->name_count == MOST_STACK_NAMES)
        return 0;
    *slot = tree->name_count;
    PUSH(tree->names, tree->name_count, duplicate_text(text));
    return *slot;
}

uint32_t tree_stack(struct stack_tree *tree, struct code_stack frame)
{
    if (!tree->stack_count)
        PUSH(tree->stacks, tree->stack_count, (struct code_stack){0});
    grow(&tree->stack_ids, tree, tree->stack_count);
    uint64_t hash = hash_frame(&frame);
    uint32_t *slot;
    for (uint32_t step = 0; *(slot = probe(&tree->stack_ids, hash, step)); step++) {
        const struct code_stack *known = &tree->stacks[*slot];
        if (known->caller == frame.caller && known->function == frame.function &&
            known->file == frame.file && known->line == frame.line)
            return *slot;
    }
    frame.depth = tree_at(tree, frame.caller)->depth + 1;
    if (tree->stack_count == MOST_STACKS || frame.depth > DEEPEST_STACK)
        return frame.caller;
    *slot = tree->stack_count;
    stack_classify(tree, &frame, *slot);
    PUSH(tree->stacks, tree->stack_count, frame);
    return *slot;
}

void tree_describe(struct buffer *out, const struct stack_tree *tree, uint32_t stack, int frames)
{
    const uint32_t user = tree_at(tree, stack)->user;
    for (int i = 0; stack && i < frames; i++, stack = tree->stacks[stack].caller) {
        bool skips =
            i && i == frames - 1 && user && tree->stacks[stack].depth > tree->stacks[user].depth;
        stack = skips ? user : stack;
        const struct code_stack *frame = &tree->stacks[stack];
        buffer_printf(out, "%s%s%s", i ? " < " : "", skips ? "... < " : "",
                      tree_text(tree, frame->function));
        if (frame->file)
            buffer_printf(out, " (%s:%u)", file_base_name(tree_text(tree, frame->file)),
                          frame->line);
    }
}

const char *file_base_name(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

void tree_free(struct stack_tree *tree)
{
    for (uint32_t i = 0; i < tree->name_count; i++)
        free(tree->names[i]);
    free(tree->names);
    free(tree->stacks);
    free(tree->name_ids.slots);
    free(tree->stack_ids.slots);
    *tree = (struct stack_tree){0};
}

uint32_t tree_copy_stack(struct tree_copy *copy, uint32_t stack)
{
    if (!stack)
        return 0;
    if (!copy->ids)
        copy->ids = NEW(uint32_t, copy->from->stack_count);
    if (!copy->ids[stack]) {
        struct code_stack frame = copy->from->stacks[stack];
        frame.caller = tree_copy_stack(copy, frame.caller);
        frame.function = tree_copy_name(copy, frame.function);
        frame.file = tree_copy_name(copy, frame.file);
        copy->ids[stack] = tree_stack(copy->to, frame);
    }
    return copy->ids[stack];
}

uint32_t tree_copy_name(const struct tree_copy *copy, uint32_t name)
{
    return tree_name(copy->to, tree_text(copy->from, name));
}
