#include "remote/readers/input/pickle.h"

#include <endian.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"

enum { MOST_VALUES = 1 << 20, MARK = -1, LONGEST_TEXT = 1 << 20 };
enum type { NOTHING, FALSEHOOD, TRUTH, NUMBER, TEXT, LIST, DICTIONARY };

/* Values refer to each other by index, since a pickle can name one twice, or inside itself. */
struct value {
    enum type type;
    int count;
    union {
        double number;
        const uint8_t *text;
        int *items;
    };
};

struct machine {
    struct cursor in;
    struct value *values;
    int *stack, *memo;
    int value_count, depth, memo_count;
    int64_t budget;
    const char *problem;
};

bool is_pickle(struct cursor bytes)
{
    return cursor_left(&bytes) > 2 && bytes.at[0] == 0x80 && bytes.at[1] >= 2 && bytes.at[1] <= 5;
}

static uint64_t read_little(struct machine *machine, size_t size)
{
    uint64_t number = 0;
    machine->in.failed |= size > sizeof number;
    cursor_bytes(&machine->in, &number, MIN(size, sizeof number));
    return le64toh(number);
}

static void push(struct machine *machine, struct value value)
{
    PUSH(machine->stack, machine->depth, machine->value_count);
    PUSH(machine->values, machine->value_count, value);
}

static void push_number(struct machine *machine, size_t size, bool is_signed)
{
    uint64_t bits = read_little(machine, size);
    if (is_signed && size && size < 8 && bits >> (8 * size - 1))
        bits |= UINT64_MAX << 8 * size;
    push(machine, (struct value){.type = NUMBER, .number = (double)(int64_t)bits});
}

static void push_text(struct machine *machine, uint64_t length)
{
    if ((machine->in.failed |= length > cursor_left(&machine->in) || length > LONGEST_TEXT))
        return;
    push(machine, (struct value){.type = TEXT, .count = (int)length, .text = machine->in.at});
    machine->in.at += length;
}

/* Moves the last `count` of the stack, or with -1 those after its mark, into a container. */
static void gather(struct machine *machine, int count, enum type type, bool is_new)
{
    int first = machine->depth - MAX(count, 0);
    while (count < 0 && first > 0 && machine->stack[first - 1] != MARK)
        first--;
    int end = machine->depth, below = first - (count < 0);
    int target = is_new ? machine->value_count : below > 0 ? machine->stack[below - 1] : MARK;
    if ((machine->in.failed |= below < 0 || target == MARK ||
                               (!is_new && machine->values[target].type != type) ||
                               (type == DICTIONARY && (end - first) % 2)))
        return;
    if (is_new)
        PUSH(machine->values, machine->value_count, (struct value){.type = type});
    for (struct value *container = &machine->values[target]; first < end; first++) {
        machine->in.failed |= machine->stack[first] == MARK;
        PUSH(container->items, container->count, machine->stack[first]);
    }
    machine->depth = below;
    if (is_new)
        PUSH(machine->stack, machine->depth, target);
}

static void remember(struct machine *machine, uint64_t slot)
{
    if ((machine->in.failed |= !machine->depth || slot > (uint64_t)machine->memo_count + 1))
        return;
    while ((uint64_t)machine->memo_count <= slot)
        PUSH(machine->memo, machine->memo_count, MARK);
    machine->memo[slot] = machine->stack[machine->depth - 1];
}

static void recall(struct machine *machine, uint64_t slot)
{
    if (!(machine->in.failed |= slot >= (uint64_t)machine->memo_count))
        PUSH(machine->stack, machine->depth, machine->memo[slot]);
}

static void push_float(struct machine *machine)
{
    union {
        uint64_t bits;
        double number;
    } value = {__builtin_bswap64(read_little(machine, 8))};
    push(machine, (struct value){.type = NUMBER, .number = value.number});
}

/* The codes are those of Python's pickletools. */
static void obey(struct machine *machine, int code)
{
    if (code == 0x80 || code == 0x95) /* the protocol, and a frame's length */
        read_little(machine, code == 0x80 ? 1 : 8);
    else if (code == '(')
        PUSH(machine->stack, machine->depth, MARK);
    else if (code == '}' || code == ']' || code == ')')
        gather(machine, 0, code == '}' ? DICTIONARY : LIST, true);
    else if (code == 't' || (code >= 0x85 && code <= 0x87))
        gather(machine, code == 't' ? -1 : code - 0x84, LIST, true);
    else if (code == 'a' || code == 'e')
        gather(machine, code == 'a' ? 1 : -1, LIST, false);
    else if (code == 's' || code == 'u')
        gather(machine, code == 's' ? 2 : -1, DICTIONARY, false);
    else if (code == 'N' || code == 0x88 || code == 0x89)
        push(machine, (struct value){.type = code == 'N'    ? NOTHING
                                             : code == 0x88 ? TRUTH
                                                            : FALSEHOOD});
    else if (code == 'K' || code == 'M' || code == 'J')
        push_number(machine, code == 'K' ? 1 : code == 'M' ? 2 : 4, code == 'J');
    else if (code == 0x8a)
        push_number(machine, read_little(machine, 1), true);
    else if (code == 'G')
        push_float(machine);
    else if (code == 'X' || code == 0x8c)
        push_text(machine, read_little(machine, code == 'X' ? 4 : 1));
    else if (code == 'q' || code == 'r' || code == 0x94)
        remember(machine, code == 0x94 ? (uint64_t)machine->memo_count
                                       : read_little(machine, code == 'q' ? 1 : 4));
    else if (code == 'h' || code == 'j')
        recall(machine, read_little(machine, code == 'h' ? 1 : 4));
    else if (!machine->in.failed)
        machine->problem = "this pickle holds more than plain data, and is not read";
}

static char *text_of(struct machine *machine, const struct value *value)
{
    size_t length = value->type == TEXT ? (size_t)value->count : 0;
    machine->budget -= (int64_t)length / 64;
    return memcpy(allocate(length + 1, 1), length ? value->text : (const uint8_t *)"", length);
}

static cJSON *convert(struct machine *machine, int index, const char *skipped, int depth)
{
    const struct value *value = &machine->values[index];
    if (!machine->problem && (depth > LIMIT_NESTING || --machine->budget < 0))
        machine->problem = "it is over the limit of 64 levels of nesting, or of a million values";
    if (machine->problem || value->type <= NUMBER)
        return value->type == NUMBER ? cJSON_CreateNumber(value->number)
               : value->type         ? cJSON_CreateBool(value->type == TRUTH)
                                     : cJSON_CreateNull();
    if (value->type == TEXT) {
        char *text = text_of(machine, value);
        cJSON *item = cJSON_CreateString(text);
        free(text);
        return item;
    }
    cJSON *container = value->type == LIST ? cJSON_CreateArray() : cJSON_CreateObject();
    for (int i = 0; i < value->count && !machine->problem; i++) {
        char *key =
            value->type == LIST ? NULL : text_of(machine, &machine->values[value->items[i++]]);
        if (!key)
            cJSON_AddItemToArray(container, convert(machine, value->items[i], skipped, depth + 1));
        else if (strcmp(key, skipped) != 0)
            cJSON_AddItemToObject(container, key,
                                  convert(machine, value->items[i], skipped, depth + 1));
        else if (--machine->budget < 0)
            machine->problem = "it is over the limit of a million values";
        free(key);
    }
    return container;
}

cJSON *pickle_read(struct cursor bytes, const char *skipped, const char **problem)
{
    struct machine machine = {.in = bytes, .budget = MOST_VALUES};
    for (int code;
         !machine.problem && !machine.in.failed && (code = (int)read_little(&machine, 1)) != '.';) {
        obey(&machine, code);
        if (machine.value_count > 4 * MOST_VALUES || machine.depth > MOST_VALUES)
            machine.problem = "it is over the limit of a million values";
    }
    if (!machine.problem && (machine.in.failed || machine.depth != 1 || machine.stack[0] == MARK))
        machine.problem = "this pickle is damaged or cut off";
    cJSON *root = machine.problem ? NULL : convert(&machine, machine.stack[0], skipped, 0);
    for (int i = 0; i < machine.value_count; i++)
        if (machine.values[i].type >= LIST)
            free(machine.values[i].items);
    free(machine.values);
    free(machine.stack);
    free(machine.memo);
    if (!(*problem = machine.problem))
        return root;
    cJSON_Delete(root);
    return NULL;
}
