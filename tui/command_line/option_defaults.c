/* Gives the options that the command line leaves out their values from the user's file. */
#include <string.h>

#include "tui/command_line/option_table.h"

struct defaulting {
    struct options *options;
    const struct command *command;
    struct ids given;
    bool takes_hosts;
    struct buffer *error;
};

static const struct option *option_called(const char *name)
{
    const struct option *option = option_table;
    while (option->name && strcmp(option->name + strspn(option->name, "-"), name) != 0)
        option++;
    return option->name ? option : NULL;
}

static bool names_hosts(const char *name)
{
    return !strcmp(name, "hosts") || !strcmp(name, "hostfile") || !strcmp(name, "slurm") ||
           !strcmp(name, "kube");
}

static bool has_hosts(const struct options *options)
{
    const struct roster_settings *roster = &options->cluster.roster;
    return options->operands.count || roster->files.count || roster->slurm_job ||
           roster->kube.selector;
}

static void apply_entry(const struct defaulting *self, const struct config_entry *entry,
                        struct ids *newly_given)
{
    const struct option *option = option_called(entry->name);
    if (names_hosts(entry->name) && !self->takes_hosts)
        return;
    if (!option) {
        strings_add(&self->options->operands, entry->value);
        return;
    }
    int index = (int)(option - option_table);
    /* A default that is meant for reports must not take the screen away. */
    bool is_for_reports = self->command->bit & (FOR_WATCH | FOR_DEMO) && option->asks_for_report;
    if (!(option->commands & self->command->bit) || is_for_reports ||
        (option->type != OPTION_LIST && ids_contain(&self->given, index)))
        return;
    struct buffer source = {0};
    buffer_printf(&source, "%s:%ld: %s", self->options->config.path, entry->line, entry->name);
    option_set(self->options, option, source.data, entry->value, self->error);
    buffer_free(&source);
    ids_add(newly_given, index);
}

static void apply_section(struct defaulting *self, const char *section)
{
    const struct config *config = &self->options->config;
    struct ids newly_given = {0};
    self->takes_hosts =
        strstr(self->command->operands, "HOST") && (*section || !has_hosts(self->options));
    for (int i = 0; i < config->count && !self->error->length; i++)
        if (strcmp(config->entries[i].section, section) == 0)
            apply_entry(self, &config->entries[i], &newly_given);
    ids_add_all(&self->given, &newly_given);
    ids_free(&newly_given);
}

static struct strings take_clusters(const struct defaulting *self)
{
    struct strings clusters = {0}, rest = {0}, *operands = &self->options->operands;
    const struct config *config = &self->options->config;
    for (int i = 0; i < operands->count; i++) {
        const char *word = operands->items[i];
        bool is_cluster = *word == '@' && strstr(self->command->operands, "HOST");
        strings_add(is_cluster ? &clusters : &rest, word + is_cluster);
        if (is_cluster && strings_find(&config->sections, word + 1) < 0 && !self->error->length) {
            buffer_printf(self->error, "%s has no cluster [%s]%s", config->path, word + 1,
                          config->sections.count
                              ? ", only "
                              : ": add it, and a line such as hosts = node[1-8]");
            strings_describe(self->error, &config->sections);
        }
    }
    strings_free(operands);
    *operands = rest;
    return clusters;
}

void options_apply_defaults(struct options *options, const struct command *command,
                            struct ids *given, struct buffer *error)
{
    struct buffer path = {0};
    config_folder(&path);
    buffer_printf(&path, "/config");
    config_read(&options->config, path.data, error);
    for (int i = 0; i < options->config.count && !error->length; i++) {
        const struct config_entry *entry = &options->config.entries[i];
        if (!option_called(entry->name) && strcmp(entry->name, "hosts") != 0)
            buffer_printf(error, "%s:%ld: there is no option %s: see ranktop --help", path.data,
                          entry->line, entry->name);
    }
    struct defaulting self = {options, command, *given, false, error};
    struct strings clusters = take_clusters(&self);
    strings_add(&clusters, "");
    for (int i = 0; i < clusters.count; i++)
        apply_section(&self, clusters.items[i]);
    *given = self.given;
    strings_free(&clusters);
    buffer_free(&path);
    if (error->length && command->bit == FOR_RUN) { /* the job goes on */
        complain("%s", error->data);
        buffer_clear(error);
    }
}
