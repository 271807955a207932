/* Small helpers that every layer uses. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Times are int64_t nanoseconds throughout. */
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

#define HASH_START UINT64_C(0xcbf29ce484222325)

/* FNV-1a: for telling things apart, not for security. */
static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t length)
{
    for (size_t i = 0; i < length; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.Undefined*): it loses track of an int's bytes */
        hash = (hash ^ ((const uint8_t *)data)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
    for (int shift = 0; shift < 64; shift += 8)
        hash = (hash ^ (number >> shift & 0xff)) * UINT64_C(0x100000001b3);
    return hash;
}
