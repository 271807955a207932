/* A change is the hash of what it changes, how much of that stays at either end, and the middle. */
#include "remote/history/history.h"

static uint64_t hash_of(const struct buffer *bytes)
{
    return bytes->length ? hash_bytes(HASH_START, bytes->data, bytes->length) % UINT32_MAX + 1 : 0;
}

void evidence_write_change(struct buffer *out, const struct buffer *before,
                           const struct buffer *now)
{
    size_t most = MIN(before->length, now->length), head = 0, tail = 0;
    while (head < most && before->data[head] == now->data[head])
        head++;
    while (head + tail < most &&
           before->data[before->length - 1 - tail] == now->data[now->length - 1 - tail])
        tail++;
    if (head == before->length && head == now->length)
        return;
    buffer_put_uint(out, hash_of(before));
    buffer_put_uint(out, head);
    buffer_put_uint(out, tail);
    buffer_append(out, now->data + head, now->length - head - tail);
}

void evidence_apply_change(struct buffer *evidence, struct cursor change)
{
    struct buffer before = *evidence;
    uint64_t hash = cursor_uint(&change), head = cursor_uint(&change), tail = cursor_uint(&change);
    *evidence = (struct buffer){0};
    if (!change.failed && (!hash || hash == hash_of(&before)) && head <= before.length &&
        tail <= before.length - head) {
        buffer_append(evidence, buffer_text(&before), head);
        buffer_append(evidence, change.at, cursor_left(&change));
        buffer_append(evidence, buffer_text(&before) + before.length - tail, tail);
    }
    buffer_free(&before);
}
