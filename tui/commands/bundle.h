/* Triage's bundle: a private folder with the recording, and the report in three formats. */
#pragma once

#include "tui/report/report.h"

struct bundle {
    char *folder, *recording; /* NULL where there is nowhere to save it */
};

/* Complains and returns false only where the folder that the user named cannot be had. */
bool bundle_make(struct bundle *bundle, const char *named);
void bundle_fill(const struct bundle *bundle, struct report report);
void bundle_free(struct bundle *bundle);
