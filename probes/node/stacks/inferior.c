#include "probes/node/stacks/inferior.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/process.h"

/* A wrapper may yet exec Python. After these, it is looked at in one update of so many. */
enum { EAGER_ATTEMPTS = 3, LATER_ATTEMPTS = 32 };

struct inferior inferior_new(pid_t pid)
{
    return (struct inferior){.pid = pid, .attachment = ATTACH_NO_PYTHON, .python.remote.fd = -1};
}

void inferior_free(struct inferior *inferior)
{
    remote_close(&inferior->python.remote);
    free(inferior->threads.items);
    *inferior = inferior_new(inferior->pid);
}

static bool is_another_process(const struct inferior *inferior)
{
    struct process_stat stat;
    return !process_read_stat(inferior->pid, &stat) || stat.start != inferior->start;
}

static void attach(struct inferior *inferior)
{
    struct process_stat stat = {0};
    process_read_stat(inferior->pid, &stat);
    inferior->start = stat.start;
    inferior->attachment = cpython_attach(&inferior->python, inferior->pid, inferior->problem);
}

void inferior_update(struct inferior *inferior)
{
    bool is_lost = inferior->attachment == ATTACHED
                       ? !inferior->was_read && (inferior->has_failed || !inferior->threads.count)
                       : inferior->attachment != ATTACH_NO_PYTHON && is_another_process(inferior);
    int attempts = inferior->was_read ? 0 : inferior->attempts;
    if (is_lost)
        inferior_free(inferior);
    if (inferior->attachment == ATTACH_NO_PYTHON &&
        (attempts++ < EAGER_ATTEMPTS || attempts % LATER_ATTEMPTS == 0))
        attach(inferior);
    if (inferior->attachment == ATTACHED && !threads_update(&inferior->threads, &inferior->python))
        threads_update(&inferior->threads, &inferior->python);
    inferior->attempts = attempts;
    inferior->has_failed = inferior->was_read = false;
}

bool inferior_walk(struct inferior *inferior, int thread, int64_t now, struct walk *walk)
{
    bool is_read =
        thread < inferior->threads.count &&
        thread_walk(&inferior->threads.items[thread], &inferior->python, !thread, now, walk);
    if (!thread) {
        inferior->was_read |= is_read;
        inferior->has_failed |= !is_read;
    }
    return is_read;
}

bool inferior_walk_main(struct inferior *inferior, int64_t now, struct walk *walk)
{
    static struct walk other;
    if (!inferior_walk(inferior, 0, now, walk))
        return false;
    if (!walk->depth || !strstr(names_text(walk->frames[0].file), "/torch/autograd/"))
        return true;
    /* Autograd's threads are C++'s, and have frames only while they run a hook or a Function. */
    for (int i = 1; i < inferior->threads.count; i++) {
        const struct thread *thread = &inferior->threads.items[i];
        if (thread->is_pythons || !inferior_walk(inferior, i, now, &other) || thread->is_pythons ||
            !other.depth || other.depth + walk->depth >= STACK_DEPTH)
            continue;
        other.frames[other.depth++] = (struct frame){.function = names_add(FRAME_AUTOGRAD)};
        memmove(walk->frames + other.depth, walk->frames,
                (size_t)walk->depth * sizeof *walk->frames);
        memcpy(walk->frames, other.frames, (size_t)other.depth * sizeof *walk->frames);
        walk->depth += other.depth;
        break;
    }
    return true;
}
