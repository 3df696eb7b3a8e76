#include "samptop/present/wait_text.h"

#include <string.h>

#include "samptop/base/ellipsize.h"
#include "samptop/model/waits.h"
#include "samptop/query/details.h"
#include "samptop/query/value_format.h"

enum { NAME_WIDTH = 40 };

static const char *const row_columns[] = { "Holder", "Deadlock" };
static const char *const story_columns[] = { "Holder",  "Deadlock", "HolderState", "HolderFunction",
					     "Syscall", "Via",      "Socket" };
const struct strlist wait_row_columns = { (char **)row_columns, ARRAY_SIZE(row_columns) };
const struct strlist wait_story_columns = { (char **)story_columns, ARRAY_SIZE(story_columns) };

struct reason_text {
	/* Reads on from "waited". */
	const char *what, *advice;
};

static const struct reason_text reason_texts[] = {
	[WAIT_OTHER] = { "for something else", "The system call and the callers (g) tell more." },
	[WAIT_LOCK] = { "for a lock", "Hold it for less time, or split it into several." },
	[WAIT_CONDITION] = { "for another thread's signal",
			     "That is how threads wait for work, and for each other's results." },
	[WAIT_DISK] = { "for a disk", "Sync less often, cache more, or use a faster disk." },
	[WAIT_NETWORK] = { "for a socket",
			   "A server waits so for work, and a client for a slow reply." },
	[WAIT_PIPE] = { "for a pipe", "Look at the process at its other end." },
	[WAIT_POLL] = { "for any of its descriptors", "That is how event loops wait for work." },
	[WAIT_SLEEP] = { "for time to pass", "The program asked for that itself." },
	[WAIT_CHILD] = { "for a child process", "Look at what the child does." },
	[WAIT_RUN_QUEUE] = { "for a CPU that others had",
			     "There are more runnable threads than CPUs that they may use." },
	[WAIT_THROTTLED] = { "for its cgroup's CPU limit to let it run",
			     "Raise the limit, or run fewer threads." },
	[WAIT_STOPPED] = { "to be continued", "A signal, a debugger or a freezer stopped it." },
};

/* A result may hold any reason. */
static const struct reason_text *text_of_reason(const char *reason)
{
	for (enum wait_reason i = 0; reason && i < ARRAY_SIZE(reason_texts); i++)
		if (strcmp(reason, wait_reason_name(i)) == 0)
			return &reason_texts[i];
	return &reason_texts[WAIT_OTHER];
}

/* Of the first row; NULL if it is unknown. */
static char *first_text(const struct report *report, const char *name)
{
	struct column column;
	const char *text = report_column(report, name, &column, NULL)
				   ? report_value(report, 0, &column).text
				   : NULL;

	return text ? ellipsize_function(text, NAME_WIDTH) : NULL;
}

static void tell_of_holder(struct strbuf *text, const struct report *report, const char *holder)
{
	AUTO_FREE char *state = first_text(report, "HolderState");
	AUTO_FREE char *function = first_text(report, "HolderFunction");
	bool runs = state && strcmp(state, HOLDER_RUNNING) == 0;

	strbuf_format(text, " held by %s", holder);
	if (runs)
		strbuf_add(text, ", which was running");
	else if (state)
		strbuf_format(text, ", which waited %s", text_of_reason(state)->what);
	if (function)
		strbuf_format(text, "%s in %s", runs ? ", mostly" : "", function);
}

char *wait_story(struct report *report)
{
	struct column share;

	if (!report_row_count(report) || !report_column(report, "%Selection[wait]", &share, NULL))
		return NULL;
	report_sort(report, &share, false);
	struct row_info row = report_row(report, 0);
	double percent = report_value(report, 0, &share).number;
	AUTO_FREE char *via = first_text(report, "Via"), *call = first_text(report, "Syscall");
	AUTO_FREE char *socket = first_text(report, "Socket");
	struct strbuf text = { 0 };

	if (!row.reason)
		return NULL;
	if (row.deadlock)
		strbuf_add(&text, "Deadlock: ");
	if (percent < 99.5)
		strbuf_format(&text, "%.0f%% ", percent);
	strbuf_format(&text, "%s ", text.length ? "waited" : "Waited");
	strbuf_add(&text, text_of_reason(row.reason)->what);
	if (socket)
		strbuf_format(&text, " (%s)", strcmp(socket, "opened") ? socket : "a client's");
	if (row.holder)
		tell_of_holder(&text, report, row.holder);
	if (via || call)
		strbuf_format(&text, "; by %s", via ? via : call);
	return strbuf_take(&text);
}

static double percent_of(const struct report *report, size_t row, const char *name)
{
	struct column column;

	return report_column(report, name, &column, NULL)
		       ? report_value(report, row, &column).number
		       : NAN;
}

void wait_explain_row(const struct report *report, size_t row, struct strlist *paragraphs)
{
	struct row_info info = report_row(report, row);
	struct column column = column_estimate(report_summary(report)->reference);
	struct count_details count = details_of_count(report, row, &column);
	AUTO_FREE char *amount = value_format_time(&count.estimate);

	if (count.known)
		strlist_format(
			paragraphs,
			"In these %.3g s, this took %s. In percent of one thread's time, it ran "
			"for %.1f, was blocked for %.1f, and was runnable without a CPU for "
			"%.1f. Several threads add up.",
			count.seconds, amount, percent_of(report, row, "%CPU"),
			percent_of(report, row, "%Blocked"), percent_of(report, row, "%Queued"));
	if (info.idle)
		strlist_add(paragraphs, "These threads did not run in the window, and waited for "
					"neither a lock nor a disk. Enter shows them.");
	else if (info.deadlock)
		strlist_add(paragraphs,
			    "This is a deadlock: the lock's holder waits, itself or through "
			    "others, for a lock that this thread holds. Take such locks "
			    "in one order everywhere.");
	else if (info.reason)
		strlist_format(paragraphs, "It waited %s. %s", text_of_reason(info.reason)->what,
			       text_of_reason(info.reason)->advice);
}

void wait_explain_method(struct strlist *paragraphs)
{
	strlist_add(
		paragraphs,
		"The kernel tells how long each thread was blocked and queued. Samples of where it "
		"is, up to 100 a second, divide that time, and the range in brackets holds the "
		"true figure 19 times in 20. The function is the innermost outside the C library "
		"and the language's runtime.");
}
