/* Answers a mistyped command or option with the nearest one. */
#include <ctype.h>
#include <string.h>

#include "remote/ssh/route.h"
#include "tui/command_line/option_table.h"

enum { LONGEST = 32, FAR_APART = 100, SHORTEST_PREFIX = 4 };

/* How many letters have to be added, dropped, changed or swapped with their neighbour. */
static int edit_distance(const char *a, const char *b)
{
    int rows = (int)strlen(a), columns = (int)strlen(b), costs[LONGEST][LONGEST];
    if (rows >= LONGEST || columns >= LONGEST)
        return FAR_APART;
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            int *cost = &costs[i][j];
            *cost = !i || !j
                        ? i + j
                        : MIN(MIN(costs[i - 1][j], costs[i][j - 1]) + 1,
                              costs[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                *cost = MIN(*cost, costs[i - 2][j - 2] + 1);
        }
    }
    return costs[rows][columns];
}

struct guess {
    const char *name; /* NULL until one is near enough */
    int distance;
};

/* A long name may have two slips, and the start of a name counts as two. */
static void consider(struct guess *guess, const char *word, const char *name)
{
    word += strspn(word, "-");
    const char *bare = name + strspn(name, "-");
    int distance = edit_distance(word, bare);
    if (strlen(word) >= SHORTEST_PREFIX && strncmp(word, bare, strlen(word)) == 0)
        distance = MIN(distance, 2);
    else if (distance > (strlen(bare) > 5) + (strlen(bare) > 2))
        return;
    if (*bare && (!guess->name || distance < guess->distance))
        *guess = (struct guess){name, distance};
}

void explain_unknown_option(struct buffer *error, const char *word)
{
    char name[LONGEST + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    struct guess guess = {0};
    for (const struct option *option = option_table; option->name; option++)
        consider(&guess, name, option->name);
    if (guess.name)
        buffer_printf(error, "unknown option %s: did you mean %s?", word, guess.name);
    else
        buffer_printf(error, "unknown option %s: see ranktop --help", word);
}

/* A host may be called anything, so one that ssh can find is never taken for a slip. */
void explain_unknown_command(struct buffer *error, const struct options *options,
                             const struct command *const *commands)
{
    const struct cluster_settings *cluster = &options->cluster;
    const char *word = options->operands.count ? options->operands.items[0] : "";
    struct guess guess = {0};
    for (; *commands; commands++)
        consider(&guess, word, (*commands)->name);
    consider(&guess, word, "--help");
    consider(&guess, word, "--version");
    for (const char *at = word; *at; at++)
        guess.name = isalpha((unsigned char)*at) ? guess.name : NULL;
    if (!guess.name || cluster->reach.exec || cluster->roster.slurm_job ||
        cluster->roster.kube.selector || cluster->exporters.no_ssh ||
        route_exists(&cluster->reach.ssh, word))
        return;
    buffer_clear(error);
    buffer_printf(error, "'%s' is neither a command nor a known host: did you mean ranktop %s?",
                  word, guess.name);
}
