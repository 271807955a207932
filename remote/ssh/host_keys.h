/* Host keys, verified as ssh would. */
#pragma once

#include "remote/ssh/route.h"
#include "remote/transport/transport.h"

enum key_verdict { KEY_TRUSTED, KEY_UNKNOWN, KEY_CHANGED, KEY_REVOKED, KEY_FOR_SSH_TO_JUDGE };

void host_keys_look_up(struct route *route); /* known_hosts.c; it blocks */
/* The listed key types, in ssh's order of preference; empty where none is listed. */
void host_keys_algorithms(const struct route *route, struct buffer *out);
enum key_verdict host_keys_judge(const struct route *route, const void *key, size_t length);
/* Fails the transport for an unknown, changed or revoked key. */
void host_keys_refuse(struct transport *transport, enum key_verdict verdict);
