#include <string.h>

#include "analysis/rules/symptoms/symptoms.h"
#include "probes/common/xid.h"

static const double BUSY = 30, FLOWING = 50e6; /* percent, and bytes a second */

static void add_codes(struct buffer *text, const struct part *part)
{
    if (part->labels[LABEL_CODES])
        buffer_printf(text, " (%s)", part->labels[LABEL_CODES]);
}

bool is_at_least(const struct symptom_rule *rule, const struct subject *subject,
                 struct buffer *text)
{
    double value = part_value(subject->part, rule->metric);
    if (!(value >= rule->threshold) || (rule->weight == ONLY_EXPLAINS && value > rule->threshold))
        return false;
    buffer_printf(text, "%s", rule->words);
    add_codes(text, subject->part);
    if (rule->metric == METRIC_OPTICS_ALARMS)
        buffer_printf(text, "; its weakest lane receives %.4g mW",
                      part_value(subject->part, METRIC_OPTICS_RECEIVED));
    return true;
}

/* A large count from last month is no fault. */
bool has_grown(const struct symptom_rule *rule, const struct subject *subject, struct buffer *text)
{
    double growth = part_growth(subject->part, rule->metric);
    if (!(growth >= rule->threshold))
        return false;
    bool has_few_peers = subject->peers->count < 3 && subject->neighbours &&
                         subject->neighbours->count > subject->peers->count;
    double usual =
        peers_growth(has_few_peers ? subject->neighbours : subject->peers, rule->metric)->lower;
    if (isnan(usual) ? rule->needs_peers : rule->threshold > 1 && growth < 10 * usual)
        return false;
    buffer_printf(text, "has had %.0f %s lately", ceil(growth), rule->words);
    if (!isnan(usual))
        buffer_printf(text, ", its peers %.0f", usual);
    return true;
}

bool is_below_peers(const struct symptom_rule *rule, const struct subject *subject,
                    struct buffer *text)
{
    double value = part_value(subject->part, rule->metric),
           usual = round(peers_level(subject->peers, rule->metric)->upper);
    /* Some PCIe cards have a bridge for a few links, and others of the same kind have none. */
    if (!(value < rule->threshold * usual - 0.5) || (value == 0 && usual < 6))
        return false;
    buffer_printf(text, "has %g %s, its peers %g", value, rule->words, usual);
    return true;
}

bool is_above_peers(const struct symptom_rule *rule, const struct subject *subject,
                    struct buffer *text)
{
    double value = part_recent(subject->part, rule->metric),
           usual = peers_level(subject->peers, rule->metric)->lower;
    if (!(value - (isnan(usual) && !rule->needs_peers ? 0 : usual) >= rule->threshold))
        return false;
    buffer_printf(text, "has %.0f%s%s", value, *rule->words == '%' ? "" : " ", rule->words);
    if (!isnan(usual))
        buffer_printf(text, ", its peers %.0f", usual);
    return true;
}

/* AI Core use reads 0 while msprof runs, so the power also says whether it works. */
static bool is_working(const struct subject *subject)
{
    const struct part *device = subject->part;
    return part_recent(device, METRIC_UTILIZATION) >= BUSY ||
           (device->kind == PART_NPU && device->job &&
            part_recent(device, METRIC_UTILIZATION) == 0 &&
            part_recent(device, METRIC_POWER) >=
                0.9 * peers_level(subject->peers, METRIC_POWER)->upper &&
            peers_level(subject->peers, METRIC_UTILIZATION)->upper >= BUSY);
}

static void describe_clock(const struct subject *subject, struct buffer *text)
{
    const struct part *device = subject->part;
    double clock = part_value(device, METRIC_CLOCK),
           usual = peers_level(subject->peers, METRIC_CLOCK)->upper;
    double rated = part_value(device, METRIC_RATED_CLOCK),
           temperature = part_value(device, METRIC_TEMPERATURE);
    if (!isnan(clock))
        buffer_printf(text, "runs at %.0f MHz", clock);
    if (usual > clock || rated > clock)
        buffer_printf(text, usual > clock ? ", its peers at %.0f" : " of its %.0f",
                      usual > clock ? usual : rated);
    if (!isnan(temperature))
        buffer_printf(text, " (%.0f C)", temperature);
}

static unsigned clock_reasons(const struct part *device)
{
    double reasons = part_value(device, METRIC_CLOCK_REASONS);
    return reasons > 0 && reasons < UINT32_MAX ? (unsigned)reasons : 0;
}

/* The power cap is left out: a healthy GPU under full load sits at it. */
bool is_throttled(const struct symptom_rule *rule, const struct subject *subject,
                  struct buffer *text)
{
    unsigned reasons = clock_reasons(subject->part);
    if (!(reasons & (CLOCK_THERMAL | CLOCK_POWER_BRAKE | CLOCK_HARDWARE_SLOWDOWN)) ||
        isnan(part_value(subject->part, rule->metric)) || !is_working(subject))
        return false;
    describe_clock(subject, text);
    buffer_printf(text, ", throttled by %s",
                  reasons & CLOCK_THERMAL       ? "heat"
                  : reasons & CLOCK_POWER_BRAKE ? "the power brake"
                                                : "a hardware slowdown");
    return true;
}

bool has_slow_clock(const struct symptom_rule *rule, const struct subject *subject,
                    struct buffer *text)
{
    /* Other jobs' devices may run other work, at another clock under the same power cap. */
    double share = subject->peers->share_a_job ? rule->threshold : 0.6;
    double usual = peers_level(subject->peers, rule->metric)->upper;
    if (subject->part->kind == PART_NPU && subject->peers->count == 1)
        usual = part_value(subject->part, METRIC_RATED_CLOCK);
    if (!(part_value(subject->part, rule->metric) < share * usual) || !is_working(subject) ||
        clock_reasons(subject->part) &
            (CLOCK_THERMAL | CLOCK_POWER_BRAKE | CLOCK_HARDWARE_SLOWDOWN))
        return false;
    describe_clock(subject, text);
    if (clock_reasons(subject->part) & CLOCK_POWER_CAP)
        buffer_printf(text, ", held by its power cap");
    return true;
}

bool has_xid(const struct symptom_rule *rule, const struct subject *subject, struct buffer *text)
{
    const struct reading *count = part_reading(subject->part, rule->metric);
    if (!count || !(count->total >= rule->threshold))
        return false;
    double xid = part_value(subject->part, METRIC_LAST_XID);
    enum xid_action action = xid > 0 && xid <= INT32_MAX ? xid_action_of((long)xid) : XID_IGNORE;
    buffer_printf(text, "has reported Xid %.0f%s", xid,
                  action == XID_RESET_GPU      ? ", which calls for a reset"
                  : action == XID_RESTART_HOST ? ", which calls for restarting the host"
                                               : "");
    return true;
}

/* Where all its peers are as narrow, that is how the slots are wired. */
bool has_narrow_pcie(const struct symptom_rule *rule, const struct subject *subject,
                     struct buffer *text)
{
    return part_value(subject->part, rule->metric) <
               part_value(subject->part, METRIC_PCIE_MAX_WIDTH) &&
           is_below_peers(rule, subject, text);
}

/* Many hosts have ports that are not cabled, so it must be up on the peers, or have been here. */
bool is_down(const struct symptom_rule *rule, const struct subject *subject, struct buffer *text)
{
    const struct part *port = subject->part;
    if (part_value(port, rule->metric) != 0)
        return false;
    bool was_up = part_recent(port, rule->metric) > 0.01,
         peers_are_up = peers_level(subject->peers, rule->metric)->upper > 0.5;
    for (int i = 0; i < port->symptom_count; i++)
        was_up |= port->symptoms[i].rule == rule;
    buffer_printf(text, "is down%s", peers_are_up ? ", and its peers are up" : "");
    return was_up || peers_are_up;
}

static const struct part *intruder_on(const struct model *model, const struct part *device)
{
    for (int i = 0; device->job && i < device->holder_count; i++) {
        const struct part *process =
            part_find(model, device->host, PART_PROCESS, device->holders[i].pid);
        if (process && process != device->process && process->device == device)
            return process;
    }
    return NULL;
}

static void describe_process(struct buffer *text, const struct part *process)
{
    buffer_printf(text, "%s (%s)", part_name(process).text, part_label(process, LABEL_NAME));
}

bool is_shared(const struct symptom_rule *rule, const struct subject *subject, struct buffer *text)
{
    (void)rule;
    const struct part *other = intruder_on(subject->model, subject->part);
    int shared = 0, looked_at = MIN(subject->peers->count, 64);
    for (int i = 0; other && i < looked_at; i++)
        shared += intruder_on(subject->model, subject->peers->parts[i]) != NULL;
    if (!other || 2 * shared > looked_at)
        return false;
    buffer_printf(text, "is also used by ");
    describe_process(text, other);
    return true;
}

static bool has_enough_peers(const struct subject *subject)
{
    return subject->peers->share_a_job && subject->peers->count >= 4;
}

bool is_idle(const struct symptom_rule *rule, const struct subject *subject, struct buffer *text)
{
    double usual = peers_level(subject->peers, rule->metric)->lower,
           power = part_recent(subject->part, METRIC_POWER);
    if (!has_enough_peers(subject) ||
        !(part_recent(subject->part, rule->metric) < rule->threshold && usual > 80) ||
        !(subject->part->kind == PART_GPU ||
          power < 0.7 * peers_level(subject->peers, METRIC_POWER)->lower))
        return false;
    buffer_printf(text, "is idle while its peers are %.0f%% busy", usual);
    return true;
}

/* A device that spins in a collective reads as busy, and draws far less than one that computes. */
bool has_odd_power(const struct symptom_rule *rule, const struct subject *subject,
                   struct buffer *text)
{
    const struct median *usual = peers_level(subject->peers, rule->metric);
    double power = part_recent(subject->part, rule->metric);
    if (!has_enough_peers(subject) ||
        !(power > rule->threshold * usual->upper || power * rule->threshold < usual->lower) ||
        !(part_recent(subject->part, METRIC_UTILIZATION) >= BUSY &&
          peers_level(subject->peers, METRIC_UTILIZATION)->lower >= BUSY))
        return false;
    buffer_printf(text, "draws %.0f W and its peers %.0f, though all read as busy", power,
                  usual->upper);
    return true;
}

bool has_little_traffic(const struct symptom_rule *rule, const struct subject *subject,
                        struct buffer *text)
{
    double sent = part_recent(subject->part, rule->metric),
           usual = peers_level(subject->peers, rule->metric)->lower;
    /* In a ring only some of a host's ports send, so it must be quiet both ways. */
    if (!has_enough_peers(subject) ||
        !(usual > FLOWING &&
          sent + part_recent(subject->part, METRIC_RECEIVED) < rule->threshold * usual))
        return false;
    buffer_printf(text, "sends %sB/s, its peers %sB/s", phrase_number(sent).text,
                  phrase_number(usual).text);
    return true;
}

/* The share of its RDMA traffic that its busiest port carries; NaN with too little or one port. */
static double concentration_of(const struct model *model, int host, enum metric_id id,
                               const struct part **busiest)
{
    double total = 0, most = 0;
    int active = 0;
    for (int i = 0; i < model->hosts[host].part_count; i++) {
        const struct part *port = model->hosts[host].parts[i];
        double sent = part_recent(port, id);
        if (port->kind != PART_RDMA_PORT || part_value(port, METRIC_UP) != 1 || isnan(sent))
            continue;
        active++;
        total += sent;
        *busiest = sent >= most ? port : *busiest;
        most = fmax(most, sent);
    }
    return active > 1 && total > FLOWING ? most / total : NAN;
}

bool uses_one_port(const struct symptom_rule *rule, const struct subject *subject,
                   struct buffer *text)
{
    const struct part *busiest = NULL, *other = NULL;
    double share = concentration_of(subject->model, subject->part->host, rule->metric, &busiest);
    int spread = 0, alike = 0;
    for (int i = 0; share >= rule->threshold && i < MIN(subject->peers->count, 64); i++) {
        double theirs =
            concentration_of(subject->model, subject->peers->parts[i]->host, rule->metric, &other);
        spread += theirs < 0.6;
        alike += theirs >= 0.6;
    }
    if (!busiest || !spread || spread < alike)
        return false;
    buffer_printf(text,
                  "sends %.0f%% of its RDMA traffic through %s, where its peers use several ports",
                  100 * share, part_name(busiest).text);
    return true;
}

/* One on the same CPU before any other. */
static const struct part *rival_of(const struct model *model, const struct part *process)
{
    const struct host *host = &model->hosts[process->host];
    const struct part *rival = NULL;
    double best = 0;
    for (int i = 0; i < host->part_count; i++) {
        const struct part *other = host->parts[i];
        double busy = part_recent(other, METRIC_CPU_TIME);
        bool is_beside = part_value(other, METRIC_LAST_CPU) == part_value(process, METRIC_LAST_CPU);
        double claim = is_beside ? 1e6 + busy : busy >= 200 ? busy : 0;
        if (other != process && busy >= 10 && (!other->job || other->job != process->job) &&
            claim > best) {
            rival = other;
            best = claim;
        }
    }
    return rival;
}

bool is_starved(const struct symptom_rule *rule, const struct subject *subject, struct buffer *text)
{
    double waited = part_recent(subject->part, rule->metric),
           usual = peers_level(subject->peers, rule->metric)->lower;
    const struct part *rival =
        waited - usual >= rule->threshold ? rival_of(subject->model, subject->part) : NULL;
    if (!rival)
        return false;
    buffer_printf(text, "waits for a CPU %.0f%% of the time, its peers %.0f%%; ", waited, usual);
    describe_process(text, rival);
    buffer_printf(text, " takes %.0f%% of a CPU", part_recent(rival, METRIC_CPU_TIME));
    if (part_value(rival, METRIC_LAST_CPU) == part_value(subject->part, METRIC_LAST_CPU))
        buffer_printf(text, " on the same core, %.0f", part_value(rival, METRIC_LAST_CPU));
    return true;
}

static bool has_state(const struct part *process, char state)
{
    return strncasecmp(part_label(process, LABEL_STATE), &state, 1) == 0;
}

/* The rule's words start with the state's letter. A job that is all in it is suspended or saving.
 */
bool is_in_state(const struct symptom_rule *rule, const struct subject *subject,
                 struct buffer *text)
{
    bool some_differ = false;
    for (int i = 0;
         has_state(subject->part, *rule->words) && !some_differ && i < subject->peers->count; i++)
        some_differ = !has_state(subject->peers->parts[i], *rule->words);
    if (some_differ)
        buffer_printf(text, "%s", rule->words + 2);
    return some_differ;
}
