/* The walker, on the small images of a process that are the fuzzer's seeds. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "probes/node/stacks/inferior.h"
#include "tests/support/check.h"

static struct walk walk;

static struct inferior open_image(int minor, int *fd)
{
    char path[64], bytes[8192] = {0};
    snprintf(path, sizeof path, "tests/fixtures/fuzz/memory/3.%d", minor);
    int seed = open(path, O_RDONLY);
    assert_true(read(seed, bytes, sizeof bytes) > 0);
    close(seed);
    struct inferior inferior = inferior_new(0);
    inferior.python.remote.fd = *fd = open(file_holding(bytes, sizeof bytes), O_RDWR);
    assert_int_equal(cpython_attach_at(&inferior.python, 0, inferior.problem), ATTACHED);
    assert_true(threads_update(&inferior.threads, &inferior.python));
    return inferior;
}

TEST(each_seed_is_walked_to_its_end)
{
    const char *expected[] = {"item", "hook", FRAME_AUTOGRAD, "backward", "main"};
    for (int minor = 9, fd; minor <= 14; minor++) {
        struct inferior inferior = open_image(minor, &fd);
        assert_true(inferior_walk_main(&inferior, 0, &walk));
        assert_int_equal(walk.depth, COUNT_OF(expected));
        for (int i = 0; i < walk.depth; i++)
            assert_string_equal(names_text(walk.frames[i].function), expected[i]);
        assert_string_equal(names_text(walk.frames[1].file), "测试.py");
        inferior_free(&inferior);
    }
}

static void point(int fd, uint64_t address, uint64_t to)
{
    assert_int_equal(pwrite(fd, &to, sizeof to, (off_t)address), sizeof to);
}

TEST(a_loop_of_frames_or_of_threads_is_refused)
{
    for (int minor = 9, fd; minor <= 14; minor++) {
        struct inferior inferior = open_image(minor, &fd);
        const struct offsets *at = &inferior.python.at;
        uint64_t state = inferior.threads.items[0].state;
        uint64_t frame = remote_word(&inferior.python.remote, state + at->frame);
        if (minor == 11 || minor == 12)
            frame = remote_word(&inferior.python.remote, frame + at->cframe_frame);
        point(fd, frame + at->caller, frame);
        assert_false(inferior_walk_main(&inferior, 0, &walk));
        point(fd, state + at->next_thread, state);
        assert_false(threads_update(&inferior.threads, &inferior.python));
        inferior_free(&inferior);
    }
}

RUN_TESTS(CASE(each_seed_is_walked_to_its_end), CASE(a_loop_of_frames_or_of_threads_is_refused))
