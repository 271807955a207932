/* A trace is too large for cJSON's tree, so it is cut into events here, and only a few are parsed.
 */
#include "remote/readers/profiles/trace.h"

#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/json_text.h"

enum {
    MOST_WAITS = 1 << 16,
    MOST_STEPS = 4096,
    MOST_OPERATORS = 4096,
    MOST_GROUPS = 256,
    NAME_BYTES = 120
};

struct span {
    const char *at, *end;
};

struct scan {
    struct trace *trace;
    int index[2 * MOST_OPERATORS]; /* 1 + the place of each operator */
};

static bool is(struct span span, const char *text)
{
    return (size_t)(span.end - span.at) == strlen(text) && memcmp(span.at, text, strlen(text)) == 0;
}

static bool starts(struct span span, const char *text)
{
    return (size_t)(span.end - span.at) >= strlen(text) && memcmp(span.at, text, strlen(text)) == 0;
}

static const char *skip_between(const char *at)
{
    while (*at == ' ' || *at == '\n' || *at == ',' || *at == ':' || *at == '\r' || *at == '\t')
        at++;
    return at;
}

/* These give NULL where the text that has been read so far ends first. */
static const char *end_of_string(const char *at)
{
    for (at++; *at != '"'; at++)
        if (!*at || (*at == '\\' && !*++at))
            return NULL;
    return at + 1;
}

static const char *end_of_value(const char *at)
{
    if (*at == '"')
        return end_of_string(at);
    if (*at != '{' && *at != '[') {
        while (*at && *at != ',' && *at != '}' && *at != ']')
            at++;
        return *at ? at : NULL;
    }
    for (int depth = 0; at && *at;) {
        if (*at == '"') {
            at = end_of_string(at);
            continue;
        }
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        at++;
        if (!depth)
            return at;
    }
    return NULL;
}

static const char *next_member(const char *at, struct span *key, struct span *value)
{
    if (!(key->end = *at == '"' ? end_of_string(at) : NULL))
        return NULL;
    *key = (struct span){at + 1, key->end - 1};
    value->at = skip_between(key->end + 1);
    return value->end = end_of_value(value->at);
}

static cJSON *parse(struct span span)
{
    int depth = 0;
    for (const char *at = span.at; at < span.end && depth <= LIMIT_NESTING; at++)
        depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
    return depth > LIMIT_NESTING || !span.at
               ? NULL
               : cJSON_ParseWithLength(span.at, (size_t)(span.end - span.at));
}

static int group_named(struct trace *trace, const char *name, const char *title)
{
    struct traced_group group = {0};
    text_copy(group.name, sizeof group.name, name);
    text_copy(group.title, sizeof group.title, title);
    for (int i = 0; i < trace->group_count; i++)
        if (strcmp(trace->groups[i].name, group.name) == 0)
            return i;
    if (!*name || trace->group_count == MOST_GROUPS)
        return TRACE_NO_GROUP;
    PUSH(trace->groups, trace->group_count, group);
    return trace->group_count - 1;
}

static void read_distribution(struct trace *trace, struct span value)
{
    cJSON *root = parse(value), *group, *rank;
    trace->rank = json_index(root, "rank") < LIMIT_RANKS ? json_index(root, "rank") : -1;
    trace->size = MIN(MAX(json_index(root, "world_size"), 0), LIMIT_RANKS);
    cJSON_ArrayForEach(group, cJSON_GetObjectItem(root, "pg_config"))
    {
        int at = group_named(trace, json_text(group, "pg_name"), json_text(group, "pg_desc"));
        cJSON_ArrayForEach(rank, cJSON_GetObjectItem(group, "ranks"))
        {
            if (at >= 0 && cJSON_IsNumber(rank) && rank->valueint >= 0 &&
                rank->valueint < LIMIT_RANKS)
                ids_add(&trace->groups[at].ranks, rank->valueint);
        }
    }
    cJSON_Delete(root);
}

static int by_group(const void *left, const void *right)
{
    const struct traced_wait *a = left, *b = right;
    return a->group != b->group ? a->group - b->group
                                : (a->start > b->start) - (a->start < b->start);
}

void trace_merge_waits(struct trace *trace)
{
    if (trace->wait_count)
        qsort(trace->waits, (size_t)trace->wait_count, sizeof *trace->waits, by_group);
    for (struct traced_wait *own = trace->waits + 1;
         trace->wait_count && own < trace->waits + trace->wait_count; own++) {
        if (own->group != own[-1].group || own->start >= own[-1].end)
            continue;
        own->inside = fmax(own->inside - (own[-1].end - own->start), 0);
        own->start = own[-1].end;
        own->end = fmax(own->end, own->start);
    }
}

static void halve_waits(struct trace *trace)
{
    int kept = 0;
    trace_merge_waits(trace);
    for (int i = 0; i < trace->wait_count; i++) {
        struct traced_wait own = trace->waits[i];
        if (i + 1 < trace->wait_count && trace->waits[i + 1].group == own.group) {
            own.end = trace->waits[++i].end;
            own.inside += trace->waits[i].inside;
            own.count = (int)MIN((int64_t)own.count + trace->waits[i].count, INT32_MAX / 2);
        }
        trace->waits[kept++] = own;
    }
    trace->wait_count = kept;
}

struct event {
    struct span category, name, arguments;
    double start, duration;
};

static void add_wait(struct trace *trace, const struct event *event)
{
    size_t length = (size_t)(event->name.end - event->name.at);
    bool is_between_two = memmem(event->name.at, length, "SendRecv", 8) ||
                          is(event->name, "gloo:send") || starts(event->name, "gloo:recv");
    int group = TRACE_NO_GROUP;
    struct span key, value;
    char name[CHANNEL_NAME_BYTES];
    for (const char *at =
             event->arguments.at && *event->arguments.at == '{' ? event->arguments.at + 1 : NULL;
         at && (at = next_member(skip_between(at), &key, &value)) && at < event->arguments.end;) {
        if (*value.at != '"')
            continue;
        value = (struct span){value.at + 1, value.end - 1};
        if (is(key, "Collective name")) /* an all-to-all is a kernel of sends and receives too */
            is_between_two &= !starts(value, "all");
        if (is(key, "Process Group Name")) {
            text_printable(name, sizeof name, value.at, (size_t)(value.end - value.at));
            group = group_named(trace, name, "");
        }
    }
    if (trace->wait_count == MOST_WAITS)
        halve_waits(trace);
    PUSH(trace->waits, trace->wait_count,
         (struct traced_wait){event->start, event->start + event->duration, event->duration,
                              is_between_two ? TRACE_POINT_TO_POINT : group, 1});
}

static void add_step(struct trace *trace, const struct event *event)
{
    int number = (int)(strtol(event->name.at + strlen("ProfilerStep#"), NULL, 10) % INT32_MAX),
        at = trace->step_count;
    bool is_on_device = starts(event->category, "gpu_");
    while (is_on_device && at > 0 && trace->steps[at - 1].number != number)
        at--;
    if (is_on_device && at > 0)
        trace->steps[at - 1].device_start = fmin(trace->steps[at - 1].device_start, event->start);
    else if (!is_on_device && trace->step_count < MOST_STEPS)
        PUSH(trace->steps, trace->step_count,
             (struct traced_step){number, event->start, event->start + event->duration, NAN});
}

static void add_operator(struct scan *scan, const struct event *event, bool is_kernel)
{
    struct trace *trace = scan->trace;
    size_t length = MIN((size_t)(event->name.end - event->name.at), NAME_BYTES);
    const char *address =
        *event->name.at == '<' ? memmem(event->name.at, length, " at 0x", 6) : NULL;
    length = address ? (size_t)(address - event->name.at) : length;
    uint64_t hash = hash_bytes(HASH_START, event->name.at, length);
    size_t slot = hash % COUNT_OF(scan->index);
    while (scan->index[slot] && trace->operators[scan->index[slot] - 1].hash != hash)
        slot = (slot + 1) % COUNT_OF(scan->index);
    if (!scan->index[slot]) {
        char name[NAME_BYTES + 1];
        if (trace->operator_count >=
            MOST_OPERATORS - !is_kernel * MOST_OPERATORS / 4) /* kernels come last */
            return;
        text_printable(name, sizeof name, event->name.at, length);
        PUSH(trace->operators, trace->operator_count,
             (struct traced_operator){duplicate_text(name), hash, 0, 0, is_kernel});
        scan->index[slot] = trace->operator_count;
    }
    struct traced_operator *own = &trace->operators[scan->index[slot] - 1];
    own->total += event->duration;
    own->count += own->count < INT32_MAX;
}

static void take_event(struct scan *scan, const struct event *event)
{
    struct trace *trace = scan->trace;
    bool is_kernel = is(event->category, "kernel") || is(event->category, "Kernel");
    if (!event->name.at ||
        !(event->duration >= 0 && event->duration < 1e15 && fabs(event->start) < 1e19) ||
        is(event->category, "Trace"))
        return;
    trace->first = fmin(trace->first, event->start);
    trace->last = fmax(trace->last, event->start + event->duration);
    if (starts(event->name, "ProfilerStep#"))
        add_step(trace, event);
    else if (starts(event->name, is_kernel ? "nccl" : "gloo:"))
        add_wait(trace, event);
    else if (!starts(event->category, "gpu_user"))
        add_operator(scan, event, is_kernel);
}

/* Microseconds, as Kineto writes them. strtod would take half of the time. */
static double nanoseconds_of(struct span span)
{
    double whole = 0, unit = MICROSECOND;
    const char *at = span.at;
    for (; (unsigned)(*at - '0') < 10; at++)
        whole = 10 * whole + (*at - '0');
    whole *= MICROSECOND;
    for (at += *at == '.'; (unsigned)(*at - '0') < 10; at++)
        whole += (unit /= 10) * (*at - '0');
    return at == span.at || *at == 'e' || *at == 'E'
               ? strtod(span.at + (*span.at == '"'), NULL) * MICROSECOND
               : whole;
}

/* Gives what follows the event. */
static const char *read_event(struct scan *scan, const char *at)
{
    struct event event = {.category = {"", ""}, .start = NAN, .duration = NAN};
    struct span key, value;
    event.category.end = event.category.at;
    if (*at != '{')
        return *at == '}' ? at + 1 : end_of_value(at);
    for (at = skip_between(at + 1); *at != '}'; at = skip_between(at)) {
        if (!(at = next_member(at, &key, &value)))
            return NULL;
        if (is(key, "ts"))
            event.start = nanoseconds_of(value);
        else if (is(key, "dur"))
            event.duration = nanoseconds_of(value);
        else if (is(key, "args"))
            event.arguments = value;
        else if (*value.at == '"' && (is(key, "name") || is(key, "cat")))
            *(is(key, "cat") ? &event.category : &event.name) =
                (struct span){value.at + 1, value.end - 1};
    }
    take_event(scan, &event);
    return at + 1;
}

/* Gives what follows the member, or the bracket that opens the events. */
static const char *read_member(struct scan *scan, const char *at, bool *is_in_events)
{
    struct span key, value;
    if (text_starts_with(at, "\"traceEvents\"") &&
        *(value.at = skip_between(at + strlen("\"traceEvents\""))) == '[') {
        *is_in_events = true;
        return value.at + 1;
    }
    if (!(at = next_member(at, &key, &value)))
        return NULL;
    if (is(key, "distributedInfo"))
        read_distribution(scan->trace, value);
    else if (is(key, "host_name") && *value.at == '"')
        text_printable(scan->trace->host, sizeof scan->trace->host, value.at + 1,
                       (size_t)(value.end - value.at - 2));
    return at;
}

void trace_read(struct input *input, struct trace *trace)
{
    struct scan *scan = NEW(struct scan, 1);
    *trace = (struct trace){.rank = -1, .first = NAN, .last = NAN};
    scan->trace = trace;
    const char *text = lines_peek(&input->lines), *at = strchr(text, '{') + 1;
    for (bool is_in_events = false; *(at = skip_between(at)) != '}' || is_in_events;) {
        const char *next = at + 1;
        if (is_in_events && *at == ']')
            is_in_events = false;
        else
            next = is_in_events ? read_event(scan, at) : read_member(scan, at, &is_in_events);
        if (!next && !(next = text = input_more(input, (size_t)(at - text)))) {
            input_fail(input, 0, "this trace is cut off, or is not valid JSON");
            break;
        }
        at = next;
    }
    free(scan);
}

bool is_trace(const char *start)
{
    start += strspn(start, " \t\r\n");
    return *start == '{' &&
           (strstr(start, "\"traceEvents\"") ||
            (strstr(start, "\"schemaVersion\"") && strstr(start, "\"deviceProperties\"")));
}

void trace_free(struct trace *trace)
{
    for (int i = 0; i < trace->group_count; i++)
        ids_free(&trace->groups[i].ranks);
    for (int i = 0; i < trace->operator_count; i++)
        free(trace->operators[i].name);
    free(trace->groups);
    free(trace->waits);
    free(trace->steps);
    free(trace->operators);
}
