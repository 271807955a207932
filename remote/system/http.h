/* libcurl's transfers, run by the event loop. */
#pragma once

#include <curl/curl.h>

typedef void http_callback(void *context, CURLcode result);

struct http_transfer {
    CURL *handle; /* NULL while there is none */
    http_callback *done;
    void *context;
};

CURL *http_handle(void); /* with the options that all of ranktop's transfers have */
/* `transfer` must stay where it is until http_stop, which `done` may call. */
void http_start(struct http_transfer *transfer);
void http_stop(struct http_transfer *transfer); /* accepts one that has no handle */
void http_service(void);                        /* acts on timeouts */
void http_close(void);                          /* once all have been stopped */
