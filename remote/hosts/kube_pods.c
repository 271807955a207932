/* The pods that match a selector, from the user's kubectl. */
#include "probes/common/clock.h"
#include "remote/hosts/roster.h"
#include "remote/readers/input/json_text.h"
#include "remote/system/subprocess.h"

const struct pod *roster_pod(const struct roster *roster, const char *label)
{
    int at = hostlist_find(&roster->hosts, label);
    return at < 0 ? NULL : roster->hosts.items[at].pod;
}

static void take_pod(struct roster *roster, struct pod *pod)
{
    int before = roster->hosts.count;
    const char *problem = pod ? hostlist_add_one(&roster->hosts, pod->name) : NULL;
    if (problem)
        buffer_printf(&roster->error, "kubectl lists the pod '%.100s': %s", pod->name, problem);
    if (roster->hosts.count > before)
        roster->hosts.items[before].pod = pod;
    else
        pod_free(pod);
}

/* Only a replacement that has come to run, or to die, clears the pod before it. */
static void mark_replaced(const struct hostlist *hosts, int first)
{
    for (int d = first; d < hosts->count; d++) {
        struct pod *dead = hosts->items[d].pod;
        for (int i = first; dead->death.text && !dead->death.is_past && i < hosts->count; i++) {
            const struct pod *pod = hosts->items[i].pod;
            dead->death.is_past = dead->is_replaced =
                (!pod->problem || pod->death.text) && pod_replaces(pod, dead);
        }
    }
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
        take_pod(roster, pod_read(item, settings->kube.container));
    cJSON_Delete(list);
    mark_replaced(&roster->hosts, roster->named);
    if (roster->hosts.count == roster->named)
        buffer_printf(&roster->gap, "no unfinished pod matches '%s'", settings->kube.selector);
    strings_free(&command);
    buffer_free(&output);
    buffer_free(&errors);
}
