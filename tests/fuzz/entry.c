/* libFuzzer's way in. $PARSER names the one to try. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const struct parser *parser = parsers;
    const char *name = getenv("PARSER");
    while (name && parser[1].name && strcmp(parser->name, name) != 0)
        parser++;
    struct buffer input = {0};
    buffer_append(&input, bytes, length);
    if (length)
        parser->take(&input);
    buffer_free(&input);
    return 0;
}
