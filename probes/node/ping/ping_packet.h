/* The signed echo. A request and its reply have the same size. */
#pragma once

#include "probes/common/address.h"
#include "probes/common/record.h"

#define PING_ROUND_GAP (80 * MILLISECOND)
#define PING_REPLY_TIMEOUT (550 * MILLISECOND)
#define PING_BURST_GAP (900 * MILLISECOND)

enum { PING_PACKET_BYTES = 32 };

struct ping_packet {
    bool reply;
    uint8_t target, round;
    uint64_t burst; /* ties a reply to the requests now in flight */
    uint64_t held;  /* nanoseconds between the request's arrival and the reply */
};

void ping_packet_encode(const struct ping_packet *packet, const uint8_t key[PING_KEY_BYTES],
                        uint8_t out[PING_PACKET_BYTES]);
/* False for anything that was not signed with this key. */
bool ping_packet_decode(struct ping_packet *packet, const uint8_t key[PING_KEY_BYTES],
                        const uint8_t *bytes, size_t length);
/* The key, and then the only network that may be pinged. */
void ping_read_key(struct cursor *settings, uint8_t key[PING_KEY_BYTES], struct subnet *allowed);
/* Adds to `count` round trips, which are in order. */
void ping_insert(int64_t *round_trips, int count, int64_t round_trip);

struct answer_budget {
    int64_t second;
    int answers;
};

bool answer_budget_allows(struct answer_budget *budget, int each_second); /* one more */
/* SipHash-2-4 of whole 64-bit words. */
uint64_t ping_packet_sign(const uint8_t key[PING_KEY_BYTES], const uint64_t *words, size_t count);
