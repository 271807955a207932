/*
 * record_scene FILE SIZE SECONDS SCENE records a simulated cluster in which something goes wrong
 * after a third of the time. In a job of SIZE ranks whose stacks are sampled, rank 5 waits for its
 * "loader" or comes to "hang". Among SIZE hosts with four RDMA ports each, one "port" turns slow.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "remote/history/recorder.h"
#include "tests/support/fabric.h"
#include "tests/support/stack_feed.h"

#define IN_LAYER                                                                                \
    IN_MAIN "Module._call_impl /env/site-packages/torch/nn/modules/module.py 1747;Net.forward " \
            "/job/net.py 12"
#define IN_LOADER                                                      \
    IN_MAIN "next_batch /job/data.py 30;_BaseDataLoaderIter.__next__ " \
            "/env/site-packages/torch/utils/data/dataloader.py 701"
#define IN_WORKER "(child process);Images.__getitem__ /job/data.py 61;decode_image /job/data.py 88"
#define IN_LOCK IN_MAIN "take_lock /job/store.py 19"

static void feed_rank(struct sampled_job *job, int rank, const char *scene)
{
    bool loads = strcmp(scene, "loader") == 0;
    if (strcmp(scene, "hang") == 0)
        sampled_job_feed(job, rank, STACKS({rank == 5 ? IN_LOCK : IN_ALL_REDUCE, 0}), NULL);
    else if (loads && rank == 5)
        sampled_job_feed(job, rank, STACKS({IN_LAYER, 0.6}, {IN_LOADER, 0.35}, {IN_ALL_REDUCE, 0}),
                         IN_WORKER);
    else
        sampled_job_feed(
            job, rank,
            STACKS({IN_LAYER, loads ? 0.6 : 0.85}, {IN_LOADER, 0.05}, {IN_ALL_REDUCE, 0}), NULL);
}

static void note(struct recorder *recorder, struct model *model)
{
    recorder_note(recorder, model);
    recording_wait(recorder->recording);
}

static void play_job(struct recorder *recorder, int ranks, int seconds, const char *scene)
{
    struct model model;
    struct sampled_job job = {.model = &model, .ranks = ranks, .per_host = 4, .is_exact = true};
    sampled_job_start(&job);
    for (int second = 0; second < seconds; second++) {
        for (int rank = 0; rank < job.ranks; rank++)
            feed_rank(&job, rank, second >= seconds / 3 ? scene : "");
        feed_tick(&model);
        note(recorder, &model);
    }
    sampled_job_free(&job);
}

static struct harm slow_port(const struct port *from, const struct port *to, uint32_t flow_label)
{
    (void)flow_label;
    return (struct harm){
        .delay =
            (from->host == 2 && from->slot == 1) || (to->host == 2 && to->slot == 1) ? 2e6 : 0};
}

static void play_fabric(struct recorder *recorder, int hosts, int seconds)
{
    struct fabric fabric = {.hosts = hosts, .rails = 4};
    fabric_start(&fabric);
    for (int second = 0; second < seconds; second++) {
        fabric.harm = second >= seconds / 3 ? slow_port : NULL;
        fabric_run(&fabric, 1);
        note(recorder, &fabric.model);
    }
    engine_close(&fabric.model);
}

int main(int count, char **arguments)
{
    if (count != 5)
        return 2;
    int size = (int)strtol(arguments[2], NULL, 10), seconds = (int)strtol(arguments[3], NULL, 10);
    struct buffer error = {0};
    struct recorder recorder = {
        .recording = recording_open(
            &(struct recording_settings){.path = arguments[1], .overwrites = true}, &error)};
    if (strcmp(arguments[4], "port") == 0)
        play_fabric(&recorder, size, seconds);
    else
        play_job(&recorder, size, seconds, arguments[4]);
    return recorder_close(&recorder, &error) ? 0 : puts(error.data);
}
