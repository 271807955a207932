/* What the rules read and the screen does not show, so that a recording can be diagnosed again. */
#include <string.h>

#include "analysis/model/step_table.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "remote/moments/codec.h"

enum { MOST_ITEMS = 1 << 28 };

/* Codes a list's length, and while reading gives it that many items, all zero. */
#define CODE_LENGTH(codec, items, count)                                                         \
    for (int left = code_count(codec, (int)(count), MOST_ITEMS); codec_reads(codec) && left > 0; \
         left--)                                                                                 \
    PUSH(items, count, (__typeof__(*(items))){0})

void code_observed_channel(struct codec *codec, struct channel *channel)
{
    struct window *window = &channel->window;
    channel->traits = (unsigned)code_number(codec, (int)channel->traits, INT32_MIN, INT32_MAX);
    code_flag(codec, &channel->is_digest);
    code_flag(codec, &channel->has_ended);
    code_time(codec, &channel->updates);
    code_since(codec, &channel->moved_at);
    code_ids(codec, &channel->absent, channel->size - 1);
    code_text(codec, &channel->unmeasured);
    /* A live channel's follow from its durations. */
    if (code_number(codec, window->waiting && (channel->stored || !window->durations), 0, 1)) {
        window->waiting = window->waiting ? window->waiting : NEW(double, (size_t)channel->size);
        for (int i = 0; i < channel->size; i++)
            code_float(codec, &window->waiting[i]);
        codec->in.failed |= !window->durations && !window->matrix.size;
    }
    if (!code_number(codec, window->verdicts != NULL, 0, 1))
        return;
    CODE_LENGTH(codec, window->verdicts, window->verdict_count);
    window->verdicts = window->verdicts ? window->verdicts : NEW(struct logged_verdict, 1);
    for (struct logged_verdict *own = window->verdicts;
         own < window->verdicts + window->verdict_count; own++) {
        code_int(codec, &own->row, -1, channel->size - 1);
        code_int(codec, &own->column, own->row < 0 ? 0 : -1, channel->size - 1);
        code_real(codec, &own->value);
        code_real(codec, &own->ratio);
    }
}

/* Neighbours mostly stand alike, so each is coded as it differs from the one before. */
static void code_standing(struct codec *codec, struct standing *own, const struct standing *before)
{
    own->rank = before->rank + code_number(codec, own->rank - before->rank, -before->rank,
                                           LIMIT_RANKS - 1 - before->rank);
    int flags = own->is_heard | own->is_waiting << 1 | own->awaits_sender << 2 |
                (own->entered != before->entered) << 3 | (own->sequence != own->entered) << 4 |
                (own->awaited >= 0) << 5;
    flags = code_number(codec, flags, 0, 63);
    own->is_heard = flags & 1;
    own->is_waiting = flags & 2;
    own->awaits_sender = flags & 4;
    own->entered = flags & 8 ? own->entered : before->entered;
    if (flags & 8)
        code_real(codec, &own->entered);
    own->sequence = flags & 16 ? own->sequence : own->entered;
    if (flags & 16)
        code_real(codec, &own->sequence);
    own->awaited = flags & 32 ? code_number(codec, own->awaited, 0, LIMIT_RANKS - 1) : -1;
    int64_t idle = own->idle / MILLISECOND;
    code_time(codec, &idle);
    own->idle = MIN(idle, INT64_MAX / 2 / MILLISECOND) * MILLISECOND;
    if (own->is_waiting)
        code_text(codec, &own->operation);
}

/* `job` has the standings' channels, or is NULL where they have none. */
void code_testimony(struct codec *codec, struct testimony *testimony, const struct job *job)
{
    CODE_LENGTH(codec, testimony->standings, testimony->count);
    for (int i = 0, at = 0; i < testimony->count && !codec->in.failed; i++) {
        struct standing *own = &testimony->standings[i];
        code_standing(codec, own, i ? own - 1 : &(struct standing){0});
        int skipped = 0;
        while (own->channel && job && job->channels[at + skipped] != own->channel)
            skipped++;
        if (job)
            at += code_number(codec, skipped, 0, job->channel_count - 1 - at);
        else
            code_text(codec, &own->group);
        own->channel = job && !codec->in.failed ? job->channels[at] : NULL;
    }
}

static void code_steps(struct codec *codec, struct channel *channel)
{
    struct step_table *table =
        channel->steps ? channel->steps : (channel->steps = step_table_new());
    CODE_LENGTH(codec, table->times, table->count);
    for (struct step_time *time = table->times; time && time < table->times + table->count;
         time++) {
        code_time(codec, &time->step);
        code_int(codec, &time->rank, 0, LIMIT_RANKS - 1);
        code_int(codec, &time->stage, 0, LIMIT_RANKS - 1);
        code_real(codec, &time->compute);
        code_real(codec, &time->wait);
        codec->in.failed |= !(time->compute > 0);
    }
    code_ids(codec, &table->untimed, LIMIT_RANKS - 1);
    for (int i = 0; i < channel->size; i++)
        code_text(codec, &table->hosts[channel->ranks[i]]);
    struct ids ranks = step_table_ranks(table);
    codec->in.failed |= !ids_equal(&ranks, &(struct ids){channel->ranks, channel->size}) ||
                        (codec_reads(codec) && step_table_sort(table));
    ids_free(&ranks);
}

static void code_transfers(struct codec *codec, struct transfers *transfers)
{
    code_int(codec, &transfers->job_id, 0, INT32_MAX);
    code_strings(codec, &transfers->endpoints);
    code_strings(codec, &transfers->addresses);
    code_strings(codec, &transfers->workers);
    codec->in.failed |= transfers->addresses.count != transfers->workers.count;
    CODE_LENGTH(codec, transfers->clocks, transfers->clock_count);
    for (struct log_clock *clock = transfers->clocks;
         clock && clock < transfers->clocks + transfers->clock_count; clock++) {
        code_text(codec, &clock->name);
        int64_t *times[] = {&clock->newest, &clock->year, &clock->written_at};
        for (size_t i = 0; i < COUNT_OF(times); i++)
            code_time(codec, times[i]);
        codec->in.failed |= !clock->name || clock->newest > INT64_MAX / 16;
    }
    CODE_LENGTH(codec, transfers->links, transfers->count);
    for (struct transfer_link *link = transfers->links;
         link && link < transfers->links + transfers->count; link++) {
        code_int(codec, &link->from, -1, transfers->endpoints.count - 1);
        code_int(codec, &link->to, 0, transfers->endpoints.count - 1);
        code_int(codec, &link->clock, 0, transfers->clock_count - 1);
        code_int(codec, &link->status, 0, INT32_MAX);
        int64_t *numbers[] = {&link->count,   &link->failures,  &link->successes,
                              &link->used_at, &link->failed_at, &link->first_failed_at};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            code_time(codec, numbers[i]);
            codec->in.failed |= *numbers[i] > INT64_MAX / 16;
        }
        double typical = transfers_typical(link); /* it stands for all the recent ones */
        code_real(codec, &typical);
        for (int i = 0; codec_reads(codec) && i < RECENT_TRANSFERS; i++)
            link->recent[i] = isnan(typical) ? 0 : typical;
        code_real(codec, &link->first);
        code_real(codec, &link->connect);
        code_chars(codec, link->failure, sizeof link->failure);
        code_chars(codec, link->workers, sizeof link->workers);
    }
}

static bool speaks_for_a_job(const struct model *model, const struct host *host, int pid)
{
    for (int i = 0; i < model->life_count; i++) {
        const struct life_rank *rank = life_first_rank(model->lives[i]);
        if (rank && rank->host == host - model->hosts && rank->pid == pid)
            return true;
    }
    return false;
}

/* The checks have had their say on the variables. `compare` reads those of a job's first rank. */
static void code_facts(struct codec *codec, const struct host *host, struct facts *facts)
{
    bool with_variables = speaks_for_a_job(codec->model, host, facts->pid);
    struct facts kept = {0};
    for (int i = 0; i < facts->keys.count; i++)
        if (facts->keys.items[i][0] != '$' || with_variables)
            facts_add(&kept, facts->keys.items[i], facts->values.items[i]);
    code_int(codec, &facts->pid, 0, INT32_MAX);
    code_strings(codec, codec_reads(codec) ? &facts->keys : &kept.keys);
    code_strings(codec, codec_reads(codec) ? &facts->values : &kept.values);
    codec->in.failed |= facts->keys.count != facts->values.count;
    facts_free(&kept);
}

void code_evidence(struct codec *codec)
{
    struct model *model = codec->model;
    code_time(codec, &model->began);
    code_time(codec, &model->settings.hang_after);
    code_int(codec, &model->settings.ranks_per_host, 0, LIMIT_RANKS);
    code_strings(codec, &model->gaps);
    code_strings(codec, &model->outages);
    code_strings(codec, &model->remarks);
    code_number(codec, model->host_count, model->host_count, model->host_count);
    for (struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        for (int i = 0, count = code_count(codec, NOTICE_TOPICS, 64); i < count; i++) {
            char *unknown = NULL;
            code_text(codec, i < NOTICE_TOPICS ? &host->notices[i] : &unknown);
            free(unknown);
        }
        if (!code_number(codec, host->subject_count > 0, 0, 1))
            continue;
        CODE_LENGTH(codec, host->subjects, host->subject_count);
        for (int i = 0; i < host->subject_count; i++)
            code_facts(codec, host, &host->subjects[i]);
    }
    code_transfers(codec, &model->transfers);
    code_number(codec, model->job_count, model->job_count, model->job_count);
    for (int j = 0; j < model->job_count && !codec->in.failed; j++) {
        struct job *job = model->jobs[j];
        code_strings(codec, &job->conflicts);
        for (int c = 0; job->stored && c < job->channel_count; c++)
            if (code_number(codec, job->channels[c]->steps != NULL, 0, 1))
                code_steps(codec, job->channels[c]);
        code_log(codec, &job->log);
    }
}
