/* The rdma channel's plan and rule, on a simulated fabric. */
#include "tests/support/check.h"

#include "remote/moments/moment.h"
#include "tests/support/fabric.h"

static struct harm harm;

static bool is_port(const struct port *port, int host, int rail)
{
    return port->host == host && port->slot == rail;
}

#define HARM(name, condition)                                                    \
    static struct harm name(const struct port *a, const struct port *b,          \
                            uint32_t label __attribute__((unused)))              \
    {                                                                            \
        const struct port *ends[] = {a, b, a};                                   \
        for (int i = 0; i < 2; i++) {                                            \
            const struct port *one __attribute__((unused)) = ends[i],            \
                                   *other __attribute__((unused)) = ends[i + 1]; \
            if (condition)                                                       \
                return harm;                                                     \
        }                                                                        \
        return (struct harm){0};                                                 \
    }

static bool is_under_leaf(const struct port *port)
{
    return port->host / 32 == 1 && port->slot == 1;
}

HARM(bad_port, is_port(one, 2, 0))
HARM(bad_host, one->host == 2)
HARM(bad_pair, is_port(one, 1, 0) && is_port(other, 3, 0))
HARM(bad_route, is_port(one, 1, 0) && is_port(other, 3, 0) && hash_number(7, label) % 97 < 20)
HARM(bad_leaf, is_under_leaf(one))
HARM(bad_uplinks, is_under_leaf(one) && !is_under_leaf(other))
HARM(bad_boundary, one->host < 4 && other->host >= 4)
HARM(bad_everything, true)
HARM(stalled_probe, b->host == 2)

static const struct harm DELAY = {.delay = 2e6}, LOSS = {.loss = 0.075}, CUT = {.loss = 1};

/* Watches a healthy fabric, and then one with this fault. It must never name more than one cause.
 */
static const struct finding *sole_finding(struct fabric *fabric, struct harm how, int seconds)
{
    __typeof__(fabric->harm) fault = fabric->harm;
    const struct diagnosis *diagnosis;
    harm = how;
    fabric->harm = NULL;
    fabric_start(fabric);
    assert_int_equal(fabric_run(fabric, 6), 0);
    fabric->harm = fault;
    fabric_run(fabric, seconds);
    diagnosis = fabric->model.diagnosis;
    for (int i = 0; diagnosis->findings.count > 1 && i < diagnosis->findings.count; i++)
        print_error("%s\n", diagnosis->findings.items[i].summary);
    assert_int_equal(diagnosis->findings.count, 1);
    if (diagnosis->events.count)
        fail_msg("for a while: %s", diagnosis->events.items[0].summary);
    return &diagnosis->findings.items[0];
}

static void assert_mends(struct fabric *fabric)
{
    const struct findings *findings = &fabric->model.diagnosis->findings;
    int named = findings->items[0].ports.count;
    fabric->harm = NULL;
    for (int second = 0; second < 30; second++) {
        fabric_run(fabric, 1);
        for (int i = 0; named == 1 && i < findings->count; i++)
            assert_int_equal(findings->items[i].ports.count, 1);
    }
    if (findings->count)
        fail_msg("still, among %d hosts: %s", fabric->hosts, findings->items[0].summary);
    engine_close(&fabric->model);
}

TEST(a_bad_port_is_named_alone_in_any_fabric)
{
    const int shapes[][3] = {{3, 1, 0}, {4, 1, 0}, {4, 2, 1}, {3, 8, 0}, {9, 4, 0}, {24, 8, 1}};
    const struct harm harms[] = {DELAY, LOSS, CUT};
    for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(harms); i++) {
        const int *shape = shapes[i / COUNT_OF(harms)];
        struct fabric fabric = {
            .hosts = shape[0], .rails = shape[1], .is_rail_only = shape[2], .harm = bad_port};
        chance_seed(i);
        const struct finding *finding = sole_finding(&fabric, harms[i % COUNT_OF(harms)], 15);
        assert_int_equal(finding->ports.count, 1);
        assert_string_equal(finding->ports.items[0], "h2/mlx5_0");
        assert_contains(finding->summary,
                        ((const char *[]){"takes 2.0 ms", "loses", "is cut"})[i % COUNT_OF(harms)]);
        assert_mends(&fabric);
    }
}

TEST(a_bad_pair_is_named_and_neither_port)
{
    const struct harm harms[] = {DELAY, {.loss = 0.15}, CUT};
    for (size_t i = 0; i < 2 * COUNT_OF(harms); i++) {
        struct fabric fabric = {.hosts = i % 2 ? 4 : 12, .rails = 2, .harm = bad_pair};
        chance_seed(i);
        const struct finding *finding = sole_finding(&fabric, harms[i / 2], 20);
        assert_contains(finding->summary, "the path between h1/mlx5_0 and h3/mlx5_0");
        assert_mends(&fabric);
    }
}

TEST(a_fault_on_one_of_ecmps_routes_is_found_by_its_flow_label)
{
    struct fabric fabric = {.hosts = 4, .rails = 1, .harm = bad_route};
    const struct finding *finding = sole_finding(&fabric, DELAY, 60);
    assert_contains(finding->summary, "the path between h1/mlx5_0 and h3/mlx5_0");
    uint32_t label =
        (uint32_t)strtoul(strstr(finding->evidence.items[0], "such as ") + 8, NULL, 10);
    assert_true(bad_route(port_find(&fabric.model, HOST_PORTS),
                          port_find(&fabric.model, 3 * HOST_PORTS), label)
                    .delay > 0);
    assert_mends(&fabric);
}

TEST(a_bad_leaf_switch_is_one_finding)
{
    const struct harm harms[] = {DELAY, LOSS, CUT};
    for (size_t i = 0; i < 2 * COUNT_OF(harms); i++) {
        struct fabric fabric = {.hosts = 320,
                                .rails = 4,
                                .is_rail_only = i % 2,
                                .harm = i % 2 ? bad_uplinks : bad_leaf};
        chance_seed(i);
        const struct finding *finding = sole_finding(&fabric, harms[i / 2], 20);
        assert_contains(finding->summary, "each of the 32 ports h[32-63]/mlx5_1");
        assert_contains(finding->summary, "share a switch");
        assert_true(fabric.most_targets <= 32);
        engine_close(&fabric.model);
    }
}

TEST(a_hosts_ports_and_a_boundary_are_one_finding_each)
{
    struct fabric fabric = {.hosts = 8, .rails = 4, .harm = bad_host};
    assert_contains(sole_finding(&fabric, DELAY, 10)->summary, "the 4 ports h2/mlx5_[0-3]");
    assert_mends(&fabric);
    fabric = (struct fabric){.hosts = 8, .rails = 1, .harm = bad_boundary};
    assert_contains(sole_finding(&fabric, DELAY, 10)->summary,
                    "16 paths between h[0-3]/mlx5_0 and h[4-7]/mlx5_0");
    assert_mends(&fabric);
}

TEST(loss_everywhere_is_held_against_no_host)
{
    for (int hosts = 4; hosts <= 64; hosts *= 4) {
        struct fabric fabric = {.hosts = hosts, .rails = 2, .harm = bad_everything};
        const struct finding *finding = sole_finding(&fabric, (struct harm){.loss = 0.04}, 40);
        assert_contains(finding->summary, "the fabric loses");
        assert_int_equal(finding->hosts.count, 0);
        engine_close(&fabric.model);
    }
}

TEST(rare_loss_and_a_stalled_probe_blame_nobody)
{
    for (int i = 0; i < 6; i++) {
        struct fabric fabric = {.hosts = 4 << (i / 2 * 2), .rails = 2};
        fabric_start(&fabric);
        fabric_run(&fabric, 3);
        harm = i % 2 ? CUT : (struct harm){.loss = 0.001};
        fabric.harm = i % 2 ? stalled_probe : bad_everything;
        for (int second = 0; second < (i % 2 ? 20 : 100); second++)
            if (fabric_run(&fabric, 1))
                fail_msg("%d: %s", i, fabric.model.diagnosis->findings.items[0].summary);
        engine_close(&fabric.model);
    }
}

TEST(a_rail_only_fabric_is_healthy_and_its_rails_are_left_in_peace)
{
    struct fabric fabric = {.hosts = 16, .rails = 4, .is_rail_only = true};
    fabric_start(&fabric);
    assert_int_equal(fabric_run(&fabric, 40), 0);
    struct strings unseen = diagnosis_unseen(&fabric.model);
    assert_int_equal(unseen.count, 0);
    int64_t before = fabric.crossing;
    fabric_run(&fabric, 10);
    assert_true(before > 0 && fabric.crossing == before);
    engine_close(&fabric.model);
}

TEST(a_port_that_never_answered_is_unseen_and_not_blamed)
{
    struct fabric fabric = {.hosts = 4, .rails = 1, .harm = bad_port};
    harm = CUT;
    fabric_start(&fabric);
    assert_int_equal(fabric_run(&fabric, 30), 0);
    struct strings unseen = diagnosis_unseen(&fabric.model);
    assert_int_equal(unseen.count, 1);
    assert_contains(unseen.items[0], "h2/mlx5_0: no RDMA echo has ever come back");
    strings_free(&unseen);
    engine_close(&fabric.model);
}

/* Each host has a rank, whose queue pairs are on its first port. Rank 2 is late. */
static void feed_late_job(struct model *model, struct fed *ranks, int errors)
{
    for (int host = 0; host < model->host_count; host++) {
        struct sample port = sample_new(PART_RDMA_PORT, 0, SOURCE_COSTLY);
        sample_label(&port, LABEL_NAME, "mlx5_0:1");
        sample_hold(&port, 1000 + host, 4);
        port.has_holders = true;
        port.values[METRIC_ERRORS] = host == 2 ? errors : 0;
        fabric_feed_part(model, host, &port);
        struct sample process = sample_new(PART_PROCESS, 1000 + host, SOURCE_QUICK);
        fabric_feed_part(model, host, &process);
        feed_collectives(model, &ranks[host], 10, (host == 2 ? 100 : 400) * MILLISECOND);
    }
}

TEST(a_port_its_counters_and_its_late_rank_are_one_finding)
{
    struct fabric fabric = {.hosts = 4, .rails = 2, .harm = bad_port};
    struct fed ranks[4];
    harm = DELAY;
    fabric_start(&fabric);
    for (int r = 0; r < 4; r++) {
        ranks[r] =
            (struct fed){r, 0, r, .name = "world", .members = {0, 1, 4}, .basis = BASIS_DERIVED};
        feed_member(&fabric.model, &ranks[r]);
    }
    for (int second = 0; second < 12; second++) {
        feed_late_job(&fabric.model, ranks, 100 * second);
        fabric_run(&fabric, 1);
    }
    const struct findings *findings = &fabric.model.diagnosis->findings;
    assert_int_equal(findings->count, 1);
    const struct finding *finding = &findings->items[0];
    assert_int_equal(finding->kind, FINDING_COMM_SLOW);
    assert_string_equal(finding->ports.items[0], "h2/mlx5_0");
    assert_true(finding->ranks.count == 1 && finding->ranks.items[0] == 2 && finding->share > 0.2);
    assert_contains(finding->evidence.items[0], "damaged symbols");
    engine_close(&fabric.model);
}

TEST(without_timestamps_a_busy_host_is_not_a_slow_link)
{
    for (int is_unstamped = 0; is_unstamped < 2; is_unstamped++) {
        struct fabric fabric = {
            .hosts = 4, .rails = 1, .is_unstamped = is_unstamped, .harm = bad_port};
        harm = DELAY;
        fabric_start(&fabric);
        for (int second = 0; second < 10; second++) {
            struct sample host = sample_new(PART_HOST, 0, SOURCE_QUICK);
            host.values[METRIC_CPU_PERCENT] = 100;
            fabric_feed_part(&fabric.model, 2, &host);
            fabric_run(&fabric, 1);
        }
        assert_int_equal(fabric.model.diagnosis->findings.count, !is_unstamped);
        assert_int_equal(fabric.model.diagnosis->notes.count, is_unstamped);
        engine_close(&fabric.model);
    }
}

TEST(a_recording_gives_the_same_findings_each_second)
{
    for (int hosts = 4; hosts <= 128; hosts *= 32) {
        struct fabric fabric = {.hosts = hosts, .rails = 2, .harm = bad_port};
        struct model again;
        harm = LOSS;
        fabric_start(&fabric);
        engine_open(&again, &fabric.model.settings);
        for (int second = 0; second < 20; second++) {
            fabric_run(&fabric, 1);
            feed_moment(&again, &fabric.model);
            assert_int_equal(again.diagnosis->findings.count,
                             fabric.model.diagnosis->findings.count);
        }
        assert_int_equal(again.diagnosis->findings.count, 1);
        assert_string_equal(again.diagnosis->findings.items[0].summary,
                            fabric.model.diagnosis->findings.items[0].summary);
        engine_close(&again);
        engine_close(&fabric.model);
    }
}

TEST(damaged_records_and_moments_do_no_harm)
{
    struct fabric fabric = {.hosts = 3, .rails = 2, .harm = bad_port};
    struct buffer moment = {0}, damaged = {0};
    const uint8_t ports[] = {1, 2, 'a', 'b', 0, 1, 24, [30] = 0},
                  results[] = {0, 65, 9, 5, 4, 100, 120};
    harm = DELAY;
    fabric_start(&fabric);
    fabric_run(&fabric, 6);
    moment_write(&moment, &fabric.model, MOMENT_HAS_OBSERVATIONS);
    for (int i = 0; i < 600; i++) {
        struct model read;
        chance_damage(&damaged, i % 2 ? ports : results, i % 2 ? sizeof ports : sizeof results);
        intake_record(&fabric.model, i % 3,
                      &(struct record){i % 2 ? RECORD_PORTS : RECORD_RDMA_RESULTS,
                                       cursor_over(damaged.data, damaged.length)});
        feed_tick(&fabric.model);
        chance_damage(&damaged, moment.data, moment.length);
        moment_read(&read, cursor_over(damaged.data, damaged.length), MOMENT_VERSION);
        const struct channel *channel = ports_channel(&read);
        for (int k = 0; channel && k < channel->size; k++)
            assert_int_equal(channel->ports[k]->position, k);
        engine_close(&read);
    }
    buffer_free(&moment);
    buffer_free(&damaged);
    engine_close(&fabric.model);
}

RUN_TESTS(CASE(a_bad_port_is_named_alone_in_any_fabric), CASE(a_bad_pair_is_named_and_neither_port),
          CASE(a_fault_on_one_of_ecmps_routes_is_found_by_its_flow_label),
          CASE(a_bad_leaf_switch_is_one_finding),
          CASE(a_hosts_ports_and_a_boundary_are_one_finding_each),
          CASE(loss_everywhere_is_held_against_no_host),
          CASE(rare_loss_and_a_stalled_probe_blame_nobody),
          CASE(a_rail_only_fabric_is_healthy_and_its_rails_are_left_in_peace),
          CASE(a_port_that_never_answered_is_unseen_and_not_blamed),
          CASE(a_port_its_counters_and_its_late_rank_are_one_finding),
          CASE(without_timestamps_a_busy_host_is_not_a_slow_link),
          CASE(a_recording_gives_the_same_findings_each_second),
          CASE(damaged_records_and_moments_do_no_harm))
