#include "analysis/model/job_log.h"

#include "probes/common/memory.h"

enum { MOST_STANDINGS = 1 << 21 };

void standing_free(struct standing *standing)
{
    free(standing->group);
    free(standing->operation);
    free(standing->code);
}

void testimony_add(struct testimony *testimony, struct standing standing)
{
    if (!standing.channel)
        ids_add(&testimony->heard, standing.rank);
    if (testimony->count < MOST_STANDINGS)
        PUSH(testimony->standings, testimony->count, standing);
    else
        standing_free(&standing);
}

void testimony_free(struct testimony *testimony)
{
    while (testimony->count)
        standing_free(&testimony->standings[--testimony->count]);
    free(testimony->standings);
    ids_free(&testimony->heard);
    ids_free(&testimony->expected);
    *testimony = (struct testimony){0};
}

int job_log_file(struct job_log *log, const char *name)
{
    int at = strings_find(&log->files, name);
    if (at < 0)
        strings_add(&log->files, name);
    return at < 0 ? log->files.count - 1 : at;
}

void job_log_quote(struct strings *lines, const struct job_log *log, const struct message *message)
{
    if (message->text && message->line >= LINES_UNNUMBERED)
        strings_addf(lines, "%s: %s", log->files.items[message->file], message->text);
    else if (message->text && message->line)
        strings_addf(lines, "%s:%d: %s", log->files.items[message->file], message->line,
                     message->text);
    else if (message->text)
        strings_add(lines, message->text);
}

void job_log_free(struct job_log *log)
{
    free(log->iterations);
    for (int i = 0; i < log->message_count; i++)
        message_free(&log->messages[i]);
    free(log->messages);
    free(log->index);
    strings_free(&log->files);
    ids_free(&log->ranks_read);
    ids_free(&log->local_ranks_read);
    testimony_free(&log->dumps);
    testimony_free(&log->timeouts);
    *log = (struct job_log){0};
}
