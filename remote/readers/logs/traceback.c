#include "remote/readers/logs/traceback.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"

void traceback_open(struct traceback *traceback, const char *line)
{
    const char *start = strstr(line, TRACEBACK_START);
    /* In torchrun's summary only the first line has something in front, and after a bar too. */
    bool is_logged = start && start - line > 2 && start[-1] == ' ' && start[-2] != ':';
    *traceback = (struct traceback){.is_open = true, .indent = is_logged ? (int)(start - line) : 0};
}

bool traceback_resume(struct traceback *traceback, const char *line)
{
    const char *frame = strstr(line, "  File \"");
    if (!frame || !strstr(frame, "\", line ") || !strstr(frame, ", in "))
        return false;
    *traceback = (struct traceback){.is_open = true, .indent = (int)(frame - line)};
    return true;
}

static bool is_library(const char *path, size_t length)
{
    static const char *const folders[] = {"-packages/", "/lib/python", "/bin/", "<frozen",
                                          "<string>"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (memmem(path, length, folders[i], strlen(folders[i])))
            return true;
    return false;
}

/* `path` is what follows the quote in: File "train.py", line 8, in main */
static void take_frame(struct traceback *traceback, const char *path)
{
    const char *end = strstr(path, "\", line "), *function = end ? strstr(end, ", in ") : NULL;
    if (!function || is_library(path, (size_t)(end - path)))
        return;
    const char *slash = memrchr(path, '/', (size_t)(end - path)), *name = slash ? slash + 1 : path;
    snprintf(traceback->place, sizeof traceback->place, "%.*s (%.*s:%d)",
             (int)MIN(strcspn(function + 5, " "), 64), function + 5, (int)MIN(end - name, 64), name,
             (int)(strtol(end + strlen("\", line "), NULL, 10) % INT32_MAX));
}

const char *traceback_take(struct traceback *traceback, const char *line)
{
    size_t indent = (size_t)traceback->indent;
    const char *frame = strstr(line, "File \"");
    bool was_after_frame = traceback->is_after_frame;
    if (frame && (size_t)(frame - line) < indent) /* the logger marked only the first line */
        indent = traceback->indent = 0;
    if ((traceback->is_after_frame = frame && strstr(frame, "\", line "))) {
        take_frame(traceback, frame + strlen("File \""));
        return NULL;
    }
    if (indent && strnlen(line, indent) == indent && line[indent - 1] == ' ')
        line += indent;
    return was_after_frame && text_starts_with(line, "    ") ? NULL : line;
}

size_t traceback_exception(const struct traceback *traceback, const char *line)
{
    static const char *const endings[] = {"Error", "Exception", "Interrupt"};
    const char *start = line + (traceback->is_open ? strspn(line, " ") : 0), *end = start,
               *last = start;
    for (; isalnum((unsigned char)*end) || *end == '_' || *end == '.'; end++)
        last = *end == '.' ? end + 1 : last;
    size_t length = (size_t)(end - last);
    if (*end ? *end != ':' && *end != '(' : !traceback->is_open)
        return 0;
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t own = strlen(endings[i]);
        if (length >= own + !traceback->is_open && memcmp(end - own, endings[i], own) == 0 &&
            (*end != '(' || traceback->is_open))
            return (size_t)(end - line);
    }
    /* Any other class is known only by its place, and by not being a level such as INFO. */
    return traceback->is_open && start == line && *end != '(' && length > 2 &&
                   isupper((unsigned char)last[0]) && islower((unsigned char)end[-1]) &&
                   (last > start || strcspn(last + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") < length - 1)
               ? (size_t)(end - line)
               : 0;
}
