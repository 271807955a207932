/* Assignments as a shell would read them. What only running the script could tell is left out. */
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/settings.h"
#include "probes/common/text.h"
#include "remote/readers/input/input.h"
#include "remote/readers/plans/plan_files.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
enum { MOST_VARIABLES = 4096 };

struct script {
    struct input input;
    const char *at;
    struct facts known;      /* every variable so far, by its bare name */
    struct strings computed; /* those that take a command or the outside to know */
    struct buffer value;
    bool is_computed;
};

static bool next_line(struct script *script)
{
    const char *line = input_line(&script->input);
    script->at = line ? line : "";
    return line;
}

/* After a '$': $NAME, ${NAME} and ${NAME:-default} of what the file itself has set. */
static void read_expansion(struct script *script)
{
    bool is_braced = *script->at == '{';
    const char *start = script->at + is_braced, *end = start + strspn(start, NAME_CHARACTERS);
    char *name = strndup(start, (size_t)(end - start));
    const char *value =
        strings_find(&script->computed, name) < 0 ? fact(&script->known, name) : NULL;
    size_t rest = is_braced ? strcspn(end, "}") : 0;
    if (value && (!rest || text_starts_with(end, ":-")))
        buffer_printf(&script->value, "%s", value);
    else if (is_braced && text_starts_with(end, ":-") && !memchr(end, '$', rest))
        buffer_append(&script->value, end + 2, rest - 2);
    else
        script->is_computed = true;
    script->at = end + rest + (is_braced && end[rest]);
    for (int depth = 0; !*name && *script->at && (depth || *script->at == '('); script->at++)
        depth += (*script->at == '(') - (*script->at == ')');
    free(name);
}

static void read_word(struct script *script)
{
    long first_line = script->input.lines.number;
    buffer_clear(&script->value);
    script->is_computed = false;
    for (char quote = 0; quote || (*script->at && !strchr(" \t;&|", *script->at));) {
        char next = *script->at++;
        if (script->value.length >= FACT_BYTES) {
            script->value.data[script->value.length = 0] = '\0';
            script->is_computed = true;
        }
        if (!next || (next == '\\' && quote != '\'' && !*script->at)) {
            buffer_printf(&script->value, "%s", next ? "" : " ");
            if (!next_line(script)) {
                if (quote)
                    input_fail(&script->input, first_line, "a quote is never closed");
                return;
            }
        } else if (next == quote || (!quote && strchr("'\"`", next))) {
            script->is_computed |= next == '`';
            quote = (char)(quote ? 0 : next);
        } else if (next == '\\' && quote != '\'' && (!quote || strchr("\"\\$`", *script->at))) {
            buffer_append(&script->value, script->at++, 1);
        } else if (next == '$' && quote != '\'') {
            read_expansion(script);
        } else {
            buffer_append(&script->value, &next, 1);
        }
    }
}

static void forget(struct strings *names, const char *name)
{
    for (int at; (at = strings_find(names, name)) >= 0;)
        names->items[at][0] = '\0';
}

/* dotenv allows blanks around the '=', and JSON without quotes around it. */
static void read_assignment(struct script *script, size_t length)
{
    char *name = strndup(script->at, length);
    bool is_spaced = script->at[length] != '=';
    script->at = strchr(script->at, '=') + 1;
    script->at += is_spaced ? strspn(script->at, " \t") : 0;
    if (*script->at == '{') {
        buffer_clear(&script->value);
        buffer_printf(&script->value, "%.*s", FACT_BYTES, script->at);
        script->is_computed = false;
        script->at = "";
    } else {
        read_word(script);
    }
    forget(&script->computed, name);
    if (script->is_computed)
        strings_add(&script->computed, name);
    facts_add(&script->known, name, buffer_text(&script->value));
    if (script->known.keys.count > MOST_VARIABLES)
        input_fail(&script->input, script->input.lines.number,
                   "it is over the limit of 4096 variables");
    free(name);
}

static bool skip_word(struct script *script, const char *word)
{
    bool is_there = text_starts_with(script->at, word) && strspn(script->at + strlen(word), " \t");
    script->at += is_there ? strlen(word) : 0;
    return is_there;
}

/* A command ends the reading of its line, since its words may only look like assignments. */
static void read_line(struct script *script)
{
    for (bool unsets = false, exports = false;
         *(script->at += strspn(script->at, " \t")) && !script->input.error->length;) {
        size_t length = strspn(script->at, NAME_CHARACTERS);
        if (strchr(";&", *script->at)) {
            unsets = exports = false;
            script->at++;
        } else if (skip_word(script, "export") || skip_word(script, "declare -x") ||
                   skip_word(script, "env")) {
            exports = true;
        } else if (skip_word(script, "unset")) {
            unsets = true;
        } else if (length && script->at[length + strspn(script->at + length, " \t")] == '=') {
            read_assignment(script, length);
        } else if (length && (unsets || exports)) {
            read_word(script);
            if (unsets && script->value.length)
                forget(&script->known.keys, script->value.data);
        } else {
            return;
        }
    }
}

bool read_variables_file(const char *path, struct facts *variables, struct strings *unread,
                         struct buffer *error)
{
    struct script script = {.input = {.name = path, .error = error}};
    lines_open(&script.input.lines, path);
    while (next_line(&script))
        read_line(&script);
    if (!script.known.keys.count)
        input_fail(&script.input, 0, "it sets no variable: write lines such as export NAME=value");
    for (int i = 0; i < script.known.keys.count; i++) {
        const char *name = script.known.keys.items[i];
        struct buffer key = {0};
        if (!setting_may_be_sent(name) || strings_find(&script.known.keys, name) != i)
            continue;
        buffer_printf(&key, "$%s", name);
        if (strings_find(&script.computed, name) >= 0)
            strings_addf(unread, "%s is only known once the script runs, and was taken as unset",
                         name);
        else
            facts_add(variables, key.data, script.known.values.items[i]);
        buffer_free(&key);
    }
    facts_add(variables, "variables", "read");
    lines_close(&script.input.lines);
    facts_free(&script.known);
    strings_free(&script.computed);
    buffer_free(&script.value);
    return !error->length;
}
