/* Handling of text that came from a node or a file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Copies `length` bytes as valid UTF-8 that cannot steer a terminal: each control character,
 * direction override or broken byte becomes '?'. Cuts between characters to fit `size`.
 */
void text_printable(char *out, size_t size, const char *text, size_t length);
void text_copy(char *out, size_t size, const char *text); /* the same, for a string */
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
char *text_trim(char *text); /* drops white space at both ends, in place */
/* Parses all of `text` as a decimal number from `least` to `most`. */
bool text_to_int(const char *text, int least, int most, int *value);
