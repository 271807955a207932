/* Runs msprof into a temporary folder, sends what it wrote, and leaves nothing behind. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "probes/node/devices/tool.h"
#include "probes/node/files.h"
#include "probes/node/tasks/tasks.h"

#define GRACE (2 * SECOND)

static struct probe *running;

static void note_ending(int number)
{
    running->is_ending = number;
}

/* A bare SSH command lacks CANN's variables, which its own script sets. */
static const struct {
    const char *program, *script;
} installs[] = {{"/usr/local/Ascend/cann/bin/msprof", "/usr/local/Ascend/cann/set_env.sh"},
                {"/usr/local/Ascend/ascend-toolkit/latest/bin/msprof",
                 "/usr/local/Ascend/ascend-toolkit/set_env.sh"},
                {"/usr/local/Ascend/ascend-toolkit/latest/tools/profiler/bin/msprof",
                 "/usr/local/Ascend/ascend-toolkit/set_env.sh"}};

char *msprof_find(void)
{
    char *path = tool_find("msprof");
    for (size_t i = 0; !path && i < COUNT_OF(installs); i++)
        if (access(installs[i].program, X_OK) == 0)
            path = duplicate_text(installs[i].program);
    return path;
}

static struct tool start_msprof(const char *path, const char *folder, struct cursor *request)
{
    char **words = NULL, output[512];
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(installs); i++) {
        const char *wrapper[] = {"/bin/bash", "-c", ". \"$0\"; exec \"$@\"", installs[i].script};
        for (size_t k = 0; strcmp(path, installs[i].program) == 0 &&
                           access(installs[i].script, R_OK) == 0 && k < COUNT_OF(wrapper);
             k++)
            PUSH(words, count, duplicate_text(wrapper[k]));
    }
    snprintf(output, sizeof output, "--output=%s", folder);
    PUSH(words, count, duplicate_text(path));
    PUSH(words, count, duplicate_text(output));
    for (int left = cursor_up_to(request, 4096); left > 0; left--) {
        struct cursor word = cursor_slice(request);
        PUSH(words, count, strndup(word.at ? (const char *)word.at : "", cursor_left(&word)));
    }
    PUSH(words, count, NULL);
    struct tool tool = tool_start(words, true);
    while (count)
        free(words[--count]);
    free(words);
    return tool;
}

/* Its last complaint, or else its last line. */
static const char *last_words(const char *output)
{
    const char *last = output, *complaint = NULL;
    for (const char *line = output; *line; line += strspn(line, "\r\n")) {
        size_t length = strcspn(line, "\r\n");
        last = line;
        if (memmem(line, length, "[ERROR]", 7) || memmem(line, length, "[WARN", 5))
            complaint = line;
        line += length;
    }
    return complaint ? complaint : last;
}

static void say_why(struct probe *probe, const char *what, const char *words)
{
    char text[320];
    snprintf(text, sizeof text, "msprof %s%s%.*s", what, *words ? ": " : "",
             (int)MIN(strcspn(words, "\r\n"), 200), words);
    probe_notice(probe, NOTICE_TASK, text);
}

/* Returns what went wrong, or NULL. */
static const char *run_msprof(struct probe *probe, const char *path, const char *folder,
                              struct cursor *request, struct buffer *output)
{
    int64_t allowed = cursor_time(request), deadline = allowed ? clock_now() + allowed : INT64_MAX;
    struct tool tool = start_msprof(path, folder, request);
    /* Something that it started may keep its output open after it has ended. */
    while (!tool_has_exited(&tool) && !probe->is_ending && clock_now() < deadline) {
        if (tool_wait(&tool, 1, clock_now() + 250 * MILLISECOND))
            usleep(10000);
        probe_send(probe, RECORD_HEARTBEAT);
    }
    bool has_exited = tool_has_exited(&tool);
    if (!has_exited)
        kill(-tool.pid, SIGINT);
    tool_wait(&tool, 1, clock_now() + (has_exited ? 100 * MILLISECOND : GRACE));
    *output = tool.output;
    tool.output = (struct buffer){0};
    return tool_end(&tool) == 0 ? NULL : has_exited ? "failed" : "did not end, and was stopped";
}

enum sweep { SEND_TABLES, SEND_THE_REST, REMOVE };

/* Returns the count of files sent. */
static int sweep(struct probe *probe, int parent, const char *name, const char *path,
                 enum sweep what, int depth)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int sent = 0;
    DIR *folder = fd >= 0 && depth < LIMIT_NESTING ? fdopendir(fd) : NULL;
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        struct buffer inner = {0};
        buffer_printf(&inner, "%s%s%s", path, *path ? "/" : "", entry->d_name);
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            sent += sweep(probe, fd, entry->d_name, inner.data, what, depth + 1);
        buffer_free(&inner);
    }
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
    struct stat status;
    int file = fd < 0 && what == (text_ends_with(name, ".csv") ? SEND_TABLES : SEND_THE_REST)
                   ? file_open_regular(parent, name, false, &status)
                   : -1;
    if (file >= 0)
        file_send(probe, file, path);
    if (what == REMOVE)
        unlinkat(parent, name, fd >= 0 ? AT_REMOVEDIR : 0);
    return sent + (file >= 0);
}

/* msprof exits 0 when its export fails, and when it leaves out some of the devices. */
static void run_pass(struct probe *probe, const char *path, const char *folder,
                     struct cursor *request)
{
    struct buffer output = {0};
    const char *trouble = run_msprof(probe, path, folder, request, &output),
               *offline = strstr(buffer_text(&output), "The following devices");
    int tables = sweep(probe, AT_FDCWD, folder, "", SEND_TABLES, 0);
    sweep(probe, AT_FDCWD, folder, "", SEND_THE_REST, 0);
    if (!probe->is_ending && (trouble || !tables))
        say_why(probe, trouble ? trouble : "wrote no table", last_words(buffer_text(&output)));
    else if (!probe->is_ending && offline)
        say_why(probe, "says", offline);
    buffer_free(&output);
}

void profile_task(struct probe *probe, struct cursor *request)
{
    char *path = msprof_find(), folder[400];
    const char *temporary = getenv("TMPDIR");
    running = probe;
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_ending}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    snprintf(folder, sizeof folder, "%.300s/ranktop-profile-XXXXXX",
             temporary && *temporary == '/' ? temporary : "/tmp");
    if (!path || !mkdtemp(folder)) {
        probe_notice(probe, NOTICE_TASK,
                     path ? "no temporary folder can be made for msprof: set TMPDIR there"
                          : "msprof has gone");
        free(path);
        return;
    }
    for (int pass = 0; cursor_left(request) && !probe->is_ending; pass++) {
        char part[420];
        snprintf(part, sizeof part, "%s/%d", folder, pass);
        mkdir(part, 0700);
        run_pass(probe, path, part, request);
    }
    sweep(probe, AT_FDCWD, folder, "", REMOVE, 0);
    free(path);
}
