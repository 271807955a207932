#include <string.h>
#include <unistd.h>

#include "analysis/checks/checks.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/settings.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/plans/plan_files.h"
#include "tui/commands/check_links.h"
#include "tui/commands/commands.h"
#include "tui/commands/monitor.h"
#include "tui/report/output.h"

enum { MOST_TABLES = 32 };
#define TASK_PATIENCE (45 * SECOND)

static int list_rules(void)
{
    for (const struct check_rule *rule = check_rules; rule->id; rule++) {
        struct buffer products = {0};
        products_describe(&products, rule->products);
        buffer_printf(&products, "%s",
                      rule->only_advises              ? "; advice"
                      : rule->check == cannot_be_seen ? "; cannot be seen"
                                                      : "");
        printf("%-12s  %-24s  %s.  Fix: %s.\n", rule->id, products.data, rule->demand, rule->fix);
        buffer_free(&products);
    }
    return EXIT_NOTHING_FOUND;
}

static void take_table(void *text, int host, const struct file_piece *piece)
{
    (void)host;
    if (((struct buffer *)text)->length <= LIMIT_RECORD_BYTES)
        buffer_append(text, piece->bytes.at, cursor_left(&piece->bytes));
}

static void fetch_table(struct monitor *monitor, int host, const struct facts *process,
                        struct layouts *layouts)
{
    struct buffer text = {0}, request = {0}, error = {0};
    const char *name = fact(process, "$RANK_TABLE_FILE");
    char *own_name = duplicate_text(name ? name : "the rank table"); /* new facts move the old */
    buffer_put_uint(&request, (uint64_t)process->pid);
    cluster_receive_files(monitor->cluster, take_table, &text);
    cluster_start_task(monitor->cluster, host, TASK_RANK_TABLE, &request);
    monitor_wait_for_tasks(monitor, TASK_PATIENCE);
    cluster_receive_files(monitor->cluster, NULL, NULL);
    if (!read_rank_table(own_name, buffer_text(&text), layouts, &error))
        strings_addf(&monitor->model.gaps, "%s: %s", monitor->model.hosts[host].name, error.data);
    buffer_free(&text);
    buffer_free(&request);
    buffer_free(&error);
    free(own_name);
}

/* Each different table of the running jobs is fetched once. */
static void fetch_tables(struct monitor *monitor, struct layouts *layouts)
{
    struct strings hashes = {0};
    for (int h = 0; h < monitor->model.host_count; h++) {
        const struct host *host = &monitor->model.hosts[h];
        for (int i = 0; i < host->subject_count && hashes.count < MOST_TABLES; i++) {
            const char *hash = fact(&host->subjects[i], "rank table");
            if (hash && strings_find(&hashes, hash) < 0) {
                strings_add(&hashes, hash);
                fetch_table(monitor, h, &host->subjects[i], layouts);
            }
        }
    }
    if (hashes.count == MOST_TABLES)
        strings_add(&monitor->model.gaps, "only 32 rank tables were read, which is the limit");
    strings_free(&hashes);
}

static void ping_fabric(struct monitor *monitor)
{
    for (int h = 0; h < monitor->model.host_count; h++) {
        struct buffer request = {0};
        fabric_plan(&monitor->model, h, &request);
        cluster_start_task(monitor->cluster, h, TASK_FABRIC, &request);
        buffer_free(&request);
    }
    monitor_wait_for_tasks(monitor, TASK_PATIENCE);
}

static bool has_judged(const struct verdicts *verdicts)
{
    for (int i = 0; i < verdicts->count; i++)
        if (verdicts->items[i].result != RESULT_BEYOND_SIGHT)
            return true;
    return false;
}

static void check_rules_on(struct monitor *monitor, struct plan *plan, const struct strings *unread)
{
    fetch_tables(monitor, &plan->layouts);
    if (plan->pings_fabric)
        ping_fabric(monitor);
    for (int i = 0; i < unread->count; i++)
        strings_add(&monitor->model.gaps, unread->items[i]);
    checks_run(&monitor->model, plan);
    if (!has_judged(&monitor->model.verdicts))
        strings_add(&monitor->model.gaps, "no rule applies: name several hosts, or give --devices, "
                                          "--env-file or --ranktable");
}

static int check_hosts(struct options *options, struct plan *plan, const struct strings *unread)
{
    struct monitor monitor;
    struct output output;
    if (!output_open(&output, options) || !monitor_inspect(&monitor, options)) {
        output_close(&output);
        return EXIT_BAD_INPUT;
    }
    if (!options->check.links) {
        check_rules_on(&monitor, plan, unread);
    } else if (!check_links(&monitor, options)) {
        output_close(&output);
        return monitor_close(&monitor, EXIT_BAD_INPUT);
    }
    engine_finish(&monitor.model);
    int code = output_report(&output, &monitor.model, NULL);
    output_close(&output);
    return monitor_close(&monitor, code);
}

static struct facts read_shell(void)
{
    struct facts shell = {0};
    for (char **variable = environ; *variable; variable++) {
        struct buffer key = {0};
        size_t length = strcspn(*variable, "=");
        buffer_printf(&key, "$%.*s", (int)length, *variable);
        if ((*variable)[length] && setting_chooses_network(*variable))
            facts_add(&shell, key.data, *variable + length + 1);
        buffer_free(&key);
    }
    return shell;
}

static int run_check(struct options *options)
{
    if (options->list)
        return list_rules();
    if (!options->check.links && (options->check.all_pairs || options->check.force))
        return complain("--all-pairs and --force are for the test of links: add --links");
    if (options->check.links &&
        (options->check.fabric || options->check.variables_file || options->check.rank_table))
        return complain("--links only loads the links: run check again without it for the rest");
    struct facts variables = {0}, shell = read_shell();
    struct strings unread = {0};
    struct buffer error = {0};
    struct plan plan = {.variables = options->check.variables_file ? &variables : NULL,
                        .shell = &shell,
                        .asks_fitness = true,
                        .least_devices = options->check.devices,
                        .least_ports = options->check.ports,
                        .product = (enum product)options->product,
                        .pings_fabric = options->check.fabric,
                        .is_json_object = json_is_object};
    bool is_read = (!plan.variables || read_variables_file(options->check.variables_file,
                                                           &variables, &unread, &error)) &&
                   (!options->check.rank_table ||
                    read_rank_table(options->check.rank_table, NULL, &plan.layouts, &error));
    int code = is_read ? check_hosts(options, &plan, &unread) : complain("%s", error.data);
    layouts_free(&plan.layouts);
    facts_free(&variables);
    facts_free(&shell);
    strings_free(&unread);
    buffer_free(&error);
    return code;
}

const struct command check_command = {
    .name = "check",
    .bit = FOR_CHECK,
    .operands = "[HOST...]",
    .summary = "test the hosts against rules and each other",
    .example = "check 'node[01-16]'",
    .page = "ranktop-check",
    .run = run_check,
};
