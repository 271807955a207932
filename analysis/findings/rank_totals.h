/* What each rank waited and made others wait in the newest windows, over all of a job's channels.
 */
#pragma once

#include "analysis/findings/diagnosis.h"

/* Each is NaN where it is not known. */
struct rank_total {
    float waited, caused; /* the mean for one peer */
    float heat;           /* how much later than its peers: 1 would be a finding */
    float rate;           /* steps or collectives in a second, in its slowest channel */
    bool is_named;        /* by a finding */
};

struct rank_totals {
    struct rank_total *items; /* by global rank; the caller frees it */
    /* The waits are in this channel's unit, or, where it is NULL, shares of the time. */
    const struct channel *unit_of;
};

struct rank_totals rank_totals_of(const struct model *model, const struct job *job);
