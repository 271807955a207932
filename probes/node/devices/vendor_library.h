/* Calls into a vendor's library by name. Any symbol may be missing. */
#pragma once

#include <dlfcn.h>
#include <stdint.h>

#include "probes/common/old_glibc.h"

USE_OLDEST(dlopen);
USE_OLDEST(dlsym);
USE_OLDEST(dlerror);

/* Every argument is an integer or a pointer, which travel alike; spare ones do no harm. */
struct arguments {
    uintptr_t words[6];
};

#define W(value) ((uintptr_t)(value))

static inline int vendor_call(void *library, const char *name, int if_missing,
                              struct arguments with)
{
    int (*function)(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t) =
        dlsym(library, name);
    const uintptr_t *words = with.words;
    return function ? function(words[0], words[1], words[2], words[3], words[4], words[5])
                    : if_missing;
}
