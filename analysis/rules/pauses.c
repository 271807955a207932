/*
 * A job whose next step is overdue has paused. It is at work, and so does not hang, while those
 * that the others wait for write or their stacks move. A loop that polls moves too, so a pause that
 * outlasts the job's earlier ones by far is at work no longer. The rule gives no suspects: it marks
 * the job's life, which hangs.c and findings/goodput.c read.
 */
#include "analysis/rules/rule.h"
#include "probes/common/memory.h"

static const double WRITING = 100e3; /* bytes in a second; a chatty log has a tenth of it */
static const double STANDING = 0.8;  /* of the samples in one stack, as where a loop sleeps */
/* The longest pause: times the longest so far, or else times --hang-after. */
enum { TIMES_EARLIER = 5, TIMES_WHILE_MOVING = 5, TIMES_WHILE_WRITING = 30 };
enum { SAMPLES_FOR_A_RATE = 3 };

/* Where no step has been seen, the counters or the stacks still tell since when nothing has moved.
 */
static int64_t last_progress(const struct model *model, const struct life *life,
                             const struct job *job)
{
    int64_t idle = INT64_MAX, at = life_attempt(life)->progress_at;
    for (int i = 0; !at && i < job->counters.count; i++)
        if (job->counters.standings[i].is_heard && job->counters.standings[i].entered > 0)
            idle = MIN(idle, job->counters.standings[i].idle);
    int waiting = 0;
    int64_t still = INT64_MAX;
    for (int r = 0; !at && r < job->code.rank_count; r++) {
        const struct rank_code *rank = &job->code.ranks[r];
        bool waits = rank->last && job_code_may_wait_at(&job->code, &model->stacks, rank->last);
        waiting += waits;
        still = waits ? MIN(still, rank->still) : still;
    }
    idle = idle == INT64_MAX && 2 * waiting >= job->rank_count ? still : idle;
    return at || idle > model->sampled_at ? at : model->sampled_at - idle;
}

static bool is_overdue(const struct model *model, const struct life *life, int64_t since)
{
    double step = life_usual_step(life), interval = (double)model->settings.interval;
    double due = isnan(step) ? 3 * interval + SECOND
                             : step + (double)life_pause_threshold(life) +
                                   (life->source == STEPS_OPTIMIZER ? 0 : 2 * interval);
    return since && (double)(model->sampled_at - since) > due;
}

static bool is_watched(const struct model *model, const struct life *life)
{
    for (int i = 0; i < life->hosts.count && life->hosts.items[i] < model->host_count; i++)
        if (model->hosts[life->hosts.items[i]].state == HOST_UP)
            return true;
    return false;
}

/* Those that live and wait for nobody. */
static struct ids free_ranks(const struct model *model, const struct job *job)
{
    struct ids ranks = {0};
    bool *waits = NEW(bool, (size_t)job->rank_count);
    for (int i = 0; i < job->counters.count; i++)
        if (job->counters.standings[i].rank < job->rank_count)
            waits[job->counters.standings[i].rank] |= job->counters.standings[i].is_waiting;
    for (int r = 0; r < job->code.rank_count; r++) {
        const struct code_stack *stack = tree_at(&model->stacks, job->code.ranks[r].last);
        waits[r] |= job->code.ranks[r].last && stack->phase < CODE_CHECKPOINT &&
                    job_code_waits_at(&job->code, &model->stacks, job->code.ranks[r].last);
    }
    for (int r = 0; r < job->rank_count; r++)
        if (!waits[r] && job->ranks[r].host >= 0 && job->ranks[r].state < PROCESS_STOPPED &&
            model->hosts[job->ranks[r].host].state == HOST_UP)
            ids_add(&ranks, r);
    free(waits);
    return ranks;
}

static uint64_t hash_stack(const struct stack_tree *tree, uint32_t id)
{
    uint64_t hash = HASH_START;
    for (const struct code_stack *own = tree_at(tree, id); own->caller;
         own = tree_at(tree, own->caller))
        hash = hash_number(hash, own->line);
    return hash;
}

/* The first interval may hold the last step's stacks. */
static void look_at_stacks(const struct model *model, const struct rank_code *rank,
                           struct pause *pause)
{
    const struct stack_counts *counts = &rank->fresh.own;
    struct stack_count top = {rank->last, 0};
    for (int i = 0; pause->samples > 1 && i < counts->count; i++)
        top = counts->items[i].samples > top.samples ? counts->items[i] : top;
    if (!top.stack)
        return;
    uint64_t hash = hash_stack(&model->stacks, top.stack);
    if (pause->samples > 2 &&
        (hash != pause->stack_hash || top.samples < STANDING * counts_total(counts)))
        pause->moved_at = model->sampled_at;
    pause->stack_hash = hash;
    if (pause->place && pause->is_writing && pause->moved_at != model->sampled_at)
        return;
    struct where where = {0};
    struct buffer text = {0};
    where_set(&where, &model->stacks, top.stack, 0);
    where_describe(&text, &where);
    pause->is_checkpoint |= where.phase == CODE_CHECKPOINT;
    free(pause->place);
    pause->place = buffer_release(&text);
    free(where.function);
    free(where.file);
}

static void look_at_ranks(const struct model *model, const struct job *job, struct pause *pause)
{
    struct ids ranks = free_ranks(model, job), writers = {0};
    for (int i = 0; i < ranks.count; i++)
        if (part_value(job->ranks[ranks.items[i]].process, METRIC_WRITTEN) > WRITING)
            ids_add(&writers, ranks.items[i]);
    if (writers.count)
        pause->moved_at = model->sampled_at;
    pause->is_writing |= writers.count > 0;
    pause->is_checkpoint |= writers.count > 0;
    const struct ids *named = writers.count ? &writers : &ranks;
    if (writers.count ||
        (ranks.count && !pause->is_writing && pause->samples <= SAMPLES_FOR_A_RATE)) {
        pause->ranks.count = 0;
        if (2 * named->count <= job->rank_count)
            ids_add_all(&pause->ranks, named);
    }
    if (named->count && (!pause->ranks.count || ids_contain(&pause->ranks, named->items[0])))
        look_at_stacks(model, job_code_rank(&job->code, named->items[0]), pause);
    pause->is_working = ranks.count > 0;
    for (int c = 0; c < job->channel_count && pause->samples > 1; c++) /* as in an evaluation */
        if (job->channels[c]->window.end == model->sampled_at)
            pause->is_working = (pause->moved_at = model->sampled_at);
    ids_free(&ranks);
    ids_free(&writers);
}

static bool is_at_work(const struct model *model, const struct life *life)
{
    const struct pause *pause = &life->pause;
    int64_t patience = model->settings.hang_after;
    double longest =
        life->account.longest_pause > patience / TIMES_EARLIER
            ? TIMES_EARLIER * (double)life->account.longest_pause
            : (double)patience * (pause->is_writing ? TIMES_WHILE_WRITING : TIMES_WHILE_MOVING);
    if (!pause->moved_at) /* as where watching began in the middle of a checkpoint */
        return pause->samples < SAMPLES_FOR_A_RATE && model->sampled_at - life->began < patience &&
               life->hosts.count && life->hosts.items[0] < model->host_count &&
               model->hosts[life->hosts.items[0]].part_count;
    return model->sampled_at - pause->moved_at < patience &&
           (double)(model->sampled_at - pause->since) < longest;
}

static void judge_life(struct model *model, struct life *life)
{
    const struct job *job = life->attempt_count ? model_job(model, life->job_id) : NULL;
    struct pause *pause = &life->pause;
    int64_t since = job && !life->ended ? last_progress(model, life, job) : 0;
    if (!job || !is_overdue(model, life, since) || life_attempt(life)->endings.count ||
        !(pause->goes_on || job_shows_standstill(model, job, model->sampled_at - since))) {
        pause->goes_on = pause->is_working = false;
        return;
    }
    if (!is_watched(model, life))
        return;
    if (!pause->goes_on || since > pause->since + SECOND) {
        pause_free(pause);
        pause->since = since;
    }
    pause->goes_on = true;
    pause->samples++;
    look_at_ranks(model, job, pause);
    pause->is_working &= is_at_work(model, life);
}

static void judge_pauses(struct model *model)
{
    for (int i = 0; i < model->life_count; i++)
        judge_life(model, model->lives[i]);
}

const struct rule pauses_rule = {.judge_sample = judge_pauses};
