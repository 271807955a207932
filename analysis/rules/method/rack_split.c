/*
 * Divisive clustering of hosts by their waits. A slow port or a late host adds to all of one host's
 * paths, so those effects are taken out first, as in neighbour joining. Hosts that are then still
 * much nearer to each other than to the rest are a rack, which may hold racks in turn. So it takes
 * two sets of two hosts: one host that is far from all others has a slow port.
 */
#include "analysis/rules/method/racks.h"

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { CELLS_A_PAIR = 4, LARGEST_BLOCK = 256 };
/* A boundary below this is within the thresholds of the fit, and needs no kind of its own. */
static const double FARTHER = 1.5, NEARER = 0.25;

struct distances {
    int hosts;
    /* A late host is waited for, and does not wait: only the lesser direction shows a boundary. */
    float *mean, *lesser;
    double least_excess, *scratch;
    uint8_t *of_host;
    int rack_count;
};

double median_wait(const struct matrix *waits, const struct topology *topology,
                   const struct ids *to, const struct ids *from, int most)
{
    double values[LARGEST_BLOCK];
    size_t count = 0;
    int64_t cells = (int64_t)to->count * from->count, tries = MIN(cells, MIN(most, LARGEST_BLOCK));
    for (int64_t k = 0; k < tries; k++) {
        int64_t cell = k * 1000003 % cells; /* a prime, so that it visits none twice */
        int row = to->items[cell % to->count], column = from->items[cell / to->count];
        if (topology->host_of[row] != topology->host_of[column])
            count += (values[count] = matrix_at(waits, row, column)) > 0;
    }
    return stats_lower_median(values, count);
}

static double median_between(struct distances *all, const float *of, const struct ids *a,
                             const struct ids *b)
{
    size_t count = 0;
    for (int i = 0; i < a->count; i++)
        for (int k = 0; k < b->count; k++)
            count += (all->scratch[count] = of[a->items[i] * all->hosts + b->items[k]]) > 0;
    return stats_upper_median(all->scratch, count);
}

static bool is_rack(struct distances *all, const struct ids *set, const struct ids *hosts)
{
    struct ids rest = {0};
    for (int i = 0; set->count > 1 && i < hosts->count; i++)
        if (!ids_contain(set, hosts->items[i]))
            ids_add(&rest, hosts->items[i]);
    double inner = median_between(all, all->lesser, set, set),
           outer = median_between(all, all->lesser, set, &rest);
    ids_free(&rest);
    return outer > FARTHER * inner && outer > inner + all->least_excess;
}

/* Each host joins the first set to most of which it is near. Returns the number of sets. */
static int gather_near(struct distances *all, const struct ids *hosts, struct ids *sets)
{
    double *own = NEW(double, (size_t)all->hosts);
    const int *end = hosts->items + hosts->count;
    size_t pairs = 0;
    int count = 0;
    for (int *a = hosts->items; a < end; a++)
        own[*a] = median_between(all, all->mean, &(struct ids){a, 1}, hosts);
    for (const int *a = hosts->items; a < end; a++)
        for (const int *b = hosts->items; b < a; b++)
            pairs +=
                !isnan(all->scratch[pairs] = own[*a] + own[*b] - all->mean[*a * all->hosts + *b]);
    double typical = stats_lower_median(all->scratch, pairs), margin = NEARER * fabs(typical);
    for (const int *a = hosts->items; a < end; a++) {
        int at = 0;
        for (int near = 0; at < count; at++, near = 0) {
            for (const int *b = sets[at].items; b < sets[at].items + sets[at].count; b++)
                near += all->mean[*a * all->hosts + *b] + margin <
                        fmin(own[*a] + own[*b] - typical, 0.95 * fmax(own[*a], own[*b]));
            if (2 * near >= sets[at].count)
                break;
        }
        count += at == count;
        ids_add(&sets[at], *a);
    }
    free(own);
    return count;
}

static void number_rack(struct distances *all, const struct ids *hosts)
{
    for (int i = 0; i < hosts->count; i++)
        all->of_host[hosts->items[i]] = (uint8_t)all->rack_count;
    all->rack_count++;
}

static void split(struct distances *all, const struct ids *hosts)
{
    struct ids *sets = NEW(struct ids, (size_t)hosts->count + 1), rest = {0};
    int count = hosts->count < 4 ? 0 : gather_near(all, hosts, sets), racks = 0;
    for (int i = 0; i < count; i++) {
        struct ids set = sets[i];
        if (is_rack(all, &set, hosts)) {
            sets[racks++] = set;
        } else {
            ids_add_all(&rest, &set);
            ids_free(&set);
        }
    }
    if (is_rack(all, &rest, hosts)) { /* most hosts are no nearer to each other than is typical */
        sets[racks++] = rest;
        rest = (struct ids){0};
    }
    if (racks < 2)
        number_rack(all, hosts);
    for (int i = 0; i < racks; ids_free(&sets[i++]))
        if (racks > 1)
            split(all, &sets[i]);
    for (int i = 0; racks > 1 && i < rest.count; i++)
        number_rack(all, &(struct ids){&rest.items[i], 1});
    ids_free(&rest);
    free(sets);
}

int racks_split(const struct topology *topology, struct rack_survey survey, uint8_t *of_host)
{
    int count = topology->host_count;
    size_t pairs = (size_t)count * (size_t)count;
    struct distances all = {count,
                            NEW(float, pairs),
                            NEW(float, pairs),
                            survey.least_excess,
                            NEW(double, pairs + 1),
                            of_host,
                            0};
    struct ids hosts = {0};
    for (int a = 0; a < count; a++) {
        ids_add(&hosts, a);
        for (int b = 0; b < a; b++) {
            const struct ids *one = &topology->members[a], *other = &topology->members[b];
            double forth = median_wait(survey.waits, topology, one, other, CELLS_A_PAIR),
                   back = median_wait(survey.waits, topology, other, one, CELLS_A_PAIR);
            all.lesser[a * count + b] = all.lesser[b * count + a] = (float)fmin(forth, back);
            all.mean[a * count + b] = all.mean[b * count + a] =
                (float)((fmin(forth, back) + fmax(forth, back)) / 2);
        }
    }
    split(&all, &hosts);
    ids_free(&hosts);
    free(all.mean);
    free(all.lesser);
    free(all.scratch);
    return all.rack_count > MOST_RACKS ? 1 : all.rack_count; /* then most paths are far alike */
}
