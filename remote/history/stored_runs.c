#include "remote/history/stored_runs.h"

#include <string.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "remote/readers/reader.h"

struct piece {
    const char *path;
    int fd, stem; /* how much of its path it shares with the other pieces that --keep made */
    int64_t time;
    uint8_t version;
};

bool has_recording(const struct strings *paths)
{
    for (int i = 0; i < paths->count; i++)
        if (is_recording(paths->items[i]))
            return true;
    return false;
}

static int oldest_first(const void *left, const void *right)
{
    const struct piece *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

static struct piece *list_pieces(const struct strings *paths, struct buffer *error)
{
    struct piece *pieces = NEW(struct piece, (size_t)paths->count);
    for (int i = 0; i < paths->count; i++) {
        const char *path = paths->items[i], *dot = strrchr(path, '.');
        bool is_rotated = dot && dot[1] >= '1' && dot[1] <= '9' && !dot[2];
        int fd = recording_descriptor(path);
        pieces[i] =
            (struct piece){path, fd, (int)(is_rotated ? (size_t)(dot - path) : strlen(path)),
                           recording_first_time(fd), 0};
        if (pread(fd, &pieces[i].version, 1, 0) != 1 && !error->length)
            buffer_printf(error, "%s is no recording: open recordings apart from other files",
                          path);
    }
    qsort(pieces, (size_t)paths->count, sizeof *pieces, oldest_first);
    return pieces;
}

/* Moves the pieces of one recording, from the first of these, into `history`. */
static bool open_pieces(struct history *history, struct piece *pieces, int count,
                        struct buffer *error)
{
    const struct piece first = *pieces;
    int before = history->moments.count;
    for (struct piece *own = pieces; own < pieces + count; own++) {
        if (own->fd < 0 || own->version != first.version || own->stem != first.stem ||
            strncmp(own->path, first.path, (size_t)first.stem) != 0)
            continue;
        if (error->length)
            close(own->fd);
        else
            history_open_descriptor(history, own->fd, own->path, error);
        own->fd = -1;
    }
    if (!error->length && history->moments.count == before)
        buffer_printf(error, "%s is cut off before its first whole moment", first.path);
    return !error->length;
}

/* Version 1 holds findings, and not all that they were made of. */
static void load_as_concluded(struct model *model, struct history *history, const char *path,
                              struct buffer *error)
{
    struct model_settings given = model->settings;
    engine_close(model);
    history->policy = &given.policy;
    if (!history_load(history, history_end(history) - 1, model))
        buffer_printf(error, "%s is damaged at its end: ranktop replay shows the rest", path);
    history->policy = NULL;
    if (given.method == METHOD_DEEPXTRACE ? model->settings.method != given.method
                                          : given.hang_after || given.ranks_per_host)
        strings_add(&model->remarks, "a recording of version 1 has the findings of its own run: "
                                     "--method, --hang-after and --ranks-per-host do not apply");
}

static void diagnose_recording(struct model *model, struct piece *pieces, int count,
                               struct buffer *error)
{
    struct history history = {0};
    if (open_pieces(&history, pieces, count, error) && pieces->version == 1)
        load_as_concluded(model, &history, pieces->path, error);
    else if (!error->length)
        rediagnose(model, &history);
    if (history.is_cut_off)
        strings_add(&model->remarks,
                    "the recording is cut off, and is used up to its last whole moment");
    history_free(&history);
}

bool open_as_model(struct model *model, const struct strings *paths, struct buffer *error)
{
    if (!has_recording(paths))
        return read_files(model, paths, error);
    const struct model_settings settings = model->settings;
    struct piece *pieces = list_pieces(paths, error);
    const char *earlier_name = NULL;
    for (int i = 0; i < paths->count; i++) {
        if (pieces[i].fd < 0)
            continue;
        struct model earlier = *model;
        engine_open(model, &settings);
        diagnose_recording(model, pieces + i, paths->count - i, error);
        if (earlier_name && !error->length)
            diagnosis_combine(model, &earlier, earlier_name);
        engine_close(&earlier);
        earlier_name = pieces[i].path;
    }
    free(pieces);
    return !error->length;
}

/* The screen seeks in moments, so what is diagnosed is first written to a file with no name. */
static void add_diagnosed(struct history *history, const struct model_settings *settings,
                          const struct strings *files, struct piece *pieces, int count,
                          struct buffer *error)
{
    int fd;
    struct recorder recorder = {.recording = recording_open_scratch(&fd, error),
                                .only_shows = true};
    if (!recorder.recording)
        return;
    struct model model;
    engine_open(&model, settings);
    recorder_follow(&recorder, &model);
    if (pieces)
        diagnose_recording(&model, pieces, count, error);
    else
        read_files(&model, files, error);
    engine_close(&model);
    recorder_close(&recorder, error);
    history_open_descriptor(history, fd, "", error);
}

bool open_as_history(struct history *history, const struct model_settings *settings,
                     const struct strings *paths, struct buffer *error)
{
    history->policy = &settings->policy;
    struct piece *pieces = has_recording(paths) ? list_pieces(paths, error) : NULL;
    if (!pieces)
        add_diagnosed(history, settings, paths, NULL, 0, error);
    for (int i = 0; pieces && i < paths->count; i++) {
        if (pieces[i].fd >= 0 && (pieces[i].version == 1 || error->length))
            open_pieces(history, pieces + i, paths->count - i, error);
        else if (pieces[i].fd >= 0)
            add_diagnosed(history, settings, NULL, pieces + i, paths->count - i, error);
    }
    free(pieces);
    if (!error->length && !history->moments.count)
        buffer_printf(error, "%s is damaged throughout", paths->items[0]);
    return !error->length;
}
