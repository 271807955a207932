/* What a job's log says. Its messages have their ranks already, so the standings are kept as made.
 */
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "remote/moments/codec.h"

static void code_message(struct codec *codec, struct message *message, int files)
{
    char *name = message->meaning ? duplicate_text(message->meaning->name) : NULL;
    code_text(codec, &name);
    message->meaning = codec_reads(codec) ? meaning_named(name ? name : "") : message->meaning;
    free(name);
    message->age = (enum message_age)code_number(codec, message->age, 0, MESSAGE_EARLIER_RUN);
    int *ranks[] = {&message->rank, &message->local_rank, &message->task, &message->member,
                    &message->awaited};
    for (size_t i = 0; i < COUNT_OF(ranks); i++)
        code_int(codec, ranks[i], -1, LIMIT_RANKS - 1);
    code_int(codec, &message->pid, -1, INT32_MAX);
    code_int(codec, &message->code, -1024, INT32_MAX);
    code_int(codec, &message->count, 0, INT32_MAX);
    code_int(codec, &message->file, 0, files - 1);
    code_int(codec, &message->line, 0, INT32_MAX);
    code_time(codec, &message->time);
    code_real(codec, &message->sequence);
    code_real(codec, &message->entered);
    char **texts[] = MESSAGE_TEXTS(message);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        code_text(codec, texts[i]);
}

void code_log(struct codec *codec, struct job_log *log)
{
    code_flag(codec, &log->is_read);
    code_flag(codec, &log->has_many_hosts);
    code_flag(codec, &log->has_dumps);
    log->is_settled |= codec_reads(codec);
    code_testimony(codec, &log->timeouts, NULL);
    code_ids(codec, &log->timeouts.heard, LIMIT_RANKS - 1);
    code_ids(codec, &log->timeouts.expected, LIMIT_RANKS - 1);
    code_int(codec, &log->timeouts.size, 0, LIMIT_RANKS);
    code_chars(codec, log->timeouts.source, sizeof log->timeouts.source);
    code_chars(codec, log->timed_unit, sizeof log->timed_unit);
    code_strings(codec, &log->files);
    /* With no length in front, one more changes the bytes in one place only. */
    for (int i = 0; code_number(codec, i<log->message_count, 0, log->files.count> 0); i++) {
        if (codec_reads(codec))
            PUSH(log->messages, log->message_count, (struct message){0});
        code_message(codec, &log->messages[i], log->files.count);
    }
    for (int i = 0; code_number(codec, i < log->iteration_count, 0, 1); i++) {
        if (codec_reads(codec))
            PUSH(log->iterations, log->iteration_count, (struct iteration){0});
        code_int(codec, &log->iterations[i].number, 0, INT32_MAX);
        code_real(codec, &log->iterations[i].nanoseconds);
        code_time(codec, &log->iterations[i].time);
        codec->in.failed |= !(log->iterations[i].nanoseconds > 0);
    }
}
