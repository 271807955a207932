/*
 * The sampled channel, for a job with no timings: how long each rank's stack was at a wait. It is
 * cut into windows as timings are, and a window stretches over a standstill.
 */
#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

enum { FEWEST_SAMPLES = 8 }; /* of a rank in a window */

static bool has_timings(const struct job *job)
{
    for (int c = 0; c < job->channel_count; c++)
        if (job->channels[c]->members &&
            (!job->channels[c]->unmeasured || job->channels[c]->window_count))
            return true;
    return false;
}

static bool is_placed(const struct model *model, const struct channel *channel)
{
    for (int r = 0; r < channel->size; r++)
        if (channel->job->ranks[r].host >= 0 && !topology_name_of(&channel->topology, r))
            return false;
    return channel->topology.size || !model->host_count;
}

void sampled_update(struct model *model, struct job *job)
{
    int read = 0;
    for (int r = 0; r < job->code.rank_count; r++)
        read += job->code.ranks[r].recent.own.count > 0;
    if (job->sampled && (has_timings(job) || job->sampled->size != job->rank_count)) {
        channel_free(job->sampled);
        job->sampled = NULL;
    }
    if (!job->sampled && read >= 2 && !has_timings(job)) {
        job->sampled =
            channel_new(++model->last_id, "stacks", BASIS_SAMPLED, NULL, job->rank_count);
        job->sampled->job = job;
        job->sampled->moved_at = model->sampled_at;
    }
    if (job->sampled && !is_placed(model, job->sampled)) {
        topology_free(&job->sampled->topology);
        membership_place(model, job->sampled);
    }
}

/*
 * Returns whether the window is whole: most ranks have enough samples and do not stand at a wait.
 * One that is seen to move is enough, since a healthy rank may spend nearly all its time in one
 * line.
 */
static bool add_fresh(struct job_code *code, const struct stack_tree *tree, bool has_begun)
{
    int read = 0, whole = 0;
    double seconds = 0;
    bool has_moved = false;
    for (struct rank_code *rank = code->ranks; rank < code->ranks + code->rank_count; rank++) {
        for (int i = 0; i < rank->fresh.own.count; i++) {
            struct stack_count count = rank->fresh.own.items[i];
            if (tree_at(tree, count.stack)->is_starting && !has_begun)
                continue;
            rank->sampled += count.samples;
            rank->waited += job_code_may_wait_at(code, tree, count.stack) ? count.samples : 0;
        }
        seconds = fmax(seconds, rank->fresh.seconds);
        read += rank->last != 0;
        bool moves = rank_code_moves(rank);
        has_moved |= moves && rank->fresh.own.count;
        whole += rank->sampled >= FEWEST_SAMPLES && rank->fresh.own.count &&
                 (moves || !job_code_may_wait_at(code, tree, rank->last));
    }
    code->open_seconds += seconds;
    return has_moved && 2 * whole > read;
}

void sampled_close(const struct model *model, struct job *job)
{
    struct job_code *code = &job->code;
    struct channel *channel = job->sampled;
    if (!channel || !add_fresh(code, &model->stacks, channel->window_count))
        return;
    struct window window = {.end = model->sampled_at,
                            .span = (int64_t)(fmin(code->open_seconds, 1e9) * SECOND),
                            .durations = NEW(double, (size_t)channel->size),
                            .waiting = NEW(double, (size_t)channel->size)};
    for (int r = 0; r < channel->size; r++) {
        const struct rank_code *rank = job_code_rank(code, r);
        bool is_known = 2 * rank->sampled >= FEWEST_SAMPLES;
        window.waiting[r] = is_known ? rank->waited / rank->sampled : NAN;
        window.durations[r] = (float)(window.waiting[r] * (double)window.span);
    }
    for (int r = 0; r < code->rank_count; r++)
        code->ranks[r].waited = code->ranks[r].sampled = 0;
    code->open_seconds = 0;
    channel->moved_at = model->sampled_at;
    channel_push(channel, window);
}
