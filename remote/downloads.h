/* Saves the files that nodes send, each under a folder named for its host. */
#pragma once

#include "remote/session.h"

struct downloads {
    struct model *model;
    const char *folder;
    uint64_t *bytes_from; /* for each host */
    uint64_t bytes;
    int files;
};

file_receiver downloads_take;
