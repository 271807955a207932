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
    struct strings command = kube_command(reach->ways->kube, "exec -i");
    strings_add(&command, reach->target.name);
    strings_add_option(&command, "-c", reach->ways->kube->container);
    strings_add_words(&command, "-- sh");
    struct transport *transport = transport_process(&command, transport_explain_end);
    strings_free(&command);
    buffer_printf(&transport->to_send, "%s\n", reach->ways->command);
    return transport;
}

static void spell(const struct reach *reach, const char *command, struct buffer *line)
{
    struct strings words = kube_command(reach->ways->kube, "exec");
    strings_add(&words, reach->target.name);
    strings_add_option(&words, "-c", reach->ways->kube->container);
    strings_add_words(&words, "-- sh -c");
    strings_add(&words, command);
    shell_join(line, &words);
    strings_free(&words);
}

const struct way kubectl_way = {.leads_to = is_pod, .open = run_kubectl, .spell = spell};
