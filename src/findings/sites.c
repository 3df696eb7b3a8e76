#include "sites.h"

#include <string.h>

/* The rules that give a wait its reason look no further for it. */
enum { CALLER_REACH = 12 };

/* A cell's numbers, and the site that they have led to. */
struct met_cell {
	uint32_t task, location, caller, stack, detail, waits;
	uint32_t site;
};

struct site_builder {
	struct sites *sites;
	struct code_owners *owners;
	struct intern *texts;
	bool shows_interpreter;
	uint64_t names_serial;
	struct keyset met;
};

/* What a walk outwards through a stack has found so far. */
struct stack_reading {
	struct cell_frame own;
	enum frame_owner owner;
	const char *caller, *callee, *entry;
	/* The last frame that the user might have called by name. */
	const char *passed;
	/* The innermost function outside the kernel and the interpreter. */
	uint32_t leaf;
	bool in_kernel;
};

const char *keep_text(struct intern *texts, const char *text)
{
	return text && *text ? intern_text(texts, intern_add(texts, text)) : NULL;
}

bool site_waits_for(const struct time_site *site, enum wait_reason reason)
{
	const char *text = site->texts[SITE_REASON];

	return text && strcmp(text, wait_reason_name(reason)) == 0;
}

static const char *function_name(const struct names *names, uint32_t function)
{
	return names_string(names, names_function(names, function)->name);
}

static const struct module *module_of(const struct names *names, uint32_t function)
{
	return names_module(names, names_function(names, function)->module);
}

static bool is_unnamed(const struct names *names, uint32_t function)
{
	return names_function(names, function)->flags & FUNCTION_UNNAMED;
}

static void pass_frame(struct stack_reading *reading, const struct names *names,
		       const struct cell_frame *frame)
{
	reading->leaf = reading->leaf ? reading->leaf : frame->function;
	if (!is_unnamed(names, frame->function) && !text_ends_with(frame->name, "@plt"))
		reading->passed = frame->name;
}

/* `via` is the function that shows the kind of a wait. Where that is the user's, as PostgreSQL's
 * ProcSleep is, it says more than those that it calls. */
static struct stack_reading read_stack(const struct site_builder *builder,
				       const struct timed_cell *cell, uint32_t via)
{
	struct stack_reading reading = { .owner = OWNER_NONE };
	struct cell_frame frame;
	unsigned beyond = 0;

	while (timed_cell_next_frame(cell, &frame)) {
		struct frame_verdict verdict =
			code_owners_judge(builder->owners, cell->names, &frame);

		if (verdict.owner == OWNER_INTERPRETER && builder->shows_interpreter)
			verdict.owner = OWNER_USER;
		reading.in_kernel |= verdict.owner == OWNER_KERNEL;
		reading.entry = verdict.entry ? verdict.entry : reading.entry;
		if (verdict.owner < reading.owner ||
		    (verdict.owner == OWNER_USER && frame.function == via)) {
			reading.own = frame;
			reading.owner = verdict.owner;
			reading.callee = reading.passed;
			reading.caller = NULL;
		} else if (verdict.owner == reading.owner && verdict.owner <= OWNER_LIBRARY &&
			   !reading.caller && strcmp(frame.name, reading.own.name) != 0) {
			reading.caller = frame.name;
		}
		if (verdict.owner < OWNER_KERNEL && verdict.owner != OWNER_INTERPRETER)
			pass_frame(&reading, cell->names, &frame);
		beyond += reading.owner == OWNER_USER && reading.caller;
		if (beyond > (via ? CALLER_REACH : 0))
			break;
	}
	return reading;
}

static const char *keep_line(struct intern *texts, const struct cell_frame *frame)
{
	if (!frame->file || !frame->line)
		return NULL;
	const char *slash = strrchr(frame->file, '/');
	AUTO_FREE char *text = str_format("%s:%u", slash ? slash + 1 : frame->file, frame->line);

	return keep_text(texts, text);
}

static enum site_activity activity_of(const struct timed_cell *cell,
				      const struct stack_reading *reading)
{
	const struct names *names = cell->names;
	uint32_t function = names_location(names, cell->cell->location)->function;

	if (cell->waits)
		return names_detail(names, cell->cell->detail)->flags & DETAIL_QUEUED
			       ? SITE_QUEUED
			       : SITE_BLOCKED;
	if (names_function(names, function)->flags & FUNCTION_NOT_SAMPLED)
		return SITE_NOT_SAMPLED;
	return reading->in_kernel ? SITE_IN_KERNEL : SITE_IN_USER;
}

static uint32_t add_site(struct site_builder *builder, const struct timed_cell *cell)
{
	const struct names *names = cell->names;
	const struct task *task = names_task(names, cell->cell->task);
	const struct detail *detail = names_detail(names, cell->cell->detail);
	const struct task *holder = names_task(names, detail->holder);
	struct stack_reading reading = read_stack(builder, cell, detail->via);
	const struct module *module = module_of(names, reading.own.function);
	uint32_t leaf = reading.leaf ? reading.leaf : reading.own.function;
	const struct module *leaf_module = module_of(names, leaf);
	AUTO_FREE char *unnamed_callee =
		is_unnamed(names, leaf) && leaf != reading.own.function
			? str_format("unnamed code of %s", names_string(names, leaf_module->name))
			: NULL;
	const char *callee = reading.callee ? reading.callee : unnamed_callee;
	struct time_site site = {
		.texts = {
			[SITE_PROCESS] = names_string(names, task->process),
			[SITE_THREAD] = names_string(names, task->thread),
			[SITE_FUNCTION] = reading.own.name,
			[SITE_SYMBOL] = function_name(names, reading.own.function),
			[SITE_MODULE] = names_string(names, module->name),
			[SITE_CALLER] = reading.caller,
			[SITE_CALLEE] = detail->via ? function_name(names, detail->via) : callee,
			[SITE_LEAF] = function_name(names, leaf),
			[SITE_CALL] = cell->waits ? names_string(names, detail->call) : reading.entry,
			[SITE_ADVICE] = is_unnamed(names, leaf) ? names_string(names, leaf_module->advice) : NULL,
			[SITE_REASON] = names_string(names, detail->reason),
			[SITE_HOLDER] = names_string(names, holder->thread),
			[SITE_HOLDER_STATE] = names_string(names, detail->holder_state),
			[SITE_HOLDER_FUNCTION] = function_name(names, detail->holder_function),
		},
		.thread = keyset_add(&builder->sites->threads,
				     &(struct site_thread){ task->pid, cell->host, task->tid }, NULL),
		.holder_tid = holder->tid,
		.detail_flags = detail->flags & ~(uint32_t)DETAIL_EXACT,
		.unnamed = is_unnamed(names, reading.own.function),
		.activity = (uint8_t)activity_of(cell, &reading),
		.owner = (uint8_t)reading.owner,
	};

	for (size_t i = 0; i < SITE_TEXT_COUNT; i++)
		site.texts[i] = keep_text(builder->texts, site.texts[i]);
	site.texts[SITE_LINE] = keep_line(builder->texts, &reading.own);
	return keyset_add(&builder->sites->sites, &site, NULL);
}

static struct time_site *find_site(struct site_builder *builder, const struct timed_cell *timed)
{
	const struct cell *cell = timed->cell;
	struct met_cell key = { cell->task,  cell->location, cell->caller,
				cell->stack, cell->detail,   timed->waits };
	bool added;

	if (builder->names_serial != names_serial(timed->names))
		keyset_clear(&builder->met);
	builder->names_serial = names_serial(timed->names);
	uint32_t index = keyset_add(&builder->met, &key, &added);
	struct met_cell *met = keyset_item(&builder->met, index);

	if (added)
		met->site = add_site(builder, timed);
	return keyset_item(&builder->sites->sites, met->site);
}

/* Neither the idle task, nor samptop where it sees itself unasked. */
static bool is_of_interest(const struct timed_cell *cell)
{
	const struct run_info *run = cell->run;
	const struct task *task = names_task(cell->names, cell->cell->task);

	if (run->imported)
		return task->pid || !cell->cell->task;
	return *run->scope || strcmp(names_string(cell->names, task->process), PACKAGE_NAME) != 0;
}

static bool add_cell(void *context, const struct timed_cell *cell)
{
	struct site_builder *builder = context;
	const struct cell *raw = cell->cell;

	/* Page faults matter only in place of the kernel's own samples. */
	if (!is_of_interest(cell) || (cell->time.estimate <= 0 && !builder->sites->user_only))
		return false;
	struct time_site *site = find_site(builder, cell);
	struct site_thread *thread = keyset_item(&builder->sites->threads, site->thread);

	tally_add(&site->time, &cell->time, 1);
	site->page_faults += cell->page_faults;
	if (site->activity == SITE_BLOCKED &&
	    !(names_detail(cell->names, raw->detail)->flags & DETAIL_EXACT))
		site->wakeups += raw->samples;
	thread->running_ns += cell->waits ? 0 : cell->time.estimate;
	thread->queued_ns += site->activity == SITE_QUEUED ? cell->time.estimate : 0;
	thread->wall_ns += cell->wall_ns;
	return true;
}

bool sites_init(struct sites *sites, struct timeline *timeline, const struct query *query,
		struct code_owners *owners, struct intern *texts, struct error *err)
{
	const struct run_info *run = &timeline->run;
	struct site_builder builder = { sites, owners, texts,
					query->interpreter == INTERPRETER_SHOW };

	*sites = (struct sites){ .user_only = run->partial && !run->imported };
	keyset_init(&sites->sites, offsetof(struct time_site, time), sizeof(struct time_site));
	keyset_init(&sites->threads, offsetof(struct site_thread, running_ns),
		    sizeof(struct site_thread));
	keyset_init(&builder.met, offsetof(struct met_cell, site), sizeof(struct met_cell));
	sites->report = timed_cells_visit(timeline, query, add_cell, &builder, err);
	keyset_deinit(&builder.met);
	if (!sites->report)
		return false;
	const struct report_summary *summary = report_summary(sites->report);

	sites->span_ns = summary->length_ns;
	sites->user_only &= !(summary->kernel_percent > 0);
	if (summary->interval_count && !(summary->events[summary->timer].flags & EVENT_TIMER))
		sites->untimed_event = keep_text(texts, summary->events[summary->reference].name);
	return true;
}

void sites_deinit(struct sites *sites)
{
	keyset_deinit(&sites->sites);
	keyset_deinit(&sites->threads);
	report_free(sites->report);
}
