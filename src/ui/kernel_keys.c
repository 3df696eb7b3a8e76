#include "kernel_keys.h"

#include "samptop/present/meaning.h"

void cycle_kernel_mode(struct screen *screen, long unused)
{
	static const struct {
		enum kernel_mode next;
		const char *meaning;
	} modes[] = {
		[KERNEL_CALLER] = { KERNEL_SHOW,
				    "Kernel samples go to the user function that entered the kernel." },
		[KERNEL_SHOW] = { KERNEL_HIDE, "Kernel functions have rows of their own." },
		[KERNEL_HIDE] = { KERNEL_CALLER, "Kernel samples are left out." },
	};

	(void)unused;
	if (pane_is_in_kernel(screen_pane(screen))) {
		screen_tell(screen, UI_NEWS,
			    "This view is of the kernel's functions. Esc goes back.");
		return;
	}
	screen->options.kernel = modes[screen->options.kernel].next;
	screen_tell(screen, UI_NEWS, "%s", modes[screen->options.kernel].meaning);
	screen_outdate(screen, CHANGED_ROWS);
}

enum kernel_mode pane_kernel_mode(const struct screen *screen)
{
	return pane_is_in_kernel(screen_pane(screen)) ? KERNEL_SHOW : screen->options.kernel;
}

bool selection_is_kernel_heavy(const struct screen *screen)
{
	struct grid_selection chosen = screen_selection(screen);

	if (!chosen.grid || pane_kernel_mode(screen) != KERNEL_CALLER)
		return false;
	struct row_info row = grid_row(chosen.grid, chosen.row);

	return row.function && !(row.module_flags & MODULE_KERNEL) &&
	       grid_kernel_percent(chosen.grid, chosen.row) >= KERNEL_HEAVY_PERCENT;
}

void open_kernel(struct screen *screen, const struct row_info *row, struct grid_selection within)
{
	struct pane *pane = screen_push_table(screen, &kernel_view);

	if (within.grid)
		pane_narrow(pane, within);
	pane_widen(pane, false);
	strlist_format(&pane->where, IN_KERNEL_CONDITION "=%s", row->function);
	if (within.grid)
		return;
	pane->function = str_dup(row->function);
	pane->module = str_dup(row->module);
}
