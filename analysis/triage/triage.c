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

/* Writes `format` with each %s as the word, quoted for a shell. */
static void add_command(struct triage *triage, const char *format, const char *first,
                        const char *second)
{
    struct buffer command = {0};
    for (const char *at; (at = strstr(format, "%s")); format = at + 2, first = second) {
        buffer_printf(&command, "%.*s", (int)(at - format), format);
        shell_quote(&command, first);
    }
    buffer_printf(&command, "%s", format);
    strings_take(&triage->commands, &command);
}

static void suggest_for_rank(struct triage *triage, const struct model *model,
                             const struct finding *finding, const char *name)
{
    const struct job *job = model_job(model, finding->job_id);
    const struct rank *rank =
        job && finding->ranks.count && finding->ranks.items[0] < job->rank_count
            ? &job->ranks[finding->ranks.items[0]]
            : NULL;
    struct buffer remote = {0};
    if (rank && rank->host >= 0 && rank->state < PROCESS_CLOSED)
        buffer_printf(&remote,
                      rank->state == PROCESS_STOPPED  ? "kill -CONT %d"
                      : finding->kind == FINDING_HANG ? "py-spy dump --pid %d"
                                                      : "top -H -b -n 1 -p %d",
                      rank->pid);
    else
        buffer_printf(&remote, "dmesg -T | tail -n 50");
    add_command(triage, "ssh %s %s", rank && rank->host >= 0 ? model->hosts[rank->host].name : name,
                remote.data);
    buffer_free(&remote);
}

static void suggest(struct triage *triage, const struct model *model,
                    const struct prime_suspect *suspect)
{
    const struct finding *finding = suspect->finding;
    const char *name = suspect->hosts.items[0];
    const struct host *host = model->hosts;
    while (host < model->hosts + model->host_count - 1 && strcmp(host->name, name) != 0)
        host++;
    if (host->node) {
        add_command(triage, "kubectl describe pod %s", name, name);
        add_command(triage, "kubectl cordon %s", host->node, name);
        return;
    }
    if (!finding)
        add_command(triage, "ping -c 3 %s", name, name);
    else if (finding->from.count && suspect->hosts.count > 1)
        add_command(triage, "ssh %s ping -c 20 -i 0.2 %s", name, suspect->hosts.items[1]);
    else if (finding->kind == FINDING_CONFIG)
        strings_add(&triage->commands, "ranktop check, with the same hosts");
    else
        suggest_for_rank(triage, model, finding, name);
    if (!finding || finding->kind != FINDING_CONFIG)
        add_command(triage, "scontrol update state=drain nodename=%s reason=%s", name,
                    finding ? finding_kind_name(finding->kind) : "unreachable");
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
    if (triage->suspect_count && triage->suspects[0].hosts.count && model->host_count)
        suggest(triage, model, &triage->suspects[0]);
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
