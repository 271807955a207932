#include "remote/hosts/hostlist.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/memory.h"
#include "probes/common/text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
enum { INDEX_SLOTS = 4 * LIMIT_HOSTS, LONGEST_HOST = 512, MOST_EXPANSIONS = 4 * LIMIT_HOSTS };

static const char OVER_LIMIT[] = "it goes over the limit of 16384 hosts";

struct expansion {
    struct hostlist *list;
    char label[LONGEST_HOST];
    int produced;
    const char *problem;
};

/* Nothing that could pass for an option, or mean something to a shell in a ProxyCommand. */
static bool is_safe(const char *text, const char *characters)
{
    return *text && *text != '-' && !text[strspn(text, characters)];
}

static const char *split_label(char *text, struct target *target)
{
    char *at = strrchr(text, '@'), *colon;
    target->name = at ? at + 1 : text;
    if (at) {
        *at = '\0';
        target->user = text;
    }
    if (*target->name == '[') { /* an IPv6 address */
        if (!(colon = strchr(++target->name, ']')))
            return "a '[' has no ']'";
        *colon++ = '\0';
        if (*colon && *colon != ':')
            return "only :PORT may follow an IPv6 address in brackets";
    } else {
        colon = strchr(target->name, ':');
        colon = colon && !strchr(colon + 1, ':') ? colon : NULL;
    }
    if (colon && *colon) {
        *colon = '\0';
        if (!text_to_int(colon + 1, 1, UINT16_MAX, &target->port))
            return "a port is a number from 1 to 65535";
    }
    if (!is_safe(target->name, NAME_CHARACTERS ":%") || (at && !is_safe(text, NAME_CHARACTERS "@")))
        return "a name holds letters, digits, '.', '_' and '-', and does not start with '-'";
    return NULL;
}

static size_t slot_of(const struct hostlist *list, const char *label)
{
    size_t slot = hash_bytes(HASH_START, label, strlen(label)) % INDEX_SLOTS;
    while (list->index[slot] && strcmp(list->items[list->index[slot] - 1].label, label) != 0)
        slot = (slot + 1) % INDEX_SLOTS;
    return slot;
}

int hostlist_find(const struct hostlist *list, const char *label)
{
    return list->index ? list->index[slot_of(list, label)] - 1 : -1;
}

const char *hostlist_add_one(struct hostlist *list, const char *label)
{
    if (strlen(label) >= LONGEST_HOST)
        return "the name is too long";
    if (!list->index)
        list->index = NEW(int, INDEX_SLOTS);
    size_t slot = slot_of(list, label);
    if (list->index[slot])
        return NULL;
    char text[LONGEST_HOST];
    struct target target = {0};
    snprintf(text, sizeof text, "%s", label);
    const char *problem = list->count == LIMIT_HOSTS ? OVER_LIMIT : split_label(text, &target);
    if (problem)
        return problem;
    target.label = duplicate_text(label);
    target.name = duplicate_text(target.name);
    target.user = target.user ? duplicate_text(target.user) : NULL;
    PUSH(list->items, list->count, target);
    list->index[slot] = list->count;
    return NULL;
}

static void expand(struct expansion *expansion, size_t used, const char *rest);

/* One item of a bracket, such as 7 or 01-16. */
static void expand_range(struct expansion *expansion, size_t used, char *range, const char *rest)
{
    char *dash = strchr(range, '-');
    int first, last;
    if (dash)
        *dash = '\0';
    if (!text_to_int(range, 0, INT_MAX - 1, &first) ||
        !text_to_int(dash ? dash + 1 : range, first, INT_MAX - 1, &last)) {
        expansion->problem = "a range is written like [1-8,12], from low to high";
        return;
    }
    for (int number = first; number <= last && !expansion->problem; number++) {
        int length = snprintf(expansion->label + used, LONGEST_HOST - used, "%0*d",
                              (int)strlen(range), number);
        expand(expansion, used + (size_t)length, rest);
    }
}

static void expand(struct expansion *expansion, size_t used, const char *rest)
{
    size_t plain = strcspn(rest, "[");
    const char *close = strchr(rest + plain, ']');
    if (rest[plain] && !close) {
        expansion->problem = "a '[' has no ']'";
        return;
    }
    size_t inside = close ? (size_t)(close - rest) - plain - 1 : 0;
    bool is_address = close && memchr(rest + plain, ':', inside);
    plain += is_address ? inside + 2 : 0;
    if (used + plain + 32 >= LONGEST_HOST) {
        expansion->problem = "the name is too long";
        return;
    }
    memcpy(expansion->label + used, rest, plain);
    expansion->label[used += plain] = '\0';
    if (is_address) {
        expand(expansion, used, rest + plain);
    } else if (close) {
        char *ranges = strndup(rest + plain + 1, inside), *left = ranges;
        for (char *range; !expansion->problem && (range = strsep(&left, ","));)
            if (strlen(range) < 24)
                expand_range(expansion, used, range, close + 1);
            else
                expansion->problem = "a number in a range is too long";
        free(ranges);
    } else {
        expansion->problem = ++expansion->produced > MOST_EXPANSIONS
                                 ? OVER_LIMIT
                                 : hostlist_add_one(expansion->list, expansion->label);
    }
}

static void target_free(struct target *target)
{
    free(target->label);
    free(target->user);
    free(target->name);
    pod_free(target->pod);
}

void hostlist_exclude(struct hostlist *list, const struct hostlist *unwanted)
{
    if (!unwanted->count || !list->count)
        return;
    int kept = 0;
    memset(list->index, 0, INDEX_SLOTS * sizeof *list->index);
    for (struct target *host = list->items; host < list->items + list->count; host++) {
        if (hostlist_find(unwanted, host->label) >= 0 || hostlist_find(unwanted, host->name) >= 0) {
            target_free(host);
        } else {
            list->items[kept++] = *host;
            list->index[slot_of(list, host->label)] = kept;
        }
    }
    list->count = kept;
}

static size_t item_length(const char *item)
{
    size_t length = 0;
    for (bool inside = false; item[length] && (inside || !strchr(", \t\r\n!", item[length]));
         length++)
        inside = item[length] == '[' || (inside && item[length] != ']');
    return length;
}

bool hostlist_add(struct hostlist *list, const char *text, struct buffer *error)
{
    struct hostlist unwanted = {0};
    struct expansion expansion = {0};
    bool named = false;
    for (const char *item = text; *item && !expansion.problem;) {
        /* pdsh excludes with "a,-b" and clush with "a!b". */
        bool excludes = named && (*item == '-' || item[-1] == '!');
        item += excludes && *item == '-';
        size_t length = item_length(item);
        char *one = strndup(item, length);
        expansion.list = excludes ? &unwanted : list;
        if (length && one)
            expand(&expansion, 0, one);
        free(one);
        named |= length > 0;
        item += length + (item[length] != '\0');
        if (!named && item[-1] == '!')
            expansion.problem = "'!' follows the hosts that it takes others from";
    }
    hostlist_exclude(list, &unwanted);
    hostlist_free(&unwanted);
    if (!expansion.problem && (!named || !list->count))
        expansion.problem = "it names no host";
    if (expansion.problem)
        buffer_printf(error, "bad host '%.100s': %s", text, expansion.problem);
    return !expansion.problem;
}

void hostlist_free(struct hostlist *list)
{
    for (int i = 0; i < list->count; i++)
        target_free(&list->items[i]);
    free(list->items);
    free(list->index);
    *list = (struct hostlist){0};
}
