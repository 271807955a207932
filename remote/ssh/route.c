#include "remote/ssh/route.h"

#include <errno.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "probes/common/process.h"
#include "probes/common/text.h"
#include "remote/ssh/host_keys.h"
#include "remote/ssh/policy.h"
#include "remote/system/subprocess.h"

/* With any of these set, libssh2 would not do what ssh does. */
static const char *const settings_for_ssh[] = {
    "certificatefile", "pkcs11provider",    "revokedhostkeys",  "bindaddress",    "bindinterface",
    "setenv",          "knownhostscommand", "verifyhostkeydns", "proxyusefdpass",
};

static bool is_readable(const char *flag, const char *path, struct buffer *error)
{
    if (!path || strcmp(path, "none") == 0 || path[0] == '~' || access(path, R_OK) == 0)
        return true;
    buffer_printf(error, "%s %s: %s", flag, path, strerror(errno));
    return false;
}

bool ssh_options_check(const struct ssh_options *options, struct buffer *error)
{
    bool good = is_readable("-F", options->config, error);
    for (int i = 0; good && i < options->identities.count; i++)
        good = is_readable("-i", options->identities.items[i], error);
    return good;
}

void ssh_options_spell(const struct ssh_options *options, const struct target *target,
                       struct strings *words)
{
    strings_add_option(words, "-F", options->config);
    strings_add_option(words, "-l", target->user ? target->user : options->user);
    strings_add_options(words, "-i", &options->identities);
    strings_add_options(words, "-o", &options->settings);
    if (target->port || options->port) {
        strings_add(words, "-p");
        strings_addf(words, "%d", target->port ? target->port : options->port);
    }
}

struct route *route_new(const struct ssh_options *options, const struct target *target)
{
    struct route *route = NEW(struct route, 1);
    route->name = duplicate_text(target->name);
    route->timeout = options->timeout;
    strings_add(&route->arguments, "ssh");
    ssh_options_spell(options, target, &route->arguments);
    return route;
}

static const char *value_in(const char *line, const char *key)
{
    return text_starts_with(line, key) && line[strlen(key)] == ' ' ? line + strlen(key) + 1 : NULL;
}

const char *route_setting(const struct route *route, const char *key)
{
    for (int i = 0; i < route->config.count; i++) {
        const char *value = value_in(route->config.items[i], key);
        if (value)
            return strcmp(value, "none") == 0 || strcmp(value, "false") == 0 ||
                           strcmp(value, "no") == 0
                       ? ""
                       : value;
    }
    return "";
}

char *route_expand(const struct route *route, const char *path)
{
    /* Like ssh, it goes by the password file and not by $HOME. */
    struct passwd entry, *own = NULL;
    char storage[4096];
    getpwuid_r(getuid(), &entry, storage, sizeof storage, &own);
    const char *home = own ? own->pw_dir : "";
    const char *tokens = "dhnpru%";
    const char *values[] = {
        home, route->host, route->name, route->port, route->user, own ? own->pw_name : "", "%"};
    struct buffer out = {0};
    if (text_starts_with(path, "~/")) {
        buffer_printf(&out, "%s", home);
        path++;
    }
    for (; *path; path++) {
        const char *token = path[0] == '%' && path[1] ? strchr(tokens, path[1]) : NULL;
        if (token) {
            buffer_printf(&out, "%s", values[token - tokens]);
            path++;
        } else {
            buffer_append(&out, path, 1);
        }
    }
    return buffer_release(&out);
}

static bool read_config(struct route *route, int64_t deadline)
{
    struct strings command = {0};
    struct buffer output = {0}, errors = {0};
    for (int i = 0; i < route->arguments.count; i++)
        strings_add(&command, route->arguments.items[i]);
    strings_add(&command, "-TG");
    strings_add_option(&command, "--", route->name);
    bool read = subprocess_capture(&command, deadline, &output, &errors) == 0;
    if (!read)
        buffer_printf(&route->error, "cannot read the SSH configuration: %s", last_line(&errors));
    for (char *rest = output.data, *line; (line = strsep(&rest, "\n"));)
        strings_add(&route->config, line);
    strings_free(&command);
    buffer_free(&output);
    buffer_free(&errors);
    return read;
}

/* The type and cipher show in the first line of base64. Decrypting a key would stall the loop. */
static bool suits_libssh2(const struct route *route, const char *path)
{
    char start[160];
    if (!read_small_file(path, start, sizeof start) || strstr(start, "ENCRYPTED"))
        return false;
    bool is_plain = strstr(start, "b3BlbnNzaC1rZXktdjEAAAAABG5vbmU"); /* openssh-key-v1, none */
    if (strstr(start, "BEGIN RSA") || (is_plain && strstr(start, "AAAAdzc2gtcn")))
        return ssh_policy_accepts_key(route, "ssh-rsa");
    if (strstr(start, "BEGIN EC ") || (is_plain && strstr(start, "AABNlY2RzYS"))) /* of any curve */
        return ssh_policy_accepts_key(route, "ecdsa-sha2-nistp256") &&
               ssh_policy_accepts_key(route, "ecdsa-sha2-nistp384") &&
               ssh_policy_accepts_key(route, "ecdsa-sha2-nistp521");
    return is_plain && strstr(start, "AAAAtzc2gtZW") &&
           ssh_policy_accepts_key(route, "ssh-ed25519");
}

static void consider_identity(struct route *route, const char *setting)
{
    char *path = route_expand(route, setting);
    struct buffer certificate = {0};
    buffer_printf(&certificate, "%s-cert.pub", path);
    if (access(certificate.data, R_OK) == 0)
        route->needs_ssh = "a certificate";
    else if (suits_libssh2(route, path))
        strings_add(&route->identities, path);
    buffer_free(&certificate);
    free(path);
}

static void find_identities(struct route *route)
{
    for (int i = 0; i < route->config.count; i++) {
        const char *value = value_in(route->config.items[i], "identityfile");
        if (value)
            consider_identity(route, value);
    }
    const char *agent = route_setting(route, "identityagent");
    bool switched_off = strings_find(&route->config, "identityagent none") >= 0 ||
                        strcmp(route_setting(route, "identitiesonly"), "yes") == 0;
    if (!*agent || *agent == '$' || strcmp(agent, "SSH_AUTH_SOCK") == 0)
        agent = getenv(*agent == '$' ? agent + 1 : "SSH_AUTH_SOCK");
    if (agent && *agent && !switched_off)
        route->agent = route_expand(route, agent);
}

static void find_addresses(struct route *route)
{
    const char *family = route_setting(route, "addressfamily");
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    if (text_starts_with(family, "inet"))
        hints.ai_family = strcmp(family, "inet6") == 0 ? AF_INET6 : AF_INET;
    int error = getaddrinfo(route->host, route->port, &hints, &route->addresses);
    if (error)
        buffer_printf(&route->error, "cannot resolve the name %s: %s", route->host,
                      gai_strerror(error));
}

void route_find(struct route *route)
{
    int64_t deadline = clock_now() + route->timeout;
    if (!read_config(route, deadline))
        return;
    route->host = route_setting(route, "hostname");
    route->port = route_setting(route, "port");
    route->user = route_setting(route, "user");
    for (size_t i = 0; i < COUNT_OF(settings_for_ssh); i++)
        if (*route_setting(route, settings_for_ssh[i]))
            route->needs_ssh = settings_for_ssh[i];
    if (access(route_setting(route, "controlpath"), F_OK) == 0)
        route->needs_ssh = "the connection that is open already (ControlPath)";
    find_identities(route);
    if ((!route->identities.count && !route->agent) ||
        !*route_setting(route, "pubkeyauthentication"))
        route->needs_ssh = "a password, a passphrase or this type of key";
    host_keys_look_up(route);
    if (!route->needs_ssh)
        route->needs_ssh = ssh_policy_obstacle(route);
    if (*route_setting(route, "proxycommand"))
        route->proxy = route_expand(route, route_setting(route, "proxycommand"));
    if (!route->needs_ssh && !route->proxy && !*route_setting(route, "proxyjump"))
        find_addresses(route);
}

bool route_exists(const struct ssh_options *options, const char *name)
{
    struct route *route = route_new(options, &(struct target){.name = (char *)name});
    bool is_read = read_config(route, clock_now() + route->timeout);
    route->host = is_read ? route_setting(route, "hostname") : name;
    bool exists = strcasecmp(route->host, name) != 0 || *route_setting(route, "proxycommand") ||
                  *route_setting(route, "proxyjump");
    if (!exists)
        find_addresses(route);
    exists |= route->addresses != NULL;
    route_free(route);
    return exists;
}

void route_free(struct route *route)
{
    if (!route)
        return;
    if (route->addresses)
        freeaddrinfo(route->addresses);
    strings_free(&route->arguments);
    strings_free(&route->config);
    strings_free(&route->identities);
    strings_free(&route->known_keys);
    strings_free(&route->revoked_keys);
    buffer_free(&route->error);
    free(route->name);
    free(route->agent);
    free(route->proxy);
    free(route);
}
