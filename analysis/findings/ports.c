/* A bad port makes its rank late, and may slow its host's pings too. All that is one finding. */
#include "analysis/model/ports.h"

#include "analysis/findings/diagnosis.h"
#include "probes/common/memory.h"

enum { MOST_EVIDENCE = 6 };

static struct ids ranks_on(const struct model *model, const struct ids *ports, int job_id)
{
    struct ids ranks = {0};
    for (int i = 0; i < ports->count; i++) {
        const struct port *port = port_find(model, ports->items[i]);
        const struct host *host = &model->hosts[port->host];
        const struct part *own = port_part(model, port);
        for (int p = 0; own && p < host->part_count; p++) {
            const struct part *process = host->parts[p];
            const struct job *job = model_job(model, job_id);
            if (process->kind == PART_PROCESS && process->port == own && job && process->job == job)
                ids_add(&ranks, process->rank);
        }
    }
    return ranks;
}

static bool are_among(const struct ids *some, const struct ids *all)
{
    for (int i = 0; i < some->count; i++)
        if (!ids_contain(all, some->items[i]))
            return false;
    return some->count;
}

/* A bad pair explains only what is slow between its two ends. */
static bool explains(const struct model *model, const struct finding *link, const struct ids *ports,
                     const struct finding *other)
{
    if (other->ports.count || other->kind > FINDING_COMM_SLOW ||
        (link->job_id && other->job_id && link->job_id != other->job_id))
        return false;
    struct ids ends = other->job_id ? ranks_on(model, ports, other->job_id) : (struct ids){0};
    for (int i = 0; !other->job_id && i < ports->count; i++)
        ids_add(&ends, ports->items[i] / HOST_PORTS);
    bool from = are_among(&other->from, &ends), to = are_among(&other->to, &ends);
    bool is_explained =
        link->both_ways ? from && to : from || to || are_among(&other->ranks, &ends);
    ids_free(&ends);
    return is_explained;
}

/* The port is still what it names, and the job says what that costs. */
static void take_over(struct finding *link, struct finding *other)
{
    if (link->evidence.count < MOST_EVIDENCE)
        strings_addf(&link->evidence, "also on %s: %s", other->channel ? other->channel : "the job",
                     other->summary);
    if (!other->job_id)
        return;
    if (!link->job_id) {
        link->job_id = other->job_id;
        link->job = duplicate_text(other->job ? other->job : "");
        link->from.count = link->to.count = 0; /* they were hosts */
        ids_add_all(&link->from, &other->from);
        ids_add_all(&link->to, &other->to);
    }
    ids_add_all(&link->ranks, &other->ranks);
    link->share = fmax(link->share, other->share);
    link->critical |= other->critical;
}

static void tell_whom_it_serves(const struct model *model, struct finding *link,
                                const struct ids *ports)
{
    for (int j = 0; j < model->job_count && link->evidence.count < MOST_EVIDENCE; j++) {
        struct ids ranks = ranks_on(model, ports, model->jobs[j]->id);
        struct buffer text = {0};
        if (ranks.count) {
            buffer_printf(&text, "%s ", ports->count > 1 ? "they serve" : "it serves");
            ids_describe(&text, "rank", &ranks);
            buffer_printf(&text, " of job %s", model->jobs[j]->name);
            strings_take(&link->evidence, &text);
        }
        ids_free(&ranks);
    }
}

/* Ping sees a slow IP path that the job's own sockets show too. */
static bool is_its_echo(const struct model *model, const struct finding *link,
                        const struct finding *ping)
{
    const struct job *job = model_job(model, link->job_id);
    if (!job || !job->sockets || link->channel_id != job->sockets->id ||
        link->kind != FINDING_COMM_SLOW || ping->kind != FINDING_COMM_SLOW || ping->job_id ||
        ping->ports.count || !ping->hosts.count)
        return false;
    for (int i = 0; i < ping->hosts.count; i++)
        if (strings_find(&link->hosts, ping->hosts.items[i]) < 0)
            return false;
    return ping->hosts.count == link->hosts.count;
}

void ports_explain(const struct model *model, struct findings *findings)
{
    bool *is_taken = NEW(bool, (size_t)findings->count);
    for (int i = 0; i < findings->count; i++) {
        struct finding *link = &findings->items[i];
        struct ids ports = ports_named(model, link);
        tell_whom_it_serves(model, link, &ports);
        for (int k = 0; link->kind == FINDING_COMM_SLOW && !is_taken[i] && k < findings->count;
             k++) {
            if (!is_taken[k] && (ports.count ? explains(model, link, &ports, &findings->items[k])
                                             : is_its_echo(model, link, &findings->items[k]))) {
                take_over(link, &findings->items[k]);
                is_taken[k] = true;
            }
        }
        ids_free(&ports);
    }
    int kept = 0;
    for (int i = 0; i < findings->count; i++)
        if (is_taken[i])
            finding_free(&findings->items[i]);
        else
            findings->items[kept++] = findings->items[i];
    findings->count = kept;
    free(is_taken);
}
