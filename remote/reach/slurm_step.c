#include "remote/reach/slurm_step.h"

#include <stdio.h>
#include <string.h>

#include "analysis/util/fold.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/record.h"
#include "probes/common/step_lines.h"
#include "probes/common/text.h"
#include "remote/system/subprocess.h"

#define LAUNCH_GAP SECOND
enum { LONGEST_LINE = 4096, MOST_UNSENT = 1 << 20 };

struct task {
    struct transport base;
    struct step *step;
    char *node;
    int number; /* -1 until it has said which it is */
    bool runs_probe, has_ended;
};

struct step {
    struct step_request request;
    struct transport *srun; /* NULL while it gathers nodes */
    struct task **tasks;    /* NULL for one that has been closed */
    struct task **by_number;
    int count, open, introduced;
    int64_t started_at;
    bool has_news;
};

static struct step **steps;
static int step_count;

static void pump_task(struct transport *transport)
{
    if (transport->to_send.length) {
        ((struct task *)transport)->step->has_news = true;
        loop_nudge();
    }
}

static void put_frame(struct step *step, int first, int count, const struct buffer *bytes)
{
    struct buffer payload = {0};
    buffer_put_uint(&payload, (uint64_t)count);
    buffer_append(&payload, bytes->data, bytes->length);
    record_put(&step->srun->to_send, (enum record_type)first, &payload);
    buffer_free(&payload);
}

static void close_task(struct transport *transport)
{
    struct task *task = (struct task *)transport;
    struct step *step = task->step;
    for (int i = 0; i < step->count; i++)
        if (step->tasks[i] == task)
            step->tasks[i] = NULL;
    if (task->number >= 0) {
        step->by_number[task->number] = NULL;
        put_frame(step, task->number, 1, &(struct buffer){0});
    }
    step->open--;
    step->has_news = true;
    loop_nudge();
    transport_release(transport);
    free(task->node);
    free(task);
}

static void introduce(struct step *step, int number, const char *node)
{
    step->introduced++;
    /* Slurm numbers the tasks in its own order of nodes, which is nearly always ours. */
    for (int i = 0; i < step->count; i++) {
        struct task *task = step->tasks[(number + i) % step->count];
        if (task && task->number < 0 && strcmp(task->node, node) == 0) {
            task->number = number;
            step->by_number[number] = task;
            return;
        }
    }
}

/* Lines come as "  7: TEXT". Returns the task that has news, if any. */
static struct task *take_line(struct step *step, char *line, size_t length)
{
    char *text;
    long number = strtol(line, &text, 10);
    if (text == line || !text_starts_with(text, ": ") || number < 0 || number >= step->count)
        return NULL;
    text += 2;
    struct task *task = step->by_number[number];
    if (!task) {
        if (text_starts_with(text, BOOTSTRAP_MARKER "node "))
            introduce(step, (int)number, text + strlen(BOOTSTRAP_MARKER "node "));
        return NULL;
    }
    if (!task->runs_probe) {
        buffer_printf(&task->base.received, "%s\n", text);
        task->runs_probe = strcmp(text, BOOTSTRAP_MARKER "run") == 0;
    } else if (strcmp(text, STEP_LINE_END) == 0) {
        transport_explain_end(&task->base);
    } else if (*text == STEP_LINE_DATA) {
        step_lines_decode(&task->base.received, text + 1, length - (size_t)(text + 1 - line));
    }
    return task;
}

static bool is_blamed(const struct step *step, const struct task *task)
{
    char words[600];
    snprintf(words, sizeof words, "failed on node %s:", task->node);
    const char *said = buffer_text(&step->srun->errors);
    return strstr(said, "failed on node ") ? strstr(said, words) != NULL : task->number < 0;
}

/* The first complaint has the cause, and the later ones only what followed from it. */
static void copy_complaint(const struct step *step, char *out, size_t size)
{
    const char *said = buffer_text(&step->srun->errors), *error = strstr(said, "error: ");
    said = error ? error + strlen("error: ") : *said ? said : step->srun->reason;
    snprintf(out, size, "%.*s", (int)strcspn(said, "\n"), said);
}

static void fail_tasks(struct step *step, bool has_ended)
{
    char complaint[200] = "no answer";
    if (has_ended || step->srun->errors.length)
        copy_complaint(step, complaint, sizeof complaint);
    bool is_spoilt = !has_ended || strstr(complaint, "failed on node ");
    for (int i = 0; i < step->count; i++) {
        struct task *task = step->tasks[i];
        if (!task || task->has_ended)
            continue;
        transport_fail(&task->base,
                       is_blamed(step, task) ? FAILURE_NEEDS_PROGRAM
                       : is_spoilt           ? FAILURE_BUSY
                                             : FAILURE_PASSING,
                       "srun: %s", complaint);
        task->has_ended = true;
        task->base.wake(task->base.context);
    }
}

static void read_srun(void *context)
{
    struct step *step = context;
    struct buffer *received = &step->srun->received;
    step->srun->pump(step->srun);
    size_t used = 0;
    for (char *end; used < received->length &&
                    (end = memchr(received->data + used, '\n', received->length - used));) {
        *end = '\0';
        size_t length = (size_t)(end - received->data) - used;
        struct task *task = take_line(step, received->data + used, length);
        used += length + 1;
        if (task)
            task->base.wake(task->base.context);
    }
    buffer_consume(received, received->length - used > LONGEST_LINE ? received->length : used);
    if (step->srun->failure)
        fail_tasks(step, true);
}

static void explain_srun(struct transport *srun)
{
    transport_fail(srun, FAILURE_PASSING, "the step has ended");
}

static void launch(struct step *step)
{
    struct strings nodes = {0}, command = slurm_command("srun");
    struct buffer list = {0}, input = {0};
    int kept = 0;
    for (int i = 0; i < step->count; i++)
        if ((step->tasks[kept] = step->tasks[i]))
            strings_add(&nodes, step->tasks[kept++]->node);
    step->count = kept;
    step->by_number = NEW(struct task *, (size_t)kept);
    fold_names(&list, &nodes, 0);
    /* It shares all that the job has, counts as none of it, and outlives any one node or task. */
    strings_add_words(&command, "--overlap --whole --mem=0 --cpu-bind=none --mpi=none --no-kill "
                                "--wait=0 --kill-on-bad-exit=0 --ntasks-per-node=1 --label "
                                "--input=all --job-name=ranktop");
    strings_addf(&command, "--jobid=%s", step->request.roster->slurm_job);
    if (step->request.roster->is_heterogeneous)
        strings_add(&command, "--het-group=0");
    if (step->request.roster->step_gres[0])
        strings_addf(&command, "--gres=%s", step->request.roster->step_gres);
    strings_addf(&command, "--nodes=%d", kept);
    strings_addf(&command, "--ntasks=%d", kept);
    strings_addf(&command, "--nodelist=%s", buffer_text(&list));
    strings_add_words(&command, "/bin/sh -c");
    char *script = bootstrap_step_command(step->request.launch, &input);
    strings_add(&command, script);
    step->srun = transport_process(&command, explain_srun);
    step->srun->to_send = input;
    step->srun->wake = read_srun;
    step->srun->context = step;
    step->started_at = clock_now();
    step->has_news = true;
    free(script);
    buffer_free(&list);
    strings_free(&nodes);
    strings_free(&command);
}

static bool has_same_news(const struct task *a, const struct task *b)
{
    return b && a->base.to_send.length == b->base.to_send.length &&
           memcmp(a->base.to_send.data, b->base.to_send.data, a->base.to_send.length) == 0;
}

/* Every node gets every frame, so neighbours that are sent the same share one. */
static void send_news(struct step *step)
{
    for (int first = 0, end; first < step->count; first = end) {
        struct task *task = step->by_number[first];
        end = first + 1;
        if (!task || !task->base.to_send.length || step->srun->to_send.length > MOST_UNSENT)
            continue;
        while (end < step->count && has_same_news(task, step->by_number[end]))
            buffer_clear(&step->by_number[end++]->base.to_send);
        put_frame(step, first, end - first, &task->base.to_send);
        buffer_clear(&task->base.to_send);
    }
    step->has_news = false;
    read_srun(step);
}

void slurm_steps_service(void)
{
    static int64_t next_launch;
    for (int i = step_count - 1; i >= 0; i--) {
        struct step *step = steps[i];
        if (!step->srun && step->open && clock_now() >= next_launch) {
            launch(step);
            next_launch = clock_now() + LAUNCH_GAP;
        }
        if (step->srun && step->has_news)
            send_news(step);
        /* srun passes no input on to any node until it has heard from all. */
        if (step->srun && step->introduced < step->count &&
            clock_now() - step->started_at > step->request.timeout)
            fail_tasks(step, false);
        if (step->open)
            continue;
        if (step->srun)
            step->srun->close(step->srun);
        free(step->tasks);
        free(step->by_number);
        free(step);
        steps[i] = steps[--step_count];
    }
}

struct transport *transport_slurm_step(const struct step_request *request)
{
    struct step *step = NULL;
    for (int i = 0; i < step_count; i++)
        if (!steps[i]->srun && steps[i]->request.is_suspect == request->is_suspect)
            step = steps[i];
    if (!step) {
        step = duplicate(&(struct step){.request = *request}, 1, sizeof *step);
        PUSH(steps, step_count, step);
    }
    struct task *task = NEW(struct task, 1);
    *task = (struct task){
        .base = {.pump = pump_task, .close = close_task, .stage = "no answer from srun"},
        .step = step,
        .node = duplicate_text(request->node),
        .number = -1};
    PUSH(step->tasks, step->count, task);
    step->open++;
    return &task->base;
}
