/* Choosing the sort column, the event and the event group. */
#include <strings.h>

#include "screen.h"

static void sort_afresh(struct ui *ui)
{
	const struct report_event *before = ui->grid.event;

	current_place(ui)->cursor = (struct cursor){ 0 };
	if (!ui->stale)
		current_place(ui)->pane->arrange(ui);
	if (ui->grid.event != before || ui->stale) {
		trend_clear(&ui->trend);
		trend_aim(&ui->trend, &ui->window);
		hottest_clear(&ui->hottest);
	}
}

void sort_by_field(struct ui *ui, long field)
{
	if ((size_t)field == ui->grid.sorted)
		ui->sorting.reverse = !ui->sorting.reverse;
	else
		grid_choose(&ui->grid, field, &ui->sorting);
	sort_afresh(ui);
}

void step_sort(struct ui *ui, long step)
{
	if (ui->grid.fields.count)
		sort_by_field(ui,
			      (long)grid_next_field(&ui->grid, (int)step, ui->canvas.width - 1));
}

void reverse_sort(struct ui *ui, long unused)
{
	(void)unused;
	if (ui->grid.fields.count)
		sort_by_field(ui, (long)ui->grid.sorted);
}

void sort_by_event(struct ui *ui, const char *name)
{
	sorting_set(&ui->sorting, name, name, NULL);
	sort_afresh(ui);
}

void sort_by_ratio(struct ui *ui, const char *name)
{
	sorting_set(&ui->sorting, name, NULL, name);
	sort_afresh(ui);
}

void step_event(struct ui *ui, long step)
{
	const struct report_summary *summary = place_summary(ui);

	if (!summary || !ui->grid.event)
		return;
	const struct plan *plan = summary->plan;
	size_t count = plan->events.count, index = plan_find_event(plan, ui->grid.event->name);

	for (size_t tried = 1; tried < count; tried++) {
		index = (index + count + step) % count;
		if (!(plan->events.items[index].flags & EVENT_AUXILIARY)) {
			sort_by_event(ui, plan->events.items[index].name);
			return;
		}
	}
	screen_say(ui, UI_NEWS, "%s is the only event here.", ui->grid.event->name);
}

/* Looks for the first stretch of a result that was sampled under a group, or with an event. */
struct seeker {
	const char *group, *event;
	struct span found;
};

static bool is_sought(const struct seeker *seeker, const struct plan *plan)
{
	if (seeker->event)
		return plan_find_event(plan, seeker->event) >= 0;
	return plan->group && seeker->group && strcasecmp(plan->group, seeker->group) == 0;
}

static bool seek_in(void *context, struct interval *interval)
{
	struct seeker *seeker = context;

	if (!is_sought(seeker, interval->plan))
		return !seeker->found.to_ns;
	if (!seeker->found.to_ns)
		seeker->found.from_ns = interval->start_ns;
	seeker->found.to_ns = interval->end_ns;
	return span_length(seeker->found) < REPLAY_WHOLE_NS;
}

static void seek(struct ui *ui, struct seeker seeker)
{
	const struct report_summary *summary = place_summary(ui);

	if (summary && is_sought(&seeker, summary->plan))
		return;
	ui->timeline->ops->each(ui->timeline, SPAN_ALL, seek_in, &seeker);
	if (!seeker.found.to_ns)
		return;
	ui->window.following = false;
	ui->window.end_ns = seeker.found.to_ns;
	ui->window.length_ns = span_length(seeker.found);
	ui->stale = true;
}

void seek_event(struct ui *ui, const char *name)
{
	seek(ui, (struct seeker){ .event = name });
}

void find_result_groups(struct ui *ui)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	strlist_deinit(&ui->groups);
	ui->timeline->ops->plans(ui->timeline, &plans);
	vec_each (plan, &plans)
		if ((*plan)->group && strlist_find(&ui->groups, (*plan)->group) < 0)
			strlist_add(&ui->groups, (*plan)->group);
}

const char *current_group(const struct ui *ui)
{
	const struct report_summary *summary = place_summary(ui);

	if (ui->wanted_group)
		return ui->wanted_group;
	return summary ? summary->plan->group : NULL;
}

void choose_group(struct ui *ui, long index)
{
	const char *name = ui->groups.items[index];

	if (!ui->options.live) {
		seek(ui, (struct seeker){ .group = name });
		return;
	}
	free(ui->wanted_group);
	ui->wanted_group = str_dup(name);
	screen_ask(ui, (struct ui_command){ UI_SET_GROUP, name });
	go_live(ui, 0);
}

void step_group(struct ui *ui, long step)
{
	long count = (long)ui->groups.count;
	long index = current_group(ui) ? strlist_find(&ui->groups, current_group(ui)) : -1;

	if (index < 0 && count)
		choose_group(ui, step > 0 ? 0 : count - 1);
	else if (count > 1)
		choose_group(ui, (index + count + step) % count);
	else
		step_event(ui, step);
}
