#include "analysis/moments/moment.h"

#include "analysis/moments/codec.h"
#include "analysis/moments/series.h"

/* Zeros, which a crash can leave in place of a file's end, would read as an empty cluster. */
static const uint8_t SEAL = 0xff;

static void code_body(struct codec *codec)
{
    struct model_settings *settings = &codec->model->settings;
    settings->method = (enum method)code_number(codec, settings->method, 0, METHOD_DEEPXTRACE);
    code_time(codec, &settings->interval);
    code_time(codec, &settings->device_interval);
    codec->in.failed |= MAX(settings->interval, settings->device_interval) > 86400 * SECOND;
    code_int(codec, &settings->ping_stride, 0, 1024);
    code_flag(codec, &settings->ignores_jobs);
    code_hosts(codec);
    code_jobs(codec);
    code_pings(codec);
    code_results(codec);
}

void moment_write(struct buffer *out, const struct model *model, bool starts_finding)
{
    const struct findings *findings = &model->findings;
    struct moment_header header = {
        .time = model->now,
        .flags = (findings->count ? MOMENT_HAS_FINDING : 0) |
                 (starts_finding ? MOMENT_STARTS_FINDING : 0) |
                 (findings->count && findings->items[0].critical ? MOMENT_IS_CRITICAL : 0)};
    buffer_append(out, &header, sizeof header);
    series_write(out, model);
    code_body(&(struct codec){.out = out, .model = (struct model *)model});
    buffer_append(out, &SEAL, sizeof SEAL);
}

bool moment_read(struct model *model, struct cursor bytes)
{
    struct codec codec = {.in = bytes, .model = model, .series = bytes};
    struct moment_header header;
    cursor_bytes(&codec.in, &header, sizeof header);
    *model = (struct model){.is_past = true, .now = MAX(MIN(header.time, INT64_MAX / 2), 0)};
    if (codec.in.failed || header.body_offset > cursor_left(&bytes) ||
        bytes.at[cursor_left(&bytes) - 1] != SEAL)
        return false;
    codec.in.at = bytes.at + header.body_offset;
    code_body(&codec);
    if (codec.in.failed) {
        model_free(model);
        *model = (struct model){.is_past = true};
    }
    return !codec.in.failed;
}

void moment_write_event(struct buffer *out, const struct model *model, const struct finding *event)
{
    code_finding(&(struct codec){.out = out, .model = (struct model *)model},
                 (struct finding *)event);
}

void moment_read_event(struct model *model, struct cursor bytes)
{
    struct codec codec = {.in = bytes, .model = model};
    struct finding event = finding_new(FINDING_COMP_SLOW);
    code_finding(&codec, &event);
    if (codec.in.failed)
        finding_free(&event);
    else
        model_add_event(model, event);
}
