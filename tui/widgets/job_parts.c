#include "tui/widgets/job_parts.h"

#include <string.h>

#include "analysis/util/stats.h"
#include "tui/widgets/widgets.h"

enum { EARLIER_MOMENTS = 9 };
static const double NOTICEABLE_CHANGE = 0.03;

const struct life *life_in_sight(struct frame *frame)
{
    const struct model *model = frame->model;
    const struct job *job = job_in_sight(frame, 0);
    return job                 ? life_of(model, job->id)
           : model->life_count ? model->lives[model->life_count - 1]
                               : NULL;
}

double step_before_findings(const struct frame *frame, const struct life *life)
{
    const struct history *history = frame->screen->time.history;
    const struct findings *findings = &frame->model->diagnosis->findings;
    int64_t since = INT64_MAX;
    for (int i = 0; i < findings->count; i++)
        if (findings->items[i].job_id == life->job_id && findings->items[i].since)
            since = MIN(since, findings->items[i].since);
    double steps[EARLIER_MOMENTS], known[EARLIER_MOMENTS];
    for (int i = 0; i < EARLIER_MOMENTS; i++)
        steps[i] =
            since == INT64_MAX
                ? NAN
                : series_pace(history_source(history, moment_at_time(history, since) - 1 - i), life)
                      .step;
    double before = stats_lower_median(known, stats_known(known, steps, EARLIER_MOMENTS));
    return life->step > (1 + NOTICEABLE_CHANGE) * before ? before : NAN;
}

enum role state_role(enum job_state state)
{
    return state == JOB_HUNG || state == JOB_FAILED ? ROLE_CRITICAL
           : state == JOB_RUNNING                   ? ROLE_GOOD
           : state == JOB_PAUSED                    ? phase_role(CODE_CHECKPOINT)
                                                    : ROLE_DIM;
}

bool job_stands_still(const struct model *model, const struct job *job)
{
    const struct life *life = life_of(model, job->id);
    const struct findings *findings = &model->diagnosis->findings;
    for (int i = 0; i < findings->count; i++)
        if (findings->items[i].job_id == job->id && findings->items[i].kind == FINDING_HANG)
            return true;
    return life && life->account.state == JOB_PAUSED;
}

int latest_rank(struct frame *frame, const struct job *job)
{
    const struct rank_total *totals = frame_totals(frame, job)->items;
    int latest = -1;
    for (int r = 0; r < job->rank_count; r++)
        latest = rank_standing(&totals[r]) > (latest < 0 ? 1 : rank_standing(&totals[latest]))
                     ? r
                     : latest;
    return latest;
}

enum code_phase phase_at(const struct job_code *code, const struct stack_tree *tree, uint32_t stack)
{
    return job_code_waits_at(code, tree, stack) ? CODE_WAIT
                                                : (enum code_phase)tree_at(tree, stack)->phase;
}

enum role phase_role(enum code_phase phase)
{
    return (enum role)(ROLE_PHASE + (int)phase);
}

const char *phase_word(enum code_phase phase)
{
    return phase == CODE_COLLECTION ? "gc" : code_phase_name(phase);
}

const char *phase_fill(enum code_phase phase)
{
    return symbols_for_locale()->fills[draw_can_halve() ? CODE_COMPUTE : phase];
}

void draw_phase_key(struct area box, const double shares[CODE_PHASES], bool has_fills)
{
    struct area edge = area_take(&box, -1);
    for (int i = 1, left = 1; i <= CODE_PHASES; i++) {
        enum code_phase phase = (enum code_phase)(i % CODE_PHASES);
        char text[32];
        snprintf(text, sizeof text, "%s%s%s", has_fills ? phase_fill(phase) : "",
                 has_fills ? " " : "", phase_word(phase));
        if (shares[phase] >= 0.01) {
            int end = draw_title_note(edge, left, phase_role(phase), text);
            left = end - (end > left);
        }
    }
}

const char *function_within(const char *function, int width)
{
    while (text_width(function) > width && strchr(function, '.'))
        function = strchr(function, '.') + 1;
    return function;
}

void draw_code_line(struct area area, int row, enum role role, const char *function,
                    const char *file, unsigned line)
{
    char place[256];
    snprintf(place, sizeof place, " (%.200s:%u)", file_base_name(file ? file : ""), line);
    int end = draw_text(area, row, 0, role, "%s", function_within(function, area.width));
    if (file && *file && end + text_width(place) <= area.width)
        draw_text(area, row, end, role == ROLE_TEXT ? ROLE_DIM : role, "%s", place);
}

void draw_place(const struct frame *frame, struct area area, int row, enum role role,
                uint32_t stack)
{
    const struct stack_tree *tree = &frame->model->stacks;
    const struct code_stack *own = tree_at(tree, stack);
    draw_code_line(area, row, role, tree_text(tree, own->function), tree_text(tree, own->file),
                   own->line);
}
