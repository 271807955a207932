#include "probes/node/ranks/counter_file.h"

#include <string.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/process.h"
#include "probes/node/files.h"

static bool read_exactly(int fd, void *out, size_t bytes, size_t offset)
{
    return pread(fd, out, bytes, (off_t)offset) == (ssize_t)bytes;
}

static bool read_header(int fd, struct counter_header *header)
{
    if (!read_exactly(fd, header, sizeof *header, 0))
        return false;
    header->job[sizeof header->job - 1] = header->name[sizeof header->name - 1] = '\0';
    header->unmeasured[sizeof header->unmeasured - 1] = '\0';
    header->operation[sizeof header->operation - 1] = '\0';
    return true;
}

/* Returns the runs, or NULL where they are not `size` distinct ranks that include its own. */
static struct member_run *read_runs(int fd, const struct counter_header *header)
{
    struct member_run *runs = NEW(struct member_run, header->run_count);
    uint8_t *seen = NEW(uint8_t, LIMIT_RANKS / 8);
    bool valid = read_exactly(fd, runs, header->run_count * sizeof *runs, sizeof *header);
    uint32_t total = 0;
    for (uint32_t i = 0; valid && i < header->run_count; i++) {
        valid = runs[i].count > 0;
        for (int64_t k = 0; valid && k < runs[i].count; k++, total++) {
            int64_t rank = runs[i].first + k * runs[i].stride;
            valid = rank >= 0 && rank < LIMIT_RANKS && !(seen[rank / 8] & 1 << rank % 8);
            if (valid)
                seen[rank / 8] |= (uint8_t)(1 << rank % 8);
        }
    }
    valid = valid && total == header->size && seen[header->rank / 8] & 1 << header->rank % 8;
    free(seen);
    if (valid)
        return runs;
    free(runs);
    return NULL;
}

static bool is_plausible(const struct counter_header *header, off_t file_size)
{
    uint32_t most = header->basis == BASIS_MEASURED ? LIMIT_MEASURED_MEMBERS : LIMIT_RANKS;
    return header->basis <= BASIS_DERIVED && header->unit <= WAIT_CYCLES && header->size > 0 &&
           header->size <= most && header->run_count <= header->size &&
           header->rank < LIMIT_RANKS && header->global_rank < LIMIT_RANKS &&
           header->pid <= INT32_MAX &&
           counter_body_offset(header) + counter_body_bytes(header) <= (size_t)file_size;
}

enum counter_status counter_file_open(struct counter_file *file, int fd, const struct stat *status)
{
    struct counter_header header;
    if (!read_header(fd, &header) || !header.magic[0])
        return COUNTERS_NOT_READY;
    if (memcmp(header.magic + 1, &COUNTER_MAGIC[1], sizeof header.magic - 1) != 0)
        return COUNTERS_DAMAGED;
    if (header.magic[0] != COUNTER_MAGIC[0])
        return COUNTERS_NEWER;
    struct member_run *runs =
        is_plausible(&header, status->st_size) ? read_runs(fd, &header) : NULL;
    if (!runs)
        return COUNTERS_DAMAGED;
    free(runs);
    *file = (struct counter_file){.fd = fd,
                                  .device = status->st_dev,
                                  .inode = status->st_ino,
                                  .user = status->st_uid,
                                  .header = header,
                                  .pid = (pid_t)header.pid};
    return COUNTERS_OPENED;
}

static bool announce(struct counter_file *file, struct probe *probe)
{
    const struct counter_header *header = &file->header;
    struct member_run *runs = read_runs(file->fd, header);
    if (!runs)
        return false;
    struct buffer *payload = &probe->payload;
    uint64_t fields[] = {file->handle,        header->token,         file->user,      header->rank,
                         (uint64_t)file->pid, header->process_start, header->restart, header->order,
                         header->basis,       header->unit,          header->traits};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_put_uint(payload, fields[i]);
    buffer_put_string(payload, header->job);
    buffer_put_string(payload, header->name);
    buffer_put_uint(payload, header->run_count);
    for (uint32_t i = 0; i < header->run_count; i++) {
        buffer_put_uint(payload, (uint64_t)runs[i].first);
        buffer_put_int(payload, runs[i].count > 1 ? runs[i].stride : 1);
        buffer_put_uint(payload, (uint64_t)runs[i].count);
    }
    free(runs);
    buffer_put_uint(payload, header->global_rank);
    probe_send(probe, RECORD_MEMBER);
    return file->announced = true;
}

static enum process_state find_state(struct counter_file *file, const struct counter_header *now)
{
    char state;
    if (now->closed)
        return PROCESS_CLOSED;
    if (!process_writes_file(file->fd, &file->pid, file->header.process_start, &state))
        return PROCESS_GONE;
    if (state == 'T' || state == 't')
        return PROCESS_STOPPED;
    return state == 'D' ? PROCESS_DISK_WAIT : PROCESS_RUNNING;
}

static void report_progress(struct counter_file *file, struct probe *probe,
                            const struct counter_header *now)
{
    struct buffer *payload = &probe->payload;
    uint64_t clock = (uint64_t)clock_now();
    bool waiting = now->entered > now->finished;
    buffer_put_uint(payload, file->handle);
    buffer_put_uint(payload, file->state);
    buffer_put_uint(payload, now->entered);
    buffer_put_uint(payload, now->finished);
    buffer_put_uint(payload, now->moved_at && now->moved_at < clock ? clock - now->moved_at : 0);
    buffer_put_uint(payload, waiting && now->awaited <= file->header.size ? now->awaited : 0);
    buffer_put_string(payload, waiting ? now->operation : "");
    uint64_t hash = hash_bytes(0, now->unmeasured, strlen(now->unmeasured));
    if (hash != file->unmeasured_hash)
        buffer_put_string(payload, now->unmeasured);
    file->unmeasured_hash = hash;
    probe_send(probe, RECORD_PROGRESS);
}

/* A copy can tear a counter that is being written, but hardly in two copies running. */
static void report_waits(struct counter_file *file, struct probe *probe, struct wait_cell *first,
                         const struct wait_cell *second)
{
    size_t size = file->header.size;
    int64_t now = clock_now();
    uint64_t rounds = 0;
    for (size_t i = 0; i < size; i++) {
        first[i].waited = MIN(first[i].waited, second[i].waited);
        first[i].calls = MIN(first[i].calls, second[i].calls);
        if (file->cells && first[i].calls > file->cells[i].calls)
            rounds = MAX(rounds, first[i].calls - file->cells[i].calls);
    }
    if (file->cells) {
        buffer_put_uint(&probe->payload, file->handle);
        buffer_put_uint(&probe->payload, (uint64_t)(now - file->read_at));
        buffer_put_uint(&probe->payload, rounds);
        buffer_put_uint(&probe->payload, rounds ? size : 0);
        for (size_t i = 0; rounds && i < size; i++) {
            const struct wait_cell *last = &file->cells[i];
            bool moved = first[i].calls > last->calls && first[i].waited >= last->waited;
            buffer_put_uint(&probe->payload, moved ? first[i].waited - last->waited + 1 : 0);
        }
        probe_send(probe, RECORD_WAITS);
    } else {
        file->cells = NEW(struct wait_cell, size);
    }
    /* A wait whose call is not counted yet stays for the next sample. */
    for (size_t i = 0; i < size; i++)
        if (first[i].calls != file->cells[i].calls)
            file->cells[i] = first[i];
    file->read_at = now;
}

static int by_sequence(const void *a, const void *b)
{
    uint64_t left = ((const struct mark *)a)->sequence, right = ((const struct mark *)b)->sequence;
    return (left > right) - (left < right);
}

/* `finished` was read before the marks, and is stored after them: marks up to it are whole. */
static void report_marks(struct counter_file *file, struct probe *probe, struct mark *first,
                         const struct mark *second, uint64_t finished)
{
    size_t count = 0;
    for (size_t i = 0; i < MARK_COUNT; i++)
        if (first[i].sequence > file->reported_sequence && first[i].sequence <= finished &&
            memcmp(&first[i], &second[i], sizeof *first) == 0)
            first[count++] = first[i];
    if (!count)
        return;
    qsort(first, count, sizeof *first, by_sequence);
    buffer_put_uint(&probe->payload, file->handle);
    struct mark last = {0};
    for (size_t i = 0; i < count; i++) {
        if (first[i].sequence == last.sequence)
            continue;
        buffer_put_uint(&probe->payload, first[i].sequence - last.sequence);
        buffer_put_uint(&probe->payload, first[i].inside - last.inside);
        buffer_put_uint(&probe->payload, first[i].clock - last.clock);
        last = first[i];
    }
    file->reported_sequence = last.sequence;
    probe_send(probe, RECORD_MARKS);
}

static bool report_body(struct counter_file *file, struct probe *probe, uint64_t finished)
{
    size_t bytes = counter_body_bytes(&file->header), offset = counter_body_offset(&file->header);
    void *first = allocate(bytes, 1), *second = allocate(bytes, 1);
    bool whole = read_exactly(file->fd, first, bytes, offset) &&
                 read_exactly(file->fd, second, bytes, offset);
    if (whole && file->header.basis == BASIS_DERIVED)
        report_marks(file, probe, first, second, finished);
    else if (whole)
        report_waits(file, probe, first, second);
    free(first);
    free(second);
    return whole;
}

bool counter_file_report(struct counter_file *file, struct probe *probe)
{
    struct counter_header now;
    struct stat status;
    if (!read_header(file->fd, &now) || now.token != file->header.token)
        return false;
    bool had_ended = file->state >= PROCESS_CLOSED;
    if (had_ended)
        return file_status(file->fd, &status) && status.st_nlink > 0;
    file->state = find_state(file, &now);
    if (!file->announced && !announce(file, probe))
        return false;
    report_progress(file, probe, &now);
    return report_body(file, probe, now.finished);
}

void counter_file_close(struct counter_file *file)
{
    close(file->fd);
    free(file->cells);
}
