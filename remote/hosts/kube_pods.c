/* The pods that match a selector, from the user's kubectl. */
#include <string.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/hosts/roster.h"
#include "remote/readers/input/json_text.h"
#include "remote/system/subprocess.h"

struct strings kube_command(const struct kube_settings *settings, const char *verb)
{
    struct strings command = {0};
    strings_add(&command, "kubectl");
    strings_add_words(&command, verb);
    strings_add_option(&command, "-n", settings->namespace);
    return command;
}

static char *copy_of(const cJSON *object, const char *name)
{
    return *json_text(object, name) ? duplicate_text(json_text(object, name)) : NULL;
}

static void take_pod(struct roster *roster, const cJSON *item)
{
    const cJSON *status = cJSON_GetObjectItemCaseSensitive(item, "status");
    const char *name = json_text(cJSON_GetObjectItemCaseSensitive(item, "metadata"), "name");
    const char *phase = json_text(status, "phase"), *reason = json_text(status, "reason");
    if (strcmp(phase, "Succeeded") == 0 || hostlist_find(&roster->hosts, name) >= 0)
        return;
    const char *problem = hostlist_add_one(&roster->hosts, name);
    if (problem) {
        buffer_printf(&roster->error, "kubectl lists the pod '%.100s': %s", name, problem);
        return;
    }
    struct target *pod = &roster->hosts.items[roster->hosts.count - 1];
    struct buffer state = {0};
    if (strcmp(phase, "Running") != 0)
        buffer_printf(&state, "the pod is %.40s%s%.80s: see kubectl describe pod", phase,
                      *reason ? ", " : "", reason);
    pod->problem = state.data;
    pod->node = copy_of(cJSON_GetObjectItemCaseSensitive(item, "spec"), "nodeName");
    pod->address = copy_of(status, "podIP");
}

void kube_find_pods(struct roster *roster, const struct roster_settings *settings)
{
    struct buffer output = {0}, errors = {0};
    struct strings command = kube_command(&settings->kube, "get pods -o json");
    strings_add(&command, "-l");
    strings_add(&command, settings->kube.selector);
    int status = subprocess_capture(&command, clock_now() + settings->timeout, &output, &errors);
    cJSON *list = status ? NULL : cJSON_Parse(buffer_text(&output));
    const cJSON *items = cJSON_GetObjectItemCaseSensitive(list, "items");
    if (!cJSON_IsArray(items))
        buffer_printf(&roster->error, "cannot list the pods: %s",
                      status ? last_line(&errors) : "kubectl printed no list in JSON");
    for (const cJSON *item = items ? items->child : NULL; item && !roster->error.length;
         item = item->next)
        take_pod(roster, item);
    cJSON_Delete(list);
    if (roster->hosts.count == roster->named)
        buffer_printf(&roster->gap, "no unfinished pod matches '%s'", settings->kube.selector);
    strings_free(&command);
    buffer_free(&output);
    buffer_free(&errors);
}
