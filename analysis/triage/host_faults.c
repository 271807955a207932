/* What the kernel has said lately, and disks that are full. */
#include <stdio.h>
#include <string.h>

#include "analysis/triage/triage.h"
#include "analysis/util/fold.h"
#include "probes/common/memory.h"

enum { MOST_NOTES = 6, MOST_EVIDENCE = 8, MOST_FINDINGS = 1000 };

static void add_fault(struct model *model, int host, const char *rule, const char *text,
                      const char *advice)
{
    struct finding finding = finding_new(FINDING_DEVICE);
    finding.rule = rule;
    finding.host = host;
    for (int i = 0; i < model->findings.count; i++)
        if (finding_same_cause(&model->findings.items[i], &finding) || i == MOST_FINDINGS)
            return;
    struct buffer summary = {0};
    buffer_printf(&summary, "%s: %s", model->hosts[host].name, text);
    finding.summary = buffer_release(&summary);
    finding.advice = duplicate_text(advice);
    finding.critical = true;
    strings_add(&finding.hosts, model->hosts[host].name);
    strings_add(&finding.evidence, text);
    findings_add(&model->findings, finding);
}

/* Xids 13, 31, 43 and 45 are the application's doing, and a corrected error has done no harm. */
static bool is_a_fault(const char *message)
{
    const char *xid = strstr(message, "Xid"), *code = xid ? strstr(xid, "): ") : NULL;
    long number = code ? strtol(code + 3, NULL, 10) : 0;
    if (code)
        return number != 13 && number != 31 && number != 43 && number != 45;
    return strstr(message, "fallen off") || strstr(message, "severity=Uncorrect");
}

/* "KIND|SECONDS AGO|TEXT". What is no fault alone is evidence for the host's findings, or a note.
 */
static void take_message(struct model *model, int host, const char *said, int *notes)
{
    const char *age = strchr(said, '|'), *message = age ? strchr(age + 1, '|') : NULL,
               *name = model->hosts[host].name;
    if (!message)
        return;
    char text[400];
    snprintf(text, sizeof text, "the kernel said %s ago: %.200s",
             phrase_time(strtod(age + 1, NULL) * SECOND).text, message + 1);
    bool is_told = is_a_fault(message);
    if (is_told)
        add_fault(model, host, "kernel-log", text,
                  "drain the node, and reset or replace the device");
    for (int i = 0; !is_told && i < model->findings.count; i++) {
        struct finding *finding = &model->findings.items[i];
        if ((is_told = strings_find(&finding->hosts, name) >= 0) &&
            finding->evidence.count < MOST_EVIDENCE)
            strings_addf(&finding->evidence, "%s: %s", name, text);
    }
    if (!is_told && (*notes)++ < MOST_NOTES)
        strings_addf(&model->notes, "%s: %s", name, text);
}

/* "NAME|FREE BYTES|ALL BYTES" */
static void take_disk(struct model *model, int host, const char *disk)
{
    int length = (int)MIN(strcspn(disk, "|"), 60);
    char *end, text[200];
    double free = strtod(disk + length + (disk[length] != '\0'), &end),
           all = *end ? strtod(end + 1, NULL) : 0;
    snprintf(text, sizeof text, "%.*s is full: %sB are left of %sB", length, disk,
             phrase_number(free).text, phrase_number(all).text);
    if (free < 0.01 * all && free < 1e9)
        add_fault(model, host, "disk-full", text,
                  "make room there: checkpoints, caches and NCCL's shared memory need it");
}

static void tell_of(struct strings *list, struct strings *hosts, const char *what)
{
    struct buffer text = {0};
    fold_names(&text, hosts, 80);
    buffer_printf(&text, ": %s", what);
    if (hosts->count)
        strings_add(list, text.data);
    buffer_free(&text);
    strings_free(hosts);
}

void triage_examine_hosts(struct triage *triage, struct model *model)
{
    struct strings closed = {0}, unfinished = {0};
    for (int h = 0, notes = 0; h < model->host_count; h++) {
        const struct facts *facts = facts_of(&model->hosts[h], 0);
        for (int i = 0; facts && i < facts->keys.count; i++) {
            if (strcmp(facts->keys.items[i], "kmsg said") == 0)
                take_message(model, h, facts->values.items[i], &notes);
            else if (strcmp(facts->keys.items[i], "disk") == 0)
                take_disk(model, h, facts->values.items[i]);
        }
        if (fact_is(facts, "kmsg", "closed"))
            strings_add(&closed, model->hosts[h].name);
        if (model->hosts[h].state == HOST_UP && !fact(facts, "looked"))
            strings_add(&unfinished, model->hosts[h].name);
    }
    tell_of(&triage->beyond_sight, &closed, "the kernel's log is closed to this user: add --sudo");
    tell_of(&model->unchecked, &unfinished,
            "the deep look did not finish: a driver or a file system there may hang");
}
