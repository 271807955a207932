#include "remote/moments/series.h"

#include <string.h>

#include "analysis/findings/rank_totals.h"
#include "analysis/model/cells.h"
#include "analysis/model/mesh.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"
#include "remote/moments/moment.h"

enum { HOST_GAUGES = GAUGES - GAUGE_CPU, TYPICAL_OF = 15 };

struct series_device {
    uint32_t kind, index;
    float values[GAUGE_MEMORY];
};

struct writing {
    struct buffer *out;
    struct series_entry *entries;
    int count;
};

static void end_block(struct writing *writing, enum series_kind kind, int owner, size_t start)
{
    if (writing->out->length > start)
        PUSH(writing->entries, writing->count,
             (struct series_entry){kind, (uint32_t)owner, (uint32_t)start,
                                   (uint32_t)(writing->out->length - start)});
}

static void put_floats(struct buffer *out, const double *values, int count)
{
    for (int first = 0; first < count; first += 256) {
        float some[256];
        int size = MIN(count - first, 256);
        for (int i = 0; i < size; i++)
            some[i] = (float)values[first + i];
        buffer_append(out, some, (size_t)size * sizeof *some);
    }
}

static void write_ranks(struct writing *writing, const struct model *model, const struct job *job)
{
    struct buffer *out = writing->out;
    struct rank_totals totals = rank_totals_of(model, job);
    size_t start = out->length;
    for (const struct rank_total *total = totals.items; total < totals.items + job->rank_count;
         total++) {
        int heat =
            isnan(total->heat) ? 0 : 1 + (int)fminf(total->heat * HEAT_STEPS, HEAT_IS_NAMED - 2);
        buffer_append(out, &(uint8_t){(uint8_t)(heat | (total->is_named ? HEAT_IS_NAMED : 0))}, 1);
    }
    end_block(writing, SERIES_HEAT, job->id, start);
    start = out->length;
    for (int r = 0; r < job->rank_count; r++)
        buffer_append(out, &totals.items[r].caused, sizeof(float));
    end_block(writing, SERIES_CAUSED, job->id, start);
    free(totals.items);
}

static void write_pace(struct writing *writing, const struct life *life)
{
    size_t start = writing->out->length;
    struct series_pace pace = {NAN, (uint16_t)life->account.state,
                               (uint16_t)MIN(life->restarts, UINT16_MAX)};
    if (pace.state == JOB_RUNNING || pace.state == JOB_UNKNOWN)
        pace.step =
            (float)(life->step_count ? life->steps[life->step_count - 1].nanoseconds : life->step);
    buffer_append(writing->out, &pace, sizeof pace);
    end_block(writing, SERIES_PACE, life->id, start);
}

static void write_gauges(struct writing *writing, const struct model *model, int host)
{
    const struct part *own = part_find(model, host, PART_HOST, 0);
    double gauges[HOST_GAUGES + 2 * MOST_DEVICES];
    int count = 0;
    for (enum gauge g = GAUGE_CPU; g < GAUGES; g++)
        gauges[count++] = gauge_is_current(model, own) ? gauge_of(own, g) : NAN;
    size_t start = writing->out->length;
    for (int i = 0; i < model->hosts[host].part_count && count < (int)COUNT_OF(gauges); i++) {
        const struct part *part = model->hosts[host].parts[i];
        if (!part_is_device(part) || !gauge_is_current(model, part))
            continue;
        struct series_device device = {.kind = part->kind, .index = (uint32_t)part->index};
        for (enum gauge g = 0; g < GAUGE_MEMORY; g++)
            device.values[g] = (float)gauge_of(part, g);
        buffer_append(writing->out, &device, sizeof device);
        gauges[count++] = gauge_of(part, GAUGE_MEMORY);
    }
    end_block(writing, SERIES_DEVICES, host, start);
    start = writing->out->length;
    put_floats(writing->out, gauges, count);
    end_block(writing, SERIES_GAUGES, host, start);
}

static void write_spreads(struct writing *writing, const struct model *model)
{
    struct spread spreads[GAUGES];
    size_t start = writing->out->length;
    gauge_spreads(spreads, model);
    buffer_append(writing->out, spreads, model->host_count ? sizeof spreads : 0);
    end_block(writing, SERIES_SPREADS, 0, start);
}

/* For each row its place, from 1, or 0 where it is missing; then the rows. */
static void write_matrix(struct writing *writing, enum series_kind kind, int owner,
                         const struct matrix *matrix)
{
    size_t start = writing->out->length;
    uint32_t rows = 0;
    for (int i = 0; i < matrix->size; i++)
        buffer_append(writing->out, &(uint32_t){matrix->rows[i] ? ++rows : 0}, sizeof rows);
    for (int i = 0; i < matrix->size; i++)
        if (matrix->rows[i])
            put_floats(writing->out, matrix->rows[i], matrix->size);
    end_block(writing, kind, owner, start);
}

static void write_channel(struct writing *writing, const struct model *model,
                          const struct channel *channel)
{
    size_t start = writing->out->length;
    if (channel->window.durations)
        put_floats(writing->out, channel->window.durations, channel->size);
    end_block(writing, SERIES_DURATIONS, channel->id, start);
    write_matrix(writing, SERIES_MATRIX, channel->id, &channel->window.matrix);
    write_matrix(writing, SERIES_LOSSES, channel->id, &channel->window.losses);
    if (!(channel->network || channel->ports) || channel->size > MESH_WHOLLY_RECORDED)
        return;
    struct matrix pings = matrix_new(channel->size);
    for (int i = 0; i < pings.size; i++)
        for (int j = 0; j < pings.size; j++)
            matrix_row(&pings, i)[j] = cell_at(model, channel, i, j).value;
    write_matrix(writing, SERIES_MATRIX, channel->id, &pings);
    matrix_free(&pings);
}

static int in_order(const void *left, const void *right)
{
    const struct series_entry *a = left, *b = right;
    return a->kind != b->kind ? (a->kind > b->kind) - (a->kind < b->kind)
                              : (a->owner > b->owner) - (a->owner < b->owner);
}

void series_write(struct buffer *moment, const struct model *model)
{
    int count;
    struct channel **channels = model_channels(model, &count);
    size_t index = moment->length;
    for (int left =
             2 * model->job_count + model->life_count + 2 * model->host_count + 1 + 2 * count;
         left > 0; left--)
        buffer_append(moment, &(struct series_entry){0}, sizeof(struct series_entry));
    struct writing writing = {.out = moment};
    for (int j = 0; j < model->job_count; j++)
        write_ranks(&writing, model, model->jobs[j]);
    for (int i = 0; i < model->life_count; i++)
        write_pace(&writing, model->lives[i]);
    for (int h = 0; h < model->host_count; h++)
        write_gauges(&writing, model, h);
    write_spreads(&writing, model);
    size_t summary = moment->length;
    for (int c = 0; c < count; c++)
        write_channel(&writing, model, channels[c]);
    if (writing.count) {
        qsort(writing.entries, (size_t)writing.count, sizeof *writing.entries, in_order);
        memcpy(moment->data + index, writing.entries,
               (size_t)writing.count * sizeof *writing.entries);
    }
    struct moment_header *header = (struct moment_header *)moment->data;
    header->series_count = (uint32_t)writing.count;
    header->summary_bytes = (uint32_t)summary;
    header->body_offset = (uint32_t)moment->length;
    free(writing.entries);
    free(channels);
}

struct series_entry series_find(struct moment_source moment, enum series_kind kind, int owner)
{
    struct moment_header header = {0};
    struct series_entry wanted = {.kind = kind, .owner = (uint32_t)owner}, entry;
    moment.read(moment.source, 0, &header, sizeof header);
    for (size_t low = 0, high = header.series_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (!moment.read(moment.source, sizeof header + middle * sizeof entry, &entry,
                         sizeof entry))
            break;
        int order = in_order(&entry, &wanted);
        if (!order)
            return entry;
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    return wanted;
}

/* Floats and rows' places both take four bytes. */
static bool read_word(struct moment_source moment, struct series_entry block, size_t index,
                      void *out)
{
    return index < block.length / 4 && moment.read(moment.source, block.offset + 4 * index, out, 4);
}

static double read_float(struct moment_source moment, struct series_entry block, size_t index)
{
    float value;
    return read_word(moment, block, index, &value) && isfinite(value) ? value : NAN;
}

double series_caused(struct moment_source moment, const struct job *job, int rank)
{
    return read_float(moment, series_find(moment, SERIES_CAUSED, job->id), (size_t)rank);
}

double series_heat(struct moment_source moment, const struct job *job, int rank)
{
    struct series_entry block = series_find(moment, SERIES_HEAT, job->id);
    uint8_t heat = 0;
    if ((uint32_t)rank < block.length)
        moment.read(moment.source, block.offset + (size_t)rank, &heat, 1);
    heat &= (uint8_t)~HEAT_IS_NAMED;
    return heat ? (double)(heat - 1) / HEAT_STEPS : NAN;
}

/* The median of a few ranks from all over the job. */
double series_typical_caused(struct moment_source moment, const struct job *job)
{
    struct series_entry block = series_find(moment, SERIES_CAUSED, job->id);
    double values[TYPICAL_OF], known[TYPICAL_OF];
    size_t ranks = block.length / 4, count = MIN(ranks, TYPICAL_OF);
    for (size_t i = 0; i < count; i++)
        values[i] = read_float(moment, block, i * ranks / count);
    return stats_lower_median(known, stats_known(known, values, count));
}

double series_cell(struct moment_source moment, const struct channel *channel, int row, int column)
{
    size_t size = (size_t)channel->size;
    if (!channel_basis(channel)->times_pairs) {
        struct series_entry block = series_find(moment, SERIES_DURATIONS, channel->id);
        double difference =
            read_float(moment, block, (size_t)row) - read_float(moment, block, (size_t)column);
        return difference < 0 ? 0 : difference;
    }
    struct series_entry block = series_find(moment, SERIES_MATRIX, channel->id);
    uint32_t place;
    /* A ping channel changes its members when a host joins. */
    if (!read_word(moment, block, (size_t)row, &place) || !place || block.length % (4 * size))
        return NAN;
    return read_float(moment, block, place * size + (size_t)column);
}

double series_gauge(struct moment_source moment, const struct part *part, enum gauge gauge)
{
    if (gauge >= GAUGE_CPU)
        return read_float(moment, series_find(moment, SERIES_GAUGES, part->host),
                          gauge - GAUGE_CPU);
    struct series_entry block = series_find(moment, SERIES_DEVICES, part->host);
    struct series_device devices[2 * MOST_DEVICES];
    size_t count = MIN(block.length / sizeof *devices, COUNT_OF(devices));
    if (!moment.read(moment.source, block.offset, devices, count * sizeof *devices))
        count = 0;
    for (size_t i = 0; i < count; i++) {
        if (devices[i].kind != part->kind || devices[i].index != (uint32_t)part->index)
            continue;
        if (gauge == GAUGE_MEMORY)
            return read_float(moment, series_find(moment, SERIES_GAUGES, part->host),
                              HOST_GAUGES + i);
        return isfinite(devices[i].values[gauge]) ? devices[i].values[gauge] : NAN;
    }
    return NAN;
}

struct spread series_spread(struct moment_source moment, enum gauge gauge)
{
    struct series_entry block = series_find(moment, SERIES_SPREADS, 0);
    size_t first = 3 * (size_t)gauge;
    return (struct spread){(float)read_float(moment, block, first),
                           (float)read_float(moment, block, first + 1),
                           (float)read_float(moment, block, first + 2)};
}

struct series_pace series_pace(struct moment_source moment, const struct life *life)
{
    struct series_entry block = series_find(moment, SERIES_PACE, life->id);
    struct series_pace pace;
    if (block.length < sizeof pace ||
        !moment.read(moment.source, block.offset, &pace, sizeof pace) || pace.state >= JOB_STATES)
        return (struct series_pace){.step = NAN};
    pace.step = pace.step > 0 && pace.step < INFINITY ? pace.step : NAN;
    return pace;
}

static bool read_memory(const void *source, size_t offset, void *out, size_t length)
{
    const struct cursor *bytes = source;
    return offset <= cursor_left(bytes) && length <= cursor_left(bytes) - offset &&
           memcpy(out, bytes->at + offset, length);
}

static bool read_floats(struct cursor moment, size_t offset, int count, double *out)
{
    if (offset + 4 * (size_t)count > cursor_left(&moment))
        return false;
    for (int i = 0; i < count; i++) {
        float value;
        memcpy(&value, moment.at + offset + 4 * (size_t)i, sizeof value);
        out[i] = value >= 0 && value < INFINITY ? value : NAN;
    }
    return true;
}

static bool read_matrix(struct cursor moment, enum series_kind kind, const struct channel *channel,
                        struct matrix *matrix)
{
    struct moment_source source = {read_memory, &moment};
    struct series_entry block = series_find(source, kind, channel->id);
    if (!block.length)
        return true;
    *matrix = matrix_new(channel->size);
    uint32_t place = 0, rows = 0;
    for (int i = 0; i < matrix->size; i++)
        if (!read_word(source, block, (size_t)i, &place) ||
            (place && (place != ++rows ||
                       !read_floats(moment, block.offset + 4 * (size_t)place * (size_t)matrix->size,
                                    matrix->size, matrix_row(matrix, i)))))
            return false;
    return true;
}

bool series_read_window(struct cursor moment, struct channel *channel)
{
    struct window *window = &channel->window;
    struct series_entry block =
        series_find((struct moment_source){read_memory, &moment}, SERIES_DURATIONS, channel->id);
    if (block.length) {
        window->durations = NEW(double, (size_t)channel->size);
        return read_floats(moment, block.offset, channel->size, window->durations);
    }
    return read_matrix(moment, SERIES_MATRIX, channel, &window->matrix) &&
           read_matrix(moment, SERIES_LOSSES, channel, &window->losses);
}
