/* Joins what the probes see apart: a rank, its process, its device and its port. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

static bool place_by_counters(const struct host *host, struct part *process)
{
    for (int i = 0; i < host->handle_count; i++) {
        const struct member *member = host->members[i];
        if (member_is_alive(member) && member->channel && member->pid == process->index) {
            process->job = member->channel->job;
            process->rank = member->channel->ranks[member->position];
            return true;
        }
    }
    return false;
}

static int number_of(const struct part *process, enum label label, int most)
{
    int number = -1;
    text_to_int(part_label(process, label), 0, most, &number);
    return number;
}

static void place_by_claim(struct model *model, struct part *process)
{
    int rank = number_of(process, LABEL_RANK, LIMIT_RANKS - 1);
    if (rank < 0 || !process->labels[LABEL_JOB])
        return;
    struct job *job = membership_job(
        model, process->labels[LABEL_JOB], (unsigned)number_of(process, LABEL_USER, INT32_MAX),
        (unsigned)MAX(number_of(process, LABEL_RESTART, INT32_MAX), 0), true);
    if (!job->channel_count)
        job_add_ranks(job, MAX(rank + 1, number_of(process, LABEL_JOB_SIZE, LIMIT_RANKS)));
    if (rank < job->rank_count) {
        process->job = job;
        process->rank = rank;
        job->process_count++;
    }
}

void placement_find_jobs(struct model *model)
{
    for (int j = 0; j < model->job_count; j++) {
        model->jobs[j]->process_count = 0;
        for (int r = 0; r < model->jobs[j]->rank_count; r++)
            model->jobs[j]->ranks[r].process = NULL;
    }
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++)
        for (int i = 0; i < host->part_count; i++)
            if (host->parts[i]->kind == PART_PROCESS && !place_by_counters(host, host->parts[i]))
                place_by_claim(model, host->parts[i]);
}

/* Where a rank has live counters, they say which process it is. */
static void link_rank(struct part *process)
{
    struct rank *rank = &process->job->ranks[process->rank];
    char state = *part_label(process, LABEL_STATE);
    if (rank->host < 0 || rank->state >= PROCESS_CLOSED) {
        rank->host = process->host;
        rank->pid = process->index;
        rank->state = state == 'T' || state == 't' ? PROCESS_STOPPED
                      : state == 'D'               ? PROCESS_DISK_WAIT
                                                   : PROCESS_RUNNING;
    }
    if (rank->host == process->host && rank->pid == process->index) {
        rank->process = process;
    } else {
        process->job = NULL;
        process->rank = -1;
    }
}

static double bytes_held(const struct part *device, const struct part *process)
{
    for (int i = 0; device && process && i < device->holder_count; i++)
        if (device->holders[i].pid == process->index)
            return fmax(device->holders[i].bytes, 0);
    return -1;
}

static struct part *port_of(const struct model *model, const struct part *device)
{
    const struct host *host = &model->hosts[device->host];
    for (int i = 0; device->labels[LABEL_PORT] && i < host->part_count; i++)
        if (host->parts[i]->kind == PART_RDMA_PORT &&
            strcmp(part_label(host->parts[i], LABEL_NAME), device->labels[LABEL_PORT]) == 0)
            return host->parts[i];
    return device->kind == PART_NPU ? part_find(model, device->host, PART_NPU_PORT, device->index)
                                    : NULL;
}

/* A process belongs to the device where it holds most, since many also hold a little on the first.
 */
static void link_devices(const struct model *model, const struct host *host)
{
    for (int d = 0; d < host->part_count; d++) {
        struct part *device = host->parts[d];
        if (!part_is_device(device))
            continue;
        if ((device->port = port_of(model, device)) && !device->port->device)
            device->port->device = device;
        for (int i = 0; i < device->holder_count; i++) {
            struct part *process =
                part_find(model, device->host, PART_PROCESS, device->holders[i].pid);
            if (process && bytes_held(device, process) > bytes_held(process->device, process))
                process->device = device;
        }
    }
    for (int p = 0; p < host->part_count; p++) {
        struct part *process = host->parts[p], *device = process->device;
        if (process->kind != PART_PROCESS || !device)
            continue;
        process->port = device->port;
        bool is_ranked = process->job != NULL;
        if (device->process &&
            (is_ranked != (device->job != NULL)
                 ? !is_ranked
                 : bytes_held(device, process) <= bytes_held(device, device->process)))
            continue;
        struct part *served[] = {
            device, device->port && device->port->device == device ? device->port : device};
        for (size_t i = 0; i < COUNT_OF(served); i++) {
            served[i]->process = process;
            served[i]->job = process->job;
            served[i]->rank = process->rank;
        }
    }
}

/* Its queue pairs know better than the PCIe tree: a rank's port is where it has most of them. */
static void link_ports(const struct host *host)
{
    for (int p = 0; p < host->part_count; p++) {
        struct part *process = host->parts[p], *nearest = process->port;
        if (process->kind != PART_PROCESS || !process->job)
            continue;
        for (int i = 0; i < host->part_count; i++)
            if (host->parts[i]->kind == PART_RDMA_PORT &&
                bytes_held(host->parts[i], process) > bytes_held(process->port, process))
                process->port = host->parts[i];
        if (nearest && nearest != process->port && nearest->process == process) {
            nearest->process = NULL;
            nearest->job = NULL;
            nearest->rank = -1;
        }
        struct part *port = process->port;
        if (port && bytes_held(port, process) > bytes_held(port, port->process)) {
            port->process = process;
            port->job = process->job;
            port->rank = process->rank;
        }
    }
}

struct report_of_part {
    uint64_t identity;
    struct part *part;
};

static int by_identity(const void *left, const void *right)
{
    const struct report_of_part *a = left, *b = right;
    if (a->identity != b->identity)
        return a->identity < b->identity ? -1 : 1;
    int order = (b->part->process != NULL) - (a->part->process != NULL);
    return order ? order : a->part->host - b->part->host;
}

/* Each pod numbers its GPUs from 0, so the bus tells them apart. The pod that uses one keeps it. */
static uint64_t identity_on_node(const struct host *host, const struct part *part)
{
    const char *place = part_label(part, part->kind == PART_RDMA_PORT ? LABEL_NAME : LABEL_BUS);
    uint64_t hash = hash_number(hash_bytes(HASH_START, host->node, strlen(host->node)), part->kind);
    if (*place)
        return hash_bytes(hash, place, strlen(place));
    return hash_number(hash_number(hash, (uint64_t)part->index),
                       part->kind == PART_GPU ? (uint64_t)part->host : 0);
}

static void mark_repeats(const struct model *model)
{
    struct report_of_part *reports = NULL;
    int count = 0;
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++)
        for (int i = 0; host->node && host->state == HOST_UP && i < host->part_count; i++)
            if (host->parts[i]->kind >= PART_GPU && host->parts[i]->kind <= PART_RDMA_PORT)
                PUSH(reports, count,
                     (struct report_of_part){identity_on_node(host, host->parts[i]),
                                             host->parts[i]});
    if (count)
        qsort(reports, (size_t)count, sizeof *reports, by_identity);
    for (int i = 1; i < count; i++)
        reports[i].part->is_repeat = reports[i].identity == reports[i - 1].identity &&
                                     reports[i].part->host != reports[i - 1].part->host;
    free(reports);
}

void placement_link(struct model *model)
{
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0; i < host->part_count; i++)
            if (host->parts[i]->job)
                link_rank(host->parts[i]);
        link_devices(model, host);
        link_ports(host);
    }
    mark_repeats(model);
}
