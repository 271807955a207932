/* The patterns for lines of output, and the table of messages that is written in them. */
#include "analysis/model/messages.h"
#include "remote/readers/logs/pattern.h"
#include "tests/support/chance.h"
#include "tests/support/check.h"

/* A line that the pattern matches, after `padding` bytes where it may have any. */
static void write_example(struct buffer *line, const char *pattern, int padding)
{
    buffer_clear(line);
    buffer_printf(line, "%.*s", *pattern == '^' ? 0 : padding, "~~~~~~~");
    for (const char *at = pattern + (*pattern == '^'); *at && *at != '$'; at++) {
        buffer_printf(line, "%c", *at != '{' ? *at : at[1] == '*' ? '~' : '7');
        at = *at == '{' ? strchr(at, '}') : at;
    }
}

static int first_by_scan(const char *line)
{
    struct captures unused;
    for (int i = 0; i < message_kind_count; i++)
        if (pattern_match(message_kinds[i].pattern, line, &unused))
            return i;
    return -1;
}

TEST(no_row_hides_behind_a_wider_one)
{
    struct buffer line = {0};
    for (int i = 0; i < message_kind_count; i++) {
        const struct message_kind *kind = &message_kinds[i];
        assert_true(pattern_is_valid(kind->pattern));
        write_example(&line, kind->pattern, 1);
        assert_in_range(first_by_scan(line.data), 0, i);
        assert_string_equal(message_kinds[first_by_scan(line.data)].pattern, kind->pattern);
        assert_ptr_equal(meaning_named(kind->meaning->name), kind->meaning);
        assert_true(kind->meaning->role > SAYS_VAGUE ||
                    (kind->meaning->words && kind->meaning->advice));
    }
    buffer_free(&line);
}

TEST(a_set_finds_what_a_scan_does)
{
    static struct pattern_set set = {.stride = 2};
    struct buffer line = {0}, damaged = {0};
    struct captures unused;
    for (int i = 0; i < message_kind_count; i++)
        pattern_set_add(&set, message_kinds[i].pattern);
    for (int i = 0; i < 4 * message_kind_count; i++) {
        write_example(&line, message_kinds[i / 4].pattern, i % 4);
        chance_damage(&damaged, line.data, line.length);
        const char *text = i % 4 == 3 ? buffer_text(&damaged) : line.data;
        assert_int_equal(pattern_set_match(&set, text, &unused), first_by_scan(text));
    }
    buffer_free(&line);
    buffer_free(&damaged);
}

TEST(fields_are_taken_only_where_all_matches)
{
    struct captures fields;
    captures_clear(&fields);
    assert_false(pattern_match("step {step} in {ms} ms", "step 3 in a moment", &fields));
    assert_int_equal(captures_index(&fields, FIELD_STEP), -1);
    assert_true(pattern_match("step {step} on {host}:{*}tps:{rate}",
                              "step ? step   4 on n1: tps: 1,200.5", &fields));
    assert_int_equal(captures_index(&fields, FIELD_STEP), 4);
    assert_string_equal(fields.words[FIELD_HOST], "n1");
    assert_true(fields.numbers[FIELD_RATE] == 1200.5);
}

RUN_TESTS(CASE(no_row_hides_behind_a_wider_one), CASE(a_set_finds_what_a_scan_does),
          CASE(fields_are_taken_only_where_all_matches))
