#include "analysis/model/life.h"

#include "analysis/model/model.h"
#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { USUAL_STEPS = 9, NOISE_STEPS = 32 };

struct life *life_of(const struct model *model, int job_id)
{
    for (int i = model->life_count - 1; job_id && i >= 0; i--) {
        struct life *life = model->lives[i];
        bool is_its = life->job_id == job_id;
        for (int a = 0; a < life->attempt_count; a++)
            is_its |= life->attempts[a].job_id == job_id;
        if (is_its)
            return life;
    }
    return NULL;
}

const struct iteration *life_steps(const struct model *model, const struct life *life, int *count)
{
    const struct job *job = life->source == STEPS_LOG ? model_job(model, life->job_id) : NULL;
    *count = job ? job->log.iteration_count : life->step_count;
    return job ? job->log.iterations : life->steps;
}

const struct life_rank *life_first_rank(const struct life *life)
{
    for (int r = 0; life->ranks && r < life->rank_count; r++)
        if (life->ranks[r].pid && !life->ranks[r].ending)
            return &life->ranks[r];
    return NULL;
}

static double of_latest(const struct life *life, int most, double (*statistic)(double *, size_t))
{
    double values[NOISE_STEPS];
    int count = MIN(life->step_count, most);
    for (int i = 0; i < count; i++)
        values[i] = life->steps[life->step_count - 1 - i].nanoseconds;
    return statistic(values, (size_t)count);
}

double life_loaders_busy(const struct life *life, enum loader_memory memory,
                         const struct ids *except)
{
    enum { FEWEST_SAMPLES = 5 };
    double busy = 0, seen = 0;
    for (int r = 0; life->ranks && r < life->rank_count; r++) {
        if (!ids_contain(except, r)) {
            busy += life->ranks[r].loader_busy[memory];
            seen += life->ranks[r].loader_seen[memory];
        }
    }
    return seen >= FEWEST_SAMPLES ? busy / seen : NAN;
}

double life_usual_step(const struct life *life)
{
    return of_latest(life, USUAL_STEPS, stats_lower_median);
}

/* Less than a second is not worth telling. Until the noise is known, it takes a whole step. */
int64_t life_pause_threshold(const struct life *life)
{
    double usual = life_usual_step(life);
    double least = life->step_count < USUAL_STEPS
                       ? usual
                       : fmax(usual / 4, 8 * of_latest(life, NOISE_STEPS, stats_spread));
    return (int64_t)fmin(fmax(least, SECOND), 1e18);
}

double life_seconds(const struct life *life)
{
    double sum = 0;
    for (enum spending line = 0; line < SPENDINGS; line++)
        sum += life->account.spent[line];
    return sum / SECOND;
}

const char *job_state_name(enum job_state state)
{
    static const char *const names[JOB_STATES] = {NULL,   "starting", "running", "paused",
                                                  "hung", "finished", "failed"};
    return names[state];
}

const char *step_source_name(enum step_source source)
{
    static const char *const names[] = {NULL, "log", "stacks", "collectives", "optimizer"};
    return names[source];
}

const char *spending_name(enum spending spending)
{
    static const char *const names[SPENDINGS] = {
        "useful",     "startup",   "checkpoints", "pauses", "shutdown",
        "stragglers", "imbalance", "slowdown",    "hangs",  "restarts"};
    return names[spending];
}

bool ending_is_clean(const struct ending *ending)
{
    return !ending->raising &&
           (ending->status == STATUS_NOT_READ ? !ending->left_counters : !ending->status);
}

void attempt_free(struct attempt *attempt)
{
    endings_free(&attempt->endings);
    ids_free(&attempt->hung_ranks);
}

void endings_free(struct endings *endings)
{
    for (int i = 0; i < endings->count; i++)
        free(endings->items[i].exception);
    free(endings->items);
    *endings = (struct endings){0};
}

void pause_describe(struct buffer *out, const struct pause *pause, bool is_over)
{
    bool is_one = pause->ranks.count == 1;
    if (!pause->ranks.count && !pause->is_checkpoint && !pause->place)
        return;
    buffer_printf(out, ": %s",
                  pause->is_checkpoint || !pause->ranks.count ? ""
                  : is_over                                   ? "the others waited for "
                                                              : "the others wait for ");
    if (pause->ranks.count)
        ids_describe(out, "rank", &pause->ranks);
    else
        buffer_printf(out, "its ranks");
    if (pause->is_checkpoint)
        buffer_printf(out, " %s a checkpoint", is_over ? "wrote" : is_one ? "writes" : "write");
    else if (!pause->ranks.count)
        buffer_printf(out, is_over ? " were" : " are");
    if (pause->place)
        buffer_printf(out, "%s in %s", pause->is_checkpoint || pause->ranks.count ? "," : "",
                      pause->place);
}

void pause_free(struct pause *pause)
{
    ids_free(&pause->ranks);
    free(pause->place);
    *pause = (struct pause){0};
}

void progress_free(struct progress *progress)
{
    free(progress->stretches);
    free(progress->rhythm);
    *progress = (struct progress){0};
}

void life_free(struct life *life)
{
    for (int a = 0; a < life->attempt_count; a++)
        attempt_free(&life->attempts[a]);
    free(life->attempts);
    free(life->steps);
    free(life->stretches);
    free(life->ranks);
    ids_free(&life->hosts);
    time_use_free(&life->time_use);
    facts_free(&life->set_up);
    pause_free(&life->pause);
    free(life);
}
