#include "tests/support/parsers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/engine.h"
#include "probes/common/step_lines.h"
#include "probes/node/devices/parsers.h"
#include "probes/node/files.h"
#include "probes/node/ping/ping_packet.h"
#include "probes/node/ranks/counter_file.h"
#include "probes/node/stacks/inferior.h"
#include "remote/exporter/page.h"
#include "remote/history/history.h"
#include "remote/readers/logs/flight_dump.h"
#include "remote/readers/logs/step_times.h"
#include "remote/readers/plans/plan_files.h"
#include "remote/readers/reader.h"
#include "tests/support/chance.h"
#include "tests/support/feed.h"
#include "tui/report/report.h"
#include "tui/terminal/theme.h"

/* Frees the model. */
static void report_on(struct model *model, size_t format)
{
    static const struct options options;
    struct buffer text = {0};
    int cells = 0;
    for (int j = 0; j < model->job_count; j++)
        cells += model->jobs[j]->rank_count;
    if (cells < 64) /* a large report is only slow */
        report_render(&text, formats[format % 5],
                      (struct report){.model = model, .options = &options});
    if (strchr(buffer_text(&text), '\033'))
        abort();
    buffer_free(&text);
    engine_close(model);
}

static void take_records(struct buffer *input)
{
    struct model model;
    feed_start(&model, 2);
    struct cursor stream = cursor_over(input->data, input->length);
    int host = 0, ticks = 0;
    for (struct record record; record_next(&stream, &record) == RECORD_READ;) {
        host ^= record.type == RECORD_HEARTBEAT;
        intake_record(&model, host, &record);
        if (record.type == RECORD_SAMPLE_END && ticks++ < 8)
            feed_tick(&model);
    }
    feed_tick(&model);
    report_on(&model, input->length);
}

static void take_recording(struct buffer *input)
{
    struct history history = {0};
    struct buffer error = {0};
    struct model model;
    history_open_descriptor(&history, open(file_holding(input->data, input->length), O_RDONLY), "",
                            &error);
    history_load(&history, history_end(&history) - 1, &model);
    for (int j = 0; j < model.job_count; j++)
        for (int c = 0; c < model.jobs[j]->channel_count; c++)
            series_cell(history_source(&history, 0), model.jobs[j]->channels[c], 0, 0);
    report_on(&model, input->length);
    feed_start(&model, 0);
    rediagnose(&model, &history);
    report_on(&model, input->length);
    history_free(&history);
    buffer_free(&error);
}

static void take_counters(struct buffer *input)
{
    struct counter_file file;
    struct probe probe = {0};
    struct stat status;
    int fd = open(file_holding(input->data, input->length), O_RDONLY);
    if (file_status(fd, &status) && counter_file_open(&file, fd, &status) == COUNTERS_OPENED) {
        counter_file_report(&file, &probe);
        counter_file_close(&file);
        take_records(&probe.out);
    } else {
        close(fd);
    }
    buffer_free(&probe.out);
    buffer_free(&probe.payload);
}

/* The input is a process's memory from address 0, where an ELF object starts. */
static void take_memory(struct buffer *input)
{
    static struct walk walk;
    struct inferior inferior = inferior_new(0);
    struct buffer pages = {0};
    buffer_append(&pages, input->data, input->length);
    buffer_append(&pages, (char[4096]){0}, 4096);
    inferior.python.remote.fd = open(file_holding(pages.data, pages.length), O_RDONLY);
    if (cpython_attach_at(&inferior.python, 0, inferior.problem) == ATTACHED &&
        threads_update(&inferior.threads, &inferior.python)) {
        for (int thread = 0; thread < inferior.threads.count; thread++)
            inferior_walk(&inferior, thread, 0, &walk);
        inferior_walk_main(&inferior, 60 * SECOND, &walk);
    }
    if (names_make_room())
        code_forget();
    inferior_free(&inferior);
    buffer_free(&pages);
}

static void take_packet(struct buffer *input)
{
    struct buffer decoded = {0};
    ping_packet_decode(&(struct ping_packet){0}, (uint8_t[PING_KEY_BYTES]){0},
                       (uint8_t *)input->data, input->length);
    step_lines_decode(&decoded, input->data, input->length);
    buffer_free(&decoded);
}

static void take_hosts(struct buffer *input)
{
    struct hostlist list = {0};
    struct buffer error = {0};
    hostlist_read(&list, file_holding(input->data, input->length), &error);
    hostlist_free(&list);
    buffer_free(&error);
}

static void take_file(struct buffer *input)
{
    struct model model;
    struct strings paths = {0};
    struct buffer error = {0};
    feed_start(&model, 0);
    model.settings.method = input->length % 7 ? METHOD_ROBUST : METHOD_DEEPXTRACE;
    strings_add(&paths, file_holding(input->data, input->length));
    if (read_files(&model, &paths, &error))
        report_on(&model, input->length);
    else
        engine_close(&model);
    strings_free(&paths);
    buffer_free(&error);
}

/* Form feeds part the files of a folder. The first line is --step-pattern, where it can be. */
static void take_folder(struct buffer *input)
{
    static const char *const names[] = {"job.out", "rank0.log", "rank1.log", "rank2.log",
                                        "rank3.log"};
    char folder[] = "/tmp/ranktop-fuzz-XXXXXX",
         *pattern = strndup(input->data, strcspn(input->data, "\n"));
    struct model model;
    struct strings paths = {0}, files = {0};
    struct buffer error = {0};
    if (!mkdtemp(folder))
        abort();
    const char *at = input->data, *end = at + input->length;
    for (size_t i = 0; i < COUNT_OF(names) && at < end; i++) {
        const char *feed = memchr(at, '\f', (size_t)(end - at));
        size_t length = (size_t)((feed ? feed : end) - at);
        strings_addf(&files, "%s/%s", folder, names[i]);
        int fd = open(files.items[i], O_WRONLY | O_CREAT, 0600);
        if (write(fd, at, length) < 0)
            abort();
        close(fd);
        at += length + 1;
    }
    feed_start(&model, 0);
    model.settings.step_pattern = step_pattern_is_valid(pattern) ? pattern : NULL;
    strings_add(&paths, folder);
    if (read_files(&model, &paths, &error))
        report_on(&model, input->length);
    else
        engine_close(&model);
    for (int i = 0; i < files.count; i++)
        unlink(files.items[i]);
    rmdir(folder);
    free(pattern);
    strings_free(&paths);
    strings_free(&files);
    buffer_free(&error);
}

static void take_dump(struct buffer *input)
{
    struct model model;
    struct buffer error = {0};
    feed_start(&model, 0);
    for (int rank = 0; rank < 2; rank++)
        read_dump_bytes(&(struct input){.model = &model,
                                        .log = intake_followed_log(&model),
                                        .name = rank ? "trace_2" : "trace_0",
                                        .error = &error},
                        input);
    engine_finish(&model);
    report_on(&model, input->length);
    buffer_free(&error);
}

static void take_tool_output(struct buffer *input)
{
    struct device_list list = {0};
    struct sample sample = sample_new(PART_NPU, 0, SOURCE_DETAILS);
    npu_smi_parse_details(input->data, 0, &sample);
    hccn_parse(input->data, &sample);
    hccn_parse_ub_ports(input->data, (struct ub_port[MOST_UB_PORTS]){0});
    npu_smi_logic_id(input->data, 1, 0);
    struct buffer links = {0};
    npu_smi_parse_topology(input->data, &links);
    buffer_free(&links);
    char *copies[4];
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        copies[i] = strdup(input->data);
    nvidia_smi_parse_gpus(copies[0], &list);
    nvidia_smi_parse_processes(copies[1], &list);
    nvidia_smi_parse_links(copies[2], &list);
    npu_smi_parse_info(copies[3], &list);
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free(copies[i]);
    sample_write(&sample, 0, input);
    device_list_free(&list);
}

static void take_page(struct buffer *input)
{
    struct buffer records = {0};
    exporter_page_to_records(input->data, 1, &(struct exported_xids){0}, &records);
    take_records(&records);
    buffer_free(&records);
}

static void take_theme(struct buffer *input)
{
    struct theme theme;
    struct buffer error = {0};
    theme_parse(&theme, "", input->data, input->length, &error);
    buffer_free(&error);
}

static void take_settings(struct buffer *input)
{
    struct config config;
    struct facts variables = {0};
    struct layouts layouts = {0};
    struct strings unread = {0};
    struct buffer error = {0};
    const char *path = file_holding(input->data, input->length);
    config_read(&config, path, &error);
    buffer_clear(&error);
    read_variables_file(path, &variables, &unread, &error);
    buffer_clear(&error);
    read_rank_table("table", input->data, &layouts, &error);
    config_free(&config);
    facts_free(&variables);
    layouts_free(&layouts);
    strings_free(&unread);
    buffer_free(&error);
}

const struct parser parsers[] = {
    /* Each has seeds in tests/fixtures/fuzz. */
    {"records", take_records},   {"recordings", take_recording},
    {"counters", take_counters}, {"memory", take_memory},
    {"packets", take_packet},    {"hosts", take_hosts},
    {"logs", take_file},         {"tables", take_file},
    {"folders", take_folder},    {"traces", take_folder},
    {"dumps", take_dump},        {"tools", take_tool_output},
    {"pages", take_page},        {"themes", take_theme},
    {"settings", take_settings}, {0},
};
