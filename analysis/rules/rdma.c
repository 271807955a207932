/*
 * Slow, cut and lossy ports and pairs in the RDMA mesh, by greedy tomography: the port with most
 * against it explains its paths, and what no port explains is the fault of a pair.
 *
 * A burst is bad where even its quickest echo is slow, or none comes back. A port is blamed where
 * nearly all its paths are bad, counted among those that were pinged in turn, since suspects are
 * pinged more often. Partial loss is rare on any one path, so it is counted over a port's paths and
 * tested against the other ports' as a Poisson count. Echoes cross a cable both ways, so a fault
 * must show both when a port asks and when it answers: a probe that stalls shows only in the
 * latter.
 *
 * Echoes are small, so they miss what only hurts full frames or full rates. Where most of a fabric
 * is slow alike, that is its usual. Without the adapters' timestamps, a busy host hides small
 * delays.
 */
#include <stdio.h>

#include "analysis/rules/port_faults.h"
#include "analysis/util/fold.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { USUAL_SAMPLE = 4096 };
enum { FRESH_SECONDS = 3, KEPT_SECONDS = 15 };
enum {
    PORT_RUN = 2,
    PAIR_RUN = 3,
    LONG_RUN = 7
}; /* bad bursts in a row; a port has several paths' word */
enum { LOSSY_PORT = 6, LOSSY_PAIR = 5, LOSSY_FABRIC = 24 }; /* bursts that lost some echoes */
enum { CLEAN_BURSTS = 10, UNANSWERED_BURSTS = 6 };

/* A job's own queues hold packets for less; and without timestamps, so does scheduling. */
static const double LEAST_DELAY = 200 * MICROSECOND, LEAST_UNSTAMPED_DELAY = MILLISECOND,
                    LEAST_BUSY_DELAY = 40 * MILLISECOND;
static const double BUSY_PERCENT = 85, CRITICAL_LOSS = 0.1, FABRIC_LOSS = 0.01;

enum symptom_of_path { IS_CUT, IS_LOSSY, IS_SLOW };

/* One direction of a pair, as it stands now. */
struct leg {
    struct port_path *path;
    int ends[2]; /* positions: who asks, and who answers */
    int run;     /* of bad bursts, from the newest */
    int lossy, lost;
    bool is_fresh, is_troubled, has_bad_label;
};

struct count {
    double lossy, lost, bursts;
};

struct end {
    int first, count; /* its legs, in `incidence` */
    struct count losses;
    int bad_runs;
    int bad_now, good_now[2]; /* of the last second's; the latter as it asks, and as it answers */
    double allowance;         /* the delay that its own host can cause */
    bool is_touched, is_blamed, hides_delay;
    int clean; /* paths that have long had no trouble */
};

struct mesh {
    struct inquiry *inquiry;
    const struct model *model;
    struct channel *channel;
    uint32_t now, stride;
    double usual, typical_loss;
    struct count losses;
    struct end *ends;
    struct leg *legs;
    int leg_count, *incidence;
    struct port_faults faults;
};

static bool is_within(const struct mesh *mesh, uint32_t time, uint32_t seconds)
{
    return mesh->now - time <= seconds * mesh->stride;
}

/* The first quartile, since among three hosts one slow port is most of the paths. */
static void find_usual(struct mesh *mesh, double *fastest)
{
    struct channel *channel = mesh->channel;
    double *values = NEW(double, USUAL_SAMPLE);
    size_t count = 0, each = MAX(USUAL_SAMPLE / (size_t)channel->size, 1);
    bool are_stamped = true;
    for (int i = 0; i < channel->size; i += 1 + channel->size / USUAL_SAMPLE / 2 * 2) {
        const struct port *port = channel->ports[i];
        are_stamped &= port->is_stamped;
        size_t end = MIN(count + each, USUAL_SAMPLE);
        for (int k = 0; k < port->path_count && count < end; k++) {
            const struct port_path *path = &port->paths[k];
            if (is_within(mesh, path->turn_at, KEPT_SECONDS) && path->quickest[0] > 0 &&
                port_path_end(mesh->model, port, path))
                values[count++] = path->quickest[0];
        }
    }
    mesh->usual = stats_select(values, count, count / 4);
    free(values);
    *fastest = *fastest > 0 ? fmin(*fastest, mesh->usual) : mesh->usual;
    if (channel->size == 2) /* they have only their past */
        mesh->usual = *fastest;
    channel_set_scale(channel, mesh->usual,
                      fmax(are_stamped ? LEAST_DELAY : LEAST_UNSTAMPED_DELAY, 2 * mesh->usual));
}

static double allowance_of(const struct model *model, const struct port *port)
{
    const struct part *host = port->is_stamped ? NULL : part_find(model, port->host, PART_HOST, 0);
    bool is_busy = fmax(part_value(host, METRIC_CPU_PERCENT),
                        part_recent(host, METRIC_CPU_PERCENT)) >= BUSY_PERCENT;
    return port->is_stamped ? LEAST_DELAY : is_busy ? LEAST_BUSY_DELAY : LEAST_UNSTAMPED_DELAY;
}

/* Whether some of its flow labels are always bad, and the others never. */
static bool follows_labels(unsigned bad, int bursts)
{
    unsigned cycle = (1U << LABEL_CYCLE) - 1, whole = (1U << (BURSTS_KEPT - LABEL_CYCLE)) - 1;
    return bursts == BURSTS_KEPT && bad && (bad & cycle) != cycle &&
           bad >> LABEL_CYCLE == (bad & whole);
}

static struct leg leg_of(struct mesh *mesh, struct port_path *path, int from, int to)
{
    struct leg leg = {
        path, {from, to}, .is_fresh = is_within(mesh, path->pinged_at, FRESH_SECONDS)};
    struct end *ends[] = {&mesh->ends[from], &mesh->ends[to]};
    double plain = mesh->usual + mesh->channel->noticeable,
           slow = fmax(plain, mesh->usual + fmax(ends[0]->allowance, ends[1]->allowance));
    unsigned bad = 0;
    for (int i = 0; i < path->bursts; i++) {
        bool is_cut = path->lost[i] == PING_ROUNDS;
        bad |= (unsigned)(is_cut || path->quickest[i] > slow) << i;
        leg.lossy += path->lost[i] && !is_cut;
        leg.lost += is_cut ? 0 : path->lost[i];
    }
    leg.run = __builtin_ctz(~bad);
    leg.has_bad_label = follows_labels(bad, path->bursts);
    leg.is_troubled = bad || leg.lossy;
    if (!leg.run && path->bursts >= PAIR_RUN && path->quickest[0] > plain &&
        path->quickest[1] > plain && path->quickest[2] > plain)
        ends[ends[1]->allowance > ends[0]->allowance]->hides_delay = true;
    return leg;
}

static void count_leg(struct count *count, const struct leg *leg, double sign)
{
    count->lossy += sign * leg->lossy;
    count->lost += sign * leg->lost;
    count->bursts += sign * leg->path->bursts;
}

/* Adds its losses to both ends and to the whole, or takes them away. */
static void book(struct mesh *mesh, const struct leg *leg, double sign)
{
    count_leg(&mesh->losses, leg, sign);
    for (int role = 0; role < 2; role++)
        count_leg(&mesh->ends[leg->ends[role]].losses, leg, sign);
}

static void gather_legs(struct mesh *mesh)
{
    for (int i = 0; i < mesh->channel->size; i++) {
        const struct port *port = mesh->channel->ports[i];
        for (int k = 0; k < port->path_count; k++) {
            struct port_path *path = &port->paths[k];
            const struct port *peer = is_within(mesh, path->pinged_at, KEPT_SECONDS)
                                          ? port_path_end(mesh->model, port, path)
                                          : NULL;
            path->urgency = IN_TURN;
            if (!peer)
                continue;
            struct leg leg = leg_of(mesh, path, i, peer->position);
            path->urgency = leg.run || path->lost[0] ? AT_ONCE : leg.is_troubled ? SOON : IN_TURN;
            PUSH(mesh->legs, mesh->leg_count, leg);
            book(mesh, &leg, 1);
            for (int role = 0; role < 2; role++) {
                struct end *end = &mesh->ends[leg.ends[role]];
                end->count++;
                end->is_touched |= leg.is_troubled;
                end->bad_runs += leg.run > 0;
                *(leg.run ? &end->bad_now : &end->good_now[role]) +=
                    is_within(mesh, path->turn_at, 1);
                end->clean += path->bursts >= CLEAN_BURSTS && !leg.is_troubled;
            }
        }
    }
}

/* Lists the legs of each port that has any trouble, which in a healthy mesh is none. */
static void index_legs(struct mesh *mesh)
{
    int total = 0;
    for (struct end *end = mesh->ends; end < mesh->ends + mesh->channel->size; end++) {
        end->first = total;
        total += end->is_touched ? end->count : 0;
        end->count = 0;
    }
    mesh->incidence = NEW(int, (size_t)total);
    for (int i = 0; total && i < mesh->leg_count; i++) {
        for (int role = 0; role < 2; role++) {
            struct end *end = &mesh->ends[mesh->legs[i].ends[role]];
            if (end->is_touched)
                mesh->incidence[end->first + end->count++] = i;
        }
    }
}

static double lossy_share(const struct count *count)
{
    return count->bursts > 0 ? count->lossy / count->bursts : 0;
}

static void find_typical_loss(struct mesh *mesh)
{
    double *shares = NEW(double, (size_t)mesh->channel->size);
    size_t count = 0;
    for (int i = 0; mesh->losses.lossy > 0 && i < mesh->channel->size; i++)
        if (mesh->ends[i].losses.bursts > 0)
            shares[count++] = lossy_share(&mesh->ends[i].losses);
    mesh->typical_loss = count ? stats_lower_median(shares, count) : 0;
    free(shares);
}

static bool is_explained(const struct mesh *mesh, const struct leg *leg)
{
    return mesh->ends[leg->ends[0]].is_blamed || mesh->ends[leg->ends[1]].is_blamed;
}

static void describe_delay(const struct mesh *mesh, struct port_fault *fault, double round_trip)
{
    if (isnan(round_trip)) {
        fault->symptom = IS_CUT;
        fault->size = fault->loss = 1;
        fault->critical = true;
        snprintf(fault->what, sizeof fault->what, "is cut: no RDMA echo gets through");
        return;
    }
    fault->symptom = IS_SLOW;
    fault->size = fault->excess = round_trip - mesh->usual;
    fault->ratio = round_trip / mesh->usual;
    snprintf(fault->what, sizeof fault->what,
             "takes %s there and back over RDMA, %s times the usual %s",
             phrase_time(round_trip).text, phrase_times(fault->ratio).text,
             phrase_time(mesh->usual).text);
}

static void describe_loss(struct port_fault *fault, const struct count *count)
{
    fault->symptom = IS_LOSSY;
    fault->size = fault->loss = count->lost / (count->bursts * PING_ROUNDS);
    fault->critical = fault->loss >= CRITICAL_LOSS;
    snprintf(fault->what, sizeof fault->what, "loses %.*f%% of RDMA echoes", fault->loss < 0.02,
             100 * fault->loss);
}

/* What a port's paths say of it, without those that another port explains. */
struct tally {
    int bad[2], good[2];         /* of those pinged in turn: just now, and at all */
    bool is_bad[2], is_lossy[2]; /* as it asks, and as it answers */
    bool still_loses;
    struct ids peers, bad_peers, lossy_peers, clean_peers;
    struct count losses;
    double round_trip, tail; /* of its bad paths: the least, and the most */
};

static struct tally tally_of(const struct mesh *mesh, int position)
{
    const struct end *end = &mesh->ends[position];
    struct tally tally = {.round_trip = NAN, .tail = NAN};
    for (int i = 0; i < end->count; i++) {
        const struct leg *leg = &mesh->legs[mesh->incidence[end->first + i]];
        int role = leg->ends[1] == position, peer = leg->ends[!role];
        if (is_explained(mesh, leg))
            continue;
        int *turns = leg->run ? tally.bad : tally.good;
        turns[0] += is_within(mesh, leg->path->turn_at, FRESH_SECONDS);
        turns[1] += is_within(mesh, leg->path->turn_at, KEPT_SECONDS);
        ids_add(&tally.peers, peer);
        if (leg->run >= PORT_RUN) {
            ids_add(&tally.bad_peers, peer);
            tally.is_bad[role] = true;
            tally.round_trip = fmin(tally.round_trip, leg->path->quickest[0]);
            tally.tail = fmax(tally.tail, leg->path->tail);
        }
        if (leg->lossy)
            ids_add(&tally.lossy_peers, peer);
        else if (leg->path->bursts >= CLEAN_BURSTS)
            ids_add(&tally.clean_peers, peer);
        tally.is_lossy[role] |= leg->lossy;
        tally.still_loses |=
            leg->is_fresh && (leg->path->lost[0] || (leg->path->bursts > 1 && leg->path->lost[1]));
        count_leg(&tally.losses, leg, 1);
    }
    return tally;
}

/* Only its neighbours under the same switch may be well, where that switch's uplinks are not. */
static bool is_bad_port(const struct tally *tally)
{
    return tally->is_bad[0] && tally->is_bad[1] && tally->bad_peers.count >= 2 &&
           tally->bad[0] > tally->good[0] &&
           (8 * tally->good[0] <= tally->bad[0] || 3 * tally->good[1] <= tally->bad[1]);
}

static bool is_lossy_port(const struct mesh *mesh, const struct tally *tally)
{
    const struct count *own = &tally->losses, *all = &mesh->losses;
    int clean = 0;
    for (int i = 0; i < tally->clean_peers.count; i++)
        clean += !ids_contain(&tally->lossy_peers, tally->clean_peers.items[i]);
    double rest = fmax(all->bursts - own->bursts, 1);
    double expected =
        own->bursts * (fmin((all->lossy - own->lossy) / rest, mesh->typical_loss) + 0.5 / rest);
    return tally->is_lossy[0] && tally->is_lossy[1] && tally->still_loses &&
           own->lossy >= LOSSY_PORT &&
           tally->lossy_peers.count >= MAX(MIN(tally->peers.count, 3), MAX(2, 3 * clean)) &&
           own->lossy >= 2 * expected + 4 * sqrt(expected) + log(mesh->channel->size);
}

static void judge_port(struct mesh *mesh, int position)
{
    struct tally tally = tally_of(mesh, position);
    struct end *end = &mesh->ends[position];
    bool is_bad = is_bad_port(&tally);
    if (is_bad || is_lossy_port(mesh, &tally)) {
        struct port_fault *fault =
            port_fault_add(&mesh->faults, mesh->channel->ports[position], NULL);
        if (is_bad)
            describe_delay(mesh, fault, tally.round_trip);
        else
            describe_loss(fault, &tally.losses);
        snprintf(fault->evidence, sizeof fault->evidence, "seen with %d of its %d recent peers%s%s",
                 is_bad ? tally.bad_peers.count : tally.lossy_peers.count, tally.peers.count,
                 fault->symptom == IS_SLOW ? "; the slowest echo took " : "",
                 fault->symptom == IS_SLOW ? phrase_time(tally.tail).text : "");
        for (int i = 0; i < end->count; i++) {
            const struct leg *leg = &mesh->legs[mesh->incidence[end->first + i]];
            if (!is_explained(mesh, leg))
                book(mesh, leg, -1);
            if (leg->path->bursts >= PORT_RUN) /* or all its peers would come to ping it */
                leg->path->urgency = IN_TURN;
        }
        end->is_blamed = true;
    }
    struct ids *sets[] = {&tally.peers, &tally.bad_peers, &tally.lossy_peers, &tally.clean_peers};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        ids_free(sets[i]);
}

static int most_against_first(const void *left, const void *right)
{
    const struct end *a = *(struct end *const *)left, *b = *(struct end *const *)right;
    double order = (b->bad_runs + b->losses.lossy) - (a->bad_runs + a->losses.lossy);
    return order != 0 ? (order > 0) - (order < 0) : (a > b) - (a < b);
}

static void judge_ports(struct mesh *mesh)
{
    struct end **candidates = NULL;
    int count = 0;
    for (struct end *end = mesh->ends; end < mesh->ends + mesh->channel->size; end++)
        if (end->bad_runs >= 2 || end->losses.lossy >= LOSSY_PORT)
            PUSH(candidates, count, end);
    if (count)
        qsort(candidates, (size_t)count, sizeof(struct end *), most_against_first);
    for (int i = 0; i < count; i++)
        judge_port(mesh, (int)(candidates[i] - mesh->ends));
    free(candidates);
}

static const struct leg *leg_back(const struct mesh *mesh, const struct leg *leg)
{
    const struct end *end = &mesh->ends[leg->ends[0]];
    for (int i = 0; i < end->count; i++) {
        const struct leg *back = &mesh->legs[mesh->incidence[end->first + i]];
        if (back->ends[0] == leg->ends[1] && back->is_fresh)
            return back;
    }
    return NULL;
}

static bool is_bad_pair(const struct mesh *mesh, const struct leg *leg, const struct leg *back)
{
    const struct end *ends[] = {&mesh->ends[leg->ends[0]], &mesh->ends[leg->ends[1]]};
    /* Without timestamps, scheduling has held one pair at 4 times the usual for 6 s. */
    bool may_be_noise = fmax(ends[0]->allowance, ends[1]->allowance) > LEAST_DELAY &&
                        leg->path->quickest[0] < 8 * mesh->usual;
    int run = may_be_noise ? LONG_RUN : PAIR_RUN;
    /* An end that looks bad itself gets the time that it takes to blame a port. */
    for (int role = 0; role < 2; role++)
        if (ends[role]->bad_runs > 2 &&
            ends[role]->bad_now >= ends[role]->good_now[0] + ends[role]->good_now[1])
            run = LONG_RUN;
    /* Without the way back, each end's other paths must show that its probe is well. */
    return leg->run >= run &&
           (back ? back->run >= run : ends[0]->good_now[0] && ends[1]->good_now[1]);
}

/* Either its ends lose next to nothing elsewhere, or it loses much and each has clean paths. */
static bool is_lossy_pair(const struct mesh *mesh, const struct leg *leg, const struct count *own)
{
    double elsewhere = 0;
    bool have_clean = true;
    for (int role = 0; role < 2; role++) {
        const struct end *end = &mesh->ends[leg->ends[role]];
        elsewhere = fmax(elsewhere, (end->losses.lossy - own->lossy) /
                                        fmax(end->losses.bursts - own->bursts, 1));
        have_clean &= 3 * end->clean >= end->count;
    }
    return own->lossy >= LOSSY_PAIR + 8 * own->bursts * fmax(elsewhere, mesh->typical_loss / 8) ||
           (own->lossy >= 2 * LOSSY_PAIR && have_clean);
}

static void describe_label(const struct mesh *mesh, struct port_fault *fault,
                           const struct port_path *path)
{
    int worst = 0;
    for (int i = 1; i < LABEL_CYCLE && !isnan(path->quickest[worst]); i++)
        worst = path->quickest[i] <= path->quickest[worst] ? worst : i;
    describe_delay(mesh, fault, path->quickest[worst]);
    fault->critical = false;
    snprintf(fault->evidence, sizeof fault->evidence,
             "only with some flow labels, such as %u, so on one of ECMP's routes",
             path->flow_label / LABEL_CYCLE * LABEL_CYCLE +
                 (path->flow_label + LABEL_CYCLE - (unsigned)worst) % LABEL_CYCLE);
}

static void judge_pair(struct mesh *mesh, const struct leg *leg, const struct leg *back)
{
    struct count own = {0};
    count_leg(&own, leg, 1);
    if (back)
        count_leg(&own, back, 1);
    bool is_bad = is_bad_pair(mesh, leg, back);
    bool is_lossy = (!back || (leg->lossy && back->lossy)) && is_lossy_pair(mesh, leg, &own);
    const struct leg *labelled = leg->has_bad_label            ? leg
                                 : back && back->has_bad_label ? back
                                                               : NULL;
    if (!is_bad && !is_lossy && !labelled)
        return;
    struct port *const *ports = mesh->channel->ports;
    struct port_fault *fault =
        port_fault_add(&mesh->faults, ports[leg->ends[0]], ports[leg->ends[1]]);
    if (is_bad)
        describe_delay(mesh, fault,
                       fminf(leg->path->quickest[0], back ? back->path->quickest[0] : NAN));
    else if (is_lossy)
        describe_loss(fault, &own);
    else
        describe_label(mesh, fault, labelled->path);
    book(mesh, leg, -1);
    if (back)
        book(mesh, back, -1);
}

static void judge_pairs(struct mesh *mesh)
{
    for (int i = 0; i < mesh->leg_count; i++) {
        const struct leg *leg = &mesh->legs[i];
        if (!leg->is_troubled || !leg->is_fresh || is_explained(mesh, leg))
            continue;
        const struct leg *back = leg_back(mesh, leg);
        if (!back || !back->is_troubled || leg < back)
            judge_pair(mesh, leg, back);
    }
}

static void judge_fabric(const struct mesh *mesh)
{
    struct port_fault fault = {0};
    if (mesh->losses.lossy < LOSSY_FABRIC || mesh->typical_loss < FABRIC_LOSS * PING_ROUNDS)
        return;
    describe_loss(&fault, &mesh->losses);
    struct finding finding = finding_on(mesh->channel, FINDING_COMM_SLOW);
    struct buffer text = {0};
    buffer_printf(&text, "the fabric %s, and no port or pair stands out", fault.what);
    finding.summary = buffer_release(&text);
    finding.advice = duplicate_text(ADVICE_FOR_A_FABRIC);
    finding.loss = fault.loss;
    inquiry_suspect(mesh->inquiry, finding)->windows_to_start = 5;
}

/* A port that never answered may be cabled to another fabric, which matters only to its own rank.
 */
static void tell_of_blind_spots(struct mesh *mesh)
{
    struct strings deaf = {0}, busy = {0};
    bool some_answer = mesh->leg_count > 0;
    uint32_t answering = 0;
    for (int i = 0; i < mesh->channel->size; i++)
        answering |= mesh->channel->ports[i]->reaches & 1U << mesh->channel->ports[i]->rail;
    for (int i = 0; i < mesh->channel->size; i++) {
        const struct port *port = mesh->channel->ports[i];
        if (mesh->ends[i].hides_delay && !mesh->ends[i].is_blamed &&
            mesh->ends[i].allowance == LEAST_BUSY_DELAY)
            strings_add(&busy, port->label);
        if (port->reaches || !port_is_heard(mesh->model, port) || !port->path_count)
            continue;
        const struct part *part = port_part(mesh->model, port);
        if (part && part->job && answering >> port->rail & 1 &&
            port->unanswered_bursts >= UNANSWERED_BURSTS)
            describe_delay(mesh, port_fault_add(&mesh->faults, port, NULL), NAN);
        else
            strings_add(&deaf, port->label);
    }
    tell_of_hosts(&mesh->inquiry->unseen, &deaf, 200,
                  some_answer
                      ? "no RDMA echo has ever come back: check the port's cabling, address "
                        "and partition, or leave it out with NCCL_IB_HCA"
                      : "no RDMA echo has come back from any port: the hosts share no "
                        "fabric, or it drops datagrams. Use --no-rdma");
    tell_of_hosts(&mesh->inquiry->notes, &busy, 200,
                  "its RDMA echoes are slow, but its CPUs are busy and its adapter has no "
                  "timestamps, so that is not held against the link");
}

static void judge_mesh(struct inquiry *inquiry, struct channel *channel)
{
    const struct model *model = inquiry->model;
    struct mesh mesh = {inquiry,
                        model,
                        channel,
                        (uint32_t)(model->now / SECOND),
                        (uint32_t)MAX(model->settings.ping_stride, 1),
                        .ends = NEW(struct end, (size_t)channel->size)};
    inquiry->windows_to_end = 3;
    find_usual(&mesh, inquiry->memory);
    for (int i = 0; i < channel->size; i++)
        mesh.ends[i].allowance = allowance_of(model, channel->ports[i]);
    gather_legs(&mesh);
    index_legs(&mesh);
    find_typical_loss(&mesh);
    judge_ports(&mesh);
    find_typical_loss(&mesh);
    judge_pairs(&mesh);
    find_typical_loss(&mesh);
    judge_fabric(&mesh);
    tell_of_blind_spots(&mesh);
    port_faults_report(inquiry, channel, &mesh.faults, 2);
    free(mesh.ends);
    free(mesh.legs);
    free(mesh.incidence);
}

static bool takes(const struct model *model, const struct channel *channel)
{
    (void)model;
    return channel->ports && channel_basis(channel)->is_echo;
}

static void ask_for_time(struct inquiry *inquiry)
{
    const struct channel *channel = ports_channel(inquiry->model);
    if (channel && takes(inquiry->model, channel) && channel->window_count <= PAIR_RUN)
        strings_add(&inquiry->unseen, "rdma: too few echoes to judge; watch for longer");
}

const struct rule rdma_rule = {.judge_cluster = ask_for_time,
                               .takes = takes,
                               .judge_window = judge_mesh,
                               .memory_size = sizeof(double)};
