#include "tui/options/config.h"

#include <string.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/lines.h"

#define FORMAT "ranktop-config"
enum { MOST_LINES = 10000 };

static const char *home(void)
{
    return getenv("HOME") ? getenv("HOME") : "";
}

void config_folder(struct buffer *out)
{
    const char *own = getenv("XDG_CONFIG_HOME");
    if (own && *own)
        buffer_printf(out, "%s/ranktop", own);
    else
        buffer_printf(out, "%s/.config/ranktop", home());
}

static char *value_of(char *text)
{
    size_t length = strlen(text);
    if (length > 1 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1) {
        text[length - 1] = '\0';
        text++;
    }
    struct buffer value = {0};
    bool is_at_home = text_starts_with(text, "~/");
    buffer_printf(&value, "%s%s", is_at_home ? home() : "", text + is_at_home);
    return buffer_release(&value);
}

/* Returns what is wrong with it, or NULL. */
static const char *read_line(struct config *config, char *line, long number)
{
    char *comment = strstr(line, " # ");
    if (comment)
        *comment = '\0';
    line = text_trim(line);
    if (number > MOST_LINES)
        return "it is over the limit of 10000 lines";
    if (!*line || *line == '#' || strcmp(line, FORMAT " 1") == 0)
        return NULL;
    if (text_starts_with(line, FORMAT))
        return "this file is of another version than '" FORMAT " 1', and takes a newer ranktop";
    if (*line == '[') {
        if (!text_ends_with(line, "]") || strlen(line) < 3)
            return "a cluster's name is written like [prod]";
        line[strlen(line) - 1] = '\0';
        strings_add(&config->sections, text_trim(line + 1));
        return NULL;
    }
    char *name = text_trim(strsep(&line, "="));
    if (!*name || strpbrk(name, " \t"))
        return "a line is written like interval = 2s";
    const struct strings *sections = &config->sections;
    PUSH(config->entries, config->count,
         (struct config_entry){sections->count ? sections->items[sections->count - 1] : "",
                               duplicate_text(name + strspn(name, "-")),
                               line ? value_of(text_trim(line)) : duplicate_text("1"), number});
    return NULL;
}

bool config_read(struct config *config, const char *path, struct buffer *error)
{
    *config = (struct config){.path = duplicate_text(path)};
    if (access(path, F_OK) != 0)
        return true;
    struct lines lines;
    const char *problem = NULL;
    lines_open(&lines, path);
    for (char *line; !problem && (line = lines_next(&lines));)
        problem = read_line(config, text_tidy(line), lines.number);
    problem = problem ? problem : lines.problem;
    if (problem)
        buffer_printf(error, "%s:%ld: %s", path, MAX(lines.number, 1), problem);
    lines_close(&lines);
    return !problem;
}

void config_free(struct config *config)
{
    for (int i = 0; i < config->count; i++) {
        free(config->entries[i].name);
        free(config->entries[i].value);
    }
    free(config->entries);
    free(config->path);
    strings_free(&config->sections);
}
