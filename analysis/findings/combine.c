/* One report on several runs, each of which has been judged alone. */
#include <stdio.h>
#include <string.h>

#include "analysis/findings/diagnosis.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

/* A host that both runs have is shown as `model` has it. Gives each host's new index. */
static int *move_hosts(struct model *model, struct model *other)
{
    int *places = NEW(int, (size_t)other->host_count), known = model->host_count;
    for (int h = 0; h < other->host_count; h++) {
        struct host *host = &other->hosts[h];
        while (places[h] < known && strcmp(model->hosts[places[h]].name, host->name) != 0)
            places[h]++;
        if (places[h] < known)
            continue;
        places[h] = model->host_count;
        for (int i = 0; i < host->part_count; i++) {
            host->parts[i]->host = places[h];
            host->parts[i]->read_at =
                MIN(host->parts[i]->read_at, other->now) - other->now + model->now;
        }
        PUSH(model->hosts, model->host_count, *host);
        *host = (struct host){0};
    }
    return places;
}

/* Ids only tell things apart, so the other run's are shifted past this one's. */
static int shifted(int id, int by)
{
    return id ? (int)MIN((int64_t)id + by, INT32_MAX) : 0;
}

static void move_job(struct model *model, struct job *job, const int *places, int known,
                     const char *name)
{
    for (int j = 0; j < model->job_count; j++) {
        if (strcmp(model->jobs[j]->name, job->name) == 0) {
            char both[2 * JOB_NAME_BYTES];
            snprintf(both, sizeof both, "%.*s in %s", JOB_NAME_BYTES / 2, job->name,
                     name + strlen(name) - MIN(strlen(name), JOB_NAME_BYTES / 2 - 5));
            text_copy(job->name, sizeof job->name, both);
            break;
        }
    }
    for (struct rank *rank = job->ranks; rank && rank < job->ranks + job->rank_count; rank++) {
        rank->host = rank->host < 0 ? -1 : places[rank->host];
        rank->process = rank->host < known ? NULL : rank->process;
    }
    for (int c = 0; c < job->channel_count; c++) {
        job->channels[c]->id = shifted(job->channels[c]->id, model->last_id);
        job->channels[c]->stored = true; /* so it does not grow old */
    }
    if (job->sockets) {
        job->sockets->id = shifted(job->sockets->id, model->last_id);
        job->sockets->stored = true;
    }
    if (job->sampled) {
        job->sampled->id = shifted(job->sampled->id, model->last_id);
        job->sampled->stored = true;
    }
    job->id = shifted(job->id, model->last_id);
    PUSH(model->jobs, model->job_count, job);
}

static void move_lives(struct model *model, struct model *other)
{
    for (int i = 0; i < other->life_count; i++) {
        struct life *life = other->lives[i];
        life->id = shifted(life->id, model->last_id);
        life->job_id = shifted(life->job_id, model->last_id);
        for (int a = 0; a < life->attempt_count; a++)
            life->attempts[a].job_id = shifted(life->attempts[a].job_id, model->last_id);
        const struct job *job = model_job(model, life->job_id);
        if (job)
            text_copy(life->name, sizeof life->name, job->name);
        PUSH(model->lives, model->life_count, life);
    }
    other->life_count = 0;
}

static struct finding moved(const struct model *model, const struct finding *own,
                            const struct model *other, const int *places)
{
    struct finding copy = finding_copy(own);
    copy.host = own->host >= 0 && own->host < other->host_count ? places[own->host] : -1;
    for (int side = 0; side < 2 && !own->job_id; side++) {
        const struct ids *before = side ? &own->to : &own->from;
        struct ids *hosts = side ? &copy.to : &copy.from;
        hosts->count = 0;
        for (int i = 0; i < before->count && before->items[i] < other->host_count; i++)
            ids_add(hosts, places[before->items[i]]);
    }
    copy.job_id = shifted(own->job_id, model->last_id);
    copy.channel_id = shifted(own->channel_id, model->last_id);
    const struct job *job = model_job(model, copy.job_id);
    if (job) {
        free(copy.job);
        copy.job = duplicate_text(job->name);
    }
    return copy;
}

void diagnosis_combine(struct model *model, struct model *other, const char *its_name)
{
    struct diagnosis *diagnosis = model->diagnosis;
    struct strings own = diagnosis_unseen(model), unseen = diagnosis_unseen(other),
                   notes = diagnosis_notes(other);
    for (int i = 0; i < unseen.count + notes.count; i++)
        strings_addf(i < unseen.count ? &own : &diagnosis->notes, "%s: %s", its_name,
                     i < unseen.count ? unseen.items[i] : notes.items[i - unseen.count]);
    struct strings *spent[] = {&unseen, &notes, &model->gaps, &model->outages,
                               &diagnosis->unjudged};
    for (size_t i = 0; i < COUNT_OF(spent); i++)
        strings_free(spent[i]);
    diagnosis->unjudged = own;
    diagnosis->is_past = true;

    int known = model->host_count, *places = move_hosts(model, other);
    struct tree_copy stacks = {.from = &other->stacks, .to = &model->stacks};
    for (int j = 0; j < other->job_count; j++) {
        job_code_copy_stacks(&other->jobs[j]->code, &stacks);
        move_job(model, other->jobs[j], places, known, its_name);
    }
    free(stacks.ids);
    for (int i = 0; i < other->metric_set_count; i++)
        if (!metric_set_find(model, other->metric_sets[i]->source, other->metric_sets[i]->subject))
            for (int k = 0; k < other->metric_sets[i]->count; k++)
                measure_set(metric_set_for(model, other->metric_sets[i]->source,
                                           other->metric_sets[i]->subject),
                            other->metric_sets[i]->items[k].name,
                            other->metric_sets[i]->items[k].value);
    other->job_count = 0;
    move_lives(model, other);
    struct findings later = diagnosis->events, *its = &other->diagnosis->events;
    diagnosis->events = (struct findings){0};
    for (int i = 0; i < its->count + later.count; i++)
        diagnosis_add_event(diagnosis, i < its->count ? moved(model, &its->items[i], other, places)
                                                      : later.items[i - its->count]);
    for (int i = 0; i < other->diagnosis->findings.count; i++)
        findings_add(&diagnosis->findings,
                     moved(model, &other->diagnosis->findings.items[i], other, places));
    findings_sort(&diagnosis->findings);
    model->last_id = shifted(MAX(other->last_id, 1), model->last_id);
    free(later.items);
    free(places);
}
