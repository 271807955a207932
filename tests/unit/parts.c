/* The parsers of tools and exporters, and what the model makes of parts. */
#include "probes/node/devices/parsers.h"
#include "remote/exporter/page.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"

static const char *const outputs[] = {
    "| NPU Name | Health | Power(W) Temp(C) |\n| Chip Phy-ID | Bus-Id | AICore(%) HBM-Usage(MB) |\n"
    "| 0 910B | OK | 90.5 40 |\n| 0 4 | 0000:C1:00.0 | 7 10/ 20 |\n"
    "| NPU Chip | Process id | Process memory(MB) |\n| 0 0 | 12 | 30 |\n",
    "index, name, pid, gpu_bus_id, power.draw [W]\n0, A100, 7, , 80.5 W\nGPU 0: x\n Link 0: 25 "
    "GB/s\n",
    "hccs lane mode : [4 4]\nError Code : 1 2\nError Information : x\nlink status: UP\n"
    "[devid 0]link up count : 2\nRx Power0 : 1 mW\nRxPower High Thres : 3 "
    "mW\nmac_rx_pfc_pkt_num:5\n",
    "DCGM_FI_DEV_SM_CLOCK{gpu=\"0\",modelName=\"a\\\"b\"} "
    "1410\nnpu_chip_info_link_status{id=\"1\"} 1 17\n",
};

static void parse_with_all(const char *text, struct buffer *records)
{
    struct device_list list = {0};
    struct sample details = sample_new(PART_NPU_PORT, 0, SOURCE_DETAILS);
    char *copies[5];
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        copies[i] = duplicate_text(text);
    if (!npu_smi_parse_info(copies[0], &list) && nvidia_smi_parse_gpus(copies[1], &list)) {
        nvidia_smi_parse_processes(copies[2], &list);
        nvidia_smi_parse_links(copies[3], &list);
    }
    exporter_page_to_records(copies[4], 1, &(struct exported_xids){0}, records);
    npu_smi_parse_details(text, 0, &details);
    hccn_parse(text, &details);
    sample_write(&details, 1, records);
    for (int i = 0; i < list.count; i++)
        sample_write(&list.devices[i].sample, 1, records);
    device_list_free(&list);
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free(copies[i]);
}

TEST(whatever_a_tool_prints_gives_records_that_the_model_takes)
{
    struct buffer text = {0}, records = {0};
    for (int round = 0; round < 8000; round++) {
        const char *output = outputs[round % 4];
        struct model model;
        feed_start(&model, 1);
        chance_damage(&text, output, strlen(output));
        buffer_clear(&records);
        parse_with_all(round < 4 ? output : buffer_text(&text), &records);
        assert_null(feed_bytes(&model, 0, records.data, records.length));
        feed_tick(&model);
        assert_true(round >= 4 || model.hosts[0].parts[0]->reading_count > 0);
        engine_close(&model);
    }
    buffer_free(&text);
    buffer_free(&records);
}

static void deliver(struct model *model, int host, struct sample *sample)
{
    struct buffer record = {0};
    sample_write(sample, model->now, &record);
    assert_null(feed_bytes(model, host, record.data, record.length));
    buffer_free(&record);
}

static void send_value(struct model *model, int host, enum part_kind kind, int index,
                       enum metric_id id, double value)
{
    struct sample sample = sample_new(kind, index, SOURCE_COSTLY);
    sample.values[id] = value;
    sample_label(&sample, LABEL_NAME, "part %d", kind == PART_RDMA_PORT ? index : 0);
    deliver(model, host, &sample);
}

TEST(a_counter_that_wraps_is_reset_or_goes_missing_makes_no_spike)
{
    struct model model;
    feed_start(&model, 1);
    double total = 4294967000;
    for (int second = 0; second < 500; second++) {
        total = chance_below(20) ? fmod(total + 100, 4294967296) : 0;
        send_value(&model, 0, PART_RDMA_PORT, 0, METRIC_SENT, chance_below(10) ? total : NAN);
        assert_false(part_value(model.hosts[0].parts[0], METRIC_SENT) > 100);
        feed_tick(&model);
    }
    engine_close(&model);
}

/* A host that has just logged in is sampled at once, and again at any time up to a period later. */
TEST(a_short_first_interval_does_not_distort_a_rate)
{
    const int64_t tick = SECOND / 250; /* the kernel counts in steps */
    for (int round = 0; round < 2000; round++) {
        struct model model;
        feed_start(&model, 1);
        model.now += chance_below((int)(2 * tick));
        int64_t pause = (int64_t)pow(10, 5 + chance_below(400) / 100.0);
        for (int sample = 0; sample < 4; sample++) {
            int64_t waited = model.now / (2 * tick) * tick;
            send_value(&model, 0, PART_PROCESS, 7, METRIC_RUN_QUEUE_WAIT, (double)waited);
            const struct part *part = model.hosts[0].parts[0];
            assert_false(fabs(part_value(part, METRIC_RUN_QUEUE_WAIT) - 50) > 10);
            assert_true(sample < 2 || fabs(part_recent(part, METRIC_RUN_QUEUE_WAIT) - 50) < 1);
            model.now += sample ? SECOND : pause;
        }
        engine_close(&model);
    }
}

/* Four hosts with a rank, a GPU and four ports each. The last host's value is `odd`. */
static void run_second(struct model *model, enum part_kind kind, enum metric_id id, double usual,
                       double odd)
{
    for (int host = 0; host < 4; host++) {
        struct sample parts[] = {sample_new(PART_PROCESS, 7, SOURCE_QUICK),
                                 sample_new(PART_GPU, 0, SOURCE_QUICK),
                                 sample_new(PART_HOST, 0, SOURCE_QUICK)};
        sample_label(&parts[0], LABEL_JOB, "job");
        sample_label(&parts[0], LABEL_RANK, "%d", host);
        parts[1].has_holders = true;
        parts[1].values[METRIC_UTILIZATION] = 100;
        sample_hold(&parts[1], 7, 1e9);
        for (size_t i = 0; i < COUNT_OF(parts); i++)
            deliver(model, host, &parts[i]);
        double value = (host == 3 ? odd : usual) *
                       (metrics[id].kind == METRIC_GAUGE ? 1 : (double)model->now / SECOND);
        send_value(model, host, kind, kind == PART_PROCESS ? 7 : 0, id, value);
    }
    feed_tick(model);
}

TEST(a_part_that_differs_from_its_peers_is_a_finding_until_it_recovers)
{
    static const struct {
        enum part_kind kind;
        enum metric_id metric;
        double usual, odd;
        const char *rule;
    } cases[] = {
        {PART_GPU, METRIC_POWER, 130, 650, "power"},
        {PART_GPU, METRIC_CLOCK, 1980, 1400, "slow-clock"},
        {PART_GPU, METRIC_REMAP_TROUBLE, 0, 1, "row-remap"},
        {PART_RDMA_PORT, METRIC_RATE, 400, 100, "port-rate"},
        {PART_RDMA_PORT, METRIC_UP, 1, 0, "port-down"},
        {PART_RDMA_PORT, METRIC_RETRANSMITS, 30, 3000, "retransmits"},
        {PART_PROCESS, METRIC_CGROUP_THROTTLED, 0, 80, "cgroup-limit"},
    };
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct model model;
        feed_start(&model, 4);
        for (int second = 0; second < 10; second++)
            run_second(&model, cases[c].kind, cases[c].metric, cases[c].usual, cases[c].odd);
        assert_int_equal(model.diagnosis->findings.count, 1);
        assert_string_equal(model.diagnosis->findings.items[0].rule, cases[c].rule);
        assert_string_equal(model.diagnosis->findings.items[0].hosts.items[0], "h3");
        for (int second = 0; second < 90; second++)
            run_second(&model, cases[c].kind, cases[c].metric, cases[c].usual, cases[c].usual);
        assert_true(model.diagnosis->findings.count == 0 && model.diagnosis->events.count == 1);
        engine_close(&model);
    }
}

TEST(a_host_whose_ranks_all_use_one_port_stands_out)
{
    struct model model;
    feed_start(&model, 3);
    for (int second = 1; second < 8; second++) {
        for (int i = 0; i < 3 * 4; i++) {
            struct sample port = sample_new(PART_RDMA_PORT, i % 4, SOURCE_COSTLY);
            port.values[METRIC_UP] = 1;
            port.values[METRIC_SENT] = second * (i < 8 ? 1e9 : i == 8 ? 4e9 : 0);
            sample_label(&port, LABEL_NAME, "mlx5_%d:1", i % 4);
            deliver(&model, i / 4, &port);
            send_value(&model, i / 4, PART_HOST, 0, METRIC_LOAD, 1);
        }
        feed_tick(&model);
    }
    assert_int_equal(model.diagnosis->findings.count, 1);
    assert_contains(model.diagnosis->findings.items[0].summary,
                    "h2 sends 100% of its RDMA traffic through mlx5_0:1");
    engine_close(&model);
}

RUN_TESTS(CASE(whatever_a_tool_prints_gives_records_that_the_model_takes),
          CASE(a_counter_that_wraps_is_reset_or_goes_missing_makes_no_spike),
          CASE(a_short_first_interval_does_not_distort_a_rate),
          CASE(a_part_that_differs_from_its_peers_is_a_finding_until_it_recovers),
          CASE(a_host_whose_ranks_all_use_one_port_stands_out))
