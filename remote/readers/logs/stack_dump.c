/* What py-spy dump prints: one message for each process, of where its main thread stands. */
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/input.h"
#include "remote/readers/logs/message_fields.h"

enum { FRAMES_SHOWN = 2, FRAME_BYTES = 200 };

struct dump {
    struct message message;
    struct buffer frames;
    struct strings all; /* the innermost first */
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
    if (!dump->all.count && has_any(frame, waits))
        dump->message.operation = strndup(frame, MIN(strcspn(frame, " "), 60));
    if (dump->all.count < DEEPEST_STACK)
        strings_addf(&dump->all, "%.*s", FRAME_BYTES, frame);
    if (dump->all.count <= FRAMES_SHOWN)
        buffer_printf(&dump->frames, "%s%.140s", dump->frames.length ? ", from " : "in ", frame);
}

/* Its phase, and the innermost of the user's own code, as for a sampled stack. */
static void find_place(struct dump *dump)
{
    struct stack_tree tree = {0};
    struct buffer file = {0};
    uint32_t stack = 0;
    for (int i = dump->all.count - 1; i >= 0; i--) {
        char *copy = duplicate_text(dump->all.items[i]), *rest = copy,
             *function = strsep(&rest, " ");
        buffer_clear(&file);
        buffer_printf(&file, "/%s", rest && *rest ? rest + 1 : ""); /* py-spy cuts off the start */
        stack = tree_stack(
            &tree, (struct code_stack){.caller = stack,
                                       .function = tree_name(&tree, function),
                                       .file = tree_name(&tree, strtok_r(file.data, ":", &rest)),
                                       .line = (uint32_t)i});
        free(copy);
    }
    const struct code_stack *innermost = tree_at(&tree, stack);
    dump->message.code = innermost->phase;
    if (innermost->user) /* `line` is the frame's place in the dump */
        dump->message.place = message_text(dump->all.items[tree_at(&tree, innermost->user)->line]);
    buffer_free(&file);
    tree_free(&tree);
}

static void end_dump(struct input *input, struct dump *dump)
{
    if (dump->frames.length && !dump->is_child) {
        dump->message.text = message_text(dump->frames.data);
        find_place(dump);
        if (dump->message.operation)
            text_copy(dump->message.operation, strlen(dump->message.operation) + 1,
                      dump->message.operation);
        intake_message(input->log, dump->message);
        input->log->is_read = true;
    } else {
        message_free(&dump->message);
    }
    buffer_free(&dump->frames);
    strings_free(&dump->all);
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
