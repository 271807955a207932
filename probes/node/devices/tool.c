#include "probes/node/devices/tool.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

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

static _Noreturn void become_tool(const char *path, char *words, int output)
{
    char *arguments[MOST_ARGUMENTS + 1] = {(char *)path};
    for (int i = 1; i < MOST_ARGUMENTS; i++)
        arguments[i] = strsep(&words, " ");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGPIPE, SIG_DFL);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execv(path, arguments);
    perror(path);
    _exit(127);
}

char *tool_run(struct probe *probe, const char *path, const char *format, ...)
{
    static struct buffer output;
    struct buffer words = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&words, format, arguments);
    va_end(arguments);
    buffer_clear(&output);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) == 0) {
        pid_t pid = fork();
        if (pid == 0)
            become_tool(path, words.data, ends[1]);
        close(ends[1]);
        char bytes[4096];
        for (ssize_t got;
             output.length < MOST_OUTPUT && (got = read(ends[0], bytes, sizeof bytes)) > 0;)
            buffer_append(&output, bytes, (size_t)got);
        close(ends[0]);
        if (pid > 0)
            waitpid(pid, NULL, 0);
    }
    buffer_free(&words);
    buffer_append(&output, "\n", 1);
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

bool tool_says(const char *value, const char *word)
{
    return value && strncasecmp(value, word, strlen(word)) == 0;
}

int tool_line_length(const char *text)
{
    size_t length = strcspn(text, "\r\n");
    return (int)MIN(length, 120);
}
