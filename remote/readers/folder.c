#include "remote/readers/folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/profiles/profiles.h"

/* A script that handles "CUDA out of memory" has not run out of it. */
static bool is_no_output(const char *name)
{
    static const char *const endings[] = {
        ".py",    ".pyc",     ".sh",    ".sbatch", ".slurm", ".ipynb",       ".c",
        ".h",     ".cc",      ".cpp",   ".cu",     ".md",    ".rst",         ".html",
        ".yaml",  ".yml",     ".toml",  ".patch",  ".diff",  ".safetensors", ".pt",
        ".pth",   ".bin",     ".ckpt",  ".distcp", ".npy",   ".so",          ".png",
        ".jsonl", ".parquet", ".arrow", ".wandb",  ".model"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends_with(name, endings[i]))
            return true;
    return strcmp(name, "merges.txt") == 0 || text_starts_with(name, "vocab.") ||
           text_starts_with(name, "tokenizer");
}

static bool is_of_a_profile(const char *name)
{
    return text_starts_with(name, "PROF_") || text_ends_with(name, "_ascend_pt") ||
           is_msprof_table(name) || strcmp(name, "ASCEND_PROFILER_OUTPUT") == 0 ||
           strcmp(name, "communication.json") == 0 ||
           strcmp(name, "mindstudio_profiler_output") == 0;
}

static void walk(struct listing *listing, const char *folder, int depth)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, versionsort);
    if (count < 0)
        strings_addf(&listing->gaps, "%s: %s", folder, strerror(errno));
    for (int i = 0; i < count; free(entries[i++])) {
        const char *name = entries[i]->d_name;
        struct buffer path = {0};
        struct stat status;
        buffer_printf(&path, "%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
        /* A link is followed only at the top, where a user may have gathered things so. */
        if (*name == '.' || listing->files.count > LIMIT_FOLDER_FILES ||
            (depth ? lstat : stat)(path.data, &status) != 0)
            status.st_mode = 0;
        if (status.st_mode && is_of_a_profile(name))
            listing->has_profiles = true;
        else if (S_ISDIR(status.st_mode) && depth < LIMIT_NESTING)
            walk(listing, path.data, depth + 1);
        else if (S_ISREG(status.st_mode))
            strings_add(is_no_output(name) ? &listing->passed_over : &listing->files, path.data);
        buffer_free(&path);
    }
    free(entries);
}

bool folder_list(struct listing *listing, const char *path)
{
    listing->has_profiles = strstr(path, "PROF_");
    if (!listing->has_profiles)
        walk(listing, path, 0);
    return listing->has_profiles;
}

void listing_free(struct listing *listing)
{
    strings_free(&listing->files);
    strings_free(&listing->passed_over);
    strings_free(&listing->gaps);
}
