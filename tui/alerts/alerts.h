/* Tells a webhook and a command when a finding that counts starts and ends. */
#pragma once

#include "tui/options/options.h"

struct alerts {
    struct findings announced;
    int64_t changes; /* starts and ends so far */
    struct outlet {
        struct courier *courier;
        int withheld; /* by the limit on the rate, since the last message */
    } outlets[2];
    bool is_quiet; /* a screen is open, so failures go only into the notes */
};

bool alerts_open(struct alerts *alerts, const struct alert_settings *settings,
                 struct buffer *error);
void alerts_note(struct alerts *alerts, const struct model *model); /* after each diagnosis */
void alerts_service(struct alerts *alerts, struct model *model);
void alerts_close(struct alerts *alerts, struct model *model, int64_t patience);
