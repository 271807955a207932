#include "probes/node/processes/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/identity.h"
#include "probes/common/memory.h"

enum { MOST_ENVIRONMENT = 1 << 20 };

bool process_read_file(pid_t pid, const char *name, struct buffer *text, size_t most)
{
    char path[64], bytes[4096];
    snprintf(path, sizeof path, "/proc/%d/%s", (int)pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    for (ssize_t got; text->length < most && (got = read(fd, bytes, sizeof bytes)) > 0;)
        buffer_append(text, bytes, (size_t)got);
    close(fd);
    return true;
}

struct environment environment_read(pid_t pid)
{
    struct environment found = {0};
    int count = 0;
    found.is_hidden =
        !process_read_file(pid, "environ", &found.text, MOST_ENVIRONMENT) && errno == EACCES;
    for (size_t at = 0; at < found.text.length; at += strlen(found.text.data + at) + 1)
        if (found.text.data[at])
            PUSH(found.variables, count, found.text.data + at);
    PUSH(found.variables, count, NULL);
    return found;
}

bool environment_is_foreign(const struct environment *environment)
{
    const char *ours = identity_variable(environ, "RANKTOP_DIR"),
               *theirs = identity_variable(environment->variables, "RANKTOP_DIR");
    return ours && theirs && strcmp(ours, theirs) != 0;
}

void environment_free(struct environment *environment)
{
    free(environment->variables);
    buffer_free(&environment->text);
}
