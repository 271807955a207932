#include "remote/exporter/exporters.h"

#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/exporter/page.h"
#include "remote/system/http.h"

enum { MOST_AT_ONCE = 256 };

struct fetch {
    struct exporters *exporters;
    int host;
    const char *name, *pattern;
    struct http_transfer transfer;
    struct buffer page;
    char *problem; /* NULL after a good page */
    uint64_t page_hash;
    struct exported_xids xids;
    int64_t changed_at, next;
    bool has_settled;
};

struct exporters {
    struct model *model;
    const struct exporter_settings *settings;
    struct fetch **fetches; /* each host's together */
    int count, running, unsettled;
};

bool exporters_check(const struct exporter_settings *settings, int host_count, struct buffer *error)
{
    if (settings->no_ssh && !settings->urls.count)
        buffer_printf(error,
                      "--no-ssh leaves nothing to read: add --exporter 'http://{}:9400/metrics'");
    for (int i = 0; i < settings->urls.count && !error->length; i++) {
        const char *url = settings->urls.items[i];
        if (!text_starts_with(url, "http://") && !text_starts_with(url, "https://"))
            buffer_printf(error, "--exporter takes a URL such as 'http://{}:9400/metrics'");
        else if (host_count > 1 && !strstr(url, "{}"))
            buffer_printf(error, "--exporter would give every host the same page: put {} where the "
                                 "host's name goes");
    }
    return !error->length;
}

static char *url_for(const char *pattern, const char *host)
{
    struct buffer url = {0};
    for (const char *at; (at = strstr(pattern, "{}")); pattern = at + 2)
        buffer_printf(&url, strchr(host, ':') ? "%.*s[%s]" : "%.*s%s", (int)(at - pattern), pattern,
                      host);
    buffer_printf(&url, "%s", pattern);
    return buffer_release(&url);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *page = context;
    if (page->length + size * count > LIMIT_RECORD_BYTES)
        return 0;
    buffer_append(page, bytes, size * count);
    return size * count;
}

/* A page that has not been refreshed keeps its time, or its counters would seem to jump later. */
static const char *read_page(struct model *model, struct fetch *fetch)
{
    uint64_t hash = hash_bytes(HASH_START, fetch->page.data, fetch->page.length);
    fetch->changed_at = hash == fetch->page_hash ? fetch->changed_at : clock_now();
    fetch->page_hash = hash;
    struct buffer records = {0};
    const char *problem =
        exporter_page_to_records(fetch->page.data, fetch->changed_at, &fetch->xids, &records)
            ? NULL
            : "the page has no metrics of dcgm-exporter, npu-exporter or Mooncake";
    struct cursor stream = cursor_over(records.data, records.length);
    for (struct record record; !problem && record_next(&stream, &record) == RECORD_READ;)
        problem = intake_record(model, fetch->host, &record);
    buffer_free(&records);
    return problem;
}

/* A mixed cluster may be given both vendors' URLs, so one good page is enough. */
static void update_host(struct exporters *exporters, int host)
{
    struct fetch *const *own = exporters->fetches + host * exporters->settings->urls.count;
    const char *problem = own[0]->problem;
    if (exporters->model->hosts[host].state == HOST_GONE)
        return;
    for (int i = 0; i < exporters->settings->urls.count; i++)
        problem = own[i]->problem ? problem : NULL;
    if (exporters->settings->no_ssh)
        intake_host_state(exporters->model, host, problem ? HOST_DOWN : HOST_UP, problem);
    else
        model_set_notice(exporters->model, host, NOTICE_EXPORTER, problem ? problem : "");
}

static void finish(void *context, CURLcode result)
{
    struct fetch *fetch = context;
    struct exporters *exporters = fetch->exporters;
    long status = 0;
    struct buffer problem = {0};
    curl_easy_getinfo(fetch->transfer.handle, CURLINFO_RESPONSE_CODE, &status);
    const char *cause = result == CURLE_WRITE_ERROR ? "the page is over the limit of 16 MiB"
                        : result                    ? curl_easy_strerror(result)
                        : status == 200             ? read_page(exporters->model, fetch)
                                                    : NULL;
    if (cause) /* without the URL, which may hold a password */
        buffer_printf(&problem, "exporter: %s", cause);
    else if (status != 200)
        buffer_printf(&problem, "exporter: HTTP status %ld: check the URL's path", status);
    free(fetch->problem);
    fetch->problem = problem.data;
    http_stop(&fetch->transfer);
    buffer_free(&fetch->page);
    fetch->next = clock_now() + exporters->model->settings.device_interval;
    exporters->running--;
    exporters->unsettled -= !fetch->has_settled;
    fetch->has_settled = true;
    update_host(exporters, fetch->host);
}

struct exporters *exporters_open(struct model *model, const struct exporter_settings *settings)
{
    if (!settings->urls.count)
        return NULL;
    struct exporters *exporters = NEW(struct exporters, 1);
    *exporters = (struct exporters){.model = model, .settings = settings};
    return exporters;
}

void exporters_add_host(struct exporters *exporters, int host, const char *name)
{
    for (int i = 0; exporters && i < exporters->settings->urls.count; i++) {
        struct fetch fetch = {.exporters = exporters,
                              .host = host,
                              .name = name,
                              .pattern = exporters->settings->urls.items[i],
                              .problem = duplicate_text("exporter: no answer yet")};
        PUSH(exporters->fetches, exporters->count, duplicate(&fetch, 1, sizeof fetch));
        exporters->unsettled++;
    }
}

static void start(struct exporters *exporters, struct fetch *fetch)
{
    CURL *transfer = http_handle();
    fetch->transfer = (struct http_transfer){transfer, finish, fetch};
    if (!transfer)
        return;
    const char *address = exporters->model->hosts[fetch->host].address;
    char *url = url_for(fetch->pattern, address ? address : fetch->name);
    curl_easy_setopt(transfer, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, &fetch->page);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT_MS,
                     (long)(exporters->settings->timeout / MILLISECOND));
    curl_easy_setopt(transfer, CURLOPT_ACCEPT_ENCODING, "");
    http_start(&fetch->transfer);
    exporters->running++;
}

void exporters_service(struct exporters *exporters)
{
    if (!exporters)
        return;
    int64_t now = clock_now();
    /* Those that have never been tried come first, so that dead hosts keep no others out. */
    for (int has_settled = !exporters->unsettled; has_settled <= 1; has_settled++)
        for (int i = 0; i < exporters->count; i++) {
            struct fetch *fetch = exporters->fetches[i];
            if (!fetch->transfer.handle && fetch->has_settled == has_settled &&
                now >= fetch->next && exporters->running < MOST_AT_ONCE &&
                (!has_settled || exporters->model->hosts[fetch->host].state != HOST_GONE))
                start(exporters, fetch);
        }
}

bool exporters_have_settled(const struct exporters *exporters)
{
    return !exporters || !exporters->unsettled;
}

void exporters_close(struct exporters *exporters)
{
    if (!exporters)
        return;
    for (int i = 0; i < exporters->count; i++) {
        struct fetch *fetch = exporters->fetches[i];
        http_stop(&fetch->transfer);
        buffer_free(&fetch->page);
        free(fetch->problem);
        free(fetch);
    }
    free(exporters->fetches);
    free(exporters);
}
