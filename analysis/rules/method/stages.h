/* Which ranks of a pipeline share a stage. Nothing says so, but launchers lay stages out alike. */
#pragma once

#include "analysis/rules/method/ledger.h"
#include "analysis/util/ids.h"

enum { MOST_STAGES = 16 };

enum stage_verdict {
    LATE_ALONE,      /* it is surely later than the rest of its stage, whichever that is */
    LATE_WITH_STAGE, /* the rest of one possible stage is surely late as well */
    LATE_UNDECIDED,
};

/* With LATE_WITH_STAGE, adds the stage's members to `stage`. */
enum stage_verdict stage_judge(const struct ledger *ledger, int member, const struct lateness *late,
                               struct ids *stage);
