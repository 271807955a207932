#include "remote/pod_deaths.h"

#include <stdio.h>

#include "probes/common/memory.h"

#define WITNESS "Kubernetes' list"
enum { SHELLS_SIGNAL_BASE = 128, LAST_SIGNAL = 31 };

void pod_deaths_outlive(struct model *model, const char *pod)
{
    char name[64];
    snprintf(name, sizeof name, "%.60s", pod); /* as followed_logs.c names its output */
    for (int j = 0; j < model->job_count; j++) {
        struct job_log *log = &model->jobs[j]->log;
        int file = log->is_followed ? strings_find(&log->files, name) : -1;
        if (file >= 0)
            intake_went_on(log, file, MESSAGE_EARLIER_RUN, false);
    }
}

static void tell(struct model *model, const struct pod *pod)
{
    const struct pod_death *death = &pod->death;
    struct job_log *log = intake_followed_log(model);
    struct message message = message_new(meaning_named(death->meaning));
    int signal = death->code - SHELLS_SIGNAL_BASE;
    message.code = signal > 0 && signal <= LAST_SIGNAL ? -signal : MAX(death->code, 0);
    message.age = death->is_past ? MESSAGE_EARLIER_RUN : MESSAGE_LAST;
    message.file = job_log_file(log, WITNESS);
    message.time = death->time * SECOND;
    message.host = printable_copy(pod->name);
    message.text = printable_copy(death->text);
    intake_message(log, message);
}

void pod_deaths_tell(struct model *model, const struct hostlist *listed)
{
    bool any_runs = false;
    for (int i = 0; i < listed->count; i++)
        any_runs |= listed->items[i].pod && !listed->items[i].pod->problem;
    /* A job that was cleared away after its death has not recovered. */
    if (any_runs)
        pod_deaths_outlive(model, WITNESS);
    for (int h = 0; any_runs && h < model->host_count; h++)
        if (model->hosts[h].state == HOST_GONE)
            pod_deaths_outlive(model, model->hosts[h].name);
    for (int i = 0; i < listed->count; i++)
        if (listed->items[i].pod && listed->items[i].pod->death.text)
            tell(model, listed->items[i].pod);
}
