#include "tests/support/stack_feed.h"

#include <stdio.h>
#include <string.h>

#include "probes/common/memory.h"
#include "tests/support/chance.h"

enum { RATE = 20, MOST_FED = 16 };

static void deliver(const struct sampled_job *job, int host, enum record_type type,
                    struct buffer *payload)
{
    if (intake_record(job->model, host,
                      &(struct record){type, cursor_over(payload->data, payload->length)}))
        abort();
    buffer_free(payload);
}

/* Each frame gets two new names, which the console must find to be the same as others. */
static uint64_t announce(const struct sampled_job *job, int host, const char *frames, size_t length)
{
    struct strings *sent = &job->sent[host];
    char path[1024], function[128] = "", file[256] = "", line[16] = "0";
    snprintf(path, sizeof path, "%.*s", (int)length, frames);
    if (strings_find(sent, path) >= 0)
        return (uint64_t)strings_find(sent, path) + 1;
    const char *last = strrchr(path, ';') ? strrchr(path, ';') + 1 : path;
    uint64_t caller = last > path ? announce(job, host, path, (size_t)(last - 1 - path)) : 0;
    sscanf(last, *last == '(' ? "%127[^;]" : "%127s %255s %15s", function, file, line);
    uint64_t known = (uint64_t)sent->count,
             numbers[] = {known + 1, caller, 2 * known + 1, 2 * known + 2, strtoul(line, NULL, 10)};
    struct buffer payload = {0};
    buffer_put_uint(&payload, 2 * known + 1);
    buffer_put_string(&payload, function);
    buffer_put_string(&payload, file);
    deliver(job, host, RECORD_NAMES, &payload);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_uint(&payload, numbers[i]);
    deliver(job, host, RECORD_STACKS, &payload);
    strings_add(sent, path);
    return known + 1;
}

void sampled_job_feed_process(const struct sampled_job *job, int rank)
{
    struct buffer out = {0};
    struct sample process = sample_new(PART_PROCESS, 1000 + rank, SOURCE_QUICK);
    struct sample device = sample_new(PART_GPU, rank % job->per_host, SOURCE_QUICK);
    sample_label(&process, LABEL_JOB, "job");
    sample_label(&process, LABEL_RANK, "%d", rank);
    sample_label(&process, LABEL_JOB_SIZE, "%d", job->ranks);
    sample_write(&process, job->model->now, &out);
    device.has_holders = true;
    sample_hold(&device, process.index, 50e9);
    if (job->has_devices)
        sample_write(&device, job->model->now, &out);
    else
        sample_free(&device);
    if (feed_bytes(job->model, rank / job->per_host, out.data, out.length))
        abort();
    buffer_free(&out);
}

void sampled_job_start(struct sampled_job *job)
{
    feed_start(job->model, job->ranks / job->per_host);
    job->sent = NEW(struct strings, (size_t)job->model->host_count);
    job->stills = NEW(int64_t, (size_t)job->ranks);
    for (int rank = 0; rank < job->ranks; rank++)
        sampled_job_feed_process(job, rank);
    feed_tick(job->model);
}

void sampled_job_feed(struct sampled_job *job, int rank, const struct fed_stack *stacks,
                      const char *helper)
{
    int host = rank / job->per_host, count = 1;
    uint64_t ids[MOST_FED], samples[MOST_FED] = {0};
    while (stacks[count - 1].share > 0)
        count++;
    for (int i = 0; i < count; i++)
        ids[i] = announce(job, host, stacks[i].frames, strlen(stacks[i].frames));
    double offset = chance_below(1000) / 1000.0;
    for (int sample = 0; sample < RATE; sample++) {
        double left = job->is_exact ? (sample + offset) / RATE : chance_below(1000) / 1000.0;
        int at = 0;
        while (at < count - 1 && (left -= stacks[at].share) >= 0)
            at++;
        samples[at]++;
    }
    uint64_t helper_id = helper ? announce(job, host, helper, strlen(helper)) : 0;
    job->stills[rank] = count == 1 ? job->stills[rank] + SECOND : 0;
    sampled_job_feed_process(job, rank);
    struct buffer payload = {0};
    uint64_t numbers[] = {
        1000 + (uint64_t)rank, 0, SECOND, 0, ids[count - 1], (uint64_t)job->stills[rank],
        (uint64_t)count};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_put_uint(&payload, numbers[i]);
    for (int i = 0; i < count; i++) {
        buffer_put_uint(&payload, ids[i]);
        buffer_put_uint(&payload, samples[i]);
    }
    buffer_put_uint(&payload, helper != NULL);
    if (helper) {
        buffer_put_uint(&payload, helper_id);
        buffer_put_uint(&payload, RATE / 4);
    }
    deliver(job, host, RECORD_STACK_COUNTS, &payload);
}

void sampled_job_free(struct sampled_job *job)
{
    for (int host = 0; host < job->ranks / job->per_host; host++)
        strings_free(&job->sent[host]);
    free(job->sent);
    free(job->stills);
    engine_close(job->model);
}
