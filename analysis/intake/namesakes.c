/*
 * Jobs that nobody has named share one name. Where processes claim the same ranks, they are parted
 * by host, parent and start, and the later jobs are called NAME.2 and so on. A claim that makes no
 * whole job is left as a conflict.
 */
#include <stdio.h>
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { MOST_NAMESAKES = 32 };

struct claimant {
    struct member *member;
    int parent, twin;
};

static int in_launch_order(const void *left, const void *right)
{
    const struct claimant *a = left, *b = right;
    int64_t keys[][2] = {{a->member->host, b->member->host},
                         {a->parent, b->parent},
                         {(int64_t)a->member->process_start, (int64_t)b->member->process_start},
                         {a->member->pid, b->member->pid}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

static bool is_repeat(const struct model *model, const struct member *member)
{
    for (int h = 0; *model->hosts[member->host].machine && h < member->host; h++)
        if (model->hosts[h].state == HOST_UP &&
            strcmp(model->hosts[h].machine, model->hosts[member->host].machine) == 0)
            return true;
    return false;
}

static struct claimant *list_claimants(const struct model *model, const struct job *job, int *count)
{
    struct claimant *claimants = NULL;
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0; i < host->handle_count; i++) {
            struct member *member = host->members[i];
            if (!member_reports(model, member) || member->user != job->user ||
                member->restart != job->restart || strcmp(member->job, job->name) != 0 ||
                is_repeat(model, member))
                continue;
            const struct part *process = part_find(model, member->host, PART_PROCESS, member->pid);
            int parent = 0;
            if (process)
                text_to_int(part_label(process, LABEL_PARENT), 0, INT32_MAX, &parent);
            PUSH(claimants, *count, (struct claimant){member, parent, 0});
        }
    }
    return claimants;
}

/* Each process goes to the first job that lacks its rank, from that of its launcher's first. */
static int assign_twins(struct claimant *claimants, int count)
{
    uint32_t *taken = NEW(uint32_t, LIMIT_RANKS);
    int twins = 0;
    for (int i = 0, first = 0; i < count; i++) {
        struct claimant *own = &claimants[i];
        bool is_sibling =
            i && own->member->host == own[-1].member->host && own->parent == own[-1].parent;
        if (i && !in_launch_order(own, own - 1)) {
            own->twin = own[-1].twin;
        } else {
            own->twin = is_sibling ? first : 0;
            while (own->twin < MOST_NAMESAKES - 1 && taken[own->member->rank] >> own->twin & 1)
                own->twin++;
            first = is_sibling ? first : own->twin;
        }
        taken[own->member->rank] |= 1U << own->twin;
        twins = MAX(twins, own->twin + 1);
    }
    free(taken);
    return twins;
}

static bool is_whole(const struct claimant *claimants, int count, int twin)
{
    struct ids ranks = {0};
    int widest = 0;
    for (int i = 0; i < count; i++) {
        if (claimants[i].twin == twin) {
            ids_add(&ranks, claimants[i].member->rank);
            widest = MAX(widest, claimants[i].member->size);
        }
    }
    bool has_all = ranks.count >= widest;
    ids_free(&ranks);
    return has_all;
}

static void rename_twin(struct model *model, const struct job *job, struct claimant *claimants,
                        int count, int twin)
{
    char name[JOB_NAME_BYTES];
    int number = 2;
    do
        snprintf(name, sizeof name, "%.*s.%d", JOB_NAME_BYTES - 16, job->name, number++);
    while (membership_job(model, name, job->user, job->restart, false));
    membership_job(model, name, job->user, job->restart, true);
    for (int i = 0; i < count; i++) {
        if (claimants[i].twin != twin)
            continue;
        if (claimants[i].member->channel)
            channel_forget(claimants[i].member->channel);
        member_unseat(claimants[i].member);
        text_copy(claimants[i].member->job, JOB_NAME_BYTES, name);
    }
}

/* Returns whether any was renamed. */
static bool part_job(struct model *model, struct job *job)
{
    int count = 0;
    bool has_parted = false;
    struct claimant *claimants = list_claimants(model, job, &count);
    if (count)
        qsort(claimants, (size_t)count, sizeof *claimants, in_launch_order);
    for (int twin = 1, twins = assign_twins(claimants, count); twin < twins; twin++) {
        if (is_whole(claimants, count, twin)) {
            rename_twin(model, job, claimants, count, twin);
            has_parted = true;
        }
    }
    free(claimants);
    return has_parted;
}

bool namesakes_part(struct model *model)
{
    bool has_parted = false;
    for (int j = 0, count = model->job_count; j < count; j++)
        if (model->jobs[j]->conflicts.count)
            has_parted |= part_job(model, model->jobs[j]);
    return has_parted;
}
