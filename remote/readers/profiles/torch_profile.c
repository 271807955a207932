/* The Ascend PyTorch profiler's folders, one for each rank. Its MB are 10^6 bytes. */
#include <ctype.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/intake/profile.h"
#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/input/table.h"
#include "remote/readers/profiles/profiles.h"

/* A smaller transfer shows latency, not bandwidth. */
static const double LEAST_MEGABYTES = 1;

#define EACH_IN(item, parent)                                                           \
    for (const cJSON *(item) = cJSON_IsObject(parent) ? (parent)->child : NULL; (item); \
         (item) = (item)->next)

struct rank_reader {
    struct profile *profile;
    struct model *model;
    struct buffer *error;
    const char *folder;
    int rank;
    struct ids groups; /* those that it is in */
};

static bool open_beside(struct input *input, struct buffer *path, const struct rank_reader *reader,
                        const char *name)
{
    buffer_printf(path, "%s/%s", reader->folder, name);
    *input = (struct input){.name = path->data, .error = reader->error};
    bool exists = access(path->data, F_OK) == 0;
    if (exists)
        lines_open(&input->lines, path->data);
    return exists;
}

static cJSON *json_beside(const struct rank_reader *reader, const char *name)
{
    struct buffer path = {0};
    struct input input;
    cJSON *root = NULL;
    if (open_beside(&input, &path, reader, name)) {
        root = json_of_input(&input);
        lines_close(&input.lines);
    }
    buffer_free(&path);
    return root;
}

/* NaN unless it is there and could be a time or a size. */
static double number_of(const cJSON *object, const char *name)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, name);
    double number =
        cJSON_IsString(item) ? strtod(item->valuestring, NULL) : cJSON_GetNumberValue(item);
    return number >= 0 && number < (strstr(name, "Timestamp") ? 1e17 : 1e9) ? number : NAN;
}

static int rank_of(const char *folder)
{
    struct buffer pattern = {0};
    glob_t found = {0};
    for (const char *at = folder; *at; at++)
        buffer_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buffer_printf(&pattern, "/../profiler_info_*.json");
    const char *number =
        glob(pattern.data, 0, NULL, &found) == 0 ? strrchr(found.gl_pathv[0], '_') + 1 : NULL;
    for (const char *at = folder; !found.gl_pathc && (at = strstr(at, "rank")); at++)
        number = at + 4 + (at[4] == '_' || at[4] == '-');
    long rank = number && isdigit((unsigned char)*number) ? strtol(number, NULL, 10) : -1;
    globfree(&found);
    buffer_free(&pattern);
    return rank < LIMIT_RANKS ? (int)rank : -1;
}

static uint64_t group_hash(const char *name)
{
    uint32_t high = 0, low = 0;
    for (; *name; name++) {
        high = 29 * high + (uint8_t)*name;
        low = 131 * low + (uint8_t)*name;
    }
    return (uint64_t)high << 32 | low;
}

static int add_group(struct profile *profile, struct profiled_group group)
{
    for (int i = 0; i < profile->group_count; i++) {
        const struct profiled_group *other = &profile->groups[i];
        if (other->hash == group.hash && other->is_listed == group.is_listed &&
            (!group.is_listed ||
             (other->size == group.size &&
              memcmp(other->ranks, group.ranks, (size_t)group.size * sizeof(int)) == 0))) {
            free(group.ranks);
            return i;
        }
    }
    PUSH(profile->groups, profile->group_count, group);
    return profile->group_count - 1;
}

static void read_groups(struct rank_reader *reader, const cJSON *metadata)
{
    EACH_IN(entry, cJSON_GetObjectItemCaseSensitive(metadata, "parallel_group_info"))
    {
        struct profiled_group group = {.hash = group_hash(entry->string), .is_listed = true};
        const cJSON *ranks = cJSON_GetObjectItemCaseSensitive(entry, "global_ranks");
        struct ids seen = {0};
        text_copy(group.name, sizeof group.name,
                  *json_text(entry, "group_name") ? json_text(entry, "group_name") : entry->string);
        for (const cJSON *rank = ranks ? ranks->child : NULL; rank; rank = rank->next) {
            group.is_listed &= cJSON_IsNumber(rank) && rank->valueint >= 0 &&
                               rank->valueint < LIMIT_RANKS && !ids_contain(&seen, rank->valueint);
            ids_add(&seen, rank->valueint);
            PUSH(group.ranks, group.size, rank->valueint);
        }
        if (group.is_listed && group.size)
            ids_add(&reader->groups, add_group(reader->profile, group));
        else
            free(group.ranks);
        ids_free(&seen);
    }
}

/* The group of a key such as "hcom_allReduce__612_4_1@5862276093215481612". */
static int group_of(struct rank_reader *reader, const char *key)
{
    struct profiled_group unlisted = {
        .hash = strchr(key, '@') ? strtoull(strchr(key, '@') + 1, NULL, 10) : 0};
    for (int i = 0; i < reader->groups.count; i++)
        if (reader->profile->groups[reader->groups.items[i]].hash == unlisted.hash)
            return reader->groups.items[i];
    snprintf(unlisted.name, sizeof unlisted.name, "group %llu", (unsigned long long)unlisted.hash);
    int at = add_group(reader->profile, unlisted);
    PUSH(reader->profile->groups[at].ranks, reader->profile->groups[at].size, reader->rank);
    ids_add(&reader->groups, at);
    return at;
}

static struct profiled_time *time_for(struct profile *profile, int first,
                                      struct profiled_time wanted)
{
    for (int i = first; i < profile->time_count; i++)
        if (profile->times[i].group == wanted.group)
            return &profile->times[i];
    PUSH(profile->times, profile->time_count, wanted);
    return &profile->times[profile->time_count - 1];
}

static void read_step(struct rank_reader *reader, const cJSON *step, struct metric_set *own)
{
    struct profile *profile = reader->profile;
    struct profiled_time all = {
        .step =
            (int)(strtol(step->string + strcspn(step->string, "0123456789"), NULL, 10) % INT32_MAX),
        .group = -1,
        .rank = reader->rank};
    double start = NAN, end = NAN, waited = 0;
    int first = profile->time_count;
    EACH_IN(kind, step)
    {
        EACH_IN(operation, kind)
        {
            const cJSON *times =
                cJSON_GetObjectItemCaseSensitive(operation, "Communication Time Info");
            double inside = MILLISECOND * number_of(times, "Elapse Time(ms)"),
                   began = MICROSECOND * number_of(times, "Start Timestamp(us)"),
                   wait = number_of(times, "Wait Time(ms)");
            const struct measure *longest = measure_find(own, "longest_wait_ms");
            if (text_starts_with(operation->string, "Total") || isnan(inside))
                continue;
            all.inside += inside;
            waited += wait;
            start = fmin(start, began);
            end = fmax(end, began + inside);
            if (own && wait > (longest ? longest->value : 0)) {
                measure_set(own, "longest_wait_ms", wait);
                snprintf(own->note, sizeof own->note, "its longest wait was in %.*s",
                         (int)strcspn(operation->string, "@"), operation->string);
                text_copy(own->note, sizeof own->note, own->note);
            }
            if (strcmp(kind->string, "collective") != 0)
                continue;
            struct profiled_time *time =
                time_for(profile, first,
                         (struct profiled_time){.step = all.step,
                                                .group = group_of(reader, operation->string),
                                                .rank = all.rank});
            time->inside += inside;
            time->operations +=
                hash_bytes(HASH_START, operation->string, strlen(operation->string));
        }
    }
    all.span = fmin(fmax(end - start, all.inside), 1e18);
    PUSH(profile->times, profile->time_count, all);
    measure_average(own, "communication_ms_per_step", all.inside / MILLISECOND);
    measure_average(own, "wait_ms_per_step", waited);
}

/* A step is longer than from its first operation to its last. */
static void read_step_lengths(const struct rank_reader *reader, int first)
{
    struct buffer path = {0};
    struct input input;
    struct fields cells = {0};
    int step_column = -1, stage_column = -1, bubble_column = -1;
    bool exists = open_beside(&input, &path, reader, "step_trace_time.csv");
    for (char *line; exists && (line = input_line(&input));) {
        double step = NAN, span = 0, part;
        table_split(&cells, line, ',');
        for (int i = 0; i < cells.count; i++) {
            step_column = strcmp(cells.items[i], "Step") == 0 ? i : step_column;
            stage_column = strcmp(cells.items[i], "Stage") == 0 ? i : stage_column;
            bubble_column = strcmp(cells.items[i], "Bubble") == 0 ? i : bubble_column;
            table_number(cells.items[i], '.', i == step_column ? &step : &part);
            span += i != step_column && (i == stage_column || i == bubble_column)
                        ? part * MICROSECOND
                        : 0;
        }
        for (struct profiled_time *time = reader->profile->times + first;
             time < reader->profile->times + reader->profile->time_count; time++)
            if (time->step == step && span < 1e18)
                time->span = fmax(time->span, span);
    }
    if (exists)
        lines_close(&input.lines);
    free(cells.items);
    buffer_free(&path);
}

static void read_flows(struct rank_reader *reader, const char *kind, const cJSON *operation)
{
    const char *key = operation->string;
    /* Newer files give a total and some examples of each type, and older ones every operation. */
    if (text_starts_with(key, "Total") || strstr(key, "-top") || strstr(key, "-middle") ||
        strstr(key, "-bottom"))
        return;
    int at = group_of(reader, key);
    const struct profiled_group *group = &reader->profile->groups[at];
    EACH_IN(link, operation)
    {
        char *dash;
        long from = strtol(link->string, &dash, 10),
             to = *dash == '-' ? strtol(dash + 1, NULL, 10) : -1;
        struct profiled_flow flow = {.bytes = 1e6 * number_of(link, "Transit Size(MB)"),
                                     .nanoseconds =
                                         MILLISECOND * number_of(link, "Transit Time(ms)")};
        if (from == to || MIN(from, to) < 0 ||
            MAX(from, to) >= (group->is_listed ? group->size : LIMIT_RANKS) ||
            !(flow.bytes >= 1e6 * LEAST_MEGABYTES && flow.nanoseconds >= 1))
            continue;
        flow.from = group->is_listed ? group->ranks[from] : (int)from;
        flow.to = group->is_listed ? group->ranks[to] : (int)to;
        snprintf(flow.channel, sizeof flow.channel, "%.12s %.12s",
                 json_text(link, "Transport Type"), kind);
        reader->profile->has_local_ranks |= !group->is_listed;
        PUSH(reader->profile->flows, reader->profile->flow_count, flow);
    }
}

static void read_rank(struct rank_reader *reader)
{
    char subject[32];
    int first = reader->profile->time_count;
    snprintf(subject, sizeof subject, "rank %d", reader->rank);
    cJSON *root = json_beside(reader, "../profiler_metadata.json");
    read_groups(reader, root);
    cJSON_Delete(root);
    root = json_beside(reader, "communication.json");
    EACH_IN(step, root)
    read_step(reader, step, metric_set_for(reader->model, "", subject));
    cJSON_Delete(root);
    if (reader->profile->time_count > first)
        read_step_lengths(reader, first);
    root = json_beside(reader, "communication_matrix.json");
    EACH_IN(step, root)
    EACH_IN(kind, step)
    EACH_IN(operation, kind)
    read_flows(reader, kind->string, operation);
    cJSON_Delete(root);
    ids_free(&reader->groups);
}

void read_torch_profile(struct model *model, const char *name, const struct strings *folders,
                        struct buffer *error)
{
    struct profile profile = {0};
    struct ids seen = {0};
    for (int i = 0; i < folders->count && !error->length; i++) {
        struct rank_reader reader = {
            &profile, model, error, folders->items[i], rank_of(folders->items[i]), {0}};
        reader.rank = reader.rank < 0 && folders->count == 1 ? 0 : reader.rank;
        if (reader.rank < 0)
            buffer_printf(
                error, "%s has no rank: profiler_info_RANK.json should be in the folder above it",
                reader.folder);
        else if (ids_contain(&seen, reader.rank))
            buffer_printf(error, "%s is a second profile of rank %d: give a folder with one run",
                          reader.folder, reader.rank);
        else
            read_rank(&reader);
        ids_add(&seen, reader.rank);
    }
    ids_free(&seen);
    intake_profile(&profile, model, input_job(&(struct input){.name = name}), engine_run);
}
