/* All that is known of the selection: its findings, path, rank, device, port and host. */
#include "analysis/findings/rank_totals.h"
#include "probes/common/memory.h"
#include "tui/screen/parts.h"
#include "tui/views/widgets.h"

enum { METRIC_WIDTH = 38, MOST_FINDINGS = 8 };

static int draw_findings(const struct frame *frame, struct area area, int row, bool have_ended)
{
    const struct selection *selection = &frame->screen->selection;
    const struct findings *list =
        have_ended ? &frame->model->diagnosis->events : &frame->model->diagnosis->findings;
    for (int i = 0, drawn = 0; i < list->count; i++) {
        const struct finding *finding = &list->items[i];
        if (selection_key_of(finding, have_ended) == selection->finding ||
            (!have_ended && selection_is_in(frame->model, selection, finding) &&
             drawn++ < MOST_FINDINGS))
            row = draw_finding(area, row, finding, have_ended) + 1;
    }
    return row;
}

static int draw_metrics(const struct frame *frame, struct area area, int row,
                        const struct part *part)
{
    int across = MAX((area.width - INDENT) / METRIC_WIDTH, 1), drawn = 0;
    for (int i = 0; i < part->symptom_count; i++)
        if (part->symptoms[i].is_active && part->symptoms[i].text)
            row += draw_wrapped(area, row, INDENT, ROLE_WARNING, part->symptoms[i].text);
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (isnan(part_value(part, id)))
            continue;
        int left = INDENT + drawn % across * METRIC_WIDTH, line = row + drawn++ / across;
        draw_text(area, line, left, ROLE_DIM, "%s", metrics[id].name);
        draw_text(area, line, left + 27,
                  part_is_stale(frame->model, part) ? ROLE_MISSING : ROLE_TEXT, "%7s%s",
                  phrase_number(part_value(part, id)).text,
                  metrics[id].kind == METRIC_COUNTER ? "/s" : "");
    }
    return row + (drawn + across - 1) / across + 1;
}

static int draw_part(const struct frame *frame, struct area area, int row, const struct part *part)
{
    if (!part)
        return row;
    int end = draw_text(area, row, 1, ROLE_TITLE, "%s", part_name(part).text);
    draw_text(area, row, end + 2, ROLE_DIM, "%s %s %s%s",
              part_is_port(part) ? "" : part_label(part, LABEL_NAME), part_label(part, LABEL_BUS),
              part_label(part, LABEL_CODES), part_is_stale(frame->model, part) ? " stale" : "");
    return draw_metrics(frame, area, row + 1, part);
}

static int draw_rank(const struct frame *frame, struct area area, int row, const struct job *job,
                     int number)
{
    const struct rank *rank = &job->ranks[number];
    struct rank_totals totals = rank_totals_of(frame->model, job);
    const struct rank_total *total = &totals.items[number];
    int end = draw_text(area, row, 1, ROLE_TITLE, "rank %d", number);
    end = draw_text(area, row, end, ROLE_DIM, "  job %s", job->name);
    if (rank->host >= 0)
        draw_text(area, row, end, ROLE_DIM, ", pid %d, %s", rank->pid,
                  rank_state_name(frame->model, rank));
    draw_text(area, ++row, INDENT, ROLE_TEXT, "waited %s, made others wait %s",
              phrase_total(&totals, total->waited).text, phrase_total(&totals, total->caused).text);
    draw_rank_history(frame, area_column(area, INDENT, 60), ++row, ROLE_KEY, job, number, NAN);
    free(totals.items);
    return rank->process ? draw_metrics(frame, area, row + 1, rank->process) : row + 2;
}

static int draw_host(const struct frame *frame, struct area area, int row,
                     const struct selection *selection, const struct part *process)
{
    const struct host *host = &frame->model->hosts[selection->host];
    const struct part *device =
        part_find(frame->model, selection->host, PART_GPU, selection->device);
    device =
        device ? device : part_find(frame->model, selection->host, PART_NPU, selection->device);
    row = draw_part(frame, area, row, device);
    row = draw_part(frame, area, row, process ? process->port : device ? device->port : NULL);
    int end = draw_text(area, row, 1, ROLE_TITLE, "%s", host->name);
    draw_text(area, row++, end + 2, ROLE_DIM, "%s %s%s%s", host_state_name(host),
              host->architecture, host->node ? " on " : "", host->node ? host->node : "");
    if (host->error)
        row += draw_wrapped(area, row, INDENT, ROLE_WARNING, host->error);
    const struct part *own = part_find(frame->model, selection->host, PART_HOST, 0);
    return own && host->state == HOST_UP ? draw_metrics(frame, area, row, own) : row;
}

static int draw_sections(const struct frame *frame, struct area area, int row)
{
    const struct selection *selection = &frame->screen->selection;
    const struct job *job = model_job(frame->model, selection->job_id);
    const struct channel *channel = model_channel(frame->model, selection->channel_id);
    bool has_rank = job && selection->rank >= 0 && selection->rank < job->rank_count;
    row = draw_findings(frame, area, draw_findings(frame, area, row, true), false);
    if (channel && selection->row >= 0 && selection->row != selection->column &&
        MAX(selection->row, selection->column) < channel->size)
        row = draw_cell_facts(frame, area_column(area, 1, 62), row, channel,
                              cell_at(frame->model, channel, selection->row, selection->column)) +
              1;
    if (has_rank)
        row = draw_rank(frame, area, row, job, selection->rank);
    if (selection->host >= 0 && selection->host < frame->model->host_count)
        row = draw_host(frame, area, row, selection,
                        has_rank ? job->ranks[selection->rank].process : NULL);
    return row;
}

void details_draw(struct frame *frame, struct area area)
{
    int *first = &frame->screen->overlay_first;
    area.width--;
    int rows = draw_sections(frame, (struct area){0, 0, 0, area.width}, 1);
    *first = MAX(MIN(*first + rows_to_move(frame, area.height), rows - area.height), 0);
    if (rows == 1)
        draw_text(area, 1, 1, ROLE_DIM, "There is no more to say of this.");
    draw_sections(frame, area, 1 - *first);
}
