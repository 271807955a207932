#include "analysis/model/channel.h"

#include <stdio.h>
#include <string.h>

#include "analysis/model/step_table.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

const struct unit unit_nanoseconds = {.name = "ns", .nanoseconds = 1};
const struct unit unit_microseconds = {.name = "us", .nanoseconds = 1000};
const struct unit unit_cycles = {.name = "cycles"};
const struct unit unit_gigabytes_per_second = {.name = "GB/s", .is_bandwidth = true};
const struct unit unit_unknown = {.name = NULL};

struct channel *channel_new(int id, const char *name, enum basis basis, const int *ranks, int size)
{
    struct channel *channel = NEW(struct channel, 1);
    *channel = (struct channel){.id = id,
                                .noun = "rank",
                                .basis = basis,
                                .unit = &unit_nanoseconds,
                                .size = size,
                                .ranks = NEW(int, (size_t)size)};
    channel_set_scale(channel, NAN, NAN);
    text_copy(channel->name, sizeof channel->name, name);
    for (int i = 0; i < size; i++)
        channel->ranks[i] = ranks ? ranks[i] : i;
    return channel;
}

static void window_free(struct window *window)
{
    matrix_free(&window->matrix);
    matrix_free(&window->losses);
    free(window->durations);
    free(window->waiting);
    free(window->verdicts);
    free(window->flows);
    *window = (struct window){0};
}

void channel_forget(struct channel *channel)
{
    window_free(&channel->window);
    channel->window_count = 0;
    channel->due = false;
}

void channel_free(struct channel *channel)
{
    channel_forget(channel);
    topology_free(&channel->topology);
    step_table_free(channel->steps);
    ids_free(&channel->absent);
    free(channel->unmeasured);
    free(channel->members);
    free(channel->ports);
    free(channel->ranks);
    free(channel);
}

void channel_push(struct channel *channel, struct window window)
{
    window_free(&channel->window);
    channel->window = window;
    channel->window_count += !window.verdicts;
    channel->updates++;
    channel->has_ended = false;
    channel->due = true;
}

const struct basis_traits *channel_basis(const struct channel *channel)
{
    static const struct basis_traits bases[] = {
        [BASIS_MEASURED] = {"measured", "timed for each peer", .times_pairs = true},
        [BASIS_DERIVED] = {"derived", "from the time in collectives", .times_pairs = false},
        [BASIS_SAMPLED] = {"sampled", "from stack samples", .times_pairs = false},
        [BASIS_PING] = {"ping", "round trips", .joins_hosts = true, .times_pairs = true,
                        .is_echo = true},
        [BASIS_RDMA] = {"rdma", "round trips between ports", .joins_hosts = true,
                        .joins_ports = true, .times_pairs = true, .is_echo = true},
        [BASIS_TCP] = {"tcp", "the job's own sockets", .times_pairs = true},
        [BASIS_LOAD] = {"load", "under a test load", .joins_hosts = true, .joins_ports = true,
                        .times_pairs = true},
    };
    return &bases[channel->basis];
}

void channel_set_scale(struct channel *channel, double usual, double noticeable)
{
    for (int path = 0; path < PATH_CLASSES; path++)
        channel->usual[path] = usual;
    channel->noticeable = noticeable;
}

int channel_position(const struct channel *channel, int rank)
{
    if (rank < channel->size && channel->ranks[rank] == rank)
        return rank;
    int at = channel->size - 1;
    while (at >= 0 && channel->ranks[at] != rank)
        at--;
    return at;
}

struct phrase channel_phrase(const struct channel *channel, double value)
{
    if (channel->unit->nanoseconds > 0)
        return phrase_time(value * channel->unit->nanoseconds);
    if (channel->ports) /* as their nominal rates are given */
        return phrase_bit_rate(value);
    struct phrase phrase = phrase_number(value);
    size_t used = strlen(phrase.text);
    if (channel->unit->name)
        snprintf(phrase.text + used, sizeof phrase.text - used, " %s", channel->unit->name);
    return phrase;
}
