/* Whatever a file holds, it is read or refused by name. */
#include "remote/readers/input/table.h"
#include "remote/readers/reader.h"
#include "tests/support/check.h"
#include "tests/support/feed.h"
#include "tui/report/report.h"

static const char *const samples[] = {
    "title\n,0,1,2\n0,,\"1,200\",3e2\n1,4,N/A,6\n2,7,8,\n",
    "r0;1,5;2,5;1.000,5\nr1;1;2;3\n;;;\nr2;4;5;6\n",
    "array([[1., 2., 3.],\n [4., nan,\n 6.], [7, 8, 9]])",
    "{\"matrix\": [[1, 2, 3], null, [4, \"5\", null]]}",
    "P2P=Enabled Latency Matrix (us)\n GPU 0 1 2\n 0 1 2 3\n 1 4 5 6\n 2 7 8 9\n CPU 0 1 2\n",
    "step,rank,stage,host,compute_s,wait_s\n1,0,0,a,1,0\n1,1,0,a,2,\n1,2,1,b,1,1\n"
    "2,0,0,a,1,0\n2,1,0,a,2,0\n3,0,0,a,1,0\n3,1,0,a,2,0\n",
    "[2026-01-05T10:00:00.1] [Diagnose] InstanceID: a EPSize: 3, diagnose: {}, Dispatch\n"
    "rank=0 [1 2 3]\nrank=1 [4 5 6]\nrank=2 [7 8 9]\n"
    "[Diagnose] InstanceID: b EPSize: 3, diagnose: {'abnormal_cols': [[np.int64(1), 2.0, 4]], "
    "'abnormal_points': [(1, 2)]}, Combine\n",
    "(W pid=1) INFO 11-23 07:24:02 KV cache transfer for request r took 2 ms. local_ip a "
    "local_device_id 0 remote_session_id b:1\n"
    "E20260106 06:43:02.966156 1 a] Transfer Engine RPC using x, listening on b:1\n"
    "E0106 06:43:02.966156 1 a] Transfer failed to: b:20101, status: 103900\n"
    "Client Metrics Report\nGet: count=1, p95<2us\nMem Storage: 1 MB / 2 GB\n",
    "Device_id,Mode,Max,Min,Average\n0,Tx (MB/s),1,2,900\n1,Tx (MB/s),1,2,3\n2,Tx (MB/s),1,2,3\n",
};

static bool read_and_report(const char *data, size_t length, enum method method)
{
    static const struct options options;
    struct model model;
    struct strings paths = {0};
    struct buffer text = {0};
    feed_start(&model, 0);
    model.settings.method = method;
    strings_add(&paths, file_holding(data, length));
    bool read = read_files(&model, &paths, &text);
    if (read) {
        struct report report = {
            .model = &model, .options = &options, .unseen = diagnosis_unseen(&model)};
        report.channels = model_channels(&model, &report.channel_count);
        int seen = report.channel_count + model.metric_set_count + model.transfers.clock_count;
        assert_true(seen + report.unseen.count + model.diagnosis->findings.count > 0);
        text_format.write(&text, &report);
        json_format.write(&text, &report);
        assert_null(strpbrk(text.data, "\x1b\r\a"));
        strings_free(&report.unseen);
        free(report.channels);
    } else {
        assert_contains(text.data, paths.items[0]);
    }
    buffer_free(&text);
    strings_free(&paths);
    engine_close(&model);
    return read;
}

TEST(damaged_files_of_every_kind)
{
    struct buffer once = {0}, twice = {0};
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_true(read_and_report(samples[i], strlen(samples[i]), METHOD_ROBUST));
        int read = 0;
        for (int round = 0; round < 2000; round++) {
            chance_damage(&once, samples[i], strlen(samples[i]));
            chance_damage(&twice, buffer_text(&once), once.length);
            const struct buffer *chosen = round % 2 ? &once : &twice;
            read += read_and_report(chosen->data, chosen->length,
                                    round % 3 ? METHOD_ROBUST : METHOD_DEEPXTRACE);
        }
        assert_in_range(read, 20, 1980);
    }
    buffer_free(&once);
    buffer_free(&twice);
}

TEST(numbers_in_either_convention)
{
    static const struct {
        const char *text;
        double with_point, with_comma; /* -1 where it is no number */
    } cases[] = {{"1,234", 1234, 1.234}, {"1.234,5", -1, 1234.5}, {"1,234.5", 1234.5, -1},
                 {"0,123", -1, 0.123},   {"1'000", 1000, 1000},   {"2,5E+3", -1, 2500},
                 {"1,23,4", -1, -1},     {"0x10", -1, -1},        {"inf", -1, -1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double point, comma;
        table_number(cases[i].text, '.', &point);
        table_number(cases[i].text, ',', &comma);
        assert_true(fmax(point, -1) == cases[i].with_point &&
                    fmax(comma, -1) == cases[i].with_comma);
    }
}

RUN_TESTS(CASE(damaged_files_of_every_kind), CASE(numbers_in_either_convention))
