#include "tui/alerts/alerts.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/text.h"
#include "tui/alerts/courier.h"
#include "tui/options/options.h"
#include "tui/report/json.h"
#include "tui/words/wording.h"

bool alerts_open(struct alerts *alerts, const struct alert_settings *settings, struct buffer *error)
{
    const char *url = settings->webhook;
    if (url && !text_starts_with(url, "https://") && !text_starts_with(url, "http://")) {
        buffer_printf(error, "--webhook takes a URL that starts with https:// or http://");
        return false;
    }
    if (url)
        curl_global_init(CURL_GLOBAL_DEFAULT); /* before any thread does */
    alerts->outlets[0].courier = courier_new(carry_by_webhook, url);
    alerts->outlets[1].courier = courier_new(carry_by_command, settings->command);
    return true;
}

/* Chat services take <...> for a link or a mention of everyone. */
static void add_chat_text(cJSON *root, const char *text)
{
    struct buffer escaped = {0};
    for (; *text; text++) {
        const char *entity = *text == '<'   ? "&lt;"
                             : *text == '>' ? "&gt;"
                             : *text == '&' ? "&amp;"
                                            : NULL;
        buffer_append(&escaped, entity ? entity : text, entity ? strlen(entity) : 1);
    }
    json_add_text(root, "text", escaped.data);
    buffer_free(&escaped);
}

/* With no finding, it tells only of those that were withheld. */
static void announce_to(struct outlet *outlet, const struct model *model,
                        const struct finding *finding, bool has_ended)
{
    struct buffer text = {0}, message = {0};
    cJSON *root = json_start(model->now);
    if (finding)
        buffer_printf(&text, "ranktop: %s %s%s%s: %s",
                      has_ended           ? "ended"
                      : finding->critical ? "critical"
                                          : "warning",
                      finding_label(finding).text, finding->job ? " in job " : "",
                      finding->job ? finding->job : "", finding->summary);
    else
        buffer_printf(&text,
                      "ranktop: %d more findings started or ended, too many to send; %d hold now",
                      outlet->withheld, model->diagnosis->findings.count);
    add_chat_text(root, text.data);
    json_add_text(root, "event", !finding ? "withheld" : has_ended ? "end" : "start");
    if (finding)
        json_describe_finding(cJSON_AddObjectToObject(root, "finding"), model, finding, has_ended);
    json_finish(&message, root);
    lines_repair(&message, 0);
    courier_send(outlet->courier, message.data);
    buffer_free(&text);
    buffer_free(&message);
}

static void announce(struct alerts *alerts, const struct model *model,
                     const struct finding *finding, bool has_ended)
{
    alerts->changes++;
    for (struct outlet *outlet = alerts->outlets;
         outlet < alerts->outlets + COUNT_OF(alerts->outlets); outlet++) {
        if (courier_has_room(outlet->courier))
            announce_to(outlet, model, finding, has_ended);
        else
            outlet->withheld += outlet->courier != NULL;
    }
}

static bool has_cause(const struct findings *list, const struct finding *finding)
{
    for (int i = 0; i < list->count; i++)
        if (finding_same_cause(&list->items[i], finding))
            return true;
    return false;
}

void alerts_note(struct alerts *alerts, const struct model *model)
{
    struct findings still = {0};
    for (int i = 0; i < alerts->announced.count; i++)
        if (!has_cause(&model->diagnosis->findings, &alerts->announced.items[i]))
            announce(alerts, model, &alerts->announced.items[i], true);
    for (int i = 0; i < model->diagnosis->findings.count; i++) {
        const struct finding *finding = &model->diagnosis->findings.items[i];
        bool is_known = has_cause(&alerts->announced, finding);
        if (!is_known && finding_counts(finding))
            announce(alerts, model, finding, false);
        if (is_known || finding_counts(finding))
            findings_add(&still, finding_copy(finding));
    }
    findings_free(&alerts->announced);
    alerts->announced = still;
}

void alerts_service(struct alerts *alerts, struct model *model)
{
    for (struct outlet *outlet = alerts->outlets;
         outlet < alerts->outlets + COUNT_OF(alerts->outlets); outlet++) {
        if (outlet->withheld && courier_has_room(outlet->courier)) {
            announce_to(outlet, model, NULL, false);
            outlet->withheld = 0;
        }
        courier_service(outlet->courier);
        char *problem = courier_take_problem(outlet->courier);
        if (problem && !alerts->is_quiet)
            complain("an alert was not delivered: %s", problem);
        if (problem)
            strings_add_once(&model->remarks, "some alerts were not delivered");
        free(problem);
    }
}

void alerts_close(struct alerts *alerts, struct model *model, int64_t patience)
{
    struct outlet *outlets = alerts->outlets;
    alerts->is_quiet = false;
    for (int64_t deadline = clock_now() + patience;
         courier_is_busy(outlets[0].courier) || courier_is_busy(outlets[1].courier);) {
        if (clock_now() > deadline) {
            complain("some alerts were not delivered before the end");
            break;
        }
        loop_take_nudge();
        loop_wait(clock_now() + 50 * MILLISECOND);
        alerts_service(alerts, model);
    }
    courier_free(outlets[0].courier);
    courier_free(outlets[1].courier);
    findings_free(&alerts->announced);
}
