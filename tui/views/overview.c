/* The first view: the heatmap, and around it whichever panels have data and room. */
#include "tui/panels/panels.h"
#include "tui/views/heatmap.h"
#include "tui/widgets/map.h"

enum { TWO_COLUMNS = 76, LEAST_SIDE = 32, BELOW_THE_MAP = 4, ROOM_FOR_HOSTS = 12 };

static struct map map_in(const struct panel *panel, struct area box)
{
    struct map map = map_new(panel->frame, panel->item, box);
    map.cursor_row = map.cursor_column = -1;
    map_fit(&map);
    return map;
}

static void draw_map(const struct panel *panel)
{
    const struct request *request = &panel->frame->request;
    const struct channel *channel = panel->item;
    struct map map = map_in(panel, panel->box);
    map_fill(&map);
    map_draw(&map);
    struct buffer title = {0};
    write_channel_title(&title, panel->frame->model, channel);
    int end = draw_title(panel->box, channel_joins_hosts(channel) || channel->benchmark
                                         ? "links"
                                         : "who waits for whom");
    if (draw_title_note(panel->box, end, ROLE_DIM, title.data) == end)
        draw_title_note(panel->box, end, ROLE_DIM, channel->name);
    buffer_free(&title);
    map_draw_key(&map, panel->box);
    const struct cell *clicked =
        request->clicks ? map_cell_under(&map, request->row, request->column) : NULL;
    if (clicked)
        screen_descend(panel->frame->screen,
                       page_of(panel->frame->screen,
                               selection_of_cell(channel, clicked->row, clicked->column)));
    map_free(&map);
}

static const struct panel_kind map_panel = {.draw = draw_map, .view = VIEW_HEATMAP};

/* The map gets three fifths of the width, and all the height that the hosts below it leave. */
static void place_around_map(struct panels *panels, struct area area)
{
    struct panel *map = &panels->items[0], *hosts = &panels->items[1];
    int side = area.width >= TWO_COLUMNS ? MAX(area.width * 2 / 5, LEAST_SIDE) : 0;
    struct area right = area_column(area, side, area.width);
    int wanted = host_map_panel.rows(hosts, right.width - 4);
    if (wanted && area.height >= ROOM_FOR_HOSTS)
        hosts->box = area_take(&right, -MIN(wanted + 2, MAX(area.height / 5, BELOW_THE_MAP)));
    map->box = right;
    panels_place(panels, (struct area[]){area_column(area, 0, side)}, side > 0);
    bool is_side_used = false;
    for (int i = 2; i < panels->count; i++)
        is_side_used |= panels->items[i].box.height > 0;
    for (int i = 0; i < 2 && !is_side_used; i++) {
        panels->items[i].box.left = area.left;
        panels->items[i].box.width = area.width;
    }
}

static int panel_at(const struct panels *panels, int row, int column)
{
    int at = panels->count - 1;
    while (at >= 0 && !area_holds(panels->items[at].box, row, column))
        at--;
    return at;
}

/* The arrows go from box to box. Below the last is the verdict, which is -1. */
static int move_focus(const struct panels *panels, struct frame *frame, struct area area)
{
    const struct request *request = &frame->request;
    int focus = frame->state->first - 1;
    if (focus >= panels->count || (focus >= 0 && !panels->items[focus].box.height))
        focus = -1;
    struct area box = focus < 0 ? area : panels->items[focus].box;
    int beside =
        panel_at(panels, request->down > 0 ? box.top + box.height : box.top - (request->down < 0),
                 request->right > 0 ? box.left + box.width : box.left - (request->right < 0));
    if (request->clicks)
        focus = panel_at(panels, request->row, request->column);
    else if (focus < 0 && (request->down || request->right))
        focus = panel_at(panels, request->down < 0 ? area.top + area.height - 1 : area.top,
                         request->right < 0 ? area.left : area.left + area.width - 1);
    else if ((request->down || request->right) && (beside >= 0 || request->down > 0))
        focus = beside;
    frame->state->first = focus + 1;
    return focus;
}

static void draw(struct frame *frame, struct area area)
{
    const struct model *model = frame->model;
    struct screen *screen = frame->screen;
    const struct channel *channel = heatmap_channel(frame, frame->request.channel);
    const struct job *job = channel && channel->job ? channel->job : job_in_sight(frame, 0);
    struct panels panels = {.frame = frame};
    if (channel)
        panels_add(&panels, &map_panel, channel, 0);
    panels_add(&panels, &host_map_panel, NULL, 0);
    struct selection selection = screen->selection;
    if (!job && selection_subject(model, &selection) == SUBJECT_LINK)
        panels_add_path(&panels, &selection);
    panels_add_job(&panels, job);
    if (model_has_devices(model) && (!job || !channel))
        panels_add(&panels, &equipment_panel, NULL, -1);
    if (!job && model->host_count == 1)
        panels_add(&panels, &host_panel, NULL, 0);
    panels_add_gauges(&panels, NULL, -1);
    if (channel)
        place_around_map(&panels, area);
    else
        panels_fill(&panels, area, false);
    int focus = move_focus(&panels, frame, area);
    if (job && selection_subject(model, &screen->shown) == SUBJECT_CLUSTER)
        screen->shown.job_id = job->id;
    if (focus >= 0)
        frame->way_down = panels.items[focus].kind->view;
    panels_draw(&panels, focus);
}

const struct view overview_view = {
    .name = "Overview", .hints = "arrows choose a panel|c channel", .draw = draw};
