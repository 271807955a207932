#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "probes/common/clock.h"
#include "probes/common/memory.h"
#include "remote/downloads.h"
#include "remote/readers/profiles/profiles.h"
#include "remote/system/progress.h"
#include "tui/commands/commands.h"
#include "tui/commands/interrupts.h"
#include "tui/commands/monitor.h"
#include "tui/report/output.h"
#include "tui/words/wording.h"

/* msprof parses its data once the period is over, which takes longer for a long one. */
#define PARSING_TIME (300 * SECOND)
static int list_options(void)
{
    for (const struct msprof_option *option = msprof_options; option->name; option++) {
        struct buffer text = {0};
        buffer_printf(&text, "%s", option->help);
        if (option->collects)
            buffer_printf(&text, "; --collect %s%s", option->collects,
                          option->is_default ? ", a default" : "");
        if (option->needs || option->needs_application)
            buffer_printf(&text, "; needs %s", option->needs ? option->needs : "an application");
        buffer_printf(&text, "%s", option->products ? "; on " : "");
        products_describe(&text, option->products);
        if (option->values)
            printf("%-31s  %s  %s\n", option->name, option->values, text.data);
        else
            printf("%-31s  %d to %d  %s\n", option->name, option->least, option->most, text.data);
        buffer_free(&text);
    }
    return EXIT_NOTHING_FOUND;
}

static void print_passes(const struct msprof_passes *passes, const char *host)
{
    for (int pass = 0; pass < passes->count; pass++) {
        struct buffer line = {0};
        for (int i = 0; i < passes->words[pass].count; i++) {
            buffer_printf(&line, " ");
            shell_quote(&line, passes->words[pass].items[i]);
        }
        printf("msprof --output=DIR%s%s%s\n", line.data, host ? "  # " : "", host ? host : "");
        buffer_free(&line);
    }
}

/* A host that lacks something is left out. One for which the options are wrong stops everything. */
static bool plan_host(struct model *model, int index, const struct options *options,
                      struct msprof_passes *passes)
{
    const struct host *host = &model->hosts[index];
    enum product product = options->product ? (enum product)options->product : product_of(host);
    const char *lack =
        !product ? "no Ascend NPU of a known product was found: give --product if there is one"
        : !fact(facts_of(host, 0), "msprof") && !options->profile.dry_run
            ? "msprof is not in its PATH or under /usr/local/Ascend"
            : NULL;
    if (host->state != HOST_UP)
        return true;
    if (lack) {
        model_set_notice(model, index, NOTICE_TASK, lack);
        return true;
    }
    struct msprof_devices npus = msprof_devices_of(host);
    struct buffer error = {0};
    bool is_good = msprof_plan(&options->profile.wishes, product, &npus, passes, &error);
    if (!is_good)
        complain("%s: %s", host->name, error.data);
    buffer_free(&error);
    ids_free(&npus.logic_ids);
    return is_good;
}

static void warn(const struct msprof_passes *passes, const struct host *hosts, int count)
{
    struct strings caveats = {0};
    for (int i = 0; i < count; i++)
        msprof_caveats(&passes[i], hosts ? &hosts[i] : NULL, &caveats);
    for (int i = 0; i < caveats.count; i++)
        complain("%s", caveats.items[i]);
    strings_free(&caveats);
}

/* msprof's tables have logic ids, and all else that ranktop says has physical ones. */
static void save_ids(struct downloads *downloads, int host)
{
    struct msprof_devices npus = msprof_devices_of(&downloads->model->hosts[host]);
    struct buffer text = {0};
    bool differ = false;
    buffer_printf(&text, "logic_id,physical_id\n");
    for (int i = 0; i < npus.logic_ids.count; i++) {
        int id = npus.logic_ids.items[i];
        buffer_printf(&text, "%d,%d\n", id, npus.physical_ids[id]);
        differ |= id != npus.physical_ids[id];
    }
    if (differ && downloads->bytes_from[host])
        downloads_take(downloads, host,
                       &(struct file_piece){.name = NPU_IDS_FILE,
                                            .bytes = cursor_over(text.data, text.length)});
    buffer_free(&text);
    ids_free(&npus.logic_ids);
}

static void start_passes(struct monitor *monitor, int host, const struct msprof_passes *passes)
{
    struct buffer request = {0};
    for (int pass = 0; pass < passes->count; pass++) {
        buffer_put_uint(&request, passes->seconds
                                      ? (uint64_t)(SECOND * 3 * passes->seconds + PARSING_TIME)
                                      : 0);
        buffer_put_uint(&request, (uint64_t)passes->words[pass].count);
        for (int i = 0; i < passes->words[pass].count; i++)
            buffer_put_string(&request, passes->words[pass].items[i]);
    }
    if (passes->count)
        cluster_start_task(monitor->cluster, host, TASK_PROFILE, &request);
    buffer_free(&request);
}

static void wait_with_progress(struct monitor *monitor, const struct downloads *downloads,
                               int seconds)
{
    int64_t began = clock_now();
    while (cluster_tasks_running(monitor->cluster) && !interrupted()) {
        int passed = (int)((clock_now() - began) / SECOND);
        progress_show(seconds ? (double)passed / seconds : passed % 30 / 30.0,
                      "%d s, %d to go, %sB fetched", passed,
                      cluster_tasks_running(monitor->cluster),
                      phrase_number((double)downloads->bytes).text);
        monitor_wait_for_tasks(monitor, 250 * MILLISECOND);
    }
    progress_clear();
    if (!interrupted())
        return;
    strings_add(&monitor->model.gaps, "interrupted: msprof was stopped");
    for (int host = 0; host < monitor->model.host_count; host++)
        cluster_start_task(monitor->cluster, host, TASK_CANCEL, NULL);
    for (int64_t deadline = clock_now() + 10 * SECOND;
         cluster_tasks_running(monitor->cluster) && clock_now() < deadline;)
        cluster_step(monitor->cluster);
}

static void read_results(struct model *model, const struct downloads *downloads,
                         const struct msprof_passes *passes)
{
    struct buffer error = {0};
    if (!downloads->files) {
        rmdir(downloads->folder);
        strings_add(&model->gaps, "no profile was fetched");
        return;
    }
    if (!read_profile_folders(model, &(struct strings){(char *[]){(char *)downloads->folder}, 1},
                              &error))
        strings_take(&model->gaps, &error);
    for (int host = 0; model->metric_set_count && host < model->host_count; host++) {
        int at = 0;
        while (at < model->metric_set_count &&
               strcmp(model->metric_sets[at]->source, model->hosts[host].name) != 0)
            at++;
        if (passes[host].count && at == model->metric_set_count &&
            !model->hosts[host].notices[NOTICE_TASK])
            model_set_notice(model, host, NOTICE_TASK, "it sent no table");
    }
    strings_addf(&model->remarks, "msprof's files are in %s, which ranktop analyze reads",
                 downloads->folder);
}

static int collect(struct monitor *monitor, const struct options *options,
                   const struct msprof_passes *passes)
{
    struct model *model = &monitor->model;
    struct phrase dated = clock_phrase(model->now, "ranktop-profile-%Y%m%d-%H%M%S");
    struct downloads downloads = {
        .model = model, .folder = options->profile.folder ? options->profile.folder : dated.text};
    rmdir(downloads.folder); /* an empty one may be used */
    if (mkdir(downloads.folder, 0777) != 0)
        return complain("cannot make the folder %s: %s: give a new one to --save", downloads.folder,
                        strerror(errno));
    struct output output;
    int seconds = 0;
    if (!output_open(&output, options))
        return EXIT_BAD_INPUT;
    downloads.bytes_from = NEW(uint64_t, (size_t)model->host_count);
    cluster_receive_files(monitor->cluster, downloads_take, &downloads);
    for (int host = 0; host < model->host_count && !interrupted(); host++) {
        start_passes(monitor, host, &passes[host]);
        seconds = MAX(seconds, passes[host].count * passes[host].seconds);
    }
    wait_with_progress(monitor, &downloads, seconds);
    cluster_receive_files(monitor->cluster, NULL, NULL);
    for (int host = 0; host < model->host_count; host++)
        save_ids(&downloads, host);
    read_results(model, &downloads, passes);
    free(downloads.bytes_from);
    engine_finish(model);
    int code = output_report(&output, model, NULL);
    output_close(&output);
    return code;
}

static int print_plans(const struct model *model, const struct msprof_passes *passes)
{
    struct strings unseen = diagnosis_unseen(model);
    for (int host = 0; host < model->host_count; host++)
        print_passes(&passes[host], model->hosts[host].name);
    for (int i = 0; i < unseen.count; i++)
        complain("%s", unseen.items[i]);
    int code = unseen.count ? EXIT_INCOMPLETE : EXIT_NOTHING_FOUND;
    strings_free(&unseen);
    return code;
}

static void print_plan(const struct msprof_passes *passes)
{
    warn(passes, NULL, 1);
    print_passes(passes, NULL);
}

static int profile_hosts(struct options *options)
{
    struct monitor monitor;
    if (!monitor_inspect(&monitor, options))
        return EXIT_BAD_INPUT;
    int count = monitor.model.host_count, host = 0;
    struct msprof_passes *passes = NEW(struct msprof_passes, (size_t)count);
    while (host < count && plan_host(&monitor.model, host, options, &passes[host]))
        host++;
    if (host == count)
        warn(passes, monitor.model.hosts, count);
    int code = host < count               ? EXIT_BAD_INPUT
               : options->profile.dry_run ? print_plans(&monitor.model, passes)
                                          : collect(&monitor, options, passes);
    for (host = 0; host < count; host++)
        msprof_passes_free(&passes[host]);
    free(passes);
    return monitor_close(&monitor, code);
}

static int run_profile(struct options *options)
{
    if (options->list)
        return list_options();
    struct msprof_passes passes;
    struct buffer error = {0};
    options->profile.wishes.duration = options->duration;
    int code = EXIT_NOTHING_FOUND;
    if (!msprof_plan(&options->profile.wishes, (enum product)options->product,
                     &(struct msprof_devices){0}, &passes, &error))
        code = complain("%s", error.data);
    else if (!options->profile.dry_run || !options->product)
        code = profile_hosts(options);
    else
        print_plan(&passes);
    msprof_passes_free(&passes);
    buffer_free(&error);
    return code;
}

const struct command profile_command = {
    .name = "profile",
    .bit = FOR_PROFILE,
    .operands = "HOST... [-- APP]",
    .summary = "run msprof on Ascend hosts and compare their devices",
    .example = "profile node1 node2 --collect memory,interconnect --duration 30",
    .page = "ranktop-ascend",
    .run = run_profile,
};
