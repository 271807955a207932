/* The rows that declare the options. */
#pragma once

#include "tui/command_line/command_line.h"

enum option_type {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_PATTERN,  /* const char *: that of a line for each step */
    OPTION_LIST,     /* struct strings: it may be repeated */
    OPTION_INTEGER,  /* int */
    OPTION_RANK,     /* int, and -1 for "none" */
    OPTION_NUMBER,   /* double */
    OPTION_DURATION, /* int64_t; its range is in seconds */
    OPTION_SIZE,     /* int64_t; its range is in mebibytes */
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
    const char *(*choices)(void); /* in place of `value`, where another table has them */
    const char *heading;          /* in --help, of the group that starts with it */
    bool asks_for_report;         /* in place of the screen */
};

extern const struct option option_table[]; /* ends with a NULL name */

static inline const char *option_value(const struct option *option)
{
    return option->choices ? option->choices() : option->value ? option->value : "";
}

/* Returns false, with `source` and the fix in `error`. */
bool option_set(struct options *options, const struct option *option, const char *source,
                const char *text, struct buffer *error);
/* mistypes.c. The latter is for the first operand, and says nothing where that is a host. */
void explain_unknown_option(struct buffer *error, const char *word);
void explain_unknown_command(struct buffer *error, const struct options *options,
                             const struct command *const *commands);
/* option_defaults.c. `given` has the rows that are set already, and gains those that it sets. */
void options_apply_defaults(struct options *options, const struct command *command,
                            struct ids *given, struct buffer *error);
