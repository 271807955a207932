/* Channels whose windows arrive whole, from a file or a followed log. */
#include <string.h>

#include "analysis/diagnosis/diagnose.h"
#include "analysis/model/model.h"
#include "probes/common/text.h"

static struct job *find_job(struct model *model, const char *name)
{
    char printable[JOB_NAME_BYTES];
    text_copy(printable, sizeof printable, name);
    for (int i = 0; i < model->job_count; i++)
        if (model->jobs[i]->stored && strcmp(model->jobs[i]->name, printable) == 0)
            return model->jobs[i];
    struct job *job = model_add_job(model, printable);
    job->stored = true;
    return job;
}

struct channel *model_stored_channel(struct model *model, const char *job_name, const char *name,
                                     const struct unit *unit, int size)
{
    char printable[CHANNEL_NAME_BYTES];
    text_copy(printable, sizeof printable, name);
    struct job *job = find_job(model, job_name);
    for (int i = 0; i < job->channel_count; i++)
        if (job->channels[i]->size == size && strcmp(job->channels[i]->name, printable) == 0)
            return job->channels[i];
    struct channel *channel = job_add_channel(model, job, printable, BASIS_MEASURED, NULL, size);
    channel->unit = unit;
    channel->stored = true;
    return channel;
}

void model_add_window(struct model *model, struct channel *channel, struct window window)
{
    channel_push(channel, window);
    channel->moved_at = model->now;
    diagnose_channel(model, channel);
    diagnose_conclude(model);
}
