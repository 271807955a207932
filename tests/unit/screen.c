#include "remote/system/embedded.h"
#include "tests/support/check.h"
#include "tui/widgets/layout.h"

static bool is_within(struct area inner, struct area outer)
{
    return inner.top >= outer.top && inner.left >= outer.left && inner.width > 0 &&
           inner.height > 0 && inner.top + inner.height <= outer.top + outer.height &&
           inner.left + inner.width <= outer.left + outer.width;
}

TEST(the_cells_fit_every_terminal)
{
    for (int round = 0; round < 20000; round++) {
        struct area area = {2, 0, 4 + chance_below(120), 40 + chance_below(400)};
        bool can_halve = chance_below(2);
        int label = chance_below(30),
            blocks = 1 + chance_below(layout_heatmap(area, label, can_halve, 0).most_blocks);
        struct layout layout = layout_heatmap(area, label, can_halve, blocks);
        assert_true(is_within(layout.cells, area));
        assert_in_range(layout.halves, blocks * layout.cell_height, 2 * layout.cells.height);
    }
}

TEST(every_built_in_theme_loads)
{
    int count = 0;
    for (const struct embedded *file = embedded_files; file->name; file++) {
        struct theme theme;
        struct buffer error = {0};
        if (strncmp(file->name, "theme/", 6) == 0 && ++count)
            assert_true(theme_load(&theme, file->name + 6, &error));
    }
    assert_true(count >= 5);
}

TEST(a_damaged_theme_is_refused_with_a_line_or_has_valid_colours)
{
    const struct embedded *good = embedded_find("theme", "default");
    struct buffer text = {0}, error = {0};
    for (int round = 0; round < 3000; round++) {
        struct theme theme = {0};
        chance_damage(&text, good->start, embedded_size(good));
        buffer_clear(&error);
        if (!theme_parse(&theme, "file", text.data, text.length, &error))
            assert_contains(buffer_text(&error), "file:");
        for (int role = 0; role < ROLE_COUNT; role++)
            assert_in_range(theme.styles[role].colour + 1, 0, 256);
    }
    buffer_free(&text);
    buffer_free(&error);
}

RUN_TESTS(CASE(the_cells_fit_every_terminal), CASE(every_built_in_theme_loads),
          CASE(a_damaged_theme_is_refused_with_a_line_or_has_valid_colours))
