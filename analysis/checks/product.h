/* Which Ascend product a host has, and versions as Huawei writes them. */
#pragma once

#include "analysis/model/model.h"

/* In the order of --product's choices. */
#define PRODUCT_CHOICES "auto|910|A2|A3|950|310P|200I|300I-Duo"
enum product {
    PRODUCT_UNKNOWN,
    PRODUCT_910,
    PRODUCT_A2,
    PRODUCT_A3,
    PRODUCT_950,
    PRODUCT_310P,
    PRODUCT_200I,
    PRODUCT_DUO,
    PRODUCTS
};

enum product_bits {
    ON_910 = 1 << PRODUCT_910,
    ON_A2 = 1 << PRODUCT_A2,
    ON_A3 = 1 << PRODUCT_A3,
    ON_950 = 1 << PRODUCT_950,
    ON_DUO = 1 << PRODUCT_DUO,
    ON_310P = 1 << PRODUCT_310P | ON_DUO,
    ON_200I = 1 << PRODUCT_200I,
    ON_ALL = (1 << PRODUCTS) - 1,
};

const char *product_name(enum product product);
void products_describe(struct buffer *out, unsigned bits); /* "A2, A3" or "all" */
enum product product_of(const struct host *host);
struct ids npus_of(const struct host *host); /* their physical ids */

/* "25.0.rc1.1" is 2500 and "8.3.RC1" is 803. -1 for NULL and for what is no version. */
int version_number(const char *text);
