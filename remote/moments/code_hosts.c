/* A moment's hosts, with their devices, ports and processes. */
#include <string.h>

#include "analysis/rules/symptoms/symptoms.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "remote/moments/codec.h"

enum { MOST_PARTS = 1024 };

static void code_readings(struct codec *codec, struct part *part)
{
    int count = code_count(codec, part->reading_count, UINT8_MAX);
    for (int i = 0; i < count; i++) {
        struct reading own = codec_reads(codec) ? (struct reading){0} : part->readings[i];
        int id = code_number(codec, own.id, 0, UINT8_MAX);
        bool is_counter = !codec_reads(codec) && metrics[id].kind == METRIC_COUNTER;
        code_real(codec, &own.value);
        code_flag(codec, &is_counter);
        if (is_counter) {
            code_real(codec, &own.total);
            code_real(codec, &own.growth);
        }
        bool is_steady =
            !codec->has_observations || code_number(codec,
                                                    (float)own.recent == (float)own.value ||
                                                        (isnan(own.recent) && isnan(own.value)),
                                                    0, 1);
        if (!is_steady)
            code_float(codec, &own.recent);
        if (codec_reads(codec) && id < METRIC_COUNT)
            *part_reading_for(part, (enum metric_id)id) =
                (struct reading){.id = (uint8_t)id,
                                 .value = own.value,
                                 .recent = is_steady ? own.value : own.recent,
                                 .total = is_counter                         ? own.total
                                          : metrics[id].kind == METRIC_GAUGE ? own.value
                                                                             : NAN,
                                 .growth = is_counter ? own.growth : NAN};
    }
}

static void code_symptoms(struct codec *codec, struct part *part)
{
    int count = code_count(codec, part->symptom_count, UINT8_MAX);
    for (int i = 0; i < count; i++) {
        struct symptom symptom = codec_reads(codec) ? (struct symptom){0} : part->symptoms[i];
        char id[64] = "";
        if (symptom.rule)
            strncpy(id, symptom.rule->id, sizeof id - 1);
        code_chars(codec, id, sizeof id);
        code_flag(codec, &symptom.is_active);
        code_text(codec, &symptom.text);
        if (!codec_reads(codec))
            continue;
        for (symptom.rule = symptom_rules; symptom.rule->id && strcmp(symptom.rule->id, id) != 0;)
            symptom.rule++;
        if (symptom.rule->id && symptom.text)
            PUSH(part->symptoms, part->symptom_count, symptom);
        else
            free(symptom.text);
    }
}

static void code_part(struct codec *codec, struct part *part)
{
    part->kind = (enum part_kind)code_number(codec, part->kind, 0, PART_KINDS - 1);
    code_int(codec, &part->index, 0, INT32_MAX);
    code_int(codec, &part->rank, -1, LIMIT_RANKS - 1);
    code_flag(codec, &part->is_gone);
    code_flag(codec, &part->is_repeat);
    code_time(codec, &part->read_at);
    code_time(codec, &part->gap);
    if (codec_reads(codec))
        part->gap = MIN(part->gap, 86400 * SECOND);
    int labels = code_count(codec, LABELS, LABELS);
    for (int i = 0; i < labels; i++)
        code_text(codec, &part->labels[i]);
    code_readings(codec, part);
    code_symptoms(codec, part);
    if (codec->has_observations)
        code_flag(codec, &part->has_holders);
    int holders = code_count(codec, part->holder_count, MOST_HOLDERS);
    for (int i = 0; i < holders; i++) {
        if (codec_reads(codec))
            PUSH(part->holders, part->holder_count, (struct holder){0});
        code_int(codec, &part->holders[i].pid, 0, INT32_MAX);
        code_real(codec, &part->holders[i].bytes);
    }
}

static void code_link(struct codec *codec, const struct host *host, struct part **link)
{
    int at = -1;
    while (*link && host->parts[++at] != *link)
        continue;
    at = code_number(codec, at, -1, host->part_count - 1);
    *link = at < 0 ? NULL : host->parts[at];
}

static void code_parts(struct codec *codec, struct host *host)
{
    int count = code_count(codec, host->part_count, MOST_PARTS);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec)) {
            PUSH(host->parts, host->part_count, NEW(struct part, 1));
            host->parts[i]->host = (int)(host - codec->model->hosts);
        }
        code_part(codec, host->parts[i]);
    }
    for (int i = 0; i < host->part_count; i++) {
        code_link(codec, host, &host->parts[i]->process);
        code_link(codec, host, &host->parts[i]->device);
        code_link(codec, host, &host->parts[i]->port);
    }
}

void code_hosts(struct codec *codec)
{
    struct model *model = codec->model;
    int count = code_count(codec, model->host_count, LIMIT_HOSTS);
    for (int h = 0; h < count && !codec->in.failed; h++) {
        if (codec_reads(codec))
            model_add_host(model, "");
        struct host *host = &model->hosts[h];
        host->state = (enum host_state)code_number(codec, host->state, 0, HOST_GONE);
        code_text(codec, &host->name);
        code_text(codec, &host->error);
        code_text(codec, &host->node);
        code_text(codec, &host->address);
        if (codec->version > 1)
            code_text(codec, &host->container);
        code_chars(codec, host->architecture, sizeof host->architecture);
        code_int(codec, &host->ping_port, 0, UINT16_MAX);
        code_text(codec, &host->notices[NOTICE_DEVICE_WORKER]); /* they make parts stale */
        code_text(codec, &host->notices[NOTICE_PROCESS_WORKER]);
        codec->in.failed |= (host->state == HOST_STALE || host->state == HOST_DOWN) && !host->error;
        code_parts(codec, host);
    }
}

void code_rank_process(struct codec *codec, struct job *job, int number)
{
    struct rank *rank = &job->ranks[number];
    code_link(codec, &codec->model->hosts[rank->host], &rank->process);
    if (!codec_reads(codec) || !rank->process)
        return;
    struct part *own[] = {rank->process, rank->process->device, rank->process->port};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (own[i] && own[i]->rank == number && (!i || own[i]->process == rank->process))
            own[i]->job = job;
}
