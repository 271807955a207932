#include "remote/hosts/hostlist.h"

#include <stdio.h>

#include "analysis/util/fold.h"
#include "tests/support/check.h"

/* Gives "user|name|port" for each host, or the error. */
static const char *expanded(const char *text)
{
    static struct buffer out;
    struct hostlist list = {0};
    buffer_clear(&out);
    bool good = hostlist_add(&list, text, &out);
    for (const struct target *host = list.items; good && host < list.items + list.count; host++)
        buffer_printf(&out, "%s|%s|%d ", host->user ? host->user : "", host->name, host->port);
    hostlist_free(&list);
    return buffer_text(&out);
}

TEST(ranges_users_and_ports)
{
    assert_string_equal(expanded("n[098-100],login"), "|n098|0 |n099|0 |n100|0 |login|0 ");
    assert_string_equal(expanded("n[9-10,9]"), "|n9|0 |n10|0 ");
    assert_string_equal(expanded("me@r[1-2]n[01]-ib:2222"), "me|r1n01-ib|2222 me|r2n01-ib|2222 ");
    assert_string_equal(expanded("[fd00::1]:22,fd00::2"), "|fd00::1|22 |fd00::2|0 ");
}

TEST(exclusions_as_pdsh_and_clush_write_them)
{
    assert_string_equal(expanded("me@n[1-4],-n[2-3]"), "me|n1|0 me|n4|0 ");
    assert_string_equal(expanded("n[1-3]!n1,m"), "|n2|0 |n3|0 |m|0 ");
    assert_contains(expanded("n1,-n1"), "names no host");
    assert_contains(expanded("-n1"), "does not start with '-'");
    assert_contains(expanded("!n1"), "follows the hosts");
}

TEST(the_host_files_of_each_launcher)
{
    static const char text[] =
        "a slots = 4 max_slots=8\nb:4\nc:2:ifhn=c-ib\nd:2 binding=rr\n\te*2\n"
        "f:2222\nme@g:22\nh\n^h\na\nrank 0=i slot=0:1-2\nrank 12 = j slot=1\nk 8\nrank1\n";
    struct hostlist list = {0};
    struct buffer labels = {0};
    assert_true(hostlist_read(&list, file_holding(text, sizeof text - 1), &labels));
    for (int i = 0; i < list.count; i++)
        buffer_printf(&labels, "%s ", list.items[i].label);
    assert_string_equal(labels.data, "a b c d e f:2222 me@g:22 i j k rank1 ");
    hostlist_free(&list);
    buffer_free(&labels);
}

TEST(mistakes_are_explained)
{
    assert_contains(expanded("n[1-"), "no ']'");
    assert_contains(expanded("n[5-1]"), "from low to high");
    assert_contains(expanded("n:70000"), "a port is");
    assert_contains(expanded("n[0-99999999]"), "limit of 16384 hosts");
    assert_contains(expanded("a[0-999]b[0-999]c[0-999]"), "limit of 16384 hosts");
    assert_contains(expanded(","), "names no host");
}

TEST(no_name_can_become_an_option_or_a_command)
{
    static const char sample[] = "me@node[01-03,7]-ib:22,[fd00::1]:22,a-b";
    struct buffer text = {0}, error = {0};
    int accepted = 0;
    for (int round = 0; round < 3000; round++) {
        struct hostlist list = {0};
        chance_damage(&text, sample, sizeof sample - 1);
        buffer_clear(&error);
        accepted += hostlist_add(&list, buffer_text(&text), &error);
        for (int i = 0; i < list.count; i++) {
            const char *parts[] = {list.items[i].name,
                                   list.items[i].user ? list.items[i].user : "u"};
            for (size_t k = 0; k < COUNT_OF(parts); k++)
                assert_false(*parts[k] == '-' || !*parts[k] ||
                             strpbrk(parts[k], " \n\x1b'\"`$;&|<>(){}*?\\"));
        }
        hostlist_free(&list);
    }
    assert_in_range(accepted, 100, 2900);
    buffer_free(&text);
    buffer_free(&error);
}

TEST(folding_and_expanding_gives_the_same_set)
{
    static const char *const shapes[] = {"n%0*d",           "r1n%0*d-ib", "me@10.0.0.%0*d:22",
                                         "n%0*d1234567890", "fd00::%0*d", "n%.0d%.0d"};
    for (int round = 0; round < 2000; round++) {
        struct strings names = {0};
        struct hostlist list = {0};
        struct buffer text = {0}, error = {0};
        for (int left = 1 + chance_below(40); left > 0; left--) {
            char name[64];
            snprintf(name, sizeof name, shapes[chance_below(1 + round % 6)], chance_below(4),
                     chance_below(12) + 90 * chance_below(2));
            strings_add_once(&names, name);
        }
        fold_names(&text, &names, 0);
        assert_true(hostlist_add(&list, text.data, &error));
        assert_int_equal(list.count, names.count);
        for (int i = 0; i < list.count; i++)
            assert_true(strings_find(&names, list.items[i].label) >= 0);
        strings_free(&names);
        hostlist_free(&list);
        buffer_free(&text);
    }
    struct buffer text = {0};
    fold_names(&text, &(struct strings){(char *[]){"n10", "n9", "x", "m099", "m100", "m101"}, 6},
               0);
    assert_string_equal(text.data, "m[099-101],n[9-10],x");
    buffer_free(&text);
}

TEST(a_host_file_names_the_bad_line)
{
    static const char text[] = "\xef\xbb\xbfn1 slots=8 # first\r\n\r\nn2;reboot\r\n";
    struct hostlist list = {0};
    struct buffer error = {0};
    assert_false(hostlist_read(&list, file_holding(text, sizeof text - 1), &error));
    assert_contains(error.data, ":3: bad host 'n2;reboot'");
    assert_string_equal(list.items[0].name, "n1");
    hostlist_free(&list);
    buffer_free(&error);
}

RUN_TESTS(CASE(ranges_users_and_ports), CASE(mistakes_are_explained),
          CASE(exclusions_as_pdsh_and_clush_write_them), CASE(the_host_files_of_each_launcher),
          CASE(no_name_can_become_an_option_or_a_command), CASE(a_host_file_names_the_bad_line),
          CASE(folding_and_expanding_gives_the_same_set))
