#include "remote/readers/logs/job_output.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/logs/log_line.h"

#define ITERATION "elapsed time per iteration (ms):"
#define TIMEOUT "Watchdog caught collective operation timeout"
#define PROGRESS "ast enqueued " /* "Last" or "last", and NCCL or HCCL */

static double figure_after(const char *line, const char *mark)
{
    const char *at = strstr(line, mark);
    char *end = NULL;
    double value = at ? strtod(at += strlen(mark), &end) : NAN;
    return at && end != at && fabs(value) < 1e15 ? value : NAN;
}

static int rank_after(const char *line, const char *mark)
{
    double rank = figure_after(line, mark);
    return rank >= 0 && rank < LIMIT_RANKS ? (int)rank : -1;
}

static struct job_log *log_of(struct job_output *output)
{
    struct job_log *log = output->log ? output->log : intake_followed_log(output->model);
    log->is_read = true;
    return log;
}

static void read_iteration(struct job_output *output, const char *line)
{
    double number = figure_after(line, "iteration "),
           batch = figure_after(line, "global batch size:");
    double milliseconds = figure_after(line, ITERATION);
    if (number >= 0 && number < INT32_MAX && milliseconds > 0)
        intake_iteration(log_of(output),
                         (struct iteration){(int)number, milliseconds * MILLISECOND,
                                            log_time_before(line, strstr(line, ITERATION))},
                         batch > 0 && batch < INT32_MAX ? (int)batch : 0);
}

/* "[rank13]:" is global. "Rank 1]" counts within the group, and is all that old releases give. */
static struct standing standing_of(const char *line)
{
    int rank = rank_after(line, "[rank");
    return (struct standing){.rank = rank >= 0 ? rank : rank_after(line, "Rank "),
                             .awaited = -1,
                             .entered = NAN,
                             .sequence = NAN,
                             .is_waiting = true};
}

/* The word at `at`, up to any of `ends`. */
static char *word_at(const char *at, const char *ends)
{
    char word[40];
    text_printable(word, sizeof word, at, strcspn(at, ends));
    return duplicate_text(word);
}

/* A date, or PyTorch's "[E626 06:24:44", which has no year. 0 where there is neither. */
static int64_t time_of_year(const char *line)
{
    struct tm parts = {0};
    time_t dated = log_time_before(line, line + strlen(line)) / SECOND;
    const char *mark = strstr(line, "[E");
    char *end = NULL;
    long day = mark ? strtol(mark + 2, &end, 10) : 0;
    if (day > 100 && day < 1232 && strptime(end, " %T", &parts))
        parts = (struct tm){parts.tm_sec, parts.tm_min, parts.tm_hour, (int)day % 100,
                            .tm_mon = (int)day / 100 - 1};
    else if (!dated || !gmtime_r(&dated, &parts))
        return 0;
    parts.tm_year = 72;
    return timegm(&parts) * SECOND;
}

static void note(struct job_output *output, const char *line, struct standing standing,
                 const char *source)
{
    struct job_log *log = log_of(output);
    text_copy(log->timeouts.source, sizeof log->timeouts.source, source);
    log->timed_out_at = log->timed_out_at ? log->timed_out_at : time_of_year(line);
    if (standing.rank >= 0)
        testimony_add(&log->timeouts, standing);
    else
        standing_free(&standing);
}

static void read_timeout(struct job_output *output, const char *line)
{
    struct standing standing = standing_of(line);
    const char *operation = strstr(line, "OpType=");
    standing.operation = operation ? word_at(operation + 7, ",)") : NULL;
    standing.sequence = figure_after(line, "SeqNum="); /* with no group, it is behind nobody */
    note(output, line, standing, "the watchdog's messages");
}

/* It follows the same rank's timeout, which has the operation but not the group. */
static void read_progress(struct job_output *output, const char *line)
{
    struct standing standing = standing_of(line);
    struct testimony *said = &log_of(output)->timeouts;
    const char *group = strstr(line, "PG GUID "), *completed = strstr(line, "last completed ");
    if (!group) /* the older "PG 3" is each process's own number for it */
        return;
    standing.group = word_at(group + 8, " (]");
    standing.entered = figure_after(strstr(line, PROGRESS), "work:");
    standing.sequence = completed ? fmax(figure_after(completed, "work:"), 0) + 1 : NAN;
    standing.is_waiting = !(standing.sequence > standing.entered);
    for (int i = said->count - 1; i >= MAX(said->count - 4096, 0); i--) {
        struct standing *timeout = &said->standings[i];
        if (timeout->rank == standing.rank && !timeout->group) {
            standing.operation = timeout->operation;
            *timeout = standing;
            return;
        }
    }
    standing.rank = isnan(standing.entered + standing.sequence) ? -1 : standing.rank;
    note(output, line, standing, "the watchdog's messages");
}

static void read_hccl_rank(struct job_output *output, const char *line)
{
    output->named_rank = 1 + rank_after(line, "RankID:");
    output->lines--;
}

static void read_hccl_timeout(struct job_output *output, const char *line)
{
    struct standing standing = standing_of(strstr(line, "[rank") ? line : "");
    standing.rank = standing.rank >= 0 ? standing.rank : output->named_rank - 1;
    const char *tag = strstr(line, "tag[");
    standing.operation = tag                      ? word_at(tag + 4, "_]")
                         : strstr(line, "EI0006") ? duplicate_text("connecting")
                                                  : NULL;
    /* The remote rank counts within the group, so it is of use only where the group counts as the
     * job does. */
    int own = rank_after(line, "rankId[");
    if (own == standing.rank)
        standing.awaited = rank_after(line, "remote rank:[");
    note(output, line, standing, "HCCL's timeouts");
}

static const struct {
    const char *mark;
    void (*read)(struct job_output *output, const char *line);
} kinds[] = {{ITERATION, read_iteration},    {TIMEOUT, read_timeout},
             {PROGRESS, read_progress},      {"EI0002:", read_hccl_timeout},
             {"EI0006:", read_hccl_timeout}, {", RankID:", read_hccl_rank}};

bool job_output_knows(const char *line)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(line, kinds[i].mark))
            return true;
    return false;
}

void job_output_take(struct job_output *output, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strstr(line, kinds[i].mark)) {
            output->lines++;
            kinds[i].read(output, line);
            return;
        }
    }
}
