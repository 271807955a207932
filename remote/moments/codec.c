#include "remote/moments/codec.h"

#include <string.h>

#include "probes/common/memory.h"

int code_number(struct codec *codec, int value, int least, int most)
{
    if (!codec_reads(codec)) {
        buffer_put_int(codec->out, value);
        return value;
    }
    int64_t number = cursor_int(&codec->in);
    codec->in.failed |= number < least || number > most;
    return codec->in.failed ? least : (int)number;
}

int code_count(struct codec *codec, int count, int most)
{
    return code_number(codec, count, 0,
                       codec_reads(codec) ? (int)MIN(cursor_left(&codec->in), (size_t)most) : most);
}

void code_int(struct codec *codec, int *value, int least, int most)
{
    *value = code_number(codec, *value, least, most);
}

void code_flag(struct codec *codec, bool *value)
{
    *value = code_number(codec, *value, 0, 1);
}

void code_time(struct codec *codec, int64_t *value)
{
    if (!codec_reads(codec)) {
        buffer_put_int(codec->out, *value);
        return;
    }
    *value = cursor_int(&codec->in);
    *value = MAX(MIN(*value, INT64_MAX / 2), 0);
}

/* 0 is not a number, 1 has eight bytes after it, and any other is 2 more than a whole number. */
void code_real(struct codec *codec, double *value)
{
    if (codec_reads(codec)) {
        uint64_t tag = cursor_uint(&codec->in);
        *value = tag ? (double)(tag - 2) : NAN;
        if (tag == 1)
            cursor_bytes(&codec->in, value, sizeof *value);
        *value = fabs(*value) < 1e200 ? *value : NAN;
        return;
    }
    bool is_whole = *value >= 0 && *value < 1e15 && *value == floor(*value);
    buffer_put_uint(codec->out, is_whole ? (uint64_t)*value + 2 : !isnan(*value));
    if (!is_whole && !isnan(*value))
        buffer_append(codec->out, value, sizeof *value);
}

void code_float(struct codec *codec, double *value)
{
    float own = (float)*value;
    if (codec_reads(codec)) {
        cursor_bytes(&codec->in, &own, sizeof own);
        *value = isfinite(own) ? own : NAN;
    } else {
        buffer_append(codec->out, &own, sizeof own);
    }
}

void code_since(struct codec *codec, int64_t *time)
{
    int64_t age = codec->model->now - *time;
    code_time(codec, &age);
    if (codec_reads(codec))
        *time = MAX(codec->model->now - age, 0);
}

void code_chars(struct codec *codec, char *text, size_t size)
{
    if (codec_reads(codec))
        cursor_text(&codec->in, text, size);
    else
        buffer_put_string(codec->out, text);
}

void code_text(struct codec *codec, char **text)
{
    if (!code_number(codec, *text != NULL, 0, 1))
        return;
    size_t size = 0;
    if (codec_reads(codec)) {
        struct cursor ahead = codec->in, bytes = cursor_slice(&ahead);
        size = cursor_left(&bytes) + 1;
        free(*text);
        *text = NEW(char, size);
    }
    code_chars(codec, *text, size);
}

void code_strings(struct codec *codec, struct strings *list)
{
    int count = code_count(codec, list->count, 1 << 20);
    for (int i = 0; i < count; i++) {
        if (codec_reads(codec))
            strings_add(list, "");
        code_text(codec, &list->items[codec_reads(codec) ? list->count - 1 : i]);
    }
}

void code_ids(struct codec *codec, struct ids *ids, int most)
{
    int count = code_count(codec, ids->count, most + 1);
    for (int i = 0, id = -1; i < count; i++) {
        id += code_number(codec, codec_reads(codec) ? 0 : ids->items[i] - id, 1, most - id);
        if (codec_reads(codec) && !codec->in.failed)
            ids_add(ids, id);
    }
}
