/* A container's output, as one long HTTP answer. */
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/kube/api.h"

/* Its reader comes by at each service, so this bounds what piles up. */
enum { MOST_BYTES_A_SECOND = 4 << 20 };

struct log_stream {
    struct transport base;
    struct kube_request request;
};

static long status_of(const struct log_stream *self)
{
    long status = 0;
    curl_easy_getinfo(self->request.transfer.handle, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct log_stream *self = context;
    buffer_append(status_of(self) == 200 ? &self->base.received : &self->base.errors, bytes,
                  size * count);
    return self->base.errors.length > TRANSPORT_ERROR_BYTES ? 0 : size * count;
}

static void end(void *context, CURLcode result)
{
    struct log_stream *self = context;
    long status = status_of(self);
    if (status && status != 200)
        kube_fail_by_status(&self->base, status, buffer_text(&self->base.errors));
    transport_fail(&self->base, FAILURE_PASSING, "%s", result ? self->request.error : "");
}

static void pump(struct transport *transport)
{
    (void)transport;
}

static void close_stream(struct transport *transport)
{
    struct log_stream *self = (struct log_stream *)transport;
    kube_request_free(&self->request);
    transport_release(transport);
    free(self);
}

struct transport *kube_logs(const struct pod *pod, int64_t timeout)
{
    enum kube_access access = kube_api_access(pod, timeout);
    if (access != KUBE_DIRECT)
        return access == KUBE_AWAITED ? NULL : transport_failed(FAILURE_NEEDS_PROGRAM, "");
    struct log_stream *self = NEW(struct log_stream, 1);
    self->base = (struct transport){.pump = pump, .close = close_stream, .has_more = true};
    self->request.transfer = (struct http_transfer){.done = end, .context = self};
    kube_request_prepare(&self->request, pod, "log",
                         pod->problem ? "tailLines=" KUBE_LAST_LINES
                                      : "follow=true&sinceSeconds=" KUBE_LOG_SECONDS);
    CURL *handle = self->request.transfer.handle;
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, self);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)(timeout / MILLISECOND));
    curl_easy_setopt(handle, CURLOPT_MAX_RECV_SPEED_LARGE, (curl_off_t)MOST_BYTES_A_SECOND);
    http_start(&self->request.transfer);
    return &self->base;
}
