#include "samptop/run/snapshots.h"

#include <pthread.h>

#include "new_result.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/units.h"

struct snapshot_request {
	struct span span;
	char *reason;
};

struct snapshots {
	struct timeline *timeline;
	const char *activity;
	struct line_worker *lines;
	struct notice_listener listener;
	struct job_queue *jobs;
	atomic_uint failures;
	struct code_library *code;

	pthread_mutex_t lock;
	VEC(struct snapshot_request) scheduled;
};

struct snapshot_writer {
	struct snapshots *snapshots;
	struct new_result result;
	const struct run_info *run;
	uint64_t names_serial;
	struct error err;
};

/* In its run's own time, so that a set of results can tell that it repeats another. */
static bool add_to_result(struct snapshot_writer *snapshot, const struct interval *interval)
{
	uint64_t origin_ns = snapshot->snapshots->timeline->run.start_unix_ns;
	uint64_t offset_ns =
		snapshot->run->start_unix_ns ? snapshot->run->start_unix_ns - origin_ns : 0;
	struct interval *own = interval_copy_without_cells(interval);

	own->start_ns -= offset_ns;
	own->end_ns -= offset_ns;
	own->cells = mem_dup(interval->cells, interval->cell_count, sizeof *own->cells);
	own->cell_count = interval->cell_count;
	bool added = new_result_add(&snapshot->result, snapshot->run, 0, own, &snapshot->err);

	interval_unref(own);
	return added;
}

static bool write_interval(void *context, struct interval *interval)
{
	struct snapshot_writer *snapshot = context;
	struct snapshots *snapshots = snapshot->snapshots;
	struct new_result *result = &snapshot->result;
	const struct run_info *run = timeline_run_of(snapshots->timeline, interval);

	if (snapshot->run && snapshot->run != run)
		return error_set(&snapshot->err,
				 "the rest is of another run, and a result holds one");
	snapshot->run = run;
	if (snapshots->lines && snapshot->names_serial != names_serial(interval->names)) {
		snapshot->names_serial = names_serial(interval->names);
		line_worker_ask(snapshots->lines, interval->names);
		line_worker_wait(snapshots->lines);
	}
	if (snapshots->code)
		code_library_keep(snapshots->code, interval, snapshots->lines);
	return (result->name ||
		new_result_open(result, snapshots->activity, NULL, false, &snapshot->err)) &&
	       add_to_result(snapshot, interval);
}

static void save_job(void *context, void *item)
{
	struct snapshots *snapshots = context;
	const struct notice_listener *listener = &snapshots->listener;
	struct timeline *timeline = snapshots->timeline;
	AUTO_FREE struct snapshot_request *request = item;
	AUTO_FREE char *reason = request->reason;
	struct snapshot_writer snapshot = { snapshots };
	struct new_result *result = &snapshot.result;
	struct error *err = &snapshot.err;

	notice_send(listener, NOTICE_PROGRESS, "Saving ...");
	timeline->ops->each(timeline, request->span, write_interval, &snapshot);
	bool saved = new_result_finish(result, err);
	AUTO_FREE char *length = units_format_time(result->span.to_ns - result->span.from_ns);
	AUTO_FREE char *name = TAKE(result->name), *path = str_dup(result->file.path);

	/* Closed before anyone hears of it, or it would be listed as still being written. */
	new_result_deinit(result);
	notice_send(listener, NOTICE_PROGRESS, "%s", "");
	if (!saved)
		notice_send(listener, NOTICE_PROBLEM, "Nothing was saved: %s",
			    err->kind ? err->text : "there are no intervals in this window");
	else if (err->kind)
		notice_send(listener, NOTICE_PROBLEM, "Saved only %s as %s: %s", length, name,
			    err->text);
	else
		notice_send(listener, NOTICE_INFO,
			    "Saved %s (%s%s%s); replay it with: samptop -r %s\n%s", name, length,
			    reason ? ", " : "", reason ? reason : "", name, path);
	snapshots->failures += !saved || err->kind;
}

struct snapshots *snapshots_new(struct timeline *timeline, const char *activity,
				struct line_worker *lines, struct notice_listener listener)
{
	struct snapshots *snapshots = mem_new(1, sizeof *snapshots);

	*snapshots = (struct snapshots){ timeline, activity, lines, listener,
					 job_queue_new("samptop-save", 0, snapshots) };
	pthread_mutex_init(&snapshots->lock, NULL);
	return snapshots;
}

void snapshots_set_code(struct snapshots *snapshots, struct code_library *code)
{
	snapshots->code = code;
}

void snapshots_free(struct snapshots *snapshots)
{
	if (!snapshots)
		return;
	job_queue_free(snapshots->jobs);
	vec_deinit(&snapshots->scheduled);
	pthread_mutex_destroy(&snapshots->lock);
	free(snapshots);
}

bool snapshots_check_folder(struct snapshots *snapshots, struct error *err)
{
	AUTO(new_result_deinit) struct new_result probe = { 0 };

	return new_result_open(&probe, snapshots->activity, NULL, false, err) &&
	       new_result_probe(&probe, err);
}

unsigned snapshots_wait(struct snapshots *snapshots)
{
	job_queue_wait(snapshots->jobs);
	return snapshots->failures;
}

static void enqueue(struct snapshots *snapshots, struct snapshot_request request)
{
	job_queue_add(snapshots->jobs, save_job, mem_dup(&request, 1, sizeof request));
}

void snapshots_save(struct snapshots *snapshots, struct span span)
{
	enqueue(snapshots, (struct snapshot_request){ span });
}

void snapshots_schedule(struct snapshots *snapshots, struct span span, const char *reason)
{
	pthread_mutex_lock(&snapshots->lock);
	vec_push(&snapshots->scheduled, (struct snapshot_request){ span, str_dup(reason) });
	pthread_mutex_unlock(&snapshots->lock);
}

static void enqueue_due(struct snapshots *snapshots, uint64_t now_ns)
{
	size_t left = 0;

	pthread_mutex_lock(&snapshots->lock);
	vec_each (request, &snapshots->scheduled) {
		if (request->span.to_ns <= now_ns)
			enqueue(snapshots, *request);
		else
			snapshots->scheduled.items[left++] = *request;
	}
	snapshots->scheduled.count = left;
	pthread_mutex_unlock(&snapshots->lock);
}

static void add_interval(void *snapshots, struct interval *interval)
{
	enqueue_due(snapshots, interval->end_ns);
}

static void end_intervals(void *snapshots)
{
	enqueue_due(snapshots, UINT64_MAX);
}

struct sink snapshots_sink(struct snapshots *snapshots)
{
	return (struct sink){ add_interval, end_intervals, snapshots };
}
