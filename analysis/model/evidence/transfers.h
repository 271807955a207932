/* Mooncake's transfers between senders and receivers, as their logs tell of them. */
#pragma once

#include "analysis/model/finding.h"

enum { RECENT_TRANSFERS = 15 };

/* Logs' times have no zone and often no year, so only differences within one log are used. */
struct log_clock {
    char *name;
    int64_t newest;     /* since the start of a year */
    int64_t year;       /* when that began; 0 where the log does not say */
    int64_t written_at; /* by the model's clock, for a followed log */
};

struct transfer_link {
    int from, to; /* endpoints; `from` is -1 where the log names no peer */
    uint64_t key;
    int clock;
    long count, failures, successes;                 /* the last are since the last failure */
    double first, connect, recent[RECENT_TRANSFERS]; /* nanoseconds; the first is set aside */
    int64_t used_at, failed_at, first_failed_at;
    char failure[96], workers[96];
    int status; /* 0 where none was logged */
};

struct transfers {
    struct strings endpoints;
    struct strings addresses, workers; /* who listens where */
    struct transfer_link *links;
    int *index; /* a hash table of 1 + the place of each link */
    struct log_clock *clocks;
    int count, clock_count;
    int job_id; /* of a job that holds their channel and no other; 0 until there is one */
    bool has_news;
    bool is_too_thin; /* too few links have enough transfers to be compared */
};

struct model;

struct job *transfers_job(struct model *model);                     /* finds or makes it */
int transfers_clock(struct transfers *transfers, const char *name); /* finds or makes it */
/* Finds or makes it; NULL past the limits. `from` may be NULL. Valid until the next call. */
struct transfer_link *transfers_link(struct model *model, int clock, const char *from,
                                     const char *to);
void transfers_note_time(struct transfers *transfers, struct transfer_link *link,
                         double nanoseconds);
void transfers_note_failure(struct transfers *transfers, struct transfer_link *link,
                            const char *what, int status);
double transfers_typical(const struct transfer_link *link); /* NaN without a second transfer */
/* With its NPU or its worker, where its port tells. */
void transfers_describe(struct buffer *out, const struct model *model, int endpoint);
void transfers_update_channel(struct model *model);
void transfers_free(struct transfers *transfers);

/* diagnosis/transfer_faults.c: those that hold now, or else those that have ended. */
void find_transfer_faults(struct model *model, bool ended, struct findings *found);
