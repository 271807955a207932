/* The wire format and the text that comes over it. */
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "probes/common/address.h"
#include "probes/common/bounds.h"
#include "probes/common/step_lines.h"
#include "probes/common/text.h"
#include "probes/node/ping/ping_packet.h"
#include "tests/support/check.h"

TEST(numbers_of_every_width_come_back)
{
    struct buffer bytes = {0};
    for (int round = 0; round < 2000; round++) {
        uint64_t number = round ? chance_bits() >> round % 64 : UINT64_MAX;
        buffer_put_uint(&bytes, number);
        buffer_put_int(&bytes, (int64_t)~number);
        struct cursor cursor = cursor_over(bytes.data, bytes.length);
        assert_int_equal(cursor_uint(&cursor), number);
        assert_int_equal(cursor_int(&cursor), ~number);
        assert_false(cursor.failed || cursor_left(&cursor));
        buffer_clear(&bytes);
    }
    buffer_free(&bytes);
}

TEST(a_record_is_incomplete_until_its_last_byte)
{
    struct buffer stream = {0}, payload = {0};
    buffer_printf(&payload, "%300s", "");
    record_put(&stream, RECORD_NOTICE, &payload);
    for (size_t length = 0; length <= stream.length; length++) {
        struct cursor cursor = cursor_over(stream.data, length);
        struct record record;
        bool whole = length == stream.length;
        assert_int_equal(record_next(&cursor, &record), whole ? RECORD_READ : RECORD_INCOMPLETE);
        assert_int_equal(cursor_left(&cursor), whole ? 0 : length);
    }
    buffer_free(&stream);
    buffer_free(&payload);
}

TEST(an_oversized_or_endless_length_is_refused_at_once)
{
    struct buffer stream = {0};
    struct record record;
    buffer_put_uint(&stream, RECORD_NOTICE);
    buffer_put_uint(&stream, LIMIT_RECORD_BYTES + 1);
    struct cursor cursor = cursor_over(stream.data, stream.length);
    assert_int_equal(record_next(&cursor, &record), RECORD_TOO_LARGE);
    cursor = cursor_over("\1\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff", 13);
    assert_int_equal(record_next(&cursor, &record), RECORD_MALFORMED);
    buffer_free(&stream);
}

TEST(any_bytes_become_valid_text_that_cannot_steer_a_terminal)
{
    static const char sample[] = "nœud-节点 \x1b]0;x\a \xc2\x9b"
                                 "2J \xe2\x80\xa8 \xed\xa0\x80 🙂";
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    struct buffer damaged = {0};
    char out[64];
    for (int round = 0; round < 5000; round++) {
        size_t size = 1 + (size_t)chance_below(sizeof out);
        chance_damage(&damaged, sample, sizeof sample);
        text_printable(out, size, damaged.data, damaged.length);
        wchar_t wide[sizeof out];
        size_t count = mbstowcs(wide, out, COUNT_OF(wide));
        assert_true(count < size);
        for (size_t i = 0; i < count; i++)
            assert_false(iswcntrl((wint_t)wide[i]));
    }
    text_copy(out, sizeof out, "nœud-节点");
    assert_string_equal(out, "nœud-节点");
    buffer_free(&damaged);
}

TEST(the_signature_is_siphash)
{
    uint8_t key[PING_KEY_BYTES];
    for (size_t i = 0; i < sizeof key; i++)
        key[i] = (uint8_t)i;
    /* Vectors 0 and 8 of the reference implementation. */
    assert_int_equal(ping_packet_sign(key, NULL, 0), 0x726fdb47dd0e0e31);
    assert_int_equal(ping_packet_sign(key, &(uint64_t){0x0706050403020100}, 1), 0x93f5f5799a932462);
}

TEST(a_ping_with_any_bit_changed_or_another_key_is_not_accepted)
{
    uint8_t key[PING_KEY_BYTES] = {1}, other_key[PING_KEY_BYTES] = {2}, bytes[PING_PACKET_BYTES];
    struct ping_packet packet = {.target = 3, .burst = 99};
    ping_packet_encode(&packet, key, bytes);
    assert_false(ping_packet_decode(&packet, other_key, bytes, sizeof bytes));
    assert_false(ping_packet_decode(&packet, key, bytes, sizeof bytes - 1));
    for (size_t bit = 0; bit < 8 * sizeof bytes; bit++) {
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
        assert_false(ping_packet_decode(&packet, key, bytes, sizeof bytes));
        bytes[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(ping_packet_decode(&packet, key, bytes, sizeof bytes));
    assert_true(packet.target == 3 && packet.burst == 99);
}

TEST(subnets_hold_their_addresses_and_no_others)
{
    static const struct {
        const char *subnet, *inside, *outside;
    } cases[] = {{"10.1.0.0/17", "10.1.127.255", "10.1.128.0"},
                 {"10.1.2.3/32", "10.1.2.3", "10.1.2.2"},
                 {"0.0.0.0/0", "203.0.113.9", "fd00::1"},
                 {"fd00:1::/33", "fd00:1:7fff::1", "fd00:1:8000::1"}};
    struct subnet subnet;
    struct address address;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(subnet_parse(&subnet, cases[i].subnet));
        assert_true(address_parse(&address, cases[i].inside) && subnet_contains(&subnet, &address));
        assert_true(address_parse(&address, cases[i].outside) &&
                    !subnet_contains(&subnet, &address));
    }
    const char *bad[] = {"", "10.0.0.0/33", "10.0.0/8", "::/129", "/8", "10.0.0.0/-1"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(subnet_parse(&subnet, bad[i]));
}

TEST(any_bytes_pass_through_a_steps_lines)
{
    struct buffer bytes = {0}, lines = {0}, back = {0};
    for (int round = 0; round < 200; round++) {
        for (int left = chance_below(3000); left >= 0; left--)
            buffer_append(&bytes, &"\n=\0end}J"[chance_below(8)], 1);
        step_lines_encode(&lines, bytes.data, bytes.length);
        for (char *line = lines.data, *end; line < lines.data + lines.length; line = end + 1) {
            end = rawmemchr(line, '\n');
            assert_in_range(end - line, 2, 1010);
            assert_false(end - line == strlen(STEP_LINE_END) && !memcmp(line, STEP_LINE_END, 5));
            step_lines_decode(&back, line + 1, (size_t)(end - line) - 1);
        }
        assert_int_equal(back.length, bytes.length);
        assert_memory_equal(back.data, bytes.data, bytes.length);
        buffer_free(&bytes);
        buffer_free(&lines);
        buffer_free(&back);
    }
}

RUN_TESTS(CASE(any_bytes_pass_through_a_steps_lines), CASE(numbers_of_every_width_come_back),
          CASE(a_record_is_incomplete_until_its_last_byte),
          CASE(an_oversized_or_endless_length_is_refused_at_once),
          CASE(any_bytes_become_valid_text_that_cannot_steer_a_terminal),
          CASE(the_signature_is_siphash),
          CASE(a_ping_with_any_bit_changed_or_another_key_is_not_accepted),
          CASE(subnets_hold_their_addresses_and_no_others))
