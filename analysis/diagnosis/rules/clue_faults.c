/*
 * Findings in what a job writes of itself. Ranks that wait say so, and the one that they wait for
 * is behind them in a group while waiting in none, or says nothing at all.
 */
#include <string.h>

#include "analysis/diagnosis/rules/rules.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { WARM_UP = 2, LEAST_ITERATIONS = 3, RECENT = 5 };
static const double SLOWER = 1.1;

static double median_of(const struct iteration *iterations, int count)
{
    double *values = NEW(double, (size_t)count);
    for (int i = 0; i < count; i++)
        values[i] = iterations[i].nanoseconds;
    double median = stats_lower_median(values, (size_t)count);
    free(values);
    return median;
}

/* The start of the run at the end that is most clearly slower than what came before it. */
static int find_onset(const struct iteration *all, int count)
{
    int early = MAX(MIN(count / 4, 50), LEAST_ITERATIONS), onset = count;
    double before = fmin(median_of(all, early), median_of(all, MIN(early, RECENT))),
           recent = median_of(all + count - MIN(RECENT, count - early), MIN(RECENT, count - early));
    for (int i = count - 1, score = 0, best = 0; recent > SLOWER * before && i >= LEAST_ITERATIONS;
         i--) {
        score += all[i].nanoseconds > (before + recent) / 2 ? 1 : -1;
        onset = score > best ? i : onset;
        best = MAX(best, score);
    }
    return onset;
}

static void find_slowdown(const struct clues *clues, struct finding finding, struct findings *found)
{
    int count = clues->iteration_count - WARM_UP;
    const struct iteration *all = count > 0 ? clues->iterations + WARM_UP : NULL;
    int onset = count >= 2 * LEAST_ITERATIONS ? find_onset(all, count) : count;
    if (!all || count - onset < LEAST_ITERATIONS)
        return;
    double before = median_of(all, onset), after = median_of(all + onset, count - onset);
    if (!(after > SLOWER * before))
        return;
    struct buffer text = {0};
    buffer_printf(&text, "iterations take %.0f%% longer since number %d: %s, and %s before",
                  100 * (after / before - 1), all[onset].number, phrase_time(after).text,
                  phrase_time(before).text);
    finding.kind = FINDING_SLOWDOWN;
    finding.summary = buffer_release(&text);
    finding.ratio = after / before;
    finding.since = all[onset].time;
    finding.until = all[count - 1].time;
    finding.advice =
        duplicate_text("ask what changed then; to name a rank, start the job with ranktop run");
    strings_addf(&finding.evidence, "its log has %d iterations since, the last being number %d",
                 count - onset, all[count - 1].number);
    findings_add(found, finding);
}

struct stall {
    struct ids waiting, behind, mismatched, awaited;
    struct standing_in_group telling; /* of one that waits where someone is behind */
    bool is_telling;
};

static int by_group(const void *left, const void *right)
{
    const struct standing_in_group *a = left, *b = right;
    int order = strcmp(a->group, b->group);
    return order ? order : a->rank - b->rank;
}

static bool waits(const struct standing_in_group *standing)
{
    return !(standing->finished >= standing->entered);
}

static void examine_group(struct stall *stall, const struct standing_in_group *first,
                          const struct standing_in_group *end)
{
    const struct standing_in_group *stuck = NULL, *usual = NULL;
    int lead = 0;
    for (const struct standing_in_group *own = first; own < end; own++) {
        if (!waits(own))
            continue;
        ids_add(&stall->waiting, own->rank);
        if (own->awaited >= 0)
            ids_add(&stall->awaited, own->awaited);
        stuck = !stuck || own->finished > stuck->finished ? own : stuck;
        usual = lead ? usual : own; /* Boyer and Moore's vote for the operation that most are in */
        lead += strcmp(own->operation, usual->operation) ? -1 : 1;
    }
    bool has_laggard = false;
    for (const struct standing_in_group *own = first; stuck && own < end; own++) {
        bool is_behind = own->entered <= stuck->finished;
        has_laggard |= is_behind;
        if (is_behind)
            ids_add(&stall->behind, own->rank);
        else if (waits(own) && lead && *own->operation && *usual->operation &&
                 own->finished == usual->finished && strcmp(own->operation, usual->operation) != 0)
            ids_add(&stall->mismatched, own->rank);
    }
    if (stuck && (has_laggard || !stall->is_telling) &&
        (*stuck->operation || !*stall->telling.operation))
        stall->telling =
            usual && usual->finished == stuck->finished && *usual->operation ? *usual : *stuck;
    stall->is_telling |= has_laggard;
}

static struct stall examine_groups(const struct clues *clues)
{
    struct stall stall = {0};
    size_t count = (size_t)clues->standing_count;
    struct standing_in_group *all = duplicate(clues->standings, count, sizeof *all), *end = all;
    qsort(all, count, sizeof *all, by_group);
    for (struct standing_in_group *first = all; first < all + count; first = end) {
        while (end < all + count && strcmp(end->group, first->group) == 0)
            end++;
        examine_group(&stall, first, end);
    }
    free(all);
    return stall;
}

static void add_unless_in(struct ids *out, const struct ids *ranks, const struct ids *excused)
{
    for (int i = 0; i < ranks->count; i++)
        if (!ids_contain(excused, ranks->items[i]))
            ids_add(out, ranks->items[i]);
}

/* Gives what the culprits did, in the order of how sure that is. */
static const char *name_culprits(struct ids *culprits, const struct stall *stall,
                                 const struct clues *clues, int size)
{
    add_unless_in(culprits, &stall->behind, &stall->waiting);
    if (!culprits->count)
        add_unless_in(culprits, &stall->awaited, &stall->waiting);
    if (culprits->count)
        return "never arrived";
    for (int rank = 0; 2 * clues->heard.count > size && rank < size; rank++)
        if (!ids_contain(&clues->heard, rank))
            ids_add(culprits, rank);
    if (culprits->count)
        return "said nothing, and so probably never arrived";
    ids_add_all(culprits, stall->mismatched.count ? &stall->mismatched : &stall->behind);
    return stall->mismatched.count ? "called another operation" : "went to wait in another group";
}

static void find_stall(const struct model *model, const struct job *job, struct finding finding,
                       struct findings *found)
{
    const struct clues *clues = &model->clues;
    struct stall stall = examine_groups(clues);
    int size = MAX(MAX(clues->size, job ? job->rank_count : 0),
                   clues->heard.items[clues->heard.count - 1] + 1);
    const char *deed = name_culprits(&finding.ranks, &stall, clues, size);
    struct buffer text = {0};
    for (int i = 0; job && i < finding.ranks.count && finding.hosts.count < 64; i++)
        if (finding.ranks.items[i] < job->rank_count &&
            job->ranks[finding.ranks.items[i]].host >= 0)
            strings_add_once(&finding.hosts,
                             model->hosts[job->ranks[finding.ranks.items[i]].host].name);
    if (finding.ranks.count) {
        ids_describe(&text, "rank", &finding.ranks);
        buffer_printf(&text, " %s: ", deed);
    }
    ids_describe(&text, "rank", &stall.waiting);
    buffer_printf(&text, " waited in %s",
                  *stall.telling.operation ? stall.telling.operation : "a collective");
    if (!isnan(finding.sequence = stall.telling.finished + 1))
        buffer_printf(&text, " number %.0f", finding.sequence);
    buffer_printf(&text, "%s%s", *stall.telling.group ? " of group " : "", stall.telling.group);
    finding.critical = true;
    finding.summary = buffer_release(&text);
    finding.operation = *stall.telling.operation ? duplicate_text(stall.telling.operation) : NULL;
    finding.advice = duplicate_text(
        finding.ranks.count
            ? "look at that process: its log, its stack and its host"
            : "no rank is seen to be behind: check the links, and any rank that said nothing");
    strings_addf(&finding.evidence, "by %s, from %d of %d ranks", clues->source, clues->heard.count,
                 size);
    if (stall.waiting.count)
        findings_add(found, finding);
    else
        finding_free(&finding);
    struct ids *sets[] = {&stall.waiting, &stall.behind, &stall.mismatched, &stall.awaited};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        ids_free(sets[i]);
}

void find_in_clues(const struct model *model, struct findings *found)
{
    const struct job *job = model_job(model, model->clues.job_id);
    int live = 0, before = found->count;
    for (int j = 0; !model->clues.job_id && j < model->job_count; j++)
        if (!model->jobs[j]->stored)
            job = live++ ? NULL : model->jobs[j]; /* with several, the log could be any one's */
    struct finding finding = finding_new(FINDING_HANG);
    finding.job_id = job ? job->id : INT32_MAX;
    find_slowdown(&model->clues, finding, found);
    if (model->clues.standing_count)
        find_stall(model, job, finding, found);
    for (int i = before; job && i < found->count; i++)
        found->items[i].job = duplicate_text(job->name);
}
