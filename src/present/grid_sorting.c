/* The user's choice of order and columns, which outlasts any one grid. */
#include "samptop/present/grid.h"

void sorting_set(struct grid_sorting *sorting, const char *id, const char *event, const char *ratio)
{
	struct grid_sorting changed = { str_dup(id), str_dup(event), str_dup(ratio),
					.shown = sorting->shown, .hidden = sorting->hidden };

	free(sorting->id);
	free(sorting->event);
	free(sorting->ratio);
	*sorting = changed;
}

void sorting_copy(struct grid_sorting *to, const struct grid_sorting *from)
{
	sorting_deinit(to);
	sorting_set(to, from->id, from->event, from->ratio);
	to->reverse = from->reverse;
	strlist_extend(&to->shown, &from->shown);
	strlist_extend(&to->hidden, &from->hidden);
}

void sorting_deinit(struct grid_sorting *sorting)
{
	sorting_set(sorting, NULL, NULL, NULL);
	strlist_deinit(&sorting->shown);
	strlist_deinit(&sorting->hidden);
}

void sorting_choose(struct grid_sorting *sorting, enum field_kind kind, const char *title)
{
	if (kind == FIELD_MEASURE)
		sorting_set(sorting, title, sorting->event, sorting->ratio);
	else
		sorting_set(sorting, title, kind == FIELD_EVENT ? title : NULL,
			    kind == FIELD_RATIO ? title : NULL);
}

void sorting_show(struct grid_sorting *sorting, const char *title, bool shown)
{
	struct strlist *undone = shown ? &sorting->hidden : &sorting->shown;
	int index = strlist_find(undone, title);

	if (index >= 0) {
		free(undone->items[index]);
		undone->items[index] = undone->items[--undone->count];
	}
	if (strlist_find(shown ? &sorting->shown : &sorting->hidden, title) < 0)
		strlist_add(shown ? &sorting->shown : &sorting->hidden, title);
}
