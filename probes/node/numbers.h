/* Numbers in the kernel's files and in tools' output. Each is NaN where there is none. */
#pragma once

#include <stddef.h>

#include "probes/common/basics.h"

double number_in(const char *text); /* at its start, after any blanks; `text` may be NULL */
double number_after(const char *text, const char *label);
double number_in_file(const char *format, ...) PRINTF_LIKE(1);
size_t numbers_in(const char *text, double *numbers, size_t most); /* returns how many */
/* -1 unless it is a whole number that could be an index or a pid. */
int number_as_index(double number);
