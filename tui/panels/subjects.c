/* Which panels tell of a job, a host, a rank, a device, a port or a link. */
#include "tui/panels/panels.h"

enum { MOST_FINDINGS = 4, WORTH_HAVING = 6, ROOMY = 18 };

void panels_add_job(struct panels *panels, const struct job *job)
{
    const struct life *life =
        job ? life_of(panels->frame->model, job->id) : life_in_sight(panels->frame);
    panels_add(panels, &pace_panel, life, 0);
    if (job && job_stands_still(panels->frame->model, job))
        panels_add(panels, &stack_groups_panel, job, 0);
    if (job) {
        int latest = latest_rank(panels->frame, job);
        panels_add(panels, &phases_panel, job, -1);
        panels_add(panels, latest < 0 ? &late_ranks_panel : &lines_panel, job, latest);
        panels_add(panels, latest < 0 ? &lines_panel : &late_ranks_panel, job, -1);
        panels_add(panels, &lateness_panel, job, -1);
    }
    panels_add(panels, &goodput_panel, life, 0);
    if (job)
        panels_add(panels, &each_rank_panel, job, -1);
}

void panels_add_path(struct panels *panels, const struct selection *cell)
{
    panels_add(panels, &path_panel, cell, 0);
    panels_add(panels, &path_value_panel, cell, 0);
}

static void add_device_gauges(struct panels *panels, const struct part *device)
{
    static const enum gauge order[] = {GAUGE_USE, GAUGE_MEMORY, GAUGE_HEAT, GAUGE_POWER,
                                       GAUGE_CLOCK};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        panels_add(panels, &gauge_panel, device, (int)order[i]);
}

void panels_add_gauges(struct panels *panels, const struct part *device, int host)
{
    const struct part *own = host < 0 ? NULL : part_find(panels->frame->model, host, PART_HOST, 0);
    if (device || host < 0)
        add_device_gauges(panels, device);
    for (enum gauge g = GAUGE_CPU; g < GAUGES && (own || host < 0); g++)
        panels_add(panels, &gauge_panel, own, (int)g);
}

void panels_add_findings(struct panels *panels, const struct selection *selection)
{
    const struct model *model = panels->frame->model;
    for (int have_ended = 1, added = 0; have_ended >= 0; have_ended--) {
        const struct findings *list =
            have_ended ? &model->diagnosis->events : &model->diagnosis->findings;
        for (int i = 0; i < list->count; i++) {
            const struct finding *finding = &list->items[i];
            if (selection_key_of(finding, have_ended) == selection->finding ||
                (!have_ended && selection_is_in(model, selection, finding) &&
                 added++ < MOST_FINDINGS))
                panels_add(panels, &finding_panel, finding, have_ended);
        }
    }
}

static void add_link(struct panels *panels, const struct selection *selection,
                     const struct channel *channel)
{
    const struct model *model = panels->frame->model;
    const int ends[] = {selection->column, selection->row};
    panels_add_path(panels, selection);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct selection end = selection_of_cell(channel, ends[i], ends[i]);
        const struct job *job = selection_job(model, &end);
        if (job)
            panels_add(panels, &rank_panel, job, end.rank);
        else if (end.host >= 0)
            panels_add(panels, &host_panel, NULL, end.host);
        panels_add(panels, &counters_panel, selection_port(model, &end), 0);
    }
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct selection end = selection_of_cell(channel, ends[i], ends[i]);
        if (selection_job(model, &end))
            panels_add(panels, &lateness_panel, channel->job, end.rank);
        else if (end.host >= 0)
            panels_add(panels, &gauge_panel, part_find(model, end.host, PART_HOST, 0),
                       i ? GAUGE_RECEIVED : GAUGE_SENT);
    }
}

static void add_rank(struct panels *panels, const struct selection *selection,
                     const struct job *job)
{
    const struct model *model = panels->frame->model;
    const struct part *device = selection_device(model, selection);
    panels_add(panels, &lateness_panel, job, selection->rank);
    panels_add(panels, &lines_panel, job, selection->rank);
    panels_add(panels, &phases_panel, job, selection->rank);
    panels_add(panels, &rank_panel, job, selection->rank);
    panels_add(panels, &stack_panel, job, selection->rank);
    panels_add(panels, &counters_panel, device, 0);
    panels_add(panels, &counters_panel, selection_port(model, selection), 0);
    if (device)
        add_device_gauges(panels, device);
    panels_add(panels, &pace_panel, life_of(model, job->id), 0);
    if (selection_host(model, selection)) {
        panels_add(panels, &host_panel, NULL, selection->host);
        panels_add_gauges(panels, NULL, selection->host);
    }
}

static void add_host(struct panels *panels, int host)
{
    const struct model *model = panels->frame->model;
    panels_add(panels, &host_panel, NULL, host);
    if (model_has_devices(model))
        panels_add(panels, &equipment_panel, NULL, host);
    for (int j = 0; j < MIN(model->job_count, MOST_FINDINGS); j++)
        panels_add(panels, &late_ranks_panel, model->jobs[j], host);
    panels_add_gauges(panels, NULL, host);
}

void panels_add_selection(struct panels *panels, const struct selection *selection)
{
    const struct model *model = panels->frame->model;
    const struct job *job = model_job(model, selection->job_id);
    switch (selection_subject(model, selection)) {
    case SUBJECT_PORT:
        panels_add(panels, &counters_panel, selection_port(model, selection), 0);
        panels_add(panels, &host_panel, NULL, selection->host);
        panels_add_gauges(panels, NULL, selection->host);
        break;
    case SUBJECT_LINK:
        add_link(panels, selection, selection_channel(model, selection));
        break;
    case SUBJECT_RANK:
        add_rank(panels, selection, job);
        break;
    case SUBJECT_DEVICE:
        panels_add(panels, &counters_panel, selection_device(model, selection), 0);
        panels_add(panels, &counters_panel, selection_port(model, selection), 0);
        add_device_gauges(panels, selection_device(model, selection));
        break;
    case SUBJECT_HOST:
        add_host(panels, selection->host);
        break;
    case SUBJECT_JOB:
    case SUBJECT_CLUSTER:
        panels_add_job(panels, job ? job : job_in_sight(panels->frame, 0));
        panels_add(panels, &host_map_panel, NULL, 0);
        panels_add_gauges(panels, NULL, -1);
    }
}

struct area room_for_panels(struct area *area, int rows)
{
    int spare = MAX(area->height - rows, area->height >= ROOMY ? area->height / 3 : 0);
    return area_take(area, spare >= WORTH_HAVING ? -spare : 0);
}

void draw_notice_over_panels(struct frame *frame, struct area area, const char *text)
{
    area_take(&area, 2 + draw_wrapped(area_column(area, 0, area.width - 1), 1, 1, ROLE_TEXT, text));
    draw_panels_of(frame, area, &NO_SELECTION);
}

void draw_panels_of(struct frame *frame, struct area area, const struct selection *selection)
{
    struct panels panels = {.frame = frame};
    panels_add_selection(&panels, selection);
    panels_fill(&panels, area, false);
    panels_draw(&panels, -1);
}
