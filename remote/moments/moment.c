#include "remote/moments/moment.h"

#include "probes/common/memory.h"
#include "remote/moments/codec.h"
#include "remote/moments/series.h"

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
    if (codec->has_observations) {
        code_since(codec, &codec->model->sampled_at);
        code_flag(codec, &codec->model->was_examined);
        code_flag(codec, &codec->model->has_ended);
    }
    code_hosts(codec);
    code_jobs(codec);
    if (codec->version > 1)
        code_lives(codec);
    code_pings(codec);
    code_ports(codec);
    code_results(codec);
    if (codec->version > 1)
        code_stacks(codec);
}

static struct codec writer_to(struct buffer *out, const struct model *model)
{
    return (struct codec){.out = out, .model = (struct model *)model, .version = MOMENT_VERSION};
}

static void start_past(struct model *model, int64_t time)
{
    *model = (struct model){.now = MAX(MIN(time, INT64_MAX / 2), 0),
                            .diagnosis = NEW(struct diagnosis, 1)};
    model->diagnosis->is_past = true;
}

void moment_write(struct buffer *out, const struct model *model, uint32_t flags)
{
    const struct findings *findings = &model->diagnosis->findings;
    struct moment_header header = {
        .time = model->now,
        .flags = (findings->count ? MOMENT_HAS_FINDING : 0) | flags |
                 (findings->count && findings->items[0].critical ? MOMENT_IS_CRITICAL : 0)};
    buffer_append(out, &header, sizeof header);
    series_write(out, model);
    struct codec codec = writer_to(out, model);
    codec.has_observations = flags & MOMENT_HAS_OBSERVATIONS;
    code_body(&codec);
    buffer_append(out, &SEAL, sizeof SEAL);
}

bool moment_read(struct model *model, struct cursor bytes, int version)
{
    struct codec codec = {.in = bytes, .model = model, .version = version, .series = bytes};
    struct moment_header header;
    cursor_bytes(&codec.in, &header, sizeof header);
    codec.has_observations = version > 1 && header.flags & MOMENT_HAS_OBSERVATIONS;
    start_past(model, header.time);
    if (codec.in.failed || header.body_offset > cursor_left(&bytes) ||
        bytes.at[cursor_left(&bytes) - 1] != SEAL)
        return false;
    codec.in.at = bytes.at + header.body_offset;
    code_body(&codec);
    if (codec.in.failed) {
        diagnosis_free(model->diagnosis);
        model_free(model);
        start_past(model, 0);
    }
    return !codec.in.failed;
}

void moment_write_event(struct buffer *out, const struct model *model, const struct finding *event)
{
    struct codec codec = writer_to(out, model);
    code_finding(&codec, (struct finding *)event);
}

void moment_read_event(struct model *model, struct cursor bytes, int version)
{
    struct codec codec = {.in = bytes, .model = model, .version = version};
    struct finding event = finding_new(FINDING_COMP_SLOW);
    code_finding(&codec, &event);
    if (codec.in.failed)
        finding_free(&event);
    else
        diagnosis_add_event(model->diagnosis, event);
}

void moment_write_evidence(struct buffer *out, const struct model *model)
{
    struct codec codec = writer_to(out, model);
    code_evidence(&codec);
}

bool moment_read_evidence(struct model *model, struct cursor bytes)
{
    struct codec codec = {.in = bytes, .model = model, .version = MOMENT_VERSION};
    code_evidence(&codec);
    return !codec.in.failed;
}
