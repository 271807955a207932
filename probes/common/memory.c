#include "probes/common/memory.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        fputs("ranktop: out of memory\n", stderr);
        abort();
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *reallocate(void *items, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return checked(NULL);
    return checked(realloc(items, bytes ? bytes : 1));
}

void *duplicate(const void *items, size_t count, size_t size)
{
    void *copy = reallocate(NULL, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *duplicate_text(const char *text)
{
    return duplicate(text, strlen(text) + 1, 1);
}

void *make_room(void *items, size_t count, size_t size)
{
    if (count & (count - 1))
        return items;
    return reallocate(items, count ? 2 * count : 1, size);
}
