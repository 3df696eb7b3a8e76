#include "sort_keys.h"

#include "grid_draw.h"

static void sort_afresh(struct screen *screen)
{
	screen_pane(screen)->cursor = (struct list_cursor){ 0 };
	screen_outdate(screen, CHANGED_ORDER);
}

void sort_by_title(struct screen *screen, enum field_kind kind, const char *title, bool again)
{
	if (again)
		screen->sorting.reverse = !screen->sorting.reverse;
	else
		sorting_choose(&screen->sorting, kind, title);
	sort_afresh(screen);
}

static void choose(struct screen *screen, const struct grid *grid, size_t index)
{
	const struct grid_field *field = &grid->fields.items[index];

	sort_by_title(screen, field->kind, field->title, index == grid->sorted);
}

void sort_by_field(struct screen *screen, long field)
{
	choose(screen, screen_grid(screen), field);
}

void step_sort(struct screen *screen, const struct grid *grid, long step)
{
	choose(screen, grid, grid_next_field(grid, (int)step, screen->canvas.width - 1));
}

void reverse_sort(struct screen *screen, const struct grid *grid, long unused)
{
	(void)unused;
	choose(screen, grid, grid->sorted);
}

void sort_by_event(struct screen *screen, const char *name)
{
	sorting_set(&screen->sorting, name, name, NULL);
	sort_afresh(screen);
}

void sort_by_ratio(struct screen *screen, const char *name)
{
	sorting_set(&screen->sorting, name, NULL, name);
	sort_afresh(screen);
}

void step_event(struct screen *screen, long step)
{
	const struct plan *plan = window_plan(&screen->window);

	if (!plan)
		return;
	int found = screen->sorting.event ? plan_find_event(plan, screen->sorting.event) : -1;
	size_t count = plan->events.count, first = MAX(found, PLAN_REFERENCE), index = first;

	while ((index = (index + count + step) % count) != first)
		if (!(plan->events.items[index].flags & EVENT_AUXILIARY)) {
			sort_by_event(screen, plan->events.items[index].name);
			return;
		}
	screen_tell(screen, UI_NEWS, "%s is the only event here.", plan->events.items[first].name);
}
