/*
 * What the kernel has said in the last hour, and disks that are full, as triage has read them.
 * These are fixed tests and compare nothing, and they cannot tell whether the job met the fault.
 */
#include <stdio.h>
#include <string.h>

#include "analysis/rules/rule.h"
#include "analysis/util/fold.h"
#include "probes/common/memory.h"
#include "probes/common/xid.h"

enum { MOST_SUSPECTS = 2000 };

/* With no advice, it is no fault alone. */
static void add_fault(struct inquiry *inquiry, int host, const char *rule, const char *text,
                      const char *advice)
{
    const char *name = inquiry->model->hosts[host].name;
    struct finding finding = finding_new(FINDING_DEVICE);
    finding.rule = rule;
    finding.host = host;
    for (int i = 0; i < inquiry->suspect_count; i++)
        if ((advice && !inquiry->suspects[i].only_explains &&
             finding_same_cause(&inquiry->suspects[i].draft, &finding)) ||
            i == MOST_SUSPECTS)
            return;
    struct buffer summary = {0};
    buffer_printf(&summary, "%s: %s", name, text);
    finding.summary = buffer_release(&summary);
    finding.advice = advice ? duplicate_text(advice) : NULL;
    finding.critical = true;
    strings_add(&finding.hosts, name);
    strings_add(&finding.evidence, text);
    inquiry_suspect(inquiry, finding)->only_explains = !advice;
}

/* NULL for what has done the hardware no harm, as a corrected error or the program's own Xid. */
static const char *advice_on(const char *message)
{
    enum xid_action action = xid_action_in(message);
    if (xid_is_fault(action))
        return xid_advice(action);
    return strstr(message, "severity=Uncorrect") ? "drain the node, and reset or replace the device"
                                                 : NULL;
}

/* "KIND|SECONDS AGO|TEXT" */
static void take_message(struct inquiry *inquiry, int host, const char *said)
{
    const char *age = strchr(said, '|'), *message = age ? strchr(age + 1, '|') : NULL;
    if (!message)
        return;
    char text[400];
    snprintf(text, sizeof text, "the kernel said %s ago: %.200s",
             phrase_time(strtod(age + 1, NULL) * SECOND).text, message + 1);
    add_fault(inquiry, host, "kernel-log", text, advice_on(message));
}

/* "NAME|FREE BYTES|ALL BYTES" */
static void take_disk(struct inquiry *inquiry, int host, const char *disk)
{
    int length = (int)MIN(strcspn(disk, "|"), 60);
    char *end, text[200];
    double free = strtod(disk + length + (disk[length] != '\0'), &end),
           all = *end ? strtod(end + 1, NULL) : 0;
    snprintf(text, sizeof text, "%.*s is full: %sB are left of %sB", length, disk,
             phrase_number(free).text, phrase_number(all).text);
    if (free < 0.01 * all && free < 1e9)
        add_fault(inquiry, host, "disk-full", text,
                  "make room there: checkpoints, caches and NCCL's shared memory need it");
}

static void judge_hosts(struct inquiry *inquiry)
{
    const struct model *model = inquiry->model;
    struct strings unfinished = {0};
    for (int h = 0; model->was_examined && h < model->host_count; h++) {
        const struct facts *facts = facts_of(&model->hosts[h], 0);
        for (int i = 0; facts && i < facts->keys.count; i++) {
            if (strcmp(facts->keys.items[i], "kmsg said") == 0)
                take_message(inquiry, h, facts->values.items[i]);
            else if (strcmp(facts->keys.items[i], "disk") == 0)
                take_disk(inquiry, h, facts->values.items[i]);
        }
        if (model->hosts[h].state == HOST_UP && !fact(facts, "looked"))
            strings_add(&unfinished, model->hosts[h].name);
    }
    tell_of_hosts(&inquiry->unseen, &unfinished, 80,
                  "the deep look did not finish: a driver or a file system there may hang");
}

const struct rule host_faults_rule = {.judge_cluster = judge_hosts};
