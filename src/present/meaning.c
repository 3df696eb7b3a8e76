#include "samptop/present/meaning.h"

#include <strings.h>

#include "samptop/base/clock.h"
#include "samptop/present/explain.h"
#include "samptop/present/wait_text.h"
#include "samptop/query/details.h"
#include "samptop/query/value_format.h"

/* A fault takes a microsecond or more, so this many for each ms in the kernel explain much of it.
 */
enum { TELLING_FAULTS_PER_MS = 100 };

struct row_facts {
	const struct report *report;
	size_t row;
	struct row_info info;
	struct count_details own, total;
	double kernel_percent;
	bool thin;
	/* The ratio that is furthest over its threshold, or NULL. */
	const struct ratio *worst;
};

/* NAN if the report has no such column. */
static double number_of(const struct row_facts *facts, const char *spelling)
{
	struct column column;

	return report_column(facts->report, spelling, &column, NULL)
		       ? report_value(facts->report, facts->row, &column).number
		       : NAN;
}

static bool has_column(const struct report *report, const char *name)
{
	return report_column(report, name, &(struct column){ 0 }, NULL);
}

static double percent_of_cpu(const struct count_details *time)
{
	return 100 * time->estimate.number / NS_PER_S / time->seconds;
}

static void tell_time(const struct row_facts *facts, struct strlist *paragraphs)
{
	struct column reference = column_estimate(report_summary(facts->report)->reference);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	AUTO_FREE char *amount = facts->own.known
					 ? value_format_time(&facts->own.estimate)
					 : explain_cell(facts->report, facts->row, &reference);

	if (!facts->own.known) {
		strlist_format(paragraphs, "%s.", amount);
		return;
	}
	strbuf_format(&text, "In these %.4g s, this ran for %s: %.1f%% of one CPU.",
		      round(10 * facts->own.seconds) / 10, amount, percent_of_cpu(&facts->own));
	if (facts->total.known && facts->total.samples > facts->own.samples)
		strbuf_format(&text, " With all that it called, %.1f%%.",
			      percent_of_cpu(&facts->total));
	if (facts->kernel_percent >= 0.5 && !(facts->info.module_flags & MODULE_KERNEL))
		strbuf_format(&text, " Of its own time, %.0f%% was in the kernel.",
			      facts->kernel_percent);
	if (facts->info.function_flags & FUNCTION_NOT_SAMPLED)
		strbuf_add(&text, " The kernel counted this time, but it came in bursts too short "
				  "for a sample, so its functions are unknown.");
	strlist_add(paragraphs, strbuf_text(&text));
}

/* Those that have something to say, in one paragraph. */
static void tell_ratios(struct row_facts *facts, struct strlist *paragraphs)
{
	const struct ratio_list *ratios = report_summary(facts->report)->ratios;
	AUTO(strlist_deinit) struct strlist parts = { 0 };
	double worst_excess = 0;

	for (size_t i = 0; i < ratios->count; i++) {
		const struct ratio *ratio = &ratios->items[i];
		struct column column = column_ratio((int)i);
		struct value value = report_value(facts->report, facts->row, &column);
		char digits[TEXT_NUMBER_SIZE];

		if (!(fabs(value.number) > 0) || strcasecmp(ratio->name, "%Kernel") == 0)
			continue;
		const char *number = value_format(digits, &value, STYLE_RATIO);

		if (!(value.marks & VALUE_OVER)) {
			strlist_format(&parts, "%s is %s%s", ratio->name,
				       value.marks & VALUE_THIN ? "roughly " : "", number);
			continue;
		}
		strlist_format(&parts, "%s is %s, and concern starts at %g", ratio->name, number,
			       ratio->warn_above);
		if (!facts->worst || value.number / ratio->warn_above > worst_excess) {
			facts->worst = ratio;
			worst_excess = value.number / ratio->warn_above;
		}
	}
	AUTO_FREE char *text = strlist_join(&parts, ". ");

	if (parts.count)
		strlist_format(paragraphs, "%s.", text);
}

static void add_sentence(struct strbuf *text, const char *sentence)
{
	if (sentence)
		strbuf_format(text, " %s", sentence);
}

static void advise_on_kernel(const struct row_facts *facts, struct strbuf *text)
{
	double kernel_ms = facts->own.estimate.number / NS_PER_MS * facts->kernel_percent / 100;

	if (number_of(facts, "Estimate[page-faults]") > TELLING_FAULTS_PER_MS * kernel_ms)
		add_sentence(text, "Page faults take much of that time, so reuse memory instead of "
				   "mapping it afresh.");
	else
		add_sentence(text, "Enter the kernel less often, with more work each time: batch, "
				   "buffer or cache.");
}

static void advise_on_code(const struct row_facts *facts, const struct meaning_hints *hints,
			   struct strbuf *text)
{
	if (!has_column(facts->report, "Function")) {
		add_sentence(text, hints->open_row);
	} else if (facts->info.function_flags & FUNCTION_NOT_SAMPLED) {
		add_sentence(text, "A higher rate (-F), or root, catches more of it.");
	} else if (facts->info.module_flags & MODULE_KERNEL) {
		add_sentence(text, "This is the kernel's code, so look for what makes it run.");
		add_sentence(text, hints->find_cause);
	} else if (facts->total.samples > 2 * facts->own.samples) {
		add_sentence(text, "Most of its cost lies in what it calls.");
		add_sentence(text, hints->open_callees);
	} else if (facts->kernel_percent >= KERNEL_HEAVY_PERCENT) {
		if (facts->kernel_percent >= 50)
			advise_on_kernel(facts, text);
		add_sentence(text, hints->open_kernel);
	} else {
		if (!facts->worst)
			add_sentence(text,
				     "The time is in its own code, so have that run less often, "
				     "or do less.");
		add_sentence(text, has_column(facts->report, "Line") ? NULL : hints->open_function);
	}
}

static void tell_what_to_try(const struct row_facts *facts, const struct meaning_hints *hints,
			     struct strlist *paragraphs)
{
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	strbuf_add(&text, "What to try:");
	if (facts->worst) {
		strbuf_format(&text, " Start with %s.", facts->worst->name);
		add_sentence(&text, facts->worst->help);
	}
	if (facts->info.advice)
		strbuf_format(&text, " Names are missing here: %s.", facts->info.advice);
	advise_on_code(facts, hints, &text);
	if (facts->thin)
		add_sentence(&text, hints->lengthen_window);
	strlist_add(paragraphs, strbuf_text(&text));
}

void meaning_of_row(const struct report *report, size_t row, const struct meaning_hints *hints,
		    struct strlist *paragraphs)
{
	const struct report_summary *summary = report_summary(report);

	if (!summary->plan)
		return;
	struct row_facts facts = { report, row, report_row(report, row),
				   details_of_time(report, row, false),
				   details_of_time(report, row, true) };

	if (summary->time && summary->has_waits &&
	    (facts.info.reason || facts.info.idle || !facts.info.function)) {
		wait_explain_row(report, row, paragraphs);
		return;
	}
	facts.kernel_percent = number_of(&facts, "%Kern");
	facts.thin = facts.own.estimate.marks & VALUE_THIN;
	tell_time(&facts, paragraphs);
	tell_ratios(&facts, paragraphs);
	tell_what_to_try(&facts, hints, paragraphs);
}
