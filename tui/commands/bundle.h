/* A bundle: a private folder with the recording, and the report in three formats. */
#pragma once

#include "remote/history/recording_write.h"
#include "tui/report/report.h"
#include "tui/state/state.h"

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

/* The steps of that. Those that touch the disk say nothing, and leave errno where they fail. */
enum { MOST_BUNDLE_FILES = 8 };

struct bundle_files {
    const char *names[MOST_BUNDLE_FILES];
    struct buffer contents[MOST_BUNDLE_FILES];
    int count;
};

struct buffer *bundle_add(struct bundle_files *files, const char *name);
void bundle_render(struct bundle_files *files, struct report report);
char *bundle_make_folder(const char *kind); /* named for the time; may give NULL */
bool bundle_write(const char *folder, const struct bundle_files *files);
void bundle_files_free(struct bundle_files *files);

/* screen_bundle.c */
void bundle_save_screen(struct screen *screen, const struct options *options);
void bundle_finish_saving(void); /* before the screen closes */
