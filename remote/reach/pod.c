/* A pod, through the API server. Where that is refused, kubectl has one try. */
#include "remote/kube/api.h"
#include "remote/reach/reach.h"

static bool is_pod(const struct reach *reach)
{
    return reach->ways->kube->selector && !reach->is_named;
}

static struct transport *run_kubectl(const struct reach *reach, const struct pod *pod)
{
    struct strings command = kube_pod_command(reach->ways->kube, "exec -i", pod);
    strings_add_words(&command, "-- sh");
    struct transport *transport = transport_process(&command, transport_explain_end);
    strings_free(&command);
    return transport;
}

static struct transport *open_shell(struct reach *reach)
{
    const struct pod *pod = roster_pod(reach->ways->roster, reach->target.label);
    int64_t timeout = reach->ways->settings->ssh.timeout;
    bool by_kubectl = reach->detour.failures;
    if (!pod || (!by_kubectl && kube_api_access(pod, timeout) == KUBE_AWAITED) ||
        !gate_enter(&reach->place, GATE_PROGRAM))
        return NULL;
    struct transport *transport = by_kubectl ? run_kubectl(reach, pod) : kube_exec(pod, timeout);
    if (transport)
        buffer_printf(&transport->to_send, "%s\n", reach->ways->command);
    else
        gate_leave(&reach->place);
    return transport;
}

static bool take_detour(struct reach *reach, struct transport *transport)
{
    reach->detour.failures = transport->failure == FAILURE_NEEDS_PROGRAM;
    return reach->detour.failures;
}

static void spell(const struct reach *reach, const char *command, struct buffer *line)
{
    const struct pod *pod = roster_pod(reach->ways->roster, reach->target.label);
    struct strings words = kube_pod_command(reach->ways->kube, "exec",
                                            pod ? pod : &(struct pod){.name = reach->target.name});
    strings_add_words(&words, "-- sh -c");
    strings_add(&words, command);
    shell_join(line, &words);
    strings_free(&words);
}

const struct way pod_way = {
    .leads_to = is_pod,
    .open = open_shell,
    .spell = spell,
    .note_failure = take_detour,
    .close = kube_api_close,
};
