/* Tells a webhook and a command when a finding that counts starts, changes and ends. */
#pragma once

#include "tui/options/options.h"

enum { OUTLETS = 2 };

struct alert {
    struct finding finding; /* as it was last seen */
    char id[17];
    bool was_critical, was_named;
    bool was_sent[OUTLETS];
    char *
        earlier; /* the finding's JSON, where an earlier console sent it and this has not seen it */
    uint64_t key; /* by which a later console knows it */
};

struct alerts {
    struct alert *open;
    int count;
    int64_t changes; /* starts, changes and ends so far */
    struct outlet {
        struct courier *courier;
        int withheld; /* by the limit on the rate, since the last message */
    } outlets[OUTLETS];
    int64_t *down_since; /* for each host */
    int host_count;
    struct alert_store *store; /* may be NULL */
    bool is_quiet;             /* a screen is open, so failures go only into the notes */
};

/* An open-ended watch takes over what the last one with the same options left open. */
bool alerts_open(struct alerts *alerts, const struct options *options, bool is_open_ended,
                 struct buffer *error);
void alerts_note(struct alerts *alerts, const struct model *model); /* after each diagnosis */
void alerts_service(struct alerts *alerts, struct model *model);
void alerts_close(struct alerts *alerts, struct model *model, int64_t patience);

/* messages.c. `reason` is why it ends, and may be NULL. */
void alert_message(struct buffer *out, const struct model *model, const struct alert *alert,
                   const char *event, const char *reason);
void alert_message_withheld(struct buffer *out, const struct model *model, int count);
char *alert_finding_json(const struct model *model, const struct alert *alert); /* to be freed */

/* store.c. The last two do nothing without a store. */
void alert_store_open(struct alerts *alerts, const struct options *options);
bool alert_store_save(struct alerts *alerts, struct model *model); /* returns whether it is busy */
void alert_store_close(struct alerts *alerts);
