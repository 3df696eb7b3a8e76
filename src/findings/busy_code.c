/* Findings on running time: hot functions, and the kernel time that functions cause. */
#include <string.h>

#include "advice.h"
#include "call_totals.h"
#include "rules.h"

/* That everything is below these says nothing. */
#define ENTRY_POINTS "@(main|<module>|*@(.|::)main?([(.]*))"

/* Each is another pass over the timeline, so only the largest processes get one. */
enum { MOST_CALL_PASSES = 3 };

static bool is_in_interrupt(const struct time_site *site)
{
	return site->texts[SITE_CALL] && strcmp(site->texts[SITE_CALL], ENTRY_INTERRUPTS) == 0;
}

static bool is_caused_by_code(const struct time_site *site)
{
	return !is_in_interrupt(site);
}

static void tell_of_kernel(struct inquiry *inquiry, const struct site_set *sites,
			   struct whole whole)
{
	struct draft draft = draft_begin(inquiry, FINDING_KERNEL, sites, whole);
	struct top_text call = site_set_top(sites, SITE_CALL);
	struct top_text function = site_set_top(sites, SITE_FUNCTION);
	const char *callee = site_set_mostly(sites, SITE_CALLEE);
	bool has_cause = sites->items[0]->owner < OWNER_KERNEL && function.share > 0.99;

	if (has_cause)
		draft_say_function(&draft, "", function.text);
	draft_say(&draft, has_cause ? " spends " : "the kernel takes ");
	draft_say_running_share(&draft);
	draft_say(&draft, has_cause ? " in the kernel" : "");
	if (call.share > 0.5)
		draft_say(&draft, ", %son %s", call.share < 0.9 ? "mostly " : "", call.text);
	else if (call.share > 0.15)
		draft_say(&draft, ", %.0f%% of that on %s", 100 * call.share, call.text);
	if (callee && !(call.text && strstr(callee, call.text)))
		draft_say_function(&draft, " through ", callee);
	if (!has_cause && function.share > 0.15)
		draft_say_function(&draft, ", most of all in ", function.text);
	else if (!has_cause)
		draft.finding.function = NULL;
	draft_say_details(&draft);
	draft_finish(&draft, advice_on_kernel(call.share > 0.15 ? call.text : callee));
}

static void tell_of_interrupts(struct inquiry *inquiry, const struct site_set *sites,
			       struct whole whole)
{
	struct draft draft = draft_begin(inquiry, FINDING_KERNEL, sites, whole);

	draft.finding.function = draft.finding.evidence.row = NULL;
	draft.finding.evidence.kernel = KERNEL_SHOW;
	draft_say(&draft, "interrupts take ");
	draft_say_running_share(&draft);
	draft_say_details(&draft);
	draft_finish(&draft, advice_on_kernel(ENTRY_INTERRUPTS));
}

static double find_kernel_time(struct inquiry *inquiry, const struct site_set *process,
			       struct whole whole)
{
	AUTO(site_set_deinit)
	struct site_set caused = site_set_select(process, SITE_IN_KERNEL, is_caused_by_code);
	AUTO(site_set_deinit)
	struct site_set interrupts = site_set_select(process, SITE_IN_KERNEL, is_in_interrupt);

	if (inquiry_clears(inquiry, site_set_time(&interrupts), whole))
		tell_of_interrupts(inquiry, &interrupts, whole);
	return inquiry_each_function(inquiry, &caused, &whole, tell_of_kernel);
}

static void tell_of_hot(struct inquiry *inquiry, const struct site_set *sites, struct whole whole)
{
	struct draft draft = draft_begin(inquiry, FINDING_HOT, sites, whole);
	const char *symbol = site_set_mostly(sites, SITE_SYMBOL);
	const char *callee = site_set_mostly(sites, SITE_CALLEE);
	const char *leaf = callee ? site_set_mostly(sites, SITE_LEAF) : NULL;

	if (site_set_top(sites, SITE_FUNCTION).share < 1)
		draft.finding.function = symbol;
	draft_say_function(&draft, "", draft.finding.function);
	if (symbol != draft.finding.function) {
		draft_say(&draft, ", inlined");
		draft_say_function(&draft, " in ", symbol);
		draft_say(&draft, ",");
		draft.finding.evidence.keys |= BY_INLINED;
		draft.host = symbol;
	}
	draft_say(&draft, " takes ");
	draft_say_running_share(&draft);
	draft_say_function(&draft, ", mostly in ", callee);
	if (leaf != callee && leaf != symbol && !site_set_mostly(sites, SITE_ADVICE))
		draft_say_function(&draft, " and there in ", leaf);
	draft_say_details(&draft);
	if (!callee && sites->items[0]->owner == OWNER_RUNTIME)
		callee = draft.finding.function;
	draft_finish(&draft, advice_on_callee(callee));
}

/* Tells of the parts of `sites` that clear the thresholds, and leaves the others in it. */
static void take_parts(struct inquiry *inquiry, struct site_set *sites, unsigned texts,
		       struct whole whole,
		       void (*tell)(struct inquiry *, const struct site_set *, struct whole))
{
	AUTO(site_sets_deinit) struct site_sets parts = site_set_split(sites, texts);

	site_set_deinit(sites);
	sites->time = (struct tally){ 0 };
	vec_each (part, &parts) {
		if (inquiry_clears(inquiry, site_set_time(part), whole))
			tell(inquiry, part, whole);
		else
			site_set_extend(sites, part);
	}
}

/* An address is a place in the code, but a row such as [not read] is only a blind spot. */
static bool has_function(const struct time_site *site)
{
	const char *function = site->texts[SITE_FUNCTION];

	return function &&
	       !(site->owner == OWNER_UNNAMED && site->texts[SITE_ADVICE] && function[0] == '[');
}

static bool is_runtime_work(const struct time_site *site)
{
	return (site->owner == OWNER_RUNTIME || site->owner == OWNER_INTERPRETER) &&
	       (!site->unnamed || site->texts[SITE_THREAD] != site->texts[SITE_PROCESS]);
}

/* The JVM names its threads by their work, and Go its functions. */
static void tell_of_runtime(struct inquiry *inquiry, const struct site_set *sites,
			    struct whole whole)
{
	struct draft draft = draft_begin(inquiry, FINDING_HOT, sites, whole);
	const char *thread = site_set_top(sites, SITE_THREAD).text;
	bool by_thread = thread && thread != draft.finding.process;
	const char *chief = by_thread ? thread : draft.finding.function;

	draft_say(&draft, "code of its runtime or libraries takes ");
	draft_say_running_share(&draft);
	draft_say_function(&draft, by_thread ? ", most of all in thread " : ", most of all in ",
			   chief);
	draft_say_time(&draft);
	draft.finding.function = NULL;
	draft.finding.evidence.keys |= BY_THREAD_NAME;
	draft_finish(&draft, advice_on_callee(chief));
}

/* Returns the time that it has explained. */
static double find_hot_functions(struct inquiry *inquiry, const struct site_set *process,
				 struct whole whole)
{
	AUTO(site_set_deinit)
	struct site_set rest = site_set_select(process, SITE_IN_USER, has_function);
	double before = rest.time.estimate;

	take_parts(inquiry, &rest, SITE_OWN_FUNCTION, whole, tell_of_hot);
	/* Inlined functions that are too small alone. */
	take_parts(inquiry, &rest, SITE_BIT(SITE_SYMBOL) | SITE_BIT(SITE_MODULE), whole,
		   tell_of_hot);
	AUTO(site_set_deinit)
	struct site_set runtime = site_set_select(&rest, SITE_IN_USER, is_runtime_work);

	if (!inquiry_clears(inquiry, site_set_time(&runtime), whole))
		return before - rest.time.estimate;
	tell_of_runtime(inquiry, &runtime, whole);
	return before - rest.time.estimate + runtime.time.estimate;
}

static bool is_told_of(const struct findings *findings, size_t first, const char *function)
{
	for (size_t i = first; i < findings->count; i++)
		if (findings->items[i].function == function)
			return true;
	return false;
}

/* Where no function does most of the work itself, one that calls many may. */
static void find_hot_caller(struct inquiry *inquiry, const struct site_set *process,
			    struct whole whole, size_t first_finding)
{
	struct time_site caller = find_innermost_chief_caller(
		inquiry, site_set_text(process, SITE_PROCESS), whole.time / 2);
	const char *function = caller.texts[SITE_FUNCTION];
	AUTO(site_set_deinit) struct site_set called = { 0 };

	site_set_add(&called, &caller);
	if (!function || text_matches(function, ENTRY_POINTS) ||
	    is_told_of(inquiry->findings, first_finding, function) ||
	    !inquiry_clears(inquiry, site_set_time(&called), whole))
		return;
	struct draft draft = draft_begin(inquiry, FINDING_HOT, &called, whole);

	draft_say_function(&draft, "", function);
	draft_say(&draft, " and what it calls take ");
	draft_say_running_share(&draft);
	draft_say_time(&draft);
	draft_finish(&draft, "call it less often, or see the flame graph for its parts");
}

static void tell_of_flat_profile(struct inquiry *inquiry, const struct site_set *sampled,
				 struct whole whole)
{
	struct draft draft = draft_begin(inquiry, FINDING_HOT, sampled, whole);
	double share = site_set_top(sampled, SITE_FUNCTION).share * draft.finding.share.number;

	draft_say(&draft, "no function surely stands out in its running time");
	draft_say_time(&draft);
	draft_say_function(&draft, ", and the largest is ", draft.finding.function);
	draft_say(&draft, " with %.0f%%", 100 * share);
	draft_finish(&draft, share < 0.2
				     ? "give it less to do, since no one function would gain much"
				     : "watch it for longer to be sure");
}

void find_busy_code(struct inquiry *inquiry, const struct site_set *process)
{
	struct whole whole = whole_of_running(process);
	size_t first_finding = inquiry->findings->count;
	AUTO(site_set_deinit)
	struct site_set sampled = site_set_select(process, SITE_IN_USER | SITE_IN_KERNEL, NULL);

	if (!inquiry_clears(inquiry, site_set_time(&sampled), whole))
		return;
	double explained = find_hot_functions(inquiry, process, whole) +
			   find_kernel_time(inquiry, process, whole);

	if (explained < sampled.time.estimate / 2 && inquiry->call_passes++ < MOST_CALL_PASSES)
		find_hot_caller(inquiry, process, whole, first_finding);
	/* One that runs only now and then is not slow for that. */
	if (inquiry->findings->count == first_finding && whole.elapsed > inquiry->span / 2 &&
	    site_set_top(&sampled, SITE_FUNCTION).text && !site_set_mostly(&sampled, SITE_ADVICE))
		tell_of_flat_profile(inquiry, &sampled, whole);
}
