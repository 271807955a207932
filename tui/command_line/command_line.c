#include "tui/command_line/command_line.h"

#include <ctype.h>
#include <string.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/logs/step_times.h"
#include "tui/command_line/option_table.h"

static bool parse_duration(const struct option *option, const char *text, int64_t *time)
{
    static const struct {
        const char *suffix;
        double seconds;
    } units[] = {{"", 1},     {"ms", 0.001}, {"s", 1},    {"m", 60},
                 {"min", 60}, {"h", 3600},   {"d", 86400}};
    char *end;
    double number = strtod(text, &end);
    for (size_t i = 0; end != text && i < COUNT_OF(units); i++) {
        double seconds = number * units[i].seconds;
        if (strcmp(end, units[i].suffix) == 0 && seconds >= option->least &&
            seconds <= option->most) {
            *time = (int64_t)(seconds * SECOND);
            return true;
        }
    }
    return false;
}

static bool parse_size(const struct option *option, const char *text, int64_t *bytes)
{
    static const char prefixes[] = "KMGT";
    char *end;
    double number = strtod(text, &end);
    const char *prefix = *end ? strchr(prefixes, toupper((unsigned char)*end)) : NULL;
    number = ldexp(number, prefix ? 10 * (int)(prefix - prefixes + 1) : 0);
    const char *rest = prefix ? end + 1 + (end[1] == 'i') : end;
    if (end == text || rest[toupper((unsigned char)*rest) == 'B'] ||
        !(number >= option->least * MEBIBYTE && number <= option->most * MEBIBYTE))
        return false;
    *bytes = (int64_t)number;
    return true;
}

static bool parse_choice(const char *choices, const char *text, int *index)
{
    for (*index = 0; *choices; ++*index) {
        size_t length = strcspn(choices, "|");
        if (length == strlen(text) && strncmp(choices, text, length) == 0)
            return true;
        choices += length + (choices[length] != '\0');
    }
    return false;
}

static bool store(const struct option *option, void *field, const char *text)
{
    char *end;
    switch (option->type) {
    case OPTION_FLAG:
        *(bool *)field = parse_choice("1|yes|true|on", text, &(int){0});
        return *(bool *)field || parse_choice("0|no|false|off", text, &(int){0});
    case OPTION_TEXT:
        *(const char **)field = text;
        return *text;
    case OPTION_PATTERN:
        *(const char **)field = text;
        return step_pattern_is_valid(text);
    case OPTION_LIST:
        strings_add(field, text);
        return *text;
    case OPTION_RANK:
        *(int *)field = -1;
        return strcmp(text, "none") == 0 || text_to_int(text, 0, (int)option->most, field);
    case OPTION_INTEGER:
        return text_to_int(text, (int)option->least, (int)option->most, field);
    case OPTION_NUMBER:
        *(double *)field = strtod(text, &end);
        return end != text && !*end && *(double *)field >= option->least &&
               *(double *)field <= option->most;
    case OPTION_DURATION:
        return parse_duration(option, text, field);
    case OPTION_SIZE:
        return parse_size(option, text, field);
    case OPTION_CHOICE:
        return parse_choice(option_value(option), text, field);
    case OPTION_SUBNET:
        return subnet_parse(field, text);
    }
    return false;
}

bool option_set(struct options *options, const struct option *option, const char *source,
                const char *text, struct buffer *error)
{
    if (store(option, (char *)options + option->offset, text))
        return true;
    buffer_printf(error, "%s cannot be '%s': give ", source, text);
    if (option->type == OPTION_DURATION)
        buffer_printf(error, "a time such as 5, 500ms or 2m, from %.10g to %.10g seconds",
                      option->least, option->most);
    else if (option->type == OPTION_SIZE)
        buffer_printf(error, "a size such as 500M or 2G, of at least %gK", option->least * 1024);
    else if (option->type == OPTION_PATTERN)
        buffer_printf(error, "the line's own text with {step}, and {seconds}, {ms}, {rate} or {*}, "
                             "as in 'step {step} took {seconds}'");
    else if (option->type == OPTION_SUBNET)
        buffer_printf(error, "a network such as 10.0.0.0/16");
    else if (option->most > 0)
        buffer_printf(error, "a number from %.10g to %.10g%s", option->least, option->most,
                      option->type == OPTION_RANK ? ", or none" : "");
    else
        buffer_printf(error, "%s", *option_value(option) ? option_value(option) : "yes or no");
    return false;
}

/* Also finds the value that is part of the word, as in --timeout=5 and -p22. */
static const struct option *find_option(const char *word, const char **value)
{
    word = strcmp(word, "-h") == 0 ? "--help" : word;
    for (const struct option *option = option_table; option->name; option++) {
        if (!text_starts_with(word, option->name))
            continue;
        const char *rest = word + strlen(option->name);
        bool is_short = option->name[1] != '-';
        *value = !*rest ? NULL : rest + !is_short;
        if (!*rest || *rest == '=' || is_short)
            return option;
    }
    return NULL;
}

static const struct command *find_command(const struct command *const *commands, const char *name)
{
    while (*commands && strcmp((*commands)->name, name) != 0)
        commands++;
    return *commands;
}

static int take_msprof_option(struct options *options, char **words, struct buffer *error)
{
    size_t length = strcspn(words[0], "=");
    const struct msprof_option *option = msprof_option_called(words[0], length);
    const char *value = words[0][length] ? words[0] + length + 1 : words[1];
    if (!option)
        explain_unknown_option(error, words[0]);
    else if (!value || text_starts_with(value, "--"))
        buffer_printf(error, "%s needs a value: %s", option->name,
                      option->values ? option->values : "a number");
    else
        facts_add(&options->profile.wishes.given, option->name, value);
    return error->length ? 0 : 1 + !words[0][length];
}

/* Returns how many words it took, or 0 after an error. */
static int take_option(struct options *options, char **words, struct ids *given,
                       struct buffer *error)
{
    const char *value;
    const struct option *option = find_option(words[0], &value);
    if (!option)
        return take_msprof_option(options, words, error);
    ids_add(given, (int)(option - option_table));
    bool separate = !value && option->type != OPTION_FLAG;
    if (separate && !(value = words[1])) {
        buffer_printf(error, "%s needs a value: %s %s", option->name, option->name,
                      option_value(option));
        return 0;
    }
    return option_set(options, option, option->name, value ? value : "1", error) ? 1 + separate : 0;
}

static bool complete(struct options *options, const struct command *command,
                     const struct ids *given, struct buffer *error)
{
    const struct strings *of_msprof = &options->profile.wishes.given.keys;
    if (of_msprof->count && command->bit != FOR_PROFILE) {
        buffer_printf(error, "%s is an option of ranktop profile", of_msprof->items[0]);
        return false;
    }
    for (const struct option *option = option_table; option->name; option++) {
        bool is_given = ids_contain(given, (int)(option - option_table));
        if (is_given && !(option->commands & command->bit)) {
            buffer_printf(error, "%s is not an option of ranktop%s%s: see its --help", option->name,
                          *command->name ? " " : "", command->name);
            return false;
        }
        /* DeepXTrace's variables are the job's, and matter only to its method. */
        const char *inherited = option->variable && options->method == METHOD_DEEPXTRACE
                                    ? getenv(option->variable)
                                    : NULL;
        if (!is_given && inherited && *inherited &&
            !option_set(options, option, option->variable, inherited, error))
            return false;
    }
    options->cluster.exporters.timeout = options->cluster.roster.timeout =
        options->cluster.reach.ssh.timeout;
    for (int i = 0; i < options->muted.count; i++) { /* a rule's name passes for a host's */
        struct hostlist names = {0};
        hostlist_add(&names, options->muted.items[i], error);
        for (int k = 0; k < names.count; k++)
            strings_add(&options->model.policy.muted, names.items[k].label);
        hostlist_free(&names);
    }
    options->model.method = (enum method)options->method;
    options->model.ping_confined = options->cluster.ping_network.prefix > 0;
    return !error->length;
}

const struct command *options_parse(struct options *options, const struct command *const *commands,
                                    char **arguments, struct buffer *error)
{
    *options = (struct options){.demo_slow_rank = DEMO_DEFAULT_RANK,
                                .check = {.devices = NOT_ASKED, .ports = NOT_ASKED}};
    for (const struct option *option = option_table; option->name; option++)
        if (option->preset)
            store(option, (char *)options + option->offset, option->preset);
    const struct command *command = NULL;
    struct ids given = {0};
    for (bool options_ended = false; *arguments && !error->length;) {
        const char *word = *arguments;
        int taken = 1;
        if (!options_ended && strcmp(word, "--") == 0) {
            options_ended = true;
        } else if (!options_ended && word[0] == '-' && word[1]) {
            taken = take_option(options, arguments, &given, error);
        } else if (options_ended && command && command->bit == FOR_PROFILE) {
            strings_add(&options->profile.wishes.application, word);
        } else if (command || options_ended || options->operands.count || !*word ||
                   !(command = find_command(commands, word))) {
            strings_add(&options->operands, word);
            options_ended |= command && command->bit == FOR_RUN; /* the rest is the job's */
        }
        arguments += taken;
    }
    command = command ? command : find_command(commands, "");
    if (!error->length && !options->help && !options->version)
        options_apply_defaults(options, command, &given, error);
    if (!*command->name)
        explain_unknown_command(error, options, commands);
    bool is_good = !error->length && complete(options, command, &given, error);
    ids_free(&given);
    return is_good ? command : NULL;
}

void options_free(struct options *options)
{
    for (const struct option *option = option_table; option->name; option++)
        if (option->type == OPTION_LIST)
            strings_free((struct strings *)((char *)options + option->offset));
    strings_free(&options->operands);
    config_free(&options->config);
    strings_free(&options->model.policy.muted);
    strings_free(&options->profile.wishes.application);
    facts_free(&options->profile.wishes.given);
}
