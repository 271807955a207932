/* Gathers Mooncake's logged transfers by link, and pictures them as a channel. */
#include <string.h>

#include "analysis/intake/sources.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

enum { MOST_ENDPOINTS = 2048, MOST_LINKS = 1 << 16, INDEX_SLOTS = 2 * MOST_LINKS };

int transfers_clock(struct transfers *transfers, const char *name)
{
    for (int i = 0; i < transfers->clock_count; i++)
        if (strcmp(transfers->clocks[i].name, name) == 0)
            return i;
    PUSH(transfers->clocks, transfers->clock_count,
         (struct log_clock){.name = duplicate_text(name)});
    return transfers->clock_count - 1;
}

static int endpoint_for(struct transfers *transfers, const char *name)
{
    char printable[128];
    text_copy(printable, sizeof printable, name);
    strings_add_once(&transfers->endpoints, printable);
    return strings_find(&transfers->endpoints, printable);
}

struct transfer_link *transfers_link(struct model *model, int clock, const char *from,
                                     const char *to)
{
    struct transfers *transfers = &model->transfers;
    uint64_t key =
        hash_bytes(hash_bytes(HASH_START, to, strlen(to) + 1), from, from ? strlen(from) : 0);
    size_t slot = key % INDEX_SLOTS;
    transfers->index = transfers->index ? transfers->index : NEW(int, INDEX_SLOTS);
    while (transfers->index[slot] && transfers->links[transfers->index[slot] - 1].key != key)
        slot = (slot + 1) % INDEX_SLOTS;
    if (!transfers->index[slot]) {
        if (transfers->count == MOST_LINKS || transfers->endpoints.count >= MOST_ENDPOINTS - 1) {
            strings_add_once(&model->gaps, "some of Mooncake's transfers are left out: the "
                                           "limit is 2048 endpoints and 65536 links");
            return NULL;
        }
        struct transfer_link link = {
            .to = endpoint_for(transfers, to), .key = key, .first = NAN, .connect = NAN};
        link.from = from ? endpoint_for(transfers, from) : -1;
        PUSH(transfers->links, transfers->count, link);
        transfers->index[slot] = transfers->count;
    }
    struct transfer_link *link = &transfers->links[transfers->index[slot] - 1];
    link->clock = clock;
    transfers->has_news = true;
    return link;
}

void transfers_note_time(struct transfers *transfers, struct transfer_link *link,
                         double nanoseconds)
{
    *(link->count ? &link->recent[(link->count - 1) % RECENT_TRANSFERS] : &link->first) =
        nanoseconds;
    link->count++;
    link->successes++;
    link->used_at = transfers->clocks[link->clock].newest;
}

/* One failure is logged several times over, and the first line says best what it was. */
void transfers_note_failure(struct transfers *transfers, struct transfer_link *link,
                            const char *what, int status)
{
    int64_t now = transfers->clocks[link->clock].newest;
    bool is_an_echo = link->failures && link->from >= 0 &&
                      llabs(now - link->failed_at) < 10 * MILLISECOND &&
                      strcmp(what, link->failure) != 0;
    if (!link->failures || link->successes >= 3)
        link->first_failed_at = now;
    if (!is_an_echo) {
        link->failures++;
        link->status = 0;
        text_copy(link->failure, sizeof link->failure, what);
    }
    link->status = link->status ? link->status : status;
    link->failed_at = now;
    link->successes = 0;
}

/* Not by name: its channel is replaced as it grows, and a log's job may be called the same. */
static struct job *transfers_job(struct model *model)
{
    for (int i = 0; i < model->job_count; i++)
        if (model->jobs[i]->id == model->transfers.job_id)
            return model->jobs[i];
    struct job *job = model_add_job(model, "mooncake");
    job->stored = true;
    model->transfers.job_id = job->id;
    return job;
}

void transfers_update_channel(struct model *model)
{
    struct transfers *transfers = &model->transfers;
    int size = transfers->endpoints.count;
    struct job *job = transfers->count ? transfers_job(model) : NULL;
    if (!job || !transfers->has_news || size < 2)
        return;
    transfers->has_news = false;
    if (job->channel_count && job->channels[0]->size != size)
        job_remove_channel(job, 0);
    struct channel *channel = job->channel_count
                                  ? job->channels[0]
                                  : intake_stored_channel(model, job, "transfers", NULL, size);
    struct window window = {.end = model->now, .matrix = matrix_new(size)};
    for (int i = 0; i < size; i++)
        memset(matrix_row(&window.matrix, i), 0, (size_t)size * sizeof(double));
    for (const struct transfer_link *link = transfers->links;
         link < transfers->links + transfers->count; link++)
        if (link->from >= 0)
            window.matrix.rows[link->to][link->from] = transfers_typical(link);
    channel->unit = &unit_nanoseconds;
    channel->is_digest = true;
    channel->noun = "endpoint";
    channel->moved_at = model->now;
    topology_free(&channel->topology);
    channel->topology = topology_from_blocks(size, 1);
    for (int i = 0; i < size; i++) {
        struct buffer name = {0};
        transfers_describe(&name, model, i);
        strings_take(&channel->topology.names, &name);
    }
    channel_push(channel, window);
}
