/*
 * Accounts for each job's wall time. While a finding slows the job, each step is charged what it
 * takes beyond a healthy one, so a finding that comes late or lingers costs no more and no less.
 */
#include <string.h>

#include "analysis/findings/dossier.h"
#include "analysis/rules/rule.h"
#include "probes/common/memory.h"

#define BLIND_START                                                               \
    (60 * SECOND) /* a job whose progress cannot be seen is taken to run after it \
                   */
#define SECOND_THOUGHTS                                                      \
    (60 * SECOND) /* a slowdown may turn out to be a slow rank's for so long \
                   */
enum { BASELINE_STEPS = 64, LEAST_BASELINE = 3 };

/* What holds of one job. */
struct burden {
    const struct finding *failure, *hang, *slowest;
    double shares; /* of all that slow it */
};

static enum spending line_of(const struct finding *finding)
{
    return !finding || !(finding->share > 0)    ? SPENT_USEFUL
           : finding->kind <= FINDING_COMM_SLOW ? SPENT_STRAGGLERS
           : finding->kind == FINDING_IMBALANCE ? SPENT_IMBALANCE
           : finding->kind == FINDING_SLOWDOWN  ? SPENT_SLOWDOWN
                                                : SPENT_USEFUL;
}

static bool is_about(const struct model *model, const struct finding *finding,
                     const struct life *life)
{
    return finding->job_id && life_of(model, finding->job_id) == life;
}

static struct burden burden_of(const struct model *model, const struct life *life,
                               const struct findings *findings)
{
    struct burden burden = {0};
    for (int i = 0; i < findings->count; i++) {
        const struct finding *own = &findings->items[i];
        if (!is_about(model, own, life))
            continue;
        burden.failure = own->kind == FINDING_FAILURE ? own : burden.failure;
        burden.hang = own->kind == FINDING_HANG && !burden.hang ? own : burden.hang;
        burden.shares += line_of(own) ? own->share : 0;
        if (line_of(own) && (!burden.slowest || own->share > burden.slowest->share))
            burden.slowest = own;
    }
    return burden;
}

static enum job_state state_of(const struct model *model, const struct life *life,
                               const struct burden *burden)
{
    const struct attempt *attempt = life_attempt(life);
    if (burden->failure && (!attempt || life->ended || burden->failure->since >= attempt->began))
        return JOB_FAILED;
    if (life->ended)
        return life->account.state == JOB_FAILED ? JOB_FAILED : JOB_FINISHED;
    if (burden->hang)
        return JOB_HUNG;
    if (!attempt)
        return model->host_count ? JOB_RUNNING : JOB_UNKNOWN;
    if (!attempt->has_stepped && life_was_seen_starting(life) &&
        (attempt->has_counters || model->sampled_at - attempt->began < BLIND_START))
        return JOB_STARTING;
    return life->pause.goes_on ? JOB_PAUSED : JOB_RUNNING;
}

static void book(struct account *account, enum spending line, int64_t until)
{
    account->booked[line] += (double)MAX(until - account->booked_until, 0);
    account->booked_until = MAX(account->booked_until, until);
}

static double move(struct account *account, enum spending from, enum spending to, double time)
{
    time = fmax(fmin(time, account->booked[from]), -account->booked[to]);
    account->booked[from] -= time;
    account->booked[to] += time;
    return time;
}

static void charge(struct account *account, double time)
{
    account->slowed_for += move(account, SPENT_USEFUL, account->slowed_by, time);
}

static double steps_in(const struct life *life, int index)
{
    const struct iteration *own = &life->steps[index];
    return index ? fmin(MAX(own->number - own[-1].number, 1),
                        (double)(own->time - own[-1].time) / own->nanoseconds)
                 : 1;
}

static double mean_step(const struct life *life, int first, int end)
{
    double time = 0, steps = 0;
    for (int i = first; i < end; i++) {
        time += life->steps[i].nanoseconds * steps_in(life, i);
        steps += steps_in(life, i);
    }
    return time / steps;
}

/* Finds where the steps grew longer, by a cumulative sum from the end, and charges those since. */
static void charge_past(struct life *life, const struct finding *finding)
{
    struct account *account = &life->account;
    int first = life->step_count, onset = life->step_count, since = life->step_count;
    while (since && life->steps[since - 1].time > finding->since)
        since--;
    double slow = fmax(life->step, mean_step(life, since, life->step_count));
    double threshold = slow * (1 - finding->share / 2), sum = 0, best = 0;
    while (first && life->steps[first - 1].time > account->slowed_since) {
        first--;
        sum += (life->steps[first].nanoseconds - threshold) * steps_in(life, first);
        onset = sum > best ? first : onset;
        best = fmax(best, sum);
    }
    bool has_baseline = onset - first >= LEAST_BASELINE;
    account->healthy_step = has_baseline
                                ? mean_step(life, MAX(first, onset - BASELINE_STEPS), onset)
                                : fmax(slow * (1 - finding->share), 0);
    if (!life->step_count)
        charge(account, finding->share * (double)(account->booked_until -
                                                  MAX(finding->since, account->slowed_since)));
    account->slowed_from = has_baseline ? life->steps[onset - 1].time : account->slowed_since;
    for (int i = has_baseline ? onset : first; i < life->step_count; i++)
        if (life->steps[i].time <= account->booked_until)
            charge(account,
                   (life->steps[i].nanoseconds - account->healthy_step) * steps_in(life, i));
}

static void follow_slowing(struct life *life, const struct finding *slowest)
{
    struct account *account = &life->account;
    enum spending before = account->slowed_by;
    account->slowed_by = line_of(slowest);
    if (before && life_usual_step(life) < account->healthy_step)
        account->healthy_step = life_usual_step(life);
    if (before == account->slowed_by)
        return;
    if (!before && slowest) {
        account->slowed_for = 0;
        charge_past(life, slowest);
    } else if (account->slowed_by &&
               account->booked_until - account->slowed_since < SECOND_THOUGHTS) {
        move(account, before, account->slowed_by, account->slowed_for);
    }
    account->slowed_since = account->booked_until;
}

static enum spending pause_line(const struct pause *pause, const struct burden *burden)
{
    if (pause->is_checkpoint)
        return SPENT_CHECKPOINTS;
    return burden->slowest && ids_overlap(&burden->slowest->ranks, &pause->ranks) ? SPENT_STRAGGLERS
                                                                                  : SPENT_PAUSES;
}

static void book_pause(struct model *model, struct life *life, const struct burden *burden,
                       const struct stretch *stretch, int64_t time)
{
    static const struct pause unseen;
    struct account *account = &life->account;
    const struct pause *pause = life->pause.since >= stretch->end - stretch->span - SECOND &&
                                        life->pause.since < stretch->end
                                    ? &life->pause
                                    : &unseen;
    enum spending line = pause_line(pause, burden);
    move(account, SPENT_USEFUL, line, (double)time);
    if (line == SPENT_STRAGGLERS)
        return;
    account->longest_pause = MAX(account->longest_pause, time);
    struct finding event = finding_of_life(life, FINDING_PAUSE);
    struct buffer text = {0};
    event.since = stretch->end - time;
    event.until = stretch->end;
    event.lost = (double)time;
    event.seconds = (double)time / SECOND;
    event.job_ranks = life->rank_count;
    ids_add_all(&event.ranks, &pause->ranks);
    buffer_printf(&text, "the job paused for %s", phrase_time((double)time).text);
    pause_describe(&text, pause, true);
    event.summary = buffer_release(&text);
    diagnosis_add_event(model->diagnosis, event);
}

static enum spending start_line(const struct life *life)
{
    return life->attempt_count > 1 ? SPENT_RESTARTS : SPENT_START_UP;
}

static void book_stretch(struct model *model, struct life *life, const struct burden *burden,
                         struct stretch stretch)
{
    struct account *account = &life->account;
    if (account->is_starting && stretch.end > account->attempt_began) {
        book(account, start_line(life), stretch.end - stretch.span);
        account->is_starting = false;
        account->useful_in_attempt = 0;
    }
    if (stretch.is_first) {
        book(account, start_line(life), stretch.end);
        move(account, SPENT_USEFUL, start_line(life), account->useful_in_attempt);
        account->useful_in_attempt = 0;
        return;
    }
    int64_t time = MAX(stretch.end - account->booked_until, 0);
    if (!stretch.span && life->pause.since == account->booked_until)
        stretch = (struct stretch){stretch.end, time, .pause = time};
    /* A hang that has ended is booked already. */
    int64_t pause = stretch.span - time > stretch.pause / 2 ? 0 : MIN(stretch.pause, time);
    book(account, SPENT_USEFUL, stretch.end);
    if (pause)
        book_pause(model, life, burden, &stretch, pause);
    double run = (double)(time - pause),
           pace = (double)(stretch.span - stretch.pause) / stretch.steps;
    account->useful_in_attempt += life->source == STEPS_OPTIMIZER ? 0 : run;
    if (account->slowed_by)
        charge(account, run * (account->healthy_step && pace > 0 ? 1 - account->healthy_step / pace
                               : burden->slowest                 ? burden->slowest->share
                                                                 : 0));
}

/* Where the time since the last step goes, unless what follows says otherwise. */
static enum spending open_line(const struct life *life, const struct burden *burden)
{
    switch (life->account.state) {
    case JOB_STARTING:
        return start_line(life);
    case JOB_PAUSED:
        return pause_line(&life->pause, burden);
    case JOB_FINISHED:
        return life->account.is_starting ? start_line(life) : SPENT_SHUT_DOWN;
    case JOB_FAILED:
        return SPENT_RESTARTS;
    default:
        return SPENT_USEFUL;
    }
}

static void keep_books(struct model *model, struct life *life, const struct burden *burden)
{
    struct account *account = &life->account;
    struct attempt *attempt = life_attempt(life);
    account->booked_until = MAX(account->booked_until, life->began);
    if (account->attempt_began != attempt->began)
        account->is_starting = life_was_seen_starting(life);
    account->attempt_began = attempt->began;
    /* The job's last steps come with its end, which takes its findings away. */
    bool keeps_charging = !burden->slowest && account->slowed_by && account->healthy_step;
    if (!keeps_charging)
        follow_slowing(life, burden->slowest);
    for (int i = 0; i < life->stretch_count; i++)
        if (!keeps_charging || life->stretches[i].steps > 0 || life->stretches[i].is_first)
            book_stretch(model, life, burden, life->stretches[i]);
    life->stretch_count = 0;
    follow_slowing(life, burden->slowest);
    for (int i = life->step_count - 1;
         account->slowed_by && account->slowed_by != SPENT_SLOWDOWN && i >= 0 &&
         !life->steps[i].is_explained && life->steps[i].time > account->slowed_from;
         i--)
        life->steps[i].is_explained = life->steps[i].time > model->sampled_at - SECOND_THOUGHTS;
    if (account->state == JOB_HUNG)
        book(account, SPENT_HANGS, model->sampled_at);
    if (!attempt->endings.count && !life->ended) {
        attempt->was_hung = burden->hang != NULL;
        attempt->hung_ranks.count = 0;
        if (burden->hang)
            ids_add_all(&attempt->hung_ranks, &burden->hang->ranks);
    }
    memcpy(account->spent, account->booked, sizeof account->spent);
    int64_t until = life->ended ? life->ended : model->sampled_at;
    if (life_seconds(life) > 0 || (account->is_starting && account->state != JOB_RUNNING))
        account->spent[open_line(life, burden)] += (double)MAX(until - account->booked_until, 0);
}

static double lost_share(const struct life *life, const struct burden *burden)
{
    double lost = 0;
    for (enum spending line = SPENT_STRAGGLERS; line < SPENDINGS; line++)
        lost += life->account.spent[line];
    if (life_seconds(life) > 0)
        return lost > 0 || life->account.was_judged ? lost / SECOND / life_seconds(life) : NAN;
    return burden->slowest                                                 ? burden->slowest->share
           : life->account.was_judged && !burden->failure && !burden->hang ? 0
                                                                           : NAN;
}

static bool is_judged(const struct model *model, const struct job *job)
{
    for (int c = 0; job && c < job->channel_count + (job->sampled != NULL); c++) {
        const struct dossier *dossier = dossier_find(
            model->diagnosis, c < job->channel_count ? job->channels[c] : job->sampled);
        if (dossier && dossier->windows >= (job->stored ? 1 : 2))
            return true;
    }
    return false;
}

/* The job waits for all that slow it at once, so they share what it loses. */
static void price(const struct model *model, const struct life *life, const struct burden *burden,
                  struct finding *finding, double charged)
{
    const struct finding *before = findings_find_cause(&model->diagnosis->findings, finding);
    int64_t until = life->ended ? life->ended : model->sampled_at;
    finding->job_ranks = life->rank_count;
    if (life->is_stored)
        return;
    if (line_of(finding))
        finding->lost = fmax(
            (before ? fmax(before->lost, 0) : 0) + charged * finding->share / burden->shares, 0);
    else if (finding->kind == FINDING_HANG || finding->kind == FINDING_FAILURE)
        finding->lost =
            finding->since
                ? (double)MAX(
                      until - MIN(finding->since, before && before->since ? before->since : until),
                      0)
                : NAN;
}

static double slowed_time(const struct account *account)
{
    return account->booked[SPENT_STRAGGLERS] + account->booked[SPENT_IMBALANCE] +
           account->booked[SPENT_SLOWDOWN];
}

void goodput_update(struct model *model, struct findings *findings)
{
    for (int i = 0; i < model->life_count; i++) {
        struct life *life = model->lives[i];
        struct account *account = &life->account;
        struct burden burden = burden_of(model, life, findings);
        double before = slowed_time(account);
        account->was_judged |= is_judged(model, model_job(model, life->job_id));
        account->state = state_of(model, life, &burden);
        if (life->attempt_count)
            keep_books(model, life, &burden);
        account->lost_share = lost_share(life, &burden);
        for (int f = 0; f < findings->count; f++)
            if (is_about(model, &findings->items[f], life))
                price(model, life, &burden, &findings->items[f], slowed_time(account) - before);
    }
}
