/* Starts a rule's draft of a finding, and names its culprits. */
#include "analysis/rules/rule.h"

#include <signal.h>

#include "probes/common/memory.h"

struct finding finding_in(const struct job *job, enum finding_kind kind)
{
    struct finding finding = finding_new(kind);
    finding.job_id = job ? job->id : 0;
    finding.job = job ? duplicate_text(job->name) : NULL;
    return finding;
}

struct finding finding_of_life(const struct life *life, enum finding_kind kind)
{
    struct finding finding = finding_new(kind);
    finding.job_id = life->job_id;
    finding.job = duplicate_text(life->name);
    return finding;
}

struct finding finding_on(const struct channel *channel, enum finding_kind kind)
{
    struct finding finding = finding_in(channel->job, kind);
    const struct window *window = &channel->window;
    finding.channel_id = channel->id;
    finding.channel = duplicate_text(channel->name);
    finding.since = window->end > window->span ? window->end - window->span : 0;
    return finding;
}

static void collect(const struct channel *channel, const struct ids *members, struct ids *ranks,
                    struct strings *hosts)
{
    for (int k = 0; k < members->count; k++) {
        ids_add(ranks, channel->ranks[members->items[k]]);
        const char *host = topology_name_of(&channel->topology, members->items[k]);
        if (host)
            strings_add_once(hosts, host);
    }
}

void finding_blame(struct finding *finding, struct ids *ranks, const struct channel *channel,
                   const struct ids *members)
{
    collect(channel, members, ranks, &finding->hosts);
}

static bool is_whole_host(const struct topology *topology, const struct ids *members)
{
    return members->count > 1 && topology->host_count > 1 &&
           ids_equal(members, &topology->members[topology->host_of[members->items[0]]]);
}

void describe_members(struct buffer *out, const struct channel *channel, const struct ids *members)
{
    struct ids ranks = {0};
    struct strings hosts = {0};
    collect(channel, members, &ranks, &hosts);
    ids_describe(out, channel->noun, &ranks);
    bool whole = !channel->benchmark && is_whole_host(&channel->topology, members);
    if (hosts.count) {
        buffer_printf(out, " (%s", whole ? "all of " : "");
        strings_describe(out, &hosts);
        buffer_printf(out, ")");
    } else if (whole) {
        buffer_printf(out, " (one whole host)");
    }
    ids_free(&ranks);
    strings_free(&hosts);
}

const char *job_host_of(const struct model *model, const struct job *job, int rank)
{
    if (rank < job->rank_count && job->ranks[rank].host >= 0)
        return model->hosts[job->ranks[rank].host].name;
    for (int i = 0; i < job->log.message_count; i++)
        if (job->log.messages[i].rank == rank && job->log.messages[i].host)
            return job->log.messages[i].host;
    return NULL;
}

static const char *signal_name(int number)
{
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGILL] = "SIGILL",
        [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV", [SIGTERM] = "SIGTERM"};
    return number < (int)COUNT_OF(names) && names[number] ? names[number] : "a signal";
}

void describe_exit(struct buffer *out, int code)
{
    if (code < 0)
        buffer_printf(out, "%s %s", code == -SIGKILL ? "was killed by" : "died of",
                      signal_name(-code));
    else
        buffer_printf(out, "exited with code %d", code);
}

const char *advice_for_exit(int code)
{
    return code == -SIGKILL ? "that is most often for lack of memory: look for 'Killed process' in "
                              "that host's dmesg"
           : code == -SIGBUS ? "see whether /dev/shm or a disk under a mapped file is full"
           : code < 0        ? meaning_crash.advice
                             : "look in its code for what exits without a message";
}
