/*
 * Every host at a glance, with a cell for each device, or for each rank where there are no devices.
 * A cell's height is how busy it is, and its colour whether it is in trouble. Where hosts outnumber
 * the room, a cell is the worst of one host or of several.
 */
#include <string.h>

#include "probes/common/memory.h"
#include "tui/panels/panels.h"
#include "tui/words/device_table.h"

enum { MOST_CELLS = 32, LONGEST_NAME = 20, LISTED_ROWS = 8, MOST_ROWS = 16, MOST_NAMED = 64 };
enum trouble { FINE, UNREAD, WARNED, NAMED };

struct sign {
    float busy; /* from 0 to 1, or NaN */
    enum trouble trouble;
};

struct tile {
    int host, count;
    struct sign own, cells[MOST_CELLS];
    float degrees;
};

struct tiles {
    struct tile *items; /* by host */
    int *shown, count;
    int name_width, most_cells;
    bool has_devices;
};

static void add_cell(struct tile *tile, double busy, enum trouble trouble)
{
    if (tile->count < MOST_CELLS)
        tile->cells[tile->count++] = (struct sign){(float)busy, trouble};
    tile->own.trouble = MAX(tile->own.trouble, trouble);
}

static void add_devices(struct tile *tile, struct frame *frame)
{
    const struct host *host = &frame->model->hosts[tile->host];
    for (int i = 0; i < host->part_count; i++) {
        const struct part *part = host->parts[i];
        if (!part_is_device(part) || part->is_gone || part->is_repeat)
            continue;
        bool is_named = part->job && part->rank >= 0 && part->rank < part->job->rank_count &&
                        frame_totals(frame, part->job)->items[part->rank].is_named;
        bool is_stale = part_is_stale(frame->model, part);
        add_cell(tile, is_stale ? NAN : gauge_of(part, GAUGE_USE) / 100,
                 is_named                   ? NAMED
                 : is_stale                 ? UNREAD
                 : device_has_symptom(part) ? WARNED
                                            : FINE);
        tile->degrees = fmaxf(tile->degrees, is_stale ? NAN : (float)gauge_of(part, GAUGE_HEAT));
    }
}

static void add_ranks(struct tile *tiles, struct frame *frame, const struct job *job)
{
    const struct rank_totals *totals = frame_totals(frame, job);
    for (int r = 0; r < job->rank_count; r++) {
        const struct rank_total *total = &totals->items[r];
        if (job->ranks[r].host >= 0)
            add_cell(&tiles[job->ranks[r].host], totals->unit_of ? NAN : 1 - total->waited,
                     total->is_named    ? NAMED
                     : total->heat >= 1 ? WARNED
                                        : FINE);
    }
}

static enum trouble trouble_of(const struct model *model, const struct host *host)
{
    const struct findings *findings = &model->diagnosis->findings;
    if (host->state != HOST_UP)
        return host->state == HOST_CONNECTING ? UNREAD : NAMED;
    for (int i = 0; i < MIN(findings->count, MOST_NAMED); i++)
        if (findings->items[i].hosts.count <= MOST_NAMED &&
            strings_find(&findings->items[i].hosts, host->name) >= 0)
            return WARNED;
    return FINE;
}

static struct tiles gather(struct frame *frame)
{
    const struct model *model = frame->model;
    struct tiles tiles = {.items = NEW(struct tile, (size_t)model->host_count),
                          .shown = NEW(int, (size_t)model->host_count),
                          .has_devices = model_has_devices(model)};
    for (int h = 0; h < model->host_count; h++) {
        tiles.items[h] = (struct tile){
            .host = h, .own = {NAN, trouble_of(model, &model->hosts[h])}, .degrees = NAN};
        add_devices(&tiles.items[h], frame);
    }
    for (int j = 0; !tiles.has_devices && j < model->job_count; j++)
        add_ranks(tiles.items, frame, model->jobs[j]);
    for (int h = 0; h < model->host_count; h++) {
        struct selection selection = selection_of_host(h);
        if (model->hosts[h].state == HOST_GONE ||
            !selection_matches(model, &selection, frame->screen->filter, ""))
            continue;
        tiles.shown[tiles.count++] = h;
        tiles.name_width =
            MAX(tiles.name_width, MIN((int)strlen(model->hosts[h].name), LONGEST_NAME));
        tiles.most_cells = MAX(tiles.most_cells, tiles.items[h].count);
    }
    return tiles;
}

static void tiles_free(struct tiles *tiles)
{
    free(tiles->items);
    free(tiles->shown);
}

static int most_across(const struct tiles *tiles, int width)
{
    return MAX((width + 2) / (tiles->name_width + MAX(tiles->most_cells, 10) + 3), 1);
}

static int rows(const struct panel *panel, int width)
{
    struct tiles tiles = gather(panel->frame);
    int across = most_across(&tiles, width), tiled = (tiles.count + across - 1) / across;
    int wanted = tiled <= MOST_ROWS ? MAX(tiled, MIN(tiles.count, LISTED_ROWS))
                                    : MIN(1 + (tiles.count + width - 1) / MAX(width, 1), MOST_ROWS);
    tiles_free(&tiles);
    return wanted;
}

static enum role role_of(enum trouble trouble, enum role fine)
{
    const enum role roles[] = {
        [FINE] = fine, [UNREAD] = ROLE_MISSING, [WARNED] = ROLE_WARNING, [NAMED] = ROLE_CRITICAL};
    return roles[trouble];
}

/* The tallest bar is not used, so that rows stay apart. */
static void draw_sign(struct area area, int row, int column, struct sign sign, int width)
{
    const struct symbols *symbols = symbols_for_locale();
    int tallest = COUNT_OF(symbols->bars) - 2;
    draw_repeated(area, row, column, role_of(sign.trouble, ROLE_GRAPH),
                  sign.trouble >= WARNED && (isnan(sign.busy) || !draw_can_halve()) ? "!"
                  : !isnan(sign.busy)
                      ? symbols->bars[lroundf(fminf(fmaxf(sign.busy, 0), 1) * (float)tallest)]
                  : sign.trouble == UNREAD ? symbols->missing
                                           : symbols->self,
                  width);
}

/* As many as there is room for. */
static void draw_figures(const struct model *model, const struct tile *tile, struct area area)
{
    enum { FIGURE = 9, DEGREES = 6, TRAFFIC = 27 };
    const struct part *own = part_find(model, tile->host, PART_HOST, 0);
    int left = 0;
    if (!isnan(tile->degrees) && area.width >= DEGREES - 1)
        left = draw_text(area, 0, 0, ROLE_TEXT, "%3.0f%s ", tile->degrees,
                         symbols_for_locale()->degrees);
    int room = area.width - left, traffic = room >= TRAFFIC + 4 * FIGURE ? TRAFFIC : 0;
    int each = room >= 2 * FIGURE ? (room - traffic) / 2 : room;
    for (enum gauge g = GAUGE_CPU;
         g <= GAUGE_HOST_MEMORY && own && each >= FIGURE && left + each <= area.width; g++) {
        draw_text(area, 0, left, ROLE_DIM, g == GAUGE_CPU ? " cpu" : " mem");
        draw_meter(area, 0, left + 5, each - FIGURE - 1, ROLE_GRAPH, gauge_of(own, g) / 100);
        draw_text(area, 0, left + each - 4, ROLE_TEXT, "%4s",
                  phrase_or_dash(gauge_of(own, g), "%.0f%%").text);
        left += each;
    }
    for (enum gauge g = GAUGE_RECEIVED; traffic && g <= GAUGE_SENT && !isnan(gauge_of(own, g)); g++)
        left = draw_text(area, 0,
                         draw_text(area, 0, left, ROLE_DIM, g == GAUGE_SENT ? " out" : "  in"),
                         ROLE_TEXT, "%6sB/s", phrase_number(round(gauge_of(own, g))).text);
}

static void draw_tile(struct frame *frame, const struct tiles *tiles, const struct tile *tile,
                      struct area area)
{
    const struct host *host = &frame->model->hosts[tile->host];
    int left = tiles->name_width + 1, pitch = 1;
    while (pitch < 3 && left + (pitch + 1) * tiles->most_cells <= area.width * 2 / 3)
        pitch++;
    draw_text(area_column(area, 0, left - 1), 0, 0, role_of(tile->own.trouble, ROLE_TEXT), "%s",
              host->name);
    open_on_click(frame, area, selection_of_host(tile->host));
    if (host->state != HOST_UP) {
        draw_text(area, 0, left, role_of(tile->own.trouble, ROLE_TEXT), "%s%s%s",
                  host->state == HOST_CONNECTING ? "connecting" : host_state_name(host),
                  host->error ? ": " : "", host->error ? host->error : "");
        return;
    }
    for (int i = 0; i < tile->count; i++)
        draw_sign(area, 0, left + i * pitch, tile->cells[i], MAX(pitch - 1, 1));
    if (!tile->count)
        draw_text(area, 0, left, ROLE_GOOD, "up");
    draw_figures(frame->model, tile,
                 area_column(area, left + MAX(pitch * tiles->most_cells, 2), area.width));
}

static struct sign sum_up(const struct model *model, const struct tile *tile)
{
    struct sign sign = {0, tile->own.trouble};
    for (int i = 0; i < tile->count; i++)
        sign.busy += tile->cells[i].busy / (float)tile->count;
    if (!tile->count)
        sign.busy = (float)gauge_of(part_find(model, tile->host, PART_HOST, 0), GAUGE_CPU) / 100;
    if (model->hosts[tile->host].state != HOST_UP)
        sign.busy = NAN;
    return sign;
}

/* The last row names the hosts that are in trouble. Gives the hosts in a cell. */
static int draw_condensed(struct frame *frame, const struct tiles *tiles, struct area area)
{
    struct area names = area_take(&area, area.height > 1 ? -1 : 0);
    int room = MAX(area.width * area.height, 1), block = (tiles->count + room - 1) / room, end = 0;
    for (int at = 0; at * block < tiles->count; at++) {
        const struct tile *worst = &tiles->items[tiles->shown[at * block]];
        for (int i = at * block; i < MIN((at + 1) * block, tiles->count); i++) {
            const struct tile *tile = &tiles->items[tiles->shown[i]];
            worst = tile->own.trouble > worst->own.trouble ? tile : worst;
            if (tile->own.trouble >= WARNED && end < names.width)
                end = draw_text(names, 0, end, role_of(tile->own.trouble, ROLE_TEXT), "%s ",
                                frame->model->hosts[tile->host].name);
        }
        int row = at / MAX(area.width, 1), column = at % MAX(area.width, 1);
        draw_sign(area, row, column, sum_up(frame->model, worst), 1);
        open_on_click(frame, (struct area){area.top + row, area.left + column, 1, 1},
                      selection_of_host(worst->host));
    }
    if (!end)
        draw_text(names, 0, 0, ROLE_DIM, "no host stands out");
    return block;
}

static void draw(const struct panel *panel)
{
    struct area area = box_inside(panel->box);
    struct tiles tiles = gather(panel->frame);
    int across = (tiles.count + area.height - 1) / area.height, block = 0;
    if (across > most_across(&tiles, area.width))
        block = draw_condensed(panel->frame, &tiles, area);
    for (int i = 0; !block && i < tiles.count; i++) {
        int width = (area.width + 2) / across;
        draw_tile(
            panel->frame, &tiles, &tiles.items[tiles.shown[i]],
            (struct area){area.top + i / across, area.left + i % across * width, 1, width - 2});
    }
    draw_edge_note(panel->box, 0, draw_title(panel->box, "hosts"), panel->box.width, ROLE_DIM,
                   block > 1 ? phrase_or_dash(block, "a cell: the worst of %.0f hosts").text
                   : block   ? "a cell: one host"
                   : tiles.has_devices ? "a cell: a device's use"
                   : tiles.most_cells  ? "a cell: how busy a rank is"
                                       : "");
    tiles_free(&tiles);
}

const struct panel_kind host_map_panel = {
    .rows = rows, .draw = draw, .least = 2, .view = VIEW_DEVICES};
