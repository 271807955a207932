/*
 * A hot column is a rank that sends late, and a hot row one that starts to wait early. Both
 * together, or either on paths between hosts alone, is the rank's own port. All the ranks of a
 * host with one pattern are one cause.
 */
#include "analysis/rules/method/fit.h"

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

struct hot_line {
    enum shape shape;
    double excess, usual, strength; /* the strength is 0 for a member with no evidence */
};

static double usual_for(const struct fit *fit, enum line line, int member)
{
    bool across = fit_main_effect(fit, line, member) == &fit->effects[line][SIDE_ACROSS][member];
    bool in_second_host = fit->topology->host_count == 2 && fit->topology->host_of[member] == 1;
    bool back = fit->topology->host_count == 2 && in_second_host == (line == LINE_ROW);
    return fit->level[!across ? PATH_INSIDE : back ? PATH_BACK : PATH_ACROSS];
}

static double strength_of(const struct fit *fit, enum line line, int member)
{
    int cells = fit->effects[line][SIDE_INSIDE][member].cells +
                fit->effects[line][SIDE_ACROSS][member].cells;
    return cells < 2 ? 0 : fit_main_effect(fit, line, member)->excess / fit->least_effect[line];
}

/* A rank that is late or early is so for its neighbours too, and the opposite line turns cold. */
static bool is_only_across(const struct fit *fit, enum line line, int member)
{
    const struct effect *inside = &fit->effects[line][SIDE_INSIDE][member];
    const struct effect *across = &fit->effects[line][SIDE_ACROSS][member];
    const struct effect *opposite = &fit->effects[!line][SIDE_ACROSS][member];
    return inside->cells >= 2 && across->cells >= 2 && opposite->cells >= 2 &&
           inside->excess < 0.15 * across->excess && inside->excess < fit->level[PATH_INSIDE] &&
           opposite->excess > -0.25 * fmin(across->excess, fit->unit) && across->excess > fit->unit;
}

static struct hot_line judge(const struct fit *fit, int member)
{
    double late = strength_of(fit, LINE_COLUMN, member), early = strength_of(fit, LINE_ROW, member);
    enum line line = late >= early ? LINE_COLUMN : LINE_ROW;
    struct hot_line verdict = {line == LINE_COLUMN ? PATTERN_LATE : PATTERN_EARLY,
                               fit_main_effect(fit, line, member)->excess,
                               usual_for(fit, line, member), fmax(late, early)};
    bool both = fmin(late, early) > 0.5 &&
                fit_main_effect(fit, !line, member)->excess > 0.3 * verdict.excess;
    if (both || is_only_across(fit, line, member))
        verdict.shape = PATTERN_PORT;
    return verdict;
}

/* Along a ring or a chain, a late rank makes each rank after it late in turn. */
static bool is_relaying(const struct fit *fit, int member, double excess)
{
    for (int j = 0; waits_has_row(fit->waits, member) && j < fit->waits->size; j++)
        if (j != member && waits_cell(fit->waits, member, j) -
                                   fit->level[topology_class(fit->topology, member, j)] >
                               excess / 2)
            return true;
    return false;
}

static void add_pattern(struct patterns *patterns, struct hot_line verdict, struct ids members)
{
    patterns_add(patterns,
                 (struct pattern){verdict.shape, members, .usual = verdict.usual,
                                  .excess = verdict.excess, .strength = verdict.strength});
}

/* Returns true where most of the host stands out, and the rest leans the same way. */
static bool add_whole_host(const struct ids *members, const struct hot_line *verdicts,
                           struct patterns *patterns)
{
    struct hot_line worst = verdicts[members->items[0]];
    int clear = 0, leaning = 0;
    for (int k = 0; k < members->count; k++)
        if (verdicts[members->items[k]].excess > worst.excess)
            worst = verdicts[members->items[k]];
    for (int k = 0; k < members->count; k++) {
        const struct hot_line *verdict = &verdicts[members->items[k]];
        clear += verdict->strength > 1;
        leaning += verdict->strength > 0.4 && verdict->excess > 0.25 * worst.excess;
    }
    if (members->count < 2 || 2 * clear < members->count || leaning < members->count)
        return false;
    /* A late host's ranks are not late for each other, which must not make them a port. */
    int votes[PATTERN_LINK] = {0};
    for (int k = 0; k < members->count; k++)
        votes[verdicts[members->items[k]].shape]++;
    if (votes[PATTERN_LATE] && votes[PATTERN_EARLY])
        return false;
    if (2 * votes[PATTERN_PORT] <= members->count)
        worst.shape = votes[PATTERN_LATE] ? PATTERN_LATE : PATTERN_EARLY;
    struct ids all = {0};
    ids_add_all(&all, members);
    add_pattern(patterns, worst, all);
    return true;
}

/* With two hosts, one being late shows as a hot direction and a cold one. */
static void judge_directions(const struct fit *fit, struct patterns *patterns)
{
    enum path_class slow = fit_slow_direction(fit);
    if (slow == PATH_INSIDE)
        return;
    const struct ids *senders = &fit->topology->members[slow == PATH_ACROSS];
    const struct ids *receivers = &fit->topology->members[slow != PATH_ACROSS];
    double other = fit->level[slow == PATH_ACROSS ? PATH_BACK : PATH_ACROSS];
    bool cold = other < 0.7 * fit->level[PATH_INSIDE] || senders->count + receivers->count == 2;
    struct pattern pattern = {cold ? PATTERN_LATE : PATTERN_LINK, .may_be_late_host = !cold};
    pattern.usual = fmax(other, fit->level[PATH_INSIDE]);
    pattern.excess = fit->level[slow] - pattern.usual;
    pattern.strength = fmax(1, pattern.excess / pattern.usual / fit->thresholds.host_pair);
    for (int k = 0; k < senders->count; k++) {
        double own = fit->effects[LINE_COLUMN][SIDE_ACROSS][senders->items[k]].excess;
        if (own > -0.7 * pattern.excess)
            ids_add(cold ? &pattern.members : &pattern.from, senders->items[k]);
    }
    if (!cold)
        ids_add_all(&pattern.to, receivers);
    if (pattern.members.count || pattern.from.count)
        patterns_add(patterns, pattern);
    else
        pattern_free(&pattern);
}

/* Two ranks have one cell each, and no third to say which of them is the odd one. */
static void judge_pair(const struct fit *fit, struct patterns *patterns)
{
    double forth = waits_at(fit->waits, 0, 1), back = waits_at(fit->waits, 1, 0);
    double usual = fmin(forth, back), excess = fabs(forth - back);
    double least = fmax(fit->thresholds.link, 2) * usual;
    if (!(usual > 0 && excess > least))
        return;
    struct ids late = {0};
    ids_add(&late, forth > back);
    add_pattern(patterns, (struct hot_line){PATTERN_LATE, excess, usual, excess / least}, late);
}

void find_slow_ranks(const struct fit *fit, struct patterns *patterns)
{
    const struct topology *topology = fit->topology;
    if (topology->size == 2) {
        judge_pair(fit, patterns);
        return;
    }
    struct hot_line *verdicts = NEW(struct hot_line, (size_t)topology->size);
    for (int member = 0; member < topology->size; member++) {
        struct hot_line *verdict = &verdicts[member];
        *verdict = judge(fit, member);
        if (fit->sparse && verdict->strength > 0.4 && is_relaying(fit, member, verdict->excess))
            verdict->strength = 0;
    }
    judge_directions(fit, patterns);
    int directions = patterns->count;
    for (int host = 0; host < topology->host_count; host++) {
        const struct ids *members = &topology->members[host];
        if (topology->host_count > 2 && add_whole_host(members, verdicts, patterns))
            continue;
        for (int k = 0; k < members->count; k++) {
            const struct hot_line *verdict = &verdicts[members->items[k]];
            /* A slow direction's cells are large, and so is their noise. */
            if (verdict->strength <= 1 || (directions && verdict->excess < 0.5 * verdict->usual))
                continue;
            struct ids one = {0};
            ids_add(&one, members->items[k]);
            add_pattern(patterns, *verdict, one);
        }
    }
    free(verdicts);
}
