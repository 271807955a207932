/*
 * Keeps the open alerts and the unsent messages in a file, so that the next console with the same
 * options ends the former and sends the latter. ranktop-records(5) has the format.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/system/files.h"
#include "tui/alerts/alerts.h"
#include "tui/alerts/courier.h"
#include "tui/report/json.h"

enum { STORE_VERSION = 1, LARGEST_STORE = 64 << 20 };

struct alert_store {
    char *path;
    int lock, error;
    int64_t saved_changes;
    int saved_queues[OUTLETS];
    struct buffer text;
    bool is_writing, is_abandoned;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

static uint64_t hash_watch(const struct options *options)
{
    const struct roster_settings *roster = &options->cluster.roster;
    const char *texts[] = {options->alerts.webhook, options->alerts.command, roster->slurm_job,
                           roster->kube.selector, roster->kube.namespace};
    const struct strings *lists[] = {&options->operands, &roster->files,
                                     &options->cluster.followed_logs};
    uint64_t hash = HASH_START;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        hash = hash_text(hash, texts[i]);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (int k = 0; k < lists[i]->count; k++)
            hash = hash_text(hash, lists[i]->items[k]);
    return hash;
}

static char *make_path(const struct options *options)
{
    const char *service = getenv("STATE_DIRECTORY"), *own = getenv("XDG_STATE_HOME"),
               *home = getenv("HOME");
    struct buffer path = {0};
    if (service && *service)
        buffer_printf(&path, "%.*s", (int)strcspn(service, ":"), service);
    else if (own && *own)
        buffer_printf(&path, "%s/ranktop", own);
    else
        buffer_printf(&path, "%s/.local/state/ranktop", home ? home : "/nonexistent");
    buffer_printf(&path, "/alerts-%016" PRIx64 ".json", hash_watch(options));
    for (char *slash = path.data; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path.data, 0700);
    }
    return buffer_release(&path);
}

static const char *text_in(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItem(object, name));
    return text ? text : "";
}

static void take_alert(struct alerts *alerts, const cJSON *stored)
{
    const cJSON *described = cJSON_GetObjectItem(stored, "finding"), *host;
    struct alert alert = {.finding = finding_new(FINDING_HOST_DOWN),
                          .key = strtoull(text_in(stored, "key"), NULL, 16),
                          .was_critical = cJSON_IsTrue(cJSON_GetObjectItem(stored, "was_critical")),
                          .was_named = cJSON_GetArraySize(cJSON_GetObjectItem(described, "ranks")),
                          .was_sent = {true, true}};
    struct finding *finding = &alert.finding;
    while (finding->kind &&
           strcmp(finding_kind_name(finding->kind), text_in(described, "kind")) != 0)
        finding->kind--;
    cJSON_ArrayForEach(host, cJSON_GetObjectItem(described, "hosts")) if (cJSON_IsString(host))
        strings_add(&finding->hosts, host->valuestring);
    if (!cJSON_IsObject(described) ||
        (finding->kind == FINDING_HOST_DOWN && !finding->hosts.count)) {
        finding_free(finding);
        return;
    }
    text_copy(alert.id, sizeof alert.id, text_in(stored, "id"));
    finding->summary = printable_copy(text_in(described, "summary"));
    finding->job = *text_in(described, "job") ? printable_copy(text_in(described, "job")) : NULL;
    alert.earlier = cJSON_PrintUnformatted(described);
    PUSH(alerts->open, alerts->count, alert);
}

/* Returns false for a file that must be left as it is. */
static bool load(struct alerts *alerts, const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t size = 0;
    if (!file)
        return true;
    ssize_t length = getline(&text, &size, file);
    fclose(file);
    cJSON *root = length > 0 && length < LARGEST_STORE ? cJSON_Parse(text) : NULL;
    const cJSON *item, *unsent = cJSON_GetObjectItem(root, "unsent");
    bool is_known =
        cJSON_GetNumberValue(cJSON_GetObjectItem(root, "ranktop_alerts")) == STORE_VERSION;
    cJSON_ArrayForEach(item, (is_known ? cJSON_GetObjectItem(root, "open") : NULL))
        take_alert(alerts, item);
    for (int i = 0; is_known && i < OUTLETS; i++)
        cJSON_ArrayForEach(item, cJSON_GetArrayItem(unsent, i)) if (cJSON_IsString(item))
            courier_send(alerts->outlets[i].courier, item->valuestring);
    if (!is_known)
        complain("%s is damaged or from a newer ranktop, so open alerts are not kept: remove it",
                 path);
    cJSON_Delete(root);
    free(text);
    return is_known;
}

void alert_store_open(struct alerts *alerts, const struct options *options)
{
    struct alert_store *store = alerts->store = NEW(struct alert_store, 1);
    struct buffer lock = {0};
    store->path = make_path(options);
    buffer_printf(&lock, "%s.lock", store->path);
    store->lock = open(lock.data, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    buffer_free(&lock);
    if (store->lock < 0)
        complain(
            "an alert that is open when ranktop stops will never end, as %s cannot be written: "
            "%s. Set XDG_STATE_HOME",
            store->path, strerror(errno));
    /* A second console with the same options leaves the file to the first. */
    if (store->lock < 0 || (flock(store->lock, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
        !load(alerts, store->path))
        alert_store_close(alerts);
    for (int i = 0; alerts->store && i < OUTLETS; i++)
        store->saved_queues[i] = courier_queue(alerts->outlets[i].courier)->count;
}

static void describe(struct buffer *out, const struct alerts *alerts, const struct model *model)
{
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, "ranktop_alerts", STORE_VERSION);
    cJSON *open = cJSON_AddArrayToObject(root, "open"),
          *unsent = cJSON_AddArrayToObject(root, "unsent");
    for (const struct alert *own = alerts->open; own && own < alerts->open + alerts->count; own++) {
        if (!own->was_sent[0] && !own->was_sent[1])
            continue;
        char key[17], *finding = alert_finding_json(model, own);
        snprintf(key, sizeof key, "%016" PRIx64, own->key);
        cJSON *object = json_add_item(open);
        json_add_text(object, "id", own->id);
        json_add_text(object, "key", key);
        cJSON_AddBoolToObject(object, "was_critical", own->was_critical);
        cJSON_AddItemToObject(object, "finding", cJSON_Parse(finding));
        free(finding);
    }
    for (int i = 0; i < OUTLETS; i++) {
        const struct strings *queue = courier_queue(alerts->outlets[i].courier);
        cJSON_AddItemToArray(
            unsent, queue->count
                        ? cJSON_CreateStringArray((const char *const *)queue->items, queue->count)
                        : cJSON_CreateArray());
    }
    json_finish(out, root);
}

static void store_free(struct alert_store *store)
{
    if (store->lock >= 0)
        close(store->lock);
    buffer_free(&store->text);
    free(store->path);
    free(store);
}

static void write_file(void *context)
{
    struct alert_store *store = context;
    store->error = file_replace(store->path, store->text.data, store->text.length) ? 0 : errno;
}

static void end_writing(void *context)
{
    struct alert_store *store = context;
    store->is_writing = false;
    if (store->is_abandoned)
        store_free(store);
}

bool alert_store_save(struct alerts *alerts, struct model *model)
{
    struct alert_store *store = alerts->store;
    if (!store || store->is_writing)
        return store;
    if (store->error)
        strings_add_once(&model->remarks, "the open alerts could not be saved for the next start");
    store->is_writing = store->saved_changes != alerts->changes;
    store->saved_changes = alerts->changes;
    for (int i = 0; i < OUTLETS; i++) {
        int count = courier_queue(alerts->outlets[i].courier)->count;
        store->is_writing |= store->saved_queues[i] != count;
        store->saved_queues[i] = count;
    }
    if (store->is_writing) {
        buffer_clear(&store->text);
        describe(&store->text, alerts, model);
        loop_offload(write_file, end_writing, store);
    }
    return store->is_writing;
}

void alert_store_close(struct alerts *alerts)
{
    if (alerts->store && !(alerts->store->is_abandoned = alerts->store->is_writing))
        store_free(alerts->store);
    alerts->store = NULL;
}
