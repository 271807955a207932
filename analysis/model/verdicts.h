/* What `ranktop check` has said of each rule. */
#pragma once

#include "analysis/util/ids.h"

enum { NOT_ASKED = -1 }; /* a count that the user has not demanded */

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
    bool clears_hosts; /* they are where it shows, and not what is wrong */
};

struct verdicts {
    struct verdict *items; /* in the rules' order, and for each the worst first */
    int count;
};
