#include "probes/node/stacks/walk.h"

#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { MOST_INTERPRETERS = 64, LONGEST_LIST = 2048, MOST_THREADS = 64, OWNED_BY_C = 3 };

struct raw_frame {
    uint64_t code, position;
};

/* Both lists grow at the front, so the main interpreter and its main thread are the last. */
static uint64_t main_interpreter(const struct cpython *python)
{
    uint64_t last = 0, at = remote_word(&python->remote, python->runtime + python->at.interpreters);
    for (int left = MOST_INTERPRETERS; at && left > 0; left--) {
        last = at;
        at = remote_word(&python->remote, at + python->at.next_interpreter);
    }
    return at ? 0 : last;
}

static int list_states(const struct cpython *python, uint64_t interpreter, uint64_t *states)
{
    const struct offsets *at = &python->at;
    uint64_t words[8], state = remote_word(&python->remote, interpreter + at->threads);
    int count = 0;
    if (MAX(MAX(at->previous_thread, at->next_thread), at->thread_interpreter) >= sizeof words)
        return 0;
    for (; state; state = words[at->next_thread / 8]) {
        if (count == LONGEST_LIST || !remote_read(&python->remote, state, words, sizeof words) ||
            words[at->thread_interpreter / 8] != interpreter ||
            words[at->previous_thread / 8] != (count ? states[count - 1] : 0))
            return 0;
        states[count++] = state;
    }
    return count;
}

bool threads_update(struct threads *threads, const struct cpython *python)
{
    static uint64_t states[LONGEST_LIST];
    uint64_t interpreter = main_interpreter(python);
    int count = interpreter ? list_states(python, interpreter, states) : 0;
    if (!count)
        return false;
    struct threads found = {.count = MIN(count, MOST_THREADS)};
    found.items = NEW(struct thread, (size_t)found.count);
    for (int i = 0; i < found.count; i++) {
        struct thread *thread = &found.items[i];
        thread->state = states[count - 1 - i];
        for (int old = 0; old < threads->count; old++)
            if (threads->items[old].state == thread->state)
                *thread = threads->items[old];
        thread->interpreter = interpreter;
    }
    free(threads->items);
    *threads = found;
    return true;
}

/* Returns how many frames, or -1. */
static int follow_frames(const struct thread *thread, const struct cpython *python,
                         struct raw_frame *frames)
{
    const struct offsets *at = &python->at;
    uint64_t interpreter, frame;
    bool has_cframe = python->minor == 11 || python->minor == 12;
    if (!pages_read(thread->state + at->thread_interpreter, &interpreter, 8) ||
        interpreter != thread->interpreter || !pages_read(thread->state + at->frame, &frame, 8) ||
        (has_cframe && !pages_read(frame + at->cframe_frame, &frame, 8)))
        return -1;
    int depth = 0;
    uint8_t owner = OWNED_BY_C;
    for (int steps = 0; frame; steps++) {
        struct raw_frame raw = {0};
        if (depth == STACK_DEPTH || steps == 2 * STACK_DEPTH ||
            (at->owner && !pages_read(frame + at->owner, &owner, 1)) ||
            !pages_read(frame + at->code, &raw.code, 8) ||
            !pages_read(frame + at->position, &raw.position, python->minor < 11 ? 4 : 8) ||
            !pages_read(frame + at->caller, &frame, 8))
            return -1;
        raw.code &= ~UINT64_C(3); /* 3.14 tags it */
        if (!at->owner || owner < OWNED_BY_C)
            frames[depth++] = raw;
    }
    return owner >= OWNED_BY_C ? depth : -1; /* from 3.12 a whole stack ends in a frame of C's */
}

bool thread_walk(struct thread *thread, const struct cpython *python, bool is_main, int64_t now,
                 struct walk *walk)
{
    static struct raw_frame frames[STACK_DEPTH];
    int depth = -1;
    uint32_t collecting = 0;
    /* A copy that lacked a page is of two moments, so it is taken again. */
    for (int attempt = 0; attempt < 2 && (depth < 0 || !pages_were_enough()); attempt++) {
        pages_copy(&python->remote, &thread->pages);
        depth = follow_frames(thread, python, frames);
        if (is_main)
            pages_read(thread->interpreter + python->at.collecting, &collecting, sizeof collecting);
    }
    walk->depth = 0;
    for (int i = 0; i < depth; i++) {
        struct place place;
        if (!code_describe(python, frames[i].code, frames[i].position, now, &place))
            return false;
        if (i == 0 && (collecting == 1 || place.awaited))
            walk->frames[walk->depth++] = (struct frame){
                .function = collecting == 1 ? names_add(FRAME_COLLECTING) : place.awaited};
        if (place.frame.function)
            walk->frames[walk->depth++] = place.frame;
    }
    if (walk->depth && !is_main)
        thread->is_pythons =
            text_ends_with(names_text(walk->frames[walk->depth - 1].file), "/threading.py");
    return depth >= 0;
}
