#include "remote/system/embedded.h"

#include <stdio.h>
#include <string.h>

const struct embedded *embedded_find(const char *folder, const char *name)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (const struct embedded *file = embedded_files; file->name; file++)
        if (strcmp(file->name, path) == 0)
            return file;
    return NULL;
}
