/* A recording of a history's last minutes, for a bundle. */
#include "remote/history/history.h"

#include <stdlib.h>

enum { MOST_MOMENTS = 600, MOST_BYTES = 32 << 20 };

static void put_chunk(struct buffer *out, enum chunk_type type, struct cursor bytes)
{
    buffer_append(out, &(struct chunk_header){type, (uint32_t)cursor_left(&bytes)},
                  sizeof(struct chunk_header));
    buffer_append(out, bytes.at, cursor_left(&bytes));
}

static void copy_chunk(struct buffer *out, enum chunk_type type, const struct chunk *chunk)
{
    char *copy;
    put_chunk(out, type, chunk_bytes(chunk, &copy));
    free(copy);
}

/* Those from `*next` on that come before a moment. */
static void copy_until(struct buffer *out, enum chunk_type type, const struct chunks *chunks,
                       int *next, const struct history *history, int64_t number)
{
    for (; *next < chunks->count && chunks->items[*next].time <= number; ++*next)
        if (chunks->items[*next].version == history_moment(history, number)->version)
            copy_chunk(out, type, &chunks->items[*next]);
}

void history_excerpt(struct buffer *out, const struct history *history, int64_t last,
                     const struct model *live)
{
    const struct chunk *newest = history_moment(history, last);
    int64_t first = last;
    for (size_t bytes = 0; newest && first > MAX(history->first_whole, last - MOST_MOMENTS + 1);
         first--) {
        const struct chunk *before = history_moment(history, first - 1);
        if (before->version != newest->version || (bytes += before->length) > MOST_BYTES)
            break;
    }
    buffer_printf(out, "%c%s", newest ? newest->version : MOMENT_VERSION, &RECORDING_MAGIC[1]);
    if (live) { /* a history in memory keeps no evidence */
        struct buffer evidence = {0}, change = {0};
        moment_write_evidence(&evidence, live);
        evidence_write_change(&change, &(struct buffer){0}, &evidence);
        put_chunk(out, CHUNK_EVIDENCE, cursor_over(buffer_text(&change), change.length));
        buffer_free(&evidence);
        buffer_free(&change);
    }
    for (int event = 0, evidence = 0; newest && first <= last; first++) {
        copy_until(out, CHUNK_EVENT, &history->events, &event, history, first);
        copy_until(out, CHUNK_EVIDENCE, &history->evidence, &evidence, history, first);
        copy_chunk(out, CHUNK_MOMENT, history_moment(history, first));
    }
}
