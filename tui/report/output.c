#include "tui/report/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "remote/system/files.h"
#include "tui/words/next_commands.h"

static bool can_replace(const char *path)
{
    char *copy = duplicate_text(path);
    bool can = access(dirname(copy), W_OK | X_OK) == 0;
    free(copy);
    return can;
}

bool output_reopen(struct output *output)
{
    struct stat status;
    if (!output->path)
        return true;
    output_close(output);
    bool is_plain = stat(output->path, &status) != 0 ||
                    (S_ISREG(status.st_mode) && strncmp(output->path, "/dev/std", 8) != 0);
    bool replaces = is_plain && formats[output->options->format]->replaces_its_file;
    output->fd =
        replaces ? -1 : open(output->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (replaces ? !can_replace(output->path) : output->fd < 0) {
        complain("cannot write to %s: %s", output->path, strerror(errno));
        return false;
    }
    output->has_text = !replaces && lseek(output->fd, 0, SEEK_END) > 0;
    return true;
}

bool output_open(struct output *output, const struct options *options)
{
    bool to_file = options->output && strcmp(options->output, "-") != 0;
    *output = (struct output){.options = options,
                              .path = to_file ? options->output : NULL,
                              .fd = to_file ? -1 : STDOUT_FILENO};
    return output_reopen(output);
}

bool output_is_closed(struct output *output)
{
    struct pollfd reader = {.fd = output->fd};
    return output->is_closed |= poll(&reader, 1, 0) > 0 && reader.revents & (POLLERR | POLLHUP);
}

bool output_text(struct output *output, const struct buffer *text)
{
    bool is_written = output->fd < 0 ? file_replace(output->path, text->data, text->length)
                      : output->path ? file_append_whole(output->fd, text->data, text->length)
                                     : file_write_all(output->fd, text->data, text->length);
    output->has_text = true;
    output->is_closed |= !is_written && (errno == EPIPE || errno == EINTR);
    if (!is_written && !output->is_closed)
        complain("cannot write the report%s%s: %s%s", output->path ? " to " : "",
                 output->path ? output->path : "", strerror(errno),
                 output->path ? ". The file is as it was" : "");
    return is_written || output->is_closed;
}

static void write_suspects(struct buffer *line, const struct model *model,
                           const struct triage *triage)
{
    struct strings nodes = {0};
    for (int i = 0; i < triage->suspect_count; i++) {
        const struct prime_suspect *suspect = &triage->suspects[i];
        if (suspect->finding && suspect->finding->clears_hosts)
            complain("no host is to blame: %s", suspect->summary);
        else
            for (int k = 0; k < suspect->hosts.count; k++)
                next_commands_add_node(&nodes, model, suspect->hosts.items[k]);
    }
    for (int i = 0; i < nodes.count; i++)
        buffer_printf(line, "%s%s", nodes.items[i], i + 1 < nodes.count ? "," : "\n");
    strings_free(&nodes);
}

/* The exit code is still the whole report's. */
static int output_suspects(struct output *output, const struct model *model,
                           const struct triage *given)
{
    struct buffer text = {0};
    struct triage own = {0};
    if (!given)
        triage_conclude(&own, model);
    int code =
        report_render(&text, &text_format,
                      (struct report){.model = model, .options = output->options, .triage = given});
    buffer_clear(&text);
    write_suspects(&text, model, given ? given : &own);
    code = output_text(output, &text) ? code : EXIT_BAD_INPUT;
    if (code == EXIT_INCOMPLETE)
        complain("not everything could be seen: leave out --suspects for the report");
    buffer_free(&text);
    triage_free(&own);
    return code;
}

int output_report(struct output *output, const struct model *model, const struct triage *triage)
{
    if (output->options->only_suspects)
        return output_suspects(output, model, triage);
    struct buffer text = {0};
    const struct format *format = formats[output->options->format];
    if (output->has_text && format->separator)
        buffer_printf(&text, "%s", format->separator);
    int code = report_render(&text, format,
                             (struct report){.model = model,
                                             .options = output->options,
                                             .triage = triage,
                                             .is_first = !output->has_text});
    code = output_text(output, &text) ? code : EXIT_BAD_INPUT;
    buffer_free(&text);
    return code;
}

void output_close(struct output *output)
{
    if (output->path && output->fd >= 0)
        close(output->fd);
    output->fd = -1;
}
