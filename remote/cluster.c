#include "remote/cluster.h"

#include <libssh2.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "analysis/engine.h"
#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/fleet.h"
#include "remote/system/subprocess.h"

#define SERVICE_PERIOD (100 * MILLISECOND)
#define LONGEST_SAMPLE_WAIT (500 * MILLISECOND)
#define ENDED_JOB_TIME (6 * SECOND) /* for reading its output */
#define DIAGNOSIS_SLICE (5 * MILLISECOND)

enum { SPARE_FILES = 64, PINGERS_IN_STEP = 48 };

enum phase { PHASE_IDLE, PHASE_SAMPLING, PHASE_DIAGNOSING };

struct cluster {
    struct session_context context;
    struct fleet fleet;
    unsigned beat;
    int64_t epoch; /* added to the monotonic clock, so that the model's time never jumps */
    enum phase phase;
    int64_t next_service, next_heartbeat, next_sample, sampled_at;
    int64_t duration, finish_at;
    bool settled, finished;
};

static void write_opening(struct buffer *out, const struct cluster_settings *settings,
                          bool has_peers, int64_t device_interval)
{
    struct buffer payload = {0};
    uint8_t key[PING_KEY_BYTES];
    bool ping = !settings->no_ping && has_peers && getrandom(key, sizeof key, 0) == sizeof key;
    buffer_append(out, RECORD_GREETING, RECORD_GREETING_BYTES);
    buffer_put_uint(&payload, ping);
    if (ping) {
        buffer_append(&payload, key, sizeof key);
        buffer_put_uint(&payload, (uint64_t)settings->ping_port);
        buffer_append(&payload, settings->ping_network.address.bytes, sizeof(struct address));
        buffer_put_uint(&payload, (uint64_t)settings->ping_network.prefix);
    }
    record_put(out, RECORD_SETTINGS, &payload);
    if (ping && !settings->no_rdma) {
        buffer_append(&payload, key, sizeof key);
        buffer_append(&payload, settings->ping_network.address.bytes, sizeof(struct address));
        buffer_put_uint(&payload, (uint64_t)settings->ping_network.prefix);
        record_put(out, RECORD_WATCH_RDMA, &payload);
    }
    buffer_put_uint(&payload, (uint64_t)device_interval);
    buffer_put_uint(&payload, !settings->no_devices);
    buffer_put_uint(&payload, !settings->only_counters);
    record_put(out, RECORD_WATCH_PARTS, &payload);
    buffer_put_uint(&payload, settings->no_stacks ? 0 : (uint64_t)settings->stack_rate);
    record_put(out, RECORD_WATCH_STACKS, &payload);
    buffer_free(&payload);
}

static bool make_room_for_files(int hosts, struct buffer *error)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return true;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    if (hosts > 1 && files.rlim_max < (rlim_t)hosts + SPARE_FILES)
        buffer_printf(error,
                      "%d hosts need at least %d open files, and %d where ssh or another program "
                      "carries them, but the hard limit is %d: raise it (ulimit -Hn)",
                      hosts, hosts + SPARE_FILES, 3 * hosts + SPARE_FILES, (int)files.rlim_max);
    return !error->length;
}

static bool check(const struct cluster_settings *settings, struct roster *roster,
                  struct buffer *error)
{
    if (settings->followed_logs.count > FOLLOWED_LOGS)
        buffer_printf(error, "--follow-log is over the limit of %d logs", FOLLOWED_LOGS);
    else if (!roster_make(roster, &settings->roster))
        buffer_printf(error, "%s", roster->error.data);
    bool needs_files = !roster->may_step && !settings->exporters.no_ssh;
    return !error->length && reach_check(&settings->reach, roster, error) &&
           exporters_check(&settings->exporters, roster->hosts.count, error) &&
           make_room_for_files(needs_files ? roster->hosts.count : 0, error);
}

/* A job that is over may have left its nodes closed to us, so its files are tried here first. */
static void open_logs(struct cluster *cluster, const struct cluster_settings *settings,
                      const struct roster *roster)
{
    struct session_context *context = &cluster->context;
    struct strings found = {0};
    bool is_over = settings->reads_job_output && roster->slurm_ending;
    int64_t deadline = clock_now() + ENDED_JOB_TIME;
    context->logs = followed_logs_open(context->model);
    if (is_over)
        followed_logs_take_ending(context->logs, roster->slurm_job, roster->slurm_ending);
    for (int i = 0; i < settings->followed_logs.count; i++)
        followed_logs_add(context->logs, settings->followed_logs.items[i], true, &context->opening);
    if (!settings->reads_job_output || !roster->slurm_job[0] || settings->followed_logs.count)
        return;
    slurm_find_output(roster, &found);
    if (is_over && !found.count)
        strings_addf(&context->model->gaps,
                     "Slurm names no output file of job %s: give it with --follow-log",
                     roster->slurm_job);
    for (int i = 0; i < found.count; i++)
        if (!is_over || !followed_logs_take_file(context->logs, found.items[i], deadline))
            followed_logs_add(context->logs, found.items[i], is_over, &context->opening);
    strings_free(&found);
}

struct cluster *cluster_open(struct model *model, const struct cluster_settings *settings,
                             struct buffer *error)
{
    struct roster roster = {0};
    if (!check(settings, &roster, error)) {
        roster_free(&roster);
        return NULL;
    }
    struct cluster *cluster = NEW(struct cluster, 1);
    struct session_context *context = &cluster->context;
    *context = (struct session_context){
        .model = model,
        .ways = {&settings->reach, &settings->roster.kube, &cluster->fleet.roster,
                 bootstrap_command(&settings->reach.probe)},
        .serviced_at = clock_now(),
    };
    cluster->epoch = clock_read(CLOCK_REALTIME) - clock_now();
    cluster->finish_at = INT64_MAX;
    model->now = cluster->epoch + clock_now();
    /* Every node of a step is sent every other's ping targets, so they take turns. */
    if (roster.may_step && !settings->reach.exec)
        model->settings.ping_stride = (roster.hosts.count + PINGERS_IN_STEP - 1) / PINGERS_IN_STEP;
    write_opening(&context->opening, settings, roster.hosts.count > 1 || roster.may_change,
                  model->settings.device_interval);
    open_logs(cluster, settings, &roster);
    if (roster.hosts.count || roster.may_change)
        libssh2_init(0);
    cluster->fleet = (struct fleet){.context = context,
                                    .settings = &settings->roster,
                                    .exporters = exporters_open(model, &settings->exporters),
                                    .has_sessions = !settings->exporters.no_ssh,
                                    .stays_fixed = model->settings.ignores_jobs,
                                    .roster = roster};
    fleet_start(&cluster->fleet);
    return cluster;
}

static int session_count(const struct cluster *cluster)
{
    return cluster->fleet.has_sessions ? cluster->fleet.count : 0;
}

static void send_heartbeats(struct cluster *cluster)
{
    struct model *model = cluster->context.model;
    struct buffer records = {0}, payload = {0};
    int stride = MAX(model->settings.ping_stride, 1),
        turn = (int)(cluster->beat++ % (unsigned)stride);
    for (int i = 0; i < session_count(cluster); i++) {
        struct session *session = cluster->fleet.hosts[i].session;
        buffer_clear(&records);
        bool pings = session->state == SESSION_STREAMING && i / PINGERS_IN_STEP % stride == turn;
        if (pings && mesh_plan(model, i, &payload))
            record_put(&records, RECORD_PING_TARGETS, &payload);
        if (pings && echoes_plan(model, i, &payload))
            record_put(&records, RECORD_RDMA_TARGETS, &payload);
        session_send_heartbeat(session, &records);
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
    if (cluster->phase == PHASE_DIAGNOSING)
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
        /* Hosts that are still logging in need the processor more. */
        int64_t period = MAX(model->settings.interval, cluster->settled ? 0 : SECOND);
        cluster->next_sample =
            next_in_rhythm(MIN(cluster->next_sample, cluster->finish_at), period, now);
        fleet_update(&cluster->fleet);
        for (int i = 0; i < session_count(cluster); i++)
            session_request_sample(cluster->fleet.hosts[i].session);
    }
    if (cluster->phase == PHASE_SAMPLING &&
        (!cluster->context.samples_awaited || now >= sample_deadline(cluster))) {
        cluster->phase = PHASE_DIAGNOSING;
        engine_tick(model);
        followed_logs_note_gaps(cluster->context.logs);
        fleet_note_gaps(&cluster->fleet);
    }
    while (cluster->phase == PHASE_DIAGNOSING && clock_now() < now + DIAGNOSIS_SLICE) {
        if (model->settings.ignores_jobs || !engine_step(model)) {
            cluster->phase = PHASE_IDLE;
            cluster->finished = cluster->sampled_at >= cluster->finish_at - MILLISECOND;
            return true;
        }
    }
    return false;
}

static void service(struct cluster *cluster, int64_t now)
{
    struct session_context *context = &cluster->context;
    int64_t pause = now - context->serviced_at;
    for (int i = 0; pause > CONSOLE_PAUSE && i < session_count(cluster); i++)
        session_excuse(cluster->fleet.hosts[i].session, pause);
    context->resumed_at = pause > CONSOLE_PAUSE ? now : context->resumed_at;
    context->serviced_at = now;
    cluster->next_service = now + SERVICE_PERIOD;
    fleet_service(&cluster->fleet);
    subprocess_reap();
}

bool cluster_step(struct cluster *cluster)
{
    struct session_context *context = &cluster->context;
    loop_wait(next_deadline(cluster));
    int64_t now = clock_now();
    context->model->now = cluster->epoch + now;
    if (loop_take_nudge() || now >= cluster->next_service)
        service(cluster, now);
    if (!cluster->settled && !context->unsettled &&
        exporters_have_settled(cluster->fleet.exporters)) {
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

void cluster_finish_at_once(struct cluster *cluster)
{
    cluster->finish_at = clock_now();
}

void cluster_finish_again(struct cluster *cluster, int64_t period)
{
    cluster->finished = false;
    cluster->finish_at = MAX(cluster->finish_at + period, clock_now() + period / 2);
}

bool cluster_has_finished(const struct cluster *cluster)
{
    return cluster->finished;
}

bool cluster_has_settled(const struct cluster *cluster)
{
    return cluster->settled;
}

bool cluster_is_diagnosing(const struct cluster *cluster)
{
    return cluster->phase == PHASE_DIAGNOSING;
}

bool cluster_is_logging_in(const struct cluster *cluster)
{
    for (int i = 0; i < session_count(cluster); i++) {
        const struct session *session = cluster->fleet.hosts[i].session;
        if (!session->settled && session->reach.way && session->reach.way->may_ask &&
            session->state != SESSION_STREAMING)
            return true;
    }
    return false;
}

const struct reach *cluster_reach(const struct cluster *cluster, int host)
{
    return host < session_count(cluster) ? &cluster->fleet.hosts[host].session->reach : NULL;
}

void cluster_start_task(struct cluster *cluster, int host, enum task_kind kind,
                        const struct buffer *request)
{
    if (host < session_count(cluster))
        session_start_task(cluster->fleet.hosts[host].session, kind, request);
}

void cluster_send(struct cluster *cluster, int host, enum record_type type, struct buffer *payload)
{
    struct buffer record = {0};
    record_put(&record, type, payload);
    if (host < session_count(cluster))
        session_send_heartbeat(cluster->fleet.hosts[host].session, &record);
    buffer_free(&record);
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
    fleet_stop(&cluster->fleet);
    /* A moment for children and threads to end, so that quitting leaves nothing running. */
    int64_t deadline = clock_now() + 500 * MILLISECOND;
    while ((subprocess_reap() || loop_has_offloaded_work()) && clock_now() < deadline) {
        loop_take_nudge();
        loop_wait(clock_now() + MILLISECOND);
    }
    fleet_free(&cluster->fleet);
    followed_logs_close(cluster->context.logs);
    buffer_free(&cluster->context.opening);

    free(cluster);
}
