#include "probes/node/stacks/code.h"

#include <string.h>

#include "probes/common/text.h"

enum { HEADER_BYTES = 256, LONGEST_LINE_TABLE = 1 << 18, MOST_BYTECODES = 64 };

/*
 * Another code object may come to lie at the address, so its header is compared again: after as
 * long as it has been known to last, and at least this often.
 */
#define TRUSTED_FOR (5 * SECOND)

/* Two ways to a set. */
static struct remembered {
    uint64_t key;
    int64_t found_at, checked_at;
    uint32_t header_hash;
    struct place place;
} cache[1 << 12][2];

struct code {
    const struct cpython *python;
    uint64_t address;
    uint8_t header[HEADER_BYTES];
};

static uint64_t field(const struct code *code, uint16_t offset)
{
    uint64_t word = 0;
    if (offset <= HEADER_BYTES - sizeof word)
        memcpy(&word, code->header + offset, sizeof word);
    return word;
}

static size_t put_utf8(char *out, uint32_t point)
{
    size_t length = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(length == 1 ? point : 0xff00U >> length | point);
    return length;
}

/* Of a text that is too long it keeps the end, which says most about a path. */
static bool read_text(const struct cpython *python, uint64_t address, char out[STACK_NAME_BYTES])
{
    const struct offsets *at = &python->at;
    uint64_t length = remote_word(&python->remote, address + at->length);
    uint64_t state = remote_word(&python->remote, address + at->text_state) >> at->text_kind_bit;
    size_t width = state & 7, used = 0;
    bool is_compact = state & 8, is_ascii = state & 16;
    if (!is_compact || (width != 1 && width != 2 && width != 4) || length > 1 << 16)
        return false;
    uint8_t units[4 * STACK_NAME_BYTES];
    char text[4 * STACK_NAME_BYTES];
    size_t count = MIN(length, STACK_NAME_BYTES - 1);
    address += (is_ascii ? at->ascii_text : at->wide_text) + (length - count) * width;
    if (!remote_read(&python->remote, address, units, count * width))
        return false;
    for (size_t i = 0; i < count; i++) {
        uint32_t point = 0;
        memcpy(&point, units + i * width, width);
        used += put_utf8(text + used, point);
    }
    size_t cut = used - MIN(used, STACK_NAME_BYTES - 1);
    text_printable(out, STACK_NAME_BYTES, text + cut, used - cut);
    return true;
}

static uint16_t read_name(const struct code *code, uint16_t offset)
{
    char text[STACK_NAME_BYTES];
    return read_text(code->python, field(code, offset), text) ? names_add(*text ? text : "?") : 0;
}

/* 3.9 has pairs of steps in bytes and lines; 3.10 has pairs of a length and the step before it. */
static uint32_t line_in_pairs(struct cursor table, uint32_t line, uint64_t offset, bool is_10)
{
    for (uint64_t end = 0; cursor_left(&table) >= 2; table.at += 2) {
        end += table.at[0];
        if (!is_10 && end > offset)
            break;
        if (!is_10 || table.at[1] != 0x80)
            line += (uint32_t)(int8_t)table.at[1];
        if (end > offset)
            break;
    }
    return line;
}

/* From 3.11 an entry opens with the only byte that has its top bit set: a kind and a length. */
static uint32_t line_in_locations(struct cursor table, uint32_t line, uint64_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14 };
    for (uint64_t end = 0; end <= offset && table.at < table.end; table.at++) {
        if (!(*table.at & 0x80))
            continue;
        unsigned kind = *table.at >> 3 & 15;
        end += 2 * ((*table.at & 7U) + 1);
        if (kind == NO_COLUMNS || kind == LONG_FORM) {
            uint32_t step = 0;
            for (unsigned i = 0; i < 5 && table.at + 1 < table.end; i++) {
                step |= (*++table.at & 63U) << 6 * i;
                if (!(*table.at & 64))
                    break;
            }
            line += step & 1 ? -(step >> 1) : step >> 1;
        } else if (kind > SAME_LINE && kind < NO_COLUMNS) {
            line += kind - SAME_LINE;
        }
    }
    return line;
}

static uint32_t read_line(const struct code *code, uint64_t offset)
{
    static uint8_t bytes[LONGEST_LINE_TABLE];
    const struct cpython *python = code->python;
    uint64_t table = field(code, python->at.line_table);
    uint64_t length = remote_word(&python->remote, table + python->at.length);
    uint32_t first = (uint32_t)field(code, python->at.first_line);
    if (length > sizeof bytes ||
        !remote_read(&python->remote, table + python->at.bytes, bytes, length))
        return 0;
    struct cursor cursor = cursor_over(bytes, length);
    uint32_t line = python->minor >= 11 ? line_in_locations(cursor, first, offset)
                                        : line_in_pairs(cursor, first, offset, python->minor == 10);
    return line > INT32_MAX ? 0 : line;
}

/* Gives where the bytecode starts and the frame's offset in it, or false where it lies outside. */
static bool locate(const struct code *code, uint64_t position, uint64_t *start, uint64_t *offset)
{
    const struct cpython *python = code->python;
    const struct offsets *at = &python->at;
    if (python->minor < 11) {
        uint64_t bytes = field(code, at->bytecode);
        *start = bytes + at->bytes;
        *offset = (uint64_t)MAX((int32_t)position, 0) * (python->minor == 10 ? 2 : 1);
        return *offset < remote_word(&python->remote, bytes + at->length);
    }
    uint64_t length = 2 * field(code, at->length);
    *start = code->address + at->bytecode;
    *offset = position + 2 == *start ? 0 : position - *start; /* one that has yet to begin */
    /* Without the GIL, each thread may run its own copy. */
    uint64_t copies = at->thread_bytecodes ? field(code, at->thread_bytecodes) : 0;
    for (uint64_t i = 1; copies && *offset >= length && i <= MOST_BYTECODES &&
                         i <= remote_word(&python->remote, copies);
         i++) {
        *start = remote_word(&python->remote, copies + 8 * i);
        *offset = position - *start;
    }
    return *offset < length;
}

/*
 * `loss.item()` and `work.wait()` have no frame, so a line that waits looks like one that works.
 * A call with no arguments follows the load of its method at a fixed distance, however either has
 * been specialized. Opcodes are not checked, so only these few names are believed.
 */
static uint16_t read_awaited(const struct code *code, uint64_t start, uint64_t offset)
{
    static const char *const methods[] = {"item", "wait", "synchronize", "cpu", "tolist"};
    static const struct {
        uint8_t distances[2], extended_arg, shift;
    } versions[] = {{{1, 1}, 144, 0},   {{1, 1}, 144, 0},  {{11, 13}, 144, 0},
                    {{10, 10}, 144, 1}, {{10, 11}, 71, 1}, {{10, 11}, 69, 1}};
    const struct cpython *python = code->python;
    const __typeof__(*versions) *version = &versions[python->minor - 9];
    enum { CALL = 14 };
    uint8_t units[CALL + 1][2]; /* opcodes and arguments; a header lies before the first */
    if (!remote_read(&python->remote, start + offset - 2 * CALL, units, sizeof units) ||
        units[CALL][1])
        return 0;
    uint64_t names = field(code, python->at.names);
    uint64_t name_count = remote_word(&python->remote, names + python->at.length);
    for (size_t d = 0; d < COUNT_OF(version->distances); d++) {
        unsigned load = CALL - version->distances[d], index = units[load][1];
        index |= units[load - 1][0] == version->extended_arg ? units[load - 1][1] << 8U : 0;
        index >>= version->shift;
        char text[STACK_NAME_BYTES];
        if (!units[load][0] || 2 * version->distances[d] > offset || index >= name_count ||
            !read_text(python, remote_word(&python->remote, names + python->at.items + 8 * index),
                       text))
            continue;
        for (size_t i = 0; i < COUNT_OF(methods); i++)
            if (strcmp(text, methods[i]) == 0)
                return names_add(text);
    }
    return 0;
}

static bool read_place(const struct code *code, uint64_t position, struct place *place)
{
    const struct offsets *at = &code->python->at;
    uint64_t start, offset;
    *place = (struct place){0};
    if (field(code, at->function) == field(code, at->file)) /* the shim around an __init__ */
        return true;
    if (!locate(code, position, &start, &offset))
        return false;
    place->frame = (struct frame){read_name(code, at->function), read_name(code, at->file),
                                  read_line(code, offset)};
    place->awaited = read_awaited(code, start, offset);
    return place->frame.function && place->frame.file;
}

bool code_describe(const struct cpython *python, uint64_t address, uint64_t position, int64_t now,
                   struct place *place)
{
    const uint64_t mixer = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t key = ((python->serial * mixer ^ address) * mixer + position) * mixer | 1;
    struct remembered *set = cache[(key >> 40) % COUNT_OF(cache)];
    struct remembered *entry =
        &set[set[0].key != key && (set[1].key == key || set[1].checked_at < set[0].checked_at)];
    if (entry->key != key ||
        now - entry->checked_at > MIN(entry->checked_at - entry->found_at, TRUSTED_FOR)) {
        struct code code = {python, address, {0}};
        const struct offsets *at = &python->at;
        size_t length = python->minor < 11 ? 128 : MIN(at->bytecode, HEADER_BYTES);
        if (!remote_read(&python->remote, address, code.header, length) ||
            field(&code, at->type) != python->code_type)
            return false;
        uint64_t fields[] = {field(&code, at->function), field(&code, at->file),
                             field(&code, at->line_table), (uint32_t)field(&code, at->first_line)};
        uint32_t hash = (uint32_t)hash_bytes(HASH_START, fields, sizeof fields);
        if (entry->key != key || entry->header_hash != hash) {
            if (!read_place(&code, position, place))
                return false;
            *entry = (struct remembered){key, now, now, hash, *place};
        }
        entry->checked_at = now;
    }
    *place = entry->place;
    return true;
}

void code_forget(void)
{
    memset(cache, 0, sizeof cache);
}
