/*
 * Hangs that timings have not named, as in a job that gives none. Ranks that wait for one another
 * stand in the same place, so in a job that stands still the one that is elsewhere is the suspect.
 * It cannot tell a hang from a long pause, such as one rank's checkpoint.
 */
#include <string.h>

#include "analysis/triage/triage.h"
#include "probes/common/memory.h"

static const double LITTLE_TRAFFIC = 200e3; /* bytes in a second; ranktop's own is a tenth of it */

static const char *rank_fact(const struct model *model, const struct job *job, int rank,
                             const char *key)
{
    const struct rank *own = &job->ranks[rank];
    return own->host < 0 ? NULL : fact(facts_of(&model->hosts[own->host], own->pid), key);
}

static struct finding *add_hang(struct model *model, const struct job *job, struct ids *ranks,
                                const char *what, const char *advice)
{
    struct finding finding = finding_new(FINDING_HANG);
    struct buffer text = {0};
    finding.ranks = *ranks;
    for (int i = 0; i < ranks->count; i++)
        if (job->ranks[ranks->items[i]].host >= 0 && finding.hosts.count < 64)
            strings_add_once(&finding.hosts, model->hosts[job->ranks[ranks->items[i]].host].name);
    if (ranks->count)
        ids_describe(&text, "rank", ranks);
    buffer_printf(&text, "%s", finding.hosts.count ? " (" : "");
    strings_describe(&text, &finding.hosts);
    buffer_printf(&text, "%s%s", finding.hosts.count ? ")" : "", what);
    finding.summary = buffer_release(&text);
    finding.job_id = job->id;
    finding.job = duplicate_text(job->name);
    finding.advice = duplicate_text(advice);
    finding.critical = ranks->count > 0;
    findings_add(&model->findings, finding);
    *ranks = (struct ids){0};
    return &model->findings.items[model->findings.count - 1];
}

static bool find_broken(struct model *model, const struct job *job, enum process_state state)
{
    struct ids broken = {0};
    for (int r = 0; r < job->rank_count; r++)
        if (job->ranks[r].host >= 0 && model->hosts[job->ranks[r].host].state == HOST_UP &&
            job->ranks[r].state == state)
            ids_add(&broken, r);
    return broken.count &&
           add_hang(model, job, &broken,
                    state == PROCESS_GONE ? ": the process has died"
                                          : ": stopped by a signal or a debugger",
                    state == PROCESS_GONE ? "read the end of its output, and the kernel's log"
                                          : "continue it with kill -CONT, or end the job");
}

/* Ranks are missing from a watched host where it has fewer than the others, or none. */
static bool find_absent(struct model *model, const struct job *job)
{
    struct ids absent = {0};
    int *counts = NEW(int, (size_t)model->host_count), most = 0, room = 0, short_host = -1,
        down = 0;
    for (int r = 0; r < job->rank_count; r++) {
        if (job->ranks[r].host < 0 || (!job->channel_count && !job->ranks[r].process))
            ids_add(&absent, r);
        else
            counts[job->ranks[r].host]++;
    }
    int hosts_in_use = 0;
    for (int h = 0; h < model->host_count; h++) {
        most = MAX(most, counts[h]);
        hosts_in_use += counts[h] > 0;
        down += model->hosts[h].state != HOST_UP;
    }
    for (int h = 0; h < model->host_count; h++) {
        room += most - counts[h];
        short_host = counts[h] < most || model->host_count == 1 ? h : short_host;
    }
    free(counts);
    bool fits = absent.count == room || (hosts_in_use == 1 && absent.count < most);
    if (!absent.count || !most || down || !fits || 2 * absent.count > job->rank_count) {
        ids_free(&absent);
        return false;
    }
    bool is_placed = absent.count == 1 && short_host >= 0;
    struct finding *finding =
        add_hang(model, job, &absent, ": no such process is left, while the others live",
                 "read the end of its output, and the kernel's log");
    if (is_placed)
        strings_add_once(&finding->hosts, model->hosts[short_host].name);
    return true;
}

/* The most that any host, port or device of the job sends; NaN where nothing was read. */
static double traffic_of(const struct model *model, const struct job *job)
{
    double most = NAN;
    for (int r = 0, last = -1; r < job->rank_count; last = job->ranks[r++].host) {
        const struct host *host = job->ranks[r].host < 0 || job->ranks[r].host == last
                                      ? NULL
                                      : &model->hosts[job->ranks[r].host];
        for (int i = 0; host && i < host->part_count; i++)
            most = fmax(most, fmax(part_recent(host->parts[i], METRIC_SENT),
                                   part_recent(host->parts[i], METRIC_LINK_SENT)));
    }
    return most;
}

/* Gives what over half of the ranks have under `key`, or NULL; and in `odd` those that differ. */
static const char *majority_of(const struct model *model, const struct job *job, const char *key,
                               struct ids *odd)
{
    const char *usual = NULL;
    int lead = 0, agreeing = 0;
    for (int r = 0; r < job->rank_count; r++) {
        const char *own = rank_fact(model, job, r, key);
        usual = lead || !own ? usual : own;
        lead += !own ? 0 : strcmp(own, usual) ? -1 : 1;
    }
    for (int r = 0; usual && r < job->rank_count; r++) {
        const char *own = rank_fact(model, job, r, key);
        agreeing += own && strcmp(own, usual) == 0;
        if (own && strcmp(own, usual) != 0)
            ids_add(odd, r);
    }
    if (agreeing > odd->count)
        return usual;
    ids_free(odd);
    return NULL;
}

static bool stands_still(const struct model *model, const struct job *job)
{
    int still = 0, seen = 0;
    for (int r = 0; r < job->rank_count; r++) {
        const char *wakings = rank_fact(model, job, r, "wakings"),
                   *place = rank_fact(model, job, r, "blocked in");
        const struct part *process = job->ranks[r].process;
        seen += wakings && place;
        /* A rank may sleep by choice, and one that runs with no device to wait for is computing. */
        still += wakings && place && strcmp(wakings, "0") == 0 && !strstr(place, "nanosleep") &&
                 (strcmp(place, "running") != 0 || (process && process->device));
    }
    return seen > 1 && 2 * still >= seen && !(traffic_of(model, job) > LITTLE_TRAFFIC);
}

static void explain_standstill(struct model *model, const struct job *job)
{
    struct ids odd = {0};
    const char *key = "stack", *usual = majority_of(model, job, key, &odd);
    if (!odd.count) {
        const char *place = majority_of(model, job, "blocked in", &odd);
        key = odd.count || !usual ? "blocked in" : key;
        usual = odd.count || !usual ? place : usual;
    }
    const char *own = odd.count ? rank_fact(model, job, odd.items[0], key) : NULL;
    struct finding *finding =
        add_hang(model, job, &odd,
                 own ? " is somewhere else, while the other ranks stand still"
                     : "the ranks stand still, and their traffic has stopped",
                 own ? "look at that process, unless it is writing a checkpoint"
                     : "unless the job is idle, tell the ranks apart with --stacks");
    if (own)
        strings_addf(&finding->evidence, "it is in %.200s", own);
    if (usual)
        strings_addf(&finding->evidence, "%s are in %.200s", own ? "the others" : "they", usual);
    strings_add(&finding->evidence,
                "most ranks' main threads did not wake in 4 s, and next to nothing was sent");
}

static void note_stacks(struct triage *triage, struct model *model, const struct job *job)
{
    struct ids odd = {0};
    const char *usual = majority_of(model, job, "stack", &odd);
    struct buffer text = {0};
    if (usual)
        strings_addf(&model->notes, "job %s: most ranks are in %.200s", job->name, usual);
    for (int i = 0; i < MIN(odd.count, 3); i++)
        strings_addf(&model->notes, "rank %d is in %.200s", odd.items[i],
                     rank_fact(model, job, odd.items[i], "stack"));
    for (int r = 0; r < job->rank_count; r++) {
        if (rank_fact(model, job, r, "no stack")) {
            buffer_clear(&text);
            buffer_printf(&text, "Python stacks: %s", rank_fact(model, job, r, "no stack"));
            strings_add_once(&triage->beyond_sight, text.data);
        }
    }
    buffer_free(&text);
    ids_free(&odd);
}

static struct finding *hang_of(const struct model *model, const struct job *job)
{
    for (int i = 0; i < model->findings.count; i++)
        if (model->findings.items[i].kind == FINDING_HANG &&
            model->findings.items[i].job_id == job->id)
            return &model->findings.items[i];
    return NULL;
}

void triage_examine_job(struct triage *triage, struct model *model, const struct job *job)
{
    note_stacks(triage, model, job);
    struct finding *known = hang_of(model, job);
    for (int i = 0; known && i < MIN(known->ranks.count, 2); i++) {
        int rank = known->ranks.items[i];
        const char *place = rank >= job->rank_count ? NULL : rank_fact(model, job, rank, "stack");
        place =
            place || rank >= job->rank_count ? place : rank_fact(model, job, rank, "blocked in");
        if (place)
            strings_addf(&known->evidence, "rank %d is in %.200s", rank, place);
    }
    if ((known && known->ranks.count) || find_broken(model, job, PROCESS_GONE) ||
        find_broken(model, job, PROCESS_STOPPED) || find_absent(model, job))
        return;
    if (!known && stands_still(model, job))
        explain_standstill(model, job);
}
