/* A page: all that is known of the selection, under a row of the ways that lead down from it. */
#include "probes/common/memory.h"
#include "tui/panels/panels.h"
#include "tui/screen/parts.h"

struct exit {
    struct phrase name;
    struct place place;
};

struct exits {
    const struct screen *screen;
    struct exit *items;
    int count;
};

static struct phrase name_of(const struct model *model, const struct selection *selection)
{
    struct phrase name = {"cluster"};
    switch (selection_subject(model, selection)) {
    case SUBJECT_PORT:
        return part_name(selection_port(model, selection));
    case SUBJECT_DEVICE:
        return part_name(selection_device(model, selection));
    case SUBJECT_LINK:
        return (struct phrase){"link"};
    case SUBJECT_RANK:
        return phrase_or_dash(selection->rank, "rank %.0f");
    case SUBJECT_HOST:
        snprintf(name.text, sizeof name.text, "%.40s", model->hosts[selection->host].name);
        break;
    case SUBJECT_JOB:
        snprintf(name.text, sizeof name.text, "job %.40s",
                 model_job(model, selection->job_id)->name);
        break;
    case SUBJECT_CLUSTER:
        break;
    }
    return name;
}

static void add_way(struct exits *ways, const struct model *model, struct selection selection)
{
    struct exit way = {name_of(model, &selection), page_of(ways->screen, selection)};
    PUSH(ways->items, ways->count, way);
}

static void add_port(struct exits *ways, const struct model *model, const struct selection *of)
{
    const struct part *port = selection_port(model, of);
    if (port)
        add_way(ways, model, selection_of_port(port));
}

/* Those that a finding names come first. */
static void add_hosts(struct exits *ways, const struct model *model)
{
    const struct findings *findings = &model->diagnosis->findings;
    for (int is_named = 1; is_named >= 0; is_named--)
        for (int h = 0; h < model->host_count; h++)
            if (model->hosts[h].state != HOST_GONE &&
                is_named == (findings->count &&
                             strings_find(&findings->items[0].hosts, model->hosts[h].name) >= 0))
                add_way(ways, model, selection_of_host(h));
}

static void add_ranks(struct exits *ways, struct frame *frame, const struct job *job, int host)
{
    for (int is_named = 1; is_named >= 0; is_named--)
        for (int r = 0; r < job->rank_count; r++)
            if (job->ranks[r].host == host &&
                frame_totals(frame, job)->items[r].is_named == is_named)
                add_way(ways, frame->model, selection_of_rank(job, r));
}

static void add_parts(struct exits *ways, const struct model *model, const struct host *host)
{
    for (int i = 0; i < host->part_count; i++) {
        const struct part *part = host->parts[i];
        if (part_is_port(part))
            add_way(ways, model, selection_of_port(part));
        else if (part_is_device(part) && !part->job)
            add_way(ways, model, selection_of_device(part));
    }
}

static void add_ends(struct exits *ways, const struct model *model,
                     const struct selection *selection)
{
    const int ends[] = {selection->column, selection->row};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct selection end =
            selection_of_cell(selection_channel(model, selection), ends[i], ends[i]);
        add_port(ways, model, &end);
        add_way(ways, model, end);
    }
}

static struct exits list_ways(struct frame *frame, const struct selection *selection)
{
    const struct model *model = frame->model;
    const struct job *job = model_job(model, selection->job_id);
    enum subject subject = selection_subject(model, selection);
    struct exits ways = {.screen = frame->screen};
    if (subject <= SUBJECT_JOB)
        add_hosts(&ways, model);
    if (subject == SUBJECT_JOB)
        add_ranks(&ways, frame, job, -1);
    for (int j = 0; subject == SUBJECT_HOST && j < model->job_count; j++)
        add_ranks(&ways, frame, model->jobs[j], selection->host);
    if (subject == SUBJECT_HOST)
        add_parts(&ways, model, &model->hosts[selection->host]);
    if (subject == SUBJECT_LINK)
        add_ends(&ways, model, selection);
    if (subject == SUBJECT_RANK && job->code.recent.own.count)
        PUSH(ways.items, ways.count,
             (struct exit){{"code"}, {VIEW_CODE, OVERLAY_NONE, *selection}});
    if (subject == SUBJECT_RANK || subject == SUBJECT_DEVICE)
        add_port(&ways, model, selection);
    if (subject > SUBJECT_HOST && subject != SUBJECT_LINK && selection_host(model, selection))
        add_way(&ways, model, selection_of_host(selection->host));
    return ways;
}

static void draw_ways(struct frame *frame, struct area area, const struct exits *ways)
{
    struct screen *screen = frame->screen;
    int *chosen = &screen->page_way;
    *chosen = MAX(MIN(*chosen + frame->request.right, ways->count - 1), 0);
    screen->next = ways->count ? ways->items[*chosen].place : (struct place){.view = NO_VIEW};
    int left =
        draw_text(area, 0, 1, ROLE_TITLE, "%s", name_of(frame->model, &screen->selection).text);
    if (ways->count)
        left = draw_text(area, 0, left, ROLE_DIM, " %s ", symbols_for_locale()->then);
    int first = *chosen;
    for (int end = left; first >= 0 && first < ways->count &&
                         (end += text_width(ways->items[first].name.text) + 2) < area.width - 2;)
        first--;
    for (int i = MIN(first + 1, *chosen); i < ways->count; i++) {
        const char *name = ways->items[i].name.text;
        struct area own = area_column(area, left, text_width(name) + 2);
        if (left + text_width(name) + 2 > area.width - 2) {
            draw_text(area, 0, left, ROLE_DIM, "%s", symbols_for_locale()->ellipsis);
            break;
        }
        left = draw_text(area, 0, left, i == *chosen ? ROLE_SELECTED : ROLE_KEY,
                         i == *chosen ? "[%s]" : " %s ", name);
        if (frame->request.clicks && area_holds(own, frame->request.row, frame->request.column))
            screen_descend(screen, ways->items[i].place);
    }
}

void page_draw(struct frame *frame, struct area area)
{
    struct screen *screen = frame->screen;
    struct selection selection = screen->selection;
    struct area heading = area_take(&area, 1);
    struct panels panels = {.frame = frame};
    panels_add_findings(&panels, &selection);
    struct area rest = {area.top, area.left, INT16_MAX, area.width}; /* commands need the width */
    panels_stack(&panels, &rest);
    rest.height = MAX(area.top + area.height - rest.top, 0);
    panels_add_selection(&panels, &selection);
    int *first = &screen->overlay_first,
        rows = rest.top - area.top + panels_fill(&panels, rest, true);
    *first = MAX(MIN(*first + rows_to_move(frame, area.height), rows - area.height), 0);
    bool has_panel = false;
    for (int i = 0; i < panels.count; i++) {
        panels.items[i].box.top -= *first;
        has_panel |= panels.items[i].box.height > 0;
    }
    if (!has_panel)
        draw_notice(area, "There is no more to say of this.");
    struct exits ways = list_ways(frame, &selection);
    draw_ways(frame, heading, &ways);
    free(ways.items);
    draw_only_in(area);
    panels_draw(&panels, -1);
    draw_only_in(EVERYWHERE);
}
