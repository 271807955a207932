/* Makes one profile of the traces of a run's ranks, and notes in what each rank differs. */
#include <stdio.h>
#include <string.h>

#include "analysis/intake/profile.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/logs/prefix.h"
#include "remote/readers/profiles/trace.h"

enum {
    OPERATORS_KEPT = 256,
    OPERATORS_NAMED = 3,
    MOST_PEERS = 15,
    MOST_REPEATS = 4,
    STEPS_TO_SKIP_ONE = 4
};
static const double LEAST_SHARE = 0.02; /* of a step, for a difference to be worth a word */

struct rank_trace {
    int rank, size;
    char host[64];
    struct traced_operator *operators; /* the longest, in the order of their hashes; for one step */
    int operator_count;
    double step;
    struct ids steps; /* of all its cycles */
};

struct trace_set {
    struct rank_trace *ranks;
    int count, repeats;
    struct profile profile;
    char name[JOB_NAME_BYTES];
};

static int by_total(const void *left, const void *right)
{
    const struct traced_operator *a = left, *b = right;
    return (a->total < b->total) - (a->total > b->total);
}

static int by_hash(const void *left, const void *right)
{
    const struct traced_operator *a = left, *b = right;
    return (a->hash > b->hash) - (a->hash < b->hash);
}

static int by_start(const void *left, const void *right)
{
    const struct traced_step *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/*
 * Where a trace does not name the groups, all ranks are compared by all their waits. The stages of
 * a pipeline wait differently by design, so there only ranks that run the same operators are.
 */
static uint64_t likeness_of(const struct trace *trace)
{
    uint64_t sum = 0;
    for (int i = 0; i < trace->wait_count; i++)
        sum |= trace->waits[i].group == TRACE_POINT_TO_POINT;
    for (int i = 0, has_stages = sum != 0; has_stages && i < trace->operator_count; i++)
        if (trace->operators[i].is_kernel || strstr(trace->operators[i].name, "::"))
            sum += hash_number(trace->operators[i].hash, (uint64_t)trace->operators[i].count);
    return sum;
}

static int place_of_group(struct profile *profile, const struct trace *trace, int own)
{
    const struct traced_group *traced = own >= 0 ? &trace->groups[own] : NULL;
    uint64_t hash =
        traced ? hash_bytes(HASH_START, traced->name, strlen(traced->name)) : likeness_of(trace);
    /* Under one name, each rank may have a group of its own. */
    if (traced && traced->ranks.count)
        hash = hash_bytes(hash, traced->ranks.items, (size_t)traced->ranks.count * sizeof(int));
    int at = 0;
    while (at < profile->group_count && profile->groups[at].hash != hash)
        at++;
    if (at == profile->group_count) {
        struct profiled_group group = {.hash = hash};
        if (traced)
            snprintf(group.name, sizeof group.name, "%.28s %.24s",
                     *traced->title && strcmp(traced->title, "undefined") != 0 ? traced->title
                                                                               : "group",
                     traced->name);
        else
            snprintf(group.name, sizeof group.name, hash ? "ranks like %d" : "all collectives",
                     trace->rank);
        text_copy(group.name, sizeof group.name, group.name);
        PUSH(profile->groups, profile->group_count, group);
    }
    struct profiled_group *group = &profile->groups[at];
    struct ids ranks = {group->ranks, group->size};
    ids_add(&ranks, trace->rank);
    group->ranks = ranks.items;
    group->size = ranks.count;
    return at;
}

static double start_of(const struct trace *trace, int step)
{
    return step == trace->step_count
               ? INFINITY
               : fmax(trace->steps[step].start, trace->steps[step].device_start);
}

/* Sums the waits from `first` to `end`, which are one group's, for each step. */
static void add_times(struct profile *profile, const struct trace *trace, int place,
                      const struct traced_wait *first, const struct traced_wait *end)
{
    /* Ranks start their profilers at different times, and the first step pays for it. */
    for (int step = trace->step_count >= STEPS_TO_SKIP_ONE; step < trace->step_count; step++) {
        struct profiled_time time = {.step = trace->steps[step].number,
                                     .group = place,
                                     .rank = trace->rank,
                                     .span = trace->steps[step].end - trace->steps[step].start};
        for (; first < end && first->start < start_of(trace, step + 1); first++) {
            time.inside += first->start >= start_of(trace, step) ? first->inside : 0;
            time.operations +=
                first->start >= start_of(trace, step) && place >= 0 && trace->wait_count < 1 << 14
                    ? (uint64_t)first->count
                    : 0;
        }
        time.span = fmax(time.span, time.inside);
        if (time.inside > 0 || place < 0)
            PUSH(profile->times, profile->time_count, time);
    }
}

static void add_waits(struct profile *profile, struct trace *trace)
{
    bool names_groups = false;
    trace_merge_waits(trace);
    for (int first = 0, end = 0; first < trace->wait_count; first = end) {
        int group = trace->waits[first].group;
        while (end < trace->wait_count && trace->waits[end].group == group)
            end++;
        names_groups |= group >= 0;
        if (group >= 0)
            add_times(profile, trace, place_of_group(profile, trace, group), trace->waits + first,
                      trace->waits + end);
    }
    int place = names_groups ? -1 : place_of_group(profile, trace, TRACE_NO_GROUP);
    for (int i = 0; i < trace->wait_count; i++)
        trace->waits[i].group = TRACE_NO_GROUP;
    trace_merge_waits(trace);
    add_times(profile, trace, -1, trace->waits, trace->waits + trace->wait_count);
    if (place >= 0)
        add_times(profile, trace, place, trace->waits, trace->waits + trace->wait_count);
}

static struct rank_trace keep_longest(struct trace *trace)
{
    struct rank_trace kept = {
        .rank = trace->rank,
        .size = trace->size,
        .operator_count = MIN(trace->operator_count, OPERATORS_KEPT),
        .step =
            (trace->steps[trace->step_count - 1].end - trace->steps[0].start) / trace->step_count};
    memcpy(kept.host, trace->host, sizeof kept.host);
    kept.operators = NEW(struct traced_operator, (size_t)kept.operator_count);
    if (trace->operator_count)
        qsort(trace->operators, (size_t)trace->operator_count, sizeof *trace->operators, by_total);
    for (int i = 0; i < kept.operator_count; i++) {
        kept.operators[i] = trace->operators[i];
        kept.operators[i].total /= trace->step_count;
        trace->operators[i].name = NULL;
    }
    qsort(kept.operators, (size_t)kept.operator_count, sizeof *kept.operators, by_hash);
    return kept;
}

static void free_operators(struct rank_trace *rank)
{
    for (int i = 0; i < rank->operator_count; i++)
        free(rank->operators[i].name);
    free(rank->operators);
}

/* A profiler writes a trace for each cycle. All are compared, and the slowest's operators kept. */
static bool add_cycle(struct trace_set *set, struct trace *trace)
{
    int at = 0;
    while (at < set->count && set->ranks[at].rank != trace->rank)
        at++;
    if (at == set->count)
        PUSH(set->ranks, set->count, (struct rank_trace){.rank = trace->rank});
    struct rank_trace *rank = &set->ranks[at];
    if (!trace->step_count)
        PUSH(trace->steps, trace->step_count,
             (struct traced_step){0, trace->first, trace->last, NAN});
    for (int i = 0; i < trace->step_count; i++)
        if (ids_contain(&rank->steps, trace->steps[i].number))
            return false;
    for (int i = 0; i < trace->step_count; i++)
        ids_add(&rank->steps, trace->steps[i].number);
    qsort(trace->steps, (size_t)trace->step_count, sizeof *trace->steps, by_start);
    add_waits(&set->profile, trace);
    struct rank_trace cycle = keep_longest(trace);
    cycle.steps = rank->steps;
    bool is_slower = !rank->operators || cycle.step > rank->step;
    free_operators(is_slower ? rank : &cycle);
    *rank = is_slower ? cycle : *rank;
    return true;
}

/* The job is named for the folder that holds all its traces. */
static void name_set(struct trace_set *set, const char *path)
{
    size_t length = 0;
    if (!*set->name)
        text_copy(set->name, sizeof set->name, path);
    while (set->name[length] && set->name[length] == path[length])
        length++;
    char *slash = set->name[length] ? memrchr(set->name, '/', length) : NULL;
    if (slash)
        slash[1] = '\0';
}

static void read_rank(struct input *input)
{
    struct trace_set *set = *input->gathered =
        *input->gathered ? *input->gathered : NEW(struct trace_set, 1);
    struct trace trace;
    trace_read(input, &trace);
    trace.rank = trace.rank >= 0 ? trace.rank : writer_of_path(input->name).rank;
    if (trace.rank < 0)
        input_fail(input, 0,
                   "this trace does not say which rank wrote it: name it as in rank3.json");
    else if (!trace.wait_count)
        input_fail(
            input, 0,
            "this trace has no collective of NCCL or Gloo: profile with the CUDA activity too");
    if (!input->error->length && add_cycle(set, &trace))
        name_set(set, input->name);
    else if (!input->error->length && set->repeats++ < MOST_REPEATS)
        strings_addf(
            &input->model->gaps,
            "%s is a second trace of rank %d's steps, and is not used: give one run's traces",
            input->name, trace.rank);
    trace_free(&trace);
}

static double usual_total(const struct trace_set *set, int own,
                          const struct traced_operator *wanted)
{
    double totals[MOST_PEERS];
    size_t count = 0;
    for (int i = 1; i < set->count && count < MOST_PEERS; i += MAX(set->count / MOST_PEERS, 1)) {
        const struct rank_trace *peer = &set->ranks[(own + i) % set->count];
        const struct traced_operator *its =
            bsearch(wanted, peer->operators, (size_t)peer->operator_count, sizeof *its, by_hash);
        totals[count++] = its ? its->total : 0;
    }
    return stats_upper_median(totals, count);
}

struct excess {
    const struct traced_operator *own;
    double usual, score;
};

static int by_score(const void *left, const void *right)
{
    const struct excess *a = left, *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

/* Operators nest, so of those that hold the excess the one that holds least else comes first. */
static char *describe_standouts(const struct trace_set *set, int index)
{
    const struct rank_trace *rank = &set->ranks[index];
    struct excess found[OPERATORS_KEPT];
    int count = 0;
    for (const struct traced_operator *own = rank->operators;
         own < rank->operators + rank->operator_count; own++) {
        double usual = usual_total(set, index, own), more = own->total - usual;
        if (more > LEAST_SHARE * rank->step)
            found[count++] =
                (struct excess){own, usual, more * (more / own->total) * (1 + own->is_kernel)};
    }
    qsort(found, (size_t)count, sizeof *found, by_score);
    struct buffer text = {0};
    buffer_printf(&text,
                  count ? "in each step, rank %d spends"
                        : "no operator or kernel takes longer on rank %d: trace with_stack=True to "
                          "see its Python code",
                  rank->rank);
    for (int i = 0; i < MIN(count, OPERATORS_NAMED); i++)
        buffer_printf(&text, "%s %s in %s (its peers %s)", i ? ";" : "",
                      phrase_time(found[i].own->total).text, found[i].own->name,
                      found[i].usual > 0 ? phrase_time(found[i].usual).text : "next to none");
    return buffer_release(&text);
}

static void add_profile(struct trace_set *set, struct model *model)
{
    struct job *job = intake_stored_job(model, set->name);
    struct ids traced = {0}, missing = {0};
    int size = 0;
    for (int i = 0; i < set->count; i++) {
        const struct rank_trace *rank = &set->ranks[i];
        ids_add(&traced, rank->rank);
        size = MAX(size, rank->size);
        struct message message = message_new(&meaning_standout);
        message.file = job_log_file(&job->log, set->name);
        message.rank = rank->rank;
        message.host = *rank->host ? duplicate_text(rank->host) : NULL;
        message.text = describe_standouts(set, i);
        intake_message(&job->log, message);
        for (int k = 0; k < rank->operator_count; k++)
            time_use_add(&job->operators,
                         &(struct where){rank->operators[k].name, "",
                                         .share = rank->operators[k].total / SECOND / set->count});
    }
    for (int rank = 0; rank < size; rank++)
        if (!ids_contain(&traced, rank))
            ids_add(&missing, rank);
    if (missing.count) {
        struct buffer text = {0};
        buffer_printf(&text, "there is no trace of ");
        ids_describe(&text, "rank", &missing);
        strings_take(&model->gaps, &text);
    }
    intake_profile(&set->profile, model, set->name, engine_run);
    ids_free(&traced);
    ids_free(&missing);
}

static void finish_traces(struct model *model, void *gathered)
{
    struct trace_set *set = gathered;
    if (set->count)
        add_profile(set, model);
    for (int i = 0; i < set->count; i++) {
        free_operators(&set->ranks[i]);
        ids_free(&set->ranks[i].steps);
    }
    free(set->ranks);
    free(set);
}

const struct reader trace_reader = {
    .recognises = is_trace, .read = read_rank, .finish = finish_traces};
