/*
 * Assignments as a shell would read them. What only running the script could tell is marked as
 * unknown: a command's output, and whatever stands under a condition, in a loop or in a function.
 */
#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/settings.h"
#include "probes/common/text.h"
#include "remote/readers/input/input.h"
#include "remote/readers/plans/plan_files.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
enum { MOST_VARIABLES = 4096, MOST_SOURCED = 16 };

struct script {
    struct input input;
    const char *at;
    struct facts known;      /* every variable so far, by its bare name */
    struct strings computed; /* those that take a command or the outside to know */
    struct buffer value;
    bool is_computed;
    int depth;            /* in blocks that may not run */
    bool is_guarded;      /* after && or ||, until the end of the list */
    char heredoc_end[64]; /* of the document that the next lines are; or "" */
    struct strings sourced;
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

/* After a '$': bash's $'...', in which export -p writes a value that has a control character. */
static void read_escaped(struct script *script)
{
    for (script->at++; *script->at && *script->at != '\''; script->at++) {
        script->is_computed |= *script->at == '\\';
        script->at += *script->at == '\\' && script->at[1];
        buffer_append(&script->value, script->at, 1);
    }
    script->at += *script->at == '\'';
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
        } else if (next == '$' && !quote && *script->at == '\'') {
            read_escaped(script);
        } else if (next == '$' && quote != '\'') {
            read_expansion(script);
        } else {
            buffer_append(&script->value, &next, 1);
        }
    }
}

static bool is_conditional(const struct script *script)
{
    return script->depth || script->is_guarded;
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
    if (script->is_computed || is_conditional(script))
        strings_add(&script->computed, name);
    facts_add(&script->known, name, buffer_text(&script->value));
    if (script->known.keys.count > MOST_VARIABLES)
        input_fail(&script->input, script->input.lines.number,
                   "it is over the limit of 4096 variables");
    free(name);
}

static bool skip_word(struct script *script, const char *word)
{
    bool is_there =
        text_starts_with(script->at, word) && strchr(" \t;&|)", script->at[strlen(word)]);
    script->at += is_there ? strlen(word) : 0;
    return is_there;
}

static void note_heredoc(struct script *script, const char *word)
{
    word += strspn(word, "- \t'\"\\");
    snprintf(script->heredoc_end, sizeof script->heredoc_end, "%.*s",
             (int)strspn(word, NAME_CHARACTERS), word);
}

/* Its words may only look like assignments. A case's pattern ends at the ')'. */
static void skip_command(struct script *script)
{
    const char *start = script->at;
    int parentheses = 0;
    for (char quote = 0; *script->at; script->at++) {
        const char *at = script->at;
        bool starts_word = at == start || strchr(" \t", at[-1]);
        if (*at == '\\' && at[1] && quote != '\'')
            script->at++;
        else if (quote || strchr("'\"`", *at))
            quote = (char)(!quote ? *at : quote == *at ? 0 : quote);
        else if (*at == '#' && starts_word)
            script->at += strlen(at) - 1;
        else if (text_starts_with(at, "<<") && !parentheses && at[2] != '<' &&
                 (at == start || at[-1] != '<'))
            note_heredoc(script, at + 2);
        else if (*at == '(' || (*at == ')' && parentheses))
            parentheses += *at == '(' ? 1 : -1;
        else if (!parentheses && at > start &&
                 (strchr(";|)", *at) || (*at == '&' && !strchr("<>", at[-1])) ||
                  (*at == '{' && strchr(" \t)", at[-1]) && strchr(" \t", at[1]))))
            return;
    }
}

/* CANN's and a virtual environment's set only paths. */
static void read_source(struct script *script)
{
    static const char *const harmless[] = {"/ascend-toolkit/set_env.sh", "/cann/set_env.sh",
                                           "/bin/activate"};
    const char *start = script->at += strspn(script->at, " \t");
    skip_command(script);
    char *words = strndup(start, MIN((size_t)(script->at - start), 200));
    bool is_harmless = false;
    for (size_t i = 0; i < COUNT_OF(harmless); i++)
        is_harmless |= strstr(words, harmless[i]) != NULL;
    if (!is_harmless && script->sourced.count < MOST_SOURCED)
        strings_add_once(&script->sourced, text_trim(words));
    free(words);
}

static void read_unset(struct script *script, const char *name)
{
    if (!is_conditional(script)) {
        forget(&script->known.keys, name);
        forget(&script->computed, name);
    } else if (fact(&script->known, name)) {
        strings_add_once(&script->computed, name);
    }
}

/* `then` opens a block, and not `if`, which a quoted Python program has too. */
static bool read_keyword(struct script *script)
{
    if (skip_word(script, "then") || skip_word(script, "do") || skip_word(script, "case") ||
        skip_word(script, "{"))
        script->depth++;
    else if (skip_word(script, "fi") || skip_word(script, "elif") || skip_word(script, "done") ||
             skip_word(script, "esac") || skip_word(script, "}"))
        script->depth -= script->depth > 0;
    else
        return skip_word(script, "else");
    return true;
}

static void read_line(struct script *script)
{
    bool unsets = false, exports = false, goes_on = false, has_succeeded = false;
    while (*(script->at += strspn(script->at, " \t")) && !script->input.error->length) {
        size_t length = strspn(script->at, NAME_CHARACTERS);
        if (*script->at == '#' || strcmp(script->at, "\\") == 0)
            break;
        goes_on = text_starts_with(script->at, "&&") || text_starts_with(script->at, "||");
        if (strchr(";&|)", *script->at)) {
            script->is_guarded =
                goes_on && (script->is_guarded || *script->at == '|' || !has_succeeded);
            unsets = exports = has_succeeded = false;
            script->at += 1 + goes_on;
        } else if (!unsets && !exports && read_keyword(script)) {
            continue;
        } else if (skip_word(script, "export") || skip_word(script, "declare -x") ||
                   skip_word(script, "env")) {
            exports = true;
        } else if (skip_word(script, "unset")) {
            unsets = true;
        } else if (skip_word(script, "source") || skip_word(script, ".") ||
                   skip_word(script, "eval")) {
            read_source(script);
        } else if (length && script->at[length + strspn(script->at + length, " \t")] == '=') {
            read_assignment(script, length);
            has_succeeded = true;
        } else if (length && (unsets || exports)) {
            read_word(script);
            if (unsets && script->value.length)
                read_unset(script, script->value.data);
        } else {
            skip_command(script);
            has_succeeded = false;
        }
    }
    script->is_guarded &= goes_on;
}

/* A document may be a script for another shell, and so it only puts what it mentions in doubt. */
static void read_heredoc(struct script *script)
{
    while (*script->heredoc_end && next_line(script)) {
        script->at += strspn(script->at, " \t");
        const char *rest = text_starts_with(script->at, script->heredoc_end)
                               ? script->at + strlen(script->heredoc_end)
                               : "more";
        if (!rest[strspn(rest, " \t")])
            *script->heredoc_end = '\0';
        skip_word(script, "export");
        script->at += strspn(script->at, " \t");
        char *name = strndup(script->at, strspn(script->at, NAME_CHARACTERS));
        if (script->at[strlen(name)] == '=' && setting_may_be_sent(name) &&
            script->known.keys.count < MOST_VARIABLES) {
            facts_add(&script->known, name, "");
            strings_add_once(&script->computed, name);
        }
        free(name);
    }
}

static void give_variables(const struct script *script, struct facts *variables,
                           struct strings *unread)
{
    for (int i = 0; i < script->known.keys.count; i++) {
        const char *name = script->known.keys.items[i];
        struct buffer key = {0};
        if (!setting_may_be_sent(name) || strings_find(&script->known.keys, name) != i)
            continue;
        bool is_unknown = strings_find(&script->computed, name) >= 0;
        buffer_printf(&key, "%c%s", is_unknown ? '?' : '$', name);
        facts_add(variables, key.data, is_unknown ? "" : script->known.values.items[i]);
        if (is_unknown)
            strings_addf(unread,
                         "%s is only known once the script runs: it is set by a command or under "
                         "a condition",
                         name);
        buffer_free(&key);
    }
    for (int i = 0; i < script->sourced.count; i++) {
        char *words = printable_copy(script->sourced.items[i]);
        facts_add(variables, "unread", words);
        strings_addf(unread,
                     "%s is not read, and may set more: to check all, run the script's start and "
                     "give the output of export -p",
                     words);
        free(words);
    }
    facts_add(variables, "variables", "read");
}

bool read_variables_file(const char *path, struct facts *variables, struct strings *unread,
                         struct buffer *error)
{
    struct script script = {.input = {.name = path, .error = error}};
    lines_open(&script.input.lines, path);
    while (next_line(&script)) {
        read_line(&script);
        read_heredoc(&script);
    }
    if (!script.known.keys.count && !script.sourced.count)
        input_fail(&script.input, 0, "it sets no variable: write lines such as export NAME=value");
    give_variables(&script, variables, unread);
    lines_close(&script.input.lines);
    facts_free(&script.known);
    strings_free(&script.computed);
    strings_free(&script.sourced);
    buffer_free(&script.value);
    return !error->length;
}
