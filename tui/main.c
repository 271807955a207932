#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/rules/symptoms/symptoms.h"
#include "probes/common/text.h"
#include "remote/ssh/secrets.h"
#include "remote/system/embedded.h"
#include "remote/system/loop.h"
#include "tui/command_line/command_line.h"
#include "tui/commands/commands.h"

static const struct command *const commands[] = {
    &watch_command,
    &snapshot_command,
    &triage_command,
    &check_command,
    &profile_command,
    &analyze_command,
    &compare_command,
    &replay_command,
    &run_command,
    &demo_command,
    NULL,
};

static void print_version(void)
{
    printf("ranktop " RANKTOP_VERSION "\nprobes:");
    for (const struct embedded *file = embedded_files; file->name; file++)
        if (text_starts_with(file->name, "probe/"))
            printf(" %s", strchr(file->name, '/') + 1);
    putchar('\n');
}

static void print_metrics(void)
{
    for (const struct metric *metric = metrics; metric < metrics + METRIC_COUNT; metric++)
        printf("%-28s  %-7s  %s\n", metric->name,
               metric->kind == METRIC_COUNTER ? "counter" : "gauge", metric->description);
}

static void print_causes(void)
{
    static const char *const weights[] = {
        [STANDS_ALONE] = "fault", [STANDS_UNTIMED] = "untimed", [ONLY_EXPLAINS] = "evidence"};
    for (const struct symptom_rule *rule = symptom_rules; rule->id; rule++)
        printf("%-16s  %-8s  %s\n", rule->id, weights[rule->weight], rule->advice);
}

int main(int count, char **arguments)
{
    if (getenv(SECRETS_VARIABLE) && count == 2)
        return askpass_main(getenv(SECRETS_VARIABLE), arguments[1]);
    setlocale(LC_CTYPE, ""); /* numbers are read and written the same everywhere */
    struct options options;
    struct buffer error = {0};
    const struct command *command =
        options_parse(&options, commands, arguments + (count > 0), &error);
    int code = EXIT_NOTHING_FOUND;
    if (!command)
        code = complain("%s", buffer_text(&error));
    else if (options.help)
        options_print_help(stdout, commands, command);
    else if (options.version)
        print_version();
    else if (options.completion)
        options_print_completion(stdout, commands);
    else if (options.list_metrics)
        print_metrics();
    else if (options.list_causes)
        print_causes();
    else
        code = command->run(&options);
    if (loop_has_offloaded_work()) { /* libraries must not be torn down under a stuck thread */
        fflush(NULL);
        _exit(code);
    }
    buffer_free(&error);
    options_free(&options);
    return code;
}
