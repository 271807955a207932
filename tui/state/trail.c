/* Enter leads down and Escape back, so the screen keeps the places that it came through. */
#include <string.h>

#include "tui/state/state.h"

void screen_descend(struct screen *screen, struct place place)
{
    if (place.view == NO_VIEW)
        return;
    if (screen->depth == TRAIL_DEPTH)
        memmove(screen->trail, screen->trail + 1, (size_t)--screen->depth * sizeof *screen->trail);
    screen->trail[screen->depth++] = (struct step){
        {screen->view, screen->overlay, screen->selection}, screen->has_chosen, screen->page_way};
    screen->view = place.view;
    screen->overlay = place.overlay;
    screen->overlay_first = screen->page_way = 0;
    if (place.overlay || screen->has_chosen)
        screen_choose(screen, place.selection);
    screen->is_outdated = true;
}

bool screen_ascend(struct screen *screen)
{
    if (!screen->depth)
        return false;
    const struct step *step = &screen->trail[--screen->depth];
    screen->view = step->place.view;
    screen->overlay = step->place.overlay;
    screen->selection = step->place.selection;
    screen->has_chosen = step->has_chosen;
    screen->page_way = step->way;
    screen->overlay_first = 0;
    return true;
}

void screen_show_view(struct screen *screen, int view)
{
    screen->view = view;
    screen->overlay = OVERLAY_NONE;
    screen->depth = 0;
}
