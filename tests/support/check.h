/* What every unit test file starts with. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "probes/common/memory.h"
#include "tests/support/chance.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define CASE cmocka_unit_test
#define RUN_TESTS(...)                                    \
    int main(void)                                        \
    {                                                     \
        const struct CMUnitTest tests[] = {__VA_ARGS__};  \
        return cmocka_run_group_tests(tests, NULL, NULL); \
    }

#define assert_contains(text, part)                      \
    do {                                                 \
        if (!strstr(text, part))                         \
            fail_msg("'%s' is not in '%s'", part, text); \
    } while (0)
