#include "probes/node/probe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"

/* What a worker has read must be out before its next call, which may never return. */
static void flush_worker(struct probe *probe)
{
    while (probe->worker_socket && probe->out.length) {
        ssize_t sent = write(probe->worker_socket, probe->out.data, probe->out.length);
        if (sent < 0 && errno != EINTR) {
            raise(SIGTERM);
            buffer_clear(&probe->out);
        }
        buffer_consume(&probe->out, (size_t)MAX(sent, 0));
    }
}

void probe_send(struct probe *probe, enum record_type type)
{
    record_put(&probe->out, type, &probe->payload);
    flush_worker(probe);
}

void probe_send_sample(struct probe *probe, struct sample *sample)
{
    sample_write(sample, clock_now(), &probe->out);
    flush_worker(probe);
}

void probe_notice(struct probe *probe, enum notice_topic topic, const char *text)
{
    uint64_t hash = hash_bytes(HASH_START, text, strlen(text));
    if (hash == probe->notices[topic])
        return;
    probe->notices[topic] = hash;
    buffer_put_uint(&probe->payload, topic);
    buffer_put_string(&probe->payload, text);
    probe_send(probe, RECORD_NOTICE);
}
