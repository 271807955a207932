#include "tui/screen/spot.h"

#include <string.h>

#include "probes/common/text.h"

struct spot spot_of_host(int host)
{
    struct spot spot = NO_SPOT;
    spot.host = host;
    return spot;
}

struct spot spot_of_rank(const struct job *job, int rank)
{
    struct spot spot = spot_of_host(job->ranks[rank].host);
    const struct part *process = job->ranks[rank].process;
    spot.job_id = job->id;
    spot.rank = rank;
    spot.device = process && process->device ? process->device->index : -1;
    return spot;
}

struct spot spot_of_device(const struct part *device)
{
    struct spot spot = spot_of_host(device->host);
    spot.device = device->index;
    spot.job_id = device->job ? device->job->id : 0;
    spot.rank = device->job ? device->rank : -1;
    return spot;
}

struct spot spot_of_cell(const struct channel *channel, int row, int column)
{
    struct spot spot = channel->job ? spot_of_rank(channel->job, channel->ranks[column])
                                    : spot_of_host(channel->ranks[column]);
    spot.channel_id = channel->id;
    spot.row = row;
    spot.column = column;
    return spot;
}

uint64_t spot_key_of(const struct finding *finding, bool has_ended)
{
    return hash_number(finding_key(finding), has_ended ? (uint64_t)finding->until + 1 : 0);
}

struct spot spot_of_finding(const struct model *model, const struct finding *finding)
{
    struct spot spot = NO_SPOT;
    const struct job *job = model_job(model, finding->job_id);
    const struct channel *channel = model_channel(model, finding->channel_id);
    int row = channel && finding->to.count ? channel_position(channel, finding->to.items[0]) : -1;
    int column =
        channel && finding->from.count ? channel_position(channel, finding->from.items[0]) : -1;
    if (row >= 0 && column >= 0)
        spot = spot_of_cell(channel, row, column);
    else if (job && finding->ranks.count && finding->ranks.items[0] < job->rank_count)
        spot = spot_of_rank(job, finding->ranks.items[0]);
    for (int h = 0; spot.host < 0 && finding->hosts.count && h < model->host_count; h++)
        spot.host = strcmp(model->hosts[h].name, finding->hosts.items[0]) ? -1 : h;
    spot.device = finding->devices.count ? finding->devices.items[0] : spot.device;
    spot.channel_id = channel ? channel->id : 0;
    spot.finding = spot_key_of(finding, false);
    return spot;
}

int spot_likeness(const struct spot *a, const struct spot *b)
{
    bool same_host = a->host >= 0 && a->host == b->host;
    return same_host + 2 * (same_host && a->device >= 0 && a->device == b->device) +
           4 * (a->rank >= 0 && a->rank == b->rank && a->job_id == b->job_id) +
           8 * (a->row >= 0 && a->channel_id == b->channel_id && a->row == b->row &&
                a->column == b->column) +
           16 * (a->finding && a->finding == b->finding);
}

static const char *host_name(const struct model *model, const struct spot *spot)
{
    return spot->host >= 0 && spot->host < model->host_count ? model->hosts[spot->host].name : "";
}

bool spot_is_in(const struct model *model, const struct spot *spot, const struct finding *finding)
{
    if (spot->rank >= 0 && finding->job_id == spot->job_id &&
        (finding->ranks.count || finding->from.count))
        return ids_contain(&finding->ranks, spot->rank) ||
               ids_contain(&finding->from, spot->rank) || ids_contain(&finding->to, spot->rank);
    return strings_find(&finding->hosts, host_name(model, spot)) >= 0;
}

bool spot_matches(const struct model *model, const struct spot *spot, const char *filter,
                  const char *words)
{
    int rank;
    if (!*filter || (spot->rank >= 0 && text_to_int(filter, 0, INT32_MAX, &rank)))
        return !*filter || spot->rank == rank;
    const struct job *job = model_job(model, spot->job_id);
    return strcasestr(host_name(model, spot), filter) || (job && strcasestr(job->name, filter)) ||
           strcasestr(words, filter);
}
