/* Linked only by `make portable`: what glibc 2.17 lacks, and where each system keeps its CAs. */
#include <curl/curl.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probes/common/basics.h"

/* Kernels of that age have no such system call. */
ssize_t getrandom(void *bytes, size_t length, unsigned flags)
{
    (void)flags;
    int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    ssize_t got = read(fd, bytes, length);
    close(fd);
    return got;
}

int memfd_create(const char *name, unsigned flags)
{
    return (int)syscall(SYS_memfd_create, name, flags);
}

void explicit_bzero(void *bytes, size_t length)
{
    memset(bytes, 0, length);
    __asm__ volatile("" : : "r"(bytes) : "memory");
}

static const char *system_authorities(void)
{
    const char *const places[] = {
        getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", /* Debian and Ubuntu */
        "/etc/pki/tls/certs/ca-bundle.crt",                            /* RHEL and openEuler */
        "/etc/ssl/ca-bundle.pem",                                      /* SUSE */
    };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (places[i] && access(places[i], R_OK) == 0)
            return places[i];
    return NULL;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names. */
CURL *__real_curl_easy_init(void);

CURL *__wrap_curl_easy_init(void)
{
    CURL *handle = __real_curl_easy_init();
    curl_easy_setopt(handle, CURLOPT_CAINFO, system_authorities());
    curl_easy_setopt(handle, CURLOPT_PROXY_CAINFO, system_authorities());
    return handle;
}
/* NOLINTEND(bugprone-reserved-identifier) */
