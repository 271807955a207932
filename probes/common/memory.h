/* Allocation that aborts instead of failing, and so is never for code inside a job. */
#pragma once

#include <stdlib.h>

void *allocate(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *reallocate(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
void *duplicate(const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
char *duplicate_text(const char *text) __attribute__((returns_nonnull));
void *make_room(void *items, size_t count, size_t size) __attribute__((returns_nonnull));

#define NEW(type, count) ((type *)allocate(count, sizeof(type)))

/* Appends to an array that only PUSH has allocated. Its capacity follows from its count. */
#define PUSH(items, count, ...)                                                    \
    do {                                                                           \
        (items) = make_room(items, (size_t)(count), sizeof(__typeof__(*(items)))); \
        (items)[count] = __VA_ARGS__;                                              \
        (count)++;                                                                 \
    } while (0)
