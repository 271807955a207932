/*
 * No node may read the switches' wiring without root, so causes are inferred. Ports that fail alike
 * on one host share that host. Three or more that fail alike on one rail, or on whole hosts,
 * probably share a switch. Bad pairs that share ports are one boundary, and many that share none
 * point at the spines, which is held against no host.
 */
#include "analysis/rules/port_faults.h"

#include <stdio.h>

#include "analysis/util/fold.h"
#include "probes/common/memory.h"

enum { SWITCH_PORTS = 3, MOST_BOUNDARIES = 8, MOST_FINDINGS = 64 };
static const double ALIKE = 3; /* times, between sizes */

struct grouping {
    struct inquiry *inquiry;
    const struct model *model;
    const struct channel *channel;
    int windows_to_start;
};

struct port_fault *port_fault_add(struct port_faults *faults, const struct port *port,
                                  const struct port *peer)
{
    PUSH(faults->items, faults->count,
         (struct port_fault){port, peer, .ratio = NAN, .excess = NAN, .loss = NAN});
    return &faults->items[faults->count - 1];
}

/* `ports` are ids, and so in order of host. */
static void blame(const struct model *model, struct finding *finding, struct ids *hosts,
                  const struct ids *ports)
{
    for (int i = 0; i < ports->count; i++) {
        const struct port *port = port_find(model, ports->items[i]);
        strings_add(&finding->ports, port->label);
        if (hosts)
            ids_add(hosts, port->host);
        if (!i || port->host != ports->items[i - 1] / HOST_PORTS)
            strings_add_once(&finding->hosts, model->hosts[port->host].name);
    }
}

/* "node3/mlx5_2", or "node[1-32]/mlx5_2". */
static void describe(struct buffer *out, const struct model *model, const struct ids *ports)
{
    struct strings hosts = {0}, names = {0};
    for (int i = 0; i < ports->count; i++) {
        const struct port *port = port_find(model, ports->items[i]);
        strings_add_once(&names, port->name);
        if (!i || port->host != ports->items[i - 1] / HOST_PORTS)
            strings_add(&hosts, model->hosts[port->host].name);
    }
    fold_names(out, &hosts, 80);
    buffer_printf(out, "/");
    fold_names(out, &names, 60);
    strings_free(&hosts);
    strings_free(&names);
}

static void suspect(const struct grouping *grouping, struct finding finding,
                    const struct port_fault *typical, struct buffer *summary, const char *advice)
{
    finding.ratio = typical->ratio;
    finding.excess = typical->excess;
    finding.loss = typical->loss;
    finding.critical = typical->critical;
    finding.summary = buffer_release(summary);
    finding.advice = duplicate_text(advice);
    if (*typical->evidence)
        strings_add(&finding.evidence, typical->evidence);
    if (grouping->inquiry->suspect_count < MOST_FINDINGS)
        inquiry_suspect(grouping->inquiry, finding)->windows_to_start = grouping->windows_to_start;
    else
        finding_free(&finding);
}

/* Those of `faults` whose key is `key`; it takes them, where they are at least `least`. */
static void report_ports(const struct grouping *grouping, const struct port_fault *faults,
                         int *keys, int count, int key, int least)
{
    struct ids ports = {0}, places = {0};
    for (int i = 0; i < count; i++)
        if (keys[i] == key)
            ids_add(&places, i);
    for (int i = 0; places.count >= least && i < places.count; i++) {
        ids_add(&ports, port_id(faults[places.items[i]].port));
        keys[places.items[i]] = -1;
    }
    if (ports.count) {
        const struct port_fault *typical = &faults[places.items[places.count / 2]];
        struct finding finding = finding_on(grouping->channel, FINDING_COMM_SLOW);
        struct buffer text = {0};
        blame(grouping->model, &finding, NULL, &ports);
        bool is_switch = finding.hosts.count > 1;
        if (ports.count > 1)
            buffer_printf(&text, "each of the %d ports ", ports.count);
        else
            buffer_printf(&text, "port ");
        describe(&text, grouping->model, &ports);
        buffer_printf(&text, " %s%s", typical->what,
                      is_switch ? ": they probably share a switch" : "");
        suspect(grouping, finding, typical, &text,
                is_switch ? "check the switch that these ports are cabled to, and its uplinks"
                : ports.count > 1
                    ? "check this host's adapters, their PCIe links and the switch that they share"
                    : "check this port's cable, optics and switch port");
    }
    ids_free(&ports);
    ids_free(&places);
}

/* These fail alike. Each pass gives them keys, and takes the sets that have one key. */
static void group_ports(const struct grouping *grouping, const struct port_fault *faults, int count)
{
    enum { WHOLE_HOSTS, ONE_RAIL, ONE_HOST, PASSES };
    const struct topology *topology = &grouping->channel->topology;
    int *keys = NEW(int, (size_t)count), *bad = NEW(int, (size_t)topology->host_count);
    for (int i = 0; i < count; i++)
        bad[topology->host_of[faults[i].port->position]]++;
    int whole_hosts = 0;
    for (int h = 0; h < topology->host_count; h++)
        whole_hosts += bad[h] > 1 && bad[h] == topology->members[h].count;
    for (int pass = 0; pass < PASSES; pass++) {
        struct ids distinct = {0};
        for (int i = 0; i < count; i++) {
            int host = topology->host_of[faults[i].port->position];
            bool is_whole = bad[host] > 1 && bad[host] == topology->members[host].count;
            if (keys[i] >= 0)
                keys[i] = pass == ONE_HOST   ? 1 + host
                          : pass == ONE_RAIL ? (is_whole ? 0 : 1 + faults[i].port->rail)
                          : is_whole && whole_hosts >= SWITCH_PORTS ? 1
                                                                    : 0;
            if (keys[i] > 0)
                ids_add(&distinct, keys[i]);
        }
        for (int k = 0; k < MIN(distinct.count, MOST_FINDINGS); k++)
            report_ports(grouping, faults, keys, count, distinct.items[k],
                         pass == ONE_HOST ? 1 : SWITCH_PORTS);
        ids_free(&distinct);
    }
    free(keys);
    free(bad);
}

/* A union-find that also knows, of each port, whether it is on its root's side of the bad pairs. */
struct side {
    int parent; /* 1 + a position, or 0 for a root */
    bool is_opposite;
};

static int root_of(const struct side *sides, int at, bool *is_opposite)
{
    for (*is_opposite = false; sides[at].parent; at = sides[at].parent - 1)
        *is_opposite ^= sides[at].is_opposite;
    return at;
}

static void report_boundary(const struct grouping *grouping, const struct port_fault *pairs,
                            int count, const struct side *sides, int root)
{
    struct ids ends[2] = {0}, own = {0};
    bool has_two_sides = true, side[2];
    for (int i = 0; i < count; i++) {
        if (root_of(sides, pairs[i].port->position, &side[0]) != root)
            continue;
        root_of(sides, pairs[i].peer->position, &side[1]);
        has_two_sides &= side[0] != side[1];
        ids_add(&ends[side[0]], port_id(pairs[i].port));
        ids_add(&ends[side[1]], port_id(pairs[i].peer));
        ids_add(&own, i);
    }
    struct finding finding = finding_on(grouping->channel, FINDING_COMM_SLOW);
    struct buffer text = {0};
    if (own.count > 1)
        buffer_printf(&text, "each of %d paths ", own.count);
    else
        buffer_printf(&text, "the path ");
    if (has_two_sides && own.count) {
        bool first = ends[1].items[0] < ends[0].items[0];
        for (int i = 0; i < 2; i++) {
            blame(grouping->model, &finding, i ? &finding.to : &finding.from, &ends[first ^ i]);
            buffer_printf(&text, i ? " and " : "between ");
            describe(&text, grouping->model, &ends[first ^ i]);
        }
        finding.both_ways = true;
    } else {
        ids_add_all(&ends[0], &ends[1]);
        buffer_printf(&text, "among ");
        describe(&text, grouping->model, &ends[0]);
    }
    const struct port_fault *typical = &pairs[own.count ? own.items[own.count / 2] : 0];
    buffer_printf(&text, " %s", typical->what);
    suspect(grouping, finding, typical, &text,
            "check the switches between these ports, and the links between those switches");
    ids_free(&ends[0]);
    ids_free(&ends[1]);
    ids_free(&own);
}

static void group_pairs(const struct grouping *grouping, const struct port_fault *pairs, int count)
{
    struct side *sides = NEW(struct side, (size_t)grouping->channel->size);
    int *weights = NEW(int, (size_t)grouping->channel->size);
    bool side[2];
    for (int i = 0; i < count; i++) {
        int a = root_of(sides, pairs[i].port->position, &side[0]),
            b = root_of(sides, pairs[i].peer->position, &side[1]);
        int light = weights[a] < weights[b] ? a : b, heavy = a + b - light;
        if (a != b) {
            sides[light] = (struct side){1 + heavy, side[0] == side[1]};
            weights[heavy] += 1 + weights[light];
        }
    }
    struct ids roots = {0};
    for (int i = 0; i < count; i++)
        ids_add(&roots, root_of(sides, pairs[i].port->position, &side[0]));
    if (roots.count > MOST_BOUNDARIES) {
        struct buffer text = {0};
        buffer_printf(&text, "each of %d paths all over the fabric, such as %s to %s, %s", count,
                      pairs[count / 2].port->label, pairs[count / 2].peer->label,
                      pairs[count / 2].what);
        suspect(grouping, finding_on(grouping->channel, FINDING_COMM_SLOW), &pairs[count / 2],
                &text, ADVICE_FOR_A_FABRIC);
    }
    for (int r = 0; roots.count <= MOST_BOUNDARIES && r < roots.count; r++)
        report_boundary(grouping, pairs, count, sides, roots.items[r]);
    ids_free(&roots);
    free(sides);
    free(weights);
}

static int alike_together(const void *left, const void *right)
{
    const struct port_fault *a = left, *b = right;
    int order = (a->peer != NULL) - (b->peer != NULL);
    order = order ? order : a->symptom - b->symptom;
    order = order ? order : (a->size < b->size) - (a->size > b->size);
    return order ? order : port_id(a->port) - port_id(b->port);
}

void port_faults_report(struct inquiry *inquiry, const struct channel *channel,
                        struct port_faults *faults, int windows_to_start)
{
    struct grouping grouping = {inquiry, inquiry->model, channel, windows_to_start};
    const struct port_fault *all = faults->items;
    if (faults->count)
        qsort(faults->items, (size_t)faults->count, sizeof *all, alike_together);
    int first = 0;
    for (int end; first < faults->count && !all[first].peer; first = end) {
        for (end = first + 1; end < faults->count && !all[end].peer &&
                              all[end].symptom == all[first].symptom &&
                              ALIKE * all[end].size >= all[end - 1].size;)
            end++;
        group_ports(&grouping, all + first, end - first);
    }
    if (first < faults->count)
        group_pairs(&grouping, all + first, faults->count - first);
    if (inquiry->suspect_count >= MOST_FINDINGS)
        strings_addf(&inquiry->unseen, "%s: only %d faults are listed, which is the limit",
                     channel->name, MOST_FINDINGS);
    free(faults->items);
    *faults = (struct port_faults){0};
}
