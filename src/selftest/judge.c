#include "judge.h"

#include <inttypes.h>
#include <string.h>

#include "samptop/base/clock.h"
#include "samptop/ratio/formula.h"
#include "samptop/selftest/load_runner.h"

/* The 95% bounds would call one of twenty healthy numbers wrong. Twice as wide, they don't. */
#define BOUNDS_WIDENING 2
/* With fewer turns than this holds, the bounds themselves are doubtful. */
#define LEAST_LOAD_NS (50 * NS_PER_MS)

static const char *const load_names[LOAD_KIND_COUNT] = {
	[LOAD_COUNTED_LOOP] = "loop",
	[LOAD_PREDICTABLE_BRANCHES] = "easy branches",
	[LOAD_RANDOM_BRANCHES] = "random branches",
	[LOAD_CACHED_CHASE] = "cached chase",
	[LOAD_UNCACHED_CHASE] = "memory chase",
	[LOAD_PAGE_FAULTS] = "page faults",
};

/* The row of a load's function, or -1. In a stripped program it is named by its address. */
static ssize_t find_row(const struct report *report, enum known_load_kind load)
{
	AUTO_FREE char *place =
		str_format("+0x%" PRIx64, load_file_address(known_load_address(load)));

	for (size_t row = 0; row < report_row_count(report); row++) {
		const char *function = report_row(report, row).function;

		if (function && (strcmp(function, known_load_counts(load)->function) == 0 ||
				 text_ends_with(function, place)))
			return (ssize_t)row;
	}
	return -1;
}

/* An event's name with its problem, or NULL if it has none. */
static char *problem_of(const struct plan *plan, const char *name)
{
	int index = plan_find_event(plan, name);
	const char *problem = index < 0 ? NULL : plan->events.items[index].problem;

	return problem ? str_format("%s %s", name, problem) : NULL;
}

static char *why_unknown(const struct report_summary *summary, const char *name)
{
	const struct ratio *ratio = ratio_list_find(summary->ratios, name);
	AUTO(formula_cleanup)
	struct formula *formula = ratio ? formula_parse(ratio->formula, NULL) : NULL;
	char *why = problem_of(summary->plan, name);

	for (size_t i = 0; !why && formula && i < formula_operand_count(formula); i++)
		why = problem_of(summary->plan, formula_operand(formula, i)->name);
	return why ? why : str_dup("it has no samples to go by");
}

static void conclude(struct selftest_check *check, enum verdict verdict, const char *why)
{
	check->verdict = verdict;
	check->why = why ? str_dup(why) : NULL;
}

static void compare(struct selftest_check *check, struct value value)
{
	/* fmax passes over a bound that is unknown. */
	double low = value.number - BOUNDS_WIDENING * fmax(value.number - value.low, 0);
	double high = value.number + BOUNDS_WIDENING * fmax(value.high - value.number, 0);
	bool inside = value.number >= check->least && value.number <= check->most;

	check->measured = value.number;
	if (high < check->least)
		conclude(check, VERDICT_WRONG, value.number ? "too low" : "it counted nothing");
	else if (low > check->most)
		conclude(check, VERDICT_WRONG, "too high");
	else if (inside || (high - low < value.number / 2))
		conclude(check, VERDICT_RIGHT, NULL);
	else
		conclude(check, VERDICT_UNAVAILABLE, "too few samples to tell");
}

void judge_answer(struct selftest_check *check, const struct known_answer *answer,
		  const struct load_total *total, const struct report *report)
{
	const struct report_summary *summary = report_summary(report);
	bool is_event = answer->subject <= SECOND_EVENT,
	     is_time = answer->quantity == QUANTITY_TIME;
	double per_step = answer_per_step(answer->quantity, answer->load);
	double scale = answer_scale(answer, total->cpu_ns / total->steps);
	double unit = per_step && answer->quantity != QUANTITY_PERCENT ? per_step * scale : scale;
	AUTO_FREE char *spelling = str_format(is_event ? "Estimate[%s]" : "%s", check->name);
	ssize_t row = find_row(report, answer->load);
	struct value value = value_of(NAN);
	struct column column;

	check->load = load_names[answer->load];
	check->unit = !is_event ? NULL : is_time ? "of CPU time" : "per step";
	check->expected = per_step * scale;
	check->least = answer->least * unit;
	check->most = answer->most * unit;
	if (row >= 0 && report_column(report, spelling, &column, NULL))
		value = report_value(report, (size_t)row, &column);
	if (is_event)
		value = value_scale(value, 1 / (is_time ? total->cpu_ns : total->steps));

	if (total->cpu_ns < LEAST_LOAD_NS || !summary->plan)
		conclude(check, VERDICT_UNAVAILABLE, "its load got too little CPU time");
	else if (isnan(unit))
		conclude(check, VERDICT_UNAVAILABLE,
			 "the answer is not known on this architecture");
	else if (check->rotated && !summary->rotated)
		conclude(check, VERDICT_UNAVAILABLE, "too few events work to take turns");
	else if (row < 0)
		conclude(check, VERDICT_WRONG, "no sample came from its load");
	else if (isnan(value.number))
		check->why = why_unknown(summary, check->name);
	else
		compare(check, value);
}
