/*
 * pyxis does not mount the hooks' folder, and lets an image's own PYTHONPATH and LD_PRELOAD win.
 * Its --container-env would replace those and could break the job, so a shell inside adds to them.
 */
#include "tui/commands/run_pyxis.h"

#include <ctype.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/system/subprocess.h"
#include "tui/options/options.h"

#define HELP_TIME (10 * SECOND)

enum arity { ARITY_UNKNOWN, STANDS_ALONE, TAKES_NEXT_WORD };

static bool has_word(const struct strings *command, int end, const char *start)
{
    for (int i = 1; i < end; i++)
        if (text_starts_with(command->items[i], start))
            return true;
    return false;
}

static bool starts_container(const struct strings *command, int end)
{
    return has_word(command, end, "--container-image") ||
           has_word(command, end, "--container-name") || getenv("PYXIS_CONTAINER_IMAGE");
}

/* srun's help lists the site's plugins too, as "  -N, --nodes=N" or "      --pty". */
static enum arity look_up(const char *help, const char *option)
{
    struct buffer start = {0};
    buffer_printf(&start, option[1] == '-' ? " %s" : "\n  %s", option);
    enum arity arity = ARITY_UNKNOWN;
    for (const char *at = help; !arity && (at = strstr(at, start.data)); at++) {
        const char *line = memrchr(help, '\n', (size_t)(at - help) + 1);
        const char *name = line ? strstr(line, "--") : NULL;
        if (!name || name - line > (ptrdiff_t)strlen("\n  -N, "))
            continue;
        size_t length = strcspn(name, "=[ \n");
        if (option[1] != '-' || (name == at + 1 && length == strlen(option)))
            arity = name[length] == '=' ? TAKES_NEXT_WORD : STANDS_ALONE;
    }
    buffer_free(&start);
    return arity;
}

static enum arity arity_of(const char *help, const char *word)
{
    if (word[1] == '-')
        return strchr(word, '=') ? STANDS_ALONE : look_up(help, word);
    for (const char *letter = word + 1; isalpha((unsigned char)*letter); letter++) {
        enum arity arity = look_up(help, (char[]){'-', *letter, '\0'});
        if (arity != STANDS_ALONE)
            return arity && letter[1] ? STANDS_ALONE : arity;
    }
    return STANDS_ALONE;
}

/* Where the job's own command starts, or 0 where that is not certain. */
static int find_program(const struct strings *command)
{
    struct buffer help = {0}, errors = {0};
    subprocess_capture(&(struct strings){(char *[]){command->items[0], "--help"}, 2},
                       clock_now() + HELP_TIME, &help, &errors);
    int at = 1;
    while (at && at < command->count && command->items[at][0] == '-') {
        if (strcmp(command->items[at++], "--") == 0)
            break;
        bool is_before_option = at < command->count && text_starts_with(command->items[at], "--");
        enum arity arity = arity_of(buffer_text(&help), command->items[at - 1]);
        at = arity == TAKES_NEXT_WORD ? at + 1 : arity || is_before_option ? at : 0;
    }
    buffer_free(&help);
    buffer_free(&errors);
    bool has_one_program = strings_find(command, ":") < 0 &&
                           !has_word(command, at, "--multi-prog") &&
                           !has_word(command, at, "--bcast");
    return at < command->count && has_one_program ? at : 0;
}

static void write_additions(struct buffer *script, const char *variable, const char *folder)
{
    char *value = duplicate_text(getenv(variable) ? getenv(variable) : "");
    for (char *rest = value, *entry; (entry = strsep(&rest, ":"));) {
        if (!text_starts_with(entry, folder))
            continue;
        buffer_printf(script, "p=");
        shell_quote(script, entry);
        buffer_printf(script,
                      "; case :$%s: in *:\"$p\":*) ;; *) [ -e \"$p\" ] && export "
                      "%s=\"$p${%s:+:$%s}\";; esac; ",
                      variable, variable, variable, variable);
    }
    free(value);
}

void run_pyxis_adapt(struct strings *command, const char *folder)
{
    if (strcmp(basename(command->items[0]), "srun") != 0 ||
        !starts_container(command, command->count))
        return;
    int program = find_program(command);
    if (!program) {
        complain(
            "the job goes on, but may not be timed inside its container. Give srun's options as "
            "--name=value, or add --container-mounts=%s --container-env=PYTHONPATH,LD_PRELOAD, "
            "which replaces the image's own values of those",
            folder);
        return;
    }
    if (!starts_container(command, program))
        return;
    struct strings adapted = {0};
    struct buffer script = {0};
    strings_add(&adapted, command->items[0]);
    /* pyxis reads the variable only where no flag is given. */
    if (!has_word(command, program, "--container-mounts") && getenv("PYXIS_CONTAINER_MOUNTS"))
        strings_addf(&adapted, "--container-mounts=%s", getenv("PYXIS_CONTAINER_MOUNTS"));
    strings_addf(&adapted, "--container-mounts=%s:%s:nofail", folder, folder);
    write_additions(&script, "PYTHONPATH", folder);
    write_additions(&script, "LD_PRELOAD", folder);
    buffer_printf(&script, "exec \"$@\"");
    for (int i = 1; i < command->count; i++) {
        if (i == program) {
            strings_add_words(&adapted, "/bin/sh -c");
            strings_take(&adapted, &script);
            strings_add(&adapted, "sh");
        }
        strings_add(&adapted, command->items[i]);
    }
    strings_free(command);
    *command = adapted;
}
