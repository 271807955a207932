#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/profiles/profiles.h"

struct search {
    struct model *model;
    struct buffer *error;
    struct strings rank_folders;
    int tables, runs, databases;
    struct npu_ids ids; /* of the host whose folder is being read */
};

static void read_table_at(struct search *search, const char *path, const char *source,
                          const char *run)
{
    struct input input = {.model = search->model, .name = path, .error = search->error};
    lines_open(&input.lines, path);
    read_msprof_table(&input, source, run, &search->ids);
    lines_close(&input.lines);
    search->tables++;
}

static void read_ids(struct search *search, const char *folder)
{
    struct buffer path = {0};
    struct stat status;
    buffer_printf(&path, "%s/" NPU_IDS_FILE, folder);
    if (stat(path.data, &status) == 0 && S_ISREG(status.st_mode)) {
        struct input input = {.name = path.data, .error = search->error};
        lines_open(&input.lines, path.data);
        read_npu_ids(&input, &search->ids);
        lines_close(&input.lines);
    }
    buffer_free(&path);
}

/* msprof --analyze leaves a copy in PROF_*. */
static void add_rank_folder(struct search *search, const char *folder)
{
    struct buffer original = {0};
    buffer_printf(&original, "%s/../../ASCEND_PROFILER_OUTPUT/communication.json", folder);
    if (!text_ends_with(folder, "/analyze") || access(original.data, F_OK) != 0)
        strings_add(&search->rank_folders, folder);
    buffer_free(&original);
}

/* `source` is the folder that holds the PROF_* folder `run`, which `profile` names for the host. */
static void walk(struct search *search, const char *folder, const char *source, const char *run,
                 int depth)
{
    struct dirent **entries = NULL;
    struct npu_ids outer = search->ids;
    read_ids(search, folder);
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0 && !search->error->length)
        buffer_printf(search->error, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        struct buffer path = {0};
        struct stat status;
        buffer_printf(&path, "%s/%s", folder, name);
        /* A link is followed only at the top, where a user may have gathered folders so. */
        bool is_there = *name != '.' && !search->error->length &&
                        (depth ? lstat : stat)(path.data, &status) == 0;
        bool starts_run = !*run && text_starts_with(name, "PROF_"),
             keeps_source = *run || starts_run || strcmp(name, "mindstudio_profiler_output") == 0 ||
                            strcmp(name, "ASCEND_PROFILER_OUTPUT") == 0;
        search->runs += starts_run;
        if (is_there && S_ISDIR(status.st_mode) && depth < LIMIT_NESTING)
            walk(search, path.data, keeps_source ? source : name, starts_run ? name : run,
                 depth + 1);
        else if (is_there && S_ISREG(status.st_mode) && strcmp(name, "communication.json") == 0)
            add_rank_folder(search, folder);
        else if (is_there && strcmp(name, "analysis.db") == 0)
            search->databases++;
        else if (is_there && S_ISREG(status.st_mode) && is_msprof_table(name))
            read_table_at(search, path.data, source, *run ? run : folder);
        buffer_free(&path);
    }
    free(entries);
    search->ids = outer;
}

/* A shell may have listed the hosts' or the runs' folders one by one. */
static void walk_from(struct search *search, const char *path, bool is_one_of_several)
{
    char *copy = duplicate_text(path);
    for (size_t length = strlen(copy); length > 1 && copy[length - 1] == '/';)
        copy[--length] = '\0';
    char *name = strrchr(copy, '/') ? strrchr(copy, '/') + 1 : copy;
    bool is_run = text_starts_with(name, "PROF_");
    search->runs += is_run;
    walk(search, path, is_one_of_several && !is_run ? name : "", is_run ? name : "", 0);
    free(copy);
}

bool read_profile_folders(struct model *model, const struct strings *paths, struct buffer *error)
{
    struct search search = {.model = model, .error = error};
    for (int i = 0; i < paths->count && !error->length; i++) {
        int before = search.tables + search.rank_folders.count;
        walk_from(&search, paths->items[i], paths->count > 1);
        if (search.tables + search.rank_folders.count == before && !error->length)
            buffer_printf(error,
                          search.databases ? "%s holds its profile only as SQLite: profile with "
                                             "export_type=Text, or export it as text with "
                                             "torch_npu.profiler.profiler.analyse"
                          : search.runs
                              ? "%s has no tables of system data: export them with msprof "
                                "--export=on --output=PROF_FOLDER"
                              : "%s: it is a folder with no tables of msprof and no "
                                "communication.json: name the files to read",
                          paths->items[i]);
    }
    if (search.rank_folders.count && !error->length)
        read_torch_profile(model, paths->count > 1 ? "profile" : paths->items[0],
                           &search.rank_folders, error);
    strings_free(&search.rank_folders);
    return !error->length;
}
