#include "remote/history/history.h"

#include <string.h>
#include <unistd.h>

#include "probes/common/memory.h"

int64_t history_end(const struct history *history)
{
    return history->base + history->moments.count;
}

static void drop_first(struct chunks *chunks, int count)
{
    memmove(chunks->items, chunks->items + count,
            (size_t)(chunks->count -= count) * sizeof *chunks->items);
}

/* Three quarters of the budget hold whole moments, and the rest summaries of older ones. */
static void stay_in_budget(struct history *history)
{
    while (history->whole_bytes > history->budget / 4 * 3 &&
           history->first_whole < history_end(history) - 1) {
        struct chunk *moment = &history->moments.items[history->first_whole++ - history->base];
        char *whole = moment->bytes;
        history->whole_bytes -= moment->length + sizeof *moment;
        moment->length = ((struct moment_header *)whole)->summary_bytes;
        moment->bytes = duplicate(whole, moment->length, 1);
        history->summary_bytes += moment->length + 4 * sizeof *moment;
        free(whole);
    }
    while (history->summary_bytes > history->budget / 4) {
        struct chunk *moment = &history->moments.items[history->first++ - history->base];
        history->summary_bytes -= moment->length + 4 * sizeof *moment;
        free(moment->bytes);
        moment->bytes = NULL;
    }
    if (history->first - history->base > history->moments.count / 16) {
        drop_first(&history->moments, (int)(history->first - history->base));
        history->base = history->first;
    }
}

void history_add(struct history *history, enum chunk_type type, struct buffer *bytes)
{
    if (!history->budget)
        return;
    struct chunk chunk = {.bytes = reallocate(bytes->data, bytes->length, 1),
                          .version = MOMENT_VERSION,
                          .length = (uint32_t)bytes->length,
                          .time = history_end(history)};
    *bytes = (struct buffer){0};
    if (type == CHUNK_EVENT) {
        if (history->events.count == MOST_EVENTS_KEPT) {
            free(history->events.items[0].bytes);
            drop_first(&history->events, 1);
        }
        PUSH(history->events.items, history->events.count, chunk);
        return;
    }
    chunk.time = ((const struct moment_header *)chunk.bytes)->time;
    chunk.flags = ((const struct moment_header *)chunk.bytes)->flags;
    PUSH(history->moments.items, history->moments.count, chunk);
    history->whole_bytes += chunk.length + sizeof chunk;
    stay_in_budget(history);
}

const struct chunk *history_moment(const struct history *history, int64_t number)
{
    bool is_kept = number >= history->first && number < history_end(history);
    return is_kept ? &history->moments.items[number - history->base] : NULL;
}

static bool read_chunk(const void *source, size_t offset, void *out, size_t length)
{
    const struct chunk *chunk = source;
    if (!chunk || offset > chunk->length || length > chunk->length - offset)
        return false;
    if (chunk->bytes)
        return memcpy(out, chunk->bytes + offset, length);
    return pread(chunk->fd, out, length, chunk->offset + (off_t)offset) == (ssize_t)length;
}

struct moment_source history_source(const struct history *history, int64_t number)
{
    return (struct moment_source){read_chunk, history_moment(history, number)};
}

struct cursor chunk_bytes(const struct chunk *chunk, char **copy)
{
    *copy = NULL;
    if (chunk && chunk->bytes)
        return cursor_over(chunk->bytes, chunk->length);
    size_t length = chunk ? chunk->length : 0;
    *copy = reallocate(NULL, length + 1, 1);
    return cursor_over(*copy, read_chunk(chunk, 0, *copy, length) ? length : 0);
}

bool history_load(const struct history *history, int64_t number, struct model *model)
{
    char *copy;
    const struct chunk *moment =
        number >= history->first_whole ? history_moment(history, number) : NULL;
    bool is_read = moment_read(model, chunk_bytes(moment, &copy), moment ? moment->version : 0);
    free(copy);
    int end = history->events.count;
    while (end && history->events.items[end - 1].time > number)
        end--;
    for (int i = MAX(end - MOST_EVENTS_KEPT, 0); is_read && i < end; i++) {
        moment_read_event(model, chunk_bytes(&history->events.items[i], &copy),
                          history->events.items[i].version);
        free(copy);
    }
    if (history->policy) {
        model->settings.policy = *history->policy;
        policy_apply(model);
    }
    return is_read;
}

void history_free(struct history *history)
{
    struct chunks *lists[] = {&history->moments, &history->events, &history->evidence};
    for (size_t k = 0; k < COUNT_OF(lists); k++) {
        for (int i = 0; i < lists[k]->count; i++)
            free(lists[k]->items[i].bytes);
        free(lists[k]->items);
    }
    while (history->file_count)
        close(history->files[--history->file_count]);
    free(history->files);
    *history = (struct history){0};
}
