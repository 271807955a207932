#include "probes/node/ping/ping_packet.h"

#include <string.h>

#include "probes/common/clock.h"

/* Words are little-endian, as both supported architectures are. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "packets need byte swapping here");

enum { VERSION = 1, SIGNED_WORDS = 3 };

static uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static void mix(uint64_t v[4], int rounds)
{
    while (rounds-- > 0) {
        v[0] += v[1];
        v[2] += v[3];
        v[1] = rotate(v[1], 13) ^ v[0];
        v[3] = rotate(v[3], 16) ^ v[2];
        v[0] = rotate(v[0], 32) + v[3];
        v[2] += v[1];
        v[1] = rotate(v[1], 17) ^ v[2];
        v[3] = rotate(v[3], 21) ^ v[0];
        v[2] = rotate(v[2], 32);
    }
}

uint64_t ping_packet_sign(const uint8_t key[PING_KEY_BYTES], const uint64_t *words, size_t count)
{
    uint64_t k[2];
    memcpy(k, key, sizeof k);
    uint64_t v[4] = {k[0] ^ 0x736f6d6570736575, k[1] ^ 0x646f72616e646f6d,
                     k[0] ^ 0x6c7967656e657261, k[1] ^ 0x7465646279746573};
    for (size_t i = 0; i <= count; i++) {
        uint64_t word = i < count ? words[i] : (uint64_t)(8 * count) << 56;
        v[3] ^= word;
        mix(v, 2);
        v[0] ^= word;
    }
    v[2] ^= 0xff;
    mix(v, 4);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

void ping_packet_encode(const struct ping_packet *packet, const uint8_t key[PING_KEY_BYTES],
                        uint8_t out[PING_PACKET_BYTES])
{
    uint64_t words[SIGNED_WORDS + 1] = {0, packet->burst, packet->held};
    memcpy(words, (uint8_t[]){VERSION, packet->reply, packet->target, packet->round}, 4);
    words[SIGNED_WORDS] = ping_packet_sign(key, words, SIGNED_WORDS);
    memcpy(out, words, PING_PACKET_BYTES);
}

bool ping_packet_decode(struct ping_packet *packet, const uint8_t key[PING_KEY_BYTES],
                        const uint8_t *bytes, size_t length)
{
    uint64_t words[SIGNED_WORDS + 1];
    if (length != PING_PACKET_BYTES || bytes[0] != VERSION)
        return false;
    memcpy(words, bytes, length);
    *packet = (struct ping_packet){bytes[1], bytes[2], bytes[3], words[1], words[2]};
    return words[SIGNED_WORDS] == ping_packet_sign(key, words, SIGNED_WORDS);
}

void ping_read_key(struct cursor *settings, uint8_t key[PING_KEY_BYTES], struct subnet *allowed)
{
    cursor_bytes(settings, key, PING_KEY_BYTES);
    cursor_bytes(settings, allowed->address.bytes, sizeof allowed->address.bytes);
    allowed->prefix = cursor_up_to(settings, ADDRESS_BITS);
}

void ping_insert(int64_t *round_trips, int count, int64_t round_trip)
{
    round_trip = MAX(round_trip, 1);
    for (; count > 0 && round_trips[count - 1] > round_trip; count--)
        round_trips[count] = round_trips[count - 1];
    round_trips[count] = round_trip;
}

bool answer_budget_allows(struct answer_budget *budget, int each_second)
{
    int64_t second = clock_now() / SECOND;
    if (second != budget->second)
        *budget = (struct answer_budget){second, 0};
    return ++budget->answers <= each_second;
}
