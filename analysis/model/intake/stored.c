/* Channels whose windows arrive whole, from a file or a followed log. */
#include <string.h>

#include "analysis/diagnosis/diagnose.h"
#include "analysis/model/model.h"
#include "probes/common/text.h"

struct job *model_stored_job(struct model *model, const char *name)
{
    char printable[JOB_NAME_BYTES];
    text_copy(printable, sizeof printable, name);
    for (int i = model->job_count - 1; i >= 0; i--)
        if (model->jobs[i]->stored && model->jobs[i]->id != model->transfers.job_id &&
            strcmp(model->jobs[i]->name, printable) == 0)
            return model->jobs[i];
    struct job *job = model_add_job(model, printable);
    job->stored = true;
    return job;
}

struct channel *job_add_stored_channel(struct model *model, struct job *job, const char *name,
                                       const int *ranks, int size)
{
    struct channel *channel = job_add_channel(model, job, name, BASIS_MEASURED, ranks, size);
    channel->unit = &unit_unknown;
    channel->stored = true;
    return channel;
}

void model_add_window(struct model *model, struct channel *channel, struct window window)
{
    channel_push(channel, window);
    diagnose_channel(model, channel);
    diagnose_conclude(model);
}
