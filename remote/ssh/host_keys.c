#include "remote/ssh/host_keys.h"

#include <string.h>

#include "analysis/util/base64.h"

#include "probes/common/text.h"

static bool lists_type(const struct strings *keys, const char *type)
{
    for (int i = 0; i < keys->count; i++)
        if (text_starts_with(keys->items[i], type))
            return true;
    return false;
}

void host_keys_algorithms(const struct route *route, struct buffer *out)
{
    static const char *const types[] = {"ssh-ed25519", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384",
                                        "ecdsa-sha2-nistp521", "ssh-rsa"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!lists_type(&route->known_keys, types[i]) &&
            (route->known_keys.count || !lists_type(&route->revoked_keys, types[i])))
            continue;
        bool rsa = strcmp(types[i], "ssh-rsa") == 0; /* never with SHA-1 signatures */
        buffer_printf(out, "%s%s", out->length ? "," : "",
                      rsa ? "rsa-sha2-512,rsa-sha2-256" : types[i]);
    }
}

static bool lists_key(const struct strings *keys, const char *encoded)
{
    for (int i = 0; i < keys->count; i++)
        if (strcmp(strchr(keys->items[i], ' ') + 1, encoded) == 0)
            return true;
    return false;
}

enum key_verdict host_keys_judge(const struct route *route, const void *key, size_t length)
{
    struct buffer encoded = {0};
    base64_encode(&encoded, key, length);
    bool revoked = lists_key(&route->revoked_keys, buffer_text(&encoded));
    bool known = lists_key(&route->known_keys, buffer_text(&encoded));
    buffer_free(&encoded);
    if (revoked)
        return KEY_REVOKED;
    if (known)
        return KEY_TRUSTED;
    const char *strict = route_setting(route, "stricthostkeychecking");
    bool differs = route->known_keys.count && !route->keys_are_for_another_port;
    /* With checking off, ssh still logs in by key, and so does libssh2. */
    if (!*strict &&
        (differs || strcmp(route_setting(route, "userknownhostsfile"), "/dev/null") == 0))
        return KEY_TRUSTED;
    if (route->has_authority)
        return KEY_FOR_SSH_TO_JUDGE;
    if (differs)
        return KEY_CHANGED;
    /* Where the user accepts new keys, ssh is the one to write them down. */
    return !*strict || strcmp(strict, "accept-new") == 0 ? KEY_FOR_SSH_TO_JUDGE : KEY_UNKNOWN;
}

void host_keys_refuse(struct transport *transport, enum key_verdict verdict)
{
    static const char *const reasons[] = {
        [KEY_UNKNOWN] = "unknown host key: to accept all the new keys at once, add "
                        "-o StrictHostKeyChecking=accept-new",
        [KEY_CHANGED] = "the host key has changed: if the node was reinstalled, remove the old key "
                        "with ssh-keygen -R",
        [KEY_REVOKED] = "the host key is revoked in known_hosts: the node needs a new one",
    };
    transport_fail(transport, FAILURE_LASTING, "%s", reasons[verdict]);
}
