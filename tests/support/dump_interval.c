#include "dump_interval.h"

#include <inttypes.h>

#include "unit.h"

static void dump_function(struct strbuf *out, const struct names *names, uint32_t id)
{
	const struct function *function = names_function(names, id);
	const struct module *module = names_module(names, function->module);

	strbuf_format(out, " %s/%u(%s,%s,%s,%s,%u)", names_string(names, function->name),
		      function->flags, names_string(names, module->name),
		      names_string(names, module->path), names_string(names, module->build_id),
		      names_string(names, module->advice), module->flags);
}

static void dump_location(struct strbuf *out, const struct names *names, uint32_t id)
{
	const struct location *location = names_location(names, id);
	struct source_line line = names_line(names, id);

	dump_function(out, names, location->function);
	strbuf_format(out, "+%" PRIx64, location->offset);
	if (line.state == LINE_KNOWN)
		strbuf_format(out, " %s:%u", line.file, line.line);
	for (uint32_t at = line.inlined; at; at = names_inlined_call(names, at)->caller) {
		const struct inlined_call *call = names_inlined_call(names, at);

		strbuf_format(out, " <%s@%s:%u>", names_inlined_name(names, call->name),
			      call->file ? names_file(names, call->file) : "", call->line);
	}
}

static void dump_task(struct strbuf *out, const struct names *names, uint32_t id)
{
	const struct task *task = names_task(names, id);

	strbuf_format(out, " %u/%u %s/%s/%s", task->pid, task->tid,
		      names_string(names, task->process), names_string(names, task->thread),
		      names_string(names, task->cgroup));
}

char *dump_cell(const struct names *names, const struct cell *cell)
{
	const struct detail *detail = names_detail(names, cell->detail);
	struct strbuf out = { 0 };

	strbuf_format(&out, "%u of lane %u on %u:", cell->samples, cell->lane, cell->cpu);
	dump_task(&out, names, cell->task);
	dump_location(&out, names, cell->location);
	dump_location(&out, names, cell->caller);
	for (uint32_t id = cell->stack; id; id = names_stack(names, id)->caller) {
		const struct stack *stack = names_stack(names, id);

		dump_function(&out, names, stack->function);
		if (stack->call_site) {
			strbuf_add(&out, " called at");
			dump_location(&out, names, stack->call_site);
		}
	}
	if (cell->weight)
		strbuf_format(&out, " weighs %" PRIu64, cell->weight);
	if (cell->account)
		strbuf_format(&out, " in account %u", cell->account);
	if (cell->unfinished)
		strbuf_format(&out, " and %u unfinished", cell->unfinished);
	if (cell->detail) {
		strbuf_format(&out, " for %s held by", names_string(names, detail->reason));
		dump_task(&out, names, detail->holder);
	}
	return strbuf_take(&out);
}

static void dump_plan(struct strbuf *out, const struct plan *plan)
{
	strbuf_format(out, "group %s, timer %zu, %u sets, stacks %d\n",
		      plan->group ? plan->group : "(none)", plan->timer, plan->set_count,
		      plan->stacks);
	vec_each (event, &plan->events)
		strbuf_format(out, "event %s %u %s\n", event->name, event->flags,
			      event->problem ? event->problem : "");
	vec_each (lane, &plan->lanes)
		strbuf_format(out, "lane %u %u\n", lane->event, lane->set);
	vec_each (ratio, &plan->ratios)
		strbuf_format(out, "ratio %s=%s %s %a\n", ratio->name, ratio->formula,
			      ratio->help ? ratio->help : "(none)", ratio->warn_above);
	vec_each (note, &plan->notes)
		strbuf_format(out, "note %s\n", *note);
}

static void dump_numbers(struct strbuf *out, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		strbuf_format(out, "%" PRIu64 "%c", numbers[i], i + 1 < count ? ' ' : '\n');
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void dump_interval(const struct interval *interval, struct strlist *texts)
{
	const uint64_t times[] = { interval->start_ns,  interval->end_ns,     interval->user_ns,
				   interval->kernel_ns, interval->outside_ns, interval->own_ns };
	AUTO(strlist_deinit) struct strlist cells = { 0 };
	struct strbuf out = { 0 };

	dump_numbers(&out, times, ARRAY_SIZE(times));
	dump_plan(&out, interval->plan);
	for (size_t i = 0; i < interval->plan->lanes.count; i++) {
		struct lane_stats lane = interval->lanes[i];

		dump_numbers(&out,
			     (uint64_t[]){ lane.sav, lane.taken, lane.lost, lane.throttled,
					   lane.has_count, lane.counted },
			     6);
	}
	vec_each (account, &interval->accounts)
		dump_numbers(&out,
			     (uint64_t[]){ account->scope, account->converts, account->sampled,
					   account->placed, account->not_sampled, account->doubt },
			     6);
	vec_each (loss, &interval->losses)
		dump_numbers(&out, (uint64_t[]){ loss->cpu, loss->lane, loss->taken, loss->missed },
			     4);
	for (unsigned cpu = 0; cpu < interval->cpu_count; cpu++) {
		strbuf_format(&out, "cpu %u: ", interval->cpus[cpu]);
		dump_numbers(&out, interval_running(interval, cpu, 0), interval->plan->set_count);
	}
	for (size_t i = 0; i < interval->cell_count; i++)
		vec_push(&cells, dump_cell(interval->names, &interval->cells[i]));
	if (cells.count)
		qsort(cells.items, cells.count, sizeof *cells.items, compare_texts);
	vec_each (cell, &cells)
		strbuf_format(&out, "%s\n", *cell);
	vec_push(texts, strbuf_take(&out));
}

static bool visit(void *texts, struct interval *interval)
{
	dump_interval(interval, texts);
	return true;
}

void dump_timeline(struct timeline *timeline, struct span span, struct strlist *texts)
{
	timeline->ops->each(timeline, span, visit, texts);
}

void assert_same_texts(const struct strlist *found, const struct strlist *expected)
{
	assert_int_equal(found->count, expected->count);
	for (size_t i = 0; i < found->count && i < expected->count; i++)
		assert_string_equal(found->items[i], expected->items[i]);
}
