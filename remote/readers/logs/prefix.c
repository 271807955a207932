#include "remote/readers/logs/prefix.h"

#include <ctype.h>
#include <string.h>

#include "probes/common/bounds.h"
#include "probes/common/text.h"

enum { MOST_PREFIXES = 8, SEARCHED_BYTES = 120 };

/* Each gives what follows its prefix, or NULL where the text does not start with one. */
typedef const char *prefix_reader(const char *at, struct writer *writer);

/* Every line comes here, and ctype.h asks the locale. */
static bool is_digit(char c)
{
    return (unsigned)(c - '0') < 10;
}

static bool is_letter(char c)
{
    return (unsigned)((c | ' ') - 'a') < 26;
}

static const char *after_number(const char *at, int most, int *number)
{
    int64_t value = 0;
    const char *end = at;
    for (; at && is_digit(*end) && value < most; end++)
        value = 10 * value + *end - '0';
    if (end == at || value >= most)
        return NULL;
    *number = (int)value;
    return end;
}

static const char *after(const char *at, const char *text)
{
    for (; at && *text; at++, text++)
        if (*at != *text)
            return NULL;
    return at;
}

static const char *after_name(const char *at)
{
    while (is_letter(*at) || is_digit(*at) || *at == '-' || *at == '.' || *at == '_')
        at++;
    return at;
}

static void set_host(struct writer *writer, const char *start, const char *end)
{
    text_printable(writer->host, sizeof writer->host, start, (size_t)(end - start));
}

/* PyTorch's "[rank13]:" is global. torchrun's "[default5]:" is a role and a local rank. */
static const char *read_torch(const char *at, struct writer *writer)
{
    const char *name = after(at, "["), *digits = name;
    int number;
    while (digits && (is_letter(*digits) || *digits == '_'))
        digits++;
    const char *end =
        digits != name ? after(after_number(digits, LIMIT_RANKS, &number), "]:") : NULL;
    if (!end)
        return NULL;
    if (after(name, "rank") == digits)
        writer->rank = number;
    else
        writer->local_rank = number;
    return end + (*end == ' ');
}

/* srun -l, or MPICH's mpiexec -l. */
static const char *read_task(const char *at, struct writer *writer)
{
    int task;
    const char *end = *at == '[' ? after(after_number(at + 1, LIMIT_RANKS, &task), "] ")
                                 : after(after_number(at, LIMIT_RANKS, &task), ":");
    if (!end || writer->task >= 0 || (*at != '[' && *end && *end++ != ' '))
        return NULL;
    writer->task = task;
    return end;
}

/* Open MPI's --tag-output: "[1,5]<stderr>:", or horovodrun's "[5]<stderr>:" */
static const char *read_mpirun(const char *at, struct writer *writer)
{
    const char *job = *at == '[' ? after_name(at + 1) : NULL;
    int rank;
    job = job && *job == '@' ? after_name(job + 1) : job;
    const char *number = after(job, "]") ? at + 1 : after(job, ",");
    const char *stream = after(after_number(number, LIMIT_RANKS, &rank), "]<std");
    if (!stream || !(stream = after(after_name(stream), ">:")))
        return NULL;
    writer->task = rank;
    writer->is_of_mpi = true;
    return stream + (*stream == ' ');
}

/* kubectl logs --prefix: "[pod/NAME/CONTAINER] " */
static const char *read_kubectl(const char *at, struct writer *writer)
{
    const char *pod = after(at, "[pod/"), *slash = pod ? after_name(pod) : NULL;
    const char *end = after(slash, "/") ? after(after_name(slash + 1), "] ") : NULL;
    if (end)
        set_host(writer, pod, slash);
    return end;
}

/* Ray's and vLLM's "(Worker[rank=3] pid=7, ip=192.0.2.1) " */
static const char *read_ray(const char *at, struct writer *writer)
{
    const char *end = *at == '(' ? memchr(at, ')', strnlen(at, SEARCHED_BYTES)) : NULL;
    if (!end)
        return NULL;
    size_t length = (size_t)(end - at);
    const char *pid = memmem(at, length, "pid=", 4), *address = memmem(at, length, " ip=", 4),
               *rank = memmem(at, length, "[rank=", 6);
    if (!pid || !after_number(pid + 4, INT32_MAX, &writer->pid))
        return NULL;
    if (address)
        set_host(writer, address + 4, after_name(address + 4));
    if (rank)
        after_number(rank + 6, LIMIT_RANKS, &writer->rank);
    writer->is_folded = true;
    return end + 1 + (end[1] == ' ');
}

/* Programs and exceptions put their names in front of a colon too. */
static bool is_like_a_host(const char *start, const char *end)
{
    static const char *const others[] = {"python", "mlx",  "rank", "Rank",  "epoch",
                                         "Epoch",  "step", "Step", "iter",  "cuda",
                                         "npu",    "GPU",  "h5py", "urllib"};
    bool has_digit = false, has_lower = false;
    for (const char *at = start; at < end; at++) {
        has_digit |= isdigit((unsigned char)*at) != 0;
        has_lower |= islower((unsigned char)*at) || *at == '-' || *at == '.';
    }
    for (size_t i = 0; has_digit && i < COUNT_OF(others); i++)
        if (after(start, others[i]))
            return false;
    return has_digit && has_lower && !memmem(start, (size_t)(end - start), "Error", 5) &&
           !memmem(start, (size_t)(end - start), "Exception", 9) &&
           !memmem(start, (size_t)(end - start), ".py", 3);
}

/* pdsh's "node1: ", or NCCL's "node1:PID:THREAD [DEVICE] " */
static const char *read_host(const char *at, struct writer *writer)
{
    const char *colon = after_name(at);
    int pid, thread, device;
    if (colon == at || *colon != ':')
        return NULL;
    const char *nccl =
        after_number(after(after_number(colon + 1, INT32_MAX, &pid), ":"), INT32_MAX, &thread);
    if ((nccl = after(after_number(after(nccl, " ["), 1024, &device), "] "))) {
        set_host(writer, at, colon);
        writer->pid = pid;
        writer->device = device;
        return nccl;
    }
    if ((colon[1] && colon[1] != ' ') || !is_like_a_host(at, colon))
        return NULL;
    set_host(writer, after(at, "slurmstepd-") ? after(at, "slurmstepd-") : at, colon);
    return colon + 1 + (colon[1] == ' ');
}

/* "2026-01-05T10:00:00.123Z " or "[2026-01-05 10:00] " */
static const char *read_date(const char *at, struct writer *writer)
{
    int year;
    (void)writer;
    at += *at == '[';
    const char *end = after_number(at, 3000, &year);
    if (end != at + 4 || (*end != '-' && *end != '/') || strspn(end, "0123456789-/") < 6 || !end[6])
        return NULL;
    end += 7 + strspn(end + 7, "0123456789:.,+-Z");
    end += *end == ']';
    if (after(end, " stdout F ") || after(end, " stderr F ")) /* as a kubelet stores it */
        return end + strlen(" stdout F ");
    return *end == ' ' ? end + 1 : NULL;
}

/* Behind a prefix that no reader knows, or a progress bar: "[rank3]:", or syslog's "HOST kernel: "
 */
static const char *read_late_prefix(const char *at, struct writer *writer)
{
    size_t length = strnlen(at, SEARCHED_BYTES);
    for (const char *colon = at; (colon = memchr(colon, ':', length - (size_t)(colon - at)));
         colon++) {
        const char *start, *end;
        if (colon > at && colon[-1] == ']' && (start = memrchr(at, '[', (size_t)(colon - at))) &&
            (after(start, "[rank") || after(start, "[default")) &&
            (end = read_torch(start, writer)))
            return end;
        if (colon - at > 8 && after(colon - 7, " kernel: ")) {
            start = memrchr(at, ' ', (size_t)(colon - 7 - at));
            if (start && after_name(start + 1) == colon - 7)
                set_host(writer, start + 1, colon - 7);
            return colon + 2;
        }
    }
    return NULL;
}

const char *prefix_read(const char *line, struct writer *writer)
{
    static prefix_reader *const bracketed[] = {read_torch,  read_task,    read_date,
                                               read_mpirun, read_kubectl, NULL};
    static prefix_reader *const others[] = {read_task, read_date, read_host, read_ray, NULL};
    for (int left = MOST_PREFIXES; left > 0; left--) {
        const char *start = line, *end = NULL;
        while (*start == ' ')
            start++;
        for (prefix_reader *const *reader = *start == '[' ? bracketed : others; !end && *reader;
             reader++)
            end = (*reader)(start, writer);
        if (!end && !(end = read_late_prefix(start, writer)))
            break;
        line = end;
    }
    return line;
}

struct writer writer_of_path(const char *path)
{
    struct writer writer = UNKNOWN_WRITER;
    const char *name = basename(path), *folder = name > path ? name - 1 : name;
    int attempt, number;
    while (folder > path && folder[-1] != '/')
        folder--;
    /* Higher up, a "rank" in a path is more likely part of a run's name, as in lora_rank8. */
    for (const char *at = folder; (at = strcasestr(at, "rank")); at++) {
        const char *end =
            after_number(at + 4 + (at[4] && strchr("_-.", at[4])), LIMIT_RANKS, &number);
        bool is_local = at - path >= 6 && strncasecmp(at - 6, "local", 5) == 0,
             is_other = at - path >= 5 && (strncasecmp(at - 5, "node", 4) == 0 ||
                                           strncasecmp(at - 5, "lora", 4) == 0);
        if (!end || is_other || (at > path && isalpha((unsigned char)at[-1])) ||
            (at < name && (at != folder || *end != '/')))
            continue;
        *(is_local ? &writer.local_rank : &writer.rank) = number;
    }
    const char *run = strstr(path, "attempt_");
    if (run &&
        after(after_number(after(after_number(run + 8, 1 << 20, &attempt), "/"), 1024, &number),
              "/"))
        writer.local_rank = number;
    return writer;
}
