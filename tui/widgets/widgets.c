#include "tui/widgets/widgets.h"

#include <string.h>

#include "probes/common/memory.h"
#include "tui/words/life_words.h"
#include "tui/words/next_commands.h"

enum { LONGEST_HISTORY = 120 };
#define SHARE_THAT_MATTERS 0.2

enum role finding_role(const struct finding *finding, bool has_ended)
{
    return has_ended || finding->is_muted ? ROLE_DIM
           : finding->critical            ? ROLE_CRITICAL
                                          : ROLE_WARNING;
}

const char *rank_state_name(const struct model *model, const struct rank *rank)
{
    if (rank->host < 0)
        return "-";
    const struct host *host = &model->hosts[rank->host];
    return host->state == HOST_UP ? process_state_name(rank->state) : host_state_name(host);
}

struct phrase phrase_or_dash(double value, const char *format)
{
    struct phrase phrase = {"-"};
    if (!isnan(value))
        snprintf(phrase.text, sizeof phrase.text, format, value);
    return phrase;
}

struct phrase phrase_total(const struct rank_totals *totals, double value)
{
    return totals->unit_of && !isnan(value) ? channel_phrase(totals->unit_of, value)
                                            : phrase_or_dash(100 * value, "%.1f%%");
}

const struct rank_totals *frame_totals(struct frame *frame, const struct job *job)
{
    int at = 0;
    while (frame->model->jobs[at] != job)
        at++;
    if (!frame->totals[at].items)
        frame->totals[at] = rank_totals_of(frame->model, job);
    return &frame->totals[at];
}

double rank_standing(const struct rank_total *total)
{
    return total->is_named           ? 1e6 + fmaxf(total->heat, 0)
           : heat_level(total->heat) ? total->heat
                                     : 0;
}

enum role rank_role(const struct rank_total *total)
{
    return total->is_named      ? ROLE_CRITICAL
           : isnan(total->heat) ? ROLE_DIM
           : total->heat >= 1   ? ROLE_WARNING
                                : ROLE_TEXT;
}

double caused_that_matters(const struct rank_totals *totals)
{
    const struct channel *channel = totals->unit_of;
    return channel ? channel->usual[PATH_INSIDE] + 2 * channel->noticeable : SHARE_THAT_MATTERS;
}

const struct job *job_in_sight(struct frame *frame, int step)
{
    const struct model *model = frame->model;
    if (!model->job_count)
        return NULL;
    int at = model->job_count - 1;
    while (at > 0 && model->jobs[at]->id != frame->screen->selection.job_id)
        at--;
    const struct job *job = model->jobs[(at + step + model->job_count) % model->job_count];
    if (step && job->rank_count)
        screen_choose(frame->screen, selection_of_rank(job, 0));
    return job;
}

uint32_t flags_between(const struct history *history, int64_t first, int64_t end)
{
    uint32_t flags = 0;
    for (int64_t number = first; number < MAX(end, first + 1); number++)
        flags |= history_moment(history, number) ? history_moment(history, number)->flags : 0;
    return flags;
}

enum role flags_role(uint32_t flags)
{
    return flags & MOMENT_IS_CRITICAL   ? ROLE_CRITICAL
           : flags & MOMENT_HAS_FINDING ? ROLE_WARNING
                                        : ROLE_DIM;
}

void open_on_click(struct frame *frame, struct area area, struct selection selection)
{
    if (frame->request.clicks && area_holds(area, frame->request.row, frame->request.column))
        screen_descend(frame->screen, page_of(frame->screen, selection));
}

int rows_to_move(const struct frame *frame, int page)
{
    int down = frame->request.down;
    return down == PAGE ? page : down == -PAGE ? -page : down;
}

void draw_notice(struct area area, const char *text)
{
    draw_wrapped(area_column(area, 0, MIN(area.width - 1, 78)), 1, 1, ROLE_DIM, text);
}

struct area box_inside(struct area box)
{
    return (struct area){box.top + 1, box.left + 2, MAX(box.height - 2, 0), MAX(box.width - 4, 0)};
}

int draw_title(struct area box, const char *title)
{
    return draw_text(area_column(box, 0, box.width - 1), 0, 1, ROLE_TITLE, " %s ", title);
}

int draw_title_note(struct area box, int left, enum role role, const char *text)
{
    return *text && left + text_width(text) + 3 <= box.width
               ? draw_text(box, 0, left, role, " %s ", text)
               : left;
}

int draw_edge_note(struct area box, int row, int left, int right, enum role role, const char *text)
{
    int start = right - text_width(text) - 3;
    if (!*text || start < left)
        return right;
    draw_text(box, row, start, role, " %s ", text);
    return start + 1;
}

void draw_meter(struct area area, int row, int column, int width, enum role role, double share)
{
    const struct symbols *symbols = symbols_for_locale();
    int filled = share > 0 ? (int)ceil(fmin(share, 1) * width - 0.25) : 0;
    if (isnan(share))
        return;
    draw_repeated(area, row, column, role, symbols->filled, filled);
    draw_repeated(area, row, column + filled, ROLE_BORDER, symbols->rule, width - filled);
}

/* Bars from 0 to `most`, or to the largest value where that is more, with the last at the right. */
static void draw_graph(struct area area, enum role role, const double *values, int count,
                       double most)
{
    const struct symbols *symbols = symbols_for_locale();
    int steps = COUNT_OF(symbols->bars);
    for (int i = 0; i < count; i++)
        most = fmax(most, values[i]);
    for (int i = 0; i < count; i++) {
        double share = most > 0 ? fmin(fmax(values[i] / most, 0), 1) : 0;
        int height =
            isnan(values[i]) ? 0 : 1 + (int)lround(fmax(share, 0) * (area.height * steps - 1));
        for (int row = area.height - 1; height > 0; row--, height -= steps)
            draw_text(area, row, area.width - count + i, role, "%s",
                      symbols->bars[MIN(height, steps) - 1]);
    }
}

int64_t moment_at_time(const struct history *history, int64_t time)
{
    int64_t low = history->first, high = history_end(history);
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (history_moment(history, middle)->time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct moment_source moment_before(const struct frame *frame, int age)
{
    const struct time_cursor *time = &frame->screen->time;
    return history_source(time->history, time_cursor_number(time) - age);
}

static struct area one_row(struct area area, int row, int *count)
{
    *count = row >= 0 && row < area.height ? MIN(area.width, LONGEST_HISTORY) : 0;
    return (struct area){area.top + row, area.left, 1, *count};
}

void draw_rank_history(const struct frame *frame, struct area area, int row, enum role role,
                       const struct job *job, int rank, double most)
{
    double values[LONGEST_HISTORY];
    int count;
    area = one_row(area, row, &count);
    const struct time_cursor *time = &frame->screen->time;
    int span = (int)MIN(time_cursor_number(time) + 1 - time->history->first, count);
    for (int i = 0; i < count; i++) /* a short history is stretched */
        values[i] = series_caused(moment_before(frame, span - 1 - i * span / count), job, rank);
    draw_graph(area, role, values, count, most);
}

void draw_cell_value(struct area area, const struct channel *channel, struct cell cell)
{
    static const char *const states[] = {[CELL_SELF] = "itself",
                                         [CELL_IDLE] = "no traffic",
                                         [CELL_MISSING] = "not read",
                                         [CELL_STALE] = "stale: nothing new has come"};
    bool is_read = cell.state == CELL_READ;
    int end = draw_text(area, 0, 0, is_read ? ROLE_TEXT : ROLE_MISSING, "%s",
                        !is_read            ? states[cell.state]
                        : isnan(cell.value) ? "no answer"
                                            : channel_phrase(channel, cell.value).text);
    if (is_read && cell.usual > 0 && cell.value > 0)
        draw_text(area, 0, end, ROLE_TEXT, ", %s x the usual",
                  phrase_times(cell.value / cell.usual).text);
    end = cell.usual > 0 ? draw_text(area, 1, 0, ROLE_DIM, "usually %s  ",
                                     channel_phrase(channel, cell.usual).text)
                         : 0;
    if (!isnan(cell.loss))
        draw_text(area, 1, end, cell.loss > 0 ? ROLE_WARNING : ROLE_DIM, "%.0f%% lost",
                  100 * cell.loss);
}

void write_cell_ends(struct buffer *out, const struct model *model, const struct channel *channel,
                     struct cell cell)
{
    struct phrase first, second;
    buffer_printf(out,
                  channel_basis(channel)->is_echo      ? "%s to %s"
                  : channel->ports                     ? "%s from %s"
                  : strcmp(channel->noun, "rank") != 0 ? "%s waited for %s"
                                                       : "rank %s waited for rank %s",
                  member_label(model, channel, cell.row, &first),
                  member_label(model, channel, cell.column, &second));
}

struct strings finding_commands(const struct frame *frame, const struct finding *finding)
{
    const struct screen_extension *extension = &frame->screen->extension;
    struct strings commands = {0};
    if (extension->options)
        next_commands_suggest(&commands,
                              &(struct prime_suspect){.finding = finding, .hosts = finding->hosts},
                              frame->model, extension->cluster, &extension->options->cluster);
    return commands;
}

int draw_finding(const struct frame *frame, struct area area, const struct finding *finding,
                 bool has_ended)
{
    int row = draw_wrapped(area, 0, 0, ROLE_TITLE, finding->summary);
    struct buffer cost = {0};
    write_cost(&cost, finding);
    row += cost.length ? draw_wrapped(area, row, 0, ROLE_TEXT, cost.data) : 0;
    buffer_free(&cost);
    for (int i = finding_first_evidence(finding); i < finding->evidence.count; i++)
        row += draw_wrapped(area, row, 0, ROLE_TEXT, finding->evidence.items[i]);
    if (finding->advice)
        row += draw_wrapped(area, row, draw_text(area, row, 0, ROLE_KEY, "next: "), ROLE_TEXT,
                            finding->advice);
    struct strings commands = has_ended ? (struct strings){0} : finding_commands(frame, finding);
    for (int i = 0; i < commands.count; i++)
        row += draw_wrapped(area, row, draw_text(area, row, 4, ROLE_DIM, "$ "), ROLE_KEY,
                            commands.items[i]);
    strings_free(&commands);
    struct buffer details = {0};
    write_finding_details(&details, frame->model, finding);
    if (has_ended && finding->until)
        buffer_printf(&details, ", until %s",
                      local_phrase(frame->model, finding->until, "%T").text);
    row += draw_wrapped(area, row, 0, ROLE_DIM, details.data);
    buffer_free(&details);
    return row;
}
