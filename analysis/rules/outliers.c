/*
 * Devices whose profile stands out: an outlier test against the median and MAD. Profiles vary with
 * the work, so it takes a third of the median; and it takes three devices that do the same work.
 */
#include <stdio.h>

#include "analysis/rules/rule.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

static const double APART = 1 / 3.0, SPREADS = 5;

const struct headline headlines[] = {
    {"hccs_tx_mb_per_s_average", "HCCS tx MB/s", 100},
    {"hccs_rx_mb_per_s_average", "HCCS rx MB/s", 100},
    {"roce_txpacket_per_s", "RoCE tx pkt/s", 1000},
    {"roce_rxpacket_per_s", "RoCE rx pkt/s", 1000},
    {"roce_rxerror_rate_percent", "RoCE error%", 0.001},
    {"roce_rxdropped_rate_percent", "RoCE drop%", 0.001},
    {"ub_ubtxportbandwidth_mb_per_s", "UB tx MB/s", 100},
    {"pcie_tx_p_avg_mb_per_s_avg", "PCIe tx MB/s", 500},
    {"pcie_tx_latency_avg_us_avg", "PCIe us", 0.5},
    {"hbm_average_read_mb_per_s", "HBM read MB/s", 1000},
    {"hbm_average_write_mb_per_s", "HBM write MB/s", 1000},
    {"ddr_average_read_mb_per_s", "DDR read MB/s", 1000},
    {"llc_read_write_read_average_hit_rate_percent", "LLC hit%", 20},
    {"cpu_usage_aicpu_idle_percent", "AI CPU idle%", 20},
    {"ai_core_utilization_average_mac_ratio", "cube ratio", 0.1},
    {0},
};

static void report(struct inquiry *inquiry, const struct metric_set *device, const char *evidence)
{
    struct buffer name = {0};
    buffer_printf(&name, "%s%s%s: %s", device->source, *device->source ? " " : "", device->subject,
                  evidence);
    for (int i = 0; i < inquiry->suspect_count; i++) {
        struct finding *other = &inquiry->suspects[i].draft;
        if (ids_contain(&other->devices, device->device) &&
            strings_find(&other->hosts, device->source) == 0) {
            strings_add(&other->evidence, evidence);
            buffer_free(&name);
            return;
        }
    }
    struct finding finding = finding_new(FINDING_DEVICE);
    finding.rule = "profile";
    finding.host = -1;
    finding.summary = buffer_release(&name);
    finding.advice =
        duplicate_text("compare its rank's work with its peers', then its links and clocks");
    strings_add(&finding.hosts, device->source);
    strings_add(&finding.evidence, evidence);
    ids_add(&finding.devices, device->device);
    inquiry_suspect(inquiry, finding);
}

static void judge_profiles(struct inquiry *inquiry)
{
    const struct model *model = inquiry->model;
    double *values = NEW(double, (size_t)model->metric_set_count);
    for (const struct headline *headline = headlines; model->has_ended && headline->name;
         headline++) {
        size_t count = 0;
        for (int i = 0; i < model->metric_set_count; i++)
            if (measure_find(model->metric_sets[i], headline->name))
                values[count++] = measure_find(model->metric_sets[i], headline->name)->value;
        if (count && count < 3)
            strings_add_once(&inquiry->notes, "a measure is compared only where 3 devices have it");
        double low = stats_lower_median(values, count), high = stats_upper_median(values, count);
        double least =
            fmax(fmax(headline->floor, APART * high), SPREADS * stats_spread(values, count));
        for (int i = 0; count >= 3 && i < model->metric_set_count; i++) {
            struct measure *measure = measure_find(model->metric_sets[i], headline->name);
            char evidence[128];
            if (!measure || !(measure->is_outlier =
                                  measure->value > high + least || measure->value < low - least))
                continue;
            snprintf(evidence, sizeof evidence, "%s is %.6g, where the median is %.6g",
                     headline->heading, measure->value, (low + high) / 2);
            report(inquiry, model->metric_sets[i], evidence);
        }
    }
    free(values);
}

const struct rule outliers_rule = {.judge_cluster = judge_profiles, .judges_set_up = true};
