/* The stated limits. Whatever refuses input for one of them says "limit" and which. */
#pragma once

enum {
    LIMIT_HOSTS = 16384,
    LIMIT_RANKS = 131072,
    LIMIT_MEASURED_MEMBERS = 8192,
    LIMIT_RECORD_BYTES = 16 << 20, /* also the longest line of a file */
    LIMIT_FOLDER_FILES = 1 << 18,
    LIMIT_NESTING = 64,
    LIMIT_HOST_COUNTER_FILES = 4096,
};
