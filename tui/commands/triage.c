/* One deep look at a cluster, and a verdict within 30 s whatever hangs. */
#include <string.h>
#include <unistd.h>

#include "analysis/checks/checks.h"
#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/logs/flight_dump.h"
#include "tui/commands/bundle.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/monitor.h"
#include "tui/report/output.h"
#include "tui/words/next_commands.h"

#define CONNECTING_TIME (15 * SECOND)
#define WHOLE_TIME (26 * SECOND)
#define USUAL_DURATION (8 * SECOND)
#define FIRST_LOOK (3 * SECOND) /* by then the ranks are known, and the devices have been read */
enum { MOST_RANKS_ON_HOST = 256 };

struct dumps {
    struct model *model;
    struct buffer *arriving; /* for each host */
    int hosts;
};

static void take_dump(void *context, int host, const struct file_piece *piece)
{
    struct dumps *dumps = context;
    struct buffer *bytes = &dumps->arriving[host], error = {0};
    if (bytes->length <= LIMIT_RECORD_BYTES)
        buffer_append(bytes, piece->bytes.at, cursor_left(&piece->bytes));
    if (cursor_left(&piece->bytes))
        return;
    read_dump_bytes(&(struct input){.model = dumps->model,
                                    .log = intake_followed_log(dumps->model),
                                    .name = piece->name,
                                    .error = &error},
                    bytes);
    if (error.length && dumps->model->gaps.count < 8)
        strings_addf(&dumps->model->gaps, "%s: %s", dumps->model->hosts[host].name, error.data);
    buffer_free(bytes);
    buffer_free(&error);
}

static void start_looks(struct monitor *monitor, bool with_stacks)
{
    const struct model *model = &monitor->model;
    struct buffer *ranks = NEW(struct buffer, (size_t)model->host_count);
    int *counts = NEW(int, (size_t)model->host_count);
    for (int j = 0; j < model->job_count; j++) {
        for (int r = 0; r < model->jobs[j]->rank_count; r++) {
            const struct rank *rank = &model->jobs[j]->ranks[r];
            if (rank->host < 0 || rank->state >= PROCESS_CLOSED ||
                counts[rank->host] == MOST_RANKS_ON_HOST)
                continue;
            counts[rank->host]++;
            buffer_put_uint(&ranks[rank->host], (uint64_t)rank->pid);
            buffer_put_uint(&ranks[rank->host], (uint64_t)r);
        }
    }
    for (int h = 0; h < model->host_count; h++) {
        struct buffer request = {0};
        buffer_put_uint(&request, with_stacks);
        buffer_put_uint(&request, (uint64_t)counts[h]);
        buffer_append(&request, ranks[h].data, ranks[h].length);
        cluster_start_task(monitor->cluster, h, TASK_TRIAGE, &request);
        buffer_free(&request);
        buffer_free(&ranks[h]);
    }
    free(ranks);
    free(counts);
}

static void watch_until(struct monitor *monitor, int64_t deadline)
{
    while (!interrupted() && clock_now() < deadline)
        monitor_step(monitor);
}

static void gather(struct monitor *monitor, const struct options *options, int64_t began)
{
    int64_t duration = options->duration ? options->duration : USUAL_DURATION;
    int64_t deadline = began + WHOLE_TIME + MAX(duration - USUAL_DURATION, 0);
    monitor_settle(monitor, began + CONNECTING_TIME);
    int64_t settled = clock_now();
    watch_until(monitor, settled + MIN(FIRST_LOOK, duration));
    struct dumps dumps = {&monitor->model, NEW(struct buffer, LIMIT_HOSTS),
                          monitor->model.host_count};
    cluster_receive_files(monitor->cluster, take_dump, &dumps);
    start_looks(monitor, options->triage.with_stacks);
    monitor_wait_for_tasks(monitor, deadline - clock_now() - SECOND);
    cluster_receive_files(monitor->cluster, NULL, NULL);
    watch_until(monitor, MIN(settled + duration - SECOND / 2, deadline - SECOND));
    while (!interrupted() && clock_now() < deadline && !monitor_step(monitor))
        continue;
    if (interrupted())
        strings_add(&monitor->model.gaps, "interrupted before the look was over");
    for (int h = 0; h < dumps.hosts; h++)
        buffer_free(&dumps.arriving[h]);
    free(dumps.arriving);
}

static int conclude(struct monitor *monitor, const struct options *options,
                    const struct bundle *bundle, struct output *output)
{
    struct model *model = &monitor->model;
    struct plan plan = {.is_json_object = json_is_object};
    struct triage triage = {0};
    struct buffer text = {0};
    checks_run(model, &plan);
    layouts_free(&plan.layouts);
    model->was_examined = true;
    engine_finish(model);
    triage_conclude(&triage, model);
    next_commands_suggest(&triage.commands, triage.suspects, model, monitor->cluster,
                          &options->cluster);
    if (bundle->is_recorded) {
        buffer_printf(&text, "ranktop replay ");
        shell_quote(&text, bundle->folder);
        strings_take(&triage.commands, &text);
    }
    struct report report = {.model = model, .options = options, .triage = &triage};
    int code = output_report(output, model, &triage);
    bundle_fill(bundle, report);
    buffer_free(&text);
    triage_free(&triage);
    return code;
}

static int run_triage(struct options *options)
{
    int64_t began = clock_now();
    struct bundle bundle;
    struct output output;
    struct monitor monitor;
    if (!bundle_make(&bundle, options->triage.bundle))
        return EXIT_BAD_INPUT;
    options->cluster.reads_job_output = true;
    options->model.hang_after = options->model.hang_after ? options->model.hang_after : 10 * SECOND;
    int code = EXIT_BAD_INPUT;
    if (output_open(&output, options) && monitor_open(&monitor, options, 5 * SECOND)) {
        bundle_record(&bundle, &monitor.recorder.recording);
        monitor.is_recording_for_long = false;
        if (isatty(STDERR_FILENO))
            complain("looking, for 30 s at most");
        gather(&monitor, options, began);
        code = conclude(&monitor, options, &bundle, &output);
        monitor_close(&monitor, code); /* a full disk must not take the place of the verdict */
    }
    output_close(&output);
    bundle_free(&bundle);
    return code;
}

const struct command triage_command = {
    .name = "triage",
    .bit = FOR_TRIAGE,
    .operands = "[HOST...]",
    .summary = "look deeper once, give a verdict and save a bundle",
    .example = "triage --slurm 81234",
    .page = "ranktop-triage",
    .run = run_triage,
};
