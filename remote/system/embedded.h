/* The files that the build puts inside the program: probes, job libraries and themes. */
#pragma once

#include <stddef.h>

struct embedded {
    const char *name; /* such as "probe/aarch64" or "theme/default" */
    const char *start, *end;
};

extern const struct embedded embedded_files[]; /* ends with a NULL name */

const struct embedded *embedded_find(const char *folder, const char *name);

static inline size_t embedded_size(const struct embedded *file)
{
    return (size_t)(file->end - file->start);
}
