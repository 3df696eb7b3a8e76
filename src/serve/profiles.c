#include "profiles.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/file.h"
#include "samptop/base/job_queue.h"
#include "samptop/base/text.h"
#include "samptop/export/export.h"
#include "samptop/model/waits.h"
#include "samptop/store/folder.h"
#include "samptop/store/result_set.h"

/* A recorder writes an interval soon after its end. Past the patience, what is there is sent. */
#define RETRY_NS (200 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S)
/* So that memory does not grow with `seconds`. */
#define PIECE_NS (4 * NS_PER_S)

enum { MAX_PROFILES = 8, DEFAULT_SECONDS = 30, MAX_SECONDS = 120 };

enum profile_state { PROFILE_FREE, PROFILE_WAITING, PROFILE_WRITING, PROFILE_DONE };

struct pending_profile {
	/* While it is PROFILE_WRITING, the rest is the job's. */
	_Atomic enum profile_state state;
	struct http_request *request;
	/* On the recording's wall clock. */
	struct span span;
	/* On the machine's. */
	time_t asked;
	/* On CLOCK_MONOTONIC. */
	uint64_t due_ns, last_try_ns;
	/* The profile, or why there is none. */
	int fd;
	uint64_t size;
	struct error err;
};

struct profiles {
	const char *folder, *activity;
	struct pending_profile pending[MAX_PROFILES];
	struct job_queue *jobs;
	int wake_fd;
	atomic_bool closing;
};

static bool add_recent_results(struct result_set *set, const struct profiles *profiles,
			       time_t since, struct error *err)
{
	AUTO(result_places_deinit) struct result_places places = { 0 };
	struct stat info;
	bool found = false;

	if (!folder_list(profiles->folder, profiles->activity, &places, err))
		return false;
	vec_each (place, &places) {
		if (stat(place->path, &info) < 0 || info.st_mtime < since)
			continue;
		result_set_add(set, place->name, place->path, -1);
		found = true;
	}
	return found ? result_set_finish(set, err)
		     : error_set(
			       err,
			       "nothing was recorded in that time; start 'samptop record --activity %s -g'",
			       profiles->activity);
}

/* CPU time comes first, as from a Go server. Waits are further sample types. */
static bool write_span(struct profiles *profiles, struct pending_profile *pending,
		       struct timeline *timeline, struct span span)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };
	struct error *err = &pending->err;

	timeline->ops->plans(timeline, &plans);
	const struct plan *plan = plans.items[plans.count - 1];
	struct query query = { .span = span,
			       .time = plan_has_waits(plan) ? TIME_BOTH : TIME_RUNNING,
			       .cancelled = &profiles->closing };

	pending->fd = file_open_temporary(err);
	if (pending->fd < 0)
		return false;
	AUTO_FCLOSE FILE *out = fdopen(dup(pending->fd), "w");

	if (out && !export_pprof(out, timeline, &query, plan->events.items[PLAN_REFERENCE].name,
				 PIECE_NS, err))
		return false;
	if (!out || fflush(out) != 0 || ferror(out))
		return file_temporary_failed(err);
	pending->size = (uint64_t)ftello(out);
	return true;
}

/* False if it is worth trying again. */
static bool try_to_write(struct profiles *profiles, struct pending_profile *pending,
			 struct result_set *set)
{
	bool is_last_try = clock_ns(CLOCK_MONOTONIC) >= pending->last_try_ns;

	pending->err.kind = ERROR_NONE;
	if (!add_recent_results(set, profiles, pending->asked, &pending->err))
		return is_last_try;
	struct timeline *timeline = result_set_timeline(set);
	uint64_t zero_ns = timeline->run.start_unix_ns;
	struct span span = { MAX(pending->span.from_ns, zero_ns) - zero_ns,
			     MAX(pending->span.to_ns, zero_ns) - zero_ns };

	/* A span holds an interval by its middle. */
	if (!is_last_try && timeline->ops->extent(timeline).to_ns + NS_PER_S / 2 < span.to_ns)
		return false;
	write_span(profiles, pending, timeline, span);
	return true;
}

static void write_job(void *context, void *item)
{
	struct profiles *profiles = context;
	struct pending_profile *pending = item;
	struct result_set *set = result_set_new();
	bool done = try_to_write(profiles, pending, set);

	result_set_free(set);
	mem_release_freed();
	pending->due_ns = clock_ns(CLOCK_MONOTONIC) + RETRY_NS;
	pending->state = done ? PROFILE_DONE : PROFILE_WAITING;
	eventfd_write(profiles->wake_fd, 1);
}

struct profiles *profiles_new(const char *folder, const char *activity, struct error *err)
{
	int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (wake_fd < 0) {
		error_set(err, "cannot start: %s; see 'ulimit -n'", strerror(errno));
		return NULL;
	}
	struct profiles *profiles = mem_new(1, sizeof *profiles);

	profiles->folder = folder;
	profiles->activity = activity;
	profiles->jobs = job_queue_new("samptop-pprof", 0, profiles);
	profiles->wake_fd = wake_fd;
	return profiles;
}

static void answer(struct pending_profile *pending)
{
	if (pending->err.kind) {
		fd_cleanup(&pending->fd);
		http_answer_text(pending->request, HTTP_UNAVAILABLE, "%s", pending->err.text);
	} else {
		http_answer_file(pending->request, pending->fd, pending->size, "profile");
	}
	pending->state = PROFILE_FREE;
}

void profiles_free(struct profiles *profiles)
{
	if (!profiles)
		return;
	profiles->closing = true;
	job_queue_free(profiles->jobs);
	for (size_t i = 0; i < MAX_PROFILES; i++) {
		if (profiles->pending[i].state == PROFILE_FREE)
			continue;
		error_set(&profiles->pending[i].err, "the server is stopping");
		answer(&profiles->pending[i]);
	}
	fd_cleanup(&profiles->wake_fd);
	free(profiles);
}

void profiles_request(struct profiles *profiles, struct http_request *request, uint64_t now_ns)
{
	const char *text = http_request_argument(request, "seconds");
	uint64_t seconds = DEFAULT_SECONDS;

	if (text && (!text_to_u64(text, &seconds) || !seconds || seconds > MAX_SECONDS)) {
		http_answer_text(request, HTTP_BAD_REQUEST,
				 "seconds must be a whole number from 1 to %d", MAX_SECONDS);
		return;
	}
	uint64_t due_ns = clock_ns(CLOCK_MONOTONIC) + seconds * NS_PER_S;

	for (size_t i = 0; i < MAX_PROFILES; i++) {
		if (profiles->pending[i].state != PROFILE_FREE)
			continue;
		profiles->pending[i] =
			(struct pending_profile){ .state = PROFILE_WAITING,
						  .request = request,
						  .span = { now_ns, now_ns + seconds * NS_PER_S },
						  .asked = time(NULL),
						  .due_ns = due_ns,
						  .last_try_ns = due_ns + PATIENCE_NS,
						  .fd = -1 };
		http_defer(request);
		return;
	}
	http_answer_text(request, HTTP_TOO_MANY_REQUESTS,
			 "%d profiles are under way, which is the limit; try again later",
			 MAX_PROFILES);
}

int profiles_fd(const struct profiles *profiles)
{
	return profiles->wake_fd;
}

void profiles_run(struct profiles *profiles)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	eventfd_read(profiles->wake_fd, &(eventfd_t){ 0 });
	for (size_t i = 0; i < MAX_PROFILES; i++) {
		struct pending_profile *pending = &profiles->pending[i];
		enum profile_state state = pending->state;

		if (state == PROFILE_DONE) {
			answer(pending);
		} else if (state == PROFILE_WAITING && pending->due_ns <= now_ns) {
			pending->state = PROFILE_WRITING;
			job_queue_add(profiles->jobs, write_job, pending);
		}
	}
}

int profiles_timeout_ms(const struct profiles *profiles)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), next_ns = UINT64_MAX;

	for (size_t i = 0; i < MAX_PROFILES; i++) {
		if (profiles->pending[i].state == PROFILE_WAITING)
			next_ns = MIN(next_ns, MAX(profiles->pending[i].due_ns, now_ns));
	}
	return next_ns == UINT64_MAX ? -1 : (int)howmany(next_ns - now_ns, NS_PER_MS);
}
