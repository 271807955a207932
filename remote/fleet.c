#include "remote/fleet.h"

#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/pod_deaths.h"
#include "remote/system/http.h"

#define SEARCH_PERIOD (3 * SECOND)

/* It outlives a fleet that stops waiting for it. */
struct roster_search {
    struct roster roster;
    const struct roster_settings *settings;
    bool is_done, is_abandoned;
};

static void add_host(struct fleet *fleet, const char *label, const struct target *target,
                     bool is_named)
{
    struct session_context *context = fleet->context;
    int index = model_add_host(context->model, label);
    struct fleet_host host = {0};
    if (fleet->has_sessions)
        host.session = session_new(context, index, target, is_named);
    if (fleet->settings->kube.selector && !is_named && !fleet->stays_fixed) {
        host.output = NEW(struct pod_output, 1);
        *host.output = (struct pod_output){.model = context->model,
                                           .logs = context->logs,
                                           .host = index,
                                           .settings = fleet->settings};
    }
    exporters_add_host(fleet->exporters, index, target->name ? target->name : "localhost");
    PUSH(fleet->hosts, fleet->count, host);
}

static bool differs(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "") != 0;
}

/* `listed` is NULL for a host that the roster no longer has. */
static void update_host(struct fleet *fleet, int index, const struct target *listed)
{
    struct model *model = fleet->context->model;
    const struct host *host = &model->hosts[index];
    struct session *session = fleet->hosts[index].session;
    const struct pod *pod = listed ? listed->pod : NULL;
    const char *problem = pod ? pod->problem : NULL;
    if (pod && (differs(pod->node, host->node) || differs(pod->address, host->address) ||
                differs(pod->container, host->container)))
        model_place_host(model, index, pod->node, pod->address, pod->container);
    if (listed && !problem) {
        if (session)
            session_unshelve(session);
        else if (host->state == HOST_GONE)
            intake_host_state(model, index, HOST_CONNECTING, NULL);
    } else if (listed ? differs(problem, host->error) : host->state != HOST_GONE) {
        if (session)
            session_shelve(session);
        intake_host_state(model, index, listed ? HOST_DOWN : HOST_GONE, problem);
    }
}

static void follow_roster(struct fleet *fleet)
{
    const struct hostlist *listed = &fleet->roster.hosts;
    for (int i = 0; i < listed->count; i++) {
        const char *label = listed->items[i].label;
        if (hostlist_find(&fleet->known, label) >= 0)
            continue;
        const char *problem = hostlist_add_one(&fleet->known, label);
        if (problem) {
            buffer_printf(&fleet->roster.gap, "%s and later hosts are left out: %s", label,
                          problem);
            break;
        }
        add_host(fleet, label, &fleet->known.items[fleet->count], i < fleet->roster.named);
    }
    for (int i = 0; i < fleet->known.count; i++) {
        int at = hostlist_find(listed, fleet->known.items[i].label);
        const struct target *target = at < 0 ? NULL : &listed->items[at];
        update_host(fleet, i, target && target->pod && target->pod->is_replaced ? NULL : target);
    }
    if (!fleet->stays_fixed)
        pod_deaths_tell(fleet->context->model, listed);
}

void fleet_start(struct fleet *fleet)
{
    fleet->next_search = clock_now() + SEARCH_PERIOD;
    follow_roster(fleet);
    if (fleet->count || fleet->roster.may_change)
        return;
    char name[256] = "exec";
    if (!fleet->context->ways.settings->exec)
        gethostname(name, sizeof name - 1);
    add_host(fleet, name, &(struct target){0}, true);
}

static void search(void *context)
{
    struct roster_search *self = context;
    roster_update(&self->roster, self->settings);
}

static void end_search(void *context)
{
    struct roster_search *self = context;
    self->is_done = true;
    if (self->is_abandoned) {
        roster_free(&self->roster);
        free(self);
    }
}

/* A requeue ends our step, so Slurm's controller is left in peace while all are on it. */
static bool is_worth_searching(const struct fleet *fleet)
{
    const struct model *model = fleet->context->model;
    bool is_worth = fleet->settings->kube.selector || fleet->roster.gap.length;
    for (int i = 0; !is_worth && i < fleet->count; i++) {
        const struct session *session = fleet->hosts[i].session;
        is_worth = model->hosts[i].state != HOST_GONE &&
                   (!session || (!session->reach.is_named &&
                                 (!session->reach.way || !session->reach.way->ends_with_job ||
                                  model->hosts[i].state != HOST_UP)));
    }
    return is_worth;
}

void fleet_service(struct fleet *fleet)
{
    for (int i = 0; i < fleet->count; i++) {
        if (fleet->hosts[i].session)
            session_service(fleet->hosts[i].session);
        if (fleet->hosts[i].output)
            pod_output_service(fleet->hosts[i].output,
                               roster_pod(&fleet->roster, fleet->known.items[i].label));
    }
    ways_service();
    exporters_service(fleet->exporters);
    http_service();
    if (!fleet->roster.may_change || fleet->stays_fixed || fleet->search ||
        clock_now() < fleet->next_search || !is_worth_searching(fleet))
        return;
    fleet->search = NEW(struct roster_search, 1);
    fleet->search->settings = fleet->settings;
    roster_prepare_update(&fleet->search->roster, &fleet->roster);
    loop_offload(search, end_search, fleet->search);
}

static void abandon_search(struct fleet *fleet)
{
    fleet->search->is_abandoned = true;
    if (fleet->search->is_done)
        end_search(fleet->search);
    fleet->search = NULL;
}

void fleet_update(struct fleet *fleet)
{
    if (!fleet->search || !fleet->search->is_done)
        return;
    struct roster *found = &fleet->search->roster;
    free(fleet->trouble);
    fleet->trouble = found->error.length ? buffer_release(&found->error) : NULL;
    if (!fleet->trouble) {
        struct roster earlier = fleet->roster;
        fleet->roster = *found;
        *found = earlier;
        follow_roster(fleet);
    }
    abandon_search(fleet);
    fleet->next_search = clock_now() + SEARCH_PERIOD * (1 + fleet->count / 256);
}

void fleet_note_gaps(const struct fleet *fleet)
{
    struct strings *gaps = &fleet->context->model->outages;
    const char *gap = fleet->trouble ? fleet->trouble : buffer_text(&fleet->roster.gap);
    if (!*gap)
        return;
    strings_add(gaps, gap);
    text_copy(gaps->items[gaps->count - 1], strlen(gap) + 1, gap);
}

void fleet_stop(struct fleet *fleet)
{
    if (fleet->search)
        abandon_search(fleet);
    for (int i = 0; i < fleet->count; i++) {
        if (fleet->hosts[i].session)
            session_shelve(fleet->hosts[i].session);
        if (fleet->hosts[i].output)
            pod_output_stop(fleet->hosts[i].output);
    }
    ways_close(&fleet->context->ways);
}

void fleet_free(struct fleet *fleet)
{
    for (int i = 0; i < fleet->count; i++) {
        session_free(fleet->hosts[i].session);
        free(fleet->hosts[i].output);
    }
    exporters_close(fleet->exporters);
    http_close();
    roster_free(&fleet->roster);
    hostlist_free(&fleet->known);
    free(fleet->hosts);
    free(fleet->trouble);
}
