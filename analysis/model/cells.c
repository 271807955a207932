#include "analysis/model/cells.h"

#include "analysis/model/mesh.h"
#include "analysis/model/ports.h"
#include "probes/common/memory.h"

static bool is_unheard(const struct model *model, const struct channel *channel, int member)
{
    int host =
        channel->job ? channel->job->ranks[channel->ranks[member]].host : channel->ranks[member];
    return host >= 0 && model->hosts[host].state != HOST_UP;
}

bool channel_is_old(const struct model *model, const struct channel *channel)
{
    const struct window *window = &channel->window;
    int64_t expected = MAX(window->span, model->settings.interval);
    return channel->job && !channel->stored && (model->now - window->end) / 3 > expected;
}

static void read_ping(struct cell *cell, const struct model *model, const struct channel *channel)
{
    int to = channel->ranks[cell->column];
    const struct path *path = mesh_path(model, channel->network, channel->ranks[cell->row], to);
    if (!path && is_unheard(model, channel, cell->column))
        cell->state = CELL_STALE;
    if (!path || !channel->network->endpoints[to]->ever_answered)
        return;
    cell->state = CELL_READ;
    cell->value = path->round_trip;
    cell->loss = path_loss(path);
    cell->heat = fmax(0, fmax((cell->value - cell->usual) / channel->noticeable, 16 * cell->loss));
}

static void read_port_path(struct cell *cell, const struct model *model,
                           const struct channel *channel, const struct port_path *path)
{
    cell->state = CELL_READ;
    if (channel->unit->is_bandwidth) {
        cell->value = path->bandwidth;
        cell->heat = fmin(fmax(0, (1 / cell->value - cell->usual) / channel->noticeable), 1e6);
        cell->usual = 1 / cell->usual;
        return;
    }
    cell->value = path->quickest[0];
    cell->tail = path->tail;
    cell->loss = port_path_loss(path);
    cell->heat = fmax(0, fmax((cell->value - cell->usual) / channel->noticeable, 16 * cell->loss));
    /* A large mesh comes back to a path only after minutes, and its fault may have ended. */
    if (cell->heat >= 1 &&
        model->now / SECOND - path->pinged_at > 20LL * MAX(model->settings.ping_stride, 1))
        cell->state = CELL_STALE;
}

static void read_ports(struct cell *cell, const struct model *model, const struct channel *channel)
{
    const struct port *from = channel->ports[cell->row], *to = channel->ports[cell->column];
    const struct port_path *path = port_path_find(from, port_id(to));
    if (from->host == to->host)
        cell->state = CELL_IDLE;
    else if (!port_is_heard(model, from) || !port_is_heard(model, to))
        cell->state = CELL_STALE;
    else if (port_path_end(model, from, path))
        read_port_path(cell, model, channel, path);
}

/* How long in each second its data waited to be acknowledged. */
static void read_flow(struct cell *cell, const struct model *model, const struct channel *channel)
{
    const struct window *window = &channel->window;
    int low = 0;
    for (int high = window->flow_count, middle; (middle = (low + high) / 2) < high;)
        if (flow_order(&window->flows[middle], cell->row, cell->column) < 0)
            low = middle + 1;
        else
            high = middle;
    if (low == window->flow_count ||
        flow_order(&window->flows[low], cell->row, cell->column) != 0) {
        bool are_watched =
            channel->job->ranks[cell->row].host >= 0 && channel->job->ranks[cell->column].host >= 0;
        cell->state =
            are_watched && !is_unheard(model, channel, cell->column) ? CELL_IDLE : CELL_MISSING;
        return;
    }
    cell->state = CELL_READ;
    cell->value = window->flows[low].busy * (double)SECOND;
    cell->heat = fmax(0, (cell->value - cell->usual) / channel->noticeable);
}

static void read_window(struct cell *cell, const struct channel *channel)
{
    const struct window *window = &channel->window;
    if (window->durations) {
        double difference = window->durations[cell->row] - window->durations[cell->column];
        cell->value = difference < 0 ? 0 : difference;
    } else {
        cell->value = matrix_at(&window->matrix, cell->row, cell->column);
    }
    if (window->losses.size &&
        (cell->loss = matrix_at(&window->losses, cell->row, cell->column)) >= 0.5) {
        cell->state = CELL_READ;
        cell->heat = 16 * cell->loss;
        return;
    }
    if (isnan(cell->value))
        return;
    cell->state = cell->value > 0 || window->durations ? CELL_READ : CELL_IDLE;
    double excess = cell->value - cell->usual;
    if (channel->unit->is_bandwidth && cell->value > 0) {
        excess = 1 / cell->value - cell->usual;
        cell->usual = 1 / cell->usual;
    }
    cell->heat = excess > 0 && channel->noticeable > 0 ? excess / channel->noticeable : 0;
}

struct cell cell_at(const struct model *model, const struct channel *channel, int row, int column)
{
    struct cell cell = {CELL_MISSING, row, column, NAN, NAN, NAN, 0, NAN};
    if (row == column) {
        cell.state = CELL_SELF;
        return cell;
    }
    if (channel->topology.size)
        cell.usual = channel->usual[topology_class(&channel->topology, row, column)];
    if (is_unheard(model, channel, row))
        cell.state = CELL_STALE;
    else if (channel->ports)
        read_ports(&cell, model, channel);
    else if (channel->window.flow_count)
        read_flow(&cell, model, channel);
    else if (channel->network)
        read_ping(&cell, model, channel);
    else if (channel->window.durations || channel->window.matrix.size)
        read_window(&cell, channel);
    if (cell.state == CELL_READ && channel_is_old(model, channel))
        cell.state = CELL_STALE;
    return cell;
}

int grid_block_of(const struct grid *grid, int first, int member)
{
    return member >= first && member - first < grid->size * grid->block
               ? (member - first) / grid->block
               : -1;
}

static int grid_end(const struct grid *grid, const struct channel *channel, int first)
{
    return MIN(first + grid->size * grid->block, channel->size);
}

static void grid_offer(struct grid *grid, struct cell cell)
{
    int i = grid_block_of(grid, grid->first_row, cell.row),
        j = grid_block_of(grid, grid->first_column, cell.column);
    if (i < 0 || j < 0)
        return;
    if (cell.state == CELL_READ && cell.value > 0) {
        grid->least = fmin(grid->least, cell.value);
        grid->most = fmax(grid->most, cell.value);
    }
    struct cell *kept = &grid->cells[i * grid->size + j];
    if (cell.state > kept->state || (cell.state == kept->state && cell.heat > kept->heat))
        *kept = cell;
}

/* The member of a block with the longest (sign 1) or shortest (sign -1) duration. */
static int extreme_member(const struct channel *channel, int first, int block, double sign)
{
    const double *durations = channel->window.durations;
    int best = first;
    for (int i = first; i < MIN(first + block, channel->size); i++)
        if (isnan(durations[best]) || sign * durations[i] > sign * durations[best])
            best = i;
    return best;
}

/* A derived channel can have 131,072 members, so its cells are never all visited. */
static void fill_derived(struct grid *grid, const struct model *model,
                         const struct channel *channel)
{
    int *latest = NEW(int, (size_t)grid->size);
    for (int j = 0; j < grid->size; j++)
        latest[j] = extreme_member(channel, grid->first_column + j * grid->block, grid->block, -1);
    for (int i = 0; i < grid->size; i++) {
        int earliest = extreme_member(channel, grid->first_row + i * grid->block, grid->block, 1);
        for (int j = 0; j < grid->size; j++)
            grid_offer(grid, cell_at(model, channel, earliest, latest[j]));
    }
    free(latest);
}

/* A path that loses nothing matters only where it is the slowest of its block so far. */
static void fill_ping(struct grid *grid, const struct model *model, const struct channel *channel)
{
    const struct network *network = channel->network;
    double *slowest = NEW(double, (size_t)grid->size *(size_t)grid->size);
    for (int i = grid->first_row; i < grid_end(grid, channel, grid->first_row); i++) {
        const struct path *paths = network->endpoints[channel->ranks[i]]->paths;
        double *row = slowest + (ptrdiff_t)grid_block_of(grid, grid->first_row, i) * grid->size;
        for (const struct path *path = paths; path < paths + network->path_count; path++) {
            if (!path->bursts || !network->endpoints[path->peer])
                continue;
            int column = network->endpoints[path->peer]->position,
                block = grid_block_of(grid, grid->first_column, column);
            if (block < 0 || (path->round_trip <= row[block] && !(path_loss(path) > 0)))
                continue;
            struct cell cell = cell_at(model, channel, i, column);
            if (cell.state == CELL_READ)
                row[block] = fmax(row[block], cell.value);
            grid_offer(grid, cell);
        }
    }
    free(slowest);
}

static void fill_ports(struct grid *grid, const struct model *model, const struct channel *channel)
{
    for (int i = grid->first_row; i < grid_end(grid, channel, grid->first_row); i++) {
        const struct port *from = channel->ports[i];
        for (int k = 0; k < from->path_count; k++) {
            const struct port *to = port_path_end(model, from, &from->paths[k]);
            if (!to)
                continue;
            struct cell cell = {CELL_READ, i, to->position, NAN, channel->usual[PATH_ACROSS],
                                NAN,       0, NAN};
            read_port_path(&cell, model, channel, &from->paths[k]);
            grid_offer(grid, cell);
        }
    }
}

/* In each row of a block, the worst cell is the worst inside the host or the worst outside. */
static void fill_measured(struct grid *grid, const struct model *model,
                          const struct channel *channel)
{
    const int *host_of = channel->topology.host_of;
    double sign = channel->unit->is_bandwidth ? -1 : 1;
    for (int i = grid->first_row; i < grid_end(grid, channel, grid->first_row); i++) {
        const double *row = channel->window.matrix.rows[i];
        for (int first = grid->first_column;
             row && first < grid_end(grid, channel, grid->first_column); first += grid->block) {
            int worst[2] = {-1, -1};
            for (int j = first; j < MIN(first + grid->block, channel->size); j++) {
                int *kept = &worst[host_of[j] == host_of[i]];
                if (j != i && row[j] > 0 && (*kept < 0 || sign * row[j] > sign * row[*kept]))
                    *kept = j;
            }
            for (int k = 0; k < 2; k++)
                if (worst[k] >= 0)
                    grid_offer(grid, cell_at(model, channel, i, worst[k]));
        }
    }
}

void grid_fill(struct grid *grid, const struct model *model, const struct channel *channel)
{
    grid->least = grid->most = NAN;
    grid->cells = NEW(struct cell, (size_t)grid->size * (size_t)grid->size);
    for (int i = 0; i < grid->size; i++) {
        for (int j = 0; j < grid->size; j++) {
            struct cell corner = cell_at(model, channel, grid->first_row + i * grid->block,
                                         grid->first_column + j * grid->block);
            grid->cells[i * grid->size + j] = corner;
            grid_offer(grid, corner);
        }
    }
    if (grid->block == 1)
        return;
    for (int i = 0; i < channel->window.flow_count; i++)
        grid_offer(grid, cell_at(model, channel, channel->window.flows[i].from,
                                 channel->window.flows[i].to));
    if (channel->ports)
        fill_ports(grid, model, channel);
    else if (channel->network)
        fill_ping(grid, model, channel);
    else if (channel->window.durations)
        fill_derived(grid, model, channel);
    else if (channel->window.matrix.size && channel->topology.size)
        fill_measured(grid, model, channel);
}

int grid_block_to_fit(const struct channel *channel, int most_blocks)
{
    int block = 1;
    while (block * MAX(most_blocks, 1) < channel->size)
        block *= 2;
    return block;
}

struct grid grid_of(const struct model *model, const struct channel *channel, int most_blocks)
{
    struct grid grid = {.block = grid_block_to_fit(channel, most_blocks)};
    grid.size = (channel->size + grid.block - 1) / grid.block;
    grid_fill(&grid, model, channel);
    return grid;
}

void grid_free(struct grid *grid)
{
    free(grid->cells);
    *grid = (struct grid){0};
}
