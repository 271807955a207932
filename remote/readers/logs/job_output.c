#include "remote/readers/logs/job_output.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/bounds.h"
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

static void read_iteration(struct job_output *log, const char *line)
{
    double number = figure_after(line, "iteration "),
           batch = figure_after(line, "global batch size:");
    double milliseconds = figure_after(line, ITERATION);
    if (number >= 0 && number < INT32_MAX && milliseconds > 0)
        clues_note_iteration(log->clues,
                             (struct iteration){(int)number, milliseconds * MILLISECOND,
                                                log_time_before(line, strstr(line, ITERATION))},
                             batch > 0 && batch < INT32_MAX ? (int)batch : 0);
}

/* "[rank13]:" is global. "Rank 1]" counts within the group, and is all that old releases give. */
static struct standing_in_group standing_of(const char *line)
{
    int rank = rank_after(line, "[rank");
    return (struct standing_in_group){.rank = rank >= 0 ? rank : rank_after(line, "Rank "),
                                      .entered = NAN,
                                      .finished = NAN,
                                      .awaited = -1};
}

static void note(struct job_output *log, struct standing_in_group standing, const char *source)
{
    log->clues->source = source;
    if (standing.rank >= 0)
        clues_note_standing(log->clues, standing);
}

static void read_timeout(struct job_output *log, const char *line)
{
    struct standing_in_group standing = standing_of(line);
    const char *operation = strstr(line, "OpType=");
    if (operation)
        text_printable(standing.operation, sizeof standing.operation, operation + 7,
                       strcspn(operation + 7, ",)"));
    standing.finished = figure_after(line, "SeqNum=") - 1; /* with no group, it is behind nobody */
    note(log, standing, "the watchdog's messages");
}

/* It follows the same rank's timeout, which has the operation but not the group. */
static void read_progress(struct job_output *log, const char *line)
{
    struct standing_in_group standing = standing_of(line);
    const char *group = strstr(line, "PG GUID "), *completed = strstr(line, "last completed ");
    if (group) /* the older "PG 3" is each process's own number for it */
        text_printable(standing.group, sizeof standing.group, group + 8, strcspn(group + 8, " (]"));
    standing.entered = figure_after(strstr(line, PROGRESS), "work:");
    standing.finished = completed ? fmax(figure_after(completed, "work:"), 0) : NAN;
    struct clues *clues = log->clues;
    for (int i = clues->standing_count - 1; group && i >= MAX(clues->standing_count - 4096, 0);
         i--) {
        struct standing_in_group *timeout = &clues->standings[i];
        if (timeout->rank == standing.rank && !*timeout->group) {
            memcpy(standing.operation, timeout->operation, sizeof standing.operation);
            *timeout = standing;
            return;
        }
    }
    if (group && !isnan(standing.entered + standing.finished))
        note(log, standing, "the watchdog's messages");
}

static void read_hccl_rank(struct job_output *log, const char *line)
{
    log->named_rank = 1 + rank_after(line, "RankID:");
    log->lines--;
}

static void read_hccl_timeout(struct job_output *log, const char *line)
{
    struct standing_in_group standing = standing_of(strstr(line, "[rank") ? line : "");
    standing.rank = standing.rank >= 0 ? standing.rank : log->named_rank - 1;
    const char *tag = strstr(line, "tag[");
    if (tag)
        text_printable(standing.operation, sizeof standing.operation, tag + 4,
                       strcspn(tag + 4, "_]"));
    else if (strstr(line, "EI0006"))
        text_copy(standing.operation, sizeof standing.operation, "connecting");
    /* The remote rank counts within the group, so it is of use only where the group counts as the
     * job does. */
    int own = rank_after(line, "rankId[");
    if (own == standing.rank)
        standing.awaited = rank_after(line, "remote rank:[");
    note(log, standing, "HCCL's timeouts");
}

static const struct {
    const char *mark;
    void (*read)(struct job_output *log, const char *line);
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

void job_output_take(struct job_output *log, const char *line)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strstr(line, kinds[i].mark)) {
            log->lines++;
            kinds[i].read(log, line);
            return;
        }
    }
}
