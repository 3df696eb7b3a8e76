#include "saver.h"

#include <pthread.h>
#include <unistd.h>

#include "samptop/base/job_queue.h"
#include "samptop/base/units.h"
#include "samptop/store/result.h"
#include "say.h"

/* How many messages are repeated when the screen closes. */
enum { RECAP_LENGTH = 10 };

struct saver {
	struct timeline *timeline;
	const char *activity;
	struct line_worker *lines;
	struct job_queue *jobs;

	pthread_mutex_t lock;
	struct ui *screen;
	char *recap[RECAP_LENGTH];
	size_t told;
};

struct snapshot {
	struct span span;
	char *reason;

	struct saver *saver;
	struct result_writer *writer;
	uint64_t names_serial, saved_ns;
	struct error err;
};

int create_next_result(const char *activity, struct result_place *place, struct error *err)
{
	AUTO_FREE char *folder = folder_default(err);

	return folder ? folder_create(folder, activity_or_default(activity), place, err) : -1;
}

/* Takes `text`. */
static void tell(struct saver *saver, enum ui_tone tone, char *text)
{
	pthread_mutex_lock(&saver->lock);
	if (saver->screen)
		ui_tell(saver->screen, tone, text);
	else if (tone != UI_PROGRESS)
		say("%s", text);
	if (saver->screen && tone != UI_PROGRESS) {
		char **slot = &saver->recap[saver->told++ % RECAP_LENGTH];

		free(*slot);
		*slot = TAKE(text);
	}
	pthread_mutex_unlock(&saver->lock);
	free(text);
}

static bool write_interval(void *context, struct interval *interval)
{
	struct snapshot *snapshot = context;
	struct line_worker *lines = snapshot->saver->lines;

	if (lines && snapshot->names_serial != names_serial(interval->names)) {
		snapshot->names_serial = names_serial(interval->names);
		line_worker_ask(lines, interval->names);
		line_worker_wait(lines);
	}
	if (!result_writer_add(snapshot->writer, interval, &snapshot->err))
		return false;
	snapshot->saved_ns += interval->end_ns - interval->start_ns;
	return true;
}

static void write_snapshot(struct snapshot *snapshot, int fd, const char *path)
{
	struct timeline *timeline = snapshot->saver->timeline;
	struct error *err = &snapshot->err;

	snapshot->writer = result_writer_new(fd, path, &timeline->run, 0, err);
	if (snapshot->writer) {
		timeline->ops->each(timeline, snapshot->span, write_interval, snapshot);
		result_writer_finish(snapshot->writer, err->kind ? NULL : err);
	}
	if (!snapshot->saved_ns) {
		unlink(path);
		if (!err->kind)
			error_set(err, "there are no intervals in this window");
	}
}

static void save(void *context, void *item)
{
	struct saver *saver = context;
	AUTO_FREE struct snapshot *snapshot = item;
	AUTO_FREE char *reason = snapshot->reason;
	AUTO(result_place_deinit) struct result_place place = { 0 };
	int fd = create_next_result(saver->activity, &place, &snapshot->err);

	if (fd >= 0) {
		tell(saver, UI_PROGRESS, str_format("Saving %s ...", place.name));
		write_snapshot(snapshot, fd, place.path);
		tell(saver, UI_PROGRESS, NULL);
	}
	AUTO_FREE char *length = units_format_time(snapshot->saved_ns);

	if (!snapshot->err.kind)
		tell(saver, UI_NEWS,
		     str_format("Saved %s (%s%s%s); replay it with: samptop -r %s\n%s", place.name,
				length, reason ? ", " : "", reason ? reason : "", place.name,
				place.path));
	else if (snapshot->saved_ns)
		tell(saver, UI_PROBLEM,
		     str_format("Saved only %s as %s: %s", length, place.name, snapshot->err.text));
	else
		tell(saver, UI_PROBLEM, str_format("Nothing was saved: %s", snapshot->err.text));
}

struct saver *saver_new(struct timeline *timeline, const char *activity, struct line_worker *lines)
{
	struct saver *saver = mem_new(1, sizeof *saver);

	saver->timeline = timeline;
	saver->activity = activity;
	saver->lines = lines;
	saver->jobs = job_queue_new("samptop-save", SAVE_MAX_JOBS, saver);
	pthread_mutex_init(&saver->lock, NULL);
	return saver;
}

void saver_free(struct saver *saver)
{
	if (!saver)
		return;
	job_queue_free(saver->jobs);
	for (size_t i = 0; i < RECAP_LENGTH; i++)
		free(saver->recap[i]);
	pthread_mutex_destroy(&saver->lock);
	free(saver);
}

void saver_set_screen(struct saver *saver, struct ui *screen)
{
	pthread_mutex_lock(&saver->lock);
	saver->screen = screen;
	pthread_mutex_unlock(&saver->lock);
}

void saver_recap(struct saver *saver)
{
	for (size_t i = 0; i < RECAP_LENGTH; i++) {
		const char *text = saver->recap[(saver->told + i) % RECAP_LENGTH];

		if (text)
			say("%s", text);
	}
}

void saver_save(struct saver *saver, struct span span, const char *reason)
{
	struct snapshot *snapshot = mem_new(1, sizeof *snapshot);

	snapshot->span = span;
	snapshot->reason = str_dup(reason);
	snapshot->saver = saver;
	job_queue_add(saver->jobs, save, snapshot);
}
