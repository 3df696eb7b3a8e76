#include "counters.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "samptop/base/clock.h"
#include "samptop/base/text.h"

#define NOTABLE_SHARE 0.01
#define LARGE_SHARE 0.1
/* A series that was not notable for so long gives way to one that is, if there is no other room.
 * Should it come back, Prometheus has long taken it for gone. */
#define DISPLACE_AFTER_NS (15 * 60 * NS_PER_S)

/* Of each family's limit, so many series are kept for `other`. */
enum { OTHER_SERIES = 40, MAX_LABEL_BYTES = 256 };

static const struct family_kind {
	const char *name, *help, *labels[COUNTER_MAX_LABELS];
	unsigned limit;
	/* So many labels at the start keep their value in `other`. */
	unsigned lasting_labels;
} kinds[COUNTER_FAMILY_COUNT] = {
	[COUNTER_CPU] = { "samptop_cpu_seconds_total",
			  "CPU time, in user and kernel mode.",
			  { "cgroup", "process" },
			  399 },
	[COUNTER_EVENTS] = { "samptop_events_total",
			     "Estimated events.",
			     { "event", "cgroup", "process" },
			     500,
			     1 },
	[COUNTER_WAITS] = { "samptop_wait_seconds_total",
			    "Time for which threads were not on a CPU.",
			    { "reason", "cgroup", "process" },
			    600,
			    1 },
	[COUNTER_LOST] = { "samptop_lost_samples_total",
			   "Samples that the recorder lost.",
			   { NULL },
			   1 },
	[COUNTER_FUNCTION] = { "samptop_function_cpu_seconds_total",
			       "CPU time in a function, and in the kernel on its behalf.",
			       { "process", "module", "function" },
			       500 },
};

struct series {
	/* As they are written, in braces. */
	char *labels;
	double value;
	/* UINT64_MAX for `other`. */
	uint64_t notable_ns;
};

struct family {
	/* They never move, as the tree and the readers' positions point into them. */
	struct series *series;
	unsigned count, other_count;
	void *by_labels;
};

struct counters {
	pthread_mutex_t lock;
	struct family families[COUNTER_FAMILY_COUNT];
};

static int compare_labels(const void *a, const void *b)
{
	return strcmp(((const struct series *)a)->labels, ((const struct series *)b)->labels);
}

static void add_label_value(struct strbuf *out, const char *value)
{
	size_t length = text_clip(value, MAX_LABEL_BYTES);

	for (size_t i = 0; i < length; i++) {
		if (value[i] == '"' || value[i] == '\\')
			strbuf_add(out, "\\");
		strbuf_append(out, &value[i], 1);
	}
}

/* The first `kept` values stay, and the rest become `other`. */
static char *format_labels(const struct increase *increase, unsigned kept)
{
	const char *const *names = kinds[increase->family].labels;
	struct strbuf text = { 0 };

	for (unsigned i = 0; i < COUNTER_MAX_LABELS && names[i]; i++) {
		const char *value = i < kept ? increase->labels[i] : "other";

		strbuf_format(&text, "%c%s=\"", i ? ',' : '{', names[i]);
		add_label_value(&text, value ? value : "");
		strbuf_add(&text, "\"");
	}
	strbuf_add(&text, names[0] ? "}" : "");
	return strbuf_take(&text);
}

static struct series *find(struct family *family, char *labels)
{
	struct series **found =
		tfind(&(struct series){ labels }, &family->by_labels, compare_labels);

	return found ? *found : NULL;
}

static struct series *begin(struct family *family, struct series *series, const char *labels,
			    uint64_t notable_ns)
{
	if (series->labels)
		tdelete(series, &family->by_labels, compare_labels);
	free(series->labels);
	*series = (struct series){ str_dup(labels), 0, notable_ns };
	tsearch(series, &family->by_labels, compare_labels);
	return series;
}

static struct series *find_displaceable(struct family *family, uint64_t now_ns)
{
	struct series *oldest = family->series;

	for (unsigned i = 1; i < family->count; i++)
		if (family->series[i].notable_ns < oldest->notable_ns)
			oldest = &family->series[i];
	return oldest->notable_ns < now_ns && now_ns - oldest->notable_ns >= DISPLACE_AFTER_NS
		       ? oldest
		       : NULL;
}

/* Half of the room goes to whatever comes first, so a storm of small processes leaves the rest. */
static struct series *find_room(struct family *family, const struct increase *increase)
{
	unsigned room = kinds[increase->family].limit - OTHER_SERIES;
	unsigned used = family->count - family->other_count;
	double needed = used < room / 2 ? 0 : used < room * 9 / 10 ? NOTABLE_SHARE : LARGE_SHARE;

	if (used < room && increase->share >= needed)
		return &family->series[family->count++];
	return increase->share >= NOTABLE_SHARE ? find_displaceable(family, increase->time_ns)
						: NULL;
}

static struct series *find_other(struct family *family, const struct increase *increase,
				 unsigned kept)
{
	AUTO_FREE char *labels = format_labels(increase, kept);
	struct series *series = find(family, labels);

	if (series)
		return series;
	if (kept && family->other_count >= OTHER_SERIES - 1)
		return find_other(family, increase, 0);
	family->other_count++;
	return begin(family, &family->series[family->count++], labels, UINT64_MAX);
}

struct counters *counters_new(void)
{
	struct counters *counters = mem_new(1, sizeof *counters);

	pthread_mutex_init(&counters->lock, NULL);
	for (size_t i = 0; i < COUNTER_FAMILY_COUNT; i++)
		counters->families[i].series = mem_new(kinds[i].limit, sizeof(struct series));
	find_other(&counters->families[COUNTER_LOST], &(struct increase){ COUNTER_LOST }, 0);
	return counters;
}

static void free_labels(void *series)
{
	free(((struct series *)series)->labels);
}

void counters_free(struct counters *counters)
{
	for (size_t i = 0; i < COUNTER_FAMILY_COUNT; i++) {
		tdestroy(counters->families[i].by_labels, free_labels);
		free(counters->families[i].series);
	}
	pthread_mutex_destroy(&counters->lock);
	free(counters);
}

void counters_add(struct counters *counters, const struct increase *increase)
{
	struct family *family = &counters->families[increase->family];

	if (!(increase->amount > 0))
		return;
	AUTO_FREE char *labels = format_labels(increase, COUNTER_MAX_LABELS);

	pthread_mutex_lock(&counters->lock);
	struct series *series = find(family, labels);

	if (!series && (series = find_room(family, increase)))
		begin(family, series, labels, increase->time_ns);
	if (!series)
		series = find_other(family, increase, kinds[increase->family].lasting_labels);
	if (increase->share >= NOTABLE_SHARE && series->notable_ns < increase->time_ns)
		series->notable_ns = increase->time_ns;
	series->value += increase->amount;
	pthread_mutex_unlock(&counters->lock);
}

bool counters_write_next(struct counters *counters, struct counters_position *position,
			 struct strbuf *out)
{
	size_t before = out->length;

	pthread_mutex_lock(&counters->lock);
	while (position->family < COUNTER_FAMILY_COUNT && out->length == before) {
		const struct family_kind *kind = &kinds[position->family];
		const struct family *family = &counters->families[position->family];

		if (position->line == family->count) {
			*position = (struct counters_position){ position->family + 1 };
			continue;
		}
		if (!position->line)
			strbuf_format(out, "# HELP %s %s\n# TYPE %s counter\n", kind->name,
				      kind->help, kind->name);
		const struct series *series = &family->series[position->line++];

		strbuf_format(out, "%s%s %.15g\n", kind->name, series->labels, series->value);
	}
	pthread_mutex_unlock(&counters->lock);
	return out->length > before;
}
