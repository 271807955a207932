#include "tui/state/selection.h"

#include <string.h>

#include "analysis/model/ports.h"
#include "probes/common/text.h"

struct selection selection_of_host(int host)
{
    struct selection selection = NO_SELECTION;
    selection.host = host;
    return selection;
}

struct selection selection_of_rank(const struct job *job, int rank)
{
    struct selection selection = selection_of_host(job->ranks[rank].host);
    const struct part *process = job->ranks[rank].process;
    selection.job_id = job->id;
    selection.rank = rank;
    selection.device = process && process->device ? process->device->index : -1;
    return selection;
}

struct selection selection_of_device(const struct part *device)
{
    struct selection selection = selection_of_host(device->host);
    selection.device = device->index;
    selection.job_id = device->job ? device->job->id : 0;
    selection.rank = device->job ? device->rank : -1;
    return selection;
}

struct selection selection_of_port(const struct part *port)
{
    struct selection selection = selection_of_host(port->host);
    selection.port = port->index;
    selection.port_kind = port->kind;
    return selection;
}

struct selection selection_of_cell(const struct channel *channel, int row, int column)
{
    struct selection selection = channel->job
                                     ? selection_of_rank(channel->job, channel->ranks[column])
                                     : selection_of_host(channel->ranks[column]);
    selection.channel_id = channel->id;
    selection.row = row;
    selection.column = column;
    return selection;
}

uint64_t selection_key_of(const struct finding *finding, bool has_ended)
{
    return hash_number(finding_key(finding), has_ended ? (uint64_t)finding->until + 1 : 0);
}

/* A pair of ports is their cell, and one port is a peer's path to it. */
static void find_ports(const struct finding *finding, const struct channel *channel, int *row,
                       int *column)
{
    *row = *column = -1;
    for (int i = 0; i < channel->size && *row < 0; i++)
        if (finding_names_member(finding, channel, i))
            *(*column < 0 ? column : row) = i;
    *row = finding->both_ways ? *row : -1;
    for (int i = 0; *column >= 0 && *row < 0 && i < channel->size; i++)
        if (channel->ranks[i] != channel->ranks[*column] &&
            channel->ports[i]->rail == channel->ports[*column]->rail)
            *row = i;
}

struct selection selection_of_finding(const struct model *model, const struct finding *finding)
{
    struct selection selection = NO_SELECTION;
    const struct job *job = model_job(model, finding->job_id);
    const struct channel *channel = model_channel(model, finding->channel_id);
    int row = channel && finding->to.count ? channel_position(channel, finding->to.items[0]) : -1;
    int column =
        channel && finding->from.count ? channel_position(channel, finding->from.items[0]) : -1;
    if (channel && channel->ports)
        find_ports(finding, channel, &row, &column);
    if (row >= 0 && column >= 0)
        selection = selection_of_cell(channel, row, column);
    else if (job && finding->ranks.count && finding->ranks.items[0] < job->rank_count)
        selection = selection_of_rank(job, finding->ranks.items[0]);
    for (int h = 0; selection.host < 0 && finding->hosts.count && h < model->host_count; h++)
        selection.host = strcmp(model->hosts[h].name, finding->hosts.items[0]) ? -1 : h;
    selection.device = finding->devices.count ? finding->devices.items[0] : selection.device;
    selection.channel_id = channel ? channel->id : 0;
    selection.job_id = finding->job_id;
    selection.finding = selection_key_of(finding, false);
    return selection;
}

int selection_likeness(const struct selection *a, const struct selection *b)
{
    bool same_host = a->host >= 0 && a->host == b->host;
    return same_host + 2 * (same_host && a->device >= 0 && a->device == b->device) +
           4 * (a->rank >= 0 && a->rank == b->rank && a->job_id == b->job_id) +
           8 * (a->row >= 0 && a->channel_id == b->channel_id && a->row == b->row &&
                a->column == b->column) +
           16 * (a->finding && a->finding == b->finding);
}

static const char *host_name(const struct model *model, const struct selection *selection)
{
    return selection_host(model, selection) ? model->hosts[selection->host].name : "";
}

bool selection_is_in(const struct model *model, const struct selection *selection,
                     const struct finding *finding)
{
    if (selection->rank >= 0 && finding->job_id == selection->job_id &&
        (finding->ranks.count || finding->from.count))
        return ids_contain(&finding->ranks, selection->rank) ||
               ids_contain(&finding->from, selection->rank) ||
               ids_contain(&finding->to, selection->rank);
    return strings_find(&finding->hosts, host_name(model, selection)) >= 0;
}

bool selection_matches(const struct model *model, const struct selection *selection,
                       const char *filter, const char *words)
{
    int rank;
    if (!*filter || (selection->rank >= 0 && text_to_int(filter, 0, INT32_MAX, &rank)))
        return !*filter || selection->rank == rank;
    const struct job *job = model_job(model, selection->job_id);
    return strcasestr(host_name(model, selection), filter) ||
           (job && strcasestr(job->name, filter)) || strcasestr(words, filter);
}

const struct host *selection_host(const struct model *model, const struct selection *selection)
{
    return selection->host >= 0 && selection->host < model->host_count
               ? &model->hosts[selection->host]
               : NULL;
}

const struct job *selection_job(const struct model *model, const struct selection *selection)
{
    const struct job *job = model_job(model, selection->job_id);
    return job && selection->rank >= 0 && selection->rank < job->rank_count ? job : NULL;
}

const struct channel *selection_channel(const struct model *model,
                                        const struct selection *selection)
{
    const struct channel *channel = model_channel(model, selection->channel_id);
    return channel && selection->row >= 0 && MAX(selection->row, selection->column) < channel->size
               ? channel
               : NULL;
}

const struct part *selection_device(const struct model *model, const struct selection *selection)
{
    if (!selection_host(model, selection))
        return NULL;
    const struct part *gpu = part_find(model, selection->host, PART_GPU, selection->device);
    return gpu ? gpu : part_find(model, selection->host, PART_NPU, selection->device);
}

const struct part *selection_port(const struct model *model, const struct selection *selection)
{
    const struct job *job = selection_job(model, selection);
    const struct channel *channel = selection_channel(model, selection);
    if (channel && channel->ports)
        return port_part(model, channel->ports[selection->column]);
    if (selection->port >= 0 && selection_host(model, selection))
        return part_find(model, selection->host, selection->port_kind, selection->port);
    const struct part *user = job && job->ranks[selection->rank].process
                                  ? job->ranks[selection->rank].process
                                  : selection_device(model, selection);
    return user ? user->port : NULL;
}

enum subject selection_subject(const struct model *model, const struct selection *selection)
{
    const struct channel *channel = selection_channel(model, selection);
    if (selection->port >= 0 && selection_port(model, selection))
        return SUBJECT_PORT;
    if (channel && channel_basis(channel)->times_pairs && selection->row != selection->column)
        return SUBJECT_LINK;
    return selection_job(model, selection)       ? SUBJECT_RANK
           : selection_device(model, selection)  ? SUBJECT_DEVICE
           : selection_host(model, selection)    ? SUBJECT_HOST
           : model_job(model, selection->job_id) ? SUBJECT_JOB
                                                 : SUBJECT_CLUSTER;
}
