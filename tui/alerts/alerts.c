#include "tui/alerts/alerts.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <string.h>

#include "analysis/findings/diagnosis.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "tui/alerts/courier.h"

#define DOWN_FOR (5 * SECOND) /* a connection that drops is back sooner */
/* For the rules to find again what an earlier console found. */
#define SECOND_LOOK (15 * SECOND)

bool alerts_open(struct alerts *alerts, const struct options *options, bool is_open_ended,
                 struct buffer *error)
{
    const char *url = options->alerts.webhook;
    if (url && !text_starts_with(url, "https://") && !text_starts_with(url, "http://")) {
        buffer_printf(error, "--webhook takes a URL that starts with https:// or http://");
        return false;
    }
    if (url)
        curl_global_init(CURL_GLOBAL_DEFAULT); /* before any thread does */
    alerts->outlets[0].courier = courier_new(carry_by_webhook, url, true);
    alerts->outlets[1].courier = courier_new(carry_by_command, options->alerts.command, false);
    if (is_open_ended && (url || options->alerts.command))
        alert_store_open(alerts, options);
    return true;
}

/* Whoever has had an alert's start gets the rest, whatever the limit on the rate. */
static void announce(struct alerts *alerts, const struct model *model, struct alert *alert,
                     const char *event, const char *reason)
{
    struct buffer message = {0};
    alerts->changes++;
    for (int i = 0; i < OUTLETS; i++) {
        struct outlet *outlet = &alerts->outlets[i];
        alert->was_sent[i] |= courier_has_room(outlet->courier);
        if (alert->was_sent[i] && !message.length)
            alert_message(&message, model, alert, event, reason);
        if (alert->was_sent[i])
            courier_send(outlet->courier, message.data);
        else
            outlet->withheld += outlet->courier != NULL;
    }
    buffer_free(&message);
}

static void add_hosts_down(struct findings *list, struct alerts *alerts, const struct model *model)
{
    while (alerts->host_count < model->host_count)
        PUSH(alerts->down_since, alerts->host_count, 0);
    for (int h = 0; h < model->host_count; h++) {
        const struct host *host = &model->hosts[h];
        int64_t *since = &alerts->down_since[h];
        if (host->state == HOST_UP || host->state == HOST_GONE)
            *since = 0;
        else if (!*since && host->state != HOST_CONNECTING)
            *since = model->now;
        if (!*since || model->now - *since < DOWN_FOR)
            continue;
        struct finding finding = finding_new(FINDING_HOST_DOWN);
        struct buffer text = {0};
        buffer_printf(&text, "%s does not answer: %s", host->name, host->error ? host->error : "");
        finding.summary = buffer_release(&text);
        finding.critical = true;
        finding.host = h;
        finding.since = *since;
        finding.until = model->now;
        strings_add(&finding.hosts, host->name);
        finding.is_muted = policy_mutes(&model->settings.policy, &finding);
        finding.is_young = model->now - *since < model->settings.policy.lasting;
        findings_add(list, finding);
    }
}

/* Ids and indexes are one console's own, so it is made of names. */
static uint64_t lasting_key(const struct finding *finding)
{
    bool is_of_job = finding->kind == FINDING_HANG || finding->kind == FINDING_FAILURE;
    const char *names[] = {finding->job, is_of_job ? NULL : finding->rule,
                           finding->hosts.count && !is_of_job ? finding->hosts.items[0] : NULL};
    uint64_t key = hash_number(HASH_START, MAX(finding->kind, FINDING_MIXED_SLOW));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        key = names[i] ? hash_bytes(key, names[i], strlen(names[i]) + 1) : key;
    return finding->ranks.count && !is_of_job ? hash_number(key, (uint64_t)finding->ranks.items[0])
                                              : key;
}

static struct alert *alert_for(const struct alerts *alerts, const struct finding *finding,
                               const bool *is_taken)
{
    uint64_t key = lasting_key(finding);
    for (int i = 0; i < alerts->count; i++) {
        struct alert *own = &alerts->open[i];
        if (!is_taken[i] &&
            (own->earlier ? own->key == key : finding_same_cause(&own->finding, finding)))
            return own;
    }
    return NULL;
}

static void update(struct alert *alert, const struct finding *finding)
{
    finding_free(&alert->finding);
    free(alert->earlier);
    alert->earlier = NULL;
    alert->finding = finding_copy(finding);
    alert->key = lasting_key(finding);
    alert->was_critical |= finding->critical;
    alert->was_named |= finding->ranks.count > 0;
}

static const struct host *host_named(const struct model *model, const char *name)
{
    for (int h = 0; h < model->host_count; h++)
        if (model->hosts[h].state != HOST_GONE && strcmp(model->hosts[h].name, name) == 0)
            return &model->hosts[h];
    return NULL;
}

static bool has_been_looked_for(const struct model *model, const struct finding *earlier)
{
    bool is_seen = earlier->kind == FINDING_HOST_DOWN || model->now - model->began >= SECOND_LOOK;
    for (int i = 0; i < earlier->hosts.count; i++) {
        const struct host *host = host_named(model, earlier->hosts.items[i]);
        is_seen &= !host || host->state == HOST_UP;
    }
    for (int i = 0; earlier->job && i < model->life_count; i++) {
        const struct life *life = model->lives[i];
        if (strcmp(life->name, earlier->job) == 0 && !life->ended)
            is_seen &= life->account.was_judged && life->account.state != JOB_PAUSED;
    }
    return is_seen;
}

/* Returns false while it is too early to say, as when a job's ranks are going one by one. */
static bool find_end(const struct model *model, const struct alert *alert, const char **reason)
{
    const struct finding *finding = &alert->finding;
    const struct life *life = life_of(model, finding->job_id);
    *reason = NULL;
    if (finding->kind == FINDING_HOST_DOWN && !host_named(model, finding->hosts.items[0]))
        *reason = "not-watched";
    if (alert->earlier)
        return has_been_looked_for(model, finding);
    if (!life || life->is_stored || finding->kind == FINDING_FAILURE)
        return true;
    if (life->account.state == JOB_FAILED || life->job_id != finding->job_id)
        *reason = "job-died";
    else if (life->ended)
        *reason = "job-ended";
    return *reason || !life_attempt(life)->endings.count;
}

static void alert_free(struct alert *alert)
{
    finding_free(&alert->finding);
    free(alert->earlier);
}

static void end_the_rest(struct alerts *alerts, const struct model *model, const bool *holds)
{
    int kept = 0;
    for (int i = 0; i < alerts->count; i++) {
        struct alert *alert = &alerts->open[i];
        const char *reason;
        if (holds[i] || !find_end(model, alert, &reason)) {
            alerts->open[kept++] = *alert;
            continue;
        }
        announce(alerts, model, alert, "end", reason);
        alert_free(alert);
    }
    alerts->count = kept;
}

static void start(struct alerts *alerts, const struct model *model, const struct finding *finding)
{
    struct alert alert = {0};
    update(&alert, finding);
    snprintf(alert.id, sizeof alert.id, "%016" PRIx64,
             hash_number(hash_number(alert.key, (uint64_t)model->now), (uint64_t)alerts->changes));
    announce(alerts, model, &alert, "start", NULL);
    PUSH(alerts->open, alerts->count, alert);
}

void alerts_note(struct alerts *alerts, const struct model *model)
{
    const struct findings *findings = &model->diagnosis->findings;
    struct findings down = {0};
    add_hosts_down(&down, alerts, model);
    int count = findings->count + down.count;
    bool *holds = NEW(bool, (size_t)alerts->count);
    const struct finding **fresh = NEW(const struct finding *, (size_t)count);
    for (int i = 0; i < count; i++) {
        const struct finding *own =
            i < findings->count ? &findings->items[i] : &down.items[i - findings->count];
        struct alert *alert = alert_for(alerts, own, holds);
        fresh[i] = !alert && finding_counts(own) ? own : NULL;
        if (!alert)
            continue;
        bool is_news =
            own->critical > alert->was_critical || (own->ranks.count && !alert->was_named);
        holds[alert - alerts->open] = true;
        update(alert, own);
        if (is_news)
            announce(alerts, model, alert, "change", NULL);
    }
    end_the_rest(alerts, model, holds);
    for (int i = 0; i < count; i++)
        if (fresh[i])
            start(alerts, model, fresh[i]);
    findings_free(&down);
    free(holds);
    free(fresh);
}

void alerts_service(struct alerts *alerts, struct model *model)
{
    for (struct outlet *outlet = alerts->outlets; outlet < alerts->outlets + OUTLETS; outlet++) {
        if (outlet->withheld && courier_has_room(outlet->courier)) {
            struct buffer message = {0};
            alert_message_withheld(&message, model, outlet->withheld);
            courier_send(outlet->courier, message.data);
            buffer_free(&message);
            outlet->withheld = 0;
        }
        courier_service(outlet->courier);
        char *problem = courier_take_problem(outlet->courier);
        if (problem && !alerts->is_quiet)
            complain("an alert was not delivered: %s", problem);
        if (problem)
            strings_add_once(&model->remarks, "some alerts were not delivered, or only late");
        free(problem);
    }
    alert_store_save(alerts, model);
}

void alerts_close(struct alerts *alerts, struct model *model, int64_t patience)
{
    struct outlet *outlets = alerts->outlets;
    alerts->is_quiet = false;
    for (int64_t deadline = clock_now() + patience; alert_store_save(alerts, model) ||
                                                    courier_queue(outlets[0].courier)->count ||
                                                    courier_queue(outlets[1].courier)->count;) {
        if (clock_now() > deadline) {
            complain("some alerts were not delivered before the end");
            break;
        }
        loop_take_nudge();
        loop_wait(clock_now() + 50 * MILLISECOND);
        alerts_service(alerts, model);
    }
    alert_store_close(alerts);
    courier_free(outlets[0].courier);
    courier_free(outlets[1].courier);
    while (alerts->count)
        alert_free(&alerts->open[--alerts->count]);
    free(alerts->open);
    free(alerts->down_since);
}
