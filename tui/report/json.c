/* The report for programs: one object on one line. ranktop(1) lists its fields. */
#include "tui/report/json.h"

#include <inttypes.h>
#include <string.h>

#include "analysis/model/mesh.h"
#include "analysis/model/ports.h"
#include "probes/common/memory.h"
#include "tui/report/report.h"
#include "tui/words/wording.h"

enum { SCHEMA = 1 };

cJSON *json_add_item(cJSON *array)
{
    cJSON *object = cJSON_CreateObject();
    cJSON_AddItemToArray(array, object);
    return object;
}

void json_add_text(cJSON *object, const char *name, const char *text)
{
    cJSON_AddItemToObject(object, name,
                          text && *text ? cJSON_CreateString(text) : cJSON_CreateNull());
}

void json_add_known(cJSON *object, const char *name, double value)
{
    if (isfinite(value))
        cJSON_AddNumberToObject(object, name, value);
}

void json_add_time(cJSON *object, const char *name, int64_t time)
{
    json_add_text(object, name, time ? clock_phrase(time, "%FT%TZ").text : NULL);
}

void json_add_strings(cJSON *object, const char *name, const struct strings *list)
{
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (int i = 0; i < list->count; i++)
        cJSON_AddItemToArray(array, cJSON_CreateString(list->items[i]));
}

void json_add_ids(cJSON *object, const char *name, const struct ids *ids, const struct host *hosts)
{
    cJSON *array = cJSON_AddArrayToObject(object, name);
    for (int i = 0; i < ids->count; i++)
        cJSON_AddItemToArray(array, hosts ? cJSON_CreateString(hosts[ids->items[i]].name)
                                          : cJSON_CreateNumber(ids->items[i]));
}

/* Matrices are written as text: a node for each of a million cells would be slow and large. */
static void write_number(struct buffer *out, const char *before, double value)
{
    if (!isfinite(value))
        buffer_printf(out, "%snull", before);
    else if (value == floor(value) && fabs(value) < 1e18)
        buffer_printf(out, "%s%" PRId64, before, (int64_t)value);
    else
        buffer_printf(out, "%s%.15g", before, value);
}

double report_cell(const struct model *model, const struct channel *channel, int row, int column,
                   enum figure figure)
{
    if (channel->stored && channel->window.matrix.size && figure == FIGURE_VALUE)
        return matrix_at(&channel->window.matrix, row, column); /* as the file has it */
    struct cell cell = cell_at(model, channel, row, column);
    double scale = channel->unit->is_bandwidth ? 1e5 : 1;
    return figure == FIGURE_LOSS   ? cell.loss
           : figure == FIGURE_TAIL ? round(cell.tail)
                                   : round(cell.value * scale) / scale;
}

static void add_matrix(cJSON *object, const char *name, const struct model *model,
                       const struct channel *channel, enum figure figure)
{
    struct buffer text = {0};
    buffer_printf(&text, "[");
    for (int i = 0; i < channel->size; i++) {
        for (int j = 0; j < channel->size; j++)
            write_number(&text,
                         j   ? ","
                         : i ? ",["
                             : "[",
                         report_cell(model, channel, i, j, figure));
        buffer_printf(&text, "]");
    }
    buffer_printf(&text, "]");
    cJSON_AddRawToObject(object, name, text.data);
    buffer_free(&text);
}

static void add_durations(cJSON *object, const struct channel *channel)
{
    const double *durations = channel->window.durations;
    struct buffer text = {0};
    for (int i = 0; i < channel->size; i++)
        write_number(&text, i ? "," : "[", durations ? round(durations[i]) : NAN);
    buffer_printf(&text, "]");
    cJSON_AddRawToObject(object, "durations", text.data);
    buffer_free(&text);
}

static void add_ports(cJSON *object, const struct model *model, const struct channel *channel)
{
    cJSON *names = cJSON_AddArrayToObject(object, "ports"),
          *ranks = cJSON_AddArrayToObject(object, "ranks"),
          *stamped =
              channel_basis(channel)->is_echo ? cJSON_AddArrayToObject(object, "timestamps") : NULL;
    for (int i = 0; i < channel->size; i++) {
        const struct port *port = channel->ports[i];
        const struct part *part = port_part(model, port);
        cJSON_AddItemToArray(names, cJSON_CreateString(port->label));
        cJSON_AddItemToArray(ranks, part && part->job ? cJSON_CreateNumber(part->rank)
                                                      : cJSON_CreateNull());
        if (stamped)
            cJSON_AddItemToArray(stamped, cJSON_CreateBool(port->is_stamped));
    }
}

static void add_channel(cJSON *channels, const struct report *report, const struct channel *channel)
{
    const struct model *model = report->model;
    const struct window *window = &channel->window;
    cJSON *object = json_add_item(channels);
    json_add_text(object, "job", channel->job ? channel->job->name : NULL);
    json_add_text(object, "name", channel->name);
    json_add_text(object, "basis", channel_basis(channel)->name);
    json_add_text(object, "unit", channel->unit->name);
    cJSON_AddNumberToObject(object, "size", channel->size);
    json_add_ids(object, "members", &(struct ids){channel->ranks, channel->size},
                 channel_joins_hosts(channel) ? model->hosts : NULL);
    if (strcmp(channel->noun, "endpoint") == 0)
        json_add_strings(object, "names", &channel->topology.names);
    if (channel->ports)
        add_ports(object, model, channel);
    if (channel->ports && channel->unit->is_bandwidth)
        json_add_port_rates(object, model);
    cJSON_AddNumberToObject(object, "windows", (double)channel->window_count);
    json_add_time(object, "time", window->end);
    if (channel->network)
        cJSON_AddNumberToObject(object, "sweep_seconds",
                                mesh_sweep_seconds(model, channel->network));
    else if (window->span)
        cJSON_AddNumberToObject(object, "window_seconds",
                                round((double)window->span / MILLISECOND) / 1000);
    if (channel->topology.inferred)
        cJSON_AddNumberToObject(object, "inferred_hosts", channel->topology.host_count);
    if (!channel_basis(channel)->times_pairs)
        add_durations(object, channel);
    if (channel->size > LARGEST_MATRIX && !report->options->whole_matrices)
        return;
    add_matrix(object, "matrix", model, channel, FIGURE_VALUE);
    if (channel_basis(channel)->is_echo)
        add_matrix(object, "loss", model, channel, FIGURE_LOSS);
    if (channel_basis(channel)->is_echo && channel->ports)
        add_matrix(object, "tail", model, channel, FIGURE_TAIL);
}

static void add_where(cJSON *object, const struct where *where)
{
    json_add_text(object, "phase", code_phase_name(where->phase));
    json_add_text(object, "function", where->function);
    json_add_text(object, "file", file_base_name(where->file));
    json_add_text(object, "path", where->file);
    cJSON_AddNumberToObject(object, "line", where->line);
    json_add_known(object, "share", where->share);
}

void json_describe_finding(cJSON *object, const struct model *model, const struct finding *finding,
                           bool has_ended)
{
    json_add_text(object, "kind", finding_kind_name(finding->kind));
    json_add_text(object, "severity", finding->critical ? "critical" : "warning");
    if (finding->rule)
        json_add_text(object, "rule", finding->rule);
    json_add_text(object, "job", finding->job);
    json_add_text(object, "channel", finding->channel);
    json_add_ids(object, "ranks", &finding->ranks, NULL);
    if (finding->from.count) {
        json_add_ids(object, "from", &finding->from, finding->job_id ? NULL : model->hosts);
        json_add_ids(object, "to", &finding->to, finding->job_id ? NULL : model->hosts);
        cJSON_AddBoolToObject(object, "both_ways", finding->both_ways);
    }
    json_add_strings(object, "hosts", &finding->hosts);
    if (finding->ports.count)
        json_add_strings(object, "ports", &finding->ports);
    if (finding->devices.count)
        json_add_ids(object, "devices", &finding->devices, NULL);
    json_add_time(object, "since", finding->since);
    if (finding->is_muted)
        cJSON_AddTrueToObject(object, "muted");
    if (finding->is_young && !has_ended)
        cJSON_AddTrueToObject(object, "pending");
    if (finding->unseen_at && !has_ended)
        cJSON_AddTrueToObject(object, "unseen");
    if (has_ended)
        json_add_time(object, "until", finding->until);
    json_add_known(object, "ratio", finding->ratio);
    json_add_known(object, "step_share", finding->share);
    json_add_known(object, "lost_share", finding_lost_share(finding));
    json_add_known(object, "lost_device_hours",
                   round(finding_lost_device_hours(finding) * 1e6) / 1e6);
    json_add_known(object, "loss", finding->loss);
    json_add_known(object, "value", finding->value);
    if (finding->fault)
        json_add_text(object, "fault", fault_name(finding->fault));
    if (finding->operation)
        json_add_text(object, "operation", finding->operation);
    json_add_known(object, "sequence", finding->sequence);
    json_add_known(object, "seconds", round(finding->seconds * 10) / 10);
    if (finding->where.function)
        add_where(cJSON_AddObjectToObject(object, "where"), &finding->where);
    json_add_text(object, "summary", finding->summary);
    json_add_strings(object, "evidence", &finding->evidence);
    json_add_text(object, "advice", finding->advice);
}

static void add_findings(cJSON *root, const char *name, const struct model *model,
                         const struct findings *list)
{
    cJSON *array = cJSON_AddArrayToObject(root, name);
    for (int i = 0; i < list->count; i++)
        json_describe_finding(json_add_item(array), model, &list->items[i],
                              list == &model->diagnosis->events);
}

static void *allocate_bytes(size_t size)
{
    return reallocate(NULL, size, 1);
}

cJSON *json_start(int64_t time)
{
    cJSON_InitHooks(
        &(cJSON_Hooks){allocate_bytes, free}); /* so that no part goes missing quietly */
    cJSON *root = cJSON_CreateObject();
    cJSON_AddNumberToObject(root, "schema", SCHEMA);
    json_add_time(root, "time", time);
    return root;
}

void json_finish(struct buffer *out, cJSON *root)
{
    char *text = cJSON_PrintUnformatted(root);
    buffer_printf(out, "%s\n",
                  text ? text : "{\"error\":\"the report is too large: leave out --matrix\"}");
    free(text);
    cJSON_Delete(root);
}

static void write_report(struct buffer *out, const struct report *report)
{
    const struct model *model = report->model;
    cJSON *root = json_start(model->now);
    json_add_text(root, "status", report_status_name(report->status));
    json_add_jobs(root, model);
    json_add_hosts(root, model);
    json_add_ranks(root, model);
    cJSON *channels = cJSON_AddArrayToObject(root, "channels");
    for (int c = 0; c < report->channel_count; c++)
        add_channel(channels, report, report->channels[c]);
    json_add_verdicts(root, model);
    json_add_measures(root, model);
    add_findings(root, "findings", model, &model->diagnosis->findings);
    add_findings(root, "events", model, &model->diagnosis->events);
    json_add_strings(root, "unseen", &report->unseen);
    json_add_strings(root, "notes", &report->notes);
    if (report->triage)
        json_add_triage(root, report->triage);
    json_finish(out, root);
}

const struct format json_format = {.name = "json", .write = write_report};
