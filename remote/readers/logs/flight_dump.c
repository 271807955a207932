#include "remote/readers/logs/flight_dump.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"
#include "remote/readers/input/json_text.h"
#include "remote/readers/input/pickle.h"
#include "remote/system/subprocess.h"

enum { MOST_GROUPS = 256, LARGEST_DUMP = 64 << 20 };

bool is_flight_dump(const cJSON *root)
{
    return cJSON_HasObjectItem(root, "version") &&
           (cJSON_HasObjectItem(root, "entries") || cJSON_HasObjectItem(root, "pg_status"));
}

static int rank_in_name(const char *name)
{
    const char *start = basename(name), *at = start + strlen(start);
    while (at > start && !isdigit((unsigned char)at[-1]))
        at--;
    const char *end = at;
    while (at > start && isdigit((unsigned char)at[-1]))
        at--;
    return at < end && end - at < 7 && strtol(at, NULL, 10) < LIMIT_RANKS
               ? (int)strtol(at, NULL, 10)
               : -1;
}

struct group_progress {
    char group[40], operation[40]; /* the first that it has not finished; may be empty */
    double entered, finished;
};

/* With NCCL an entry's state says when it is complete. With Gloo only its retirement does. */
static void take_entry(struct group_progress *standing, const cJSON *entry)
{
    int number = json_index(
        entry, cJSON_HasObjectItem(entry, "collective_seq_id") ? "collective_seq_id" : "seq_id");
    const char *name = json_text(entry, "profiling_name"), *colon = strchr(name, ':');
    bool is_done =
        strcmp(json_text(entry, "state"), "completed") == 0 ||
        (!text_starts_with(name, "nccl") && cJSON_IsTrue(cJSON_GetObjectItem(entry, "retired")));
    if (number < 0)
        return;
    standing->entered = fmax(standing->entered, number);
    if (is_done) {
        standing->finished = fmax(standing->finished, number);
        *standing->operation = '\0';
    } else if (!*standing->operation) {
        standing->finished = number - 1;
        text_copy(standing->operation, sizeof standing->operation,
                  colon   ? colon + 1
                  : *name ? name
                          : "a collective");
    }
}

static int size_of_job(const cJSON *root)
{
    const cJSON *groups = cJSON_GetObjectItem(root, "pg_config");
    int size = 0;
    for (const cJSON *group = groups ? groups->child : NULL; group; group = group->next) {
        const char *ranks = json_text(group, "ranks");
        size = MAX(size, *json_text(group, "name") ? rank_in_name(ranks) + 1 : 0);
    }
    return size;
}

void read_flight_dump(struct input *input, const cJSON *root)
{
    struct testimony *said = &input->log->dumps;
    int rank = rank_in_name(input->name), count = 0;
    if (rank < 0) {
        input_fail(
            input, 0,
            "a dump does not say which rank wrote it: end its name with the rank, as in trace_3");
        return;
    }
    struct group_progress standings[MOST_GROUPS];
    const cJSON *entries = cJSON_GetObjectItem(root, "entries");
    for (const cJSON *entry = entries ? entries->child : NULL; entry; entry = entry->next) {
        const char *group = cJSON_GetStringValue(
            cJSON_GetArrayItem(cJSON_GetObjectItem(entry, "process_group"), 0));
        struct group_progress own = {.entered = NAN, .finished = NAN};
        text_copy(own.group, sizeof own.group, group ? group : "0");
        int at = 0;
        while (at < count && strcmp(standings[at].group, own.group) != 0)
            at++;
        if (at == MOST_GROUPS || cJSON_IsTrue(cJSON_GetObjectItem(entry, "is_p2p")))
            continue;
        if (at == count)
            standings[count++] = own;
        take_entry(&standings[at], entry);
    }
    for (const struct group_progress *own = standings; own < standings + count; own++)
        if (!isnan(own->entered))
            testimony_add(said, (struct standing){.rank = rank,
                                                  .awaited = -1,
                                                  .group = duplicate_text(own->group),
                                                  .operation = *own->operation
                                                                   ? duplicate_text(own->operation)
                                                                   : NULL,
                                                  .entered = own->entered,
                                                  .sequence = own->finished + 1,
                                                  .is_waiting = !(own->finished >= own->entered)});
    said->size = MAX(said->size, size_of_job(root));
    text_copy(said->source, sizeof said->source, "the flight recorder");
    input->log->is_read = true;
    input->log->is_settled = false;
}

void read_dump_bytes(struct input *input, const struct buffer *bytes)
{
    struct cursor all = cursor_over(bytes->data, bytes->length);
    const char *problem = NULL;
    cJSON *root = is_pickle(all) ? pickle_read(all, "frames", &problem)
                                 : json_of_text(input, buffer_text(bytes));
    if (is_flight_dump(root))
        read_flight_dump(input, root);
    else
        input_fail(input, 0, "%s",
                   problem ? problem : "it is no dump of PyTorch's flight recorder");
    cJSON_Delete(root);
}

bool read_pickled_dump(struct input *input, const char *path)
{
    struct stat status;
    char start[3];
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_ours = fd >= 0 && pread(fd, start, sizeof start, 0) == sizeof start &&
                   is_pickle(cursor_over(start, sizeof start));
    struct buffer bytes = {0};
    if (is_ours && status.st_size > LARGEST_DUMP) {
        input_fail(input, 0, "it is over the limit of 64 MiB for a dump");
    } else if (is_ours) {
        while (bytes.length <= LARGEST_DUMP && read_available(fd, &bytes))
            continue;
        read_dump_bytes(input, &bytes);
    }
    buffer_free(&bytes);
    if (fd >= 0)
        close(fd);
    return is_ours;
}
