#include "remote/readers/logs/job_output.h"

#include <ctype.h>
#include <string.h>
#include <time.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/logs/message_fields.h"
#include "remote/readers/logs/traceback.h"

enum {
    VOICES = 2048,
    LONGEST_LINE = 4096,  /* of a longer one, only so much is searched */
    STEPS_TO_GO_ON = 3,   /* one or two may have been on their way */
    LINES_TO_GO_ON = 200, /* after an exception that names no rank, and so may have been caught */
    LINES_OF_CAUSE = 16,  /* from a vague exception to the library's own words */
    LINES_OF_HEAD = 3,    /* a log that was cut inside a traceback shows a frame so soon */
    LINES_OF_BOOT = 200,
    SECONDS_OF_BOOT = 300,
};

struct voice {
    uint64_t writer;
    struct traceback traceback;
    bool is_aside;         /* its next exception ends only a thread or a destructor */
    struct writer context; /* of its next message */
    bool has_context;
    int64_t ended_at;         /* by the entry of torchrun's summary that it is in */
    struct message exception; /* its last that no row knows, without its texts */
    bool may_be_explained;
};

/* Lines that steer the reading. They are tried after the table's, and before its unknown errors. */
enum cue {
    CUE_TRACEBACK,
    CUE_HANDLING,
    CUE_IGNORED,
    CUE_THREAD,
    CUE_LOGGING,
    CUE_NO_IB,
    CUE_SOCKETS,
    CUE_PROBED,
    CUE_ERROR,
    CUE_EXCEPTION,
    CUES
};
static const char *const cues[CUES] = {TRACEBACK_START,
                                       "During handling of the above exception",
                                       "Exception ignored ",
                                       "Exception in thread ",
                                       "--- Logging error ---",
                                       "NCCL_IB_DISABLE set by environment to 1",
                                       "NCCL_NET set by environment to Socket",
                                       ": firmware version: ",
                                       "Error: ",
                                       "Exception: "};

static int first_unknown;

static const struct pattern_set *known_lines(void)
{
    static struct pattern_set set = {.stride = 2};
    if (set.count)
        return &set;
    while (message_kinds[first_unknown].meaning != &meaning_unknown)
        pattern_set_add(&set, message_kinds[first_unknown++].pattern);
    for (int i = 0; i < CUES; i++)
        pattern_set_add(&set, cues[i]);
    for (int i = first_unknown; i < message_kind_count; i++)
        pattern_set_add(&set, message_kinds[i].pattern);
    for (const char *const *mark = step_marks; *mark; mark++)
        pattern_set_add(&set, *mark);
    return &set;
}

struct line {
    const char *text, *body;
    struct writer writer;
    uint64_t key; /* of its writer */
    const struct message_kind *kind;
    enum cue cue; /* CUES for none */
    bool may_be_step;
    int level; /* glog's */
    struct captures fields;
};

static void classify(struct line *line)
{
    int place = pattern_set_match(known_lines(), line->body, &line->fields);
    bool is_cue = place >= first_unknown && place < first_unknown + CUES;
    line->may_be_step = place >= message_kind_count + CUES;
    line->cue = is_cue ? (enum cue)(place - first_unknown) : CUES;
    line->kind = place < 0 || is_cue || line->may_be_step
                     ? NULL
                     : &message_kinds[place - CUES * (place >= first_unknown)];
    if (place < 0)
        captures_clear(&line->fields);
}

static struct voice *voice_of(struct job_output *output, const struct line *line)
{
    output->voices = output->voices ? output->voices : NEW(struct voice, VOICES);
    /* Ranks are dealt out in turn, so that a job's ranks do not take each other's place. */
    struct voice *voice =
        &output
             ->voices[(line->writer.rank >= 0 ? (uint64_t)line->writer.rank : line->key) % VOICES];
    if (voice->writer != line->key) {
        output->open_tracebacks -= voice->traceback.is_open;
        *voice = (struct voice){.writer = line->key};
    }
    return voice;
}

/* The letter of "[E626 06:24:44" or "W0626 06:24:44", or 0. */
static int glog_level(const char *body)
{
    body += *body == '[';
    size_t digits = *body ? strspn(body + 1, "0123456789") : 0;
    return digits >= 3 && body[1 + digits] == ' ' && isdigit((unsigned char)body[2 + digits])
               ? *body
               : 0;
}

/* What a program logs below the level of an error, it has dealt with. */
static bool is_below_error(const struct line *line)
{
    size_t length = strnlen(line->text, 100);
    return line->level == 'W' || line->level == 'I' || memmem(line->text, length, "WARNING", 7) ||
           memmem(line->text, length, "DEBUG ", 6) ||
           (memmem(line->text, length, "INFO", 4) && !strstr(line->text, "DEBUG=INFO"));
}

static bool is_dealt_with(const struct line *line)
{
    enum message_role role = line->kind->meaning->role;
    return (role <= SAYS_NOTICED || role == SAYS_UNKNOWN) &&
           strcmp(line->kind->program, "kernel") != 0 && is_below_error(line);
}

/* Ports are down until their driver has brought them up. */
static bool is_booting(const struct job_output *output, const struct line *line)
{
    struct captures fields;
    return (output->probed_at && output->number - output->probed_at < LINES_OF_BOOT) ||
           (pattern_match("^[{seconds}]", line->body, &fields) &&
            fields.numbers[FIELD_SECONDS] < SECONDS_OF_BOOT);
}

static void take_context(struct voice *voice, const struct line *line)
{
    const struct captures *fields = &line->fields;
    struct tm parts = {0};
    if (strptime(line->body, " time : %Y-%m-%d_%T", &parts)) {
        voice->ended_at = timegm(&parts) % (INT64_MAX / SECOND) * SECOND;
        return;
    }
    if (!voice->has_context || *fields->words[FIELD_HOST])
        voice->context = (struct writer)UNKNOWN_WRITER;
    voice->has_context = true;
    if (*fields->words[FIELD_HOST])
        text_copy(voice->context.host, sizeof voice->context.host, fields->words[FIELD_HOST]);
    voice->context.rank = captures_index(fields, FIELD_RANK);
    voice->context.local_rank = captures_index(fields, FIELD_LOCAL);
    if (!text_to_int(fields->words[FIELD_DEVICE], 0, 1023, &voice->context.device))
        voice->context.device = -1;
}

static void apply_context(struct voice *voice, struct line *line, const struct meaning *meaning)
{
    const struct writer *context = &voice->context;
    double *numbers = line->fields.numbers;
    if (!voice->has_context || meaning->role == SAYS_PEER_LOST || meaning->role >= SAYS_STOPPED)
        return;
    if (isnan(numbers[FIELD_RANK]) && context->rank >= 0)
        numbers[FIELD_RANK] = context->rank;
    if (isnan(numbers[FIELD_LOCAL]) && context->local_rank >= 0)
        numbers[FIELD_LOCAL] = context->local_rank;
    line->writer.device = MAX(line->writer.device, context->device);
    if (*context->host)
        memcpy(line->writer.host, context->host, sizeof context->host);
    /* torchrun's summary goes on with the rank's traceback, where it has one. */
    voice->has_context = meaning->role == SAYS_EXIT;
}

/* "Ranks 4, 5 failed to pass": the writer waited for each. */
static void add_barrier(struct job_log *log, struct message message, const char *body)
{
    const char *end = strstr(body, " failed to pass"), *at = end;
    while (at > body && strchr("0123456789, ", at[-1]))
        at--;
    for (char *next; at < end; at = next + (*next == ',')) {
        long rank = strtol(at, &next, 10);
        if (next == at || rank >= LIMIT_RANKS)
            break;
        struct message copy = message;
        char **texts[] = MESSAGE_TEXTS(&copy);
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            *texts[i] = *texts[i] ? duplicate_text(*texts[i]) : NULL;
        copy.awaited = (int)rank;
        intake_message(log, copy);
    }
    message_free(&message);
}

static bool is_from_library(const struct line *line)
{
    static const char *const libraries[] = {"HCCL", "CANN", "NCCL", "Gloo", "CUDA", "torch_npu"};
    for (size_t i = 0; line->kind && i < COUNT_OF(libraries); i++)
        if (strcmp(line->kind->program, libraries[i]) == 0)
            return line->kind->meaning->role < SAYS_VAGUE;
    return false;
}

static void add_message(struct job_output *output, struct job_log *log, struct line *line,
                        const struct meaning *meaning, size_t class_length)
{
    struct voice *voice = voice_of(output, line);
    apply_context(voice, line, meaning);
    struct message message = message_of(meaning, line->body, &line->writer, &line->fields);
    bool explains = voice->may_be_explained && is_from_library(line) &&
                    output->number - voice->exception.line < LINES_OF_CAUSE;
    if (explains) {
        intake_retract(log, &voice->exception);
        voice->may_be_explained = false;
    }
    message.file = job_log_file(log, output->name);
    message.line = (int)MIN(output->number, INT32_MAX);
    message.time = message_time(line->text);
    if (meaning->role == SAYS_EXIT && voice->has_context && voice->ended_at > 0)
        message.time = voice->ended_at;
    message.text = message_text(line->body);
    if ((class_length || explains) && *voice->traceback.place) {
        message.place = duplicate_text(voice->traceback.place);
        text_copy(message.place, strlen(message.place) + 1, message.place);
    }
    if (meaning == &meaning_exception) {
        const char *class = line->body + strspn(line->body, " ");
        free(message.operation);
        message.operation = strndup(class, MIN((size_t)(line->body + class_length - class), 100));
        voice->exception = (struct message){.file = message.file, .line = message.line};
        voice->may_be_explained = strstr(message.operation, "RuntimeError");
    }
    if (meaning->role == SAYS_FOLLOWS &&
        line->level == 'W') /* as when rank 0 is the first to finish */
        message.age = MESSAGE_SURVIVED;
    if (meaning->role == SAYS_HEALTH && *line->body == '|')
        output->table = (struct message){.file = message.file, .line = message.line};
    if (message_tells_of_failure(&message))
        output->steps_since_failure = 0;
    if (meaning->role == SAYS_WAIT && strstr(line->body, " failed to pass"))
        add_barrier(log, message, line->body);
    else
        intake_message(log, message);
}

static const struct meaning *meaning_of(struct job_output *output, const struct line *line,
                                        size_t class_length)
{
    const struct meaning *meaning = line->kind && !is_dealt_with(line) ? line->kind->meaning : NULL;
    if (class_length) {
        struct voice *voice = voice_of(output, line);
        bool is_aside = voice->is_aside;
        voice->is_aside = false;
        if (voice->traceback.indent &&
            is_below_error(line)) /* as torch.compile logs what it gave up on */
            return &meaning_harmless;
        if (!meaning || meaning == &meaning_unknown)
            return is_aside                                 ? &meaning_unknown
                   : strstr(line->body, "distributed.Dist") ? &meaning_nccl_error
                                                            : &meaning_exception;
    }
    if ((meaning && meaning->role == SAYS_WARNING && line->fields.numbers[FIELD_CODE] == 0 &&
         meaning != &meaning_link_down) || /* a count */
        (meaning == &meaning_tcp_fallback && output->wants_sockets) ||
        (meaning == &meaning_link_down && is_booting(output, line)))
        return &meaning_harmless;
    return meaning || (line->level != 'E' && line->level != 'F') ? meaning : &meaning_unknown;
}

static void take_cue(struct job_output *output, struct job_log *log, const struct line *line)
{
    if (line->cue >= CUE_NO_IB) {
        output->wants_sockets |= line->cue == CUE_NO_IB || line->cue == CUE_SOCKETS;
        output->probed_at = line->cue == CUE_PROBED ? output->number : output->probed_at;
        return;
    }
    struct voice *voice = voice_of(output, line);
    if (line->cue == CUE_TRACEBACK) {
        output->open_tracebacks += !voice->traceback.is_open;
        traceback_open(&voice->traceback, line->body);
        voice->may_be_explained = false;
        struct captures fields; /* every rank prints that of the one whose checkpoint failed */
        if (pattern_match("): (RANK {rank})", line->body, &fields)) {
            voice->context = (struct writer)UNKNOWN_WRITER;
            voice->context.rank = captures_index(&fields, FIELD_RANK);
            voice->has_context = true;
        }
    } else if (line->cue == CUE_HANDLING) {
        intake_retract(log, &voice->exception);
    } else {
        voice->is_aside = true;
    }
}

static void take_step(struct job_output *output, struct job_log *log, const struct line *line)
{
    struct step step;
    if (!step_times_read(&output->steps, output->step_pattern, line->text, line->key, &step))
        return;
    output->lines++;
    if (step.goes_back)
        intake_went_on(log, job_log_file(log, output->name), MESSAGE_EARLIER_RUN, false);
    if (++output->steps_since_failure == STEPS_TO_GO_ON)
        intake_went_on(log, job_log_file(log, output->name), MESSAGE_SURVIVED, false);
    if (step.starts_series && log->iteration_count)
        log->iteration_count = 0;
    if (isnan(step.nanoseconds))
        return;
    text_copy(log->timed_unit, sizeof log->timed_unit, step.per ? step.per : "");
    intake_iteration(log, (struct iteration){step.number, step.nanoseconds, .time = step.time},
                     step.batch_size);
}

static void note_writer(struct job_output *output, struct job_log *log, const struct line *line)
{
    const struct writer *writer = &line->writer;
    if (writer->rank >= 0 && !ids_contain(&log->ranks_read, writer->rank))
        ids_add(&log->ranks_read, writer->rank);
    log->is_folded |= writer->is_folded;
    log->has_mpi_tasks |= writer->is_of_mpi;
    output->has_prefixes |= writer->rank != output->owner.rank ||
                            writer->local_rank != output->owner.local_rank || writer->pid >= 0;
    if (writer->device < 0) /* only NCCL's names of hosts are sure */
        return;
    if (!*output->first_host)
        memcpy(output->first_host, writer->host, sizeof writer->host);
    log->has_many_hosts |= strcmp(output->first_host, writer->host) != 0;
}

static uint64_t key_of(const struct writer *writer)
{
    uint64_t key = hash_bytes(HASH_START, writer->host, strlen(writer->host));
    int numbers[] = {writer->rank, writer->local_rank, writer->task, writer->pid};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        key = (key ^ (uint32_t)numbers[i]) * UINT64_C(0x100000001b3);
    return key;
}

static void take_line(struct job_output *output, struct job_log *log, struct line *line)
{
    static const struct traceback outside;
    if (output->taken++ < LINES_OF_HEAD && !output->open_tracebacks)
        output->open_tracebacks = traceback_resume(&voice_of(output, line)->traceback, line->body);
    struct traceback *traceback =
        output->open_tracebacks ? &voice_of(output, line)->traceback : NULL;
    if (traceback && traceback->is_open && !(line->body = traceback_take(traceback, line->body)))
        return;
    classify(line);
    bool may_end = (traceback && traceback->is_open) || line->kind || line->cue >= CUE_ERROR;
    size_t class_length =
        may_end && (line->kind || line->cue != CUES || (traceback && traceback->is_open))
            ? traceback_exception(traceback ? traceback : &outside, line->body)
            : 0;
    if (class_length && traceback && traceback->is_open) {
        traceback->is_open = false;
        output->open_tracebacks--;
    }
    const struct meaning *meaning = meaning_of(output, line, class_length);
    if (!meaning && line->cue >= CUE_ERROR && line->cue < CUES &&
        text_starts_with(line->body, "Error: "))
        meaning = &meaning_unknown;
    if (line->cue < CUE_ERROR)
        take_cue(output, log, line);
    if (line->may_be_step || (output->step_pattern && !meaning))
        take_step(output, log, line);
    if (!meaning)
        return;
    output->lines++;
    output->last_known = output->number;
    log->size = MAX(log->size, captures_index(&line->fields, FIELD_SIZE));
    log->has_many_hosts |= meaning == &meaning_tcp_fallback && strstr(line->body, " via ");
    if (meaning->role == SAYS_CONTEXT)
        take_context(voice_of(output, line), line);
    else if (meaning->role != SAYS_HARMLESS)
        add_message(output, log, line, meaning, class_length);
}

void job_output_take(struct job_output *output, struct job_log *log, const char *text, long number)
{
    char shorter[LONGEST_LINE];
    struct line line;
    bool is_next = number != output->number;
    output->number = number;
    if (strnlen(text, LONGEST_LINE) == LONGEST_LINE) {
        /* A bar that is redrawn without a return comes before the message that ends it. */
        size_t half = LONGEST_LINE / 2;
        memcpy(shorter, text, half);
        memcpy(shorter + half, text + strlen(text) - half + 1, half);
        text = shorter;
    }
    line.text = text;
    line.writer = output->owner;
    line.body = prefix_read(text, &line.writer);
    line.key = key_of(&line.writer);
    line.level = glog_level(line.body);
    note_writer(output, log, &line);
    take_line(output, log, &line);
    if (output->table.line &&
        !strchr("|+ ", *line.body)) { /* a script ran nvidia-smi before its job */
        intake_retract(log, &output->table);
        output->table.line = 0;
    }
    if (is_next && output->last_known && output->number - output->last_known == LINES_TO_GO_ON)
        intake_went_on(log, job_log_file(log, output->name), MESSAGE_SURVIVED, true);
    log->is_read |= output->lines > 0;
}

bool job_output_knows(const char *text)
{
    struct line line = {.writer = UNKNOWN_WRITER};
    line.body = prefix_read(text, &line.writer);
    classify(&line);
    return (line.kind && line.kind->meaning != &meaning_unknown) || line.cue == CUE_TRACEBACK ||
           line.writer.rank >= 0 || line.writer.pid >= 0 ||
           (line.may_be_step && (strstr(text, "%|") || strchr(text, ':') || strchr(text, '=')));
}

struct job_output job_output_new(const char *name, const char *step_pattern)
{
    return (struct job_output){
        .name = name, .step_pattern = step_pattern, .owner = writer_of_path(name)};
}

void job_output_free(struct job_output *output)
{
    free(output->voices);
}
