/* Bash's completion, written from the tables of commands and options. */
#include "tui/command_line/option_table.h"

static void print_values(FILE *out)
{
    fputs("    case $3 in\n", out);
    for (const struct option *option = option_table; option->name; option++) {
        if (option->type != OPTION_CHOICE)
            continue;
        fprintf(out, "    %s) words='", option->name);
        for (const char *at = option_value(option); *at; at++)
            fputc(*at == '|' ? ' ' : *at, out);
        fputs("' ;;\n", out);
    }
    fputs("    esac\n", out);
}

static void print_options(FILE *out, const struct command *command)
{
    fprintf(out, "    %s) words='", *command->name ? command->name : "*");
    for (const struct option *option = option_table; option->name; option++)
        if (option->commands & command->bit)
            fprintf(out, "%s ", option->name);
    fputs("' ;;\n", out);
}

void options_print_completion(FILE *out, const struct command *const *commands)
{
    fputs("# shellcheck shell=bash\n_ranktop() {\n    local words=''\n    [ \"$COMP_CWORD\" != 1 ] "
          "|| words='",
          out);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(out, "%s ", (*command)->name);
    fputs("'\n    [[ $2 != -* ]] || case ${COMP_WORDS[1]} in\n", out);
    for (int is_default = 0; is_default < 2; is_default++)
        for (const struct command *const *command = commands; *command; command++)
            if (((*command)->name[0] == 0) == is_default)
                print_options(out, *command);
    fputs("    esac\n", out);
    print_values(out);
    fputs("    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
          "complete -o default -F _ranktop ranktop\n",
          out);
}
