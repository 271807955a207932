#include "remote/cluster.h"

#include <libssh2.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/diagnosis/diagnose.h"
#include "analysis/model/mesh.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"

#include "remote/subprocess.h"

#define SERVICE_PERIOD (100 * MILLISECOND)
#define LONGEST_SAMPLE_WAIT (500 * MILLISECOND)
#define DIAGNOSIS_SLICE (5 * MILLISECOND)

enum phase { PHASE_IDLE, PHASE_SAMPLING, PHASE_DIAGNOSING };

struct cluster {
    struct session_context context;
    struct session *sessions;
    int count;
    struct exporters *exporters;
    int64_t epoch; /* added to the monotonic clock, so that the model's time never jumps */
    enum phase phase;
    int64_t next_service, next_heartbeat, next_sample, sampled_at;
    int64_t duration, finish_at;
    bool settled, finished;
};

static void write_opening(struct buffer *out, const struct cluster_settings *settings, int hosts,
                          int64_t device_interval)
{
    struct buffer payload = {0};
    uint8_t key[PING_KEY_BYTES];
    bool ping = !settings->no_ping && hosts > 1 && getrandom(key, sizeof key, 0) == sizeof key;
    buffer_append(out, RECORD_GREETING, RECORD_GREETING_BYTES);
    buffer_put_uint(&payload, ping);
    if (ping) {
        buffer_append(&payload, key, sizeof key);
        buffer_put_uint(&payload, (uint64_t)settings->ping_port);
        buffer_append(&payload, settings->ping_network.address.bytes, sizeof(struct address));
        buffer_put_uint(&payload, (uint64_t)settings->ping_network.prefix);
    }
    record_put(out, RECORD_SETTINGS, &payload);
    buffer_put_uint(&payload, (uint64_t)device_interval);
    buffer_put_uint(&payload, !settings->no_devices);
    buffer_put_uint(&payload, !settings->only_counters);
    record_put(out, RECORD_WATCH_PARTS, &payload);
    buffer_free(&payload);
}

static void add_host(struct cluster *cluster, const struct cluster_settings *settings,
                     const char *name, const struct target *target)
{
    int host = model_add_host(cluster->context.model, name);
    if (!settings->exporters.no_ssh)
        session_init(&cluster->sessions[cluster->count++], &cluster->context, host, target);
}

struct cluster *cluster_open(struct model *model, const struct cluster_settings *settings,
                             const struct hostlist *hosts)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    struct cluster *cluster = NEW(struct cluster, 1);
    cluster->context = (struct session_context){.model = model, .ssh = &settings->ssh};
    cluster->sessions = NEW(struct session, (size_t)hosts->count);
    cluster->epoch = clock_read(CLOCK_REALTIME) - clock_now();
    cluster->finish_at = INT64_MAX;
    model->now = cluster->epoch + clock_now();
    write_opening(&cluster->context.opening, settings, hosts->count,
                  model->settings.device_interval);
    cluster->context.logs =
        followed_logs_open(model, &settings->followed_logs, &cluster->context.opening);
    for (int i = 0; i < hosts->count; i++)
        add_host(cluster, settings, hosts->items[i].label, &hosts->items[i]);
    if (hosts->count) {
        libssh2_init(0);
    } else {
        char name[256] = "localhost";
        gethostname(name, sizeof name - 1);
        add_host(cluster, settings, name, NULL);
    }
    cluster->exporters = exporters_open(model, &settings->exporters, hosts);
    return cluster;
}

static void send_heartbeats(struct cluster *cluster)
{
    struct buffer records = {0}, payload = {0};
    for (int i = 0; i < cluster->count; i++) {
        if (cluster->sessions[i].state != SESSION_STREAMING)
            continue;
        buffer_clear(&records);
        record_put(&records, RECORD_HEARTBEAT, NULL);
        if (mesh_plan(cluster->context.model, i, &payload))
            record_put(&records, RECORD_PING_TARGETS, &payload);
        session_send(&cluster->sessions[i], &records);
    }
    buffer_free(&records);
    buffer_free(&payload);
}

static int64_t sample_deadline(const struct cluster *cluster)
{
    return cluster->sampled_at +
           MIN(cluster->context.model->settings.interval / 2, LONGEST_SAMPLE_WAIT);
}

static int64_t next_deadline(const struct cluster *cluster)
{
    if (cluster->phase == PHASE_DIAGNOSING || cluster->context.needs_service)
        return 0;
    int64_t sample = MIN(cluster->next_sample, cluster->finish_at);
    if (cluster->phase == PHASE_SAMPLING)
        sample = cluster->context.samples_awaited ? sample_deadline(cluster) : 0;
    return MIN(sample, MIN(cluster->next_service, cluster->next_heartbeat));
}

/* The next time in a steady rhythm, or from now where the rhythm has been missed. */
static int64_t next_in_rhythm(int64_t last, int64_t period, int64_t now)
{
    return now - last < period / 8 ? last + period : now + period;
}

static bool advance_sample(struct cluster *cluster, int64_t now)
{
    struct model *model = cluster->context.model;
    if (cluster->phase == PHASE_IDLE && now >= MIN(cluster->next_sample, cluster->finish_at)) {
        cluster->phase = PHASE_SAMPLING;
        cluster->sampled_at = now;
        cluster->next_sample = next_in_rhythm(cluster->next_sample, model->settings.interval, now);
        for (int i = 0; i < cluster->count; i++)
            session_request_sample(&cluster->sessions[i]);
    }
    if (cluster->phase == PHASE_SAMPLING &&
        (!cluster->context.samples_awaited || now >= sample_deadline(cluster))) {
        cluster->phase = PHASE_DIAGNOSING;
        model_tick(model);
        followed_logs_note_gaps(cluster->context.logs);
    }
    while (cluster->phase == PHASE_DIAGNOSING && clock_now() < now + DIAGNOSIS_SLICE) {
        if (model->settings.ignores_jobs || !diagnose_step(model)) {
            cluster->phase = PHASE_IDLE;
            cluster->finished = cluster->sampled_at >= cluster->finish_at - MILLISECOND;
            return true;
        }
    }
    return false;
}

bool cluster_step(struct cluster *cluster)
{
    struct session_context *context = &cluster->context;
    loop_wait(next_deadline(cluster));
    int64_t now = clock_now();
    context->model->now = cluster->epoch + now;
    if (context->needs_service || now >= cluster->next_service) {
        context->needs_service = false;
        cluster->next_service = now + SERVICE_PERIOD;
        for (int i = 0; i < cluster->count; i++)
            session_service(&cluster->sessions[i]);
        exporters_service(cluster->exporters);
        subprocess_reap();
    }
    if (!cluster->settled && !context->unsettled && exporters_have_settled(cluster->exporters)) {
        cluster->settled = true;
        cluster->next_sample = cluster->next_heartbeat = now;
        if (cluster->duration)
            cluster->finish_at = now + cluster->duration;
    }
    if (now >= cluster->next_heartbeat) {
        cluster->next_heartbeat = next_in_rhythm(cluster->next_heartbeat, SECOND, now);
        send_heartbeats(cluster);
    }
    return advance_sample(cluster, clock_now());
}

void cluster_finish_after(struct cluster *cluster, int64_t duration)
{
    cluster->duration = duration;
}

bool cluster_has_finished(const struct cluster *cluster)
{
    return cluster->finished;
}

bool cluster_has_settled(const struct cluster *cluster)
{
    return cluster->settled;
}

void cluster_start_task(struct cluster *cluster, int host, enum task_kind kind,
                        const struct buffer *request)
{
    if (host < cluster->count)
        session_start_task(&cluster->sessions[host], kind, request);
}

int cluster_tasks_running(const struct cluster *cluster)
{
    return cluster->context.tasks_running;
}

void cluster_receive_files(struct cluster *cluster, file_receiver *receive, void *context)
{
    cluster->context.receive_file = receive;
    cluster->context.file_context = context;
}

void cluster_close(struct cluster *cluster)
{
    for (int i = 0; i < cluster->count; i++)
        session_close(&cluster->sessions[i]);
    /* A moment for children and threads to end, so that quitting leaves nothing running. */
    int64_t deadline = clock_now() + 500 * MILLISECOND;
    while ((subprocess_reap() || loop_has_offloaded_work()) && clock_now() < deadline)
        loop_wait(clock_now() + MILLISECOND);
    exporters_close(cluster->exporters);
    followed_logs_close(cluster->context.logs);
    buffer_free(&cluster->context.opening);
    free(cluster->sessions);
    free(cluster);
}
