#include "samptop/findings/diagnosis.h"

#include "rules.h"
#include "samptop/base/clock.h"

/* A row has this share of its table's time, and what was not seen this share of all. */
#define LEAST_ROW_SHARE 0.01
#define LEAST_UNSEEN_SHARE 0.05
enum { MOST_RUNNING_ROWS = 10, MOST_WAITING_ROWS = 8, MOST_UNNAMED_MODULES = 3 };

static const char *describe_running(struct inquiry *inquiry, const struct site_set *sites)
{
	AUTO(site_set_deinit) struct site_set kernel = site_set_select(sites, SITE_IN_KERNEL, NULL);

	if (sites->items[0]->activity == SITE_NOT_SAMPLED)
		return "not sampled";
	if (kernel.time.estimate <= sites->time.estimate / 2)
		return site_set_mostly(sites, SITE_CALLEE);
	const char *call = site_set_mostly(&kernel, SITE_CALL);
	AUTO_FREE char *text = str_format("kernel%s%s", call ? ": " : "", call ? call : "");

	return keep_text(&inquiry->findings->texts, text);
}

static const char *describe_waiting(struct inquiry *inquiry, const struct site_set *sites)
{
	const char *reason = site_set_text(sites, SITE_REASON);
	const char *holder = site_set_mostly(sites, SITE_HOLDER);
	const char *call = site_set_mostly(sites, SITE_CALL);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	strbuf_add(&text, reason ? reason : wait_reason_name(WAIT_OTHER));
	if (holder)
		strbuf_format(&text, ": held by %s", holder);
	else if (call)
		strbuf_format(&text, ": %s", call);
	return keep_text(&inquiry->findings->texts, strbuf_text(&text));
}

static struct time_row make_row(struct inquiry *inquiry, const struct site_set *sites,
				double running_total)
{
	struct thread_sums sums = site_set_threads(sites, &inquiry->sites);
	bool waits = sites->items[0]->activity & SITE_WAITING;
	struct time_row row = {
		site_set_text(sites, SITE_PROCESS),
		site_set_mostly(sites, SITE_FUNCTION),
		site_set_mostly(sites, SITE_LINE),
		(waits ? describe_waiting : describe_running)(inquiry, sites),
		site_set_time(sites),
		.thread_count = sums.threads,
	};

	/* Queued time is not split by function. */
	if (sites->items[0]->activity == SITE_QUEUED)
		row.function = row.line = NULL;
	row.share = share_of(row.time, waits ? sums.wall_ns : running_total);
	return row;
}

static void add_rows(struct time_table *table, struct inquiry *inquiry,
		     const struct site_set *sites, unsigned texts, size_t most)
{
	AUTO(site_sets_deinit)
	struct site_sets parts = site_set_split(sites, SITE_BIT(SITE_PROCESS) | texts);

	vec_each (part, &parts) {
		if (!most-- || part->time.estimate <= LEAST_ROW_SHARE * sites->time.estimate)
			return;
		vec_push(&table->rows, make_row(inquiry, part, table->total));
		table->rest -= part->time.estimate;
	}
}

/* A runtime's own threads mostly have nothing to do, and there may be dozens. */
static bool is_telling_wait(const struct time_site *site)
{
	return site->owner <= OWNER_UNNAMED || site->in_main_thread ||
	       site_waits_for(site, WAIT_LOCK) || site_waits_for(site, WAIT_DISK);
}

static int compare_rows(const void *one, const void *other)
{
	const struct time_row *a = one, *b = other;

	return (a->time.number < b->time.number) - (a->time.number > b->time.number);
}

static void add_waiting(struct diagnosis *diagnosis, struct inquiry *inquiry)
{
	struct time_table *table = &diagnosis->waiting;
	const struct site_set *all = &inquiry->all;
	AUTO(site_set_deinit) struct site_set waits = site_set_select(all, SITE_WAITING, NULL);
	AUTO(site_set_deinit) struct site_set queued = site_set_select(all, SITE_QUEUED, NULL);
	AUTO(site_set_deinit)
	struct site_set blocked = site_set_select(all, SITE_BLOCKED, is_telling_wait);

	table->total = table->rest = waits.time.estimate;
	diagnosis->queued_ns = queued.time.estimate;
	add_rows(table, inquiry, &blocked, SITE_OWN_FUNCTION | SITE_BIT(SITE_REASON),
		 MOST_WAITING_ROWS - 2);
	if (queued.time.estimate > LEAST_ROW_SHARE * inquiry->span)
		add_rows(table, inquiry, &queued, SITE_BIT(SITE_REASON), 2);
	if (table->rows.count)
		qsort(table->rows.items, table->rows.count, sizeof *table->rows.items,
		      compare_rows);
}

static void add_running(struct diagnosis *diagnosis, struct inquiry *inquiry)
{
	AUTO(site_set_deinit)
	struct site_set running = site_set_select(&inquiry->all, SITE_RUNNING, NULL);
	AUTO(site_set_deinit)
	struct site_set kernel = site_set_select(&running, SITE_IN_KERNEL, NULL);

	diagnosis->running.total = diagnosis->running.rest = running.time.estimate;
	diagnosis->kernel_ns = inquiry->sites.user_only ? NAN : kernel.time.estimate;
	add_rows(&diagnosis->running, inquiry, &running, SITE_OWN_FUNCTION, MOST_RUNNING_ROWS);
}

static bool lacks_name(const struct time_site *site)
{
	return site->texts[SITE_ADVICE];
}

static void note_unseen_code(struct diagnosis *diagnosis, const struct inquiry *inquiry)
{
	double running = diagnosis->running.total;
	AUTO(site_set_deinit)
	struct site_set missed = site_set_select(&inquiry->all, SITE_NOT_SAMPLED, NULL);
	AUTO(site_set_deinit)
	struct site_set unnamed = site_set_select(&inquiry->all, SITE_RUNNING, lacks_name);
	AUTO(site_sets_deinit)
	struct site_sets modules = site_set_split(&unnamed, SITE_BIT(SITE_ADVICE));

	if (inquiry->sites.user_only)
		strlist_add(&diagnosis->unseen,
			    "The kernel and other users' processes, which only root can sample.");
	if (missed.time.estimate > LEAST_UNSEEN_SHARE * running)
		strlist_format(
			&diagnosis->unseen,
			"Where %.0f%% of the running time went: the kernel counted it, but no sample fell there.",
			100 * missed.time.estimate / running);
	for (size_t i = 0; i < modules.count && i < MOST_UNNAMED_MODULES; i++)
		if (modules.items[i].time.estimate > LEAST_UNSEEN_SHARE * running)
			strlist_format(&diagnosis->unseen,
				       "Names for %.0f%% of the running time: %s.",
				       100 * modules.items[i].time.estimate / running,
				       site_set_text(&modules.items[i], SITE_ADVICE));
}

static bool waits_in_event_loop(const struct time_site *site)
{
	return (site_waits_for(site, WAIT_POLL) && !site->detail_flags && site->wakeups > 0) ||
	       text_matches(site->texts[SITE_FUNCTION], "runtime.futex*");
}

static void note_event_loops(struct diagnosis *diagnosis, const struct inquiry *inquiry)
{
	AUTO(site_set_deinit)
	struct site_set waits = site_set_select(&inquiry->all, SITE_BLOCKED, waits_in_event_loop);

	if (waits.time.estimate > inquiry->span / 2)
		strlist_add(
			&diagnosis->unseen,
			"What the tasks of an event loop, or goroutines, waited for: their threads look the same when there is no work.");
}

static void note_unseen(struct diagnosis *diagnosis, const struct inquiry *inquiry)
{
	const struct report_summary *summary = report_summary(inquiry->sites.report);
	struct strlist *unseen = &diagnosis->unseen;
	char count[TEXT_NUMBER_SIZE];

	note_unseen_code(diagnosis, inquiry);
	note_event_loops(diagnosis, inquiry);
	if (!summary->has_waits)
		strlist_add(
			unseen,
			"Where threads waited: record with --waits, or use 'samptop report -- COMMAND'.");
	if (!summary->has_stacks)
		strlist_add(unseen, "Who called what: record with --call-graph dwarf.");
	else if (summary->cut_off_percent > 100 * LEAST_UNSEEN_SHARE)
		strlist_format(unseen, "The outermost callers in %.0f%% of the stacks%s.",
			       summary->cut_off_percent,
			       summary->plan->stacks == STACKS_DWARF
				       ? ""
				       : ": record with --call-graph dwarf");
	if (summary->lost)
		strlist_format(unseen, "%s samples, which were lost; the figures allow for them.",
			       text_si(count, (double)summary->lost));
	if (summary->plan)
		strlist_extend(unseen, &summary->plan->notes);
}

static void note_hosts(struct diagnosis *diagnosis, const struct report_summary *summary)
{
	const struct run_info *run = summary->run ? summary->run : &diagnosis->timeline->run;
	bool several = summary->host_count > 1;

	diagnosis->host =
		several ? str_format("%u hosts", summary->host_count) : str_dup(run->host);
	diagnosis->machine = several ? NULL : summary->run;
	/* A perf.data need not say how many there were. */
	diagnosis->cpu_count = run->cpu_count ? summary->cpu_count : 0;
}

bool diagnosis_init(struct diagnosis *diagnosis, struct timeline *timeline,
		    const struct query *query, struct error *err)
{
	struct code_owners *owners = code_owners_new();
	AUTO(inquiry_deinit) struct inquiry inquiry = { 0 };

	*diagnosis = (struct diagnosis){ timeline, query, .waiting.total = NAN, .waiting.rest = NAN,
					 .queued_ns = NAN };
	bool ok = inquiry_init(&inquiry, &diagnosis->findings, timeline, query, owners, err);

	if (ok) {
		struct thread_sums sums = site_set_threads(&inquiry.all, &inquiry.sites);
		const struct report_summary *summary = report_summary(inquiry.sites.report);

		diagnosis->start_unix_ns = timeline->run.start_unix_ns + summary->span.from_ns;
		diagnosis->seconds = inquiry.sites.span_ns / NS_PER_S;
		diagnosis->busy_cpus = timed_cells_cpus(inquiry.sites.report);
		note_hosts(diagnosis, summary);
		diagnosis->process_count = sums.processes;
		diagnosis->thread_count = sums.threads;
		diagnosis->untimed_event = inquiry.sites.untimed_event;
		inquiry_find_all(&inquiry);
		add_running(diagnosis, &inquiry);
		if (summary->has_waits)
			add_waiting(diagnosis, &inquiry);
		note_unseen(diagnosis, &inquiry);
	}
	code_owners_free(owners);
	return ok;
}

void diagnosis_deinit(struct diagnosis *diagnosis)
{
	findings_deinit(&diagnosis->findings);
	free(diagnosis->host);
	vec_deinit(&diagnosis->running.rows);
	vec_deinit(&diagnosis->waiting.rows);
	strlist_deinit(&diagnosis->unseen);
}
