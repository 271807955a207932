/* The panels of words and numbers. Each is measured by drawing it into an area of no height. */
#include "tui/panels/panels.h"

enum { METRIC_WIDTH = 37, VALUE_LEFT = 27 };

static struct area nowhere(int width)
{
    return (struct area){.width = width};
}

static int finding_rows(const struct panel *panel, int width)
{
    return draw_finding(panel->frame, nowhere(width), panel->item, panel->number);
}

static void draw_finding_panel(const struct panel *panel)
{
    const struct finding *finding = panel->item;
    draw_title_note(panel->box, 1, finding_role(finding, panel->number),
                    finding_label(finding).text);
    draw_finding(panel->frame, box_inside(panel->box), finding, panel->number);
}

const struct panel_kind finding_panel = {
    .rows = finding_rows, .draw = draw_finding_panel, .least = 3, .view = VIEW_FINDINGS};

static int draw_metrics(const struct model *model, struct area area, int row,
                        const struct part *part)
{
    int across = MAX((area.width + 2) / METRIC_WIDTH, 1), drawn = 0;
    for (int i = 0; part && i < part->symptom_count; i++)
        if (part->symptoms[i].is_active && part->symptoms[i].text)
            row += draw_wrapped(area, row, 0, ROLE_WARNING, part->symptoms[i].text);
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (isnan(part_value(part, id)))
            continue;
        int left = drawn % across * ((area.width + 2) / across), line = row + drawn++ / across;
        draw_text(area, line, left, ROLE_DIM, "%s", metrics[id].name);
        draw_text(area, line, left + VALUE_LEFT,
                  part_is_stale(model, part) ? ROLE_MISSING : ROLE_TEXT, "%6s%s",
                  phrase_number(part_value(part, id)).text,
                  metrics[id].kind == METRIC_COUNTER ? "/s" : "");
    }
    return row + (drawn + across - 1) / across;
}

static int counters_rows(const struct panel *panel, int width)
{
    return draw_metrics(panel->frame->model, nowhere(width), 0, panel->item);
}

static void draw_counters(const struct panel *panel)
{
    const struct part *part = panel->item;
    const char *notes[] = {part_is_port(part) ? "port" : part_label(part, LABEL_NAME),
                           part_label(part, LABEL_BUS), part_label(part, LABEL_CODES),
                           part_is_stale(panel->frame->model, part) ? "stale" : ""};
    int end = draw_title(panel->box, part_name(part).text);
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        end = draw_title_note(panel->box, end, ROLE_DIM, notes[i]);
    draw_metrics(panel->frame->model, box_inside(panel->box), 0, part);
}

const struct panel_kind counters_panel = {
    .rows = counters_rows, .draw = draw_counters, .view = VIEW_DEVICES};

static int draw_rank_facts(const struct panel *panel, struct area area)
{
    const struct model *model = panel->frame->model;
    const struct job *job = panel->item;
    const struct rank *rank = &job->ranks[panel->number];
    const struct rank_totals *totals = frame_totals(panel->frame, job);
    const struct rank_total *total = &totals->items[panel->number];
    int row = 0;
    if (rank->host >= 0)
        draw_text(area, row++, 0, ROLE_TEXT, "pid %d on %s, %s", rank->pid,
                  model->hosts[rank->host].name, rank_state_name(model, rank));
    if (isnan(total->waited))
        draw_text(area, row++, 0, ROLE_DIM, "its waits are not timed");
    else
        draw_text(area, row++, 0, ROLE_TEXT, "waited %s, made others wait %s",
                  phrase_total(totals, total->waited).text,
                  phrase_total(totals, total->caused).text);
    return draw_metrics(model, area, row, rank->process);
}

static int rank_rows(const struct panel *panel, int width)
{
    return draw_rank_facts(panel, nowhere(width));
}

static void draw_rank(const struct panel *panel)
{
    const struct job *job = panel->item;
    char name[sizeof job->name + 4];
    snprintf(name, sizeof name, "job %s", job->name);
    draw_title_note(panel->box,
                    draw_title(panel->box, phrase_or_dash(panel->number, "rank %.0f").text),
                    ROLE_DIM, *job->name ? name : "");
    draw_rank_facts(panel, box_inside(panel->box));
}

const struct panel_kind rank_panel = {.rows = rank_rows, .draw = draw_rank, .view = VIEW_RANKS};

static int draw_host_facts(const struct panel *panel, struct area area)
{
    const struct model *model = panel->frame->model;
    const struct host *host = &model->hosts[panel->number];
    int row = host->error ? draw_wrapped(area, 0, 0, ROLE_WARNING, host->error) : 0;
    return host->state == HOST_UP
               ? draw_metrics(model, area, row, part_find(model, panel->number, PART_HOST, 0))
               : row;
}

static int host_rows(const struct panel *panel, int width)
{
    return draw_host_facts(panel, nowhere(width));
}

static void draw_host(const struct panel *panel)
{
    const struct host *host = &panel->frame->model->hosts[panel->number];
    const char *notes[] = {host_state_name(host), host->architecture, host->node ? host->node : ""};
    int end = draw_title(panel->box, host->name);
    for (size_t i = 0; i < COUNT_OF(notes); i++)
        end = draw_title_note(panel->box, end, ROLE_DIM, notes[i]);
    draw_host_facts(panel, box_inside(panel->box));
}

const struct panel_kind host_panel = {.rows = host_rows, .draw = draw_host, .view = VIEW_DEVICES};
