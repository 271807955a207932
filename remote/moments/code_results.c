/* A moment's findings, verdicts, measurements and notes. */
#include <string.h>

#include "analysis/checks/checks.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "remote/moments/codec.h"

enum { MOST_ITEMS = 1 << 20 };

static void code_rule_name(struct codec *codec, const char **rule)
{
    char name[64] = "";
    strncpy(name, *rule ? *rule : "", sizeof name - 1);
    code_chars(codec, name, sizeof name);
    static struct strings names; /* a finding's rule is a constant */
    if (!codec_reads(codec) || !*name)
        return;
    if (names.count < 1024)
        strings_add_once(&names, name);
    *rule = strings_find(&names, name) < 0 ? "other" : names.items[strings_find(&names, name)];
}

static void code_where(struct codec *codec, struct where *where)
{
    code_text(codec, &where->function);
    if (!where->function)
        return;
    code_text(codec, &where->file);
    code_int(codec, &where->line, 0, INT32_MAX);
    where->phase = (enum code_phase)code_number(codec, where->phase, 0, CODE_PHASES - 1);
    code_real(codec, &where->share);
    codec->in.failed |= !where->file;
}

void code_finding(struct codec *codec, struct finding *finding)
{
    finding->kind = (enum finding_kind)code_number(codec, finding->kind, 0, FINDING_PAUSE);
    if (codec->version > 1) {
        finding->fault = (enum whose_fault)code_number(codec, finding->fault, 0, FAULT_MACHINE);
        finding->is_from_log = code_number(codec, finding->is_from_log, 0, 1);
        code_time(codec, &finding->unseen_at);
        code_real(codec, &finding->lost);
        code_int(codec, &finding->job_ranks, 0, LIMIT_RANKS);
    }
    bool *flags[] = {&finding->critical, &finding->is_muted, &finding->is_young,
                     &finding->both_ways};
    double *sizes[] = {&finding->ratio, &finding->share,   &finding->excess,  &finding->loss,
                       &finding->value, &finding->seconds, &finding->sequence};
    char **texts[] = {&finding->job, &finding->channel, &finding->operation, &finding->summary,
                      &finding->advice};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        code_flag(codec, flags[i]);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        code_real(codec, sizes[i]);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        code_text(codec, texts[i]);
    code_rule_name(codec, &finding->rule);
    code_int(codec, &finding->job_id, 0, INT32_MAX);
    code_int(codec, &finding->channel_id, 0, INT32_MAX);
    code_int(codec, &finding->host, INT32_MIN, LIMIT_HOSTS); /* version 1 counted files downwards */
    finding->host = MAX(finding->host, -1);
    int most = finding->job_id ? LIMIT_RANKS - 1 : codec->model->host_count - 1;
    code_ids(codec, &finding->ranks, LIMIT_RANKS - 1);
    code_ids(codec, &finding->from, most);
    code_ids(codec, &finding->to, most);
    code_ids(codec, &finding->devices, INT32_MAX - 2);
    code_strings(codec, &finding->hosts);
    if (codec->version > 1)
        code_strings(codec, &finding->ports);
    code_strings(codec, &finding->evidence);
    code_time(codec, &finding->since);
    code_time(codec, &finding->until);
    if (codec->version > 1) {
        code_where(codec, &finding->where);
        code_flag(codec, &finding->clears_hosts);
    }
    codec->in.failed |= !finding->summary;
}

static void code_verdicts(struct codec *codec)
{
    struct verdicts *verdicts = &codec->model->verdicts;
    int count = code_count(codec, verdicts->count, MOST_ITEMS);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            PUSH(verdicts->items, verdicts->count, (struct verdict){.rule = check_rules});
        struct verdict *verdict = &verdicts->items[i];
        const char *id = verdict->rule->id;
        code_rule_name(codec, &id);
        while (verdict->rule->id && strcmp(verdict->rule->id, id) != 0)
            verdict->rule++;
        verdict->result = (enum result)code_number(codec, verdict->result, 0, RESULT_PASS);
        code_text(codec, &verdict->seen);
        code_ids(codec, &verdict->hosts, codec->model->host_count - 1);
        codec->in.failed |= !verdict->rule->id || !verdict->seen;
    }
}

static void code_set(struct codec *codec, struct metric_set *set)
{
    code_chars(codec, set->source, sizeof set->source);
    code_chars(codec, set->subject, sizeof set->subject);
    code_chars(codec, set->note, sizeof set->note);
    code_int(codec, &set->device, -1, INT32_MAX);
    code_time(codec, &set->read_at);
    int count = code_count(codec, set->count, MOST_ITEMS);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            PUSH(set->items, set->count, (struct measure){.name = duplicate_text("")});
        code_text(codec, &set->items[i].name);
        code_real(codec, &set->items[i].value);
        code_flag(codec, &set->items[i].is_outlier);
    }
}

void code_results(struct codec *codec)
{
    struct model *model = codec->model;
    int count = code_count(codec, model->diagnosis->findings.count, MOST_ITEMS);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            findings_add(&model->diagnosis->findings, finding_new(FINDING_COMP_SLOW));
        code_finding(codec, &model->diagnosis->findings.items[i]);
    }
    code_verdicts(codec);
    count = code_count(codec, model->metric_set_count, MOST_ITEMS);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            PUSH(model->metric_sets, model->metric_set_count, NEW(struct metric_set, 1));
        code_set(codec, model->metric_sets[i]);
    }
    struct strings unseen = codec_reads(codec) ? (struct strings){0} : diagnosis_unseen(model);
    struct strings notes = codec_reads(codec) ? (struct strings){0} : diagnosis_notes(model);
    code_strings(codec, codec_reads(codec) ? &model->diagnosis->unjudged : &unseen);
    code_strings(codec, codec_reads(codec) ? &model->diagnosis->notes : &notes);
    strings_free(&unseen);
    strings_free(&notes);
}
