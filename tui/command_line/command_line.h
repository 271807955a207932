/* The command line. One table of options feeds the parser, --help and the completion. */
#pragma once

#include "tui/options/options.h"

/* Returns the command, or NULL with the cause and the fix in `error`. */
const struct command *options_parse(struct options *options, const struct command *const *commands,
                                    char **arguments, struct buffer *error);
void options_print_help(FILE *out, const struct command *const *commands,
                        const struct command *chosen);
void options_print_completion(FILE *out, const struct command *const *commands); /* completion.c */
void options_free(struct options *options);
