/* The last hour's kernel messages of the kinds that end or slow a job. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/xid.h"
#include "probes/node/tasks/tasks.h"

enum { MOST_OF_A_KIND = 8, MOST_MESSAGES = 1 << 18 };

static const struct {
    const char *mark, *kind;
} marks[] = {{"NVRM: Xid", "xid"},
             {": SXid", "xid"},
             {"fallen off the bus", "xid"},
             {"Killed process", "out of memory"},
             {"Link is Down", "link"},
             {"Link down", "link"},
             {"link down", "link"},
             {"PCIe Bus Error", "pcie"},
             {"[Hardware Error]", "hardware"}};

void send_kernel_messages(struct probe *probe)
{
    int fd = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int sent[COUNT_OF(marks)][2] = {0}; /* a flood of harmless Xids must not hide a fault */
    fact_send(probe, 0, "kmsg", fd < 0 ? "closed" : "read");
    if (fd < 0)
        return;
    char entry[8192]; /* "LEVEL,NUMBER,MICROSECONDS,FLAGS;TEXT", one for each read */
    for (int left = MOST_MESSAGES; left > 0; left--) {
        ssize_t got = read(fd, entry, sizeof entry - 1);
        if (got <= 0 && (!got || errno != EPIPE))
            break;
        entry[MAX(got, 0)] = '\0';
        const char *number = strchr(entry, ','), *time = number ? strchr(number + 1, ',') : NULL,
                   *text = strchr(entry, ';');
        int64_t age =
            time && text ? clock_now() / SECOND - strtoll(time + 1, NULL, 10) / 1000000 : INT64_MAX;
        for (size_t i = 0; text && age < 3600 && i < COUNT_OF(marks); i++)
            if (strstr(text, marks[i].mark) &&
                sent[i][xid_is_fault(xid_action_in(text))]++ < MOST_OF_A_KIND)
                fact_send(probe, 0, "kmsg said", "%s|%d|%.*s", marks[i].kind, (int)MAX(age, 0),
                          (int)MIN(strcspn(text + 1, "\n"), 160), text + 1);
    }
    close(fd);
}
