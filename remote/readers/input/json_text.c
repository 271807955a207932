#include "remote/readers/input/json_text.h"

#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/text.h"

static bool is_too_deep(const char *text)
{
    int depth = 0;
    for (bool quoted = false; *text && depth <= LIMIT_NESTING; text++) {
        if (quoted && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        else if (!quoted)
            depth += (*text == '[' || *text == '{') - (*text == ']' || *text == '}');
    }
    return depth > LIMIT_NESTING;
}

cJSON *json_of_text(struct input *input, const char *text)
{
    const char *end = text;
    if (is_too_deep(text))
        input_fail(input, 0, "it is over the limit of 64 levels of nesting");
    cJSON *root = input->error->length ? NULL : cJSON_ParseWithOpts(text, &end, true);
    long line = 1;
    for (const char *at = text; !root && at < end; at++)
        line += *at == '\n' && at[1];
    if (!root)
        input_fail(input, line, "it is not valid JSON");
    return root;
}

static bool has_long_row(const char *text)
{
    int commas = 0;
    for (bool quoted = false; *text && commas < LIMIT_MEASURED_MEMBERS; text++) {
        if (quoted && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            quoted = !quoted;
        else if (!quoted)
            commas = strchr("[]:", *text) ? 0 : commas + (*text == ',');
    }
    return commas == LIMIT_MEASURED_MEMBERS;
}

/* Python writes NaN, which JSON lacks. A string cannot span lines. */
static void append_line(struct buffer *text, const char *line)
{
    const char *done = line;
    bool quoted = false;
    for (const char *at = strstr(line, "NaN") ? line : ""; *at; at++) {
        if (quoted && *at == '\\' && at[1]) {
            at++;
        } else if (*at == '"') {
            quoted = !quoted;
        } else if (!quoted && text_starts_with(at, "NaN")) {
            buffer_printf(text, "%.*snull", (int)(at - done), done);
            done = at + strlen("NaN");
        }
    }
    buffer_printf(text, "%s\n", done);
}

static cJSON *parse_input(struct input *input, bool is_matrix)
{
    struct buffer text = {0};
    for (const char *line; (line = input_line(input));)
        append_line(&text, line);
    if (is_matrix && has_long_row(buffer_text(&text)))
        input_fail(input, 0, "the matrix is over the limit of 8192 members");
    cJSON *root = json_of_text(input, buffer_text(&text));
    buffer_free(&text);
    return root;
}

cJSON *json_of_input(struct input *input)
{
    return parse_input(input, false);
}

cJSON *json_of_matrix(struct input *input)
{
    return parse_input(input, true);
}

bool json_is_object(const char *text)
{
    cJSON *root = is_too_deep(text) ? NULL : cJSON_ParseWithOpts(text, NULL, true);
    bool is_object = cJSON_IsObject(root);
    cJSON_Delete(root);
    return is_object;
}

int json_index(const cJSON *object, const char *name)
{
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, name);
    int index = -1;
    if (cJSON_IsNumber(item))
        return item->valuedouble == item->valueint ? MAX(item->valueint, -1) : -1;
    return text_to_int(json_text(object, name), 0, INT32_MAX, &index) ? index : -1;
}

const char *json_text(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, name));
    return text ? text : "";
}

const cJSON *json_at(const cJSON *object, const char *path)
{
    size_t length = strcspn(path, ".");
    const cJSON *item = object && cJSON_IsObject(object) ? object->child : NULL;
    while (item && (strncmp(item->string, path, length) != 0 || item->string[length]))
        item = item->next;
    return path[length] ? json_at(item, path + length + 1) : cJSON_IsNull(item) ? NULL : item;
}
