#include "collector.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "samptop/base/clock.h"
#include "samptop/base/thread.h"
#include "samptop/resolve/resolver.h"
#include "samptop/sample/sampler.h"
#include "samptop/store/history.h"
#include "say.h"
#include "scope.h"
#include "spike.h"

/* What may pile up while the resolver loads symbols. */
#define RECORD_QUEUE_BYTES ((size_t)64 << 20)

static void show_download(struct collector *collector)
{
	AUTO_FREE char *progress = binary_cache_progress(collector->binaries);

	if (progress || collector->fetching)
		ui_tell(collector->screen, UI_PROGRESS, progress);
	collector->fetching = progress;
}

static void deliver(void *context, struct interval *interval)
{
	struct collector *collector = context;

	history_append(collector->history, interval);
	pthread_mutex_lock(&collector->screen_lock);
	if (collector->screen) {
		show_download(collector);
		ui_notify(collector->screen);
	} else {
		eventfd_write(collector->news_fd, 1);
	}
	pthread_mutex_unlock(&collector->screen_lock);
	if (collector->recorder)
		recorder_add(collector->recorder, interval);
	if (collector->spike)
		spike_watch(collector->spike, collector->timeline, collector->saver);
}

static void *resolve(void *argument)
{
	struct collector *collector = argument;

	for (const struct record *record; (record = record_queue_next(collector->queue, true));)
		resolver_take(collector->resolver, record);
	return NULL;
}

static void lines_came(void *context)
{
	struct collector *collector = context;

	pthread_mutex_lock(&collector->screen_lock);
	if (collector->screen)
		ui_notify(collector->screen);
	pthread_mutex_unlock(&collector->screen_lock);
}

void collector_set_screen(struct collector *collector, struct ui *screen)
{
	pthread_mutex_lock(&collector->screen_lock);
	collector->screen = screen;
	pthread_mutex_unlock(&collector->screen_lock);
	saver_set_screen(collector->saver, screen);
}

static bool check_options(struct collector *collector, struct error *err)
{
	struct options *options = collector->options;
	const char *servers = getenv("DEBUGINFOD_URLS");

	if (options->window_ns > HISTORY_NS)
		return error_usage(
			err,
			"-w: a live window is at most 10 minutes; for more, use 'samptop record'");
	if (options->debuginfod && !binary_cache_can_fetch())
		return error_set(
			err,
			"--debuginfod needs libdebuginfod; install libdebuginfod1 (Debian) or elfutils-debuginfod-client (Fedora)");
	if (options->debuginfod && (!servers || !*servers))
		return error_usage(
			err,
			"--debuginfod needs a server; set DEBUGINFOD_URLS to your distribution's (sudo drops it, so say 'sudo DEBUGINFOD_URLS=... samptop')");
	collector->registry = registry_new(&collector->kernel, options->config, err);
	return collector->registry && rights_probe(&collector->rights, &collector->kernel, err) &&
	       scope_check(options, &collector->kernel, &collector->rights, err);
}

static bool hold_command(struct collector *collector, struct error *err)
{
	struct options *options = collector->options;
	enum child_output output = options->mode == MODE_LIVE    ? CHILD_OFF_TERMINAL
				   : options->mode == MODE_BATCH ? CHILD_OUTPUT_TO_STDERR
								 : CHILD_KEEPS_OUTPUT;

	if (!options->command)
		return true;
	collector->child = child_new(options->command, output, err);
	if (!collector->child)
		return false;
	options->target.command = child_pid(collector->child);
	if (!options->all_tasks)
		vec_push(&options->target.pids, options->target.command);
	return true;
}

static struct plan *make_request(struct collector *collector, const struct event_spec *wishes,
				 enum stack_mode stacks, struct error *err)
{
	struct plan *request = registry_plan(collector->registry, wishes, &collector->rights, err);

	if (request)
		request->stacks = stacks;
	return request;
}

static void make_histories(struct collector *collector, const struct plan *request)
{
	const struct options *options = collector->options;
	AUTO(run_info_deinit) struct run_info run = { 0 };
	/* Without a screen, only the window is ever read, and a snapshot may lag behind. */
	uint64_t keep_ns = options->mode == MODE_LIVE ? HISTORY_NS
						      : options_window_ns(options) + 30 * NS_PER_S;

	scope_describe(options, &collector->kernel, &collector->rights, &run);
	collector->history = history_new(&run, keep_ns, HISTORY_BYTES);
	collector->timeline = history_timeline(collector->history);

	struct plan *plan = plan_copy_request(request);

	for (size_t event = 0; event < plan->events.count; event++)
		vec_push(&plan->lanes, (struct lane){ (uint16_t)event, SET_ALWAYS });
	struct interval *empty = interval_new(plan, 1);

	empty->end_ns = NS_PER_S;
	empty->names = names_new();
	collector->preview_history = history_new(&run, keep_ns, HISTORY_BYTES);
	collector->preview = history_timeline(collector->preview_history);
	history_append(collector->preview_history, empty);
	interval_unref(empty);
	plan_unref(plan);
}

uint64_t collector_interval_ns(const struct options *options)
{
	uint64_t refresh_ns = options_refresh_ns(options), window_ns = options_window_ns(options);
	uint64_t most_ns = window_ns < NS_PER_S ? window_ns : NS_PER_S;

	return refresh_ns / ((refresh_ns + most_ns - 1) / most_ns);
}

static bool open_events(struct collector *collector, struct error *err)
{
	struct options *options = collector->options;
	struct plan *request = make_request(collector, &options->wishes, options->stacks, err);

	if (!request)
		return false;
	if (!hold_command(collector, err)) {
		plan_unref(request);
		return false;
	}
	/* As early as threads may start, since it begins to read the kernel's names. */
	collector->binaries = binary_cache_new(&(struct binary_cache_options){
		.kernel = &collector->kernel, .debuginfod = options->debuginfod });
	make_histories(collector, request);
	collector->queue = record_queue_new(RECORD_QUEUE_BYTES);
	collector->sampler = sampler_new(
		&(struct sampler_options){ .kernel = &collector->kernel,
					   .rights = collector->rights,
					   .cpus = options->cpus,
					   .target = &options->target,
					   .hz = options->hz,
					   .counters = options->counters,
					   .interval_ns = collector_interval_ns(options),
					   .seed = clock_ns(CLOCK_REALTIME) },
		request, collector->queue, err);
	return collector->sampler;
}

static bool prepare(struct collector *collector, struct error *err)
{
	struct options *options = collector->options;

	collector->signal_fd = signals_open();
	collector->news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (collector->signal_fd < 0 || collector->news_fd < 0)
		return error_set(err, "cannot start: %s; see 'ulimit -n'", strerror(errno));
	if (!check_options(collector, err) || !open_events(collector, err))
		return false;
	if (options->snapshot_when &&
	    !(collector->spike = spike_new(options, collector->preview, err)))
		return false;
	collector->lines = line_worker_new(collector->binaries, lines_came, collector);
	collector->saver = saver_new(collector->timeline, options->activity,
				     options->no_lines ? NULL : collector->lines);
	collector->resolver =
		resolver_new(&(struct resolver_options){ .kernel = &collector->kernel,
							 .target = &options->target,
							 .binaries = collector->binaries,
							 .deliver = deliver,
							 .context = collector });
	return true;
}

struct collector *collector_new(struct options *options, struct error *err)
{
	AUTO(collector_cleanup) struct collector *collector = mem_new(1, sizeof *collector);

	collector->options = options;
	pthread_mutex_init(&collector->screen_lock, NULL);
	kernel_init_real(&collector->kernel);
	return prepare(collector, err) ? TAKE(collector) : NULL;
}

bool collector_start(struct collector *collector, struct error *err)
{
	collector->timeline->run.start_unix_ns = clock_ns(CLOCK_REALTIME);
	sampler_start(collector->sampler);
	collector->resolver_thread = thread_start("samptop-resolve", resolve, collector);
	collector->running = true;
	return !collector->child || child_release(collector->child, err);
}

bool collector_change(struct collector *collector, const struct event_spec *wishes,
		      enum stack_mode stacks, struct error *err)
{
	if (!collector->running)
		return error_set(err, "sampling has ended, so nothing more can be collected");
	struct plan *request = make_request(collector, wishes, stacks, err);

	return request && sampler_change(collector->sampler, request, err);
}

struct line_request {
	struct line_worker *lines;
	const char *module;
};

static bool ask_for_lines(void *context, struct interval *interval)
{
	const struct line_request *request = context;

	if (request->module)
		line_worker_ask_if_cheap(request->lines, interval->names, request->module);
	else
		line_worker_ask(request->lines, interval->names);
	return true;
}

void collector_ask_for_lines(struct collector *collector, struct span span, const char *module)
{
	collector->timeline->ops->each(collector->timeline, span, ask_for_lines,
				       &(struct line_request){ collector->lines, module });
}

void collector_stop(struct collector *collector)
{
	if (!collector->running)
		return;
	collector->running = false;
	sampler_stop(collector->sampler);
	pthread_join(collector->resolver_thread, NULL);
	if (collector->spike)
		spike_finish(collector->spike, collector->saver);
}

static bool targets_remain(const struct target *target)
{
	vec_each (pid, &target->pids)
		if (kill(*pid, 0) == 0 || errno != ESRCH)
			return true;
	return !target->pids.count;
}

bool collector_attend(struct collector *collector)
{
	struct signal_news news = signals_read(collector->signal_fd);

	if (news.stop)
		collector->stop = news;
	if (collector->child)
		return child_status(collector->child) < 0 && !collector->stop.stop;
	return targets_remain(&collector->options->target) && !collector->stop.stop;
}

void collector_say_notes(struct collector *collector)
{
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	collector->timeline->ops->plans(collector->timeline, &plans);
	vec_each (plan, &plans) {
		vec_each (note, &(*plan)->notes) {
			if (strlist_find(&collector->notes_said, *note) >= 0)
				continue;
			strlist_add(&collector->notes_said, *note);
			say("%s", *note);
		}
	}
}

bool collector_wait(struct collector *collector, uint64_t deadline_ns)
{
	struct pollfd fds[] = { { collector->signal_fd, POLLIN }, { collector->news_fd, POLLIN } };
	eventfd_t count;

	collector->kernel.ops->wait(&collector->kernel, fds, ARRAY_SIZE(fds), deadline_ns);
	eventfd_read(collector->news_fd, &count);
	collector_say_notes(collector);
	return collector_attend(collector);
}

int collector_status(struct collector *collector)
{
	if (!collector->child)
		return 0;
	/* A command that we end ourselves, when our time is up, has not failed. */
	bool counts = collector->stop.stop || child_status(collector->child) >= 0;

	child_end(collector->child, collector->stop);
	int status = child_status(collector->child);

	child_free(TAKE(collector->child));
	return counts && status > 0 ? status : 0;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	collector_stop(collector);
	saver_free(collector->saver);
	line_worker_free(collector->lines);
	resolver_free(collector->resolver);
	sampler_free(collector->sampler);
	collector_status(collector);
	spike_free(collector->spike);
	history_free(collector->history);
	history_free(collector->preview_history);
	binary_cache_free(collector->binaries);
	record_queue_free(collector->queue);
	registry_free(collector->registry);
	strlist_deinit(&collector->notes_said);
	fd_cleanup(&collector->signal_fd);
	fd_cleanup(&collector->news_fd);
	pthread_mutex_destroy(&collector->screen_lock);
	free(collector);
}

void collector_cleanup(struct collector **collector)
{
	collector_free(*collector);
}
