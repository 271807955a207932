/* The summary of `run --report`: who was slow, for how long, and the time that it cost. */
#pragma once

#include "tui/report/report.h"

struct job_summary {
    struct job_summary_entry {
        struct finding finding; /* at its worst */
        int64_t slow, counted_until, noted_at;
        double lost,
            lost_earlier; /* NaN where the finding has no cost; and in its earlier spells */
    } * entries;
    int count;
    int64_t began, now;
    int ranks, hosts;
    int status;                   /* of the command, as wait() gives it */
    struct strings unseen, notes; /* while the job ran */
};

void job_summary_note(struct job_summary *summary,
                      const struct model *model); /* after each diagnosis */
void job_summary_write(struct buffer *out, struct job_summary *summary, const struct model *model,
                       bool as_json, bool has_ended);
void job_summary_free(struct job_summary *summary);
