/* Where in its code the job spends its time, and where one rank differs from its peers. */
#include "tui/panels/panels.h"

static const double CLEARLY_LESS = 0.1; /* of a rank's time */

static int least_waiting(const struct job *job)
{
    int rank = 0;
    double least = INFINITY, shares[CODE_PHASES];
    for (int r = 0; r < job->rank_count; r++) {
        /* By a wide margin, or the view would wander from rank to rank. */
        if (code_phase_shares(&job->code, r, shares) && shares[CODE_WAIT] < least - CLEARLY_LESS) {
            least = shares[CODE_WAIT];
            rank = r;
        }
    }
    return rank;
}

/* The arrows go through the ranks that pass the filter. It starts on the latest. */
static int choose_rank(struct frame *frame, const struct job *job)
{
    struct screen *screen = frame->screen;
    int rank = selection_job(frame->model, &screen->selection) == job ? screen->selection.rank
                                                                      : latest_rank(frame, job);
    int step = rows_to_move(frame, 8) + frame->request.right, direction = step < 0 ? -1 : 1;
    bool seeks = frame->request.focuses && *screen->filter;
    rank = rank < 0 ? least_waiting(job) : rank;
    for (int r = seeks ? 0 : rank + direction, left = seeks ? 1 : abs(step);
         left && r >= 0 && r < job->rank_count; r += direction) {
        struct selection selection = selection_of_rank(job, r);
        if (selection_matches(frame->model, &selection, screen->filter, "")) {
            screen_choose(screen, selection);
            rank = r;
            left--;
        }
    }
    screen->shown = selection_of_rank(job, rank);
    return rank;
}

static void explain_absence(struct frame *frame, struct area area, const struct job *job)
{
    const char *problem = "";
    for (int r = 0; job && !*problem && r < job->code.rank_count; r++)
        problem = tree_text(&frame->model->stacks, job->code.ranks[r].problem);
    draw_notice_over_panels(frame, area,
                            *problem ? problem
                            : job    ? "No stacks have been sampled. They need ranks that run "
                                       "CPython, and --no-stacks turns them off."
                                     : NO_JOB_HINT);
}

static void draw(struct frame *frame, struct area area)
{
    const struct job *job = job_in_sight(frame, frame->request.channel);
    frame->state->zoom = frame->request.zoom ? frame->request.zoom > 0 : frame->state->zoom;
    if (!job || !job->rank_count || !job->code.recent.own.count) {
        explain_absence(frame, area, job);
        return;
    }
    int rank = choose_rank(frame, job);
    struct panels panels = {.frame = frame};
    if (job_stands_still(frame->model, job))
        panels_add(&panels, &stack_groups_panel, job, 0);
    panels_add(&panels, &flame_panel, job, rank);
    panels_add(&panels, &flame_panel, job, -1);
    panels_add(&panels, &helpers_panel, job, rank);
    panels_stack(&panels, &area);
    panels_add(&panels, &lines_panel, job, rank);
    panels_add(&panels, &phases_panel, job, rank);
    panels_add(&panels, &each_rank_panel, job, rank);
    panels_add(&panels, &stack_panel, job, rank);
    panels_add(&panels, &lines_panel, job, -1);
    panels_add(&panels, &lateness_panel, job, rank);
    panels_add(&panels, &pace_panel, life_of(frame->model, job->id), 0);
    panels_add_gauges(&panels, NULL, -1);
    panels_fill(&panels, area, false);
    panels_draw(&panels, -1);
}

const struct view code_view = {
    .name = "Code", .hints = "j/k rank|+/- libraries' frames", .draw = draw};
