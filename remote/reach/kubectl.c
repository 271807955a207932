/* A pod, through kubectl exec. */
#include "remote/reach/reach.h"

static bool is_pod(const struct reach *reach)
{
    return reach->ways->kube->selector && !reach->is_named;
}

static struct transport *run_kubectl(struct reach *reach)
{
    if (!gate_enter(&reach->place, GATE_PROGRAM))
        return NULL;
    struct strings command = kube_command(reach->ways->kube, "exec -i", reach->target.name);
    strings_add_words(&command, "-- sh");
    struct transport *transport = transport_process(&command, transport_explain_end);
    strings_free(&command);
    buffer_printf(&transport->to_send, "%s\n", reach->ways->command);
    return transport;
}

const struct way kubectl_way = {.leads_to = is_pod, .open = run_kubectl};
