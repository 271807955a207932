#include "probes/job/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/identity.h"
#include "probes/common/process.h"
#include "probes/job/folder.h"

#ifdef WRITER_IS_PRIVATE
#define C_API
#else
#define C_API EXPORTED
#endif

static int member_at(const struct channel_spec *spec, int index)
{
    return spec->members ? spec->members[index] : index;
}

/* Returns the rank's index among the members, or -1 where the group makes no sense. */
static int find_position(const struct channel_spec *spec)
{
    int most = spec->basis == BASIS_MEASURED ? LIMIT_MEASURED_MEMBERS : LIMIT_RANKS;
    uint8_t *seen = spec->size > 0 && spec->size <= most ? calloc(LIMIT_RANKS / 8, 1) : NULL;
    int position = -1;
    for (int i = 0; seen && i < spec->size; i++) {
        int member = member_at(spec, i);
        if (member < 0 || member >= LIMIT_RANKS || seen[member / 8] & 1 << member % 8) {
            position = -1;
            break;
        }
        seen[member / 8] |= (uint8_t)(1 << member % 8);
        if (member == spec->rank)
            position = i;
    }
    free(seen);
    return position;
}

/* Returns the number of runs, and writes them where `runs` is not NULL. */
static uint32_t fold_members(const struct channel_spec *spec, struct member_run *runs)
{
    uint32_t count = 0;
    for (int i = 0; i < spec->size; count++) {
        struct member_run run = {.first = member_at(spec, i), .stride = 1, .count = 1};
        if (++i < spec->size)
            run.stride = member_at(spec, i) - run.first;
        for (; i < spec->size && member_at(spec, i) == run.first + run.count * run.stride; i++)
            run.count++;
        if (runs)
            runs[count] = run;
    }
    return count;
}

/* Counts this rank's earlier channels with the same name and members. */
static uint32_t next_order(const struct channel_spec *spec)
{
    enum { SLOTS = 4096 };
    static struct {
        _Atomic uint64_t key;
        _Atomic uint32_t opened;
    } table[SLOTS];
    uint64_t key = hash_bytes(HASH_START, spec->name, strlen(spec->name));
    pid_t pid = getpid(); /* a forked child counts afresh */
    key = hash_number(hash_number(key, (uint64_t)pid), (uint64_t)spec->rank);
    for (int i = 0; i < spec->size; i++)
        key = hash_number(key, (uint64_t)member_at(spec, i));
    for (uint64_t step = 0; step < SLOTS; step++) {
        uint64_t found = 0, slot = (key + step) % SLOTS;
        if (atomic_compare_exchange_strong(&table[slot].key, &found, key) || found == key)
            return table[slot].opened++;
    }
    return 0;
}

static uint64_t new_token(void)
{
    static _Atomic uint64_t issued;
    uint64_t hash = hash_number(hash_number(HASH_START, issued++), (uint64_t)getpid());
    const void *random = (const void *)getauxval(AT_RANDOM);
    return hash_number(hash_bytes(hash, random, random ? 8 : 0),
                       (uint64_t)clock_read(CLOCK_REALTIME));
}

static void describe(struct counter_header *header, const struct channel_spec *spec)
{
    struct process_stat self = {0};
    process_read_stat(0, &self);
    *header = (struct counter_header){
        .token = new_token(),
        .process_start = self.start,
        .pid = (uint32_t)getpid(),
        .restart = identity_restart_count(environ),
        .rank = (uint32_t)spec->rank,
        .size = (uint32_t)spec->size,
        .run_count = fold_members(spec, NULL),
        .order = next_order(spec),
        .basis = spec->basis,
        .unit = spec->unit,
        .traits = spec->traits,
        .global_rank = (uint32_t)(spec->traits & TRAIT_UNLISTED ? spec->global_rank : spec->rank),
    };
    identity_job_name(environ, header->job, sizeof header->job);
    snprintf(header->name, sizeof header->name, "%s", spec->name);
}

/* Reserves every page first: a store into a full file system would kill the job with SIGBUS. */
static void *map_file(int fd, size_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes) {
        errno = EFBIG; /* trying would raise SIGXFSZ */
        return MAP_FAILED;
    }
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    fcntl(fd, F_SETLK, &lock);
    do
        errno = posix_fallocate(fd, 0, (off_t)bytes);
    while (errno == EINTR);
    return errno ? MAP_FAILED : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

static bool create_file(struct ranktop *handle, const struct counter_header *header)
{
    char folder[PATH_MAX], name[NAME_MAX];
    if (!folder_prepare(folder, sizeof folder))
        return false;
    folder_clear_ended_jobs(folder);
    folder_file_name(name, sizeof name, header);
    size_t size = strlen(folder) + strlen(name) + 2;
    if (!(handle->path = malloc(size)))
        return false;
    snprintf(handle->path, size, "%s/%s", folder, name);
    handle->fd = open(handle->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (handle->fd < 0)
        return false;
    handle->header = map_file(handle->fd, handle->bytes);
    if (handle->header != MAP_FAILED)
        return true;
    int cause = errno;
    unlink(handle->path);
    close(handle->fd);
    errno = cause;
    return false;
}

bool writer_is_disabled(void)
{
    const char *value = getenv("RANKTOP_DISABLE");
    return value && *value && strcmp(value, "0") != 0;
}

static bool create_counters(struct ranktop *handle, const struct counter_header *header)
{
    handle->bytes = counter_body_offset(header) + counter_body_bytes(header);
    if (!writer_is_disabled())
        return create_file(handle, header);
    handle->header =
        mmap(NULL, handle->bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return handle->header != MAP_FAILED;
}

struct ranktop *writer_open(const struct channel_spec *spec)
{
    int position = spec->name && *spec->name ? find_position(spec) : -1;
    if (position < 0) {
        errno = EINVAL;
        return NULL;
    }
    struct counter_header header;
    describe(&header, spec);
    struct ranktop *handle = calloc(1, sizeof *handle);
    if (!handle || !create_counters(handle, &header)) {
        free(handle ? handle->path : NULL);
        free(handle);
        return NULL;
    }
    handle->owner = getpid();
    handle->position = (unsigned)position;
    void *body = (char *)handle->header + counter_body_offset(&header);
    if (spec->basis == BASIS_DERIVED) {
        handle->marks = body;
    } else {
        handle->cells = body;
        handle->cell_count = header.size;
    }
    *handle->header = header;
    fold_members(spec, (struct member_run *)(handle->header + 1));
    atomic_thread_fence(memory_order_release); /* the magic says that the rest is there */
    memcpy(handle->header->magic, COUNTER_MAGIC, sizeof header.magic);
    return handle;
}

void writer_note_unmeasured(struct ranktop *handle, const char *reason)
{
    if (handle)
        snprintf(handle->header->unmeasured, sizeof handle->header->unmeasured, "%s", reason);
}

C_API struct ranktop *ranktop_open(const char *channel, int rank, int size)
{
    return writer_open(&(struct channel_spec){.name = channel, .rank = rank, .size = size});
}

C_API struct ranktop *ranktop_open_group(const char *channel, int rank, const int *members,
                                         int size)
{
    return writer_open(&(struct channel_spec){
        .name = channel, .rank = rank, .members = members, .size = members ? size : 0});
}

C_API void ranktop_wait(struct ranktop *handle, int peer, uint64_t nanoseconds)
{
    if (!handle || (unsigned)peer >= handle->cell_count || (unsigned)peer == handle->position)
        return;
    volatile struct wait_cell *cell = &handle->cells[peer];
    cell->waited += nanoseconds;
    cell->calls++;
}

C_API void ranktop_close(struct ranktop *handle)
{
    if (!handle)
        return;
    if (handle->path && handle->owner == getpid()) { /* a child must not end its parent's channel */
        handle->header->closed = 1;
        unlink(handle->path);
    }
    munmap(handle->header, handle->bytes);
    if (handle->path)
        close(handle->fd);
    free(handle->path);
    free(handle);
}
