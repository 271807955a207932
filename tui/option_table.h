/* The rows that declare the options. */
#pragma once

#include "tui/options.h"

enum option_type {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_LIST,     /* struct strings: it may be repeated */
    OPTION_INTEGER,  /* int */
    OPTION_RANK,     /* int, and -1 for "none" */
    OPTION_NUMBER,   /* double */
    OPTION_DURATION, /* int64_t; its range is in seconds */
    OPTION_CHOICE,   /* int: an index into the words of `value`, which '|' separates */
    OPTION_SUBNET,   /* struct subnet */
};

struct option {
    const char *name;  /* with its dashes */
    const char *value; /* what --help calls it */
    enum option_type type;
    unsigned commands;
    size_t offset; /* in struct options */
    const char *help;
    const char *preset;   /* its default, as the user would write it */
    const char *variable; /* in the environment; it replaces the preset */
    double least, most;
};

extern const struct option option_table[]; /* ends with a NULL name */
