/* Host files, as Open MPI, MPICH, DeepSpeed, Slurm and pdsh have them. */
#include <stdio.h>
#include <string.h>

#include "probes/common/text.h"
#include "remote/hosts/hostlist.h"
#include "remote/readers/input/lines.h"

enum { MOST_SLOTS = 1024 };

/* Cuts off "slots=8", "slots = 8" or ":ifhn=n1-ib", and all that follows it. */
static void drop_settings(char *line)
{
    char *at = strchr(line, '=');
    if (!at)
        return;
    while (at > line && strchr(" \t", at[-1]))
        at--;
    while (at > line && !strchr(" \t:", at[-1]))
        at--;
    if (at > line)
        at[-1] = '\0';
}

/* Open MPI's rankfile: "rank 3=n1 slot=0". Gives what follows the rank. */
static char *after_rank(char *line)
{
    int length = 0;
    sscanf(line, "rank %*[0-9] = %n", &length);
    return line + length;
}

/* To MPICH "n1:4" is four ranks, and to Slurm "n1*4". A port has a user or is a high one. */
static void drop_count(char *word)
{
    char *mark = strpbrk(word, ":*");
    int count;
    if (mark && (*mark == '*' || !strchr(word, '@')) &&
        text_to_int(mark + 1, 0, MOST_SLOTS, &count))
        *mark = '\0';
}

bool hostlist_read(struct hostlist *list, const char *path, struct buffer *error)
{
    struct lines lines;
    struct hostlist unwanted = {0};
    struct buffer cause = {0};
    bool named = false;
    lines_open(&lines, path);
    for (char *line; !cause.length && (line = lines_next(&lines));) {
        line[strcspn(line, "#")] = '\0';
        line = after_rank(text_trim(text_tidy(line)));
        drop_settings(line);
        const char *first = line;
        for (char *word; !cause.length && (word = strsep(&line, " \t"));) {
            int count;
            if (word != first && text_to_int(word, 0, MOST_SLOTS, &count)) /* "n1 8" */
                continue;
            drop_count(word);
            if (*word == '^') /* Open MPI's exclusion */
                hostlist_add(&unwanted, word + 1, &cause);
            else if (*word)
                named |= hostlist_add(list, word, &cause);
        }
    }
    hostlist_exclude(list, &unwanted);
    hostlist_free(&unwanted);
    named = named && list->count;
    if (cause.length)
        buffer_printf(error, "%s:%ld: %s", path, lines.number, cause.data);
    else if (lines.problem)
        buffer_printf(error, "%s: %s", path, lines.problem);
    else if (!named)
        buffer_printf(error, "%s names no host: write one on each line", path);
    bool read = named && !cause.length && !lines.problem;
    buffer_free(&cause);
    lines_close(&lines);
    return read;
}
