/* What was looked at and found in order. Each line says how far the look reached. */
#include <string.h>

#include "analysis/model/mesh.h"
#include "analysis/triage/triage.h"

struct tally {
    int up, logs, disks, devices, ports;
};

static bool has_finding(const struct model *model, enum finding_kind first, enum finding_kind last,
                        int channel_id)
{
    for (const struct finding *own = model->diagnosis->findings.items;
         own && own < model->diagnosis->findings.items + model->diagnosis->findings.count; own++)
        if (own->kind >= first && own->kind <= last &&
            (!channel_id || own->channel_id == channel_id))
            return true;
    return false;
}

static bool has_rule(const struct model *model, const char *rule)
{
    for (int i = 0; i < model->diagnosis->findings.count; i++)
        if (model->diagnosis->findings.items[i].rule &&
            strcmp(model->diagnosis->findings.items[i].rule, rule) == 0)
            return true;
    return false;
}

static struct tally count_what_is_well(const struct model *model)
{
    struct tally tally = {0};
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        const struct facts *facts = facts_of(host, 0);
        tally.up += host->state == HOST_UP;
        tally.logs += fact_is(facts, "kmsg", "read") && !fact(facts, "kmsg said");
        tally.disks += fact(facts, "disk") && fact(facts, "looked");
        for (int i = 0; i < host->part_count; i++) {
            const struct part *part = host->parts[i];
            bool is_well = !part_is_stale(model, part) && !part->is_repeat;
            for (int s = 0; s < part->symptom_count; s++)
                is_well &= !part->symptoms[s].is_active;
            tally.devices += is_well && part_is_device(part);
            tally.ports += is_well && part_is_port(part);
        }
    }
    return tally;
}

static void rule_out_channels(struct strings *out, const struct model *model)
{
    int timed = 0, pinged = 0;
    for (int j = 0; j < model->job_count; j++) {
        int widest = 0;
        for (int c = 0; c < model->jobs[j]->channel_count; c++)
            widest = MAX(widest, model->jobs[j]->channels[c]->window_count >= 3
                                     ? model->jobs[j]->channels[c]->size
                                     : 0);
        const struct channel *sampled = model->jobs[j]->sampled;
        if (sampled && sampled->window_count >= 3 && !model->jobs[j]->code.is_on_devices)
            for (int r = 0; r < sampled->size; r++)
                widest += job_code_rank(&model->jobs[j]->code, r)->last != 0;
        timed += widest;
    }
    if (timed && !has_finding(model, FINDING_COMP_SLOW, FINDING_MIXED_SLOW, 0) &&
        !has_finding(model, FINDING_HANG, FINDING_HANG, 0))
        strings_addf(out, "a slow or stuck rank, among the %d that give timings or stacks", timed);
    for (int n = 0; n < model->network_count; n++) {
        const struct network *network = model->networks[n];
        int answering = 0;
        for (int i = 0; i < network->channel->size; i++)
            answering += network->endpoints[network->channel->ranks[i]]->ever_answered;
        if (network->channel->window_count >= 3 && answering > 1 && pinged++ < 2 &&
            !has_finding(model, FINDING_COMM_SLOW, FINDING_COMM_SLOW, network->channel->id))
            strings_addf(out, "delay or loss on %s IP paths of %d hosts (%s; not RDMA)",
                         mesh_sweep_seconds(model, network) > network->channel->window_count
                             ? "some"
                             : "the",
                         answering, network->name);
    }
}

void triage_rule_out(struct triage *triage, const struct model *model)
{
    struct strings *out = &triage->ruled_out;
    struct tally tally = count_what_is_well(model);
    int passed = 0, hosts = model_count_hosts(model);
    for (int i = 0; i < model->verdicts.count; i++)
        passed += model->verdicts.items[i].result == RESULT_PASS;
    if (tally.up == hosts && hosts > 1)
        strings_addf(out, "a host that is down: all %d answer", hosts);
    rule_out_channels(out, model);
    if (tally.devices + tally.ports)
        strings_addf(out, "faults in the counters of %d device%s and %d port%s", tally.devices,
                     tally.devices == 1 ? "" : "s", tally.ports, tally.ports == 1 ? "" : "s");
    if (passed && !has_finding(model, FINDING_CONFIG, FINDING_CONFIG, 0))
        strings_addf(out, "a wrong setting, by the %d checks that pass", passed);
    if (tally.logs)
        strings_addf(out, "Xid, memory, link and PCIe messages in the last hour, on %d of %d hosts",
                     tally.logs, hosts);
    if (tally.disks && !has_rule(model, "disk-full"))
        strings_addf(out, "a full /tmp, /dev/shm or working folder, on %d of %d hosts", tally.disks,
                     hosts);
    for (int j = 0;
         j < model->job_count && !has_finding(model, FINDING_SLOWDOWN, FINDING_SLOWDOWN, 0); j++)
        if (model->jobs[j]->log.iteration_count >= 8)
            strings_addf(out, "a slowdown in the log's last %d iterations",
                         model->jobs[j]->log.iteration_count);
}
