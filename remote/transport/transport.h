/* A two-way stream of bytes to a command on a node. No call blocks. */
#pragma once

#include <sys/types.h>

#include "analysis/util/words.h"
#include "remote/system/loop.h"

enum failure {
    FAILURE_NONE,
    FAILURE_PASSING,       /* try again soon */
    FAILURE_BUSY,          /* the server dropped us before greeting, as it does at MaxStartups */
    FAILURE_NEEDS_PROGRAM, /* the system's ssh or kubectl may get further */
    FAILURE_LASTING,       /* until someone changes something */
};

struct transport {
    /* Moves what it can, and arranges for `wake` when it could move more. */
    void (*pump)(struct transport *transport);
    void (*close)(struct transport *transport); /* and frees it */
    loop_callback *wake;
    void *context;

    struct buffer received, to_send;
    struct buffer errors; /* the end of the command's standard error */
    bool has_more;        /* pump it at each service, though no descriptor will say so */
    pid_t pid;            /* of the program that carries it, or 0 */
    const char *stage;    /* what it is waiting for, to explain a timeout */
    enum failure failure;
    char reason[512];
};

enum { TRANSPORT_ERROR_BYTES = 8192 };

/* Keeps the first failure. */
void transport_fail(struct transport *transport, enum failure failure, const char *format, ...)
    PRINTF_LIKE(3);
void transport_release(struct transport *transport); /* frees the buffers */

/* Says why a program ended, from transport->errors. */
typedef void transport_explainer(struct transport *transport);

/* transport_process.c: a program on this machine. It is killed on closing if `explain` is set. */
struct transport *transport_process(const struct strings *arguments, transport_explainer *explain);
struct transport *transport_shell(const char *script, transport_explainer *explain);
void transport_explain_end(struct transport *transport);
struct transport *transport_failed(enum failure failure, const char *reason); /* from its start */
void transport_fail_to_open(struct transport *transport, const char *what);   /* by errno */
