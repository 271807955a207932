/* What is shown of the jobs' lives, and the observations from which they are made again. */
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "remote/moments/codec.h"

enum { MOST_LIVES = 1 << 16, MOST_ITEMS = 1 << 24 };

static void code_pause(struct codec *codec, struct pause *pause)
{
    code_flag(codec, &pause->goes_on);
    if (!pause->goes_on)
        return;
    code_since(codec, &pause->since);
    code_ids(codec, &pause->ranks, LIMIT_RANKS - 1);
    code_text(codec, &pause->place);
    code_flag(codec, &pause->is_checkpoint);
    code_flag(codec, &pause->is_writing);
    code_flag(codec, &pause->is_working);
}

static void code_life(struct codec *codec, struct life *life)
{
    struct account *account = &life->account;
    code_int(codec, &life->id, 0, INT32_MAX);
    code_int(codec, &life->job_id, 0, INT32_MAX);
    code_chars(codec, life->name, sizeof life->name);
    code_int(codec, &life->rank_count, 0, LIMIT_RANKS);
    code_int(codec, &life->restarts, 0, INT32_MAX);
    code_time(codec, &life->began);
    code_time(codec, &life->ended);
    code_flag(codec, &life->is_stored);
    life->source = (enum step_source)code_number(codec, life->source, 0, STEPS_OPTIMIZER);
    code_real(codec, &life->step);
    code_real(codec, &life->steps_made);
    account->state = (enum job_state)code_number(codec, account->state, 0, JOB_STATES - 1);
    code_real(codec, &account->lost_share);
    for (enum spending line = 0; line < SPENDINGS; line++) {
        double spent = round(account->spent[line] / MILLISECOND);
        code_real(codec, &spent);
        if (codec_reads(codec))
            account->spent[line] = fmax(spent, 0) * MILLISECOND;
    }
    for (int phase = 0; phase < CODE_PHASES; phase++)
        code_float(codec, &life->phases[phase]);
    code_pause(codec, &life->pause);
}

static void code_ending(struct codec *codec, struct ending *ending)
{
    code_int(codec, &ending->host, 0, codec->model->host_count - 1);
    code_int(codec, &ending->pid, 0, INT32_MAX);
    code_since(codec, &ending->time);
    code_int(codec, &ending->status, STATUS_NOT_READ, UINT16_MAX);
    code_flag(codec, &ending->is_out_of_memory);
    code_flag(codec, &ending->left_counters);
    ending->raising = (enum raising)code_number(codec, ending->raising, 0, RAISED_FOR_A_SIGNAL);
    code_text(codec, &ending->exception);
}

static void code_progress(struct codec *codec, struct job *job)
{
    struct progress *progress = &job->progress;
    job->user = (unsigned)code_number(codec, (int)job->user, INT32_MIN, INT32_MAX);
    job->restart = (unsigned)code_number(codec, (int)job->restart, INT32_MIN, INT32_MAX);
    progress->source = (enum step_source)code_number(codec, progress->source, 0, STEPS_OPTIMIZER);
    int count = code_count(codec, progress->count, MOST_ITEMS);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            PUSH(progress->stretches, progress->count, (struct stretch){0});
        struct stretch *stretch = &progress->stretches[i];
        code_since(codec, &stretch->end);
        code_time(codec, &stretch->span);
        code_real(codec, &stretch->steps);
        code_flag(codec, &stretch->is_first);
        code_flag(codec, &stretch->is_anew);
        codec->in.failed |= codec_reads(codec) && (stretch->span > stretch->end ||
                                                   !(stretch->steps >= 0 && stretch->steps < 1e19));
    }
}

void code_lives(struct codec *codec)
{
    struct model *model = codec->model;
    int count = code_count(codec, model->life_count, MOST_LIVES);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            PUSH(model->lives, model->life_count, NEW(struct life, 1));
        code_life(codec, model->lives[i]);
    }
    if (!codec->has_observations)
        return;
    code_flag(codec, &model->settings.starts_job);
    for (int j = 0; j < model->job_count && !codec->in.failed; j++)
        code_progress(codec, model->jobs[j]);
    count = code_count(codec, model->endings.count, MOST_ITEMS);
    for (int i = 0; i < count && !codec->in.failed; i++) {
        if (codec_reads(codec))
            PUSH(model->endings.items, model->endings.count, (struct ending){0});
        code_ending(codec, &model->endings.items[i]);
    }
}
