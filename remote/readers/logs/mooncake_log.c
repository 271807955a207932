#include "remote/readers/logs/mooncake_log.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "probes/common/text.h"
#include "remote/readers/logs/pattern.h"

enum { SEARCHED_BYTES = 300, MOST_LISTENERS = 4096 };

struct word {
    char text[80];
};

static struct word word_at(const char *at)
{
    struct word word;
    at = at ? at + strspn(at, " ") : "";
    snprintf(word.text, sizeof word.text, "%.*s", (int)strcspn(at, " ,"), at);
    return word;
}

static const char *after(const char *text, const char *mark)
{
    const char *at = strstr(text, mark);
    return at ? at + strlen(mark) : NULL;
}

static int status_in(const char *text)
{
    const char *at = after(text, "status:");
    long status = at ? strtol(at, NULL, 10) : 0;
    return status > 0 && status < INT32_MAX ? (int)status : 0;
}

/* glog's lines do not say which of the log's workers wrote them. */
static struct transfer_link *link_to(struct mooncake_log *log, const char *peer)
{
    return *word_at(peer).text
               ? transfers_link(log->model, log->clock, log->name, word_at(peer).text)
               : NULL;
}

static void note_time(struct mooncake_log *log, struct transfer_link *link, const char *number,
                      double unit)
{
    double time = number ? strtod(number, NULL) * unit : NAN;
    if (link && time > 0 && time < 1e18)
        transfers_note_time(&log->model->transfers, link, time);
}

static void fail(struct mooncake_log *log, struct transfer_link *link, const char *what, int status)
{
    if (link)
        transfers_note_failure(&log->model->transfers, link, what, status);
}

/* Its "device id" is the worker's tensor-parallel rank. */
static void read_cache_transfer(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    char own[192];
    const char *peer = after(rest, "remote_session_id"), *address = after(rest, "local_ip");
    snprintf(own, sizeof own, "%s TP%s", word_at(address).text,
             word_at(after(rest, "local_device_id")).text);
    if (address && *word_at(peer).text)
        note_time(log, transfers_link(log->model, log->clock, word_at(peer).text, own),
                  after(rest, " took "), MILLISECOND);
}

static void read_transfer(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    note_time(log, link_to(log, rest), after(rest, "cost:"), MICROSECOND);
}

/* Older builds print it after a timeout too, so it clears no failure. */
static void read_connection(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    struct transfer_link *link = link_to(log, rest);
    if (link && after(rest, "cost:"))
        link->connect = strtod(after(rest, "cost:"), NULL) * MICROSECOND;
}

static void read_failure(struct mooncake_log *log, const char *line, const char *rest)
{
    const char *what = strstr(line, "Connect timeout")     ? "connecting timed out"
                       : strstr(line, "Failed to connect") ? "connecting failed"
                       : strstr(line, "Transfer timeout")  ? "a transfer timed out"
                                                           : "a transfer failed";
    int status = status_in(rest);
    size_t slot = (size_t)log->thread % COUNT_OF(log->failed_slices);
    if (!status && log->failed_slices[slot].thread == log->thread)
        status = log->failed_slices[slot].status;
    log->failed_slices[slot].status = 0;
    fail(log, link_to(log, rest), what, status);
}

/* Its peer is on the thread's next line. */
static void read_failed_slice(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)rest;
    size_t slot = (size_t)log->thread % COUNT_OF(log->failed_slices);
    log->failed_slices[slot].thread = log->thread;
    log->failed_slices[slot].status = status_in(line);
}

static void read_rdma_failure(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)rest;
    fail(log, link_to(log, after(line, "peer_nic:")), "an RDMA transfer failed", 0);
}

static struct transfer_link *own_link(struct mooncake_log *log)
{
    return transfers_link(log->model, log->clock, NULL, log->name);
}

static void read_outer_timeout(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    char what[96];
    snprintf(what, sizeof what, "the caller gave up on a transfer after %.4g s",
             strtod(rest, NULL) / SECOND);
    fail(log, own_link(log), what, 0);
}

/* Asynchronous transfers and registrations name no peer. */
static void read_lone_failure(struct mooncake_log *log, const char *line, const char *rest)
{
    const char *code = strstr(line, "Register mem") ? rest : after(rest, "ret:");
    long status = code ? strtol(code, NULL, 10) : 0;
    if (!strstr(line, "Register mem") || status)
        fail(log, own_link(log),
             strstr(line, "Register mem") ? "a buffer was refused"
             : code                       ? "a transfer failed"
                                          : "a transfer timed out",
             status > 0 && status < INT32_MAX ? (int)status : 0);
}

/* The layerwise connector joins the failures of several destinations in one line. */
static void read_layer_failures(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    const char *mark = strstr(rest, "destination=") ? "destination=" : "kv cache to ";
    if (!after(rest, mark))
        fail(log, own_link(log), "a layer's transfer failed", 0);
    while ((rest = after(rest, mark)))
        fail(log, link_to(log, rest), "a layer's transfer failed", 0);
}

static void read_failed_link(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    const char *peer =
        after(rest, "session_id=") ? after(rest, "session_id=") : after(rest, "to device");
    fail(log, peer ? link_to(log, peer) : own_link(log), "connecting failed", 0);
}

static void read_layer_transfer(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    struct word peer = word_at(after(rest, "remote_session_id ["));
    peer.text[strcspn(peer.text, "]")] = '\0';
    note_time(log, link_to(log, peer.text), after(rest, " took "), MILLISECOND);
}

static void read_store_failure(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)rest;
    if (strstr(line, "Failed to put") || strstr(line, "Failed to get"))
        fail(log, own_link(log),
             strstr(line, "Failed to put")
                 ? "the Store refused keys, and may only be full"
                 : "the Store gave no value for keys, which may only be a miss",
             0);
}

static void read_failed_start(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    fail(log, own_link(log), "the engine did not start", status_in(rest));
}

/* The innermost "(Worker_TP0 pid=5153)". Returns the pid, or 0. */
static long worker_of(const char *line, char title[40])
{
    const char *pid = NULL, *start;
    for (const char *at = line; (at = strstr(at, " pid=")) && at < line + SEARCHED_BYTES; at++)
        pid = at;
    if (!pid || !(start = memrchr(line, '(', (size_t)(pid - line))))
        return 0;
    text_printable(title, 40, start + 1, (size_t)(pid - start - 1));
    return labs(strtol(pid + strlen(" pid="), NULL, 10) % INT32_MAX);
}

static void read_failed_request(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)rest;
    char title[40];
    struct transfer_link *link = own_link(log);
    if (link && !link->failures)
        fail(log, link, "a request's transfer failed", 0);
    if (!link)
        return;
    size_t used = strlen(link->workers);
    link->failed_at = log->model->transfers.clocks[log->clock].newest;
    if (worker_of(line, title) && !strstr(link->workers, title) &&
        used + strlen(title) + 3 < sizeof link->workers)
        snprintf(link->workers + used, sizeof link->workers - used, "%s%s", used ? ", " : "",
                 title);
}

/* A worker starts its engine on its main thread, whose id is its pid. */
static void read_listener(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line;
    struct transfers *transfers = &log->model->transfers;
    const char *address = after(rest, "listening on"),
               *title = log->workers[log->thread % KNOWN_WORKERS].title;
    bool is_known = log->thread && log->workers[log->thread % KNOWN_WORKERS].pid == log->thread;
    if (!address || transfers->addresses.count == MOST_LISTENERS)
        return;
    strings_add(&transfers->addresses, word_at(address).text);
    strings_addf(&transfers->workers, "%s%s%s", is_known ? title : "", is_known ? " in " : "",
                 log->name);
    transfers->has_news = true;
    measure_set(metric_set_for(log->model, log->name, "mooncake engine"), "rpc_port",
                strrchr(address, ':') ? strtod(strrchr(address, ':') + 1, NULL) : NAN);
}

static void read_report_start(struct mooncake_log *log, const char *line, const char *rest)
{
    (void)line, (void)rest;
    log->is_in_report = true;
}

static const struct mark_reader {
    const char *mark;
    mooncake_reader *read;
} readers[] = {
    {"KV cache transfer for request", read_cache_transfer},
    {"Transfer to:", read_transfer},
    {"Connected to segment:", read_connection},
    {"Connect timeout to:", read_failure},
    {"Failed to connect to target:", read_failure},
    {"Transfer timeout to:", read_failure},
    {"Transfer failed to:", read_failure},
    {"transfer failed and disconnect to:", read_failure},
    {"Get transfer status failed", read_lone_failure},
    {"Register mem ret:", read_lone_failure},
    {"Failed to transfer KV cache", read_layer_failures},
    {"transfer failed for send requests", read_layer_failures},
    {"transfer failed to create link", read_failed_link},
    {"KV cache transfer task", read_layer_transfer},
    {" keys out of ", read_store_failure},
    {"Transfer slice failed with", read_failed_slice},
    {"Process failed for slice", read_rdma_failure},
    {"data transfer timeout after", read_outer_timeout},
    {"Failed to initialize AdxlEngine", read_failed_start},
    {"Mooncake transfer failed for request", read_failed_request},
    {"Transfer timeout", read_lone_failure},
    {"Transfer Engine RPC using", read_listener},
    {"[Metrics] Transfer Engine", read_throughput},
    {"Test completed: duration", read_perf_result},
    {"Mem Storage:", read_master_summary},
    {"Client Metrics Report", read_report_start},
};

static const struct mark_reader *reader_for(const char *line, const char **rest)
{
    static struct pattern_set marks = {.stride = 6};
    struct captures unused;
    for (size_t i = marks.count ? COUNT_OF(readers) : 0; i < COUNT_OF(readers); i++)
        pattern_set_add(&marks, readers[i].mark);
    /* The rows of a long DeepXTrace log. */
    int found = text_ends_with(line, "]") && strlen(line) > SEARCHED_BYTES
                    ? -1
                    : pattern_set_match(&marks, line, &unused);
    if (found < 0)
        return NULL;
    *rest = after(line, readers[found].mark);
    return &readers[found];
}

bool mooncake_log_knows(const char *line)
{
    const char *rest;
    return reader_for(line, &rest);
}

static int digits_at(const char *at, int count)
{
    int number = 0;
    for (int i = 0; i < count; i++)
        number = number < 0 || !isdigit((unsigned char)at[i]) ? -1 : 10 * number + at[i] - '0';
    return number;
}

/* "I0331 02:48:57.801054 803278", with or without a year, or vLLM's "INFO 11-23 07:24:02". */
static int64_t read_time(struct mooncake_log *log, const char *line, int64_t *year)
{
    const char *at = line, *end = line + strnlen(line, SEARCHED_BYTES);
    while ((at = memchr(at, ':', (size_t)(end - at))) &&
           !(at - line >= 8 && end - at >= 6 && at[3] == ':' && at[-3] == ' '))
        at++;
    if (!at)
        return -1;
    bool has_dash = at[-6] == '-';
    int dated = at - line >= 12 && !has_dash ? digits_at(at - 11, 4) : -1;
    struct tm parts = {.tm_year = 100,
                       .tm_mon = digits_at(at - 7 - has_dash, 2) - 1,
                       .tm_mday = digits_at(at - 5, 2),
                       .tm_hour = digits_at(at - 2, 2),
                       .tm_min = digits_at(at + 1, 2),
                       .tm_sec = digits_at(at + 4, 2)};
    if (parts.tm_mon < 0 || parts.tm_mday < 0 || parts.tm_hour < 0 || parts.tm_min < 0 ||
        parts.tm_sec < 0)
        return -1;
    struct tm real = parts;
    real.tm_year = dated - 1900;
    int64_t time = timegm(&parts) - timegm(&(struct tm){.tm_year = 100, .tm_mday = 1});
    if (dated >= 2000 && dated < 2200)
        *year = (timegm(&real) - time) * SECOND;
    int micro = end - at >= 13 && at[6] == '.' ? digits_at(at + 7, 6) : -1;
    log->thread = micro < 0 ? 0 : labs(strtol(at + 13, NULL, 10) % INT32_MAX);
    return time * SECOND + MAX(micro, 0) * MICROSECOND;
}

bool mooncake_log_take(struct mooncake_log *log, const char *line)
{
    const char *rest = NULL;
    char title[40];
    long pid = *line == '(' ? worker_of(line, title) : 0;
    if (pid) {
        log->workers[pid % KNOWN_WORKERS].pid = pid;
        memcpy(log->workers[pid % KNOWN_WORKERS].title, title, sizeof title);
    }
    const struct mark_reader *reader = reader_for(line, &rest);
    if (!reader && !log->lines)
        return false;
    log->clock = log->lines ? log->clock : transfers_clock(&log->model->transfers, log->name);
    log->lines += reader != NULL;
    struct log_clock *clock = &log->model->transfers.clocks[log->clock];
    int64_t time = read_time(log, line, &clock->year);
    clock->written_at = log->written_at;
    if ((log->may_repeat &= time <= clock->newest && clock->newest))
        return reader;
    /* vLLM's lines have no fraction of a second, and must not turn the clock back. */
    if (time >= 0 && (time > clock->newest || time < clock->newest - SECOND))
        clock->newest = time;
    log->is_in_report &= time < 0;
    if (reader)
        reader->read(log, line, rest);
    else if (log->is_in_report)
        read_client_figure(log, line, line);
    return reader;
}
