#include "synthetic_run.h"

#include <string.h>

#include "samptop/base/text.h"

static const char *or_else(const char *text, const char *fallback)
{
	return text ? text : fallback;
}

static uint16_t find_or_add_event(struct plan *plan, char *name, unsigned flags)
{
	int index = plan_find_event(plan, name);

	if (index >= 0)
		return (uint16_t)index;
	if (strcmp(name, "cycles") == 0)
		flags = EVENT_HARDWARE;
	if (text_ends_with(name, "-clock")) {
		flags = EVENT_TIMER | (plan->events.count ? EVENT_AUXILIARY : 0);
		plan->timer = plan->events.count;
	}
	return (uint16_t)plan_add_event(
		plan, &(struct event){ .name = name, .flags = flags, .encoding_count = 1 });
}

static struct plan *parse_plan(const char *events)
{
	AUTO(strlist_deinit) struct strlist parts = { 0 };
	struct plan *plan = plan_new();

	strlist_split(&parts, events, '|');
	plan->set_count = parts.count > 1 ? (unsigned)parts.count - 1 : 1;
	for (size_t part = 0; part < parts.count; part++) {
		AUTO(strlist_deinit) struct strlist names = { 0 };
		uint16_t set = part ? (uint16_t)(part - 1) : SET_ALWAYS;

		strlist_split(&names, parts.items[part], ',');
		vec_each (name, &names) {
			uint16_t event = find_or_add_event(plan, *name, part ? EVENT_HARDWARE : 0);

			if (event != PLAN_REFERENCE)
				vec_push(&plan->lanes, (struct lane){ event, set });
		}
	}
	for (unsigned set = 0; set < plan->set_count; set++)
		vec_push(&plan->lanes, (struct lane){ PLAN_REFERENCE, (uint16_t)set });
	return plan;
}

static uint64_t default_sav(const struct event *event)
{
	if (event->flags & EVENT_TIMER)
		return NS_PER_MS;
	return strcmp(event->name, "cycles") == 0 ? 2000000 : 1000;
}

static void open_interval(struct synthetic_run *run, uint64_t start_ns,
			  const struct lane_stats *before)
{
	struct plan *plan = run->plan;
	struct interval *interval = interval_new(plan, run->cpu_count);

	interval->names = names_ref(run->names);
	interval->start_ns = start_ns;
	interval->end_ns = start_ns + run->length_ns;
	for (size_t i = 0; i < plan->lanes.count; i++)
		interval->lanes[i].sav =
			before ? before[i].sav
			       : default_sav(&plan->events.items[plan->lanes.items[i].event]);
	for (unsigned cpu = 0; cpu < run->cpu_count; cpu++) {
		interval->cpus[cpu] = (uint16_t)cpu;
		for (unsigned set = 0; set < plan->set_count; set++)
			*interval_running(interval, cpu, set) = run->length_ns / plan->set_count;
	}
	run->interval = interval;
}

struct synthetic_run *synthetic_new(const char *events)
{
	struct synthetic_run *run = mem_new(1, sizeof *run);
	AUTO(run_info_deinit)
	struct run_info info = {
		.start_unix_ns = 1700000000 * NS_PER_S,
		.host = str_dup("testhost"),
		.kernel = str_dup("6.1.0"),
		.arch = str_dup("x86_64"),
		.cpu_model = str_dup("Test CPU"),
		.cpu_count = 2,
		.scope = str_dup(""),
		.version = str_dup("0.1.0"),
	};

	run->history = history_new(&info, UINT64_MAX, SIZE_MAX);
	run->names = names_new();
	run->cpu_count = info.cpu_count;
	run->length_ns = NS_PER_S;
	synthetic_plan(run, events);
	return run;
}

void synthetic_free(struct synthetic_run *run)
{
	if (!run)
		return;
	history_free(run->history);
	interval_unref(run->interval);
	plan_unref(run->plan);
	names_unref(run->names);
	free(run);
}

struct timeline *synthetic_timeline(struct synthetic_run *run)
{
	return history_timeline(run->history);
}

void synthetic_plan(struct synthetic_run *run, const char *events)
{
	uint64_t start_ns = run->interval ? run->interval->start_ns : 0;

	interval_unref(run->interval);
	plan_unref(run->plan);
	run->plan = parse_plan(events);
	open_interval(run, start_ns, NULL);
}

void synthetic_ratio(struct synthetic_run *run, const char *name, const char *formula,
		     double warn_above)
{
	ratio_list_add(&run->plan->ratios,
		       &(struct ratio){ (char *)name, (char *)formula, NULL, warn_above });
}

void synthetic_fresh_names(struct synthetic_run *run)
{
	names_unref(run->interval->names);
	names_unref(run->names);
	run->names = names_new();
	run->interval->names = names_ref(run->names);
}

static uint16_t find_lane(const struct plan *plan, const char *event, unsigned set)
{
	int index = event ? plan_find_event(plan, event) : PLAN_REFERENCE;
	int found = -1;

	for (size_t i = 0; i < plan->lanes.count; i++)
		if (plan->lanes.items[i].event == index &&
		    (found < 0 || plan->lanes.items[i].set == set))
			found = (int)i;
	if (found < 0) {
		fprintf(stderr, "run: the plan has no event %s\n", event);
		abort();
	}
	return (uint16_t)found;
}

struct lane_stats *synthetic_lane(struct synthetic_run *run, const char *event, unsigned set)
{
	return &run->interval->lanes[find_lane(run->plan, event, set)];
}

static uint32_t add_function(struct names *names, const struct spot *spot)
{
	const char *module = or_else(spot->module, spot->kernel ? "[kernel]" : "app");
	const char *name = or_else(spot->function, "main");
	struct module entry = { .name = names_add_string(names, module),
				.advice = names_add_string(names, spot->advice),
				.flags = spot->kernel ? MODULE_KERNEL : 0 };

	entry.path = entry.name;
	return names_add_function(
		names, &(struct function){ .module = names_add_module(names, &entry),
					   .name = names_add_string(names, name),
					   .flags = spot->advice ? FUNCTION_UNNAMED : 0 });
}

static uint32_t add_location(struct names *names, uint32_t function, const char *file,
			     uint32_t line)
{
	uint32_t location = names_add_location(names, &(struct location){ line, function });

	if (file)
		names_set_line(names, location, file, line);
	return location;
}

void synthetic_inline(struct names *names, uint32_t location, const char *calls)
{
	AUTO(strlist_deinit) struct strlist parts = { 0 };
	struct source_line line = names_line(names, location);
	struct inlined_call call = { .file = names_add_file(names, "a.c") };

	strlist_split(&parts, calls, ';');
	vec_each (part, &parts) {
		char *colon = strchr(*part, ':');

		*colon = '\0';
		call.name = names_add_inlined_name(names, *part);
		call.line = (uint32_t)strtoul(colon + 1, NULL, 10);
		call.caller = names_add_inlined_call(names, &call);
	}
	names_set_file_line(names, location, line.file ? names_add_file(names, line.file) : 0,
			    line.line, call.caller);
}

static uint32_t add_stack(struct names *names, const struct spot *spot, uint32_t innermost)
{
	AUTO(strlist_deinit) struct strlist callers = { 0 };
	AUTO(strlist_deinit) struct strlist lines = { 0 };
	uint32_t stack = 0, call_site = 0;

	strlist_split(&callers, spot->stack, ';');
	strlist_split(&lines, or_else(spot->call_sites, ""), ';');
	for (size_t i = 0; i < callers.count; i++) {
		uint32_t function =
			add_function(names, &(struct spot){ .function = callers.items[i] });
		uint32_t line = i < lines.count ? (uint32_t)strtoul(lines.items[i], NULL, 10) : 0;

		stack = names_add_stack(names, &(struct stack){ stack, function, call_site });
		call_site = line ? add_location(names, function, spot->file, line) : 0;
	}
	return names_add_stack(names, &(struct stack){ stack, innermost, call_site });
}

static uint32_t add_task(struct names *names, const struct spot *spot)
{
	const char *process = or_else(spot->process, "app");
	uint32_t pid = spot->pid ? spot->pid : 100;
	struct task task = { .pid = pid, .tid = spot->tid ? spot->tid : pid };

	task.process = names_add_string(names, process);
	task.thread = names_add_string(names, or_else(spot->thread, process));
	task.cgroup = names_add_string(names, spot->cgroup);
	return names_add_task(names, &task);
}

static uint32_t add_detail(struct names *names, const struct spot *spot, uint32_t pid)
{
	struct detail detail = { .reason = names_add_string(names, spot->reason) };
	struct spot holder = *spot;

	holder.thread = spot->holder;
	holder.tid = spot->holder_tid ? spot->holder_tid : pid + 1;
	if (spot->holder)
		detail.holder = add_task(names, &holder);
	return names_add_detail(names, &detail);
}

void synthetic_add(struct synthetic_run *run, const struct spot *spot)
{
	struct interval *interval = run->interval;
	struct names *names = run->names;
	uint32_t function = add_function(names, spot);
	struct cell cell = {
		.task = add_task(names, spot),
		.location = add_location(names, function, spot->file, spot->line),
		.cpu = (uint16_t)spot->cpu,
		.lane = find_lane(run->plan, spot->event, spot->set),
		.samples = spot->samples ? spot->samples : 1,
		.weight = spot->weight,
	};
	struct lane_stats *lane = &interval->lanes[cell.lane];

	if (spot->caller)
		cell.caller = add_location(
			names, add_function(names, &(struct spot){ .function = spot->caller }),
			NULL, 0);
	if (spot->stack) {
		cell.stack = add_stack(names, spot, function);
		if (run->plan->stacks == STACKS_NONE)
			run->plan->stacks = STACKS_FP;
	}
	if (spot->reason)
		cell.detail = add_detail(names, spot, names_task(names, cell.task)->pid);
	lane->taken += cell.samples;
	if (run->plan->lanes.items[cell.lane].event == run->plan->timer)
		*(spot->kernel ? &interval->kernel_ns : &interval->user_ns) +=
			cell_events(interval, &cell);
	interval->cells = mem_resize(interval->cells, interval->cell_count + 1, sizeof cell);
	interval->cells[interval->cell_count++] = cell;
}

/* In [0, bound), the small numbers far more often. */
static unsigned skewed(struct rng *rng, unsigned bound)
{
	double unit = rng_unit(rng);

	return (unsigned)(unit * unit * unit * bound);
}

void synthetic_scatter(struct synthetic_run *run, unsigned cells, unsigned functions)
{
	const struct plan *plan = run->plan;
	struct rng *rng = &run->rng;

	for (unsigned i = 0; i < cells; i++) {
		unsigned thread = skewed(rng, 16), function = skewed(rng, functions);
		struct lane lane = plan->lanes.items[rng_below(rng, (uint32_t)plan->lanes.count)];
		char process_name[32], thread_name[32], name[32], file[32], stack[64];
		struct spot spot = {
			.process = process_name,
			.thread = thread_name,
			.pid = 100 + thread / 4 * 4,
			.tid = 100 + thread,
			.function = name,
			.kernel = function % 4 == 3,
			.stack = plan->stacks ? stack : NULL,
			.event = plan->events.items[lane.event].name,
			.set = lane.set,
		};

		spot.line = 10 + skewed(rng, 8);
		spot.cpu = rng_below(rng, run->interval->cpu_count);
		spot.samples = 1 + skewed(rng, 3);
		spot.caller = spot.kernel ? "enter" : NULL;
		spot.file = spot.kernel ? NULL : file;
		snprintf(process_name, sizeof process_name, "server%u", thread / 4);
		snprintf(thread_name, sizeof thread_name, "worker%u", thread);
		snprintf(name, sizeof name, "function%u", function);
		snprintf(file, sizeof file, "src/file%u.c", function / 8);
		snprintf(stack, sizeof stack, "main;stage%u;step%u", thread % 3, function % 7);
		synthetic_add(run, &spot);
	}
}

struct interval *synthetic_take(struct synthetic_run *run)
{
	struct interval *interval = run->interval;

	open_interval(run, interval->end_ns, interval->lanes);
	return interval;
}

void synthetic_tick(struct synthetic_run *run)
{
	struct interval *interval = synthetic_take(run);

	history_append(run->history, interval);
	interval_unref(interval);
}
