/* The panels that draw a history. */
#include "tui/panels/panels.h"
#include "tui/widgets/chart.h"
#include "tui/words/device_table.h"

static int lateness_rows(const struct panel *panel, int width)
{
    (void)width;
    return isnan(series_typical_caused(moment_before(panel->frame, 0), panel->item)) ? 0
                                                                                     : CHART_ROWS;
}

static void draw_lateness(const struct panel *panel)
{
    const struct job *job = panel->item;
    const struct rank_totals *totals = frame_totals(panel->frame, job);
    int rank = panel->number >= 0 ? panel->number : latest_rank(panel->frame, job);
    double scale = totals->unit_of ? 1 : 100;
    struct chart chart;
    chart_start(&chart, panel->frame, panel->box);
    chart.unit = "%";
    chart.channel = totals->unit_of;
    chart.most = scale * caused_that_matters(totals);
    struct plot *own =
                    rank < 0
                        ? NULL
                        : chart_add(&chart, NULL,
                                    totals->items[rank].is_named ? ROLE_WARNING : ROLE_GRAPH, true),
                *peers =
                    chart_add(&chart, own ? "its peers" : NULL, own ? ROLE_TEXT : ROLE_GRAPH, !own);
    for (int i = 0; i < chart.count; i++) {
        peers->values[i] = scale * series_typical_caused(chart_moment(&chart, i), job);
        if (own)
            own->values[i] = scale * series_caused(chart_moment(&chart, i), job, rank);
    }
    chart_draw(&chart,
               own ? phrase_or_dash(rank, "waiting for rank %.0f").text
                   : "waiting for a typical rank",
               own ? scale * totals->items[rank].caused : peers->values[MAX(chart.count - 1, 0)]);
}

const struct panel_kind lateness_panel = {
    .rows = lateness_rows, .draw = draw_lateness, .least = 3, .grows = true, .view = VIEW_TIMELINE};

static const struct channel *channel_of_path(const struct panel *panel)
{
    return selection_channel(panel->frame->model, panel->item);
}

/* Of a large mesh, moments keep no cells for graphs. */
static bool has_history(const struct panel *panel)
{
    const struct channel *channel = channel_of_path(panel);
    return !channel_basis(channel)->times_pairs ||
           series_find(moment_before(panel->frame, 0), SERIES_MATRIX, channel->id).length;
}

static int path_rows(const struct panel *panel, int width)
{
    (void)width;
    if (!channel_of_path(panel) || has_history(panel) != (panel->kind == &path_panel))
        return 0;
    return CELL_VALUE_ROWS + (panel->kind == &path_panel ? CHART_ROWS : 0);
}

static void draw_path(const struct panel *panel)
{
    const struct selection *selection = panel->item;
    const struct channel *channel = channel_of_path(panel);
    struct cell cell = cell_at(panel->frame->model, channel, selection->row, selection->column);
    struct chart chart;
    chart_start(&chart, panel->frame, panel->box);
    chart.channel = channel;
    chart.most = cell.usual + channel->noticeable;
    chart.heading_rows = CELL_VALUE_ROWS;
    struct plot *own = chart_add(&chart, NULL, cell.heat >= 1 ? ROLE_WARNING : ROLE_GRAPH, true);
    for (int i = 0; i < chart.count; i++)
        own->values[i] = series_cell(chart_moment(&chart, i), channel, cell.row, cell.column);
    struct buffer title = {0};
    write_cell_ends(&title, panel->frame->model, channel, cell);
    if (panel->kind == &path_panel)
        chart_draw(&chart, title.data, NAN);
    else
        draw_title(panel->box, title.data);
    draw_cell_value(box_inside(panel->box), channel, cell);
    buffer_free(&title);
}

const struct panel_kind path_panel = {.rows = path_rows,
                                      .draw = draw_path,
                                      .least = CELL_VALUE_ROWS + 1,
                                      .grows = true,
                                      .view = VIEW_LINKS};

const struct panel_kind path_value_panel = {
    .rows = path_rows, .draw = draw_path, .view = VIEW_LINKS};

static const struct {
    const char *name, *unit; /* NULL for degrees */
    double most;
} gauges[GAUGES] = {
    [GAUGE_USE] = {"use", "%", 100},
    [GAUGE_MEMORY] = {"memory", "%", 100},
    [GAUGE_HEAT] = {"temperature", NULL, 100},
    [GAUGE_POWER] = {"power", " W", 100},
    [GAUGE_CLOCK] = {"clock", " MHz", 1000},
    [GAUGE_CPU] = {"cpu", "%", 100},
    [GAUGE_HOST_MEMORY] = {"memory", "%", 100},
    [GAUGE_RECEIVED] = {"received", "B/s", 1e6},
    [GAUGE_SENT] = {"sent", "B/s", 1e6},
};

static double gauge_now(const struct panel *panel)
{
    enum gauge gauge = (enum gauge)panel->number;
    struct moment_source now = moment_before(panel->frame, 0);
    return panel->item ? series_gauge(now, panel->item, gauge) : series_spread(now, gauge).mean;
}

static int gauge_rows(const struct panel *panel, int width)
{
    (void)width;
    return isnan(gauge_now(panel)) ? 0 : CHART_ROWS;
}

/* One part's line, or the mean's, lies over the range of all of its kind. */
static void draw_gauge(const struct panel *panel)
{
    const struct part *part = panel->item;
    enum gauge gauge = (enum gauge)panel->number;
    const struct model *model = panel->frame->model;
    bool is_alone = gauge >= GAUGE_CPU && model->host_count == 1;
    struct chart chart;
    chart_start(&chart, panel->frame, panel->box);
    chart.unit = gauges[gauge].unit ? gauges[gauge].unit : symbols_for_locale()->degrees;
    chart.most = gauges[gauge].most;
    struct plot *range = chart_add(&chart,
                                   is_alone            ? NULL
                                   : gauge < GAUGE_CPU ? "all devices"
                                                       : "all hosts",
                                   ROLE_BORDER, true),
                *own =
                    chart_add(&chart, NULL,
                              part && part->symptom_count && device_has_symptom(part) ? ROLE_WARNING
                                                                                      : ROLE_GRAPH,
                              is_alone);
    for (int i = 0; i < chart.count; i++) {
        struct spread spread = series_spread(chart_moment(&chart, i), gauge);
        range->lows[i] = spread.least;
        range->values[i] = spread.most;
        own->values[i] = part ? series_gauge(chart_moment(&chart, i), part, gauge) : spread.mean;
    }
    char title[96];
    snprintf(title, sizeof title, "%.40s %s",
             !part               ? (is_alone            ? "host"
                                    : gauge < GAUGE_CPU ? "mean device"
                                                        : "mean host")
             : gauge < GAUGE_CPU ? part_name(part).text
                                 : model->hosts[part->host].name,
             gauges[gauge].name);
    chart_draw(&chart, title, gauge_now(panel));
}

const struct panel_kind gauge_panel = {.rows = gauge_rows,
                                       .draw = draw_gauge,
                                       .least = 4,
                                       .is_filler = true,
                                       .grows = true,
                                       .view = VIEW_DEVICES};
