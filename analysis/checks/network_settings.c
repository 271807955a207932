/*
 * The variables that choose a job's network, against what each host has. A running rank is judged
 * by its own variables and its own view. A job to come has the script's, else those of the shell
 * that asks and of the login. Either falls back on nccl.conf. What a program sets from within is
 * not seen.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/checks/checks.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

/* As NCCL reads one: [^][=]NAME[:PORT],... Without the '=', each name is a prefix. */
struct name_list {
    bool excludes, is_exact;
    struct strings names;
};

static struct name_list name_list_read(const char *text)
{
    struct name_list list = {.excludes = *text == '^'};
    text += list.excludes;
    list.is_exact = *text == '=';
    char *copy = duplicate_text(text + list.is_exact), *rest = copy;
    for (char *name; (name = strsep(&rest, ","));)
        if (*name)
            strings_add(&list.names, name);
    free(copy);
    return list;
}

/* `real` is an interface, or an adapter and its port. */
static bool name_matches(const char *name, bool is_exact, const char *real)
{
    size_t length = strcspn(name, ":");
    const char *port = strchr(real, ':');
    if (strncmp(name, real, length) != 0 || (is_exact && length != strcspn(real, ":")))
        return false;
    return !port || !name[length] || strchr(":", name[length + 1]) ||
           strtol(name + length + 1, NULL, 10) == strtol(port + 1, NULL, 10);
}

struct choice {
    struct strings chosen, unmatched;
};

static struct choice choose(const struct name_list *list, const struct strings *real)
{
    struct choice choice = {0};
    bool *is_named = NEW(bool, (size_t)real->count + 1);
    for (int n = 0; n < list->names.count; n++) {
        bool matches = false;
        for (int i = 0; i < real->count; i++)
            if (name_matches(list->names.items[n], list->is_exact, real->items[i]))
                matches = is_named[i] = true;
        if (!matches && !list->excludes)
            strings_add(&choice.unmatched, list->names.items[n]);
    }
    for (int i = 0; i < real->count; i++)
        if (is_named[i] != list->excludes || !list->names.count)
            strings_add(&choice.chosen, real->items[i]);
    free(is_named);
    return choice;
}

static bool is_running(const struct checking *checking)
{
    return checking->process && checking->process != checking->plan->variables;
}

/* NULL where it is unset or empty. */
static const char *value_of(struct checking *checking, const char *key)
{
    char in_file[64];
    const char *value = variable_of(checking, checking->process, key);
    snprintf(in_file, sizeof in_file, "conf %s", key + 1);
    if (!value && !is_running(checking))
        value = fact(checking->plan->shell, key);
    if (!value && !is_running(checking))
        value = fact(checking->of_host, key);
    if (!value)
        value = fact(is_running(checking) ? checking->process : checking->of_host, in_file);
    return value && *value ? value : NULL;
}

/* `if_partly` is the result where some of its names match and others do not. */
static void judge_list(struct checking *checking, const char *key, struct name_list list,
                       const struct strings *real, enum result if_partly)
{
    const char *value = value_of(checking, key);
    struct choice choice = choose(&list, real);
    struct buffer text = {0};
    if (!choice.chosen.count || choice.unmatched.count) {
        buffer_printf(&text, choice.chosen.count ? "names " : "matches nothing");
        strings_describe(&text, choice.chosen.count ? &choice.unmatched : &choice.chosen);
        buffer_printf(&text, "%s; active here: %s", choice.chosen.count ? ", absent or down" : "",
                      real->count ? "" : "none");
        strings_describe(&text, real);
    } else {
        buffer_printf(&text, "gives ");
        strings_describe(&text, &choice.chosen);
    }
    judge(checking,
          !choice.chosen.count     ? RESULT_FAIL
          : choice.unmatched.count ? if_partly
                                   : RESULT_PASS,
          "%s=%.200s %s", key + 1, value, text.data);
    buffer_free(&text);
    strings_free(&choice.chosen);
    strings_free(&choice.unmatched);
    strings_free(&list.names);
}

static struct strings interfaces_of(const struct checking *checking)
{
    const struct facts *view =
        fact(checking->process, "interfaces") ? checking->process : checking->of_host;
    struct strings names = {0};
    for (int i = 0; i < view->keys.count; i++)
        if (strcmp(view->keys.items[i], "interfaces") == 0)
            strings_add_words(&names, view->values.items[i]);
    return names;
}

static bool has_part(const struct host *host, enum part_kind kind)
{
    for (int i = 0; i < host->part_count; i++)
        if (host->parts[i]->kind == kind)
            return true;
    return false;
}

void check_interface_names(struct checking *checking)
{
    static const char *const keys[] = {"$NCCL_SOCKET_IFNAME", "$HCCL_SOCKET_IFNAME",
                                       "$GLOO_SOCKET_IFNAME"};
    const struct host *host = &checking->model->hosts[checking->host];
    struct strings real = interfaces_of(checking);
    bool is_said = false;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct checking own = *checking;
        const char *value = value_of(&own, keys[i]);
        bool is_gloos = strstr(keys[i], "GLOO"), is_hccls = strstr(keys[i], "HCCL");
        is_said |= value || own.unknown;
        if (own.unknown || (value && !real.count))
            judge(&own, RESULT_UNSEEN, "its interfaces were not read");
        else if (value && is_hccls && !has_part(host, PART_NPU))
            judge(&own, RESULT_BEYOND_SIGHT, "this host has no NPU: name the job's hosts");
        else if (value) {
            /* Gloo needs each one whole. NCCL takes any, and one list may serve several sites. */
            struct name_list list = name_list_read(value);
            list.is_exact |= is_gloos;
            judge_list(&own, keys[i], list, &real, is_gloos ? RESULT_FAIL : RESULT_ADVICE);
        }
    }
    if (!is_said && !checking->process && has_part(host, PART_GPU))
        judge(checking, RESULT_BEYOND_SIGHT,
              "the variables of a job to come are not known: give its script to --env-file");
    strings_free(&real);
}

/* Those that NCCL's own verbs code would take, which leaves out EFA's. */
static struct strings active_ports(const struct checking *checking)
{
    const struct host *host = &checking->model->hosts[checking->host];
    struct strings names = {0};
    for (int i = 0; i < host->part_count; i++) {
        const struct part *port = host->parts[i];
        const char *name = part_label(port, LABEL_NAME);
        char key[96];
        snprintf(key, sizeof key, "link layer of %.*s", (int)MIN(strcspn(name, ":"), 64), name);
        if (port->kind == PART_RDMA_PORT && part_value(port, METRIC_UP) == 1 &&
            !fact_is(checking->of_host, key, "Unknown"))
            strings_add(&names, name);
    }
    return names;
}

static const struct part *running_process(const struct checking *checking)
{
    return is_running(checking)
               ? part_find(checking->model, checking->host, PART_PROCESS, checking->process->pid)
               : NULL;
}

/* A job within one host never uses its ports. */
static bool may_span_hosts(const struct checking *checking)
{
    const struct part *process = running_process(checking);
    const struct job *job = process ? process->job : NULL;
    for (int r = 0; job && r < job->rank_count; r++)
        if (job->ranks[r].host != checking->host)
            return true;
    return !is_running(checking);
}

/* The variable that turns NCCL's verbs off, or NULL. */
static const char *turns_rdma_off(struct checking *checking)
{
    const char *is_disabled = value_of(checking, "$NCCL_IB_DISABLE"),
               *network = value_of(checking, "$NCCL_NET");
    return network && strcasecmp(network, "Socket") == 0 ? "$NCCL_NET"
           : is_disabled && strtol(is_disabled, NULL, 0) ? "$NCCL_IB_DISABLE"
                                                         : NULL;
}

void check_adapter_names(struct checking *checking)
{
    const char *value = value_of(checking, "$NCCL_IB_HCA");
    if (!(value || checking->unknown) || !may_span_hosts(checking) || turns_rdma_off(checking))
        return;
    struct strings real = active_ports(checking);
    if (!value)
        judge(checking, RESULT_UNSEEN, "NCCL_IB_HCA is not known");
    else if (real.count || *value != '^')
        judge_list(checking, "$NCCL_IB_HCA", name_list_read(value), &real, RESULT_FAIL);
    strings_free(&real);
}

void check_rdma_is_on(struct checking *checking)
{
    const struct part *process = running_process(checking);
    struct strings real = active_ports(checking);
    int ports = real.count;
    strings_free(&real);
    if (!ports || !may_span_hosts(checking))
        return;
    const char *key = turns_rdma_off(checking), *plugin = value_of(checking, "$NCCL_NET_PLUGIN");
    if (key && strcmp(key, "$NCCL_NET") != 0 && plugin && strcmp(plugin, "none") != 0)
        judge(checking, RESULT_BEYOND_SIGHT, "NCCL leaves the network to the plugin %s", plugin);
    else if (key)
        judge(checking, RESULT_FAIL, "%s=%s turns RDMA off, on a host with %d active %s", key + 1,
              value_of(checking, key), ports, ports == 1 ? "port" : "ports");
    else if (process && process->device && process->device->kind == PART_GPU &&
             fact_is(checking->process, "verbs", "absent"))
        judge(checking, RESULT_FAIL,
              "the ranks of job %s have no /dev/infiniband, so they fall back on sockets",
              process->job->name);
    else if (checking->process)
        judge(checking, RESULT_PASS, "no variable turns RDMA off");
}
