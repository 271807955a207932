/* Each job's state, speed and goodput, as JSON and as text. */
#include "tui/report/json.h"
#include "tui/report/report.h"
#include "tui/words/life_words.h"
#include "tui/words/wording.h"

enum { MOST_JOBS_LISTED = 16 };

static void add_or_null(cJSON *object, const char *name, double value, double precision)
{
    cJSON_AddItemToObject(object, name,
                          isfinite(value) ? cJSON_CreateNumber(round(value * precision) / precision)
                                          : cJSON_CreateNull());
}

static void add_goodput(cJSON *job, const struct life *life)
{
    if (!(life_seconds(life) > 0))
        return;
    add_or_null(job, "seconds", life_seconds(life), 1e3);
    cJSON *goodput = cJSON_AddObjectToObject(job, "goodput");
    for (enum spending line = 0; line < SPENDINGS; line++)
        add_or_null(goodput, spending_name(line),
                    life->account.spent[line] / SECOND / life_seconds(life), 1e4);
}

static void add_pause(cJSON *job, const struct pause *pause)
{
    cJSON *object = cJSON_AddObjectToObject(job, "pause");
    json_add_time(object, "since", pause->since);
    json_add_ids(object, "ranks", &pause->ranks, NULL);
    json_add_text(object, "code", pause->place);
    cJSON_AddBoolToObject(object, "checkpoint", pause->is_checkpoint);
}

void json_add_jobs(cJSON *root, const struct model *model)
{
    cJSON *jobs = cJSON_AddArrayToObject(root, "jobs");
    for (int i = 0; i < model->life_count; i++) {
        const struct life *life = model->lives[i];
        cJSON *job = json_add_item(jobs);
        json_add_text(job, "name", life->name);
        json_add_text(job, "state", job_state_name(life->account.state));
        add_or_null(job, "ranks", life->rank_count ? (double)life->rank_count : NAN, 1);
        add_or_null(job, "restarts", life->is_stored ? NAN : (double)life->restarts, 1);
        add_or_null(job, "step_seconds", life->step / SECOND, 1e6);
        json_add_text(job, "step_source", life->step > 0 ? step_source_name(life->source) : NULL);
        add_or_null(job, "lost_share", life->account.lost_share, 1e4);
        cJSON *phases = cJSON_AddObjectToObject(job, "phases");
        for (enum code_phase phase = 0; phase < CODE_PHASES; phase++)
            if (life->phases[phase] > 0)
                add_or_null(phases, code_phase_name(phase), life->phases[phase], 1e4);
        if (life->ended)
            json_add_time(job, "ended", life->ended);
        if (life->account.state == JOB_PAUSED)
            add_pause(job, &life->pause);
        add_goodput(job, life);
    }
}

void report_goodput(struct buffer *out, const struct life *life)
{
    double all = life_seconds(life);
    if (!(all > 0))
        return;
    buffer_printf(out, "\nWhere the time of job %s went\n  %-14s %9s %7s %13s\n", life->name, "",
                  "time", "share", "device-hours");
    for (enum spending line = 0; line < SPENDINGS; line++) {
        double seconds = life->account.spent[line] / SECOND;
        if (!line || seconds >= all / 2000)
            buffer_printf(out, "  %-14s %9s %6.1f%% %13.2f\n", spending_words(line),
                          phrase_time(seconds * SECOND).text, 100 * seconds / all,
                          seconds / 3600 * life->rank_count);
    }
}

void report_jobs(struct buffer *out, const struct model *model)
{
    const char *before = "\n";
    for (int i = 0; i < MIN(model->life_count, MOST_JOBS_LISTED); i++) {
        const struct life *life = model->lives[i];
        if (life->is_stored && !(life->step > 0))
            continue;
        buffer_printf(out, "%sjob %s: ", before, life->name);
        write_life(out, life);
        buffer_printf(out, "\n");
        before = "";
    }
    if (model->life_count > MOST_JOBS_LISTED)
        buffer_printf(out, "(%d more jobs: see --format json)\n",
                      model->life_count - MOST_JOBS_LISTED);
}
