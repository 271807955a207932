#include "remote/readers/logs/message_fields.h"

#include <ctype.h>
#include <math.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/logs/log_line.h"

enum { TEXT_BYTES = 320, DATED_BYTES = 160 };

/* What the lines of a wait may hold, by release. A later one overwrites an earlier. */
static const char *const wait_details[] = {
    "[Rank {member}]",
    "[PG {*}Rank {member}]",
    "rankId[{member}",
    "[PG {*} (default_pg{*}Rank {member}]",
    "PG GUID {group}(",
    "PG GUID {group} Rank",
    "SeqNum={sequence}",
    "watchdog at work: {sequence}",
    "at work sequence id: {sequence}",
    "Timeout at NCCL work: {sequence}",
    "OpType={operation},",
    "OpType={operation})",
    "NumelIn={code}",
    "ast enqueued {*}work: {enqueued}",
    "ast completed {*}work: {completed}",
    "tag[{operation}_",
    "tag[{*}_{peer}%",
    "remote rank:[{awaited}]",
    "rankSize[{size}]",
};

static void read_wait(struct message *message, const char *body, struct captures *fields)
{
    *fields->words[FIELD_OPERATION] = '\0'; /* Gloo's send or recv is no operation of the job's */
    for (size_t i = 0; i < COUNT_OF(wait_details); i++)
        pattern_match(wait_details[i], body, fields);
    char *group = fields->words[FIELD_GROUP];
    group[strcspn(group, "(")] = '\0';
    if (strstr(body, "default_pg")) /* the older "PG 3" is each process's own number */
        memcpy(group, "0", 2);
    if (strstr(body, "monitoredBarrier"))
        text_copy(fields->words[FIELD_OPERATION], WORD_BYTES, "a monitored barrier");
    message->member = captures_index(fields, FIELD_MEMBER);
    message->awaited = captures_index(fields, FIELD_AWAITED);
    message->sequence = fields->numbers[FIELD_SEQUENCE];
    message->entered = fmax(fields->numbers[FIELD_ENQUEUED], -1);
    message->entered = isnan(fields->numbers[FIELD_ENQUEUED]) ? NAN : fmax(message->entered, 0);
    double completed = fmax(fields->numbers[FIELD_COMPLETED], 0);
    if (isnan(message->sequence) && message->entered > completed)
        message->sequence = completed + 1;
    /* A dump signal gives the default group's counts, whichever group timed out. */
    if (message->meaning->role == SAYS_WAIT && isnan(message->sequence) &&
        !isnan(message->entered)) {
        *group = '\0';
        message->entered = NAN;
    }
}

/* Launchers give a signal by its number, its name or its description. */
static int exit_code_of(const char *body, const struct captures *fields)
{
    static const struct {
        int number;
        const char *name, *description;
    } signals[] = {{SIGKILL, "SIGKILL", "Killed"},       {SIGSEGV, "SIGSEGV", "Segmentation"},
                   {SIGABRT, "SIGABRT", "Aborted"},      {SIGBUS, "SIGBUS", "Bus error"},
                   {SIGFPE, "SIGFPE", "Floating point"}, {SIGILL, "SIGILL", "Illegal"},
                   {SIGTERM, "SIGTERM", "Terminated"}};
    double code = isnan(fields->numbers[FIELD_SIGNAL]) ? fields->numbers[FIELD_CODE]
                                                       : -fields->numbers[FIELD_SIGNAL];
    if (fabs(code) < 1024)
        return code > 128 && code < 160 ? 128 - (int)code : (int)code; /* as a shell passes it on */
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (strstr(body, signals[i].name) || strstr(body, signals[i].description))
            return -signals[i].number;
    return 0;
}

static char *word_or(const struct captures *fields, enum word_field field, const char *otherwise)
{
    const char *word = *fields->words[field] ? fields->words[field] : otherwise;
    size_t length = strlen(word);
    return length ? strndup(word, length - (length > 1 && word[length - 1] == ':')) : NULL;
}

static int index_or(const struct captures *fields, enum number_field field, int otherwise)
{
    return captures_index(fields, field) >= 0 ? captures_index(fields, field) : otherwise;
}

struct message message_of(const struct meaning *meaning, const char *body,
                          const struct writer *writer, struct captures *fields)
{
    /* A launcher writes of another process than itself. */
    bool is_of_another = meaning->role == SAYS_EXIT || meaning->role == SAYS_STOPPED ||
                         meaning->role == SAYS_PEER_LOST || meaning == &meaning_oom_kill;
    struct message message = message_new(meaning);
    message.rank = index_or(fields, FIELD_RANK, is_of_another ? -1 : writer->rank);
    message.local_rank = index_or(fields, FIELD_LOCAL, is_of_another ? -1 : writer->local_rank);
    message.task = index_or(fields, FIELD_TASK, writer->task);
    message.pid = index_or(fields, FIELD_PID, is_of_another ? -1 : writer->pid);
    if (meaning->role == SAYS_WAIT || meaning == &meaning_dump_signal)
        read_wait(&message, body, fields);
    message.code =
        meaning->role == SAYS_EXIT ? exit_code_of(body, fields) : index_or(fields, FIELD_CODE, 0);
    struct buffer device = {0};
    if (writer->device >= 0 && !is_of_another)
        buffer_printf(&device, "%d", writer->device);
    /* nvidia-smi's newer "GPU3: 0000:0B:00.0:" */
    pattern_match("device handle for GPU{code}: {device} ", body, fields);
    message.host = word_or(fields, FIELD_HOST, writer->host);
    message.peer = word_or(fields, FIELD_PEER, "");
    message.device = word_or(fields, FIELD_DEVICE, buffer_text(&device));
    message.operation = word_or(fields, FIELD_OPERATION, "");
    message.group = word_or(fields, FIELD_GROUP, "");
    buffer_free(&device);
    return message;
}

char *message_text(const char *body)
{
    char text[TEXT_BYTES];
    body += strspn(body, " \t");
    /* PyTorch's own prefix, or the path that Gloo was built in, would push the message out. */
    const char *source = strstr(body, "/gloo/transport/"),
               *open = source ? memrchr(body, '[', (size_t)(source - body)) : NULL;
    struct buffer shorter = {0};
    if (open)
        buffer_printf(&shorter, "%.*s%.*s", (int)MIN(open + 1 - body, TEXT_BYTES), body, TEXT_BYTES,
                      source + 1);
    text_copy(text, sizeof text, open ? shorter.data : body);
    buffer_free(&shorter);
    return duplicate_text(text_trim(text));
}

int64_t message_time(const char *line)
{
    /* glog's, dmesg -T's and syslog's. PyTorch drops the zero before a month. */
    static const char *const forms[] = {"%m%d %T", "%a %b %d %T %Y", "%b %d %T"};
    size_t length = strnlen(line, DATED_BYTES);
    int64_t time = log_time_before(line, line + length);
    for (const char *at = line; !time && at < line + length; at++) {
        char padded[16] = "0";
        if (!isupper((unsigned char)*at) || (at > line && isalnum((unsigned char)at[-1])))
            continue;
        size_t digits = strspn(at + 1, "0123456789");
        strncat(padded, at + 1, sizeof padded - 2);
        for (size_t i = 0; !time && i < COUNT_OF(forms); i++) {
            struct tm parts = {.tm_year = 72};
            if ((i || digits == 3 || digits == 4) &&
                strptime(i ? at : padded + (digits == 4), forms[i], &parts) &&
                parts.tm_year >= 72 && parts.tm_year < 300)
                time = timegm(&parts) * SECOND;
        }
    }
    return time;
}
