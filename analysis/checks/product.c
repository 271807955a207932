#include "analysis/checks/product.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "probes/common/text.h"

const char *product_name(enum product product)
{
    static const char *const names[PRODUCTS] = {
        "an unknown product", "910", "A2", "A3", "950", "310P", "200I", "300I-Duo"};
    return names[product];
}

void products_describe(struct buffer *out, unsigned bits)
{
    const char *before = "";
    for (enum product product = PRODUCT_910; bits != ON_ALL && product < PRODUCTS; product++) {
        if (bits >> product & 1) {
            buffer_printf(out, "%s%s", before, product_name(product));
            before = ", ";
        }
    }
    buffer_printf(out, "%s", bits == ON_ALL ? "all" : "");
}

static enum product by_pci_id(const char *id)
{
    static const char *const ids[PRODUCTS] = {[PRODUCT_910] = "0xd801",
                                              [PRODUCT_A2] = "0xd802",
                                              [PRODUCT_A3] = "0xd803",
                                              [PRODUCT_950] = "0xd806",
                                              [PRODUCT_310P] = "0xd500"};
    for (enum product product = PRODUCT_910; id && product < PRODUCTS; product++)
        if (ids[product] && strcmp(id, ids[product]) == 0)
            return product;
    return PRODUCT_UNKNOWN;
}

/* An A3 calls itself Ascend910, and a plain 910B is of the first generation. */
static enum product by_name(const char *name)
{
    const char *b = strstr(name, "910B");
    return strstr(name, "950")                 ? PRODUCT_950
           : strstr(name, "310P")              ? PRODUCT_310P
           : strstr(name, "310B")              ? PRODUCT_200I
           : b && isdigit((unsigned char)b[4]) ? PRODUCT_A2
           : strcmp(name, "Ascend910") == 0 || strstr(name, "910_93") ||
                   text_starts_with(name, "93")
               ? PRODUCT_A3
           : strstr(name, "910") ? PRODUCT_910
                                 : PRODUCT_UNKNOWN;
}

enum product product_of(const struct host *host)
{
    enum product product = by_pci_id(fact(facts_of(host, 0), "pci device"));
    const char *last_bus = "";
    for (int i = 0; i < host->part_count; i++) {
        const struct part *part = host->parts[i];
        if (part->kind != PART_NPU)
            continue;
        product = product ? product : by_name(part_label(part, LABEL_NAME));
        if (product == PRODUCT_310P && *last_bus &&
            strcmp(last_bus, part_label(part, LABEL_BUS)) == 0)
            return PRODUCT_DUO; /* its two chips share a PCI address */
        last_bus = part_label(part, LABEL_BUS);
    }
    return product;
}

struct ids npus_of(const struct host *host)
{
    struct ids npus = {0};
    for (int i = 0; i < host->part_count; i++)
        if (host->parts[i]->kind == PART_NPU && !host->parts[i]->is_gone)
            ids_add(&npus, host->parts[i]->index);
    return npus;
}

int version_number(const char *text)
{
    char *end = NULL;
    long major = text && isdigit((unsigned char)*text) ? strtol(text, &end, 10) : -1;
    long minor =
        end && *end == '.' && isdigit((unsigned char)end[1]) ? strtol(end + 1, NULL, 10) : -1;
    return minor < 0 || minor > 99 || major > 9999 ? -1 : (int)(100 * major + minor);
}
