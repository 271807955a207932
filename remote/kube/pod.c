#include "remote/kube/pod.h"

#include <string.h>
#include <time.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/json_text.h"

struct strings kube_command(const struct kube_settings *settings, const char *verb)
{
    struct strings command = {0};
    strings_add(&command, "kubectl");
    strings_add_words(&command, verb);
    strings_add_option(&command, "-n", settings->namespace);
    return command;
}

struct strings kube_pod_command(const struct kube_settings *settings, const char *verb,
                                const struct pod *pod)
{
    struct strings command = kube_command(settings, verb);
    strings_add(&command, pod->name);
    strings_add_option(&command, "-c", pod->container);
    return command;
}

static const cJSON *find_item(const cJSON *list, const char *key, const char *value)
{
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next)
        if (strcmp(json_text(item, key), value) == 0)
            return item;
    return NULL;
}

/* A claim is how a device is asked for under dynamic resource allocation. */
static bool holds_accelerator(const cJSON *container)
{
    static const char *const resources[] = {"nvidia.com/gpu", "nvidia.com/mig-", "amd.com/gpu",
                                            "huawei.com/Ascend", "huawei.com/npu"};
    const cJSON *limit, *limits = json_at(container, "resources.limits");
    cJSON_ArrayForEach(limit,
                       limits) for (size_t i = 0; limit->string && i < COUNT_OF(resources);
                                    i++) if (text_starts_with(limit->string, resources[i]) &&
                                             json_index(limits, limit->string) != 0) return true;
    return cJSON_GetArraySize(json_at(container, "resources.claims")) > 0;
}

/* Among those with an accelerator, or else among all, the one that kubectl would take. */
static const char *choose_container(const cJSON *item)
{
    const char *usual =
        json_text(json_at(item, "metadata.annotations"), "kubectl.kubernetes.io/default-container");
    const char *chosen = "";
    int best = -1;
    const cJSON *container, *containers = json_at(item, "spec.containers");
    cJSON_ArrayForEach(container, containers)
    {
        const char *name = json_text(container, "name");
        int merit = 2 * holds_accelerator(container) + (strcmp(name, usual) == 0);
        chosen = merit > best ? name : chosen;
        best = MAX(best, merit);
    }
    return chosen;
}

/* ", Evicted (The node was low on ...)" */
static void add_reason(struct buffer *out, const cJSON *state)
{
    if (*json_text(state, "reason"))
        buffer_printf(out, ", %.80s", json_text(state, "reason"));
    char *message = duplicate_text(json_text(state, "message"));
    if (*text_trim(message))
        buffer_printf(out, " (%.240s)", text_trim(message));
    free(message);
}

/* Returns whether it is anything but running. */
static bool describe_container(struct buffer *out, const cJSON *status)
{
    const cJSON *waiting = json_at(status, "state.waiting");
    const cJSON *ended = json_at(status, waiting ? "lastState.terminated" : "state.terminated");
    if (!waiting && !ended)
        return false;
    buffer_printf(out, "; container %.63s", json_text(status, "name"));
    if (waiting)
        buffer_printf(out, " waits");
    if (waiting && ended)
        buffer_printf(out, ", %.80s, and last", json_text(waiting, "reason"));
    else if (waiting)
        add_reason(out, waiting);
    if (ended) {
        buffer_printf(out, " exited with code %d", json_index(ended, "exitCode"));
        add_reason(out, ended);
    }
    int restarts = json_index(status, "restartCount");
    if (restarts > 0)
        buffer_printf(out, ", after %d restart%s", restarts, restarts > 1 ? "s" : "");
    return true;
}

static bool has_ended_well(const cJSON *status)
{
    return json_index(json_at(status, "state.terminated"), "exitCode") == 0;
}

/* A pod's own container, unless one that prepares for it is stuck. */
static const cJSON *deciding_container(const cJSON *status, const char *own)
{
    const cJSON *first, *all = json_at(status, "initContainerStatuses");
    const cJSON *chosen = find_item(json_at(status, "containerStatuses"), "name", own);
    if (chosen &&
        strcmp(json_text(json_at(chosen, "state.waiting"), "reason"), "PodInitializing") != 0)
        return chosen;
    cJSON_ArrayForEach(first, all) if (!has_ended_well(first) &&
                                       !json_at(first, "state.running")) return first;
    return chosen;
}

static char *find_problem(const cJSON *item, const char *container)
{
    struct buffer text = {0};
    const cJSON *status = json_at(item, "status"), *containers = json_at(item, "spec.containers");
    if (!find_item(containers, "name", container)) {
        struct strings names = {0};
        for (const cJSON *each = containers ? containers->child : NULL; each; each = each->next)
            strings_add(&names, json_text(each, "name"));
        buffer_printf(&text, "the pod has no container %s: give --container one of ", container);
        strings_describe(&text, &names);
        strings_free(&names);
        return text.data;
    }
    buffer_printf(&text, "the pod is %.40s", json_text(status, "phase"));
    add_reason(&text, status);
    const cJSON *placing = find_item(json_at(status, "conditions"), "type", "PodScheduled");
    if (strcmp(json_text(placing, "status"), "False") == 0)
        add_reason(&text, placing);
    if (!describe_container(&text, deciding_container(status, container)) &&
        strcmp(json_text(status, "phase"), "Running") == 0)
        buffer_free(&text);
    return text.data;
}

static int64_t seconds_of(const cJSON *object, const char *name)
{
    struct tm parts = {0};
    return strptime(json_text(object, name), "%Y-%m-%dT%H:%M:%SZ", &parts) ? MAX(timegm(&parts), 0)
                                                                           : 0;
}

static struct pod_death find_death(const cJSON *item, const struct pod *pod)
{
    const cJSON *status = json_at(item, "status"),
                *own = deciding_container(status, pod->container);
    const cJSON *ended = json_at(own, "state.terminated");
    const cJSON *taken = find_item(json_at(status, "conditions"), "type", "DisruptionTarget");
    bool has_failed = strcmp(json_text(status, "phase"), "Failed") == 0;
    ended = ended ? ended : json_at(own, "lastState.terminated");
    struct pod_death death = {
        .meaning = "exit",
        .code = json_index(ended, "exitCode"),
        .time = seconds_of(ended ? ended : taken, ended ? "finishedAt" : "lastTransitionTime"),
        .is_past = !pod->problem};
    if (!has_failed && death.code <= 0)
        return (struct pod_death){0};
    if (strcmp(json_text(status, "reason"), "Evicted") == 0)
        death.meaning = "evicted";
    else if (strcmp(json_text(ended, "reason"), "OOMKilled") == 0)
        death.meaning = "oom-kill";
    else if (strcmp(json_text(status, "reason"), "DeadlineExceeded") == 0)
        death.meaning = "time-limit";
    else if (strcmp(json_text(taken, "status"), "True") == 0 && !death.is_past)
        death.meaning = "preempted";
    struct buffer text = {0};
    buffer_printf(&text, "%s%s%s: ", pod->name, pod->node ? " on " : "",
                  pod->node ? pod->node : "");
    if (pod->problem) {
        buffer_printf(&text, "%s", pod->problem);
    } else {
        buffer_printf(&text, "container %s exited with code %d", pod->container, death.code);
        add_reason(&text, ended);
    }
    death.text = text.data;
    return death;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text, strlen(text) + 1);
}

/* A Job keeps its failed pods, and starts others with the same owner and index. */
static uint64_t place_of(const cJSON *metadata)
{
    const char *owner =
        json_text(cJSON_GetArrayItem(json_at(metadata, "ownerReferences"), 0), "uid");
    const char *index =
        json_text(json_at(metadata, "annotations"), "batch.kubernetes.io/job-completion-index");
    return *owner ? hash_text(hash_text(HASH_START, owner), index) : 0;
}

bool pod_replaces(const struct pod *pod, const struct pod *dead)
{
    enum { CLOCK_SKEW = 5 }; /* the node dates a death, and the API server a birth */
    return pod->place && pod->place == dead->place && pod->created > dead->created &&
           pod->created >= dead->death.time - CLOCK_SKEW;
}

static char *copy_of(const cJSON *object, const char *name)
{
    return *json_text(object, name) ? duplicate_text(json_text(object, name)) : NULL;
}

struct pod *pod_read(const cJSON *item, const char *container)
{
    const cJSON *metadata = json_at(item, "metadata"), *status = json_at(item, "status");
    const char *phase = json_text(status, "phase");
    container = container ? container : choose_container(item);
    /* A sidecar can keep a pod running after its work is done. */
    if (strcmp(phase, "Succeeded") == 0 ||
        (strcmp(phase, "Running") == 0 &&
         has_ended_well(find_item(json_at(status, "containerStatuses"), "name", container))))
        return NULL;
    struct pod pod = {
        .name = duplicate_text(json_text(metadata, "name")),
        .namespace = duplicate_text(json_text(metadata, "namespace")),
        .uid = duplicate_text(json_text(metadata, "uid")),
        .container = duplicate_text(container),
        .node = copy_of(json_at(item, "spec"), "nodeName"),
        .address = copy_of(status, "podIP"),
        .problem = find_problem(item, container),
        .place = place_of(metadata),
        .created = seconds_of(metadata, "creationTimestamp"),
    };
    pod.run =
        hash_number(hash_text(HASH_START, pod.uid),
                    (uint64_t)json_index(deciding_container(status, container), "restartCount"));
    pod.death = find_death(item, &pod);
    return duplicate(&pod, 1, sizeof pod);
}

void pod_free(struct pod *pod)
{
    if (!pod)
        return;
    char *texts[] = {pod->name, pod->namespace, pod->uid,     pod->container,
                     pod->node, pod->address,   pod->problem, pod->death.text};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    free(pod);
}
