#include "remote/kube/api.h"

#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/kube/kubeconfig.h"
#include "remote/readers/input/json_text.h"

/* It is its thread's until `is_done`. */
struct login {
    struct kubeconfig config;
    struct buffer path; /* of a pod that kubectl has listed */
    char *uid;
    int64_t deadline;
    uint64_t proven; /* a hash of the server that has shown such a pod, or 0 */
    bool works, is_done, is_abandoned;
};

static struct login *current;
static uint64_t proven;

static void add_escaped(struct buffer *out, const char *before, const char *text)
{
    char *escaped = curl_easy_escape(NULL, text, 0);
    buffer_printf(out, "%s%s", before, escaped ? escaped : "");
    curl_free(escaped);
}

static void write_path(struct buffer *out, const struct pod *pod)
{
    add_escaped(out, "/api/v1/namespaces/", pod->namespace);
    add_escaped(out, "/pods/", pod->name);
}

static bool prepare(struct kube_request *request, const struct kubeconfig *config, const char *path)
{
    CURL *handle = request->transfer.handle = http_handle();
    struct buffer header = {0};
    buffer_printf(&header, "Authorization: Bearer %s", buffer_text(&config->token));
    if (config->token.length)
        request->headers = curl_slist_append(NULL, header.data);
    buffer_free(&header);
    buffer_printf(&request->url, "%s%s", config->server.data, path);
    curl_easy_setopt(handle, CURLOPT_URL, request->url.data);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, request->error);
    return kubeconfig_apply(config, handle);
}

void kube_request_prepare(struct kube_request *request, const struct pod *pod, const char *verb,
                          const char *query)
{
    struct buffer path = {0};
    write_path(&path, pod);
    buffer_printf(&path, "/%s", verb);
    add_escaped(&path, "?container=", pod->container);
    buffer_printf(&path, "&%s", query);
    prepare(request, &current->config, path.data);
    buffer_free(&path);
}

void kube_request_free(struct kube_request *request)
{
    http_stop(&request->transfer);
    curl_slist_free_all(request->headers);
    buffer_free(&request->url);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *body = context;
    buffer_append(body, bytes, size * count);
    return body->length > LIMIT_RECORD_BYTES ? 0 : size * count;
}

/* A wrapper round kubectl can lead it to another cluster, whose pods have the same names. */
static bool shows_pod(const struct login *login)
{
    struct kube_request request = {0};
    struct buffer body = {0};
    bool is_prepared = prepare(&request, &login->config, login->path.data);
    CURL *handle = request.transfer.handle;
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, 1L + clock_milliseconds_until(login->deadline));
    cJSON *pod = is_prepared && !curl_easy_perform(handle) ? cJSON_Parse(buffer_text(&body)) : NULL;
    bool is_same =
        *login->uid && strcmp(json_text(json_at(pod, "metadata"), "uid"), login->uid) == 0;
    cJSON_Delete(pod);
    curl_easy_cleanup(handle); /* the loop never had it */
    request.transfer.handle = NULL;
    kube_request_free(&request);
    buffer_free(&body);
    return is_same;
}

/* A server is asked only once, or its next outage would start a kubectl for every pod. */
static void try_login(void *context)
{
    struct login *login = context;
    if (!kubeconfig_load(&login->config, login->deadline))
        return;
    uint64_t server =
        hash_bytes(HASH_START, login->config.server.data, login->config.server.length);
    login->works = server == login->proven || shows_pod(login);
    login->proven = login->works ? server : login->proven;
}

static void end_login(void *context)
{
    struct login *login = context;
    login->is_done = true;
    loop_nudge();
    if (!login->is_abandoned) {
        proven = login->proven;
        return;
    }
    kubeconfig_free(&login->config);
    buffer_free(&login->path);
    free(login->uid);
    free(login);
}

void kube_api_close(void)
{
    if (!current)
        return;
    current->is_abandoned = true;
    if (current->is_done)
        end_login(current);
    current = NULL;
}

enum kube_access kube_api_access(const struct pod *pod, int64_t timeout)
{
    if (current && current->is_done && clock_now() > current->config.good_until)
        kube_api_close();
    if (!current) {
        curl_global_init(CURL_GLOBAL_DEFAULT); /* which is not for threads */
        current = NEW(struct login, 1);
        write_path(&current->path, pod);
        current->uid = duplicate_text(pod->uid);
        current->proven = proven;
        current->deadline = clock_now() + timeout;
        loop_offload(try_login, end_login, current);
    }
    return !current->is_done ? KUBE_AWAITED : current->works ? KUBE_DIRECT : KUBE_BY_KUBECTL;
}

void kube_fail_by_status(struct transport *transport, long status, const char *body)
{
    if (status == 401 && current && current->is_done)
        current->config.good_until = 0;
    /* A role may allow only kubectl's POST, and a proxy may pass no WebSocket. */
    bool is_final = status == 401 || status == 404 || status == 429 || status == 503;
    cJSON *answer = strchr(body, '{') ? cJSON_Parse(strchr(body, '{')) : NULL;
    transport_fail(transport, is_final ? FAILURE_PASSING : FAILURE_NEEDS_PROGRAM,
                   "the API server answered %ld: %.300s", status,
                   answer ? json_text(answer, "message") : body);
    cJSON_Delete(answer);
}
