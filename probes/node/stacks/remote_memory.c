#include "probes/node/stacks/remote_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, OLDEST_PAGE = 8 };

static struct {
    const struct remote *remote;
    struct page_set *pages;
    int last_used;
    bool has_missed;
    uint8_t bytes[MOST_PAGES][PAGE_BYTES];
} copy;

bool remote_open(struct remote *remote, pid_t pid)
{
    char byte = 0, path[32];
    *remote = (struct remote){.pid = pid, .fd = -1};
    /* Older seccomp profiles of Docker forbid the call, and allow the file. */
    if (remote_read(&(struct remote){getpid(), -1}, (uintptr_t)&byte, path, 1))
        return true;
    snprintf(path, sizeof path, "/proc/%d/mem", (int)pid);
    remote->fd = open(path, O_RDONLY | O_CLOEXEC);
    return remote->fd >= 0;
}

void remote_close(struct remote *remote)
{
    if (remote->fd >= 0)
        close(remote->fd);
    remote->fd = -1;
}

/* Returns how many bytes came before the first that cannot be read. */
static size_t gather(const struct remote *remote, const struct iovec *pieces, int count, void *out,
                     size_t length)
{
    if (remote->fd < 0) {
        ssize_t got = process_vm_readv(remote->pid, &(struct iovec){out, length}, 1, pieces,
                                       (unsigned long)count, 0);
        return (size_t)MAX(got, 0);
    }
    size_t total = 0;
    for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
        ssize_t got = pread(remote->fd, (char *)out + total, piece->iov_len,
                            (off_t)(uintptr_t)piece->iov_base);
        total += (size_t)MAX(got, 0);
        if (got != (ssize_t)piece->iov_len)
            break;
    }
    return total;
}

bool remote_read(const struct remote *remote, uint64_t address, void *out, size_t length)
{
    errno = EFAULT;
    return gather(remote, &(struct iovec){(void *)address, length}, 1, out, length) == length;
}

uint64_t remote_word(const struct remote *remote, uint64_t address)
{
    uint64_t word;
    return remote_read(remote, address, &word, sizeof word) ? word : 0;
}

static void drop_old_and_sort(struct page_set *pages)
{
    int kept = 0;
    for (int i = 0; i < pages->count; i++) {
        uint64_t address = pages->addresses[i];
        uint8_t age = pages->ages[i];
        if (age >= OLDEST_PAGE)
            continue;
        int at = kept++;
        for (; at > 0 && pages->addresses[at - 1] > address; at--) {
            pages->addresses[at] = pages->addresses[at - 1];
            pages->ages[at] = pages->ages[at - 1];
        }
        pages->addresses[at] = address;
        pages->ages[at] = age + 1;
    }
    pages->count = kept;
}

void pages_copy(const struct remote *remote, struct page_set *pages)
{
    struct iovec pieces[MOST_PAGES];
    int count = 0;
    drop_old_and_sort(pages);
    for (int i = 0; i < pages->count; i++) {
        if (i && pages->addresses[i] == pages->addresses[i - 1] + PAGE_BYTES)
            pieces[count - 1].iov_len += PAGE_BYTES;
        else
            pieces[count++] = (struct iovec){(void *)pages->addresses[i], PAGE_BYTES};
    }
    /* A page that has been unmapped ends the copy. Those after it come back when they are used. */
    size_t length = (size_t)pages->count * PAGE_BYTES;
    pages->count = (int)(gather(remote, pieces, count, copy.bytes, length) / PAGE_BYTES);
    copy.remote = remote;
    copy.pages = pages;
    copy.last_used = 0;
    copy.has_missed = false;
}

bool pages_read(uint64_t address, void *out, size_t length)
{
    struct page_set *pages = copy.pages;
    uint64_t page = address - address % PAGE_BYTES;
    int at = copy.last_used;
    if (address % length)
        return false;
    if (at >= pages->count || pages->addresses[at] != page)
        for (at = 0; at < pages->count && pages->addresses[at] != page;)
            at++;
    if (at == MOST_PAGES)
        return remote_read(copy.remote, address, out, length);
    if (at == pages->count) {
        copy.has_missed = true;
        if (!remote_read(copy.remote, page, copy.bytes[at], PAGE_BYTES))
            return false;
        pages->addresses[pages->count++] = page;
    }
    pages->ages[at] = 0;
    copy.last_used = at;
    memcpy(out, copy.bytes[at] + (address - page), length);
    return true;
}

bool pages_were_enough(void)
{
    return !copy.has_missed;
}
