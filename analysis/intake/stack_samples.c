/* Adds each interval's stack samples to the sums of their rank and their job. */
#include "analysis/intake/sources.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

/* Counts that a job's ranks share between them, and what each gets at least and at most. */
enum { JOB_COUNTS = 1 << 20, FEWEST_COUNTS = 48, MOST_COUNTS = 2048, MOST_TOGETHER = 1 << 14 };
enum { SMALL_TREE = 1 << 16 };
static const double FORGOTTEN = 0.05;   /* of one sample */
static const double ALL_BUT_NONE = 0.1; /* of a rank's time at a line, for its average peer */
/* Ranks that keep step must wait somewhere. Below the first share, a line above the second is it.
 */
static const double NO_WAITS = 0.002, HOT_LINE = 0.25;

static void drop_rarest(struct stack_counts *counts, int most)
{
    double least = FORGOTTEN;
    if (counts->count > most) {
        double *values = NEW(double, (size_t)counts->count);
        for (int i = 0; i < counts->count; i++)
            values[i] = counts->items[i].samples;
        least = stats_select(values, (size_t)counts->count, (size_t)(counts->count - most * 7 / 8));
        free(values);
    }
    int kept = 0;
    for (int i = 0; i < counts->count; i++)
        if (counts->items[i].samples >= least && kept < most)
            counts->items[kept++] = counts->items[i];
    counts->count = kept;
}

static void fade_in(struct rank_samples *recent, const struct rank_samples *fresh, double kept,
                    int most)
{
    counts_blend(&recent->own, kept, &fresh->own, 1);
    counts_blend(&recent->helpers, kept, &fresh->helpers, 1);
    drop_rarest(&recent->own, most);
    drop_rarest(&recent->helpers, most / 4);
    recent->seconds = recent->seconds * kept + fresh->seconds;
}

static void add_phases(struct job_code *code, const struct stack_tree *tree, struct rank_code *rank,
                       float kept)
{
    rank->unclear *= kept;
    for (int phase = 0; phase < CODE_PHASES; phase++)
        rank->phases[phase] *= kept;
    for (int i = 0; i < rank->fresh.own.count; i++) {
        struct stack_count count = rank->fresh.own.items[i];
        const struct code_stack *stack = tree_at(tree, count.stack);
        code->is_pipeline |= stack->is_pipelined;
        if (stack->phase >= CODE_CHECKPOINT || !job_code_waits_at(code, tree, count.stack))
            rank->phases[stack->phase] += count.samples;
        else if (stack->awaited >= AWAITS_SENDER)
            rank->phases[CODE_WAIT] += count.samples;
        else
            rank->unclear += count.samples;
    }
}

/* Adds the samples of work to `sums`, by their user's frame, and returns the fullest of those. */
static uint32_t sum_by_frame(const struct job_code *code, const struct stack_tree *tree,
                             const struct stack_counts *counts, float *sums)
{
    uint32_t top = 0;
    for (int i = 0; i < counts->count; i++) {
        uint32_t user = tree_at(tree, counts->items[i].stack)->user;
        if (user && !job_code_waits_at(code, tree, counts->items[i].stack) &&
            (sums[user] += counts->items[i].samples) > sums[top])
            top = user;
    }
    return top;
}

static void compare_frames(struct job_code *code, const struct stack_tree *tree)
{
    float *all = NEW(float, tree->stack_count + 1), *own = NEW(float, tree->stack_count + 1);
    sum_by_frame(code, tree, &code->recent.own, all);
    for (struct rank_code *rank = code->ranks; rank < code->ranks + code->rank_count; rank++) {
        const struct stack_counts *fresh = &rank->fresh.own, *recent = &rank->recent.own;
        double apart = 0;
        rank->top = sum_by_frame(code, tree, recent, own);
        for (int i = 0; i < fresh->count; i++) {
            const struct code_stack *stack = tree_at(tree, fresh->items[i].stack);
            double others = all[stack->user] - own[stack->user];
            if (stack->phase != CODE_COMPUTE &&
                !job_code_waits_at(code, tree, fresh->items[i].stack) &&
                others < ALL_BUT_NONE * own[stack->user] * (code->rank_count - 1))
                apart += fresh->items[i].samples;
        }
        rank->apart += apart ? rank->fresh.seconds * apart / counts_total(fresh) : 0;
        for (int i = 0; i < recent->count; i++)
            own[tree_at(tree, recent->items[i].stack)->user] = 0;
    }
    free(all);
    free(own);
}

/* Such as `print(loss)`, which waits for the device and shows no sign of it. */
static uint32_t guess_wait(const struct job_code *code, const struct stack_tree *tree)
{
    const struct stack_counts *counts = &code->recent.own;
    struct stack_count hottest = {0};
    double all = counts_total(counts), waits = 0;
    for (int i = 0; i < counts->count; i++) {
        struct stack_count count = counts->items[i];
        const struct code_stack *stack = tree_at(tree, count.stack);
        waits += stack->awaited ? count.samples : 0;
        if (!stack->awaited && stack->phase == CODE_OTHER && count.samples > hottest.samples)
            hottest = count;
    }
    int there = 0, seen = 0;
    for (int r = 0; r < code->rank_count; r++) {
        seen += code->ranks[r].recent.own.count > 0;
        there += counts_of(&code->ranks[r].recent.own, hottest.stack) > 0;
    }
    bool may_hide = code->is_on_devices || waits < NO_WAITS * all;
    return may_hide && hottest.samples > HOT_LINE * all && 2 * there > seen ? hottest.stack : 0;
}

static float least_unclear(const struct job_code *code)
{
    float least = 1;
    for (const struct rank_code *rank = code->ranks; rank < code->ranks + code->rank_count;
         rank++) {
        float all = rank->unclear;
        for (int phase = 0; phase < CODE_PHASES; phase++)
            all += rank->phases[phase];
        least = all > 0 && rank->last ? fminf(least, rank->unclear / all) : least;
    }
    return least;
}

static void add_fresh(const struct model *model, struct job *job)
{
    const struct stack_tree *tree = &model->stacks;
    struct job_code *code = &job->code;
    struct stack_tally own = {.tree = tree}, helpers = {.tree = tree};
    double seconds = 0;
    for (int r = 0; r < code->rank_count; r++) {
        seconds = fmax(seconds, code->ranks[r].fresh.seconds);
        code->is_on_devices |= job->ranks[r].process && job->ranks[r].process->device;
    }
    double kept = exp2(-seconds / STACKS_HALF_LIFE);
    int most = MIN(MAX(JOB_COUNTS / code->rank_count, FEWEST_COUNTS), MOST_COUNTS);
    for (struct rank_code *rank = code->ranks; rank < code->ranks + code->rank_count; rank++) {
        const struct rank_samples *fresh = &rank->fresh;
        for (int i = 0; i < fresh->own.count; i++)
            tally_add(&own, fresh->own.items[i].stack, fresh->own.items[i].samples);
        for (int i = 0; i < fresh->helpers.count; i++)
            tally_add(&helpers, fresh->helpers.items[i].stack, fresh->helpers.items[i].samples);
        fade_in(&rank->recent, fresh, kept, most);
        add_phases(code, tree, rank, (float)kept);
    }
    struct rank_samples together = {tally_finish(&own), tally_finish(&helpers), seconds};
    fade_in(&code->recent, &together, kept, MOST_TOGETHER);
    counts_blend(&code->total, 1, &together.own, 1);
    drop_rarest(&code->total, 4 * MOST_TOGETHER);
    rank_samples_free(&together);
    compare_frames(code, tree);
    code->guessed_wait = guess_wait(code, tree);
    code->least_unclear = least_unclear(code);
}

void intake_stacks(struct model *model, struct job *job)
{
    struct job_code *code = &job->code;
    job_add_ranks(job, code->rank_count);
    for (int r = 0; r < code->rank_count; r++) {
        struct rank_code *rank = &code->ranks[r];
        rank_samples_free(&rank->fresh);
        rank->fresh = rank->arriving;
        rank->arriving = (struct rank_samples){0};
        counts_sort(&rank->fresh.own);
        counts_sort(&rank->fresh.helpers);
        bool is_silent = (model->now - rank->heard_at) / 3 > MAX(model->settings.interval, SECOND);
        if (!job->stored && (is_silent || !job->ranks[r].process))
            rank->last = rank->problem = 0;
    }
    if (code->rank_count)
        add_fresh(model, job);
}

/* Jobs come and go, and their stacks would fill the tree. */
static void compact(struct model *model)
{
    uint32_t size = model->stacks.stack_count + model->stacks.name_count;
    if (size < SMALL_TREE || size < 2 * model->stacks.compacted_size)
        return;
    struct stack_tree used = {0};
    struct tree_copy copy = {.from = &model->stacks, .to = &used};
    for (struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0; i < host->code.name_count; i++)
            host->code.names[i] = tree_copy_name(&copy, host->code.names[i]);
        for (int i = 0; i < host->code.stack_count; i++)
            host->code.stacks[i] = tree_copy_stack(&copy, host->code.stacks[i]);
    }
    for (int j = 0; j < model->job_count; j++)
        job_code_copy_stacks(&model->jobs[j]->code, &copy);
    free(copy.ids);
    tree_free(&model->stacks);
    used.compacted_size = used.stack_count + used.name_count;
    model->stacks = used;
}

void stacks_tick(struct model *model)
{
    for (int j = 0; j < model->job_count; j++) {
        if (model->jobs[j]->stored)
            continue;
        intake_stacks(model, model->jobs[j]);
        sampled_update(model, model->jobs[j]);
        sampled_close(model, model->jobs[j]);
    }
    compact(model);
}

/* Gives `code` the sums of `earlier`, which keeps nothing. */
static void carry_sums(struct job_code *code, struct job_code *earlier)
{
    struct job_code recorded = *code;
    *code = *earlier;
    *earlier = (struct job_code){0};
    job_code_add_ranks(code, recorded.rank_count);
    for (int r = 0; r < recorded.rank_count; r++) {
        struct rank_code *rank = &code->ranks[r], *now = &recorded.ranks[r];
        struct rank_samples spent = rank->fresh;
        rank->fresh = now->fresh;
        now->fresh = spent;
        rank->last = now->last;
        rank->still = now->still;
        rank->problem = now->problem;
    }
    job_code_free(&recorded);
}

/* The windows are made again too, so that a later release's knowledge of frames applies. */
static void carry_windows(struct channel *channel, struct channel *earlier)
{
    channel_forget(channel);
    channel->updates = 0;
    if (!earlier || earlier->id != channel->id || earlier->size != channel->size)
        return;
    channel->window = earlier->window;
    channel->window_count = earlier->window_count;
    channel->updates = earlier->updates;
    channel->moved_at = earlier->moved_at;
    earlier->window = (struct window){0};
}

void intake_carry_stacks(struct model *moment, struct model *before)
{
    struct tree_copy copy = {.from = &moment->stacks, .to = &before->stacks};
    for (int j = 0; j < moment->job_count; j++)
        job_code_copy_stacks(&moment->jobs[j]->code, &copy);
    free(copy.ids);
    tree_free(&moment->stacks);
    moment->stacks = before->stacks;
    before->stacks = (struct stack_tree){0};
    for (int j = 0; j < moment->job_count; j++) {
        struct job *job = moment->jobs[j], *earlier = model_job(before, job->id);
        if (earlier && (job->stored || moment->began != before->began ||
                        earlier->code.rank_count > job->code.rank_count))
            earlier = NULL;
        carry_sums(&job->code, earlier ? &earlier->code : &(struct job_code){0});
        if (job->sampled)
            carry_windows(job->sampled, earlier ? earlier->sampled : NULL);
        if (job->code.rank_count && (!earlier || moment->sampled_at != before->sampled_at)) {
            add_fresh(moment, job);
            sampled_close(moment, job);
        }
    }
    compact(moment);
}
