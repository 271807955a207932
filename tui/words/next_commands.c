#include "tui/words/next_commands.h"

#include <string.h>

struct site {
    const struct model *model;
    const struct cluster *cluster;
    const struct cluster_settings *settings;
    struct strings *commands;
};

static int host_named(const struct model *model, const char *name)
{
    for (int h = 0; h < model->host_count; h++)
        if (strcmp(model->hosts[h].name, name) == 0)
            return h;
    return -1;
}

void next_commands_add_node(struct strings *nodes, const struct model *model, const char *name)
{
    int host = host_named(model, name);
    struct hostlist one = {0};
    if (!hostlist_add_one(&one,
                          host >= 0 && model->hosts[host].node ? model->hosts[host].node : name))
        strings_add_once(nodes, one.items[0].name);
    hostlist_free(&one);
}

/* Frees `words`. */
static void add_command(const struct site *site, struct strings *words)
{
    struct buffer line = {0};
    shell_join(&line, words);
    strings_take(site->commands, &line);
    strings_free(words);
}

PRINTF_LIKE(3) static void add_on_host(const struct site *site, int host, const char *format, ...)
{
    const struct reach *reach = site->cluster ? cluster_reach(site->cluster, host) : NULL;
    if (site->cluster && !reach)
        return;
    struct buffer command = {0}, line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&command, format, arguments);
    va_end(arguments);
    if (reach) {
        reach_spell(reach, command.data, &line);
        strings_take(site->commands, &line);
    } else { /* a recording does not tell how its hosts were reached */
        struct strings words = {0};
        strings_add(&words, "ssh");
        strings_add(&words, site->model->hosts[host].name);
        strings_add(&words, command.data);
        add_command(site, &words);
    }
    buffer_free(&command);
}

static void suggest_for_unreachable(const struct site *site, int host)
{
    const struct reach *reach = cluster_reach(site->cluster, host);
    if (!reach || !reach->ssh.direct_name) {
        add_on_host(site, host, "uptime");
        return;
    }
    struct strings words = {0};
    strings_add_words(&words, "ping -c 3");
    strings_add(&words, reach->ssh.direct_name);
    add_command(site, &words);
}

/* The name that leads to a host from here may mean nothing on its peers. */
static void suggest_for_link(const struct site *site, int from, const struct host *to)
{
    const struct host_address *chosen = to->addresses;
    for (int i = 0; i < to->address_count; i++)
        chosen = to->addresses[i].login ? &to->addresses[i] : chosen;
    if (!to->address_count)
        return;
    char address[SUBNET_TEXT];
    subnet_format(&(struct subnet){chosen->address, ADDRESS_BITS}, address);
    add_on_host(site, from, "ping -c 20 -i 0.2 %.*s", (int)strcspn(address, "/"), address);
}

static void suggest_for_rank(const struct site *site, const struct finding *finding, int host)
{
    const struct job *job = model_job(site->model, finding->job_id);
    const struct rank *rank =
        job && finding->ranks.count && finding->ranks.items[0] < job->rank_count
            ? &job->ranks[finding->ranks.items[0]]
            : NULL;
    const char *sudo = site->settings->reach.probe.sudo ? "sudo " : "";
    host = rank && rank->host >= 0 ? rank->host : host;
    if (!rank || rank->host < 0 || rank->state >= PROCESS_CLOSED)
        add_on_host(site, host, "%sdmesg -T | tail -n 50", sudo);
    else if (rank->state == PROCESS_STOPPED)
        add_on_host(site, host, "%skill -CONT %d", sudo, rank->pid);
    else if (finding->kind == FINDING_HANG)
        add_on_host(site, host, "%spy-spy dump --pid %d", sudo, rank->pid);
    else
        add_on_host(site, host, "top -H -b -n 1 -p %d", rank->pid);
}

/* The path is the job's own, which may be a container's. */
static void suggest_for_code(const struct site *site, const struct finding *finding, int host)
{
    const struct job *job = model_job(site->model, finding->job_id);
    if (!job || !finding->ranks.count || finding->ranks.items[0] >= job->rank_count ||
        *finding->where.file != '/')
        return;
    struct buffer path = {0}, quoted = {0};
    const struct rank *rank = &job->ranks[finding->ranks.items[0]];
    buffer_printf(&path, "/proc/%d/root%s", rank->pid, finding->where.file);
    shell_quote(&quoted, path.data);
    add_on_host(site, rank->host >= 0 ? rank->host : host, "sed -n %d,%dp %s",
                MAX(finding->where.line, 11) - 10, MIN(finding->where.line, 1 << 30) + 5,
                quoted.data);
    buffer_free(&path);
    buffer_free(&quoted);
}

static void suggest_check(const struct site *site)
{
    const struct roster_settings *roster = &site->settings->roster;
    struct strings words = {0};
    strings_add_words(&words, "ranktop check");
    strings_add_all(&words, &roster->lists);
    strings_add_options(&words, "--hostfile", &roster->files);
    strings_add_options(&words, "--exclude", &roster->exclusions);
    strings_add_option(&words, "--slurm", roster->slurm_job);
    strings_add_option(&words, "--kube", roster->kube.selector);
    strings_add_option(&words, "--namespace", roster->kube.namespace);
    strings_add_option(&words, "--container", roster->kube.container);
    strings_add_option(&words, "--exec", site->settings->reach.exec);
    strings_add_option(&words, "--probe-path", site->settings->reach.probe.path);
    if (site->settings->reach.probe.sudo)
        strings_add(&words, "--sudo");
    ssh_options_spell(&site->settings->reach.ssh, &(struct target){0}, &words);
    add_command(site, &words);
}

static void suggest_for_pod(const struct site *site, const struct host *pod)
{
    struct strings words = kube_command(&site->settings->roster.kube, "describe pod");
    strings_add(&words, pod->name);
    add_command(site, &words);
    strings_add_words(&words, "kubectl cordon");
    strings_add(&words, pod->node);
    add_command(site, &words);
}

static void suggest_drain(const struct site *site, const char *name, const char *reason)
{
    struct strings nodes = {0}, words = {0};
    next_commands_add_node(&nodes, site->model, name);
    for (int i = 0; i < nodes.count; i++) {
        strings_add_words(&words, "scontrol update state=drain");
        strings_addf(&words, "nodename=%s", nodes.items[i]);
        strings_addf(&words, "reason=%s", reason);
        add_command(site, &words);
    }
    strings_free(&nodes);
}

void next_commands_suggest(struct strings *commands, const struct prime_suspect *suspect,
                           const struct model *model, const struct cluster *cluster,
                           const struct cluster_settings *settings)
{
    const struct site site = {model, cluster, settings, commands};
    int host = suspect && suspect->hosts.count ? host_named(model, suspect->hosts.items[0]) : -1;
    if (host < 0 || *model->hosts[host].name == '-')
        return;
    const struct finding *finding = suspect->finding;
    int peer = suspect->hosts.count > 1 ? host_named(model, suspect->hosts.items[1]) : -1;
    if (finding && finding->kind == FINDING_CONFIG)
        suggest_check(&site);
    else if (finding && finding->clears_hosts && finding->where.function)
        suggest_for_code(&site, finding, host);
    else if (model->hosts[host].node)
        suggest_for_pod(&site, &model->hosts[host]);
    else if (!finding)
        suggest_for_unreachable(&site, host);
    else if (finding->from.count && peer >= 0)
        suggest_for_link(&site, host, &model->hosts[peer]);
    else
        suggest_for_rank(&site, finding, host);
    /* What --exec reaches may be no machine at all. */
    if ((!finding || (finding->kind != FINDING_CONFIG && !finding->clears_hosts)) &&
        !model->hosts[host].node && (!settings->reach.exec || settings->roster.slurm_job))
        suggest_drain(&site, model->hosts[host].name,
                      finding ? finding_kind_name(finding->kind) : "unreachable");
}
