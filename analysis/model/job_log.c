#include "analysis/model/job_log.h"

#include "probes/common/memory.h"

enum { MOST_STANDINGS = 1 << 21 };

void standing_free(struct standing *standing)
{
    free(standing->group);
    free(standing->operation);
    free(standing->code);
}

void testimony_add(struct testimony *testimony, struct standing standing)
{
    if (!standing.channel)
        ids_add(&testimony->heard, standing.rank);
    if (testimony->count < MOST_STANDINGS)
        PUSH(testimony->standings, testimony->count, standing);
    else
        standing_free(&standing);
}

void testimony_free(struct testimony *testimony)
{
    while (testimony->count)
        standing_free(&testimony->standings[--testimony->count]);
    free(testimony->standings);
    ids_free(&testimony->heard);
    *testimony = (struct testimony){0};
}

void job_log_free(struct job_log *log)
{
    free(log->iterations);
    testimony_free(&log->timeouts);
    *log = (struct job_log){0};
}
