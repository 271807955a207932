/*
 * Median polish of a wait matrix:  cell = level of its kind of path + column effect + row effect.
 * Only cells above zero, off the diagonal, are evidence. Every estimate is a median of a bounded
 * sample, so the cost grows with the members and not with the cells.
 */
#pragma once

#include "analysis/model/topology.h"
#include "analysis/rules/method/pattern.h"
#include "analysis/rules/method/waits.h"

enum side { SIDE_INSIDE, SIDE_ACROSS, SIDES };
enum line { LINE_COLUMN, LINE_ROW, LINE_KINDS };

/* Spreads in units of the typical wait. A few ranks give a poor estimate, so windows pool it. */
struct noise {
    double of_effects[LINE_KINDS], of_cells[SIDES];
    int windows;
};

/* The least excess that counts, in units of the typical wait. Noise can raise each. */
struct thresholds {
    double rank, host_pair, link;
    struct noise earlier;
};

/* How far a member's cells on one side lie above their level. */
struct effect {
    double excess; /* 0 where it has no cells */
    int cells;
};

struct fit {
    const struct waits *waits;
    const struct topology *topology;
    struct thresholds thresholds;
    double level[PATH_CLASSES]; /* NaN for a class that has no cells */
    double unit;                /* the typical wait of the slowest healthy kind of path */
    struct effect *effects[LINE_KINDS][SIDES];
    double least_effect[LINE_KINDS]; /* that makes a member a suspect */
    double spread[SIDES];            /* of single cells, once the effects are removed */
    struct noise noise;              /* this window's, pooled with the earlier */
    bool layered; /* across hosts each rank has one partner, which relays for it */
    bool sparse;  /* otherwise, most pairs have no traffic */
};

/* Returns false where the matrix holds no evidence. Free the fit either way. */
bool fit_matrix(struct fit *fit, const struct waits *waits, const struct topology *topology,
                const struct thresholds *thresholds);
void fit_free(struct fit *fit);
/* The effect that speaks for a member: across hosts where there is enough of that. */
const struct effect *fit_main_effect(const struct fit *fit, enum line line, int member);
double fit_residual(const struct fit *fit, int row, int column);
/* How many times the unit a kind of path takes, where that is more: its noise is as much larger. */
double fit_reach(const struct fit *fit, enum path_class path);
/* With two hosts, the direction that is much slower than the other; else PATH_INSIDE. */
enum path_class fit_slow_direction(const struct fit *fit);

/* slow_ranks.c: hot columns and rows, and whole hosts of them. */
void find_slow_ranks(const struct fit *fit, struct patterns *patterns);
/* slow_links.c: hot blocks and cells that `patterns` do not explain already. */
void find_slow_links(const struct fit *fit, struct patterns *patterns);
/* infer_hosts.c: the placement, in blocks or in turns, that best explains which cells are short. */
struct topology topology_infer(const struct matrix *waits);
