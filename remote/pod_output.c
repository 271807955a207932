#include "remote/pod_output.h"

#include <stdio.h>

#include "probes/common/clock.h"
#include "probes/common/text.h"
#include "remote/system/subprocess.h"

#define RESTART_GAP (10 * SECOND)

void pod_output_stop(struct pod_output *output)
{
    if (output->kubectl)
        output->kubectl->close(output->kubectl);
    output->kubectl = NULL;
}

/* It also ends, with nothing to say, when the node rotates the log. */
static void explain(struct transport *kubectl)
{
    transport_fail(kubectl, FAILURE_PASSING, "%s", last_line(&kubectl->errors));
}

static void read_output(void *context)
{
    struct pod_output *output = context;
    struct transport *kubectl = output->kubectl;
    kubectl->pump(kubectl);
    if (kubectl->received.length) {
        followed_logs_take_output(output->logs, output->host, LOG_CONTINUES,
                                  cursor_over(kubectl->received.data, kubectl->received.length));
        output->printed_at = clock_now();
        buffer_clear(&kubectl->received);
        if (output->model->hosts[output->host].notices[NOTICE_OUTPUT])
            model_set_notice(output->model, output->host, NOTICE_OUTPUT, "");
    }
    if (!kubectl->failure)
        return;
    char notice[600];
    snprintf(notice, sizeof notice, "its output cannot be read: %s", kubectl->reason);
    bool is_remark = text_starts_with(kubectl->reason, "Defaulted container");
    model_set_notice(output->model, output->host, NOTICE_OUTPUT,
                     *kubectl->reason && !is_remark ? notice : "");
    pod_output_stop(output);
}

void pod_output_service(struct pod_output *output, const struct kube_settings *settings,
                        const char *pod)
{
    int64_t now = clock_now();
    enum host_state state = output->model->hosts[output->host].state;
    if (output->printed_at && now - output->printed_at > SECOND / 2) {
        followed_logs_take_output(output->logs, output->host, LOG_CONTINUES, cursor_over("", 0));
        output->printed_at = 0;
    }
    if (state == HOST_GONE)
        pod_output_stop(output);
    if (output->kubectl || state != HOST_UP || now < output->next_start)
        return;
    /* Older lines than these would pass for the present. */
    struct strings command = kube_command(settings, "logs -f --since=10m");
    strings_add(&command, pod);
    strings_add_option(&command, "-c", settings->container);
    output->kubectl = transport_process(&command, explain);
    output->kubectl->wake = read_output;
    output->kubectl->context = output;
    output->next_start = now + RESTART_GAP;
    strings_free(&command);
    followed_logs_take_output(output->logs, output->host, LOG_STARTS_MIDWAY, cursor_over("", 0));
    read_output(output);
}
