/* check --links: which ports load each other in each round, and how each has done so far. */
#pragma once

#include "analysis/model/ports.h"

enum { SENDING, RECEIVING };

/* Shared uplinks and ECMP's collisions only ever slow a run, so a port's best is what it can do. */
struct load_standing {
    double best[2];       /* GB/s as it sends and as it receives; NaN where it was never loaded */
    double swept[2];      /* the same without retests, which have more of the fabric and the host */
    double of_rail;       /* the median of that on its rail */
    double typical;       /* that, or what like rails do if it is more */
    double nominal;       /* GB/s; may be NaN */
    int good_partners[2]; /* that do their own part well with others */
};

/* One for each of the channel's members, for the caller to free. */
struct load_standing *load_standings(const struct model *model);
bool load_is_slow(const struct load_standing *standing, double bandwidth);
double load_least(double typical); /* that is not slow */

struct load_round {
    int *partners; /* by port id: 1 + the partner's id, or 0 */
    enum round_kind kind;
};

struct load_plan {
    bool all_pairs;
    int sweeps, retests; /* rounds so far */
};

int load_sweeps(const struct model *model, const struct load_plan *plan); /* before any retest */
/* Returns false once all is tested. Otherwise the caller frees `partners`. */
bool load_next_round(const struct model *model, struct load_plan *plan, struct load_round *round);
