#include "tui/terminal/theme.h"

#include <string.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/lines.h"
#include "remote/system/embedded.h"
#include "tui/options/config.h"

#define FIRST_LINE "ranktop-theme 1"

static const char *const role_names[ROLE_COUNT] = {
    "text",     "dim",    "title",      "bar",        "key",         "good",    "warning",
    "critical", "cursor", "selected",   "border",     "graph",       "other",   "input",
    "compute",  "wait",   "checkpoint", "collection", "compilation", "missing", "calm",
    "heat0",    "heat1",  "heat2",      "heat3",      "heat4",       "heat5",
};

static const char *const colour_names[] = {"black", "red",     "green", "yellow",
                                           "blue",  "magenta", "cyan",  "white"};

static int index_of(const char *const *names, int count, const char *word)
{
    while (count-- > 0 && strcmp(names[count], word) != 0)
        continue;
    return count;
}

/* Returns what is wrong with the line, or NULL. */
static const char *parse_line(struct theme *theme, char *line)
{
    char *rest;
    const char *name = strtok_r(line, " \t\r=", &rest);
    if (!name || *name == '#')
        return NULL;
    int role = index_of(role_names, ROLE_COUNT, name);
    if (role < 0)
        return "no such role: ranktop-screen(7) lists them";
    struct style style = {-1, -1, -1, false, false};
    for (const char *word; (word = strtok_r(NULL, " \t\r=", &rest)) && strcmp(word, "#") != 0;) {
        int basic = index_of(colour_names, COUNT_OF(colour_names), word);
        if (*word == '#' && strlen(word) == 7 && strspn(word + 1, "0123456789abcdefABCDEF") == 6)
            style.rgb = (int)strtol(word + 1, NULL, 16);
        else if (basic >= 0)
            style.basic_colour = basic;
        else if (strcmp(word, "bold") == 0)
            style.bold = true;
        else if (strcmp(word, "reverse") == 0)
            style.reverse = true;
        else if (strcmp(word, "default") != 0 && !text_to_int(word, 0, 255, &style.colour))
            return "a style is #rrggbb, a number from 0 to 255, a colour such as red, default, "
                   "bold or reverse";
    }
    theme->styles[role] = style;
    return NULL;
}

bool theme_parse(struct theme *theme, const char *source, const char *text, size_t length,
                 struct buffer *error)
{
    struct buffer copy = {0};
    buffer_append(&copy, text, length);
    char *rest = copy.data, *line = strsep(&rest, "\n");
    const char *problem = NULL;
    int number = 1;
    if (!line || strcmp(text_trim(line), FIRST_LINE) != 0)
        problem = "a theme for this version starts with the line '" FIRST_LINE "'";
    for (; !problem && (line = strsep(&rest, "\n")); number++)
        problem = parse_line(theme, line);
    if (problem)
        buffer_printf(error, "%s:%d: %s", source, number, problem);
    buffer_free(&copy);
    return !problem;
}

static bool load_file(struct theme *theme, const char *path, struct buffer *error)
{
    struct lines lines;
    struct buffer text = {0};
    lines_open(&lines, path);
    for (const char *line; text.length < (1 << 20) && (line = lines_next(&lines));)
        buffer_printf(&text, "%s\n", line);
    if (lines.problem) {
        buffer_printf(error, "theme %s: %s. The built-in themes are:", path, lines.problem);
        for (const struct embedded *file = embedded_files; file->name; file++)
            if (text_starts_with(file->name, "theme/"))
                buffer_printf(error, " %s", strchr(file->name, '/') + 1);
    }
    bool loaded = !lines.problem && theme_parse(theme, path, text.data, text.length, error);
    lines_close(&lines);
    buffer_free(&text);
    return loaded;
}

bool theme_load(struct theme *theme, const char *name, struct buffer *error)
{
    const struct embedded *base = embedded_find("theme", "default"),
                          *own = embedded_find("theme", name);
    struct buffer path = {0};
    config_folder(&path);
    buffer_printf(&path, "/themes/%s%s", name, text_ends_with(name, ".theme") ? "" : ".theme");
    bool is_users = !strchr(name, '/') && access(path.data, F_OK) == 0;
    bool loaded =
        theme_parse(theme, base->name, base->start, embedded_size(base), error) &&
        (own && !is_users ? theme_parse(theme, own->name, own->start, embedded_size(own), error)
                          : load_file(theme, is_users ? path.data : name, error));
    buffer_free(&path);
    return loaded;
}
