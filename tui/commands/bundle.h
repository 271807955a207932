/* Triage's bundle: a private folder with the recording, and the report in three formats. */
#pragma once

#include "remote/history/recording_write.h"
#include "tui/report/report.h"

struct bundle {
    char *folder, *recording; /* NULL where there is nowhere to save it */
    bool is_recorded;
};

/* Complains of any trouble, and returns false only where the folder that the user named is in use.
 */
bool bundle_make(struct bundle *bundle, const char *named);
void bundle_record(struct bundle *bundle, struct recording **recording); /* beside the user's own */
void bundle_fill(const struct bundle *bundle, struct report report);
void bundle_free(struct bundle *bundle);
