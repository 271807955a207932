#include "probes/node/devices/tool.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/node/numbers.h"

#define VENDOR_FOLDERS "/usr/local/bin:/usr/local/sbin:/usr/local/Ascend/driver/tools"
enum { MOST_OUTPUT = 1 << 20, MOST_ARGUMENTS = 15 };

char *tool_find(const char *name)
{
    const char *users = getenv("PATH");
    struct buffer folders = {0}, path = {0};
    buffer_printf(&folders, "%s:" VENDOR_FOLDERS, users ? users : "");
    bool found = false;
    for (char *rest = folders.data, *folder; !found && (folder = strsep(&rest, ":"));) {
        buffer_clear(&path);
        buffer_printf(&path, "%s/%s", folder, name);
        found = *folder == '/' && access(path.data, X_OK) == 0;
    }
    buffer_free(&folders);
    if (!found)
        buffer_free(&path);
    return path.data;
}

static _Noreturn void become_tool(char *const *arguments, bool in_own_group, int output)
{
    if (in_own_group)
        setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execv(arguments[0], arguments);
    perror(arguments[0]);
    _exit(127);
}

struct tool tool_start(char *const *arguments, bool in_own_group)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return (struct tool){.pid = -1, .fd = -1};
    pid_t pid = fork();
    if (pid == 0)
        become_tool(arguments, in_own_group, ends[1]);
    if (pid > 0 && in_own_group)
        setpgid(pid, pid);
    close(ends[1]);
    return (struct tool){.pid = pid, .fd = ends[0], .has_own_group = in_own_group};
}

struct tool tool_start_with(const char *path, const char *words)
{
    char *arguments[MOST_ARGUMENTS + 1] = {(char *)path}, *copy = duplicate_text(words),
                                     *rest = copy;
    for (int i = 1; i < MOST_ARGUMENTS; i++)
        arguments[i] = strsep(&rest, " ");
    struct tool tool = tool_start(arguments, false);
    free(copy);
    return tool;
}

static void take_output(struct tool *tool)
{
    char bytes[4096];
    ssize_t got = read(tool->fd, bytes, sizeof bytes);
    buffer_append(&tool->output, bytes, (size_t)MAX(got, 0));
    if (tool->output.length > MOST_OUTPUT)
        buffer_consume(&tool->output, MOST_OUTPUT / 2);
    if (got == 0 || (got < 0 && errno != EINTR)) {
        close(tool->fd);
        tool->fd = -1;
    }
}

bool tool_wait(struct tool *tools, int count, int64_t deadline)
{
    for (;;) {
        struct pollfd watched[MOST_DEVICES];
        bool is_open = false;
        for (int i = 0; i < count; i++) {
            watched[i] = (struct pollfd){.fd = tools[i].fd, .events = POLLIN};
            is_open |= tools[i].fd >= 0;
        }
        if (!is_open || clock_now() >= deadline)
            return !is_open;
        poll(watched, (nfds_t)count, clock_milliseconds_until(deadline));
        for (int i = 0; i < count; i++)
            if (watched[i].revents)
                take_output(&tools[i]);
    }
}

bool tool_has_exited(const struct tool *tool)
{
    siginfo_t ended = {0};
    return tool->pid < 0 ||
           waitid(P_PID, (id_t)tool->pid, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid;
}

int tool_end(struct tool *tool)
{
    int status = -1;
    if (tool->pid > 0 && (tool->fd >= 0 || tool->has_own_group))
        kill(tool->has_own_group ? -tool->pid : tool->pid, SIGKILL);
    if (tool->fd >= 0)
        close(tool->fd);
    while (tool->pid > 0 && waitpid(tool->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    buffer_free(&tool->output);
    return status;
}

char *tool_run(struct probe *probe, const char *path, const char *format, ...)
{
    static struct buffer output;
    va_list arguments;
    va_start(arguments, format);
    buffer_clear(&output);
    buffer_vprintf(&output, format, arguments);
    va_end(arguments);
    struct tool tool = tool_start_with(path, output.data);
    tool_wait(&tool, 1, INT64_MAX);
    buffer_clear(&output);
    buffer_printf(&output, "%s\n", buffer_text(&tool.output));
    tool_end(&tool);
    probe_send(probe, RECORD_HEARTBEAT); /* each tool has the whole deadline */
    return output.data;
}

const char *tool_value(const char *text, const char *key, int nth)
{
    for (const char *at = text; (at = strstr(at, key)); at++) {
        const char *start = at, *colon = at + strlen(key);
        while (start > text && (start[-1] == ' ' || start[-1] == '\t'))
            start--;
        colon += strspn(colon, " \t");
        /* Some of hccn_tool's lines start with "[devid 0]". */
        if ((start == text || start[-1] == '\n' || start[-1] == ']') && *colon == ':' && nth-- == 0)
            return colon + 1 + strspn(colon + 1, " \t");
    }
    return NULL;
}

double tool_number(const char *text, const char *key, int nth)
{
    return number_in(tool_value(text, key, nth));
}

static const char *next_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + strspn(at, "\r\n \t");
}

/* NULL past the line's last cell. */
static const char *cell_at(const char *line, int column)
{
    while (column-- > 0 && *line == '|')
        line += 1 + strcspn(line + 1, "|\n");
    bool is_closed = *line == '|' && line[1 + strcspn(line + 1, "|\n")] == '|';
    return is_closed ? line + 1 + strspn(line + 1, " ") : NULL;
}

static int column_headed(const char *line, const char *heading)
{
    size_t length = strlen(heading);
    const char *cell = cell_at(line, 0);
    for (int column = 0; cell; column++, cell = cell_at(strchr(cell, '|'), 0))
        if (strncmp(cell, heading, length) == 0 && cell[length + strspn(cell + length, " ")] == '|')
            return column;
    return -1;
}

const char *tool_cell(const char *text, const char *heading, int row)
{
    int column = -1;
    for (text += strspn(text, "\r\n \t"); *text && column < 0; text = next_line(text))
        column = column_headed(text, heading);
    for (bool is_after_rule = false; *text == '|' || (*text == '+' && !is_after_rule);
         text = next_line(text)) {
        is_after_rule = *text == '+'; /* two together end one table and begin the next */
        if (*text == '|' && row-- == 0)
            return cell_at(text, column);
    }
    return NULL;
}

bool tool_says(const char *value, const char *word)
{
    return value && strncasecmp(value, word, strlen(word)) == 0;
}

int tool_line_length(const char *text)
{
    size_t length = strcspn(text, "\r\n");
    return (int)MIN(length, 120);
}
