#include "remote/system/http.h"

#include "probes/common/memory.h"
#include "remote/system/loop.h"

static CURLM *multi;

CURL *http_handle(void)
{
    CURL *handle = curl_easy_init();
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "ranktop/" RANKTOP_VERSION);
#if LIBCURL_VERSION_NUM >= 0x075700
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L); /* or a timeout waits for the resolver */
#endif
    return handle;
}

static void advance(curl_socket_t fd)
{
    int left;
    curl_multi_socket_action(multi, fd, 0, &left);
    for (CURLMsg *message; (message = curl_multi_info_read(multi, &left));) {
        char *own;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &own);
        struct http_transfer *transfer = (struct http_transfer *)own;
        transfer->done(transfer->context, message->data.result);
    }
}

static void socket_is_ready(void *fd)
{
    advance(*(curl_socket_t *)fd);
}

static int watch_socket(CURL *handle, curl_socket_t fd, int what, void *unused, void *watched)
{
    (void)handle, (void)unused;
    if (what == CURL_POLL_REMOVE) {
        loop_forget(fd);
        free(watched);
        return 0;
    }
    if (!watched) {
        watched = duplicate(&fd, 1, sizeof fd);
        curl_multi_assign(multi, fd, watched);
    }
    loop_watch(fd, (what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0),
               socket_is_ready, watched);
    return 0;
}

void http_start(struct http_transfer *transfer)
{
    if (!multi) {
        multi = curl_multi_init();
        curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    }
    curl_easy_setopt(transfer->handle, CURLOPT_PRIVATE, transfer);
    curl_multi_add_handle(multi, transfer->handle);
}

void http_stop(struct http_transfer *transfer)
{
    if (transfer->handle && multi)
        curl_multi_remove_handle(multi, transfer->handle);
    curl_easy_cleanup(transfer->handle);
    transfer->handle = NULL;
}

void http_service(void)
{
    if (multi)
        advance(CURL_SOCKET_TIMEOUT);
}

void http_close(void)
{
    if (multi)
        curl_multi_cleanup(multi);
    multi = NULL;
}
