#include "remote/readers/input/input.h"

#include <string.h>
#include <sys/stat.h>

#include "probes/common/text.h"
#include "remote/system/progress.h"

bool input_fail(struct input *input, long line, const char *format, ...)
{
    if (input->error->length)
        return false;
    buffer_printf(input->error, line ? "%s:%ld: " : "%s: ", input->name, line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(input->error, format, arguments);
    va_end(arguments);
    return false;
}

static void show_progress(struct input *input)
{
    enum { STEP = 16 << 20 };
    struct stat status;
    int64_t done = input->lines.bytes_read;
    if (done < input->progress_shown_at + STEP)
        return;
    input->progress_shown_at = done;
    bool has_size = fstat(input->lines.fd, &status) == 0 && status.st_size > 0;
    progress_show(has_size ? (double)done / (double)status.st_size : 0, "%.0f MB read",
                  (double)done / 1e6);
}

char *input_line(struct input *input)
{
    show_progress(input);
    char *line = input->error->length ? NULL : lines_next(&input->lines);
    if (input->lines.problem)
        input_fail(input, input->lines.number + 1, "%s", input->lines.problem);
    return line ? text_tidy(line) : NULL;
}

const char *input_more(struct input *input, size_t used)
{
    show_progress(input);
    const char *text = lines_more(&input->lines, used);
    if (input->lines.problem)
        input_fail(input, 0, "%s", input->lines.problem);
    return text;
}

bool input_check_wait(struct input *input, double value, const char *text)
{
    if (value < 0)
        return input_fail(input, input->lines.number,
                          "%.40s is negative: leave a cell empty where nothing was measured", text);
    return !(value > 1e100) ||
           input_fail(input, input->lines.number, "%.40s is too large to be a measurement", text);
}

const char *input_job(const struct input *input)
{
    size_t length = strlen(input->name);
    return input->name + length - MIN(length, JOB_NAME_BYTES - 1);
}
