#include "tui/views/widgets.h"

#include <string.h>

enum { LONGEST_HISTORY = 120 };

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

int rows_to_move(const struct frame *frame, int page)
{
    int down = frame->request.down;
    return down == PAGE ? page : down == -PAGE ? -page : down;
}

void draw_notice(struct area area, const char *text)
{
    draw_wrapped(area_column(area, 0, MIN(area.width - 1, 78)), 1, 1, ROLE_DIM, text);
}

void draw_meter(struct area area, int row, int column, int width, enum role role, double share)
{
    const struct symbols *symbols = symbols_for_locale();
    int filled = share > 0 ? (int)ceil(fmin(share, 1) * width - 0.25) : 0;
    if (isnan(share))
        return;
    draw_repeated(area, row, column, role, symbols->filled, filled);
    draw_repeated(area, row, column + filled, ROLE_DIM, symbols->rule, width - filled);
}

void draw_graph(struct area area, enum role role, const double *values, int count, double most)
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
    for (int i = 0; i < count; i++)
        values[i] = series_caused(moment_before(frame, count - 1 - i), job, rank);
    draw_graph(area, role, values, count, most);
}

static int draw_cell_value(struct area area, int row, const struct channel *channel,
                           struct cell cell)
{
    static const char *const states[] = {[CELL_SELF] = "itself",
                                         [CELL_IDLE] = "no traffic",
                                         [CELL_MISSING] = "not read",
                                         [CELL_STALE] = "stale: nothing new has come"};
    bool is_read = cell.state == CELL_READ;
    int end = draw_text(area, row, 0, is_read ? ROLE_TEXT : ROLE_MISSING, "%s",
                        !is_read            ? states[cell.state]
                        : isnan(cell.value) ? "no answer"
                                            : channel_phrase(channel, cell.value).text);
    if (is_read && cell.usual > 0 && cell.value > 0)
        draw_text(area, row, end, ROLE_TEXT, ", %s x the usual",
                  phrase_times(cell.value / cell.usual).text);
    end = cell.usual > 0 ? draw_text(area, row + 1, 0, ROLE_DIM, "usually %s  ",
                                     channel_phrase(channel, cell.usual).text)
                         : 0;
    if (!isnan(cell.loss))
        draw_text(area, row + 1, end, cell.loss > 0 ? ROLE_WARNING : ROLE_DIM, "%.0f%% lost",
                  100 * cell.loss);
    return row + 2;
}

int draw_cell_facts(const struct frame *frame, struct area area, int row,
                    const struct channel *channel, struct cell cell)
{
    struct phrase first, second;
    draw_text(area, row++, 0, ROLE_TITLE,
              channel_basis(channel)->is_echo      ? "%s to %s"
              : strcmp(channel->noun, "rank") != 0 ? "%s waited for %s"
                                                   : "rank %s waited for rank %s",
              member_label(frame->model, channel, cell.row, &first),
              member_label(frame->model, channel, cell.column, &second));
    row = draw_cell_value(area, row, channel, cell);
    double values[LONGEST_HISTORY];
    int count;
    area = one_row(area, row, &count);
    for (int i = 0; i < count; i++)
        values[i] =
            series_cell(moment_before(frame, count - 1 - i), channel, cell.row, cell.column);
    draw_graph(area, ROLE_KEY, values, count, cell.usual + channel->noticeable);
    return row + 1;
}

int draw_finding(struct area area, int row, const struct finding *finding, bool has_ended)
{
    int end = draw_text(area, row, 1, finding_role(finding, has_ended), "%s",
                        finding_label(finding).text);
    end = draw_text(area, row, end, ROLE_DIM, "  %s%s", finding->critical ? "critical" : "warning",
                    finding->is_muted ? ", muted" : "");
    if (finding->channel)
        end = draw_text(area, row, end, ROLE_DIM, ", on %s", finding->channel);
    if (finding->since)
        end = draw_text(area, row, end, ROLE_DIM, ", since %s",
                        clock_phrase(finding->since, "%T").text);
    if (has_ended && finding->until)
        draw_text(area, row, end, ROLE_DIM, ", until %s", clock_phrase(finding->until, "%T").text);
    row += 1 + draw_wrapped(area, row + 1, INDENT, ROLE_TITLE, finding->summary);
    for (int i = finding->rule != NULL; i < finding->evidence.count; i++)
        row += draw_wrapped(area, row, INDENT, ROLE_TEXT, finding->evidence.items[i]);
    if (finding->advice)
        row += draw_wrapped(area, row, draw_text(area, row, INDENT, ROLE_KEY, "next: "), ROLE_TEXT,
                            finding->advice);
    return row;
}
