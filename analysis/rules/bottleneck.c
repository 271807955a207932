/*
 * What limits a job that has no fault: the phase outside computing that takes most of the last
 * minute's steps, if that is worth a word, and else the largest. Stacks see only the host's side,
 * so on a device, computing is the time spent waiting for it. It gives a note, and never a suspect.
 */
#include "analysis/rules/rule.h"

#define LOOKED_BACK (60 * SECOND)
static const double LEAST_SECONDS = 3, WORTH_A_WORD = 0.15;

static bool is_common(const struct job_code *code, enum code_phase phase, double share)
{
    double own[CODE_PHASES];
    for (int r = 0; r < code->rank_count; r++)
        if (!code_phase_shares(code, r, own) || own[phase] < share / 3)
            return false;
    return true;
}

static void judge_job(struct inquiry *inquiry, const struct job *job)
{
    static const char *const deeds[CODE_PHASES][2] = {
        [CODE_OTHER] = {"spends", ""},
        [CODE_INPUT] = {"waits", " for its loader,"},
        [CODE_COMPUTE] = {"spends", " computing,"},
        [CODE_WAIT] = {"waits", " for communication,"},
        [CODE_CHECKPOINT] = {"spends", " on checkpoints,"},
        [CODE_COLLECTION] = {"spends", " collecting garbage,"},
        [CODE_COMPILATION] = {"spends", " compiling,"}};
    const struct life *life = life_of(inquiry->model, job->id);
    if (!life || life->account.slowed_by || life->account.state != JOB_RUNNING)
        return;
    const struct time_use *use = &life->time_use;
    int64_t from = inquiry->model->sampled_at - LOOKED_BACK;
    double shares[MOST_SITES], phases[CODE_PHASES] = {0}, weights[CODE_PHASES];
    if (time_use_shares(use, from > life->began ? from : 0, INT64_MAX, shares) < LEAST_SECONDS)
        return;
    for (int i = 0; i < use->site_count; i++)
        phases[use->sites[i].phase] += shares[i];
    enum code_phase worst = CODE_OTHER;
    for (enum code_phase phase = 0; phase < CODE_PHASES; phase++) {
        weights[phase] = phases[phase] + (phase != CODE_OTHER && phase != CODE_COMPUTE &&
                                          phases[phase] >= WORTH_A_WORD);
        worst = weights[phase] > weights[worst] ? phase : worst;
    }
    int top = -1;
    for (int i = 0; i < use->site_count; i++)
        if (use->sites[i].phase == worst && use->sites[i].function &&
            (top < 0 || shares[i] > shares[top]))
            top = i;
    if (top < 0)
        return;
    struct buffer text = {0};
    if (inquiry->model->life_count > 1)
        buffer_printf(&text, "job %s: ", life->name);
    buffer_printf(&text, "%s %s %.0f%% of a step%s %s ",
                  is_common(&job->code, worst, phases[worst]) ? "every rank" : "the average rank",
                  deeds[worst][0], 100 * (worst ? phases[worst] : shares[top]), deeds[worst][1],
                  worst && shares[top] < 0.75 * phases[worst] ? "most in" : "in");
    where_describe(&text, &use->sites[top]);
    strings_take(&inquiry->notes, &text);
}

const struct rule bottleneck_rule = {.judge_job = judge_job};
