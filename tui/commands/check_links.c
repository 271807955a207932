/* check --links: leads the hosts through the rounds of load, step by step. */
#include "tui/commands/check_links.h"

#include <string.h>
#include <sys/random.h>

#include "analysis/checks/loads.h"
#include "analysis/util/fold.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/system/progress.h"
#include "tui/commands/interrupts.h"

#define RUN_TIME (1200 * MILLISECOND)
#define STEP_PATIENCE (20 * SECOND)

struct trial {
    struct monitor *monitor;
    struct model *model;
    bool *is_asked; /* for each host, in this step */
    uint64_t step;
};

static bool is_in_use(const struct host *host)
{
    for (int i = 0; i < host->part_count; i++)
        if (host->parts[i]->job || (part_is_device(host->parts[i]) && host->parts[i]->holder_count))
            return true;
    for (int i = 0; i < host->handle_count; i++)
        if (host->members[i] && host->members[i]->state < PROCESS_CLOSED)
            return true;
    return false;
}

static bool refuses(const struct model *model)
{
    struct strings busy = {0}, blind = {0}, lines = {0};
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++)
        if (is_in_use(host))
            strings_add(&busy, host->name);
        else if (host->notices[NOTICE_PROCESS_WORKER] || host->notices[NOTICE_DEVICE_WORKER])
            strings_add(&blind, host->name);
    tell_of_hosts(&lines, &busy, 400, "a job runs there, and the load would slow it");
    tell_of_hosts(&lines, &blind, 400, "it could not be seen whether a job runs there");
    bool refuses = lines.count;
    for (int i = 0; i < lines.count; i++)
        complain("%s. Leave those hosts out, or add --force", lines.items[i]);
    strings_free(&lines);
    return refuses;
}

static void ask(struct trial *trial, int host, struct buffer *request)
{
    trial->is_asked[host] = true;
    cluster_send(trial->monitor->cluster, host, RECORD_LOAD, request);
}

static void await_answers(struct trial *trial)
{
    const struct model *model = trial->model;
    int64_t deadline = clock_now() + STEP_PATIENCE;
    for (int h = 0; h < model->host_count; trial->is_asked[h++] = false) {
        while (trial->is_asked[h] && model->hosts[h].load_step != trial->step && !interrupted() &&
               model->hosts[h].state == HOST_UP && clock_now() < deadline)
            cluster_step(trial->monitor->cluster);
    }
}

static bool has_earlier_name(const struct model *model, int host)
{
    for (int h = 0; h < host; h++)
        if (model->hosts[h].state == HOST_UP &&
            strcmp(model->hosts[h].machine, model->hosts[host].machine) == 0)
            return true;
    return false;
}

static void open_ports(struct trial *trial, const struct cluster_settings *settings)
{
    struct buffer request = {0};
    uint8_t key[PING_KEY_BYTES];
    bool has_key = getrandom(key, sizeof key, 0) == sizeof key;
    trial->step = 1;
    for (int h = 0; has_key && h < trial->model->host_count; h++) {
        if (trial->model->hosts[h].state != HOST_UP || has_earlier_name(trial->model, h))
            continue;
        buffer_put_uint(&request, LOAD_OPEN);
        buffer_append(&request, key, sizeof key);
        buffer_append(&request, &settings->ping_network.address, sizeof(struct address));
        buffer_put_uint(&request, (uint64_t)settings->ping_network.prefix);
        buffer_put_uint(&request, (uint64_t)settings->ping_port);
        buffer_put_uint(&request, !settings->no_rdma);
        ask(trial, h, &request);
    }
    await_answers(trial);
    ports_arrange(trial->model, trial->model->settings.by_rail);
    buffer_free(&request);
}

/* A partner that missed the step before would make the port look dead. */
static bool is_ready(const struct trial *trial, const struct port *port, enum load_step step)
{
    return port_is_heard(trial->model, port) &&
           (step == LOAD_CONNECT || trial->model->hosts[port->host].load_step == trial->step - 1);
}

static void take_step(struct trial *trial, const struct load_round *round, enum load_step step,
                      bool is_back)
{
    struct buffer *requests = NEW(struct buffer, (size_t)trial->model->host_count);
    trial->step++;
    for (int id = 0; id < trial->model->host_count * HOST_PORTS; id++) {
        int other = round->partners[id] - 1;
        const struct port *port = port_find(trial->model, id),
                          *partner = other < 0 ? NULL : port_find(trial->model, other);
        if (!partner || !is_ready(trial, port, step) || !is_ready(trial, partner, step))
            continue;
        struct buffer *request = &requests[port->host];
        if (!request->length) {
            buffer_put_uint(request, step);
            buffer_put_uint(request, trial->step);
            buffer_put_uint(request, RUN_TIME);
        }
        buffer_put_uint(request, (uint64_t)port->slot);
        buffer_put_uint(request, (uint64_t)other * ROUND_KINDS + round->kind);
        buffer_put_uint(request, (id < other) != is_back);
        buffer_append(request, partner->address, sizeof partner->address);
    }
    for (int h = 0; h < trial->model->host_count; buffer_free(&requests[h++]))
        if (requests[h].length)
            ask(trial, h, &requests[h]);
    free(requests);
    await_answers(trial);
}

static void run_rounds(struct trial *trial, bool all_pairs)
{
    struct load_plan plan = {.all_pairs = all_pairs};
    for (struct load_round round; !interrupted() && load_next_round(trial->model, &plan, &round);
         free(round.partners)) {
        for (int is_back = 0; is_back < 2 && !interrupted(); is_back++) {
            int sweeps = load_sweeps(trial->model, &plan);
            if (round.kind != ROUND_SWEEP)
                progress_show(1, "testing the slow ones again, round %d", plan.retests);
            else
                progress_show((plan.sweeps - 1 + is_back / 2.0) / sweeps,
                              "loading %d ports, round %d of %d", trial->model->ports->all.count,
                              plan.sweeps, sweeps);
            take_step(trial, &round, LOAD_CONNECT, is_back);
            take_step(trial, &round, LOAD_RUN, is_back);
        }
    }
    progress_clear();
}

bool check_links(struct monitor *monitor, const struct options *options)
{
    struct model *model = &monitor->model;
    if (!options->check.force && refuses(model))
        return false;
    struct trial trial = {monitor, model, NEW(bool, (size_t)model->host_count), 0};
    model->settings.loads_links = true;
    open_ports(&trial, &options->cluster);
    run_rounds(&trial, options->check.all_pairs);
    struct strings left_out = {0};
    for (int h = 0; ports_channel(model) && h < model->host_count; h++)
        if (model->hosts[h].state == HOST_UP && !model->hosts[h].load_step &&
            !has_earlier_name(model, h))
            strings_add(&left_out, model->hosts[h].name);
    tell_of_hosts(&model->gaps, &left_out, 200,
                  "its probe opened no port in time, or was restarted");
    if (interrupted())
        strings_add(&model->gaps, "it was interrupted before all links were loaded");
    if (!ports_channel(model))
        strings_add(&model->gaps, "no link was loaded: that takes two hosts with a port each");
    else
        channel_push(ports_channel(model), (struct window){.end = model->now});
    free(trial.is_asked);
    return true;
}
