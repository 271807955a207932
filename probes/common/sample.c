#include "probes/common/sample.h"

#include <stdio.h>

#include "probes/common/memory.h"
#include "probes/common/record.h"

struct sample sample_new(enum part_kind kind, int index, enum source source)
{
    struct sample sample = {.kind = kind, .index = index, .source = source};
    for (int id = 0; id < METRIC_COUNT; id++)
        sample.values[id] = NAN;
    return sample;
}

void sample_label(struct sample *sample, enum label label, const char *format, ...)
{
    char text[LABEL_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buffer_put_uint(&sample->labels, label);
    buffer_put_string(&sample->labels, text);
    sample->label_count++;
}

void sample_add(struct sample *sample, enum metric_id id, double value)
{
    if (!isnan(value))
        sample->values[id] = value + (isnan(sample->values[id]) ? 0 : sample->values[id]);
}

void sample_hold(struct sample *sample, int pid, double bytes)
{
    if (pid > 0 && sample->holder_count < MOST_HOLDERS)
        PUSH(sample->holders, sample->holder_count, (struct holder){pid, bytes});
}

static bool fits_the_wire(double value)
{
    return value > -9e18 && value < 9e18;
}

void sample_write(struct sample *sample, int64_t clock, struct buffer *out)
{
    struct buffer payload = {0};
    uint64_t count = 0;
    for (int id = 0; id < METRIC_COUNT; id++)
        count += fits_the_wire(sample->values[id] * metrics[id].scale);
    uint64_t head[] = {sample->kind, (uint64_t)sample->index, sample->source, (uint64_t)clock,
                       count};
    for (size_t i = 0; i < COUNT_OF(head); i++)
        buffer_put_uint(&payload, head[i]);
    for (int id = 0; id < METRIC_COUNT; id++) {
        double scaled = sample->values[id] * metrics[id].scale;
        if (fits_the_wire(scaled)) {
            buffer_put_uint(&payload, (uint64_t)id);
            buffer_put_int(&payload, (int64_t)(scaled + (scaled < 0 ? -0.5 : 0.5)));
        }
    }
    buffer_put_uint(&payload, (uint64_t)sample->label_count);
    buffer_append(&payload, sample->labels.data, sample->labels.length);
    buffer_put_uint(&payload, sample->has_holders ? 1 + (uint64_t)sample->holder_count : 0);
    for (int i = 0; sample->has_holders && i < sample->holder_count; i++) {
        double bytes = sample->holders[i].bytes;
        buffer_put_uint(&payload, (uint64_t)sample->holders[i].pid);
        buffer_put_uint(&payload, bytes >= 0 && fits_the_wire(bytes) ? 1 + (uint64_t)bytes : 0);
    }
    record_put(out, RECORD_PART, &payload);
    buffer_free(&payload);
    sample_free(sample);
}

void sample_free(struct sample *sample)
{
    buffer_free(&sample->labels);
    free(sample->holders);
    sample->holders = NULL;
    sample->holder_count = sample->label_count = 0;
}
