#include "remote/system/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "probes/common/memory.h"

static const char BAR[] = "##############################";
static bool is_shown;

void progress_show(double share, const char *format, ...)
{
    if (!isatty(STDERR_FILENO))
        return;
    int width = sizeof BAR - 1;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r[%-*.*s] %s\033[K", width, (int)(MIN(share, 1) * width), BAR, text.data);
    buffer_free(&text);
    is_shown = true;
}

void progress_clear(void)
{
    if (is_shown)
        fputs("\r\033[K", stderr);
    is_shown = false;
}
