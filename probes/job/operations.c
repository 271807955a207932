/* Entering and leaving operations, from which the console derives waits and finds hangs. */
#include <stdatomic.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/job/writer.h"

enum { MOST_MARKS_AT_ONCE = 4096 };

static void note_movement(struct ranktop *handle, int64_t now)
{
    struct counter_header *header = handle->header;
    if (header->entered > header->finished)
        handle->inside += (uint64_t)now - header->moved_at;
    header->moved_at = (uint64_t)now;
}

static void name_operation(struct ranktop *handle, const char *operation, int awaited)
{
    struct counter_header *header = handle->header;
    if (operation != handle->operation)
        strncpy(header->operation, handle->operation = operation, sizeof header->operation - 1);
    header->awaited = awaited < 0 ? 0 : (uint64_t)awaited + 1;
}

void writer_enter(struct ranktop *handle, const char *operation, int awaited)
{
    if (!handle)
        return;
    struct counter_header *header = handle->header;
    note_movement(handle, clock_now());
    name_operation(handle, operation, awaited);
    atomic_thread_fence(memory_order_release); /* or the probe could see an old time with it */
    header->entered++;
}

void writer_mark(struct ranktop *handle, uint64_t sequence, uint64_t inside, uint64_t clock)
{
    if (!handle)
        return;
    if (handle->marks)
        marks_store(handle->marks, (struct mark){sequence, inside, clock});
    atomic_thread_fence(memory_order_release); /* the probe trusts marks up to `finished` */
}

uint64_t writer_leave(struct ranktop *handle)
{
    if (!handle)
        return 0;
    struct counter_header *header = handle->header;
    uint64_t before = header->moved_at;
    note_movement(handle, clock_now());
    writer_mark(handle, header->finished + 1, handle->inside, header->moved_at);
    header->finished++;
    return header->moved_at - before;
}

void writer_resume(struct ranktop *handle)
{
    if (!handle)
        return;
    note_movement(handle, clock_now());
    atomic_thread_fence(memory_order_release);
    handle->header->finished--;
}

void writer_confirm(struct ranktop *handle, uint64_t finished)
{
    if (!handle || finished <= handle->header->finished)
        return;
    handle->header->moved_at = (uint64_t)clock_now();
    handle->header->finished = finished;
}

void writer_mark_up_to(struct ranktop *handle, uint64_t sequence, uint64_t inside, uint64_t clock)
{
    if (!handle || sequence <= handle->last_mark.sequence)
        return;
    struct mark last = handle->last_mark;
    uint64_t count = sequence - last.sequence;
    for (uint64_t left = MIN(count, MOST_MARKS_AT_ONCE); left-- > 0;)
        writer_mark(handle, sequence - left, inside - (inside - last.inside) / count * left,
                    clock - (clock - last.clock) / count * left);
    handle->last_mark = (struct mark){sequence, inside, clock};
}

void writer_place(struct ranktop *handle, uint64_t entered, uint64_t finished,
                  const char *operation, int awaited)
{
    if (!handle)
        return;
    struct counter_header *header = handle->header;
    if (operation)
        name_operation(handle, operation, awaited);
    if (entered != header->entered || finished != header->finished)
        header->moved_at = (uint64_t)clock_now();
    atomic_thread_fence(memory_order_release);
    header->entered = entered;
    header->finished = finished;
}
