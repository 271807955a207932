#include "probes/job/mpi/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/old_glibc.h"
#include "probes/common/text.h"

USE_OLDEST(dlopen);
USE_OLDEST(dlsym);
USE_OLDEST(dladdr);
USE_OLDEST(dlclose);

enum { THREAD_MULTIPLE = 3, MPICH_WORLD = 0x44000000, VERSION_BYTES = 8192 };

struct mpi mpi;

static struct {
    int (*is_between_groups)(word communicator, int *flag);
    int (*size)(word communicator, int *size);
    int (*group)(word communicator, word *group);
    int (*translate)(word group, int count, const int *ranks, word other, int *out);
    int (*free_group)(word *group);
} calls;

struct search {
    int skip;
    char path[PATH_MAX];
};

static int note_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    snprintf(search->path, sizeof search->path, "%s", object->dlpi_name);
    return search->skip-- == 0;
}

static bool is_ours(const void *symbol)
{
    Dl_info own, other;
    return dladdr(&mpi, &own) && dladdr(symbol, &other) && own.dli_fbase == other.dli_fbase;
}

/* Python loads its MPI privately, where only a search of each loaded object finds it. */
static void *find(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    for (int index = 1; !symbol; index++) {
        struct search search = {.skip = index};
        if (!dl_iterate_phdr(note_object, &search))
            break;
        void *object = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
        symbol = object ? dlsym(object, name) : NULL;
        symbol = symbol && !is_ours(symbol) ? symbol : NULL;
        if (object)
            dlclose(object);
    }
    return symbol;
}

static int there_is_no_mpi(void)
{
    return 1;
}

void *mpi_next(const char *name)
{
    void *symbol = find(name);
    return symbol ? symbol : (void *)there_is_no_mpi;
}

/* A library that has the MPI-5 ABI has other handles, whatever its name. */
static bool has_standard_abi(void)
{
    int (*get_version)(int *major, int *minor) = find("PMPI_Abi_get_version"), major = -1;
    return get_version && get_version(&major, &(int){0}) == 0 && major > 0;
}

static bool learn_abi(void)
{
    static char version[VERSION_BYTES];
    int (*get_version)(char *text, int *length) = find("PMPI_Get_library_version");
    word (*from_fortran)(int handle) = find("PMPI_Comm_f2c");
    if (!get_version || get_version(version, &(int){0}) != 0 || has_standard_abi())
        return false;
    if (text_starts_with(version, "Open MPI") && from_fortran)
        mpi = (struct mpi){.world = from_fortran(0), .any_source = -1};
    else if (text_starts_with(version, "MPICH"))
        mpi = (struct mpi){.has_int_handles = true,
                           .world = MPICH_WORLD,
                           .status_ignore = 1,
                           .source_field = 2,
                           .any_source = -2};
    return mpi.world;
}

void mpi_recognise(void)
{
    if (mpi.world || !learn_abi())
        return;
    int (*get_rank)(word communicator, int *rank) = find("PMPI_Comm_rank");
    int (*get_threading)(int *level) = find("PMPI_Query_thread"), level;
    calls.is_between_groups = find("PMPI_Comm_test_inter");
    calls.size = find("PMPI_Comm_size");
    calls.group = find("PMPI_Comm_group");
    calls.translate = find("PMPI_Group_translate_ranks");
    calls.free_group = find("PMPI_Group_free");
    mpi.request_is_done = find("PMPI_Request_get_status");
    if (!get_rank || !get_threading || !calls.is_between_groups || !calls.size || !calls.group ||
        !calls.translate || !calls.free_group || !mpi.request_is_done ||
        get_rank(mpi.world, &mpi.rank) || calls.size(mpi.world, &mpi.size) || get_threading(&level))
        return;
    mpi.has_threads = level == THREAD_MULTIPLE;
    mpi.is_known = mpi.size > 1;
}

int *mpi_members(word communicator, int *size)
{
    int is_between_groups;
    word group = 0, world = 0;
    if (calls.is_between_groups(communicator, &is_between_groups) || is_between_groups ||
        calls.size(communicator, size) || *size < 2)
        return NULL;
    int *members = calloc(2 * (size_t)*size, sizeof *members);
    for (int i = 0; members && i < *size; i++)
        members[*size + i] = i;
    bool good = members && !calls.group(communicator, &group) && !calls.group(mpi.world, &world) &&
                !calls.translate(group, *size, members + *size, world, members);
    for (int i = 0; good && i < *size; i++)
        good = members[i] >= 0; /* a spawned process is in another world */
    if (group)
        calls.free_group(&group);
    if (world)
        calls.free_group(&world);
    if (good)
        return members;
    free(members);
    return NULL;
}
