/*
 * exec and logs, straight from the API server. Two kubectl processes would cost 36 MB a pod.
 * A transport from here fails with FAILURE_NEEDS_PROGRAM where kubectl may get further.
 */
#pragma once

#include "remote/kube/pod.h"
#include "remote/system/http.h"
#include "remote/transport/transport.h"

/* Each gives NULL while the credentials are being fetched, which takes `timeout` at most. */
struct transport *kube_exec(const struct pod *pod, int64_t timeout); /* a shell: exec.c */
struct transport *kube_logs(const struct pod *pod, int64_t timeout); /* logs.c */
void kube_api_close(void);

/* Older lines than these would pass for the present. Of a dead pod, the last ones are read. */
#define KUBE_LOG_SECONDS "600"
#define KUBE_LAST_LINES "2000"

/* The rest is for those two. */
enum kube_access { KUBE_AWAITED, KUBE_DIRECT, KUBE_BY_KUBECTL };
enum kube_access kube_api_access(const struct pod *pod, int64_t timeout);

struct kube_request {
    struct http_transfer transfer;
    struct buffer url;
    struct curl_slist *headers;
    char error[CURL_ERROR_SIZE];
};

/* While access is KUBE_DIRECT. The URL ends with "/VERB?container=NAME&" and `query`. */
void kube_request_prepare(struct kube_request *request, const struct pod *pod, const char *verb,
                          const char *query);
void kube_request_free(struct kube_request *request);
/* For an answer with another HTTP status than was hoped for. */
void kube_fail_by_status(struct transport *transport, long status, const char *body);
