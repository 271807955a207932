/*
 * What the stand-in libraries are to show: words such as "throttled=2" in the file that
 * $STANDIN_FAULTS names. "gpus=8" or "npus=8" says how many there are, and "pid3=77" who is on one.
 */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static inline double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* -1 where the word is absent. */
static inline int setting(const char *name)
{
    static char text[1024];
    static double read_at;
    if (seconds_now() - read_at > 0.05) { /* so that the benchmark measures the probe */
        FILE *file = getenv("STANDIN_FAULTS") ? fopen(getenv("STANDIN_FAULTS"), "r") : NULL;
        text[file ? fread(text, 1, sizeof text - 1, file) : 0] = '\0';
        if (file)
            fclose(file);
        read_at = seconds_now();
    }
    const char *at = strstr(text, name);
    return at ? (int)strtol(at + strlen(name), NULL, 10) : -1;
}

static inline int setting_for(const char *name, int device)
{
    char word[32];
    snprintf(word, sizeof word, "%s%d=", name, device);
    return setting(word);
}

static inline void hang_if_asked(int device)
{
    while (setting("hung=") == device)
        pause();
}
