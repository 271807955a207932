#include "remote/readers/logs/step_times.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "remote/readers/logs/log_line.h"
#include "remote/readers/logs/pattern.h"

/* A bar's clock counts whole seconds, so this is what a step of 5% needs to show. */
enum { BAR_SECONDS = 40 };

struct step_format {
    const char *pattern, *per; /* its rate counts so many a second */
};

/* Where a log has several, the earlier is followed. */
static const struct step_format formats[] = {
    {NULL, NULL}, /* --step-pattern */
    /* Megatron, MindSpeed and BigScience's fork */
    {"iteration {step}/{*}elapsed time per iteration (ms):{ms}", NULL},
    {"iteration {step}/{*}elapsed time per iteration (s):{seconds}", NULL},
    /* NeMo */
    {"global_step:{step}{*}train_step_timing in s:{seconds}", NULL},
    {"global_step={step}{*}train_step_timing in s={seconds}", NULL},
    /* torchtitan */
    {"step:{step}{*} tps:{rate}", "token"},
    {"step:{step}{*} wps:{rate}", "token"},
    /* DeepSpeed */
    {"global_step={step}{*}CurrSamplesPerSec={rate}", "sample"},
    /* tqdm, as the Hugging Face Trainer and Lightning use it */
    {NULL, NULL},
};
#define OWN_FORMAT (&formats[0])
#define BAR_FORMAT (&formats[COUNT_OF(formats) - 1])

const char *const step_marks[] = {"elapsed time per iteration",
                                  "train_step_timing",
                                  " tps:",
                                  " wps:",
                                  "CurrSamplesPerSec",
                                  "it/s]",
                                  "it/s,",
                                  "s/it]",
                                  "s/it,",
                                  "batch/s",
                                  "s/batch",
                                  "step/s",
                                  "s/step",
                                  NULL};

bool step_pattern_is_valid(const char *pattern)
{
    return pattern_is_valid(pattern) && strstr(pattern, "{step}");
}

static bool is_other_work(const char *line, const char *end)
{
    static const char *const words[] = {
        "load",   "fetch",   "map",     "filter", "generat", "token",  "valid", "eval",   "test",
        "sanity", "predict", "process", "captur", "resolv",  "saving", "writ",  "compil", "warm"};
    char title[48];
    size_t length = MIN((size_t)(end - line), sizeof title - 1);
    memcpy(title, end - length, length);
    title[length] = '\0';
    const char *own = strrchr(title, ']') ? strrchr(title, ']') : title;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(own, words[i]))
            return true;
    return false;
}

static int seconds_of_clock(const char *at)
{
    int seconds = 0;
    for (int part = 0; part < 3 && isdigit((unsigned char)*at); part++) {
        char *end;
        seconds = 60 * seconds + (int)MIN(strtol(at, &end, 10), 99999);
        at = end + (*end == ':');
    }
    return seconds;
}

/* Of all the bars in a log, the one that has run the longest is taken for training's. */
static bool follows_bar(struct step_times *times, int total, int elapsed, struct step *step)
{
    if (total == times->bar.total)
        return true;
    bool has_finished = times->bar.count == times->bar.total;
    if (times->bar.total && elapsed <= times->bar.elapsed / (has_finished ? 4 : 1))
        return false;
    memset(&times->bar, 0, sizeof times->bar);
    times->bar.total = total;
    step->starts_series = true;
    return true;
}

/* " 24%|##   | 212/900 [30:23<1:38:36,  8.60s/it]" */
static bool read_bar(struct step_times *times, const char *line, struct step *step)
{
    struct captures fields;
    captures_clear(&fields);
    const char *percent = strstr(line, "%|"), *clock = percent ? strstr(percent, " [") : NULL,
               *comma = clock ? strchr(clock, ',') : NULL;
    if (!comma || !pattern_match("| {step}/{batch} [", percent, &fields) ||
        is_other_work(line, percent))
        return false;
    char *unit;
    int count = captures_index(&fields, FIELD_STEP), total = captures_index(&fields, FIELD_BATCH),
        elapsed = seconds_of_clock(clock + 2);
    double rate = strtod(comma + 1, &unit);
    if (count <= 0 || total <= 0 || !(rate > 1e-9 && rate < 1e9) ||
        !follows_bar(times, total, elapsed, step))
        return false;
    bool is_epoch = memmem(line, (size_t)(percent - line), "Epoch ", 6);
    if (count < times->bar.count && (is_epoch || times->bar.count == total) &&
        elapsed < times->bar.elapsed) {
        times->bar.offset = (int)((times->bar.offset + (int64_t)total) % (INT32_MAX / 2));
        times->bar.since_count = times->bar.since_elapsed = 0;
    }
    times->bar.count = count;
    times->bar.elapsed = elapsed;
    step->number = (int)(((int64_t)times->bar.offset + count) % INT32_MAX);
    step->nanoseconds = SECOND * (unit[0] == 's' && unit[1] == '/' ? rate : 1 / rate);
    if (is_epoch) { /* Lightning's rate is the mean since the epoch began */
        int seconds = elapsed - times->bar.since_elapsed, steps = count - times->bar.since_count;
        step->nanoseconds =
            seconds >= BAR_SECONDS && steps > 0 ? (double)seconds * SECOND / steps : NAN;
        if (seconds >= BAR_SECONDS || steps < 0) {
            times->bar.since_count = count;
            times->bar.since_elapsed = elapsed;
        }
    }
    return true;
}

static bool read_format(const struct step_times *times, const struct step_format *format,
                        const char *pattern, const char *line, struct step *step)
{
    struct captures fields;
    captures_clear(&fields);
    if (!pattern_match(pattern, line, &fields) ||
        (step->number = captures_index(&fields, FIELD_STEP)) < 0)
        return false;
    if (!pattern_match("global batch size:{batch}", line, &fields))
        pattern_match("global_batch_size:{batch}", line, &fields);
    step->batch_size = MAX(captures_index(&fields, FIELD_BATCH), 0);
    const double *numbers = fields.numbers;
    step->nanoseconds = fmax(numbers[FIELD_SECONDS] * SECOND, numbers[FIELD_MS] * MILLISECOND);
    if (!isnan(step->nanoseconds))
        return true;
    if (!format->per && !isnan(numbers[FIELD_RATE])) {
        step->nanoseconds = SECOND / numbers[FIELD_RATE];
    } else if (step->time % SECOND || times->time % SECOND || isnan(numbers[FIELD_RATE])) {
        if (format == times->format && times->time && step->number > times->number)
            step->nanoseconds = (double)(step->time - times->time) / (step->number - times->number);
    } else {
        step->nanoseconds = SECOND / numbers[FIELD_RATE];
        step->per = format->per;
    }
    return true;
}

bool step_times_read(struct step_times *times, const char *pattern, const char *line,
                     uint64_t writer, struct step *step)
{
    const struct step_format *format = formats;
    /* Those of another writer can only matter in a better format. */
    const struct step_format *end =
        times->format ? times->format + (writer == times->writer) : BAR_FORMAT + 1;
    *step = (struct step){0};
    for (; format < end; format++) {
        const char *own = format == OWN_FORMAT ? pattern : format->pattern;
        struct captures unused;
        if (own && !pattern_match(own, line, &unused))
            continue;
        if (own || format == BAR_FORMAT)
            step->time = log_time_before(line, line + strnlen(line, 160));
        if (own ? read_format(times, format, own, line, step)
                : format == BAR_FORMAT && read_bar(times, line, step))
            break;
    }
    if (format == end)
        return false;
    step->starts_series |= format != times->format;
    if (!step->starts_series && step->number == times->number)
        return false;
    step->goes_back = !step->starts_series && step->number < times->number;
    if (!(step->nanoseconds > 0 && step->nanoseconds < 1e18))
        step->nanoseconds = NAN;
    times->format = format;
    times->writer = writer;
    times->number = step->number;
    times->time = step->time;
    return true;
}
