/* Mooncake's transfers between senders and receivers, as their logs tell of them. */
#pragma once

#include "analysis/util/words.h"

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
    int64_t count, failures, successes;              /* the last are since the last failure */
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
};

struct model;

double transfers_typical(const struct transfer_link *link); /* NaN without a second transfer */
/* With its NPU or its worker, where its port tells. */
void transfers_describe(struct buffer *out, const struct model *model, int endpoint);
void transfers_free(struct transfers *transfers);
