/*
 * DeepXTrace's rule, kept exact for comparison: a column's or row's mean against the mean of all
 * of them, and a cell against the mean cell. The diagonal counts. Cells that were not read are
 * left out of the means.
 */
#include "analysis/diagnosis/rules/deepxtrace.h"

#include "analysis/diagnosis/rules/rules.h"
#include "probes/common/memory.h"

enum { MOST_POINTS = 1 << 16 };
static const double EPSILON = 1e-8;

struct finding deepxtrace_finding(const struct channel *channel, int row, int column, double value,
                                  double ratio)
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
    return finding;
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

static void judge_lines(const struct channel *channel, struct mean *lines, enum line line,
                        double threshold, struct findings *found)
{
    struct mean all = {0};
    for (int i = 0; i < channel->size; i++)
        mean_add(&all, lines[i].sum / lines[i].count);
    for (int i = 0; i < channel->size; i++) {
        double mean = lines[i].sum / lines[i].count, ratio = mean / (all.sum / all.count + EPSILON);
        if ((lines[i].abnormal = ratio > threshold))
            findings_add(found, deepxtrace_finding(channel, line == LINE_ROW ? i : -1,
                                                   line == LINE_ROW ? -1 : i, mean, ratio));
    }
}

void find_as_deepxtrace(const struct deepxtrace_settings *settings, const struct channel *channel,
                        struct findings *found)
{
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
    judge_lines(channel, columns, LINE_COLUMN, settings->column, found);
    judge_lines(channel, rows, LINE_ROW, settings->row, found);
    double mean = all.sum / all.count + EPSILON;
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size && !rows[i].abnormal && found->count < MOST_POINTS; j++)
            if (!columns[j].abnormal && cell_of(window, i, j) / mean > settings->point)
                findings_add(found, deepxtrace_finding(channel, i, j, cell_of(window, i, j),
                                                       cell_of(window, i, j) / mean));
    free(columns);
    free(rows);
}
