#include "analysis/model/channel.h"

#include <stdio.h>
#include <string.h>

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
                                .ranks = NEW(int, (size_t)size),
                                .usual = {NAN, NAN, NAN},
                                .noticeable = NAN};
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
    *window = (struct window){0};
}

void channel_forget(struct channel *channel)
{
    window_free(&channel->window);
    channel->window_count = 0;
    channel->due = false;
    baseline_free(&channel->baseline);
    tracks_free(&channel->tracks);
}

void channel_free(struct channel *channel)
{
    channel_forget(channel);
    topology_free(&channel->topology);
    free(channel->members);
    free(channel->ranks);
    free(channel);
}

void channel_push(struct channel *channel, struct window window)
{
    window_free(&channel->window);
    channel->window = window;
    channel->window_count++;
    channel->due = true;
}

const char *channel_basis_name(const struct channel *channel)
{
    static const char *const names[] = {
        [BASIS_MEASURED] = "measured", [BASIS_DERIVED] = "derived", [BASIS_PING] = "ping"};
    return names[channel->basis];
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
    struct phrase phrase = phrase_number(value);
    size_t used = strlen(phrase.text);
    if (channel->unit->name)
        snprintf(phrase.text + used, sizeof phrase.text - used, " %s", channel->unit->name);
    return phrase;
}
