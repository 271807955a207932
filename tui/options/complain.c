#include "tui/options/options.h"

#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"

int complain(const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    char *message = buffer_release(&text);
    text_copy(message, strlen(message) + 1, message);
    fprintf(stderr, "ranktop: %s\n", message);
    free(message);
    return EXIT_BAD_INPUT;
}
