#include "remote/readers/json_text.h"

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

cJSON *json_of_input(struct input *input)
{
    struct buffer text = {0};
    for (const char *line; (line = input_line(input));)
        buffer_printf(&text, "%s\n", line);
    cJSON *root = json_of_text(input, buffer_text(&text));
    buffer_free(&text);
    return root;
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
