/* Channels whose windows arrive whole, from a file or a followed log. */
#include <string.h>

#include "analysis/intake/intake.h"
#include "analysis/model/step_table.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

struct job *intake_stored_job(struct model *model, const char *name)
{
    char printable[JOB_NAME_BYTES];
    text_copy(printable, sizeof printable, name);
    for (int i = model->job_count - 1; i >= 0; i--)
        if (model->jobs[i]->stored && model->jobs[i]->id != model->transfers.job_id &&
            !model->jobs[i]->log.is_followed && strcmp(model->jobs[i]->name, printable) == 0)
            return model->jobs[i];
    struct job *job = model_add_job(model, printable);
    job->stored = true;
    return job;
}

struct channel *intake_stored_channel(struct model *model, struct job *job, const char *name,
                                      const int *ranks, int size)
{
    struct channel *channel = job_add_channel(model, job, name, BASIS_MEASURED, ranks, size);
    channel->unit = &unit_unknown;
    channel->stored = true;
    return channel;
}

/* The heatmap shows how much longer the column's rank typically computes than the row's. */
void intake_steps(struct model *model, struct job *job, struct step_table *sorted)
{
    struct ids ranks = step_table_ranks(sorted);
    struct channel *channel =
        intake_stored_channel(model, job, "compute", ranks.items, ranks.count);
    double *durations = NEW(double, (size_t)ranks.count), *own = NEW(double, sorted->count),
           longest = 0;
    for (size_t member = 0, row = 0; row < sorted->count; member++) {
        size_t count = 0;
        while (row < sorted->count && sorted->times[row].rank == ranks.items[member])
            own[count++] = sorted->times[row++].compute * SECOND;
        longest = fmax(longest, durations[member] = stats_lower_median(own, count));
    }
    for (int member = 0; member < ranks.count; member++)
        durations[member] = longest - durations[member];
    channel->basis = BASIS_DERIVED;
    channel->unit = &unit_nanoseconds;
    channel->is_digest = true;
    channel->steps = sorted;
    channel_push(channel, (struct window){.durations = durations});
    ids_free(&ranks);
    free(own);
}
