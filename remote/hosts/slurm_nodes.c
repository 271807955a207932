/* A Slurm job's nodes, from squeue, or from sacct once the controller has forgotten the job. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/hosts/roster.h"
#include "remote/system/subprocess.h"

struct strings slurm_command(const char *program)
{
    static const char *const steering[] = {"SLURM_", "SRUN_", "SQUEUE_", "SACCT_"};
    struct strings command = {0};
    strings_add(&command, "env");
    for (char **variable = environ; *variable; variable++) {
        if (text_starts_with(*variable, "SLURM_CONF") || text_starts_with(*variable, "SLURM_JWT="))
            continue;
        for (size_t i = 0; i < COUNT_OF(steering); i++)
            if (text_starts_with(*variable, steering[i]))
                strings_addf(&command, "-u%.*s", (int)strcspn(*variable, "="), *variable);
    }
    strings_add(&command, program);
    return command;
}

/* Gives lines of "ID|STATE|NODES|ID IN ITS FAMILY|NAME", and frees the command. */
static struct strings ask(struct strings *command, int64_t timeout, struct buffer *errors)
{
    struct strings lines = {0};
    struct buffer output = {0};
    if (subprocess_capture(command, clock_now() + timeout, &output, errors) == 0)
        for (char *rest = output.data, *line; (line = strsep(&rest, "\n"));)
            if (strchr(line, '|'))
                strings_add(&lines, line);
    buffer_free(&output);
    strings_free(command);
    return lines;
}

static struct strings list_jobs(const struct roster *roster, int64_t timeout, struct buffer *errors)
{
    const char *job = roster->slurm_job;
    bool own = strcmp(job, "me") == 0;
    struct strings command = slurm_command("squeue");
    strings_add_option(&command, "--clusters", roster->slurm_clusters);
    strings_add_words(&command, "--noheader --all --format=%A|%T|%N|%i|%j");
    strings_add(&command, own ? "--states=running" : "--states=all");
    if (own)
        strings_addf(&command, "--user=%u", getuid());
    else
        strings_addf(&command, "--jobs=%s", job);
    struct strings jobs = ask(&command, timeout, errors);
    if (jobs.count || own || (errors->length && !strstr(errors->data, "Invalid job id")))
        return jobs;
    buffer_clear(errors);
    struct buffer ignored = {0}; /* many sites keep no accounts */
    command = slurm_command("sacct");
    strings_add_option(&command, "--clusters", roster->slurm_clusters);
    strings_add_words(&command, "-nXP --format=JobIDRaw,State,NodeList,JobID,JobName");
    strings_addf(&command, "--jobs=%s", job);
    jobs = ask(&command, timeout, &ignored);
    buffer_free(&ignored);
    return jobs;
}

/* Gives "" for a program that fails. The caller frees it. */
static struct buffer ask_scontrol(const char *words, const char *job, int64_t timeout)
{
    struct strings command = slurm_command("scontrol");
    struct buffer output = {0}, errors = {0};
    strings_add_words(&command, words);
    if (job)
        strings_add(&command, job);
    subprocess_capture(&command, clock_now() + timeout, &output, &errors);
    strings_free(&command);
    buffer_free(&errors);
    return output;
}

/* The job that we run in is this cluster's, whatever the variable says. */
static const char *other_clusters(const struct roster_settings *settings)
{
    const char *wanted = getenv("SLURM_CLUSTERS");
    if (!settings->slurm_job || !wanted || !*wanted)
        return NULL;
    struct buffer said = ask_scontrol("show config", NULL, settings->timeout);
    const char *line = strstr(buffer_text(&said), "\nClusterName ");
    char own[256] = "";
    bool is_own =
        line && sscanf(line, " ClusterName = %255s", own) == 1 && strcmp(own, wanted) == 0;
    buffer_free(&said);
    return is_own ? NULL : wanted;
}

/* Before 22.05 an overlapping step keeps its CPUs, and the job's next step would wait for it. */
static bool steps_can_share(int64_t timeout)
{
    struct buffer said = ask_scontrol("--version", NULL, timeout);
    const char *version = strchr(buffer_text(&said), ' ');
    bool can = version && strtol(version, NULL, 10) >= 22;
    buffer_free(&said);
    return can;
}

/*
 * A step inherits --gpus-per-task, and so would see one task's devices. It asks instead for the
 * least that a node has, from lines that end as "GRES=gpu:a100:8(IDX:0-7)".
 */
static void find_step_gres(struct roster *roster, int64_t timeout)
{
    struct buffer said = ask_scontrol("--details show job", roster->slurm_job, timeout);
    const char *text = buffer_text(&said), *per_task = strstr(text, "TresPerTask=");
    bool inherits = per_task && memmem(per_task, strcspn(per_task, " \n"), "gres", 4);
    long least = LONG_MAX;
    for (const char *at = text; inherits && (at = strstr(at, " GRES="));) {
        at += strlen(" GRES=");
        const char *colon = memrchr(at, ':', strcspn(at, "(,\n"));
        long count = colon ? strtol(colon + 1, NULL, 10) : 0;
        if (count > 0 && count < least)
            snprintf(roster->step_gres, sizeof roster->step_gres, "%.*s:%ld",
                     (int)MIN(strcspn(at, ":"), 20), at, least = count);
    }
    buffer_free(&said);
}

/* A step lies in one component of a heterogeneous job, so SSH reaches the others. */
static void add_other_components(struct roster *roster, struct strings *jobs, int chosen)
{
    for (int i = 0; i < jobs->count; i++) {
        char *copy = duplicate_text(jobs->items[i]), *rest = copy, *fields[4];
        for (size_t k = 0; k < COUNT_OF(fields); k++)
            fields[k] = strsep(&rest, "|");
        if (i != chosen && fields[3] && text_starts_with(fields[3], roster->slurm_job) &&
            fields[3][strlen(roster->slurm_job)] == '+' && *fields[2] && !strchr(fields[2], ' '))
            hostlist_add(&roster->hosts, fields[2], &roster->error);
        free(copy);
    }
}

static const char *ending_in(const char *state)
{
    static const char *const endings[] = {"COMPLETED", "FAILED",        "CANCELLED",
                                          "TIMEOUT",   "OUT_OF_MEMORY", "NODE_FAIL",
                                          "PREEMPTED", "DEADLINE",      "BOOT_FAIL"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_starts_with(state, endings[i]))
            return endings[i];
    return NULL;
}

static void take_job(struct roster *roster, char *line, bool follow)
{
    const char *id = strsep(&line, "|"), *state = strsep(&line, "|"), *nodes = strsep(&line, "|");
    snprintf(roster->slurm_job, sizeof roster->slurm_job, "%s", id);
    const char *in_family = strsep(&line, "|");
    roster->is_heterogeneous = in_family && text_ends_with(in_family, "+0");
    roster->slurm_ending = ending_in(state);
    bool is_waiting = text_starts_with(state, "PENDING") || text_starts_with(state, "REQUEUE");
    bool has_nodes = nodes && *nodes && !strchr(nodes, ' ') && !is_waiting;
    if (has_nodes)
        hostlist_add(&roster->hosts, nodes, &roster->error);
    if (!has_nodes && !follow)
        buffer_printf(&roster->error, "Slurm job %s is %s and has no nodes%s", id, state,
                      is_waiting ? ": add --follow to wait for them" : "");
    else if (strcmp(state, "RUNNING") != 0)
        buffer_printf(&roster->gap, "Slurm job %s is %s", id, state);
}

static void offer_choice(struct roster *roster, struct strings *jobs)
{
    struct strings choices = {0};
    for (int i = 0; i < jobs->count; i++)
        strings_addf(&choices, "%.*s (%.40s)", (int)strcspn(jobs->items[i], "|"), jobs->items[i],
                     strrchr(jobs->items[i], '|') + 1);
    buffer_printf(&roster->error, "--slurm %s could be ", roster->slurm_job);
    strings_describe(&roster->error, &choices);
    buffer_printf(&roster->error, ": give one job's id%s",
                  roster->slurm_clusters ? ", and one cluster in SLURM_CLUSTERS" : "");
    strings_free(&choices);
}

/* An array's or a heterogeneous job's id also lists the others that belong to it. */
static int chosen_job(const struct roster *roster, const struct strings *jobs)
{
    const char *id = roster->slurm_job;
    int chosen = jobs->count == 1 ? 0 : -1, matches = 0;
    for (int i = 0; i < jobs->count; i++) {
        if (text_starts_with(jobs->items[i], id) && jobs->items[i][strlen(id)] == '|') {
            chosen = matches++ ? chosen : i;
        }
    }
    return matches > 1 && roster->slurm_clusters ? -1 : chosen;
}

void slurm_find_nodes(struct roster *roster, const struct roster_settings *settings)
{
    struct buffer errors = {0};
    roster->slurm_clusters = other_clusters(settings);
    struct strings jobs = list_jobs(roster, settings->timeout, &errors);
    const char *allocation = settings->slurm_job ? NULL : getenv("SLURM_JOB_NODELIST");
    int chosen = chosen_job(roster, &jobs);
    if (chosen >= 0) {
        add_other_components(roster, &jobs, chosen);
        roster_end_named(roster, settings);
        take_job(roster, jobs.items[chosen], settings->follow);
        roster->may_step = !roster->slurm_clusters && steps_can_share(settings->timeout);
        if (roster->may_step && !roster->gap.length)
            find_step_gres(roster, settings->timeout);
    } else if (jobs.count)
        offer_choice(roster, &jobs);
    else if (allocation) /* inside a container, which has none of Slurm's programs */
        hostlist_add(&roster->hosts, allocation, &roster->error);
    else if (errors.length)
        buffer_printf(&roster->error, "cannot ask Slurm for the job's nodes%s: %s",
                      roster->slurm_clusters ? " in the cluster that SLURM_CLUSTERS names" : "",
                      last_line(&errors));
    else if (strcmp(roster->slurm_job, "me") == 0)
        buffer_printf(&roster->error, "you have no running Slurm job: see squeue --me");
    else
        buffer_printf(&roster->error, "Slurm knows no job %s: see squeue, or name the hosts",
                      roster->slurm_job);
    strings_free(&jobs);
    buffer_free(&errors);
}

/* sacct knows the files since 24.05. Before, only the folder of the default one. */
static void find_recorded_output(const struct roster *roster, struct strings *paths)
{
    static const char *const questions[] = {"-nXP --expand-patterns --format=WorkDir,StdOut,StdErr",
                                            "-nXP --format=WorkDir,JobID"};
    for (size_t i = 0; !paths->count && i < COUNT_OF(questions); i++) {
        struct strings command = slurm_command("sacct");
        struct buffer ignored = {0};
        strings_add_option(&command, "--clusters", roster->slurm_clusters);
        strings_add_words(&command, questions[i]);
        strings_addf(&command, "--jobs=%s", roster->slurm_job);
        struct strings lines = ask(&command, SECOND, &ignored);
        char *rest = lines.count ? lines.items[lines.count - 1] : NULL,
             *folder = strsep(&rest, "|");
        for (const char *name; paths->count < 2 && (name = strsep(&rest, "|"));) {
            struct buffer path = {0};
            buffer_printf(&path,
                          i              ? "%s/slurm-%s.out"
                          : *name == '/' ? "%.0s%s"
                                         : "%s/%s",
                          folder, name);
            if (*name && *path.data == '/' && !text_starts_with(path.data, "/dev/"))
                strings_add_once(paths, path.data);
            buffer_free(&path);
        }
        strings_free(&lines);
        buffer_free(&ignored);
    }
}

void slurm_find_output(const struct roster *roster, struct strings *paths)
{
    struct buffer words = {0};
    if (roster->slurm_clusters)
        buffer_printf(&words, "--clusters=%s ", roster->slurm_clusters);
    buffer_printf(&words, "show job");
    struct buffer output = ask_scontrol(words.data, roster->slurm_job, 2 * SECOND);
    buffer_free(&words);
    for (char *rest = output.data, *line; (line = strsep(&rest, "\n"));) {
        line = text_trim(line);
        if ((text_starts_with(line, "StdOut=/") || text_starts_with(line, "StdErr=/")) &&
            !strstr(line, "=/dev/") && paths->count < 2)
            strings_add_once(paths, strchr(line, '/'));
    }
    if (roster->slurm_ending && !output.length)
        find_recorded_output(roster, paths);
    buffer_free(&output);
}
