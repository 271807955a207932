/* The summary of `run --report`: who was slow, for how long, and the time that it cost. */
#pragma once

#include "tui/report/report.h"

struct ledger {
    struct ledger_entry {
        struct finding finding; /* at its worst */
        int64_t slow, counted_until;
        double lost; /* NaN where the finding has no share of the step */
    } * entries;
    int count;
    int64_t began, now;
    double lost;
    int ranks, hosts;
    struct strings unseen; /* while the job ran */
};

void ledger_note(struct ledger *ledger, const struct model *model); /* after each diagnosis */
void ledger_write(struct buffer *out, struct ledger *ledger, const struct model *model,
                  bool as_json, bool has_ended);
void ledger_free(struct ledger *ledger);
