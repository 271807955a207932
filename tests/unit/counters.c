/* The C API's counter files, read by the probe's own code into a model. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probes/job/writer.h"
#include "probes/node/ranks/counter_file.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"

static char folder[32];

static void enter_folder(void)
{
    snprintf(folder, sizeof folder, "/tmp/ranktop-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    setenv("RANKTOP_DIR", folder, 1);
}

static enum counter_status open_file(struct counter_file *file, const char *path)
{
    struct stat status;
    int fd = open(path, O_RDONLY);
    assert_int_equal(fstat(fd, &status), 0);
    enum counter_status outcome = counter_file_open(file, fd, &status);
    if (outcome != COUNTERS_OPENED)
        close(fd);
    return outcome;
}

static bool sample(struct model *model, struct counter_file *file)
{
    struct probe probe = {0};
    bool alive = counter_file_report(file, &probe);
    /* Whatever the file holds, the probe must not send what would get its host dropped. */
    assert_null(feed_bytes(model, 0, probe.out.data, probe.out.length));
    feed_tick(model);
    buffer_free(&probe.out);
    buffer_free(&probe.payload);
    return alive;
}

TEST(waits_reach_the_model_by_global_rank_and_bad_peers_are_ignored)
{
    enter_folder();
    struct ranktop *handle = ranktop_open_group("ring", 7, (int[]){9, 7, 2, 3, 4}, 5);
    struct model model;
    struct counter_file file;
    feed_start(&model, 1);
    model.settings.interval = 0;
    assert_int_equal(open_file(&file, handle->path), COUNTERS_OPENED);
    sample(&model, &file);
    const int peers[] = {0, 0, 4, 1, -1, 5, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(peers); i++)
        ranktop_wait(handle, peers[i], 100);
    sample(&model, &file);
    const struct channel *channel = model.jobs[0]->channels[0];
    const double *row = channel->window.matrix.rows[1];
    assert_memory_equal(channel->ranks, ((int[]){9, 7, 2, 3, 4}), 5 * sizeof(int));
    assert_true(row[0] == 200 && isnan(row[1]) && row[2] == 0 && row[4] == 100);
    assert_null(channel->window.matrix.rows[0]);
    ranktop_close(handle);
    sample(&model, &file);
    assert_int_equal(model.job_count, 0);
    assert_int_equal(rmdir(folder), 0);
    counter_file_close(&file);
    engine_close(&model);
}

TEST(bad_arguments_give_null_and_null_is_accepted)
{
    enter_folder();
    assert_null(ranktop_open(NULL, 0, 2));
    assert_null(ranktop_open("x", 2, 2));
    assert_null(ranktop_open("x", 0, 0));
    assert_null(ranktop_open("x", 0, 8193));
    assert_null(ranktop_open_group("x", 0, NULL, 2));
    assert_null(ranktop_open_group("x", 1, (int[]){1, 1}, 2));
    assert_null(ranktop_open_group("x", 1, (int[]){1, -4}, 2));
    assert_int_equal(errno, EINVAL);
    ranktop_wait(NULL, 0, 1);
    ranktop_close(NULL);
    assert_int_equal(rmdir(folder), 0);
}

TEST(no_room_for_the_file_does_not_kill_the_job)
{
    enter_folder();
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    struct ranktop *handle = ranktop_open("x", 0, 2);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_null(handle);
    assert_int_equal(rmdir(folder), 0);
}

TEST(the_next_job_clears_a_crashed_ones_files)
{
    enter_folder();
    int status;
    if (fork() == 0) {
        setenv("RANKTOP_JOB", "crashed", 1);
        _exit(!ranktop_open("x", 0, 2));
    }
    assert_true(wait(&status) > 0 && status == 0);
    assert_int_not_equal(rmdir(folder), 0);
    ranktop_close(ranktop_open("x", 0, 2));
    assert_int_equal(rmdir(folder), 0);
}

static void survive_damage(enum basis basis)
{
    enter_folder();
    struct ranktop *handle =
        writer_open(&(struct channel_spec){.name = "x", 1, (int[]){4, 1, 2}, 3, basis});
    struct buffer damaged = {0};
    int opened = 0;
    for (int round = 0; round < 1500; round++) {
        struct model model;
        struct counter_file file;
        chance_damage(&damaged, handle->header, handle->bytes);
        const char *path = file_holding(damaged.data, damaged.length);
        if (open_file(&file, path) != COUNTERS_OPENED)
            continue;
        opened++;
        feed_start(&model, 1);
        while (sample(&model, &file) && chance_below(4)) { /* and it changes while it is open */
            FILE *out = fopen(path, "w");
            chance_damage(&damaged, handle->header, handle->bytes);
            fwrite(buffer_text(&damaged), 1, damaged.length, out);
            fclose(out);
        }
        counter_file_close(&file);
        engine_close(&model);
    }
    assert_in_range(opened, 100, 1400);
    buffer_free(&damaged);
    ranktop_close(handle);
    rmdir(folder);
}

TEST(a_counter_file_may_hold_anything)
{
    survive_damage(BASIS_MEASURED);
    survive_damage(BASIS_DERIVED);
}

TEST(a_file_of_version_1_is_read)
{
    struct counter_file file;
    struct model model;
    feed_start(&model, 1);
    assert_int_equal(open_file(&file, "tests/fixtures/version-1.ranktop"), COUNTERS_OPENED);
    sample(&model, &file);
    const struct member *member = model.hosts[0].members[0];
    assert_string_equal(member->job, "stored");
    assert_string_equal(member->name, "exchange");
    assert_true(member->rank == 2 && member->size == 4 && file.cells[3].waited == 1500);
    counter_file_close(&file);
    engine_close(&model);
}

RUN_TESTS(CASE(waits_reach_the_model_by_global_rank_and_bad_peers_are_ignored),
          CASE(bad_arguments_give_null_and_null_is_accepted),
          CASE(no_room_for_the_file_does_not_kill_the_job),
          CASE(the_next_job_clears_a_crashed_ones_files), CASE(a_counter_file_may_hold_anything),
          CASE(a_file_of_version_1_is_read))
