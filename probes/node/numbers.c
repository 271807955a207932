#include "probes/node/numbers.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/process.h"

static const char *number_start(const char *text)
{
    text += strspn(text, " \t");
    return isdigit((unsigned char)text[*text == '-']) ? text : NULL;
}

double number_in(const char *text)
{
    return text && number_start(text) ? strtod(text, NULL) : NAN;
}

double number_after(const char *text, const char *label)
{
    const char *at = strstr(text, label);
    return number_in(at ? at + strlen(label) : NULL);
}

double number_in_file(const char *format, ...)
{
    char path[PATH_MAX], text[64];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return read_small_file(path, text, sizeof text) ? number_in(text) : NAN;
}

size_t numbers_in(const char *text, double *numbers, size_t most)
{
    size_t count = 0;
    for (char *end; count < most && number_start(text); text = end)
        numbers[count++] = strtod(text, &end);
    return count;
}

int number_as_index(double number)
{
    return number >= 0 && number <= INT_MAX && number == (int)number ? (int)number : -1;
}
