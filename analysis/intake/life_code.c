/* What a life keeps of its job's stacks and set-up, which go when the processes do. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

#define READING_PERIOD (2 * SECOND)

static void add_stack(struct life *life, const struct stack_tree *tree, uint32_t stack,
                      enum code_phase phase, double seconds)
{
    struct where site = {0};
    where_set(&site, tree, stack, seconds);
    site.phase = phase;
    time_use_add(&life->time_use, &site);
    free(site.function);
    free(site.file);
}

static bool loads(const struct stack_tree *tree, uint32_t stack)
{
    return tree_at(tree, stack)->phase == CODE_INPUT && !stack_awaits_helper(tree, stack);
}

/* The time that the ranks wait for their loaders goes to what the workers were doing. */
static bool add_workers(struct life *life, const struct stack_tree *tree,
                        const struct stack_counts *helpers, double seconds)
{
    double all = 0;
    for (int i = 0; i < helpers->count; i++)
        all += loads(tree, helpers->items[i].stack) ? helpers->items[i].samples : 0;
    for (int i = 0; i < helpers->count; i++)
        if (loads(tree, helpers->items[i].stack))
            add_stack(life, tree, helpers->items[i].stack, CODE_INPUT,
                      seconds * helpers->items[i].samples / all);
    return all > 0;
}

static double timed_waiting(const struct job *job)
{
    double sum = 0;
    int count = 0;
    for (int r = 0; r < job->rank_count; r++) {
        sum += fmax(job->ranks[r].waiting, 0);
        count += !isnan(job->ranks[r].waiting);
    }
    return count ? fmin(sum / count, 1) : NAN;
}

/* The backward pass and a device both compute and wait. Timings tell how much, else the peers. */
static double waiting_part(const struct job *job, const struct stack_tree *tree,
                           const struct stack_counts *counts)
{
    double all = counts_total(counts), plain = 0, unclear = 0;
    for (int i = 0; i < counts->count; i++) {
        enum awaited awaited = tree_at(tree, counts->items[i].stack)->awaited;
        plain += awaited >= AWAITS_SENDER ? counts->items[i].samples / all : 0;
        unclear += awaited && awaited < AWAITS_SENDER ? counts->items[i].samples / all : 0;
    }
    double timed = job->channel_count ? timed_waiting(job) : NAN;
    double waiting = isnan(timed) ? unclear - job->code.least_unclear : timed - plain;
    return unclear > 0 ? fmin(fmax(waiting / unclear, 0), 1) : 0;
}

static void add_samples(struct life *life, const struct stack_tree *tree, const struct job *job)
{
    const struct job_code *code = &job->code;
    struct stack_tally own = {.tree = tree}, workers = {.tree = tree};
    double seconds = 0;
    for (const struct rank_code *rank = code->ranks; rank < code->ranks + code->rank_count;
         rank++) {
        seconds = fmax(seconds, rank->fresh.seconds);
        for (int i = 0; i < rank->fresh.own.count; i++)
            tally_add(&own, rank->fresh.own.items[i].stack, rank->fresh.own.items[i].samples);
        for (int i = 0; i < rank->fresh.helpers.count; i++)
            tally_add(&workers, rank->fresh.helpers.items[i].stack,
                      rank->fresh.helpers.items[i].samples);
    }
    struct stack_counts counts = tally_finish(&own), helpers = tally_finish(&workers);
    double all = counts_total(&counts), waiting = waiting_part(job, tree, &counts);
    for (int i = 0; i < counts.count; i++) {
        uint32_t id = counts.items[i].stack;
        const struct code_stack *stack = tree_at(tree, id);
        double time = seconds * counts.items[i].samples / all;
        enum code_phase phase = stack->phase >= CODE_CHECKPOINT   ? stack->phase
                                : stack->awaited >= AWAITS_SENDER ? CODE_WAIT
                                : stack->awaited                  ? CODE_COMPUTE
                                                                  : stack->phase;
        if (phase == CODE_COMPUTE && stack->awaited && waiting > 0) {
            add_stack(life, tree, id, CODE_WAIT, time * waiting);
            time *= 1 - waiting;
        }
        if (phase != CODE_INPUT || loads(tree, id) || !add_workers(life, tree, &helpers, time))
            add_stack(life, tree, id, phase, time);
    }
    counts_free(&counts);
    counts_free(&helpers);
}

static bool is_workers(const struct stack_tree *tree, uint32_t stack)
{
    const struct code_stack *root = tree_at(tree, stack);
    while (root->caller)
        root = tree_at(tree, root->caller);
    return tree_at(tree, stack)->phase == CODE_INPUT &&
           strcmp(tree_text(tree, root->function), FRAME_CHILD) == 0;
}

static void add_loaders(struct life *life, const struct stack_tree *tree,
                        const struct job_code *code)
{
    static const double half_lives[LOADER_MEMORIES] = {2, STACKS_HALF_LIFE};
    for (int r = 0; r < MIN(code->rank_count, life->rank_count); r++) {
        const struct rank_samples *fresh = &code->ranks[r].fresh;
        struct life_rank *rank = &life->ranks[r];
        float busy = 0, seen = 0;
        for (int i = 0; i < fresh->helpers.count; i++) {
            struct stack_count count = fresh->helpers.items[i];
            float samples = is_workers(tree, count.stack) ? count.samples : 0;
            seen += samples;
            busy += samples && loads(tree, count.stack) ? samples : 0;
        }
        for (int m = 0; m < LOADER_MEMORIES; m++) {
            float kept = (float)exp2(-fresh->seconds / half_lives[m]);
            rank->loader_busy[m] = rank->loader_busy[m] * kept + busy;
            rank->loader_seen[m] = rank->loader_seen[m] * kept + seen;
        }
    }
}

/* Timings tell the wait apart, and nothing else. */
static void take_phases(struct life *life, const struct job *job)
{
    double shares[CODE_PHASES];
    if (code_phase_shares(&job->code, -1, shares))
        memcpy(life->phases, shares, sizeof shares);
    else if (!isnan(timed_waiting(job)))
        life->phases[CODE_WAIT] = timed_waiting(job);
}

static void take_set_up(struct life *life, const struct model *model)
{
    static const char *const versions[] = {"kernel", "driver", "firmware", "cann"};
    const struct life_rank *rank = life_first_rank(life);
    const struct host *host =
        rank && rank->host < model->host_count ? &model->hosts[rank->host] : NULL;
    const struct facts *own = host ? facts_of(host, rank->pid) : NULL;
    if (life->set_up.keys.count || !own || !fact(facts_of(host, 0), "inspected"))
        return;
    for (size_t i = 0; i < COUNT_OF(versions); i++)
        if (fact(facts_of(host, 0), versions[i]))
            facts_add(&life->set_up, versions[i], fact(facts_of(host, 0), versions[i]));
    for (int i = 0; i < own->keys.count; i++)
        if (*own->keys.items[i] == '$' || strcmp(own->keys.items[i], "torch") == 0)
            facts_add(&life->set_up, own->keys.items[i], own->values.items[i]);
}

void life_take_code(struct life *life, const struct model *model, const struct job *job)
{
    const struct attempt *attempt = life_attempt(life);
    struct time_use *use = &life->time_use;
    take_set_up(life, model);
    if (attempt->endings.count || life->account.state == JOB_STARTING)
        return;
    take_phases(life, job);
    add_loaders(life, &model->stacks, &job->code);
    /* An interval that ends long after the last step is the start of a pause, or of the end. */
    if (!job->code.rank_count || life->pause.goes_on || !attempt->progress_at ||
        (double)(model->sampled_at - attempt->progress_at) >
            fmax(1.5 * life_usual_step(life), 0) + (double)model->settings.interval / 4)
        return;
    add_samples(life, &model->stacks, job);
    if (!use->reading_count ||
        model->sampled_at - use->readings[use->reading_count - 1].time >= READING_PERIOD)
        time_use_take_reading(use, model->sampled_at);
}
