/*
 * Stands in for NVIDIA's pyxis, as a real plugin of Slurm. An image is a file of NAME=VALUE lines,
 * which win over the host's variables. The container hides $XDG_CACHE_HOME but for what is mounted.
 */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <slurm/spank.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

SPANK_PLUGIN(pyxis, 1)

enum { IMAGE, MOUNTS, WRITABLE };
static char given[WRITABLE + 1][PATH_MAX];

static int take(int option, const char *value, int remote)
{
    (void)remote;
    if (value && (option != MOUNTS || strstr(value, ":nofail")))
        snprintf(given[option], PATH_MAX, "%.*s", (int)strcspn(value, ":"), value);
    return 0;
}

struct spank_option spank_options[] = {
    {"container-image", "PATH", "[pyxis] the image", 1, IMAGE, take},
    {"container-mounts", "SRC:DST[:FLAGS][,SRC:DST...]", "[pyxis] bind mounts", 1, MOUNTS, take},
    {"container-writable", NULL, "[pyxis] make it writable", 0, WRITABLE, take},
    SPANK_OPTIONS_TABLE_END,
};

static int hide_all_but(const char *hidden, char *kept)
{
    if (unshare(CLONE_NEWNS) || mount("", "/", NULL, MS_REC | MS_PRIVATE, NULL))
        return -1;
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", open(kept, O_PATH | O_CLOEXEC));
    if (mount("none", hidden, "tmpfs", 0, NULL) || !*kept)
        return *kept ? -1 : 0;
    for (char *slash = kept; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(kept, 0755);
    }
    return mkdir(kept, 0755) || mount(source, kept, NULL, MS_BIND, NULL) ? -1 : 0;
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    FILE *image = fopen(given[IMAGE], "re");
    if (!image)
        return *given[IMAGE] ? -1 : 0;
    char name[64], value[PATH_MAX];
    while (fscanf(image, " %63[^=]=%4095s", name, value) == 2)
        spank_setenv(spank, name, value, 1);
    fclose(image);
    return spank_getenv(spank, "XDG_CACHE_HOME", value, sizeof value)
               ? -1
               : hide_all_but(value, given[MOUNTS]);
}
