#include "analysis/triage/triage.h"

#include <string.h>

#include "analysis/util/fold.h"
#include "probes/common/memory.h"

/* A refused login says nothing against the host. */
static bool is_unreachable(const struct host *host)
{
    static const char *const ours[] = {"login refused", "host key",      "only ssh", "--",
                                       "jump host ",    "configuration", "no probe"};
    for (size_t i = 0; host->error && i < COUNT_OF(ours); i++)
        if (strstr(host->error, ours[i]) && !strstr(host->error, "cannot reach"))
            return false;
    return host->state != HOST_UP && host->state != HOST_GONE;
}

static void add_unreachable(struct triage *triage, const struct model *model)
{
    struct prime_suspect suspect = {0};
    const char *error = NULL;
    int up = 0;
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        up += host->state == HOST_UP;
        if (is_unreachable(host) && !policy_mutes_host(&model->settings.policy, host->name)) {
            strings_add(&suspect.hosts, host->name);
            error = error ? error : host->error;
        }
    }
    if (!suspect.hosts.count ||
        (!up && model->host_count > 1)) { /* then it is we who are cut off */
        strings_free(&suspect.hosts);
        return;
    }
    struct buffer text = {0};
    fold_names(&text, &suspect.hosts, 120);
    buffer_printf(&text, " cannot be reached: %s", error ? error : "no answer");
    suspect.summary = buffer_release(&text);
    PUSH(triage->suspects, triage->suspect_count, suspect);
}

static void add_findings(struct triage *triage, const struct model *model, bool critical,
                         bool with_culprit)
{
    for (const struct finding *own = model->diagnosis->findings.items;
         own && own < model->diagnosis->findings.items + model->diagnosis->findings.count; own++) {
        if (!finding_counts(own) || (own->hosts.count > 0) != with_culprit ||
            (with_culprit && own->critical != critical))
            continue;
        struct prime_suspect suspect = {.finding = own, .summary = duplicate_text(own->summary)};
        for (int i = 0; i < own->hosts.count; i++)
            strings_add(&suspect.hosts, own->hosts.items[i]);
        PUSH(triage->suspects, triage->suspect_count, suspect);
    }
}

/* Most users may not read the kernel's log, or another process's stack. */
static void note_beyond_sight(struct triage *triage, const struct model *model)
{
    struct strings closed = {0};
    struct buffer text = {0};
    for (const struct host *host = model->hosts; host < model->hosts + model->host_count; host++) {
        if (fact_is(facts_of(host, 0), "kmsg", "closed"))
            strings_add(&closed, host->name);
        for (int i = 0; i < host->subject_count; i++) {
            if (fact(&host->subjects[i], "no stack")) {
                buffer_clear(&text);
                buffer_printf(&text, "Python stacks: %s", fact(&host->subjects[i], "no stack"));
                strings_add_once(&triage->beyond_sight, text.data);
            }
        }
    }
    tell_of_hosts(&triage->beyond_sight, &closed, 80,
                  "the kernel's log is closed to this user: add --sudo");
    buffer_free(&text);
}

void triage_conclude(struct triage *triage, const struct model *model)
{
    note_beyond_sight(triage, model);
    /* A host that has gone explains a hang better than anything that the others show. */
    bool hangs = model->diagnosis->findings.count &&
                 model->diagnosis->findings.items[0].kind == FINDING_HANG;
    if (hangs)
        add_unreachable(triage, model);
    add_findings(triage, model, true, true);
    if (!hangs)
        add_unreachable(triage, model);
    add_findings(triage, model, false, true);
    add_findings(triage, model, false, false);
    triage_rule_out(triage, model);
}

void triage_free(struct triage *triage)
{
    for (int i = 0; i < triage->suspect_count; i++) {
        strings_free(&triage->suspects[i].hosts);
        free(triage->suspects[i].summary);
    }
    free(triage->suspects);
    strings_free(&triage->ruled_out);
    strings_free(&triage->commands);
    strings_free(&triage->beyond_sight);
}
