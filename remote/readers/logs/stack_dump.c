/* What py-spy dump prints: one message for each process, of where its main thread stands. */
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/input.h"
#include "remote/readers/logs/message_fields.h"

enum { FRAMES_SHOWN = 2 };

struct dump {
    struct message message;
    struct buffer frames;
    int shown;
    bool is_in_main, is_child;
};

static bool has_any(const char *text, const char *const *words)
{
    while (*words && !strstr(text, *words))
        words++;
    return *words;
}

/* "broadcast (torch/distributed/distributed_c10d.py:1191)" */
static void take_frame(struct dump *dump, const char *frame)
{
    static const char *const waits[] = {
        "distributed_c10d.py",    "_functional_collectives.py",        "synchronize (torch",
        "_engine_run_backward (", "backward (torch/autograd/__init__", NULL};
    static const char *const plumbing[] = {"(threading.py",     "(queue.py",      "(selectors.py",
                                           "(multiprocessing/", "c10d_logger.py", NULL};
    static const char *const workers[] = {"_worker_loop (", "compile_worker", "resource_tracker",
                                          "launch_agent (", NULL};
    dump->is_child |= has_any(frame, workers);
    if (!strstr(frame, ".py") || has_any(frame, plumbing)) /* or a native frame */
        return;
    if (!dump->shown && has_any(frame, waits))
        dump->message.operation = strndup(frame, MIN(strcspn(frame, " "), 60));
    if (dump->shown++ < FRAMES_SHOWN)
        buffer_printf(&dump->frames, "%s%.140s", dump->frames.length ? ", from " : "in ", frame);
}

static void end_dump(struct input *input, struct dump *dump)
{
    if (dump->frames.length && !dump->is_child) {
        dump->message.text = message_text(dump->frames.data);
        if (dump->message.operation)
            text_copy(dump->message.operation, strlen(dump->message.operation) + 1,
                      dump->message.operation);
        intake_message(input->log, dump->message);
        input->log->is_read = true;
    } else {
        message_free(&dump->message);
    }
    buffer_free(&dump->frames);
    *dump = (struct dump){0};
}

static void read_stacks(struct input *input)
{
    struct dump dump = {0};
    const struct writer owner = writer_of_path(input->name);
    for (const char *line; (line = input_line(input));) {
        struct writer writer = owner;
        struct captures fields;
        const char *body = prefix_read(line, &writer);
        captures_clear(&fields);
        if (pattern_match("^Process {pid}: ", body, &fields)) {
            end_dump(input, &dump);
            dump.message = message_of(&meaning_stack, body, &writer, &fields);
            dump.message.file = job_log_file(input->log, input->name);
        } else if (dump.message.meaning && pattern_match("^Thread ", body, &fields)) {
            dump.is_in_main =
                !dump.frames.length && (strstr(body, "MainThread") || !strchr(body, '"'));
            dump.message.line =
                dump.is_in_main ? (int)MIN(input->lines.number + 1, INT32_MAX) : dump.message.line;
        } else if (dump.is_in_main && strstr(body, " (") && !strstr(body, ": ")) {
            take_frame(&dump, body + strspn(body, " \t"));
        }
    }
    end_dump(input, &dump);
    if (!input->log->is_read)
        input_fail(input, 0, "this dump of py-spy has no stack of a rank's main thread");
}

static bool is_stack_dump(const char *start)
{
    const char *process = memmem(start, strnlen(start, 1024), "Process ", 8),
               *python = process ? strstr(process, "Python v") : NULL;
    return python && strstr(python, "Thread ") && python - process < 8192;
}

const struct reader stack_dump_reader = {.recognises = is_stack_dump, .read = read_stacks};
