#include <string.h>

#include "probes/common/text.h"
#include "tui/report/svg.h"

enum { LINE_BYTES = 108 };

static void write_text(struct page *page, int x, int y, const char *colour, const char *more,
                       const char *text, size_t length)
{
    buffer_printf(&page->body, "<text x=\"%d\" y=\"%d\" fill=\"%s\"%s>", x, y, colour, more);
    for (const char *end = text + length; text < end; text++) {
        const char *entity = *text == '<'   ? "&lt;"
                             : *text == '>' ? "&gt;"
                             : *text == '&' ? "&amp;"
                                            : NULL;
        /* U+FFFE and U+FFFF are good UTF-8 and bad XML. */
        bool is_barred =
            text_starts_with(text, "\xef\xbf\xbe") || text_starts_with(text, "\xef\xbf\xbf");
        entity = is_barred ? "?" : entity;
        buffer_append(&page->body, entity ? entity : text, entity ? strlen(entity) : 1);
        text += is_barred ? 2 : 0;
    }
    buffer_printf(&page->body, "</text>\n");
}

void svg_label(struct page *page, int x, int y, const char *colour, const char *more,
               const char *text)
{
    write_text(page, x, y, colour, more, text, strlen(text));
}

void svg_paragraph(struct page *page, int indent, const char *colour, bool is_bold,
                   const char *text)
{
    while (*text) {
        size_t length = strnlen(text, LINE_BYTES);
        const char *space = text[length] ? memrchr(text, ' ', length) : NULL;
        length = space && space > text ? (size_t)(space - text) : length;
        while ((text[length] & 0xc0) == 0x80)
            length++;
        write_text(page, SVG_LEFT + indent, page->top += SVG_LINE, colour,
                   is_bold ? " font-weight=\"bold\"" : "", text, length);
        text += length + (text[length] == ' ');
    }
}

void svg_finish(struct buffer *out, struct page *page)
{
    buffer_printf(out,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                  "font-family=\"monospace\" font-size=\"13\">\n"
                  "<rect width=\"100%%\" height=\"100%%\" fill=\"#ffffff\"/>\n%s</svg>\n",
                  SVG_WIDTH, page->top + SVG_LINE, page->body.data);
    buffer_free(&page->body);
}
