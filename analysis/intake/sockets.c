/* The tcp channel: joins the two ends of the ranks' connections, and cuts them into windows. */
#include "analysis/intake/sources.h"
#include "probes/common/memory.h"

#define LEAST_SPAN (800 * MILLISECOND)

void sockets_ingest(struct model *model, int host, struct cursor *payload)
{
    struct connections *all = &model->hosts[host].connections;
    all->count = 0;
    all->read_at = model->now;
    while (cursor_left(payload) && all->count < HOST_CONNECTIONS) {
        struct connection own = {.flow.from = cursor_up_to(payload, INT32_MAX)};
        struct flow *flow = &own.flow;
        own.identity = cursor_uint(payload);
        flow->route = cursor_up_to(payload, INT32_MAX);
        int64_t span = cursor_time(payload);
        double seconds = (double)MAX(span, MILLISECOND) / SECOND;
        flow->busy = (float)fmin((double)cursor_time(payload) / SECOND / seconds, 1);
        float *rates[] = {&flow->bytes, &flow->segments, &flow->retransmits};
        for (size_t i = 0; i < COUNT_OF(rates); i++)
            *rates[i] = (float)round((double)cursor_time(payload) / seconds);
        flow->timeouts = cursor_up_to(payload, UINT8_MAX);
        float *times[] = {&flow->round_trip, &flow->variation, &flow->least_round_trip};
        for (size_t i = 0; i < COUNT_OF(times); i++)
            *times[i] = (float)cursor_time(payload);
        if (!payload->failed)
            PUSH(all->items, all->count, own);
    }
}

static int by_identity(const void *left, const void *right)
{
    const struct connection *a = left, *b = right;
    return (a->identity > b->identity) - (a->identity < b->identity);
}

/* Of two ranks' several connections, the busiest comes first. */
static int by_ranks(const void *left, const void *right)
{
    const struct flow *a = left, *b = right;
    int order = flow_order(a, b->from, b->to);
    return order ? order : (a->busy < b->busy) - (a->busy > b->busy);
}

/* The job's ends of connections, with ranks for pids. Returns whether any is news. */
static bool gather(const struct model *model, const struct job *job, struct connections *ends)
{
    int64_t since = job->sockets ? job->sockets->window.end : 0;
    bool has_news = false;
    for (int h = 0; h < model->host_count; h++) {
        const struct connections *all = &model->hosts[h].connections;
        if (model->hosts[h].state != HOST_UP ||
            (model->now - all->read_at) / 3 > MAX(model->settings.interval, SECOND))
            continue;
        for (int i = 0; i < all->count; i++) {
            struct connection own = all->items[i];
            const struct part *process = part_find(model, h, PART_PROCESS, own.flow.from);
            if (!process || process->job != job)
                continue;
            own.flow.from = process->rank;
            PUSH(ends->items, ends->count, own);
            has_news |= all->read_at >= since;
        }
    }
    return has_news;
}

static void join(const struct job *job, struct connections *ends, struct window *window)
{
    qsort(ends->items, (size_t)ends->count, sizeof *ends->items, by_identity);
    for (int i = 0; i + 1 < ends->count; i++) {
        const struct connection *pair = &ends->items[i];
        if (pair[0].identity != pair[1].identity ||
            job->ranks[pair[0].flow.from].host == job->ranks[pair[1].flow.from].host)
            continue;
        for (int side = 0; side < 2; side++) {
            struct flow flow = pair[side].flow;
            flow.to = pair[!side].flow.from;
            if (flow.segments > 0 || flow.timeouts)
                PUSH(window->flows, window->flow_count, flow);
        }
    }
    if (window->flow_count)
        qsort(window->flows, (size_t)window->flow_count, sizeof *window->flows, by_ranks);
}

/* A launcher's heartbeats alone make no channel. */
static bool carries_work(const struct window *window)
{
    for (int i = 0; i < window->flow_count; i++)
        if (window->flows[i].segments >= 8 || window->flows[i].timeouts)
            return true;
    return false;
}

void sockets_close(struct model *model, struct job *job)
{
    if (job->sockets && job->sockets->size != job->rank_count) {
        channel_free(job->sockets);
        job->sockets = NULL;
    }
    int64_t span = job->sockets ? model->now - job->sockets->window.end : SECOND;
    struct connections ends = {0};
    struct window window = {.end = model->now, .span = span};
    if (span >= LEAST_SPAN && gather(model, job, &ends))
        join(job, &ends, &window);
    free(ends.items);
    if (!carries_work(&window)) {
        free(window.flows);
        return;
    }
    if (!job->sockets) {
        job->sockets = channel_new(++model->last_id, "tcp", BASIS_TCP, NULL, job->rank_count);
        job->sockets->job = job;
    }
    topology_free(&job->sockets->topology);
    membership_place(model, job->sockets);
    job->sockets->moved_at = model->now;
    channel_push(job->sockets, window);
}
