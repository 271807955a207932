#include "remote/pod_output.h"

#include <stdio.h>

#include "probes/common/clock.h"
#include "remote/kube/api.h"
#include "remote/pod_deaths.h"
#include "remote/system/subprocess.h"

#define RESTART_GAP (10 * SECOND)

void pod_output_stop(struct pod_output *output)
{
    if (output->stream)
        output->stream->close(output->stream);
    output->stream = NULL;
}

/* It also ends, with nothing to say, when the node rotates the log. */
static void explain(struct transport *stream)
{
    transport_fail(stream, FAILURE_PASSING, "%s", last_line(&stream->errors));
}

static void read_output(void *context)
{
    struct pod_output *output = context;
    struct transport *stream = output->stream;
    stream->pump(stream);
    if (stream->received.length) {
        followed_logs_take_output(output->logs, output->host, LOG_CONTINUES,
                                  cursor_over(stream->received.data, stream->received.length));
        output->printed_at = clock_now();
        buffer_clear(&stream->received);
        if (output->model->hosts[output->host].notices[NOTICE_OUTPUT])
            model_set_notice(output->model, output->host, NOTICE_OUTPUT, "");
    }
    if (!stream->failure)
        return;
    char notice[600];
    snprintf(notice, sizeof notice, "its output cannot be read: %s", stream->reason);
    output->by_kubectl = stream->failure == FAILURE_NEEDS_PROGRAM;
    if (output->by_kubectl)
        output->next_start = 0;
    else
        model_set_notice(output->model, output->host, NOTICE_OUTPUT, *stream->reason ? notice : "");
    pod_output_stop(output);
}

static struct transport *open_stream(const struct pod_output *output, const struct pod *pod)
{
    if (!output->by_kubectl)
        return kube_logs(pod, output->settings->timeout);
    const char *verb =
        pod->problem ? "logs --tail=" KUBE_LAST_LINES : "logs -f --since=" KUBE_LOG_SECONDS "s";
    struct strings command = kube_pod_command(&output->settings->kube, verb, pod);
    struct transport *stream = transport_process(&command, explain);
    strings_free(&command);
    return stream;
}

void pod_output_service(struct pod_output *output, const struct pod *pod)
{
    int64_t now = clock_now();
    enum host_state state = output->model->hosts[output->host].state;
    if (output->printed_at && now - output->printed_at > SECOND / 2) {
        followed_logs_take_output(output->logs, output->host, LOG_CONTINUES, cursor_over("", 0));
        output->printed_at = 0;
    }
    if (output->stream && output->stream->has_more)
        read_output(output);
    if (state == HOST_GONE)
        pod_output_stop(output);
    bool has_last_words = pod && pod->death.text && !pod->death.is_past &&
                          (pod->run != output->run || output->by_kubectl);
    if (output->stream || !pod || (state == HOST_UP ? pod->problem != NULL : !has_last_words) ||
        now < output->next_start || !(output->stream = open_stream(output, pod)))
        return;
    if (pod->run != output->run)
        pod_deaths_outlive(output->model, pod->name);
    output->run = pod->run;
    output->stream->wake = read_output;
    output->stream->context = output;
    output->next_start = now + RESTART_GAP;
    followed_logs_take_output(output->logs, output->host, LOG_STARTS_MIDWAY, cursor_over("", 0));
    read_output(output);
}
