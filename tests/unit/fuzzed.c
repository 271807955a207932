/* The fuzzers' seeds and the inputs that once found a fault. The sanitizers do most of the
 * asserting. */
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "remote/system/subprocess.h"
#include "tests/support/check.h"
#include "tests/support/parsers.h"

TEST(each_parser_has_inputs_and_survives_them_and_their_damaged_copies)
{
    for (const struct parser *parser = parsers; parser->name; parser++) {
        struct buffer pattern = {0}, input = {0}, damaged = {0};
        glob_t found;
        buffer_printf(&pattern, "tests/fixtures/fuzz/%s/*", parser->name);
        assert_int_equal(glob(pattern.data, 0, NULL, &found), 0);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            int fd = open(found.gl_pathv[i], O_RDONLY);
            buffer_clear(&input);
            while (read_available(fd, &input))
                continue;
            close(fd);
            assert_true(input.length > 0);
            for (int round = 0; round < 20; round++) {
                chance_damage(&damaged, input.data, input.length);
                if (damaged.length)
                    parser->take(&damaged);
            }
            parser->take(&input);
        }
        globfree(&found);
        buffer_free(&pattern);
        buffer_free(&input);
        buffer_free(&damaged);
    }
}

RUN_TESTS(CASE(each_parser_has_inputs_and_survives_them_and_their_damaged_copies))
