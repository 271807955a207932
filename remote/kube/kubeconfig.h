/* The API server and the credentials that the user's kubectl would use. */
#pragma once

#include <curl/curl.h>

#include "probes/common/buffer.h"

struct kubeconfig {
    struct buffer server, proxy, token;
    struct buffer authority, certificate, key; /* PEM */
    bool is_insecure;
    int64_t good_until; /* on the monotonic clock */
};

/* Blocks. Returns false where it holds something that only kubectl can honour. */
bool kubeconfig_load(struct kubeconfig *config, int64_t deadline);
/* All but the token. Returns false where this libcurl cannot take it. */
bool kubeconfig_apply(const struct kubeconfig *config, CURL *handle);
void kubeconfig_free(struct kubeconfig *config);
