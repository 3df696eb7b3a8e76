#include "rules.h"

/* More would be a table. */
enum { MOST_FINDINGS = 12 };

const char *finding_kind_name(enum finding_kind kind)
{
	static const char *const names[] = {
		[FINDING_HOT] = "hot",
		[FINDING_KERNEL] = "kernel",
		[FINDING_RATIO] = "ratio",
		[FINDING_LOCK] = "lock",
		[FINDING_DEADLOCK] = "deadlock",
		[FINDING_DISK] = "disk",
		[FINDING_NETWORK] = "network",
		[FINDING_RUN_QUEUE] = "run-queue",
		[FINDING_THROTTLED] = "throttled",
		[FINDING_STEAL] = "steal",
		[FINDING_SERIAL] = "serial",
		[FINDING_BLIND] = "blind",
	};

	return names[kind];
}

static void keep_first(struct findings *findings, size_t count)
{
	while (findings->count > count) {
		struct finding *last = &findings->items[--findings->count];

		free(last->text);
		strlist_deinit(&last->evidence.where);
	}
}

void findings_deinit(struct findings *findings)
{
	keep_first(findings, 0);
	vec_deinit(findings);
	intern_deinit(&findings->texts);
}

static int compare_findings(const void *one, const void *other)
{
	const struct finding *a = one, *b = other;

	if (a->time.number != b->time.number)
		return a->time.number < b->time.number ? 1 : -1;
	return (int)a->kind - (int)b->kind;
}

void inquiry_find_all(struct inquiry *inquiry)
{
	static void (*const process_rules[])(struct inquiry *, const struct site_set *) = {
		find_busy_code, find_serial,     find_locks,
		find_slow_io,   find_throttling, find_blind_spots,
	};
	struct findings *findings = inquiry->findings;
	AUTO(site_set_deinit) struct site_set lasting = find_short_processes(inquiry);
	AUTO(site_sets_deinit)
	struct site_sets processes = site_set_split(&lasting, SITE_BIT(SITE_PROCESS));

	vec_each (process, &processes)
		for (size_t i = 0; i < ARRAY_SIZE(process_rules); i++)
			process_rules[i](inquiry, process);
	find_cpu_shortage(inquiry);
	find_ratios(inquiry);
	if (findings->count)
		qsort(findings->items, findings->count, sizeof *findings->items, compare_findings);
	keep_first(findings, MOST_FINDINGS);
}

bool findings_init(struct findings *findings, struct timeline *timeline, const struct query *query,
		   struct code_owners *owners, struct error *err)
{
	AUTO(inquiry_deinit) struct inquiry inquiry = { 0 };

	*findings = (struct findings){ 0 };
	if (!inquiry_init(&inquiry, findings, timeline, query, owners, err))
		return false;
	inquiry_find_all(&inquiry);
	return true;
}
