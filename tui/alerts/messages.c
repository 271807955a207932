/* What an alert says. ranktop-unattended(7) shows one. */
#include <string.h>

#include "probes/common/memory.h"
#include "tui/alerts/alerts.h"
#include "tui/report/json.h"
#include "tui/words/wording.h"

/* Chat services take <...> for a link or a mention of everyone. Frees `text`. */
static cJSON *start_message(const struct model *model, struct buffer *text, const char *event)
{
    struct buffer escaped = {0};
    for (const char *at = text->data; *at; at++) {
        const char *entity = *at == '<'   ? "&lt;"
                             : *at == '>' ? "&gt;"
                             : *at == '&' ? "&amp;"
                                          : NULL;
        buffer_append(&escaped, entity ? entity : at, entity ? strlen(entity) : 1);
    }
    cJSON *root = json_start(model->now);
    json_add_text(root, "text", escaped.data);
    json_add_text(root, "event", event);
    buffer_free(&escaped);
    buffer_free(text);
    return root;
}

static cJSON *describe(const struct model *model, const struct alert *alert, bool has_ended)
{
    cJSON *object = alert->earlier ? cJSON_Parse(alert->earlier) : NULL;
    if (!object)
        json_describe_finding(object = cJSON_CreateObject(), model, &alert->finding, has_ended);
    else if (has_ended)
        json_add_time(object, "until", model->now);
    return object;
}

char *alert_finding_json(const struct model *model, const struct alert *alert)
{
    struct buffer text = {0};
    json_finish(&text, describe(model, alert, false));
    return buffer_release(&text);
}

void alert_message(struct buffer *out, const struct model *model, const struct alert *alert,
                   const char *event, const char *reason)
{
    const struct finding *finding = &alert->finding;
    bool has_ended = strcmp(event, "end") == 0,
         has_died = reason && strcmp(reason, "job-died") == 0;
    struct buffer text = {0};
    buffer_printf(&text, "ranktop: %s %s%s%s: %s",
                  has_died            ? "the job died during the"
                  : has_ended         ? "ended"
                  : finding->critical ? "critical"
                                      : "warning",
                  finding_label(finding).text, finding->job ? " in job " : "",
                  finding->job ? finding->job : "", finding->summary);
    if (has_ended && finding->kind == FINDING_HOST_DOWN && !reason) {
        buffer_clear(&text);
        buffer_printf(&text, "ranktop: %s is back", finding->hosts.items[0]);
    }
    cJSON *root = start_message(model, &text, event);
    json_add_text(root, "id", alert->id);
    if (reason)
        json_add_text(root, "reason", reason);
    cJSON_AddItemToObject(root, "finding", describe(model, alert, has_ended));
    json_finish(out, root);
    lines_repair(out, 0);
}

void alert_message_withheld(struct buffer *out, const struct model *model, int count)
{
    struct buffer text = {0};
    buffer_printf(&text,
                  "ranktop: %d more findings started or ended, too many to send; %d hold now",
                  count, model->diagnosis->findings.count);
    json_finish(out, start_message(model, &text, "withheld"));
}
