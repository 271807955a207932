/* A stored log: any job's output, with DeepXTrace's or Mooncake's lines among it. */
#include <string.h>

#include "analysis/engine.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/input.h"
#include "remote/readers/logs/job_output.h"
#include "remote/readers/logs/log_windows.h"
#include "remote/readers/logs/mooncake_log.h"

#define INSTANCE_HAS_ENDED (3600 * SECOND)

/* A log outlives its jobs. What was slow in a run that ended hours before is no finding now. */
static void end_old_instances(struct model *model, int first_job, int64_t newest)
{
    for (int j = first_job; j < model->job_count; j++) {
        for (int c = 0; c < model->jobs[j]->channel_count; c++) {
            struct channel *channel = model->jobs[j]->channels[c];
            if (channel->logged_at && newest - channel->logged_at > INSTANCE_HAS_ENDED)
                channel->has_ended = true;
        }
    }
}

static void read_log(struct input *input)
{
    struct model *model = input->model;
    struct log_windows log = {.model = model, .name = input_job(input)};
    int first_job = model->job_count;
    struct mooncake_log mooncake = {.model = model};
    text_copy(mooncake.name, sizeof mooncake.name, input_job(input));
    struct job_output own = job_output_new(input->name, model->settings.step_pattern);
    for (const char *line; (line = input_line(input));) {
        long rows = log.rows;
        if (!log_windows_take(&log, line, input->lines.unterminated))
            input_fail(input, input->lines.number, "%s", log.problem.data);
        if (log.rows > rows) /* these are long, and nearly all of a large log */
            continue;
        if (!mooncake_log_take(&mooncake, line))
            job_output_take(&own, input->log, line, input->lines.number);
    }
    /* Their windows and figures are evidence enough of how the job fares. */
    input->log->is_read &= !(log.windows || mooncake.lines) || input->log->message_count ||
                           input->log->iteration_count;
    input->log->is_read |= !log.windows && !mooncake.lines && own.has_prefixes;
    log_windows_finish(&log);
    if (!log.windows && log.gaps.count)
        input_fail(input, input->lines.number, "the log is cut off before its first whole row");
    else if ((input->is_foreign = !log.windows && !mooncake.lines && !input->log->is_read))
        input_fail(input, 1,
                   "unknown kind of file: it has no message, step or table that ranktop knows. See "
                   "ranktop-logs(7); --step-pattern reads steps in another form");
    for (int i = 0; i < log.gaps.count; i++)
        strings_addf(&model->gaps, "%s: %s", input->name, log.gaps.items[i]);
    end_old_instances(model, first_job, log.newest);
    model->now = MAX(model->now, log.newest);
    log_windows_free(&log);
    job_output_free(&own);
}

static bool is_log(const char *start)
{
    char *text = duplicate_text(start), *rest = text;
    bool found = false;
    for (const char *one; !found && (one = strsep(&rest, "\r\n"));) {
        struct log_line line = log_parse_line(one);
        found = line.kind == LOGGED_HEADER || line.rank >= 0 || mooncake_log_knows(one) ||
                job_output_knows(one);
    }
    free(text);
    return found;
}

const struct reader log_reader = {.recognises = is_log, .read = read_log};
