/*
 * Each rail plays a round-robin tournament, of which a few rounds are enough. Then ports that never
 * did well meet ports that did, and slow pairs run again: first all at once, and then one at a
 * time, since pairs that share an uplink slow each other. The number of rounds is bounded
 * throughout.
 */
#include "analysis/checks/loads.h"

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { PARTNERS = 3, RETESTS = 3, SOLOS = 4 };
/* Healthy ports lie within 10% of each other, and a lost lane or PCIe generation costs half. */
static const double SLOW = 0.7;

double load_least(double typical)
{
    return SLOW * typical;
}

bool load_is_slow(const struct load_standing *standing, double bandwidth)
{
    return bandwidth < load_least(standing->typical);
}

struct rail_figures {
    double typical, nominal;
    enum port_kind kind;
};

static struct rail_figures figures_of(const struct model *model, const struct ids *rail,
                                      const struct load_standing *standings)
{
    double *bests = NEW(double, 2 * (size_t)rail->count), *rates = NEW(double, (size_t)rail->count);
    size_t best_count = 0, rate_count = 0;
    struct rail_figures figures = {0};
    for (int i = 0; i < rail->count; i++) {
        const struct port *port = port_find(model, rail->items[i]);
        best_count += stats_known(bests + best_count, standings[port->position].swept, 2);
        rate_count += stats_known(rates + rate_count, &standings[port->position].nominal, 1);
        figures.kind = port->kind;
    }
    figures.typical = stats_upper_median(bests, best_count);
    figures.nominal = stats_upper_median(rates, rate_count);
    free(bests);
    free(rates);
    return figures;
}

/* A small cluster has one switch for each rail, so a rail is held to those of its nominal rate. */
static void find_typical(const struct model *model, struct load_standing *standings)
{
    const struct ids *rails = model->ports->rails;
    struct rail_figures figures[RAILS];
    for (int r = 0; r < RAILS; r++)
        figures[r] = figures_of(model, &rails[r], standings);
    for (int r = 0; r < RAILS; r++) {
        double alike[RAILS];
        size_t count = 0;
        for (int other = 0; other < RAILS; other++)
            if (figures[other].kind == figures[r].kind && figures[other].typical > 0 &&
                figures[other].nominal == figures[r].nominal)
                alike[count++] = figures[other].typical;
        /* Where nothing at all gets through, the ports are not cabled to each other. */
        double typical = figures[r].typical > 0
                             ? fmax(figures[r].typical, stats_upper_median(alike, count))
                             : NAN;
        for (int i = 0; i < rails[r].count; i++) {
            struct load_standing *own = &standings[port_find(model, rails[r].items[i])->position];
            own->typical = typical;
            own->of_rail = figures[r].typical;
        }
    }
}

static void note_run(struct load_standing *ends[2], const struct port_path *path)
{
    for (int role = 0; role < 2; role++) {
        ends[role]->best[role] = fmax(ends[role]->best[role], path->bandwidth);
        ends[role]->swept[role] = fmax(ends[role]->swept[role], path->swept);
    }
}

static void note_partners(struct load_standing *ends[2], const struct port_path *path)
{
    (void)path;
    for (int role = 0; role < 2; role++)
        ends[role]->good_partners[role] +=
            ends[!role]->best[!role] >= load_least(ends[!role]->of_rail);
}

static void visit_runs(const struct model *model, struct load_standing *standings,
                       void (*visit)(struct load_standing *ends[2], const struct port_path *path))
{
    const struct channel *channel = ports_channel(model);
    for (int i = 0; i < channel->size; i++) {
        const struct port *from = channel->ports[i];
        for (int k = 0; k < from->path_count; k++) {
            const struct port *to = port_path_end(model, from, &from->paths[k]);
            if (to)
                visit((struct load_standing *[]){&standings[i], &standings[to->position]},
                      &from->paths[k]);
        }
    }
}

struct load_standing *load_standings(const struct model *model)
{
    const struct channel *channel = ports_channel(model);
    struct load_standing *standings = NEW(struct load_standing, (size_t)channel->size);
    for (int i = 0; i < channel->size; i++)
        standings[i] = (struct load_standing){
            {NAN, NAN},
            {NAN, NAN},
            .nominal = part_value(port_part(model, channel->ports[i]), METRIC_RATE) / 8};
    visit_runs(model, standings, note_run);
    find_typical(model, standings);
    visit_runs(model, standings, note_partners);
    return standings;
}

static bool is_free(const struct model *model, const struct load_round *round,
                    const struct port *port)
{
    const struct part *part = port_part(model, port);
    return !round->partners[port_id(port)] && port_is_heard(model, port) &&
           !(part && part->is_repeat);
}

static bool pair_up(const struct model *model, struct load_round *round, const struct port *a,
                    const struct port *b)
{
    if (a->host == b->host || !is_free(model, round, a) || !is_free(model, round, b))
        return false;
    round->partners[port_id(a)] = 1 + port_id(b);
    round->partners[port_id(b)] = 1 + port_id(a);
    return true;
}

/* In an odd number, each round leaves one out. */
static int sweeps_of(int ports, bool all_pairs)
{
    int whole = ports < 2 ? 0 : (ports - 1) | 1;
    return all_pairs ? whole : MIN(whole, PARTNERS + ports % 2);
}

int load_sweeps(const struct model *model, const struct load_plan *plan)
{
    int most = 0;
    for (int r = 0; r < RAILS; r++)
        most = MAX(most, sweeps_of(model->ports->rails[r].count, plan->all_pairs));
    return most;
}

/* The circle method: two places meet where they add up to the round, and the last fills the gap. */
static void sweep_rail(const struct model *model, const struct load_plan *plan,
                       struct load_round *round, const struct ids *rail)
{
    if (plan->sweeps >= sweeps_of(rail->count, plan->all_pairs))
        return;
    int circle = (rail->count - 1) | 1,
        sum = (int)((int64_t)plan->sweeps * stats_golden_step(circle) % circle);
    for (int i = 0; i < circle; i++) {
        int other = (sum - i + circle) % circle;
        other = other == i ? circle : other;
        if (i < other && other < rail->count)
            pair_up(model, round, port_find(model, rail->items[i]),
                    port_find(model, rail->items[other]));
    }
}

static bool is_good(const struct load_standing *standing)
{
    return fmin(standing->best[SENDING], standing->best[RECEIVING]) >=
           load_least(standing->typical);
}

static bool was_alone(const struct port *port)
{
    for (int k = 0; k < port->path_count; k++)
        if (port->paths[k].was_alone)
            return true;
    return false;
}

/* A good port that it has not met, or else one that it has. */
static bool retest_port(const struct model *model, struct load_round *round,
                        const struct load_standing *standings, const struct port *port)
{
    const struct ids *rail = &model->ports->rails[port->rail];
    int own = ids_place(rail, port_id(port));
    for (int i = 0; i < 2 * rail->count; i++) {
        const struct port *other =
            port_find(model, rail->items[(own + rail->count / 2 + i) % rail->count]);
        if (is_good(&standings[other->position]) &&
            (i >= rail->count || !port_path_find(port, port_id(other))) &&
            pair_up(model, round, port, other))
            return true;
    }
    return false;
}

/* At first ports go without the pairs, whose load could make them unlucky again. */
static bool retest(const struct model *model, struct load_round *round, bool is_early)
{
    const struct channel *channel = ports_channel(model);
    struct load_standing *standings = load_standings(model);
    bool has_any = false, is_alone = round->kind == ROUND_ALONE;
    for (int i = 0; i < channel->size && !(has_any && is_alone); i++)
        if (!is_good(&standings[i]) && standings[i].typical > 0 &&
            !(is_alone && was_alone(channel->ports[i])))
            has_any |= retest_port(model, round, standings, channel->ports[i]);
    for (int i = 0, count = has_any && is_early ? 0 : channel->size; i < count; i++) {
        const struct port *from = channel->ports[i];
        for (int k = 0; k < from->path_count && !(has_any && is_alone); k++) {
            const struct port_path *path = &from->paths[k];
            const struct port *to = port_path_end(model, from, path);
            if (to && load_is_slow(&standings[i], path->bandwidth) && !path->was_alone &&
                (model->ports->rails[from->rail].count == 2 ||
                 (is_good(&standings[i]) && is_good(&standings[to->position]))))
                has_any |= pair_up(model, round, from, to);
        }
    }
    free(standings);
    return has_any;
}

bool load_next_round(const struct model *model, struct load_plan *plan, struct load_round *round)
{
    if (!ports_channel(model))
        return false;
    *round = (struct load_round){.partners = NEW(int, (size_t)model->host_count *HOST_PORTS)};
    if (plan->sweeps < load_sweeps(model, plan)) {
        for (int r = 0; r < RAILS; r++)
            sweep_rail(model, plan, round, &model->ports->rails[r]);
        plan->sweeps++;
        return true;
    }
    round->kind = plan->retests++ < RETESTS ? ROUND_RETEST : ROUND_ALONE;
    if (plan->retests <= RETESTS + (plan->all_pairs ? 16 * SOLOS : SOLOS) &&
        retest(model, round, plan->retests < RETESTS))
        return true;
    free(round->partners);
    return false;
}
