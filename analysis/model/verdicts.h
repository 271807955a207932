/* What `ranktop check` has said of each rule. */
#pragma once

#include "analysis/util/ids.h"

enum result {
    RESULT_FAIL,
    RESULT_ADVICE,
    RESULT_UNSEEN,
    RESULT_BEYOND_SIGHT, /* unseen too, but nothing that the user can do would show a fault */
    RESULT_PASS,
};

/* Hosts of which a rule says the same share one. */
struct verdict {
    const struct check_rule *rule;
    enum result result;
    char *seen;
    struct ids hosts;
};

struct verdicts {
    struct verdict *items; /* in the rules' order, and for each the worst first */
    int count;
};
