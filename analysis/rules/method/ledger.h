/* How late each member was in each recent window, and how sure that makes one of it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LEDGER_WINDOWS = 64 };

/* Lateness is how much less than the typical member one waits, as a share of the time. */
struct ledger {
    int size;
    int64_t windows;
    float *lateness; /* a ring of windows for each member; NaN where it was not seen */
    float seconds[LEDGER_WINDOWS];
    int64_t *blamed_from; /* for each member, the first window that may count against it */

    /* The job's own noise, as of the newest window. */
    double jitter; /* the standard deviation of one window */
    double noise;  /* what that comes to in a sum of several, which may drift or cancel */
    double burst;  /* the lateness from which a window stands out alone */
    double sure;   /* the standard errors that chance does not reach, among this many members */
    int bursts;    /* of all members together */
};

struct lateness {
    double share, error; /* over the windows that it is sure of, and its standard error */
    double seconds;      /* that they took */
    int windows;
    int bursts;      /* where it is late now and then; 0 where it is so steadily */
    double strength; /* 1 or more is sure */
    bool has_ended;
};

/* `waiting` has NaN for a member that was not seen. */
void ledger_add(struct ledger *ledger, int size, const double *waiting, double seconds);
void ledger_cap(struct ledger *ledger, int member, double most); /* its newest lateness */
/* Each member against its neighbour: 0 and 1, 2 and 3, and so on. The size must be even. */
struct ledger ledger_of_pairs(const struct ledger *ledger);
void ledger_measure_noise(struct ledger *ledger, double grain); /* the least to believe */
struct lateness ledger_weigh(const struct ledger *ledger, int member);
double ledger_at(const struct ledger *ledger, int member, int age); /* 0 is the newest */
double ledger_seconds(const struct ledger *ledger, int age);
double ledger_mean(const struct ledger *ledger, int member, int windows);
double ledger_least_seen(const struct ledger *ledger); /* the least lateness that would be sure */
int ledger_length(const struct ledger *ledger);
void ledger_free(struct ledger *ledger);
