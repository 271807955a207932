/*
 * Positive half-precision floats: 3 digits, from 2^-14 to 65504, and 0. They order as integers do.
 * These have no branches, so that loops over them vectorise.
 */
#pragma once

#include <stdint.h>
#include <string.h>

#include "probes/common/basics.h"

typedef int16_t half;

enum { HALF_SHIFT = 13, HALF_BIAS = (127 - 15) << 10, HALF_LEAST = 1 << 10, HALF_MOST = 0x7bff };

/* What is beyond the range becomes its nearer end. */
static inline half half_of_positive(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    int32_t rounded = (((bits >> (HALF_SHIFT - 1)) + 1) >> 1) - HALF_BIAS;
    int32_t raised = MAX(rounded, HALF_LEAST);
    return (half)MIN(raised, HALF_MOST);
}

static inline float half_value(half number)
{
    int32_t bits = (number + HALF_BIAS) << HALF_SHIFT & -(int32_t)(number != 0);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}
