#include "analysis/intake/profile.h"

#include <string.h>

#include "analysis/intake/intake.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"

static int by_step(const void *left, const void *right)
{
    const struct profiled_time *a = left, *b = right;
    return a->step != b->step     ? (a->step > b->step) - (a->step < b->step)
           : a->group != b->group ? a->group - b->group
                                  : a->rank - b->rank;
}

static void add_window(struct channel *channel, const struct profiled_time *times, int count,
                       double span)
{
    struct window window = {.span = (int64_t)span,
                            .durations = NEW(double, (size_t)channel->size),
                            .waiting = NEW(double, (size_t)channel->size)};
    for (int i = 0; i < channel->size; i++)
        window.durations[i] = window.waiting[i] = NAN;
    for (const struct profiled_time *time = times; time < times + count; time++) {
        int position = channel_position(channel, time->rank);
        if (position >= 0 && time->operations == times[count / 2].operations)
            window.waiting[position] = (window.durations[position] = time->inside) / span;
    }
    channel_push(channel, window);
}

static void add_steps(struct profile *profile, struct model *model, struct job *job,
                      void (*after_step)(struct model *model))
{
    struct channel **channels = NEW(struct channel *, (size_t)profile->group_count);
    const struct profiled_time *times = profile->times;
    double span = 0;
    qsort(profile->times, (size_t)profile->time_count, sizeof *times, by_step);
    for (int first = 0, end = 0; first < profile->time_count; first = end) {
        int at = times[first].group;
        while (end < profile->time_count && times[end].step == times[first].step &&
               times[end].group == at)
            end++;
        if (at < 0) { /* a step's totals come first, and say who waited elsewhere */
            span = 1;
            for (int i = first; i < end; i++)
                span = fmax(span, times[i].span);
            if (span > 1)
                intake_iteration(&job->log, (struct iteration){.number = times[first].step, span},
                                 0);
            job_add_ranks(job, times[end - 1].rank + 1);
            for (int i = first; i < end; i++)
                job->ranks[times[i].rank].waiting = times[i].inside / span;
        } else if (end - first > 1) {
            const struct profiled_group *group = &profile->groups[at];
            if (!channels[at]) {
                channels[at] =
                    intake_stored_channel(model, job, group->name, group->ranks, group->size);
                channels[at]->basis = BASIS_DERIVED;
                channels[at]->unit = &unit_nanoseconds;
                channels[at]->topology = topology_from_blocks(group->size, group->size);
            }
            add_window(channels[at], times + first, end - first, span);
        }
        if (end == profile->time_count || times[end].step != times[first].step)
            after_step(model);
    }
    free(channels);
}

static int by_link(const void *left, const void *right)
{
    const struct profiled_flow *a = left, *b = right;
    int order = strcmp(a->channel, b->channel);
    return order ? order : a->to != b->to ? a->to - b->to : a->from - b->from;
}

static void add_bandwidths(struct model *model, struct job *job, const struct profiled_flow *flows,
                           int count, bool is_judged)
{
    struct ids ranks = {0};
    for (int i = 0; i < count; i++) {
        ids_add(&ranks, flows[i].from);
        ids_add(&ranks, flows[i].to);
    }
    if (ranks.count > LIMIT_MEASURED_MEMBERS) {
        strings_add(&model->gaps, "the links' bandwidths are over the limit of 8192 members");
        ids_free(&ranks);
        return;
    }
    struct channel *channel =
        intake_stored_channel(model, job, flows->channel, ranks.items, ranks.count);
    struct matrix matrix = matrix_new(ranks.count);
    for (int i = 0; i < ranks.count; i++)
        matrix_row(&matrix, i);
    for (int first = 0, end = 0; first < count; first = end) {
        double bytes = 0, nanoseconds = 0;
        for (; end < count && by_link(&flows[first], &flows[end]) == 0; end++) {
            bytes += flows[end].bytes;
            nanoseconds += flows[end].nanoseconds;
        }
        matrix.rows[channel_position(channel, flows[first].to)]
                   [channel_position(channel, flows[first].from)] = bytes / nanoseconds;
    }
    channel->unit = &unit_gigabytes_per_second;
    channel->benchmark = true;
    channel->overview = !is_judged;
    channel->topology = topology_from_blocks(ranks.count, ranks.count); /* one kind of path */
    channel_push(channel, (struct window){.matrix = matrix});
    ids_free(&ranks);
}

void intake_profile(struct profile *profile, struct model *model, const char *job_name,
                    void (*after_step)(struct model *model))
{
    struct job *job = intake_stored_job(model, job_name);
    if (profile->time_count)
        add_steps(profile, model, job, after_step);
    if (!job->channel_count)
        strings_add(&model->gaps,
                    "no two ranks of one group were profiled, so waits are not compared");
    if (profile->has_local_ranks)
        strings_add(&model->gaps, "profiler_metadata.json does not list the groups, so the links "
                                  "have their groups' own rank numbers, and are not judged");
    if (profile->flow_count)
        qsort(profile->flows, (size_t)profile->flow_count, sizeof *profile->flows, by_link);
    for (int first = 0, end = 0; first < profile->flow_count; first = end) {
        while (end < profile->flow_count &&
               strcmp(profile->flows[end].channel, profile->flows[first].channel) == 0)
            end++;
        add_bandwidths(model, job, profile->flows + first, end - first, !profile->has_local_ranks);
    }
    for (int i = 0; i < profile->group_count; i++)
        free(profile->groups[i].ranks);
    free(profile->groups);
    free(profile->times);
    free(profile->flows);
}
