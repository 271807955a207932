/*
 * Two tests, of which one must be sure. Steady lateness is a likelihood-ratio test over every
 * possible start. Lateness that comes in bursts is a Poisson test of how many a member has against
 * how many the others have. Both leave out one pause, such as a checkpoint. The noise is the median
 * member's Allan deviation, which a slow member, or the moment that it turns slow, does not move.
 */
#include "analysis/rules/method/ledger.h"

#include <math.h>

#include "analysis/util/stats.h"
#include "probes/common/basics.h"
#include "probes/common/memory.h"

static const double ALLOWANCE = 0.006; /* of lateness, which healthy ranks have for good */
static const double ODDS = 30000;      /* against chance, for each member */
/* Until a few windows have been seen, the noise is taken to be that of a restless job. */
static const double FIRST_NOISE = 0.045, FIRST_WEIGHT = 3;
static const double LEAST_BURST = 0.12, MOST_BURST = 0.4, BURST_JITTERS = 4;
static const double BURSTS_BY_CHANCE = 0.004;
enum { BLOCK = 3, PAUSE_WINDOWS = 2, FEWEST_BURSTS = 3, QUIET_TO_END = 3 };

int ledger_length(const struct ledger *ledger)
{
    return (int)MIN(ledger->windows, LEDGER_WINDOWS);
}

static size_t slot_of(const struct ledger *ledger, int age)
{
    return (size_t)(ledger->windows - 1 - age) % LEDGER_WINDOWS;
}

double ledger_seconds(const struct ledger *ledger, int age)
{
    return ledger->seconds[slot_of(ledger, age)];
}

double ledger_at(const struct ledger *ledger, int member, int age)
{
    return ledger->lateness[(size_t)member * LEDGER_WINDOWS + slot_of(ledger, age)];
}

/* The mean of the middle half is as robust as the median, and less coarse where values are counts.
 */
static double typical_of(double *values, size_t count)
{
    if (count < 4)
        return stats_upper_median(values, count);
    double low = stats_select(values, count, count / 4),
           high = stats_select(values, count, count - 1 - count / 4), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += fmin(fmax(values[i], low), high);
    size_t outer = count / 4;
    return (sum - (double)outer * (low + high)) / (double)(count - 2 * outer);
}

void ledger_add(struct ledger *ledger, int size, const double *waiting, double seconds)
{
    if (!ledger->size) {
        ledger->size = size;
        ledger->lateness = NEW(float, (size_t)size *LEDGER_WINDOWS);
        ledger->blamed_from = NEW(int64_t, (size_t)size);
    }
    double *known = NEW(double, (size_t)size);
    size_t count = stats_known(known, waiting, (size_t)size);
    double both = count == 2 ? known[0] + known[1] : NAN, typical = typical_of(known, count);
    free(known);
    ledger->windows++;
    ledger->seconds[slot_of(ledger, 0)] = (float)seconds;
    for (int i = 0; i < size; i++)
        ledger->lateness[(size_t)i * LEDGER_WINDOWS + slot_of(ledger, 0)] =
            (float)((count > 2 ? typical : both - waiting[i]) - waiting[i]);
}

void ledger_cap(struct ledger *ledger, int member, double most)
{
    if (ledger_at(ledger, member, 0) > most)
        ledger->lateness[(size_t)member * LEDGER_WINDOWS + slot_of(ledger, 0)] = (float)most;
}

struct ledger ledger_of_pairs(const struct ledger *ledger)
{
    struct ledger pairs = *ledger;
    size_t size = (size_t)ledger->size;
    pairs.lateness = NEW(float, size *LEDGER_WINDOWS);
    pairs.blamed_from = duplicate(ledger->blamed_from, size, sizeof *pairs.blamed_from);
    for (size_t at = 0; at < size * LEDGER_WINDOWS; at++)
        pairs.lateness[at] = ledger->lateness[at] - ledger->lateness[at ^ LEDGER_WINDOWS];
    return pairs;
}

static double clipped(double value, double most)
{
    return value > most ? most : value < -most ? -most : value;
}

/* Of sums of `block` windows, for one window. */
static double allan_variance(const double *values, int count, int block)
{
    double sum = 0;
    int pairs = 0;
    for (int at = 0; at + 2 * block <= count; at++, pairs++) {
        double step = 0;
        for (int i = 0; i < block; i++)
            step += values[at + i] - values[at + block + i];
        sum += step * step;
    }
    return pairs ? sum / (2 * block * pairs) : NAN;
}

static double pooled(double *variances, size_t count, int windows)
{
    count = stats_known(variances, variances, count);
    double weight = count > 1 ? (double)(count - 1) * (windows - 1) : 0;
    double measured = weight ? stats_upper_median(variances, count) : 0;
    return sqrt((weight * measured + FIRST_WEIGHT * FIRST_NOISE * FIRST_NOISE) /
                (weight + FIRST_WEIGHT));
}

/* Bursts in windows that follow each other are one. */
static int count_bursts(const struct ledger *ledger, int member, int windows)
{
    int bursts = 0;
    for (int age = 0, was = false, is; age < windows; age++, was = is) {
        is = ledger_at(ledger, member, age) > ledger->burst;
        bursts += is && !was;
    }
    return bursts;
}

void ledger_measure_noise(struct ledger *ledger, double grain)
{
    size_t size = (size_t)ledger->size;
    int length = ledger_length(ledger);
    double *single = NEW(double, size), *summed = NEW(double, size);
    for (int member = 0; member < ledger->size; member++) {
        double values[LEDGER_WINDOWS];
        int count = 0;
        for (int age = 0; age < length; age++)
            count += !isnan(values[count] = clipped(ledger_at(ledger, member, age), MOST_BURST));
        single[member] = allan_variance(values, count, 1);
        summed[member] = count < 3 * BLOCK ? single[member] : allan_variance(values, count, BLOCK);
    }
    ledger->jitter = fmax(pooled(single, size, length), grain);
    ledger->noise = fmax(fmax(pooled(summed, size, length), 0.7 * ledger->jitter), grain);
    ledger->burst = fmin(fmax(BURST_JITTERS * ledger->jitter, LEAST_BURST), MOST_BURST);
    ledger->sure = sqrt(2 * log(ODDS * ledger->size));
    ledger->bursts = 0;
    for (int member = 0; member < ledger->size; member++)
        ledger->bursts += count_bursts(ledger, member, length);
    free(single);
    free(summed);
}

/* By time, and without the longest pause: the costliest two windows running, if they stand out. */
static void price(const struct ledger *ledger, int member, struct lateness *late)
{
    double lost = 0, pause = 0, paused = 0, newer = 0, newer_seconds = 0;
    for (int age = 0; age < late->windows; age++) {
        double seconds = ledger_seconds(ledger, age),
               own = ledger_at(ledger, member, age) * seconds;
        if (isnan(own))
            continue;
        lost += own;
        late->seconds += seconds;
        if (own + newer > pause) {
            pause = own + newer;
            paused = seconds + newer_seconds;
        }
        newer = own;
        newer_seconds = seconds;
    }
    double rest = late->seconds > paused ? (lost - pause) / (late->seconds - paused) : INFINITY;
    late->share = lost / late->seconds;
    if (late->share > 2 * rest)
        late->share = rest;
}

static struct lateness weigh_steady(const struct ledger *ledger, int member, int length)
{
    struct lateness best = {0};
    double sum = 0, most = fmax(ledger->burst, 1.2 * ledger->sure * ledger->noise) + ALLOWANCE;
    /* Timings as watching begins hold a pause in one window, and samples are never this sure. */
    int excused = (int)MIN(PAUSE_WINDOWS, ledger->windows - 1), counted = 0;
    for (int age = 0; age < length; age++) {
        double value = ledger_at(ledger, member, age);
        if (isnan(value) || (value > ledger->burst && excused-- > 0))
            continue;
        sum += clipped(value, most) - ALLOWANCE;
        double error = ledger->noise / sqrt(++counted),
               strength = sum / counted / error / ledger->sure;
        if (strength > best.strength && age >= MIN(PAUSE_WINDOWS, ledger->windows - 1) &&
            length > 1)
            best = (struct lateness){.error = error, .windows = age + 1, .strength = strength};
    }
    return best;
}

static double poisson_tail(double mean, int count)
{
    double term = exp(-mean);
    for (int i = 1; i <= count; i++)
        term *= mean / i;
    return count + 1 > mean ? term / (1 - mean / (count + 1)) : 1;
}

static struct lateness weigh_bursts(const struct ledger *ledger, int member, int length)
{
    int own = count_bursts(ledger, member, length), oldest = length - 1;
    if (own < FEWEST_BURSTS)
        return (struct lateness){0};
    double others = (ledger->bursts - own + 0.5) / (ledger->size - 1);
    while (!(ledger_at(ledger, member, oldest) > ledger->burst))
        oldest--;
    int windows = MIN(oldest + 1 + oldest / own / 2, length);
    return (struct lateness){.error = ledger->noise / sqrt(windows),
                             .windows = windows,
                             .bursts = own,
                             .strength = log(poisson_tail(others, own)) /
                                         log(BURSTS_BY_CHANCE / ledger->size)};
}

/* It has been on time for much longer than it ever was while it was late. */
static bool has_ended(const struct ledger *ledger, int member, const struct lateness *late)
{
    int quiet = -1, gap = 0, longest = 0;
    for (int age = 0; age < late->windows; age++) {
        if (!(ledger_at(ledger, member, age) > (late->bursts ? ledger->burst : late->share / 2))) {
            gap++;
            continue;
        }
        longest = quiet < 0 ? 0 : MAX(longest, gap);
        quiet = quiet < 0 ? gap : quiet;
        gap = 0;
    }
    double faint = ledger->jitter / late->share;
    return quiet >=
           QUIET_TO_END + 2 * longest + (late->bursts ? 0 : (int)fmin(8 * faint * faint, 64));
}

struct lateness ledger_weigh(const struct ledger *ledger, int member)
{
    int length = (int)MIN(ledger->windows - ledger->blamed_from[member], LEDGER_WINDOWS);
    struct lateness steady = weigh_steady(ledger, member, length),
                    bursts = weigh_bursts(ledger, member, length);
    int above = 0;
    for (int age = 0; age < bursts.windows; age++)
        above += ledger_at(ledger, member, age) > ledger->burst / 3;
    bool is_steady = 4 * above > 3 * bursts.windows;
    struct lateness late =
        bursts.strength > (is_steady ? steady.strength : fmin(steady.strength, 1)) ? bursts
                                                                                   : steady;
    late.bursts = is_steady ? 0 : late.bursts;
    if (late.windows) {
        price(ledger, member, &late);
        late.has_ended = late.share > 0 && has_ended(ledger, member, &late);
    }
    return late;
}

double ledger_mean(const struct ledger *ledger, int member, int windows)
{
    double lost = 0, all = 0;
    for (int age = 0; age < windows; age++) {
        double seconds = ledger_seconds(ledger, age), own = ledger_at(ledger, member, age);
        lost += isnan(own) ? 0 : own * seconds;
        all += isnan(own) ? 0 : seconds;
    }
    return lost / all;
}

double ledger_least_seen(const struct ledger *ledger)
{
    double steady = ALLOWANCE + (ledger->sure + 1) * ledger->noise / sqrt(ledger_length(ledger));
    int counted = MAX(ledger_length(ledger) - PAUSE_WINDOWS, 1);
    return steady < ledger->burst ? steady
                                  : ALLOWANCE + (ledger->sure + 1) * ledger->noise / sqrt(counted);
}

void ledger_free(struct ledger *ledger)
{
    free(ledger->lateness);
    free(ledger->blamed_from);
    *ledger = (struct ledger){0};
}
