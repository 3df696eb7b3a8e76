#include "follower.h"

#include <sys/stat.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/base/text.h"
#include "samptop/store/folder.h"
#include "samptop/store/result.h"

#define MAX_BACKLOG_NS (600 * NS_PER_S)
/* A file may change this long after its last interval, as lines come in. */
#define LEAST_CLOCK_STEP_NS (5 * NS_PER_S)

struct file_state {
	uint64_t inode, size, changed_ns;
};

/* The results of one run share its clock, and so do its snapshots, which repeat intervals. */
struct run_progress {
	uint64_t start_unix_ns, visited_to_ns;
};

struct follower {
	const char *folder, *activity;
	struct keyset files, runs;
	_Atomic int64_t clock_step_ns;
};

static bool read_state(const char *path, struct file_state *state)
{
	struct stat info;

	if (stat(path, &info) < 0 || !info.st_size)
		return false;
	*state = (struct file_state){ info.st_ino, (uint64_t)info.st_size,
				      (uint64_t)info.st_mtim.tv_sec * NS_PER_S +
					      (uint64_t)info.st_mtim.tv_nsec };
	return true;
}

/* Returns the part of `extent` that is new. */
static struct span advance(struct follower *follower, const struct run_info *run,
			   struct span extent)
{
	uint32_t index = keyset_add(&follower->runs, &run->start_unix_ns, NULL);
	struct run_progress *progress = keyset_item(&follower->runs, index);
	struct span span = { progress->visited_to_ns, extent.to_ns };

	if (span.from_ns < span.to_ns)
		progress->visited_to_ns = span.to_ns;
	return span;
}

/* Returns the length of the results. */
static uint64_t pass_over(struct follower *follower, const struct result_places *places)
{
	uint64_t length_ns = 0;

	vec_each (place, places) {
		AUTO(result_info_deinit) struct result_info info = { 0 };
		struct file_state state;

		if (!read_state(place->path, &state) || !result_describe(place->path, &info, NULL))
			continue;
		keyset_add(&follower->files, &state, NULL);
		advance(follower, &info.run, info.extent);
		length_ns += info.extent.to_ns - info.extent.from_ns;
	}
	return length_ns;
}

struct follower *follower_new(const char *folder, const char *activity, struct error *err)
{
	AUTO(result_places_deinit) struct result_places places = { 0 };

	if (!folder_list(folder, activity, &places, err)) {
		if (err->kind == ERROR_FAILURE)
			error_set(err,
				  "%s\nTo let a server read them, record with --share-with GROUP",
				  err->text);
		return NULL;
	}
	struct follower *follower = mem_new(1, sizeof *follower);

	follower->folder = folder;
	follower->activity = activity;
	keyset_init(&follower->files, sizeof(struct file_state), sizeof(struct file_state));
	keyset_init(&follower->runs, sizeof(uint64_t), sizeof(struct run_progress));
	if (pass_over(follower, &places) <= MAX_BACKLOG_NS && places.count &&
	    text_ends_with(places.items[0].name, "::r0")) {
		keyset_clear(&follower->files);
		keyset_clear(&follower->runs);
	}
	return follower;
}

void follower_free(struct follower *follower)
{
	if (!follower)
		return;
	keyset_deinit(&follower->files);
	keyset_deinit(&follower->runs);
	free(follower);
}

static void visit_result(struct follower *follower, const char *path, uint64_t changed_ns,
			 span_visitor *visit, void *context, struct error *err)
{
	struct error problem = { 0 };
	struct result *result = result_open(path, &problem);

	/* One that has only just begun will change again, and one that is gone was not wanted. */
	if (!result) {
		if (access(path, F_OK) == 0 &&
		    (access(path, R_OK) < 0 ||
		     changed_ns + LEAST_CLOCK_STEP_NS < clock_ns(CLOCK_REALTIME)))
			*err = problem;
		return;
	}
	struct timeline *timeline = result_timeline(result);
	struct span span = advance(follower, &timeline->run, timeline->ops->extent(timeline));

	if (span.from_ns < span.to_ns) {
		int64_t step_ns = (int64_t)(changed_ns - timeline->run.start_unix_ns - span.to_ns);

		follower->clock_step_ns =
			llabs(step_ns) > (int64_t)LEAST_CLOCK_STEP_NS ? step_ns : 0;
		visit(context, timeline, span);
	}
	result_free(result);
}

bool follower_poll(struct follower *follower, span_visitor *visit, void *context, struct error *err)
{
	AUTO(result_places_deinit) struct result_places places = { 0 };

	if (!folder_list(follower->folder, follower->activity, &places, err))
		return false;
	AUTO(keyset_deinit) struct keyset before = follower->files;

	keyset_init(&follower->files, before.key_size, before.item_size);
	vec_each (place, &places) {
		struct file_state state;

		if (!read_state(place->path, &state))
			continue;
		keyset_add(&follower->files, &state, NULL);
		if (keyset_find(&before, &state) == KEYSET_NONE)
			visit_result(follower, place->path, state.changed_ns, visit, context, err);
	}
	return !err->kind;
}

uint64_t follower_now_ns(const struct follower *follower)
{
	return clock_ns(CLOCK_REALTIME) - (uint64_t)follower->clock_step_ns;
}
