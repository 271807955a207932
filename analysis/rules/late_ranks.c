/*
 * Who is late? The last rank to arrive waits least. Each rank's waits, from timings or from stack
 * samples alike, are set against its peers' window by window, and the evidence adds up until it is
 * sure beside the job's own noise (method/ledger.c). Lateness that covers a stage of a pipeline, or
 * moves from rank to rank, is imbalance. It can blame a rank and never a link, it names nobody if
 * most are slow alike, and it remembers 64 windows, so a stall must recur three times in them.
 */
#include "analysis/rules/method/job_waits.h"
#include "analysis/rules/method/late_members.h"
#include "analysis/rules/method/stages.h"
#include "analysis/rules/patterns.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

/* Shares of the time. A steady 3% must be found, and devices of one make differ by 1 to 2%. */
static const double LATE = 0.018;
static const double HEAVY_STAGE = 0.08; /* layers never divide evenly */
static const double UNEVEN = 0.085;     /* between two ranks, in a typical window */
/* Ranks that queue for CPUs are late by turns, and unfairly so: this much for each share queued. */
static const double LATE_IN_QUEUE = 0.2, UNEVEN_IN_QUEUE = 0.5;
/* Seconds that must have been lost, unless it is urgent: a busy host has hiccups of a few seconds.
 */
static const double LOST = 0.4, LOST_IN_QUEUE = 2.5, URGENT = 0.2;
static const double LATE_ON_HOST = 0.05; /* beside a device, a little host work costs nothing */
static const double TO_GO_ON = 0.6;      /* of what it takes to start */
static const double TIMED_GRAIN = 0.008, SAMPLED_GRAIN = 0.02;
static const double SHARED_NOISE = 1; /* two independent ranks differ by 1.4 times the noise */
static const double UNEVEN_IN_PIPELINE = 1.6; /* times as much */
static const double SPREADS = 4; /* of the ranks' means, where there are enough to tell */
enum { ENOUGH_RANKS = 16, UNEVEN_WINDOWS = 24, FEWEST_UNEVEN = 8, FEW_WINDOWS = 6 };

struct memory {
    struct ledger ledger;
    struct ledger apart; /* likewise for each member's time in code that only it runs */
    double *apart_before;
    int64_t apart_until; /* the window after which that ledger holds only zeros */
    struct job_waits waits;
    struct ids late, guilty; /* in the last window; the latter by themselves */
    bool was_uneven;
    struct habit *habits; /* for a file */
};

struct hearing {
    struct inquiry *inquiry;
    struct channel *channel;
    struct memory *memory;
    bool is_sampled, is_pipeline;
    double queued;          /* the share of its time that the typical rank waits for a CPU */
    double least;           /* the lateness that matters */
    struct ledger replicas; /* of a pipeline's neighbours, where they keep time with each other */
};

static void take_timings(struct hearing *hearing)
{
    const struct channel *channel = hearing->channel;
    struct job_waits *waits = &hearing->memory->waits;
    struct ledger *ledger = &hearing->memory->ledger;
    double seconds = job_waits_gather(waits, hearing->inquiry->model, channel->job);
    if (!seconds)
        return;
    double *waiting = NEW(double, (size_t)channel->size);
    for (int i = 0; i < channel->size; i++)
        waiting[i] = waits->waited[channel->ranks[i]];
    ledger_add(ledger, channel->size, waiting, seconds);
    /* One that waits little, and that nobody waits for, only has another part to play. */
    for (int i = 0; i < channel->size; i++)
        ledger_cap(ledger, i, 2 * waits->waited_for[channel->ranks[i]]);
    free(waiting);
}

/* Keeps the second ledger in step with the first. */
static void take_apart(const struct hearing *hearing)
{
    struct memory *memory = hearing->memory;
    const struct channel *channel = hearing->channel;
    const struct ledger *ledger = &memory->ledger;
    if (memory->apart.windows == ledger->windows)
        return;
    double *saved = NEW(double, (size_t)channel->size), seconds = ledger_seconds(ledger, 0);
    if (!memory->apart_before)
        memory->apart_before = NEW(double, (size_t)channel->size);
    for (int i = 0; i < channel->size; i++) {
        double total = job_code_rank(&channel->job->code, channel->ranks[i])->apart;
        saved[i] = -fmin(fmax(total - memory->apart_before[i], 0) / seconds, 1);
        memory->apart_before[i] = total;
        memory->apart_until = saved[i] ? ledger->windows + LEDGER_WINDOWS : memory->apart_until;
    }
    ledger_add(&memory->apart, channel->size, saved, seconds);
    free(saved);
    if (ledger->windows < memory->apart_until)
        ledger_measure_noise(&memory->apart, SAMPLED_GRAIN);
}

static double typical_queueing(const struct job *job)
{
    double *shares = NEW(double, (size_t)job->rank_count);
    for (int r = 0; r < job->rank_count; r++)
        shares[r] = part_recent(job->ranks[r].process, METRIC_RUN_QUEUE_WAIT) / 100;
    double typical =
        stats_lower_median(shares, stats_known(shares, shares, (size_t)job->rank_count));
    free(shares);
    return typical > 0 ? fmin(typical, 1) : 0;
}

static double least_that_matters(const struct hearing *hearing)
{
    const struct ledger *ledger = &hearing->memory->ledger;
    bool sees_host_only = hearing->is_sampled && hearing->channel->job->code.is_on_devices;
    double least = (sees_host_only ? LATE_ON_HOST : LATE) + LATE_IN_QUEUE * hearing->queued;
    if (ledger->size < ENOUGH_RANKS || hearing->is_pipeline)
        return least;
    double *means = NEW(double, (size_t)ledger->size);
    for (int i = 0; i < ledger->size; i++)
        means[i] = ledger_mean(ledger, i, ledger_length(ledger));
    double spread = stats_spread(means, stats_known(means, means, (size_t)ledger->size));
    free(means);
    return fmax(least, SPREADS * spread);
}

/* With timings, whether some collective is among fewer than all: the replicas of one stage. */
static bool has_subgroup(const struct job *job)
{
    for (int c = 0; c < job->channel_count; c++)
        if (job->channels[c]->window.durations && job->channels[c]->size < job->rank_count)
            return true;
    return false;
}

static bool is_pipeline(const struct job *job)
{
    bool passes_on = false;
    for (int c = 0; c < job->channel_count; c++)
        passes_on |= job->channels[c]->traits & TRAIT_POINT_TO_POINT;
    return job->code.is_pipeline || (passes_on && has_subgroup(job));
}

/* Otherwise each rank is a stage by itself. A late rank's replica waits for it in a collective. */
static bool has_replicas(const struct hearing *hearing, double lateness)
{
    const struct job *job = hearing->channel->job;
    const struct stack_counts *counts = &job->code.recent.own;
    double in_groups = 0;
    for (int i = 0; i < counts->count; i++) {
        const struct code_stack *stack =
            tree_at(&hearing->inquiry->model->stacks, counts->items[i].stack);
        if (stack->awaited == AWAITS_GROUP || stack->awaited == AWAITS_BACKWARD)
            in_groups += counts->items[i].samples;
    }
    return job->rank_count > MOST_STAGES ||
           (hearing->is_sampled ? in_groups * job->rank_count > lateness / 4 * counts_total(counts)
                                : has_subgroup(job));
}

static struct finding *suspect(const struct hearing *hearing, struct finding draft,
                               const struct lateness *late)
{
    draft.share = fmin(late->share, 1);
    draft.since =
        MAX(hearing->channel->window.end - (int64_t)(fmin(late->seconds, 1e9) * SECOND), 0);
    return &inquiry_suspect(hearing->inquiry, draft)->draft;
}

static void blame(const struct hearing *hearing, const struct ids *members,
                  const struct lateness *late)
{
    const struct channel *channel = hearing->channel, *worst = NULL;
    struct pattern pattern = {PATTERN_LATE, *members,
                              .excess = late->share * (double)channel->window.span};
    int first = members->items[0];
    const double *durations = channel->window.durations;
    pattern.usual = durations && !channel->overview ? durations[first] : 0;
    struct finding *finding =
        suspect(hearing, pattern_explain(hearing->inquiry->model, channel, &pattern), late);
    if (channel->overview)
        worst = model_channel(hearing->inquiry->model, hearing->memory->waits.channel_ids[first]);
    if (worst) {
        free(finding->channel);
        finding->channel = duplicate_text(worst->name);
        finding->channel_id = worst->id;
    }
    strings_free(&finding->evidence);
    struct phrase lost = phrase_time(late->share * late->seconds * SECOND),
                  passed = phrase_time(late->seconds * SECOND);
    const char *witness = hearing->is_sampled ? "by its stacks" : "by its timings";
    if (late->bursts)
        strings_addf(&finding->evidence, "%s it stalled %d times in the last %s", witness,
                     late->bursts, passed.text);
    else
        strings_addf(&finding->evidence, "%s it waited %s less than its peers in the last %s",
                     witness, lost.text, passed.text);
}

static void report_stage(const struct hearing *hearing, const struct ids *stage,
                         const struct lateness *late)
{
    struct finding draft = finding_on(hearing->channel, FINDING_IMBALANCE);
    struct buffer text = {0};
    for (int i = 0; i < stage->count; i++)
        ids_add(&draft.ranks, hearing->channel->ranks[stage->items[i]]);
    buffer_printf(&text, "the pipeline stage of ");
    describe_members(&text, hearing->channel, stage);
    buffer_printf(&text, " has more work than the others, which wait %.0f%% of the time for it",
                  100 * fmin(late->share, 1));
    draft.summary = buffer_release(&text);
    draft.advice = duplicate_text("move layers from that stage to the others");
    draft.clears_hosts = true;
    strings_add(&draft.evidence, stage->count > 1
                                     ? "its ranks are late alike, and lie as a stage's ranks do"
                                     : "no other rank runs that stage, so a slow device would look "
                                       "the same");
    suspect(hearing, draft, late);
}

/* All the ranks of one host are one cause. */
static void blame_by_host(const struct hearing *hearing, const struct ids *guilty,
                          const struct lateness *lates)
{
    const struct topology *topology = &hearing->channel->topology;
    struct patterns patterns = {0};
    for (const int *member = guilty->items; member && member < guilty->items + guilty->count;
         member++) {
        const struct ids *host = &topology->members[topology->host_of[*member]];
        struct pattern pattern = {.excess = lates[*member].share};
        int late = 0;
        for (int i = 0; topology->host_count > 1 && i < MIN(host->count, 256); i++)
            late += ids_contain(guilty, host->items[i]);
        ids_add_all(&pattern.members, late == host->count ? host : &(struct ids){(int *)member, 1});
        if (pattern.members.items[0] == *member)
            patterns_add(&patterns, pattern);
        else
            pattern_free(&pattern);
    }
    patterns_rank(&patterns);
    for (int i = 0; i < patterns.count; i++)
        blame(hearing, &patterns.items[i].members, &lates[patterns.items[i].members.items[0]]);
    patterns_free(&patterns);
}

/* Returns whether the member is late by itself. */
static bool judge_in_pipeline(const struct hearing *hearing, int member,
                              const struct lateness *late, struct ids *staged, double bar,
                              bool is_by_replica)
{
    struct ids stage = {0};
    enum stage_verdict verdict = stage_judge(&hearing->memory->ledger, member, late, &stage);
    if (is_by_replica ||
        (verdict == LATE_UNDECIDED && ids_contain(&hearing->memory->guilty, member))) {
        verdict = LATE_ALONE;
        ids_free(&stage);
    }
    if (verdict == LATE_ALONE && !late->bursts && !has_replicas(hearing, late->share)) {
        verdict = LATE_WITH_STAGE;
        ids_add(&stage, member);
    }
    if (verdict == LATE_WITH_STAGE && late->share >= bar * HEAVY_STAGE)
        report_stage(hearing, &stage, late);
    ids_add_all(staged, &stage);
    ids_free(&stage);
    return verdict == LATE_ALONE;
}

/*
 * A window cuts each stage at another point of its work, which is noise. Neighbours that share that
 * noise share a stage, and are each other's best peers.
 */
static void find_replicas(struct hearing *hearing, double grain)
{
    const struct ledger *ledger = &hearing->memory->ledger;
    if (!hearing->is_pipeline || ledger->size % 2 || ledger->size < 4)
        return;
    hearing->replicas = ledger_of_pairs(ledger);
    ledger_measure_noise(&hearing->replicas, grain);
    if (hearing->replicas.jitter > SHARED_NOISE * ledger->jitter)
        ledger_free(&hearing->replicas);
}

/* Returns whether it is surely later than its replica, and then gives that lateness. */
static bool weigh_by_replica(const struct hearing *hearing, int member, double bar,
                             struct lateness *late)
{
    if (!hearing->replicas.size)
        return false;
    struct lateness own = ledger_weigh(&hearing->replicas, member);
    bool is_sure = own.strength >= bar && !own.has_ended && own.share >= bar * hearing->least &&
                   ledger_mean(&hearing->memory->ledger, member, own.windows) > own.share / 2;
    if (is_sure)
        *late = own;
    return is_sure;
}

/* Code that only one rank runs stands out of any noise. The waits must still bear it out. */
static void weigh_by_code(const struct hearing *hearing, int member, double bar,
                          struct lateness *late)
{
    const struct memory *memory = hearing->memory;
    const struct ledger *ledger = &memory->ledger;
    if (ledger->windows >= memory->apart_until || (late->strength >= bar && !late->has_ended))
        return;
    struct lateness own = ledger_weigh(&memory->apart, member);
    if (own.strength < bar || own.has_ended)
        return;
    own.error = ledger->noise / sqrt(own.windows);
    if (ledger_mean(ledger, member, own.windows) > bar * fmax(own.share / 2, 2 * own.error))
        *late = own;
}

static bool has_cost_enough(const struct hearing *hearing, int member, const struct lateness *late)
{
    const struct channel *channel = hearing->channel;
    double queued =
        part_recent(channel->job->ranks[channel->ranks[member]].process, METRIC_RUN_QUEUE_WAIT) /
        100;
    bool is_in_queue = queued - hearing->queued > late->share / 2;
    return late->share >= URGENT ||
           late->share * late->seconds >= (is_in_queue ? LOST_IN_QUEUE : LOST);
}

static void find_late(const struct hearing *hearing)
{
    struct memory *memory = hearing->memory;
    struct ledger *ledger = &memory->ledger;
    struct lateness *lates = NEW(struct lateness, (size_t)ledger->size);
    struct ids guilty = {0}, staged = {0}, sure = {0};
    bool is_undecided = false;
    for (int member = 0; member < ledger->size; member++) {
        const struct lateness *late = &lates[member];
        lates[member] = ledger_weigh(ledger, member);
        double bar = ids_contain(&memory->late, member) ? TO_GO_ON : 1;
        weigh_by_code(hearing, member, bar, &lates[member]);
        bool is_by_replica = weigh_by_replica(hearing, member, bar, &lates[member]);
        if (late->has_ended && bar < 1)
            ledger->blamed_from[member] = memory->apart.blamed_from[member] = ledger->windows;
        if (late->has_ended || late->strength < bar || !(late->share >= bar * hearing->least) ||
            (bar == 1 && !has_cost_enough(hearing, member, late))) {
            is_undecided |= ledger->windows < FEW_WINDOWS && !late->has_ended &&
                            ledger_mean(ledger, member, ledger_length(ledger)) > ledger->burst;
            continue;
        }
        ids_add(&sure, member);
        if (!hearing->is_pipeline ||
            ((is_by_replica || !ids_contain(&staged, member)) &&
             judge_in_pipeline(hearing, member, late, &staged, bar, is_by_replica)))
            ids_add(&guilty, member);
    }
    blame_by_host(hearing, &guilty, lates);
    if (ledger->windows < 2 + hearing->is_sampled || (is_undecided && !sure.count))
        strings_addf(&hearing->inquiry->unseen, TOO_FEW_STEPS, hearing->channel->job->name);
    ids_free(&memory->late);
    memory->late = sure;
    ids_free(&memory->guilty);
    memory->guilty = guilty;
    ids_free(&staged);
    free(lates);
}

/*
 * The mean gap between a rank's lateness in two windows. Samples are coarse, but a host's ranks are
 * sampled at the same moments, and a stage's are cut by a window at the same point. So there it is
 * the gap between neighbours, less its lasting part.
 */
static double restlessness(const struct hearing *hearing, int member, int windows)
{
    const struct ledger *ledger = &hearing->memory->ledger;
    const int *host_of = hearing->channel->topology.host_of;
    bool by_neighbour = hearing->is_sampled || hearing->is_pipeline;
    int other = !by_neighbour          ? member
                : hearing->is_pipeline ? member ^ 1
                                       : (member + 1) % ledger->size;
    if (other == ledger->size || (hearing->is_sampled && host_of[member] != host_of[other]))
        return NAN;
    double sum = 0,
           lasting = ledger_mean(ledger, member, windows) - ledger_mean(ledger, other, windows);
    int count = 0;
    for (int age = 0; age < windows - !by_neighbour; age++) {
        double gap = ledger_at(ledger, member, age) -
                     ledger_at(ledger, other, age + !by_neighbour) - lasting;
        sum += isnan(gap) ? 0 : fmin(fabs(gap), 3 * UNEVEN);
        count += !isnan(gap);
    }
    return count ? sum / count : NAN;
}

static void find_uneven(const struct hearing *hearing)
{
    struct memory *memory = hearing->memory;
    const struct ledger *ledger = &memory->ledger;
    struct lateness late = {.windows = MIN(ledger_length(ledger), UNEVEN_WINDOWS)};
    if (late.windows < FEWEST_UNEVEN || (hearing->is_pipeline && !has_replicas(hearing, UNEVEN)) ||
        ((ledger->size < 6 || hearing->is_pipeline) && memory->late.count))
        return;
    double *gaps = NEW(double, (size_t)ledger->size);
    for (int i = 0; i < ledger->size; i++)
        gaps[i] = restlessness(hearing, i, late.windows);
    double gap = stats_lower_median(gaps, stats_known(gaps, gaps, (size_t)ledger->size));
    free(gaps);
    double least = (UNEVEN + UNEVEN_IN_QUEUE * hearing->queued) * (1 + 1.0 / late.windows) *
                   (hearing->is_pipeline ? UNEVEN_IN_PIPELINE : 1);
    if (!(memory->was_uneven = gap > least * (memory->was_uneven ? TO_GO_ON : 1)))
        return;
    struct ids latest = {0};
    for (int age = 0; age < late.windows; age++) {
        int worst = 0;
        for (int i = 0; i < ledger->size; i++)
            worst = ledger_at(ledger, i, age) > fmax(ledger_at(ledger, worst, age), 0) ? i : worst;
        ids_add(&latest, worst);
        late.share += fmax(ledger_at(ledger, worst, age), 0) / late.windows;
    }
    late.seconds = late.windows * (double)hearing->channel->window.span / SECOND;
    struct finding draft = finding_on(hearing->channel, FINDING_IMBALANCE);
    struct buffer text = {0};
    buffer_printf(&text,
                  "the work is uneven: another rank is the last in each step, which costs at "
                  "least %.0f%% of the time",
                  100 * fmin(late.share, 1));
    draft.summary = buffer_release(&text);
    draft.advice = duplicate_text("even out the batches, by packing or sorting samples by length");
    strings_addf(&draft.evidence, "%d different ranks were the last in %d windows", latest.count,
                 late.windows);
    ids_free(&latest);
    suspect(hearing, draft, &late);
}

static void judge_file(struct inquiry *inquiry, struct channel *channel)
{
    struct patterns patterns = {0};
    if (channel->window.waiting)
        find_late_ranks(channel, &((struct memory *)inquiry->memory)->habits, &patterns);
    report_patterns(inquiry, channel, &patterns);
    patterns_free(&patterns);
}

/* A job is judged as a whole: by its overview, or else by the one channel that it has. */
static bool speaks_for_job(const struct channel *channel)
{
    for (int c = 0; c < channel->job->channel_count; c++)
        if (channel->job->channels[c]->overview && channel != channel->job->sampled)
            return channel->overview;
    return true;
}

static void judge_lateness(struct inquiry *inquiry, struct channel *channel)
{
    static const double PLAIN_TO_SEE = 0.12; /* on the heatmap, in one window */
    struct memory *memory = inquiry->memory;
    struct ledger *ledger = &memory->ledger;
    const struct job *job = channel->job;
    channel_set_scale(channel, 0, NAN);
    if (channel->stored) {
        judge_file(inquiry, channel);
        return;
    }
    if (!channel->window.waiting)
        return;
    channel->noticeable = PLAIN_TO_SEE * (double)channel->window.span / channel->unit->nanoseconds;
    if (!speaks_for_job(channel) || inquiry->model->settings.method != METHOD_ROBUST)
        return;
    struct hearing hearing = {inquiry,          channel,
                              memory,           channel == job->sampled,
                              is_pipeline(job), .queued = typical_queueing(job)};
    if (hearing.is_sampled)
        ledger_add(ledger, channel->size, channel->window.waiting,
                   (double)channel->window.span / SECOND);
    else
        take_timings(&hearing);
    if (!ledger->windows || ledger->size < 2)
        return;
    double grain = hearing.is_sampled ? SAMPLED_GRAIN : TIMED_GRAIN;
    ledger_measure_noise(ledger, grain);
    take_apart(&hearing);
    find_replicas(&hearing, grain);
    inquiry->windows_to_end = 2;
    hearing.least = least_that_matters(&hearing);
    find_late(&hearing);
    find_uneven(&hearing);
    double least = ledger_least_seen(hearing.replicas.size ? &hearing.replicas : ledger);
    least = fmin(fmax(hearing.least, least), 0.9);
    ledger_free(&hearing.replicas);
    if (!inquiry->suspect_count && !inquiry->unseen.count)
        strings_addf(&inquiry->notes,
                     "job %s: a rank that adds %.0f%% to the step%s would have been found by now",
                     job->name, ceil(100 * least / (1 - least)),
                     hearing.is_sampled && job->code.is_on_devices ? " on its host" : "");
}

static bool takes(const struct model *model, const struct channel *channel)
{
    (void)model;
    return channel->job && !channel->is_digest && !channel_cells_compare(channel) &&
           channel->topology.size;
}

static void forget(void *own)
{
    struct memory *memory = own;
    ledger_free(&memory->ledger);
    ledger_free(&memory->apart);
    free(memory->apart_before);
    job_waits_free(&memory->waits);
    ids_free(&memory->late);
    ids_free(&memory->guilty);
    free(memory->habits);
}

const struct rule late_ranks_rule = {.takes = takes,
                                     .judge_window = judge_lateness,
                                     .memory_size = sizeof(struct memory),
                                     .forget = forget};
