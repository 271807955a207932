/*
 * Paths between two racks are a kind of their own. A boundary is judged only against its own past,
 * both as it is and beside the paths within a rack, so neither its design nor a busier job is a
 * fault. One that was slow from the first window passes for design.
 */
#include "analysis/rules/method/racks.h"

#include <string.h>

#include "analysis/util/fold.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { MOST_HOSTS = 1024, CHEAP_HOSTS = 64, CELLS = 256, LEARNING_WINDOWS = 8, MOST_NAMED = 4 };
/* The median of a boundary's cells varies by about 5%. Levels within ANOTHER_KIND are one kind. */
static const double SLOWER = 1.3, ANOTHER_KIND = 1.4;

void racks_free(struct racks *racks)
{
    free(racks->of_host);
    free(racks->boundaries);
    memset(racks, 0, sizeof *racks);
}

static struct boundary boundary_of(const struct racks *racks, int host, int other)
{
    if (!racks->count || racks->of_host[host] == racks->of_host[other])
        return (struct boundary){0, 1, LEARNING_WINDOWS};
    return racks->boundaries[racks->of_host[host] * racks->count + racks->of_host[other]];
}

/* One host's view of the others is a cheap test of whether the known racks are all there are. */
static bool sees_more_racks(const struct racks *racks, const struct topology *topology,
                            const struct matrix *waits, int host)
{
    double *levels = NEW(double, (size_t)topology->host_count + 1);
    size_t count = 0;
    for (int other = 0; other < topology->host_count; other++) {
        const struct ids *own = &topology->members[host], *its = &topology->members[other];
        count += !isnan(levels[count] = (median_wait(waits, topology, own, its, 8) +
                                         median_wait(waits, topology, its, own, 8)) /
                                        boundary_of(racks, host, other).ratio);
    }
    bool is_uneven = count > 2 && stats_select(levels, count, count - 2) >
                                      ANOTHER_KIND * stats_select(levels, count, 0);
    free(levels);
    return is_uneven;
}

static void learn_racks(struct racks *racks, const struct channel *channel,
                        struct rack_survey survey)
{
    const struct topology *topology = &channel->topology;
    int hosts = topology->host_count, turn = (int)(channel->window_count % hosts);
    if ((hosts > CHEAP_HOSTS && !survey.is_early && channel->window_count % 8) ||
        !(sees_more_racks(racks, topology, survey.waits, turn) ||
          sees_more_racks(racks, topology, survey.waits, (turn + hosts / 2) % hosts)))
        return;
    struct racks found = {.host_count = hosts, .of_host = NEW(uint8_t, (size_t)hosts)};
    found.count = racks_split(topology, survey, found.of_host);
    if (found.count <= MAX(racks->count, 1)) {
        racks_free(&found);
        return;
    }
    found.boundaries = NEW(struct boundary, (size_t)found.count * (size_t)found.count);
    for (int a = 0; a < hosts; a++)
        for (int b = 0; b < hosts; b++)
            found.boundaries[found.of_host[a] * found.count + found.of_host[b]] =
                survey.is_early ? (struct boundary){0, 1, 0} : boundary_of(racks, a, b);
    racks_free(racks);
    *racks = found;
}

/* A lone host's paths take the nearest kind that racks have, so that its port can stand out. */
static enum path_class kind_for(struct racks *racks, double level, bool may_add)
{
    int best = PATH_ACROSS, path = PATH_BETWEEN_RACKS;
    for (; path < PATH_CLASSES && racks->levels[path] > 0; path++)
        if (fabs(log(level / racks->levels[path])) < fabs(log(level / racks->levels[best])))
            best = path;
    if (may_add && path < PATH_CLASSES && level > ANOTHER_KIND * racks->levels[PATH_ACROSS] &&
        fabs(log(level / racks->levels[best])) > log(ANOTHER_KIND))
        racks->levels[best = path] = level;
    return (enum path_class)best;
}

/* The slow boundaries of one rack are one cause: its uplink. */
static void add_slower(struct patterns *slower, const struct ids *one, const struct ids *other,
                       double usual, double level)
{
    for (struct pattern *known = slower->items; known && known < slower->items + slower->count;
         known++) {
        if (ids_equal(&known->to, one) || ids_equal(&known->to, other)) {
            struct ids shared = known->to;
            known->to = known->from;
            known->from = shared;
        }
        if (ids_equal(&known->from, one) || ids_equal(&known->from, other)) {
            ids_add_all(&known->to, ids_equal(&known->from, one) ? other : one);
            return;
        }
    }
    struct pattern pattern = {PATTERN_LINK,
                              .usual = usual,
                              .excess = level - usual,
                              .strength = level / usual / SLOWER,
                              .both_ways = true,
                              .is_boundary = true};
    ids_add_all(&pattern.from, one);
    ids_add_all(&pattern.to, other);
    patterns_add(slower, pattern);
}

static void note_racks(struct strings *notes, const struct channel *channel,
                       const struct ids *members, int count, double farthest)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s%s%s: the hosts lie in %d sets, as in racks (",
                  channel->job ? channel->job->name : "", channel->job ? ", " : "", channel->name,
                  count);
    for (int r = 0; r < MIN(count, MOST_NAMED); r++) {
        struct strings names = {0};
        struct ids ranks = {0};
        for (const int *member = members[r].items; member < members[r].items + members[r].count;
             member++) {
            ids_add(&ranks, channel->ranks[*member]);
            if (topology_name_of(&channel->topology, *member))
                strings_add_once(&names, topology_name_of(&channel->topology, *member));
        }
        buffer_printf(&text, "%s", r ? "; " : "");
        if (names.count)
            fold_names(&text, &names, 60);
        else
            ids_describe(&text, channel->noun, &ranks);
        strings_free(&names);
        ids_free(&ranks);
    }
    buffer_printf(&text,
                  "%s). Paths between them have taken up to %s times as long as those within from "
                  "the start, which is taken for the network's design",
                  count > MOST_NAMED ? "; ..." : "", phrase_times(farthest).text);
    strings_take(notes, &text);
}

void racks_judge(struct racks *racks, struct channel *channel, struct rack_survey survey,
                 struct patterns *slower, struct strings *notes)
{
    struct topology *topology = &channel->topology;
    if (racks->host_count != topology->host_count)
        racks_free(racks);
    if (topology->host_count >= 4 && topology->host_count <= MOST_HOSTS)
        learn_racks(racks, channel, survey);
    topology_set_racks(topology, racks->count);
    if (!racks->count)
        return;
    struct ids members[MOST_RACKS] = {0};
    int count = racks->count, hosts[MOST_RACKS] = {0}, largest = 0;
    for (int host = 0; host < racks->host_count; host++) {
        int rack = topology->rack_of[host] = racks->of_host[host];
        ids_add_all(&members[rack], &topology->members[host]);
        largest = ++hosts[rack] > hosts[largest] ? rack : largest;
    }
    memset(racks->levels, 0, sizeof racks->levels);
    double inner = racks->levels[PATH_ACROSS] =
               median_wait(survey.waits, topology, &members[largest], &members[largest], CELLS),
           farthest = 0;
    for (int pair = 0; pair < 2 * count * count; pair++) { /* racks first, and then lone hosts */
        int a = pair / count % count, b = pair % count;
        bool are_racks = hosts[a] > 1 && hosts[b] > 1;
        if (a > b || are_racks != (pair < count * count))
            continue;
        double level = fmin(median_wait(survey.waits, topology, &members[a], &members[b], CELLS),
                            median_wait(survey.waits, topology, &members[b], &members[a], CELLS));
        enum path_class path = a == b ? PATH_ACROSS : kind_for(racks, level, are_racks);
        topology->rack_paths[a * count + b] = topology->rack_paths[b * count + a] = (uint8_t)path;
        struct boundary *boundary = &racks->boundaries[a * count + b];
        double usual = fmax(boundary->level, boundary->ratio * inner);
        if (a == b || !(level / inner > 0))
            continue;
        if (boundary->windows && level > SLOWER * usual && level > usual + survey.least_excess) {
            if (are_racks)
                add_slower(slower, &members[a], &members[b], usual, level);
        } else if (boundary->windows < LEARNING_WINDOWS) {
            boundary->level += (level - boundary->level) / ++boundary->windows;
            boundary->ratio += (level / inner - boundary->ratio) / boundary->windows;
            racks->boundaries[b * count + a] = *boundary;
        }
        if (are_racks && path >= PATH_BETWEEN_RACKS)
            channel->usual[path] = fmin(level, boundary->ratio * inner);
        farthest = are_racks ? fmax(farthest, boundary->ratio) : farthest;
    }
    if (farthest > ANOTHER_KIND)
        note_racks(notes, channel, members, count, farthest);
    while (count)
        ids_free(&members[--count]);
}
