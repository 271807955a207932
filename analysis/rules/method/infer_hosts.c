/*
 * Infers hosts from a matrix. In a sample of rows, each cell gets a score for how far away its
 * peer seems: the clipped logarithm of the wait, or "far" where there is no traffic. The
 * placement that explains most of the scores' variance wins, if it explains enough. Clipping
 * keeps a faulty rank's huge cells from deciding.
 */
#include "analysis/rules/method/fit.h"

#include "analysis/util/stats.h"
#include "probes/common/memory.h"

enum { SAMPLED_ROWS = 32, MOST_RANKS_PER_HOST = 128 };
static const double NEAREST = -1.2, FARTHEST = 0.35, ENOUGH_EXPLAINED = 0.2;

struct placement {
    int per_host; /* consecutive ranks share a host... */
    int turns;    /* ...unless this is the number of hosts that take ranks in turn */
    double explained;
};

enum evidence { EVIDENCE_NONE, EVIDENCE_OF_WAITS, EVIDENCE_OF_TRAFFIC };

/* Fills `scores`, with NaN for a cell that is no evidence. */
static enum evidence score_row(const struct matrix *waits, int row, double *scores)
{
    const double *cells = waits->rows[row];
    size_t count = 0, zeros = 0;
    for (int j = 0; j < waits->size; j++) {
        if (j != row && cells[j] > 0)
            scores[count++] = cells[j];
        zeros += j != row && cells[j] == 0;
    }
    double middle = stats_upper_median(scores, count);
    bool by_traffic = zeros * 5 >= (size_t)waits->size;
    for (int j = 0; j < waits->size; j++) {
        if (j == row || isnan(cells[j]) || (cells[j] == 0 && !by_traffic))
            scores[j] = NAN;
        else if (by_traffic)
            scores[j] = cells[j] == 0;
        else
            scores[j] = fmax(NEAREST, fmin(FARTHEST, log(cells[j] / middle)));
    }
    return !count ? EVIDENCE_NONE : by_traffic ? EVIDENCE_OF_TRAFFIC : EVIDENCE_OF_WAITS;
}

/* Adds to each placement the share of this row's variance that it explains. */
static void judge_row(const double *scores, int size, int row, enum evidence evidence,
                      struct placement *placements, int placement_count)
{
    double count = 0, sum = 0, squares = 0;
    for (int j = 0; j < size; j++) {
        if (!isnan(scores[j])) {
            count++;
            sum += scores[j];
            squares += scores[j] * scores[j];
        }
    }
    /* The floor keeps a row that is level but for noise from having a say. */
    double variance = squares - sum * sum / count + 0.001 * count;
    for (struct placement *p = placements; p < placements + placement_count; p++) {
        int step = p->turns ? p->turns : 1;
        int j = p->turns ? row % p->turns : row - row % p->per_host;
        double near = 0, near_sum = 0;
        for (int k = 0; k < p->per_host && j < size; k++, j += step) {
            near += !isnan(scores[j]);
            near_sum += isnan(scores[j]) ? 0 : scores[j];
        }
        /* In layered traffic, a rank's partners look just like a host that takes ranks in turn. */
        if (near == 0 || near == count || (p->turns && evidence == EVIDENCE_OF_TRAFFIC))
            continue;
        double gap = (sum - near_sum) / (count - near) - near_sum / near;
        double share = near * (count - near) / count * gap * gap / variance;
        /* A late host's own rows are the wrong way round, so those count only a little against. */
        p->explained += gap > 0 ? share : -0.25 * share;
    }
}

static int list_placements(int size, struct placement *placements)
{
    int count = 0;
    for (int per_host = 2; per_host < size && per_host <= MOST_RANKS_PER_HOST; per_host++) {
        bool even = size % per_host == 0;
        if (even || per_host == 4 || per_host == 8 || per_host == 16)
            placements[count++] = (struct placement){.per_host = per_host};
        if (even && per_host > 2)
            placements[count++] = (struct placement){per_host, size / per_host, 0};
    }
    return count;
}

struct topology topology_infer(const struct matrix *waits)
{
    int size = waits->size, judged = 0;
    struct placement placements[2 * MOST_RANKS_PER_HOST];
    int count = list_placements(size, placements);
    double *scores = NEW(double, (size_t)size);
    int step = size > 4 * SAMPLED_ROWS ? size / SAMPLED_ROWS | 1 : 1;
    for (int row = 0; row < size; row += step) {
        enum evidence evidence = waits->rows[row] ? score_row(waits, row, scores) : EVIDENCE_NONE;
        if (evidence) {
            judge_row(scores, size, row, evidence, placements, count);
            judged++;
        }
    }
    free(scores);

    /* Among many ranks a host is a small part of a row, and chance explains little. */
    struct placement best = {size, 0, judged * fmin(ENOUGH_EXPLAINED, 6.0 / size)};
    for (int i = 0; i < count; i++)
        if (placements[i].explained > best.explained)
            best = placements[i];
    int *labels = NEW(int, (size_t)size);
    for (int i = 0; i < size; i++)
        labels[i] = best.turns ? i % best.turns : i / best.per_host;
    struct topology topology = topology_from_labels(labels, size, size);
    free(labels);
    topology.inferred = true;
    return topology;
}
