/* Findings, present and past, hosts that are down, and all else that could not be seen. */
#include "tui/panels/panels.h"

enum { TEXT_LEFT = 23 };
enum kind { PRESENT, HOST, UNSEEN, ENDED }; /* a row's `order`, which is never sorted */

static void add_findings(struct list *list, const struct frame *frame, enum kind kind)
{
    const struct findings *findings =
        kind == ENDED ? &frame->model->diagnosis->events : &frame->model->diagnosis->findings;
    for (int i = 0; i < findings->count; i++) {
        const struct finding *finding =
            &findings->items[kind == ENDED ? findings->count - 1 - i : i];
        struct selection selection = selection_of_finding(frame->model, finding);
        selection.finding = selection_key_of(finding, kind == ENDED);
        list_offer(list, frame, (struct row){selection, finding, kind, 0}, finding->summary);
    }
}

static struct list list_all(const struct frame *frame)
{
    const struct model *model = frame->model;
    struct list list = {0};
    add_findings(&list, frame, PRESENT);
    for (int i = 0; i < frame->unseen.count; i++) {
        struct selection selection = NO_SELECTION;
        selection.finding = hash_number(HASH_START, (uint64_t)i);
        list_offer(&list, frame, (struct row){selection, frame->unseen.items[i], UNSEEN, 0},
                   frame->unseen.items[i]);
    }
    for (int h = 0; h < model->host_count; h++) {
        struct selection selection = selection_of_host(h);
        selection.finding = hash_number(~HASH_START, (uint64_t)h);
        if (model->hosts[h].error)
            list_offer(&list, frame, (struct row){selection, &model->hosts[h], HOST, 0},
                       model->hosts[h].error);
    }
    add_findings(&list, frame, ENDED);
    return list;
}

static void draw_row(const struct model *model, struct area area, int line, const struct row *row)
{
    const struct finding *finding = row->item;
    const struct host *host = row->item;
    enum kind kind = (enum kind)row->order;
    if (kind == UNSEEN) {
        draw_text(area, line, 2, ROLE_WARNING, "UNSEEN");
        draw_text(area, line, TEXT_LEFT, ROLE_TEXT, "%s", (const char *)row->item);
    } else if (kind == HOST) {
        draw_text(area, line, 2, ROLE_WARNING, host->state == HOST_STALE ? "STALE" : "DOWN");
        draw_text(area, line, TEXT_LEFT, ROLE_TEXT, "%s: %s", host->name, host->error);
    } else {
        draw_text(area, line, 2, finding_role(finding, kind == ENDED), "%s",
                  kind == ENDED ? "ended" : finding_label(finding).text);
        draw_text(area, line, 13, ROLE_DIM, "%s",
                  finding->since ? local_phrase(model, finding->since, "%T").text : "");
        draw_text(area, line, TEXT_LEFT, kind == ENDED ? ROLE_DIM : ROLE_TEXT, "%s",
                  finding->summary);
    }
}

static void draw_selected(struct frame *frame, struct area area, const struct row *row)
{
    enum kind kind = (enum kind)row->order;
    struct panels panels = {.frame = frame};
    if (kind == PRESENT || kind == ENDED) {
        panels_add(&panels, &finding_panel, row->item, kind == ENDED);
        panels_stack(&panels, &area);
    } else {
        area_take(&area, 2 + draw_wrapped(area_column(area, 0, area.width - 1), 1, 2, ROLE_TEXT,
                                          kind == HOST ? ((const struct host *)row->item)->error
                                                       : row->item));
    }
    panels_add_selection(&panels, &row->selection);
    panels_fill(&panels, area, false);
    panels_draw(&panels, -1);
}

static void draw(struct frame *frame, struct area area)
{
    struct list list = list_all(frame);
    if (!list.count && !*frame->screen->filter)
        draw_notice_over_panels(frame, area,
                                frame->model->job_count ? "Nothing is slow, and nothing has been."
                                                        : NO_JOB_HINT);
    struct area rows =
        area_take(&area, list.count ? MIN(list.count, area.height / 2) : area.height);
    list_place(&list, frame, rows);
    for (int i = list.first; i < list.end; i++)
        draw_row(frame->model, rows, i - list.first, &list.rows[i]);
    if (list.count)
        draw_selected(frame, area, &list.rows[list.selected]);
    list_finish(&list, frame, rows);
}

const struct view findings_view = {
    .name = "Findings", .hints = "", .draw = draw, .has_verdict = true};
