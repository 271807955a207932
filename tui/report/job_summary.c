#include "tui/report/job_summary.h"

#include <sys/wait.h>

#include "probes/common/memory.h"
#include "tui/report/json.h"
#include "tui/words/wording.h"

enum { MOST_ENTRIES = 1000, MOST_LISTED = 20 };

static struct job_summary_entry *entry_for(struct job_summary *summary,
                                           const struct finding *finding)
{
    for (int i = 0; i < summary->count; i++)
        if (finding_same_cause(&summary->entries[i].finding, finding))
            return &summary->entries[i];
    if (summary->count == MOST_ENTRIES)
        return NULL;
    PUSH(summary->entries, summary->count,
         (struct job_summary_entry){.finding = finding_copy(finding), .lost = NAN});
    return &summary->entries[summary->count - 1];
}

/* What could not be seen is taken from when most ranks gave timings, not from the job's end. */
static void note_scope(struct job_summary *summary, const struct model *model)
{
    int ranks = 0;
    bool is_moving = false;
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        for (int c = 0; c < job->channel_count; c++)
            is_moving |= job->channels[c]->window.end == model->now;
        for (int r = 0; job->channel_count && r < job->rank_count; r++)
            ranks += job->ranks[r].host >= 0 && job->ranks[r].state < PROCESS_CLOSED;
    }
    if (ranks < summary->ranks || (ranks && !is_moving))
        return;
    summary->ranks = ranks;
    summary->hosts = model_count_hosts(model);
    strings_free(&summary->unseen);
    summary->unseen = diagnosis_unseen(model);
    strings_free(&summary->notes);
    summary->notes = diagnosis_notes(model);
}

void job_summary_note(struct job_summary *summary, const struct model *model)
{
    summary->began = summary->began ? summary->began : model->now;
    for (const struct finding *own = model->diagnosis->findings.items;
         own && own < model->diagnosis->findings.items + model->diagnosis->findings.count; own++) {
        struct job_summary_entry *entry = entry_for(summary, own);
        if (!entry)
            continue;
        int64_t until = own->until ? MIN(own->until, model->now) : model->now;
        int64_t span = MAX(until - MAX(MAX(entry->counted_until, summary->began), own->since), 0);
        entry->counted_until = MAX(entry->counted_until, until);
        entry->slow += span;
        if (entry->noted_at != summary->now)
            entry->lost_earlier = fmax(entry->lost, 0);
        entry->noted_at = model->now;
        entry->lost = isnan(own->lost) ? entry->lost : entry->lost_earlier + own->lost;
        if (!(own->share <= entry->finding.share)) {
            int64_t since = entry->finding.since;
            finding_free(&entry->finding);
            entry->finding = finding_copy(own);
            entry->finding.since = since;
        }
        entry->finding.until = until;
        entry->finding.lost = entry->lost;
    }
    summary->now = model->now;
    note_scope(summary, model);
}

static int costliest_first(const void *left, const void *right)
{
    const struct job_summary_entry *a = left, *b = right;
    double first = fmax(a->lost, 0), second = fmax(b->lost, 0);
    return first != second ? (first < second) - (first > second)
                           : (a->slow < b->slow) - (a->slow > b->slow);
}

static double seconds(double time)
{
    return round(time / SECOND * 10) / 10;
}

static double lost_time(const struct model *model)
{
    double lost = 0;
    for (int i = 0; i < model->life_count; i++)
        lost +=
            fmax(model->lives[i]->account.lost_share, 0) * life_seconds(model->lives[i]) * SECOND;
    return lost;
}

static void add_pauses(cJSON *root, const struct model *model)
{
    const struct findings *events = &model->diagnosis->events;
    cJSON *array = cJSON_AddArrayToObject(root, "events");
    for (int i = 0; i < events->count; i++)
        if (events->items[i].kind == FINDING_PAUSE)
            json_describe_finding(json_add_item(array), model, &events->items[i], true);
}

static void write_json(struct buffer *out, const struct job_summary *summary,
                       const struct model *model, bool has_ended)
{
    cJSON *root = json_start(summary->now);
    json_add_text(root, "status",
                  report_status_name(summary->count          ? STATUS_FINDINGS
                                     : summary->unseen.count ? STATUS_INCOMPLETE
                                                             : STATUS_OK));
    cJSON_AddBoolToObject(root, "ended", has_ended);
    json_add_known(root, "seconds", seconds((double)(summary->now - summary->began)));
    json_add_known(root, "lost_seconds", summary->ranks ? seconds(lost_time(model)) : NAN);
    json_add_jobs(root, model);
    cJSON *findings = cJSON_AddArrayToObject(root, "findings");
    for (int i = 0; i < summary->count; i++) {
        cJSON *object = json_add_item(findings);
        json_describe_finding(object, model, &summary->entries[i].finding, true);
        json_add_known(object, "slow_seconds", seconds((double)summary->entries[i].slow));
        json_add_known(object, "lost_seconds", seconds(summary->entries[i].lost));
    }
    add_pauses(root, model);
    json_add_strings(root, "unseen", &summary->unseen);
    json_add_strings(root, "notes", &summary->notes);
    json_finish(out, root);
}

static void write_entry(struct buffer *out, const struct job_summary_entry *entry)
{
    const struct finding *finding = &entry->finding;
    buffer_printf(out, "\n%-10s  for %s", finding_label(finding).text,
                  phrase_time((double)entry->slow).text);
    if (finding->since)
        buffer_printf(out, " from %s", clock_phrase(finding->since, "%T").text);
    if (!isnan(entry->lost))
        buffer_printf(out, ", which cost %s", phrase_time(entry->lost).text);
    buffer_printf(out, "\n            at its worst: %s\n", finding->summary);
    for (int i = finding_first_evidence(finding); i < MIN(finding->evidence.count, 3); i++)
        buffer_printf(out, "            %s\n", finding->evidence.items[i]);
}

static void note_status(struct job_summary *summary)
{
    for (int i = 0; i < summary->count; i++)
        if (summary->entries[i].finding.kind == FINDING_FAILURE)
            return;
    if (WIFSIGNALED(summary->status))
        strings_addf(&summary->unseen, "the command was ended by signal %d",
                     WTERMSIG(summary->status));
    else if (summary->status)
        strings_addf(&summary->unseen,
                     "the command exited with code %d, and no rank was seen to fail: give its "
                     "output to ranktop analyze",
                     WEXITSTATUS(summary->status));
}

void job_summary_write(struct buffer *out, struct job_summary *summary, const struct model *model,
                       bool as_json, bool has_ended)
{
    if (!summary->ranks)
        strings_add_once(
            &summary->unseen,
            "no rank gave timings: the job was too short, or is of a kind that is not timed");
    note_status(summary);
    if (summary->count)
        qsort(summary->entries, (size_t)summary->count, sizeof *summary->entries, costliest_first);
    if (as_json) {
        write_json(out, summary, model, has_ended);
        return;
    }
    double ran = (double)(summary->now - summary->began);
    buffer_printf(out, "%s  %s for %s  %d ranks  %d host%s  %s\n",
                  summary->count          ? "FINDINGS"
                  : summary->unseen.count ? "INCOMPLETE: no findings"
                                          : "HEALTHY: no findings",
                  has_ended ? "the job ran" : "the job has run", phrase_time(ran).text,
                  summary->ranks, summary->hosts, summary->hosts == 1 ? "" : "s",
                  clock_phrase(summary->now, "%F %T UTC").text);
    double lost = lost_time(model);
    if (lost > 0 && summary->count)
        buffer_printf(out, "They cost %s, or %.0f%% of that time.\n", phrase_time(lost).text,
                      100 * lost / ran);
    for (int i = 0; i < MIN(summary->count, MOST_LISTED); i++)
        write_entry(out, &summary->entries[i]);
    if (summary->count > MOST_LISTED)
        buffer_printf(out, "\n(%d more: see --format json)\n", summary->count - MOST_LISTED);
    report_jobs(out, model);
    report_list(out, "Could not be seen", &summary->unseen);
    report_list(out, "Notes", &summary->notes);
    for (int i = 0; i < model->life_count; i++)
        report_goodput(out, model->lives[i]);
}

void job_summary_free(struct job_summary *summary)
{
    for (int i = 0; i < summary->count; i++)
        finding_free(&summary->entries[i].finding);
    free(summary->entries);
    strings_free(&summary->unseen);
    strings_free(&summary->notes);
}
