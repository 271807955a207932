#include "probes/node/rdma/routes.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/old_glibc.h"

USE_OLDEST(pthread_create);

enum { MOST_ROUTES = 512, THREADS_FOR_TARGETS = 8, THREADS_FOR_ANSWERS = 2 };

static struct route routes[MOST_ROUTES];
static int done = -1;
/* Answers have their own, so that they never queue behind a dead target. */
static struct queue {
    int pipe[2];
} targets, answers;

static enum route_state make(struct route *route)
{
    if (route->handle)
        verbs.destroy_ah(route->handle);
    route->handle = NULL;
    route->error = 0;
    if (clock_now() - route->wanted_at > SECOND)
        return ROUTE_FAILED;
    route->state = ROUTE_RESOLVING;
    if ((route->handle = verbs.create_ah(route->domain, &route->attributes)))
        return ROUTE_READY;
    route->error = errno;
    return errno == ETIMEDOUT || errno == EHOSTUNREACH || errno == ENETUNREACH ? ROUTE_UNREACHABLE
                                                                               : ROUTE_FAILED;
}

static void *serve(void *own)
{
    const struct queue *queue = own;
    for (int index; read(queue->pipe[0], &index, sizeof index) == sizeof index;) {
        routes[index].state = make(&routes[index]);
        if (queue == &answers)
            eventfd_write(done, 1);
    }
    return NULL;
}

int routes_open(void)
{
    pthread_t thread;
    if (pipe(targets.pipe) != 0 || pipe(answers.pipe) != 0 || (done = eventfd(0, EFD_NONBLOCK)) < 0)
        return -1;
    for (int i = 0; i < THREADS_FOR_TARGETS + THREADS_FOR_ANSWERS; i++)
        if ((errno = pthread_create(&thread, NULL, serve,
                                    i < THREADS_FOR_ANSWERS ? &answers : &targets)))
            return -1;
    return done;
}

static bool leads_alike(const struct route *route, const struct ibv_pd *domain,
                        const struct ibv_ah_attr *attributes)
{
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): verbs_route clears the padding */
    return route->domain == domain && !memcmp(&route->attributes, attributes, sizeof *attributes);
}

struct route *route_to(const struct verbs_port *port, const struct port_address *to,
                       uint32_t flow_label, bool is_for_answer)
{
    static int used;
    struct ibv_ah_attr attributes;
    if (!verbs_route(port, to, flow_label, &attributes))
        return NULL;
    int64_t now = clock_now();
    struct route *spare = NULL;
    for (struct route *route = routes; route < routes + used; route++) {
        enum route_state state = route->state;
        if (leads_alike(route, port->domain, &attributes) &&
            (state == ROUTE_READY ||
             (state < ROUTE_READY && (!is_for_answer || route->is_for_answer)))) {
            route->wanted_at = now;
            return route;
        }
        if (!spare && state >= ROUTE_READY && now - route->wanted_at > ROUTE_KEPT)
            spare = route;
    }
    if (!spare && used == MOST_ROUTES)
        return NULL;
    spare = spare ? spare : &routes[used++];
    spare->domain = port->domain;
    memcpy(&spare->attributes, &attributes, sizeof attributes);
    spare->wanted_at = now;
    spare->is_for_answer = is_for_answer;
    spare->state = ROUTE_QUEUED;
    int index = (int)(spare - routes);
    if (write((is_for_answer ? answers : targets).pipe[1], &index, sizeof index) < 0)
        spare->state = ROUTE_FAILED;
    return spare;
}
