/* The signed echo. A request and its reply have the same size. */
#pragma once

#include "probes/common/record.h"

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
/* SipHash-2-4 of whole 64-bit words. */
uint64_t ping_packet_sign(const uint8_t key[PING_KEY_BYTES], const uint64_t *words, size_t count);
