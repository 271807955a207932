#include "tui/words/wording.h"

#include <ctype.h>
#include <langinfo.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "analysis/model/mesh.h"
#include "analysis/model/ports.h"
#include "probes/common/memory.h"

const struct symbols *symbols_for_locale(void)
{
    static const struct symbols unicode = {.heat = {"░", "░", "▒", "▓", "█", "█"},
                                           .self = "·",
                                           .idle = " ",
                                           .missing = "?",
                                           .stale = "~",
                                           .column_mark = "▼",
                                           .row_mark = "▶",
                                           .link_mark = "◆",
                                           .event_mark = "▲",
                                           .bars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"},
                                           .rule = "─",
                                           .filled = "━",
                                           .side = "│",
                                           .corners = {"╭", "╮", "╰", "╯"},
                                           .ellipsis = "…",
                                           .degrees = "°C",
                                           .then = "›",
                                           .fills = {"━", "▓", "█", "░", "▒", "▚", "▞"},
                                           .has_dots = true};
    static const struct symbols ascii = {.heat = {".", ":", "+", "*", "#", "#"},
                                         .self = "\\",
                                         .idle = " ",
                                         .missing = "?",
                                         .stale = "~",
                                         .column_mark = "v",
                                         .row_mark = ">",
                                         .link_mark = "X",
                                         .event_mark = "^",
                                         .bars = {"_", "_", ".", "-", "-", "=", "*", "#"},
                                         .rule = "-",
                                         .filled = "=",
                                         .side = "|",
                                         .corners = {"+", "+", "+", "+"},
                                         .ellipsis = "..",
                                         .degrees = "C",
                                         .then = ">",
                                         .fills = {"=", "%", "#", ".", "@", "*", "+"}};
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? &unicode : &ascii;
}

int heat_level(double heat)
{
    static const double floors[HEAT_LEVELS - 1] = {0.4, 0.75, 1.2, 2.5, 6};
    int level = 0;
    while (level < HEAT_LEVELS - 1 && heat >= floors[level])
        level++;
    return level;
}

/* The worst of many healthy cells is always above the usual, and a healthy job must look calm. */
int block_level(const struct cell *cell, const struct grid *grid)
{
    double expected = 0.2 * log2(grid->block);
    return cell->heat < 1.2 + expected / 2 ? heat_level(fmin(cell->heat - expected, 1))
                                           : heat_level(cell->heat);
}

int absolute_level(const struct cell *cell, const struct grid *grid, const struct channel *channel)
{
    if (isnan(cell->value)) /* every ping was lost */
        return HEAT_LEVELS - 1;
    if (!(cell->value > 0 && grid->most > grid->least))
        return 0;
    double place = (log(cell->value) - log(grid->least)) / (log(grid->most) - log(grid->least));
    place = channel->unit->is_bandwidth ? 1 - place : place;
    return (int)fmax(0, fmin(HEAT_LEVELS - 1, place * HEAT_LEVELS));
}

const char *cell_symbol(const struct cell *cell, int level)
{
    const struct symbols *symbols = symbols_for_locale();
    const char *const by_state[] = {[CELL_SELF] = symbols->self,
                                    [CELL_IDLE] = symbols->idle,
                                    [CELL_MISSING] = symbols->missing,
                                    [CELL_STALE] = symbols->stale,
                                    [CELL_READ] = symbols->heat[level]};
    return by_state[cell->state];
}

static struct ids blocks_of(const struct channel *channel, const struct grid *grid, int first,
                            const struct ids *ranks)
{
    struct ids blocks = {0};
    for (int i = 0; i < ranks->count; i++) {
        int block = grid_block_of(grid, first, channel_position(channel, ranks->items[i]));
        if (block >= 0)
            ids_add(&blocks, block);
    }
    return blocks;
}

static void mark_paths(struct marks *marks, const struct channel *channel, const struct grid *grid,
                       const struct ids *from, const struct ids *to)
{
    struct ids rows = blocks_of(channel, grid, grid->first_row, to);
    struct ids columns = blocks_of(channel, grid, grid->first_column, from);
    for (int i = 0; i < rows.count; i++)
        for (int j = 0; j < columns.count; j++)
            marks->cells[rows.items[i] * grid->size + columns.items[j]] = true;
    ids_free(&rows);
    ids_free(&columns);
}

static void mark_lines(bool *lines, struct ids blocks)
{
    for (int i = 0; i < blocks.count; i++)
        lines[blocks.items[i]] = true;
    ids_free(&blocks);
}

static void mark_ports(struct marks *marks, const struct model *model, const struct grid *grid,
                       const struct finding *finding)
{
    struct ids ports = ports_named(model, finding);
    for (int i = 0; i < ports.count; i++) {
        const struct port *port = port_find(model, ports.items[i]);
        int row = grid_block_of(grid, grid->first_row, port->position),
            column = grid_block_of(grid, grid->first_column, port->position);
        if (!finding->both_ways && row >= 0)
            marks->rows[row] = true;
        if (!finding->both_ways && column >= 0)
            marks->columns[column] = true;
        for (int j = 0; finding->both_ways && row >= 0 && j < grid->size; j++) {
            const struct cell *cell = &grid->cells[row * grid->size + j];
            marks->cells[row * grid->size + j] |=
                cell->heat >= 1 && cell->row == port->position &&
                ids_contain(&ports, port_id(ports_channel(model)->ports[cell->column]));
        }
    }
    ids_free(&ports);
}

struct marks marks_of(const struct model *model, const struct channel *channel,
                      const struct grid *grid)
{
    size_t size = (size_t)grid->size;
    struct marks marks = {NEW(bool, size), NEW(bool, size), NEW(bool, size *size)};
    for (int f = 0; f < model->diagnosis->findings.count; f++) {
        const struct finding *finding = &model->diagnosis->findings.items[f];
        if (channel->ports)
            mark_ports(&marks, model, grid, finding);
        if (channel->ports || finding->job_id != (channel->job ? channel->job->id : 0))
            continue;
        mark_lines(marks.rows, blocks_of(channel, grid, grid->first_row, &finding->ranks));
        if (finding->kind != FINDING_MIXED_SLOW)
            mark_lines(marks.columns,
                       blocks_of(channel, grid, grid->first_column, &finding->ranks));
        if (finding->channel_id == channel->id)
            mark_paths(&marks, channel, grid, &finding->from, &finding->to);
        if (finding->channel_id == channel->id && finding->both_ways)
            mark_paths(&marks, channel, grid, &finding->to, &finding->from);
    }
    return marks;
}

void marks_free(struct marks *marks)
{
    free(marks->columns);
    free(marks->rows);
    free(marks->cells);
    *marks = (struct marks){0};
}

static void write_count(struct buffer *out, const char *before, int count, const char *noun)
{
    const char *plural = isupper((unsigned char)*noun) ? "S" : "s";
    if (count)
        buffer_printf(out, "%s%d %s%s", out->length ? before : "", count, noun,
                      count == 1 ? "" : plural);
}

void write_verdict(struct buffer *out, const struct model *model, const struct strings *unseen)
{
    int hangs = 0, ranks = 0, links = 0, imbalances = 0, faults = 0, failed_checks = 0, down = 0,
        connecting = 0, slowdowns = 0, failures = 0, counting = 0;
    for (int i = 0; i < model->diagnosis->findings.count; i++) {
        const struct finding *finding = &model->diagnosis->findings.items[i];
        failures += finding->kind == FINDING_FAILURE;
        hangs += finding->kind == FINDING_HANG;
        imbalances += finding->kind == FINDING_IMBALANCE;
        faults += finding->kind == FINDING_DEVICE;
        failed_checks += finding->kind == FINDING_CONFIG;
        slowdowns += finding->kind == FINDING_SLOWDOWN;
        counting += finding_counts(finding);
        links += finding->kind == FINDING_COMM_SLOW;
        ranks += finding->kind < FINDING_COMM_SLOW ? finding->ranks.count : 0;
    }
    for (int i = 0; i < model->host_count; i++) {
        connecting += model->hosts[i].state == HOST_CONNECTING;
        down += model->hosts[i].state == HOST_STALE || model->hosts[i].state == HOST_DOWN;
    }
    write_count(out, ", ", failures, "FAILURE");
    write_count(out, ", ", hangs, "HANG");
    write_count(out, ", ", ranks, "SLOW RANK");
    write_count(out, ", ", links, "SLOW LINK");
    write_count(out, ", ", faults, "FAULT");
    write_count(out, ", ", failed_checks, "FAILED CHECK");
    write_count(out, ", ", imbalances, "IMBALANCE");
    write_count(out, ", ", slowdowns, "SLOWDOWN");
    if (model->diagnosis->findings.count && !counting)
        buffer_printf(out, model->diagnosis->findings.items[0].is_muted ? " (MUTED)" : " (NEW)");
    write_count(out, ", ", down, "HOST");
    if (down)
        buffer_printf(out, " DOWN");
    if (!out->length && connecting)
        buffer_printf(out, "CONNECTING %d/%d", model_count_hosts(model) - connecting,
                      model_count_hosts(model));
    if (!out->length)
        buffer_printf(out, unseen->count ? "INCOMPLETE"
                           : (model->verdicts.count || model->settings.loads_links) &&
                                   model->settings.ignores_jobs
                               ? "PASSED"
                           : !model->job_count && model->life_count ? "FINISHED"
                           : model->job_count + model->network_count + model->metric_set_count ||
                                   model_has_devices(model)
                               ? "HEALTHY"
                               : "NO JOB");
}

void write_scope(struct buffer *out, const struct model *model)
{
    int ranks = 0;
    const char *noun = "rank";
    for (int j = 0; j < model->job_count; j++) {
        const struct job *job = model->jobs[j];
        int widest = job->channel_count ? 0 : job->process_count;
        for (int c = 0; c < job->channel_count; c++)
            widest = MAX(widest, job->channels[c]->size);
        ranks += widest;
        noun = model->job_count == 1 && job->channel_count ? job->channels[0]->noun : noun;
    }
    if (model->job_count == 1 && model->jobs[0]->name[0])
        buffer_printf(out, "job %.40s", model->jobs[0]->name);
    else if (!model->job_count && model->life_count)
        buffer_printf(out, "job %.40s", model->lives[model->life_count - 1]->name);
    else if (model->job_count > 1)
        write_count(out, "  ", model->job_count, "job");
    write_count(out, "  ", model_count_hosts(model), "host");
    write_count(out, "  ", ranks, strcmp(noun, "GPU") == 0 ? "rank" : noun);
}

void write_channel_title(struct buffer *out, const struct model *model,
                         const struct channel *channel)
{
    buffer_printf(out, "%s (%s", channel->name,
                  channel->network ? "UDP round trips" : channel_basis(channel)->words);
    int sweep = channel->network ? mesh_sweep_seconds(model, channel->network) : 0;
    if (sweep > 1)
        buffer_printf(out, ", a sweep takes %d s", sweep);
    if (channel->topology.inferred && channel->topology.host_count > 1)
        buffer_printf(out, ", %d hosts inferred", channel->topology.host_count);
    if (channel->job && model->job_count > 1 && channel->job->name[0])
        buffer_printf(out, ", job %.40s", channel->job->name);
    buffer_printf(out, ")");
}

const char *channel_direction(const struct channel *channel)
{
    return channel_basis(channel)->is_echo || channel->ports ? "from row to column"
           : channel->benchmark                              ? "from column to row"
                                                             : "row waited for column";
}

const char *process_state_name(enum process_state state)
{
    static const char *const names[] = {[PROCESS_RUNNING] = "running",
                                        [PROCESS_DISK_WAIT] = "disk-wait",
                                        [PROCESS_STOPPED] = "stopped",
                                        [PROCESS_CLOSED] = "finished",
                                        [PROCESS_GONE] = "gone"};
    return names[state];
}

struct phrase finding_label(const struct finding *finding)
{
    struct phrase label;
    snprintf(label.text, sizeof label.text, "%s",
             finding->kind == FINDING_COMP_SLOW && finding->where.phase == CODE_INPUT ? "slow input"
             : finding->kind <= FINDING_MIXED_SLOW                                    ? "slow rank"
             : finding->kind == FINDING_COMM_SLOW                                     ? "slow link"
             : finding->kind == FINDING_DEVICE                                        ? "fault"
             : finding->kind == FINDING_CONFIG                                        ? "set-up"
             : finding->kind == FINDING_HOST_DOWN                                     ? "host down"
                                                  : finding_kind_name(finding->kind));
    for (char *at = label.text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    return label;
}

void write_finding_details(struct buffer *out, const struct model *model,
                           const struct finding *finding)
{
    buffer_printf(out, "%s", finding->critical ? "critical" : "warning");
    if (!finding_counts(finding))
        buffer_printf(out, finding->is_muted ? ", muted" : ", too new for --for");
    buffer_printf(out, ", %s", finding_kind_name(finding->kind));
    if (finding->channel)
        buffer_printf(out, " on %s", finding->channel);
    if (finding->job && *finding->job)
        buffer_printf(out, " of job %s", finding->job);
    if (finding->since)
        buffer_printf(out, ", since %s", local_phrase(model, finding->since, "%T").text);
    if (finding->unseen_at)
        buffer_printf(out, "; it cannot be seen now");
}

struct phrase clock_phrase(int64_t time, const char *format)
{
    struct phrase phrase = {""};
    struct tm parts;
    if (gmtime_r(&(time_t){time / SECOND}, &parts))
        strftime(phrase.text, sizeof phrase.text, format, &parts);
    return phrase;
}

struct phrase local_phrase(const struct model *model, int64_t time, const char *format)
{
    struct phrase phrase = {""};
    struct tm parts;
    if ((model->host_count ? localtime_r : gmtime_r)(&(time_t){time / SECOND}, &parts)) {
        parts.tm_zone = model->host_count ? parts.tm_zone : "UTC";
        strftime(phrase.text, sizeof phrase.text, format, &parts);
    }
    return phrase;
}

const char *member_label(const struct model *model, const struct channel *channel, int member,
                         struct phrase *storage)
{
    if (channel->ports)
        return channel->ports[member]->label;
    if (channel_joins_hosts(channel))
        return model->hosts[channel->ranks[member]].name;
    snprintf(storage->text, sizeof storage->text, "%d", channel->ranks[member]);
    return storage->text;
}
