#include "tests/support/chance.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t position;

void chance_seed(uint64_t seed)
{
    position = seed;
}

/* SplitMix64 */
uint64_t chance_bits(void)
{
    uint64_t bits = position += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int chance_below(int bound)
{
    return (int)(chance_bits() % (uint64_t)MAX(bound, 1));
}

double chance_unit(void)
{
    return ((double)(chance_bits() >> 11) + 0.5) / 0x1p53;
}

double chance_factor(double spread)
{
    double radius = sqrt(-2 * log(chance_unit()));
    return exp(spread * radius * cos(2 * M_PI * chance_unit()));
}

void chance_shuffle(int *items, int count)
{
    for (int i = 0; i < count; i++) {
        int j = chance_below(i + 1);
        items[i] = items[j];
        items[j] = i;
    }
}

void chance_damage(struct buffer *out, const void *data, size_t length)
{
    static const char telling[] = "\0\xff\x80\x7f\n\r\x1b 09-.,;e[]{}\"=";
    const char *bytes = data;
    size_t at = (size_t)chance_below((int)length), kind = (size_t)chance_below(8);
    buffer_clear(out);
    buffer_append(out, bytes, at);
    if (kind == 0)
        return;
    char filler = telling[chance_below(sizeof telling - 1)];
    for (int left = kind == 1 ? 1 + chance_below(24) : 0; left > 0; left--)
        buffer_append(out, &filler, 1);
    at = kind == 2 ? (size_t)chance_below((int)length) : at;
    buffer_append(out, bytes + at, length - at);
    for (int left = kind > 2 ? 1 + chance_below(3) : 0; left > 0 && out->length; left--) {
        char *byte = &out->data[chance_below((int)out->length)];
        *byte = (char)(kind > 5 ? telling[chance_below(sizeof telling - 1)] : chance_below(256));
    }
}

const char *file_holding(const void *data, size_t length)
{
    static int fd = -1;
    static char path[32];
    if (fd >= 0)
        close(fd);
    fd = memfd_create("test", 0);
    if (fd < 0 || write(fd, length ? data : "", length) != (ssize_t)length)
        abort();
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return path;
}
