/*
 * DeepXTrace's ratio test, kept exact for comparison: a column's or row's mean against the mean of
 * all of them, and a cell against the mean cell, with the user's thresholds. The diagonal counts.
 * Cells that were not read are left out of the means. It knows no hosts, so it takes healthy paths
 * between them for faults. Where a log has its verdicts and no matrix, those are passed on.
 */
#include "analysis/rules/rule.h"

#include "probes/common/bounds.h"
#include "probes/common/memory.h"

enum { MOST_POINTS = 1 << 16 };
static const double EPSILON = 1e-8;

static void suspect(struct inquiry *inquiry, const struct channel *channel, int row, int column,
                    double value, double ratio)
{
    struct finding finding = finding_on(channel, row < 0      ? FINDING_COMP_SLOW
                                                 : column < 0 ? FINDING_MIXED_SLOW
                                                              : FINDING_COMM_SLOW);
    struct buffer text = {0};
    if (finding.kind == FINDING_COMM_SLOW) {
        finding_blame(&finding, &finding.from, channel, &(struct ids){&column, 1});
        finding_blame(&finding, &finding.to, channel, &(struct ids){&row, 1});
        buffer_printf(&text, "the wait of rank %d for rank %d", channel->ranks[row],
                      channel->ranks[column]);
    } else {
        int member = MAX(row, column);
        finding_blame(&finding, &finding.ranks, channel, &(struct ids){&member, 1});
        buffer_printf(&text, "the mean wait %s rank %d", row < 0 ? "for" : "of",
                      channel->ranks[member]);
    }
    if (isnan(ratio))
        buffer_printf(&text, " is abnormal, by DeepXTrace's rule");
    else
        buffer_printf(&text, " is %s times the mean, by DeepXTrace's rule",
                      phrase_times(ratio).text);
    finding.summary = buffer_release(&text);
    finding.ratio = ratio;
    finding.value = value;
    finding.critical = ratio >= 5;
    inquiry_suspect(inquiry, finding);
}

static double cell_of(const struct window *window, int row, int column)
{
    if (!window->durations)
        return matrix_at(&window->matrix, row, column);
    double difference = window->durations[row] - window->durations[column];
    return difference < 0 ? 0 : difference;
}

struct mean {
    double sum, count;
    bool abnormal;
};

static void mean_add(struct mean *mean, double value)
{
    mean->sum += isnan(value) ? 0 : value;
    mean->count += !isnan(value);
}

static void judge_lines(const struct channel *channel, struct mean *lines, bool are_rows,
                        double threshold, struct inquiry *inquiry)
{
    struct mean all = {0};
    for (int i = 0; i < channel->size; i++)
        mean_add(&all, lines[i].sum / lines[i].count);
    for (int i = 0; i < channel->size; i++) {
        double mean = lines[i].sum / lines[i].count, ratio = mean / (all.sum / all.count + EPSILON);
        if ((lines[i].abnormal = ratio > threshold))
            suspect(inquiry, channel, are_rows ? i : -1, are_rows ? -1 : i, mean, ratio);
    }
}

static void judge_cells(struct inquiry *inquiry, const struct channel *channel)
{
    const struct deepxtrace_settings *settings = &inquiry->model->settings.deepxtrace;
    const struct window *window = &channel->window;
    int size = channel->size;
    struct mean *columns = NEW(struct mean, (size_t)size), *rows = NEW(struct mean, (size_t)size);
    struct mean all = {0};
    for (int i = 0; i < size; i++) {
        for (int j = 0; j < size; j++) {
            double value = cell_of(window, i, j);
            mean_add(&rows[i], value);
            mean_add(&columns[j], value);
            if (value != 0 || !settings->exclude_zeros)
                mean_add(&all, value);
        }
    }
    judge_lines(channel, columns, false, settings->column, inquiry);
    judge_lines(channel, rows, true, settings->row, inquiry);
    double mean = all.sum / all.count + EPSILON;
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size && !rows[i].abnormal && inquiry->suspect_count < MOST_POINTS; j++)
            if (!columns[j].abnormal && cell_of(window, i, j) / mean > settings->point)
                suspect(inquiry, channel, i, j, cell_of(window, i, j),
                        cell_of(window, i, j) / mean);
    free(columns);
    free(rows);
}

static void judge(struct inquiry *inquiry, struct channel *channel)
{
    const struct window *window = &channel->window;
    for (const struct logged_verdict *own = window->verdicts;
         own && own < window->verdicts + window->verdict_count; own++)
        suspect(inquiry, channel, own->row, own->column, own->value, own->ratio);
    if (window->durations || window->matrix.size)
        judge_cells(inquiry, channel);
}

static bool takes(const struct model *model, const struct channel *channel)
{
    return channel->window.verdicts ||
           (model->settings.method == METHOD_DEEPXTRACE && channel->job && !channel->is_digest &&
            !channel->overview && channel->size <= LIMIT_MEASURED_MEMBERS);
}

const struct rule deepxtrace_rule = {.takes = takes, .judge_window = judge};
