#include "pane.h"

#include <string.h>
#include <strings.h>

struct pane *pane_new(const struct pane_ops *ops, const struct table_view *view)
{
	struct pane *pane = mem_new(1, MAX(ops->pane_size, sizeof *pane));

	*pane = (struct pane){ ops, view ? view->name : NULL, view };
	return pane;
}

void pane_free(struct pane *pane)
{
	if (!pane)
		return;
	if (pane->ops->deinit)
		pane->ops->deinit(pane);
	strlist_deinit(&pane->where);
	free(pane->label);
	free(pane->search);
	free(pane->function);
	free(pane->module);
	free(pane->sought);
	free(pane);
}

/* Drops the conditions on the column of the condition `like`. */
static void drop_conditions(struct strlist *where, const char *like)
{
	size_t kept = 0;

	for (size_t i = 0; i < where->count; i++)
		if (strncasecmp(where->items[i], like, strcspn(like, "=") + 1) == 0)
			free(where->items[i]);
		else
			where->items[kept++] = where->items[i];
	where->count = kept;
}

void where_narrow(struct strlist *where, struct grid_selection selection)
{
	AUTO(strlist_deinit) struct strlist conditions = { 0 };
	size_t row;
	const struct report *report = grid_source(selection.grid, selection.row, &row);

	report_row_conditions(report, row, &conditions);
	for (size_t i = 0; i < conditions.count; i++)
		drop_conditions(where, conditions.items[i]);
	strlist_extend(where, &conditions);
}

void pane_narrow(struct pane *pane, struct grid_selection selection)
{
	struct row_info info = grid_row(selection.grid, selection.row);

	where_narrow(&pane->where, selection);
	pane->label = row_label(&info);
	pane->function = str_dup(info.function);
	pane->module = str_dup(info.module);
}

bool pane_is_in_kernel(const struct pane *pane)
{
	vec_each (condition, &pane->where)
		if (strncasecmp(*condition, IN_KERNEL_CONDITION, strlen(IN_KERNEL_CONDITION)) == 0)
			return true;
	return false;
}

void pane_leave_kernel(struct pane *pane)
{
	drop_conditions(&pane->where, IN_KERNEL_CONDITION);
}

void pane_widen_to_all_time(struct pane *pane)
{
	drop_conditions(&pane->where, "Reason=");
	drop_conditions(&pane->where, "Holder=");
	drop_conditions(&pane->where, "Deadlock=");
}

void pane_widen(struct pane *pane, bool to_function)
{
	drop_conditions(&pane->where, "Address=");
	drop_conditions(&pane->where, "File=");
	drop_conditions(&pane->where, "Line=");
	drop_conditions(&pane->where, "Inlined=");
	if (to_function)
		return;
	drop_conditions(&pane->where, "Function=");
	drop_conditions(&pane->where, "Module=");
}

static void run_load(struct worker_job *job)
{
	struct view_load *load = (struct view_load *)job;

	load->ops->load(load);
}

static void destroy_load(struct worker_job *job)
{
	struct view_load *load = (struct view_load *)job;

	if (load->ops->load_deinit)
		load->ops->load_deinit(load);
	grid_free(load->grid);
	sorting_deinit(&load->sorting);
	query_job_deinit(&load->base);
	free(load);
}

struct view_load *view_load_new(const struct pane *pane, struct timeline *timeline,
				const struct query *query, const struct grid_sorting *sorting)
{
	struct view_load *load = mem_new(1, MAX(pane->ops->load_size, sizeof *load));

	load->base.job = (struct worker_job){ run_load, destroy_load };
	query_job_init(&load->base, timeline, query);
	load->ops = pane->ops;
	sorting_copy(&load->sorting, sorting);
	load->spec = (struct grid_spec){ pane->view, &load->sorting };
	return load;
}

void view_load_grid(struct view_load *load)
{
	struct query_job *job = &load->base;

	if (load->grid) {
		grid_arrange(load->grid, &load->spec);
		return;
	}
	struct report *report =
		query_job_report(job, job->timeline, job->query.span, &load->failure);
	struct report *old_report = report && load->baseline
					    ? query_job_report(job, load->baseline, SPAN_ALL, NULL)
					    : NULL;

	load->grid = grid_new(report, old_report, load->per_second, &load->spec);
}
