#include "samptop/run/snapshots.h"

#include <pthread.h>
#include <unistd.h>

#include "next_result.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/units.h"
#include "samptop/store/result.h"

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

	pthread_mutex_t lock;
	VEC(struct snapshot_request) scheduled;
};

struct snapshot_writer {
	struct line_worker *lines;
	struct result_writer *writer;
	uint64_t names_serial, saved_ns;
	struct error err;
};

static bool write_interval(void *context, struct interval *interval)
{
	struct snapshot_writer *snapshot = context;

	if (snapshot->lines && snapshot->names_serial != names_serial(interval->names)) {
		snapshot->names_serial = names_serial(interval->names);
		line_worker_ask(snapshot->lines, interval->names);
		line_worker_wait(snapshot->lines);
	}
	if (!result_writer_add(snapshot->writer, interval, &snapshot->err))
		return false;
	snapshot->saved_ns += interval->end_ns - interval->start_ns;
	return true;
}

static void save_job(void *context, void *item)
{
	struct snapshots *snapshots = context;
	const struct notice_listener *listener = &snapshots->listener;
	struct timeline *timeline = snapshots->timeline;
	AUTO_FREE struct snapshot_request *request = item;
	AUTO_FREE char *reason = request->reason;
	AUTO(result_place_deinit) struct result_place place = { 0 };
	struct snapshot_writer snapshot = { snapshots->lines };
	struct error *err = &snapshot.err;
	int fd = create_next_result(snapshots->activity, &place, err);

	if (fd >= 0) {
		notice_send(listener, NOTICE_PROGRESS, "Saving %s ...", place.name);
		snapshot.writer = result_writer_new(fd, place.path, &timeline->run, 0, err);
		if (snapshot.writer) {
			timeline->ops->each(timeline, request->span, write_interval, &snapshot);
			result_writer_finish(snapshot.writer, err->kind ? NULL : err);
		}
		if (!snapshot.saved_ns)
			unlink(place.path);
		if (!snapshot.saved_ns && !err->kind)
			error_set(err, "there are no intervals in this window");
		notice_send(listener, NOTICE_PROGRESS, "%s", "");
	}
	AUTO_FREE char *length = units_format_time(snapshot.saved_ns);

	if (!err->kind)
		notice_send(listener, NOTICE_INFO,
			    "Saved %s (%s%s%s); replay it with: samptop -r %s\n%s", place.name,
			    length, reason ? ", " : "", reason ? reason : "", place.name,
			    place.path);
	else if (snapshot.saved_ns)
		notice_send(listener, NOTICE_PROBLEM, "Saved only %s as %s: %s", length, place.name,
			    err->text);
	else
		notice_send(listener, NOTICE_PROBLEM, "Nothing was saved: %s", err->text);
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

void snapshots_free(struct snapshots *snapshots)
{
	if (!snapshots)
		return;
	job_queue_free(snapshots->jobs);
	vec_deinit(&snapshots->scheduled);
	pthread_mutex_destroy(&snapshots->lock);
	free(snapshots);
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
