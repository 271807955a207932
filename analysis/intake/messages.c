/* Keeps one message for each writer and kind, so that memory does not grow with a log. */
#include <string.h>

#include "analysis/intake/intake.h"
#include "probes/common/memory.h"

enum { MOST_MESSAGES = 1 << 19, MOST_UNKNOWN = 4, MOST_TEXTS = 256, SEARCHED = 4096 };

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash_number(hash, 0);
}

static uint64_t key_of(const struct message *message)
{
    enum message_role role = message->meaning->role;
    uint64_t key =
        hash_number(hash_text(HASH_START, message->meaning->name), (uint64_t)message->file);
    key = hash_number(key, (uint64_t)message->task);
    if (role == SAYS_EXIT && message->pid >= 0) /* torchrun tells of one exit twice */
        return hash_number(key, (uint64_t)message->pid);
    int numbers[] = {
        message->rank,         message->local_rank,
        message->pid,          message->member,
        message->awaited,      role == SAYS_EXIT || role == SAYS_BROKEN ? message->code : 0,
        message->group != NULL};
    key = hash_bytes(key, numbers, sizeof numbers);
    key = hash_text(hash_text(hash_text(key, message->host), message->device), message->group);
    return hash_text(hash_text(key, message->operation), role == SAYS_LINK ? message->peer : NULL);
}

static int *slot_for(const struct job_log *log, uint64_t key)
{
    size_t at = key % (size_t)log->index_size;
    while (log->index[at] && log->messages[log->index[at] - 1].key != key)
        at = (at + 1) % (size_t)log->index_size;
    return &log->index[at];
}

static void make_index(struct job_log *log)
{
    if (2 * log->message_count < log->index_size)
        return;
    free(log->index);
    log->index = NEW(int, (size_t)(log->index_size = 4 * log->message_count + 61));
    for (int i = 0; i < log->message_count; i++)
        *slot_for(log, log->messages[i].key) = i + 1;
}

static void fill_in(struct message *kept, struct message *more)
{
    char **own[] = MESSAGE_TEXTS(kept), **its[] = MESSAGE_TEXTS(more);
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (!*own[i] && own[i] != &kept->text) {
            *own[i] = *its[i];
            *its[i] = NULL;
        }
    }
    kept->rank = MAX(kept->rank, more->rank);
    kept->local_rank = MAX(kept->local_rank, more->local_rank);
    kept->time = !message_has_year(kept) && message_has_year(more) ? more->time : kept->time;
    kept->entered = fmax(kept->entered, more->entered);
    kept->count += kept->count < INT32_MAX;
    message_free(more);
}

void intake_message(struct job_log *log, struct message message)
{
    message.key = key_of(&message);
    if (message.meaning == &meaning_unknown) {
        message.key = hash_number(HASH_START, (uint64_t)log->unknown_count);
        log->unknown_count += log->unknown_count < MOST_UNKNOWN;
    }
    make_index(log);
    int *slot = slot_for(log, message.key);
    struct message *kept = *slot ? &log->messages[*slot - 1] : NULL;
    log->is_settled = false;
    if (kept && kept->age == MESSAGE_LAST && kept->meaning == message.meaning) {
        fill_in(kept, &message);
    } else if (kept) {
        message_free(kept);
        *kept = message;
    } else if (log->message_count < MOST_MESSAGES) {
        /* A thousand followers say the same. */
        if (log->messages && log->message_count > MOST_TEXTS &&
            message.meaning == log->messages[log->message_count - MOST_TEXTS].meaning &&
            message.meaning->role >= SAYS_WAIT) {
            free(message.text);
            message.text = NULL;
        }
        PUSH(log->messages, log->message_count, message);
        *slot = log->message_count;
    } else {
        message_free(&message);
    }
}

void intake_retract(struct job_log *log, const struct message *place)
{
    for (int i = log->message_count - 1; i >= MAX(log->message_count - SEARCHED, 0); i--) {
        struct message *own = &log->messages[i];
        if ((own->meaning == &meaning_exception || own->meaning->role == SAYS_HEALTH) &&
            own->line == place->line && own->file == place->file) {
            own->meaning = &meaning_harmless;
            log->is_settled = false;
        }
    }
}

void intake_went_on(struct job_log *log, int file, enum message_age age, bool only_if_caught)
{
    EACH_MESSAGE (own, log) {
        bool may_be_caught = own->meaning == &meaning_exception && own->rank < 0;
        if (own->file == file && own->age < age && own->meaning->role <= SAYS_STOPPED &&
            (may_be_caught || !only_if_caught)) {
            own->age = age;
            log->is_settled = false;
        }
    }
}
