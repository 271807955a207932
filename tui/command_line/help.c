/* --help, written from the tables of commands and options. */
#include <string.h>

#include "tui/command_line/option_table.h"

enum { USAGE_WIDTH = 24 };

static void print_usage(FILE *out, const struct command *command)
{
    char usage[64];
    snprintf(usage, sizeof usage, "%s%s%s", command->name, *command->name ? " " : "",
             command->operands);
    fprintf(out, "  ranktop %-24s %s\n", usage, command->summary);
}

static void print_options(FILE *out, const struct command *command)
{
    const char *heading = NULL;
    for (const struct option *option = option_table; option->name; option++) {
        heading = option->heading ? option->heading : heading;
        if (!(option->commands & command->bit))
            continue;
        if (heading)
            fprintf(out, "\n%s:\n", heading);
        heading = NULL;
        char usage[96];
        snprintf(usage, sizeof usage, "%s %s", option->name, option_value(option));
        if (strlen(usage) > USAGE_WIDTH)
            fprintf(out, "  %s\n  %*s %s", usage, USAGE_WIDTH, "", option->help);
        else
            fprintf(out, "  %-*s %s", USAGE_WIDTH, usage, option->help);
        if (option->preset)
            fprintf(out, " (%s)", option->preset);
        fputc('\n', out);
    }
}

void options_print_help(FILE *out, const struct command *const *commands,
                        const struct command *chosen)
{
    if (!*chosen->name)
        fputs("ranktop tells how fast a distributed training job runs, and what holds it back.\n\n",
              out);
    for (; *commands; commands++)
        if (*commands == chosen || !*chosen->name)
            print_usage(out, *commands);
    if (strstr(chosen->operands, "HOST"))
        fputs("\nHOST is [user@]name[:port], a list such as node[01-16,20],login2, or @cluster.\n"
              "With none, it is the Slurm allocation that ranktop runs in, or this machine.\n",
              out);
    if (chosen->example)
        fprintf(out, "\nExample:\n  ranktop %s\n", chosen->example);
    print_options(out, chosen);
    if (chosen->bit != FOR_RUN)
        fputs("\nExit status: 0 nothing found, 1 findings, 2 bad usage or input,\n"
              "3 no findings but something could not be seen.\n",
              out);
    fprintf(out, "\nMore: man %s\n", chosen->page ? chosen->page : "ranktop");
}
