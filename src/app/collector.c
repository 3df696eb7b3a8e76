#include "collector.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "describe_run.h"
#include "log.h"
#include "output.h"
#include "print.h"
#include "samptop/base/clock.h"
#include "target_check.h"

/* Live history reaches this far back, or as far as fits these bytes. */
#define HISTORY_NS (600 * NS_PER_S)
#define HISTORY_BYTES ((size_t)64 << 20)
#define DEFAULT_SNAPSHOT_GAP_NS (60 * NS_PER_S)

static bool check_options(struct collector *collector, struct error *err)
{
	struct options *options = collector->options;

	if (options->window_ns > HISTORY_NS)
		return error_usage(
			err,
			"-w: a live window is at most 10 minutes; for more, use 'samptop record'");
	if (!options_check_debuginfod(options, err))
		return false;
	if (options->saved_extras & SAVE_CODE && !code_library_check(err))
		return error_wrap(err, "--save code");
	collector->registry = registry_new(&collector->kernel, options->config, err);
	return collector->registry && rights_probe(&collector->rights, &collector->kernel, err) &&
	       target_check(options, &collector->kernel, &collector->rights, err);
}

static bool fork_command(struct collector *collector, struct error *err)
{
	struct options *options = collector->options;
	bool prints = options->mode == MODE_BATCH || options_write_to_stdout(options) ||
		      (options->mode == MODE_REPORT && output_is_stdout(options));
	enum child_output output = options->mode == MODE_LIVE ? CHILD_OFF_TERMINAL
				   : prints                   ? CHILD_OUTPUT_TO_STDERR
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

static struct plan *make_request(struct collector *collector, const struct event_spec *spec,
				 enum stack_mode stacks, struct error *err)
{
	struct plan *request = registry_plan(collector->registry, spec, &collector->rights, err);

	if (!request)
		return NULL;
	request->stacks = stacks;
	request->stack_bytes = stacks == STACKS_DWARF ? collector->options->stack_bytes : 0;
	return request;
}

uint64_t collector_interval_ns(const struct options *options)
{
	uint64_t refresh_ns = options_refresh_ns(options), window_ns = options_window_ns(options);
	uint64_t most_ns = window_ns < NS_PER_S ? window_ns : NS_PER_S;

	return refresh_ns / ((refresh_ns + most_ns - 1) / most_ns);
}

static void lines_added(void *notices)
{
	notice_router_refresh(notices);
}

/* The default events, at their usual rate, cost threads that switch often several percent. */
static bool is_after_waits_only(const struct options *options)
{
	const struct event_spec *spec = &options->event_spec;

	return options->waits && (options->mode == MODE_RECORD || options->mode == MODE_BATCH) &&
	       !spec->events.count && !spec->groups.count && !spec->ratios.count;
}

static bool open_collection(struct collector *collector, struct error *err)
{
	struct options *options = collector->options;
	AUTO(run_info_deinit) struct run_info run = { 0 };
	bool sparing = is_after_waits_only(options);

	if (sparing)
		strlist_add(&options->event_spec.groups, "faults");
	struct plan *request = make_request(collector, &options->event_spec, options->stacks, err);

	if (!request || !fork_command(collector, err)) {
		plan_unref(request);
		return false;
	}
	describe_run(options, &collector->kernel, &collector->rights, &run);
	struct collection_options collection = {
		.sampler = { .kernel = &collector->kernel,
			     .rights = collector->rights,
			     .cpus = options->cpus,
			     .target = &options->target,
			     .hz = options->hz,
			     .counters = options->counters,
			     .sparing = sparing,
			     .interval_ns = collector_interval_ns(options),
			     .seed = clock_ns(CLOCK_REALTIME) },
		.run = &run,
		/* Without a screen, only the window is ever read, and a snapshot may lag behind. */
		.history_ns = options->mode == MODE_LIVE
				      ? HISTORY_NS
				      : options_window_ns(options) + 30 * NS_PER_S,
		.history_bytes = HISTORY_BYTES,
		.totals = true,
		.debuginfod = options->debuginfod,
		.waits = options->waits,
		.wait_budget = options->wait_budget,
		/* Once COMMAND has ended, it is too late to turn to DWARF. */
		.frugal_stacks = options->auto_stacks && !options->command,
		.program = options->command ? *options->command : NULL,
		.runtimes = options_read_runtimes(options),
		.commands = options->mode & (MODE_LIVE | MODE_BATCH) || !run.withholds_commands,
		.lines_added = lines_added,
		.context = collector->notices,
	};

	collector->collection = collection_new(&collection, request, err);
	return collector->collection;
}

static void announce_interval(void *context, struct interval *interval)
{
	struct collector *collector = context;
	struct notice_listener listener = notice_router_listener(collector->notices);
	AUTO_FREE char *download = collection_download_progress(collector->collection);

	(void)interval;
	if (download || collector->downloading)
		notice_send(&listener, NOTICE_PROGRESS, "%s", download ? download : "");
	collector->downloading = download;
	if (!notice_router_refresh(collector->notices))
		eventfd_write(collector->interval_fd, 1);
}

static bool speaks_of_waits(const char *condition)
{
	static const char *const marks[] = { "%wa", "%blocked", "%queued", "[wait", "[wall" };

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strcasestr(condition, marks[i]))
			return true;
	return false;
}

static bool add_trigger(struct collector *collector, struct error *err)
{
	const struct options *options = collector->options;
	struct trigger_options trigger = {
		.condition = options->snapshot_when,
		.query = options_query(options, SPAN_ALL),
		.window_ns = options_window_ns(options),
		.gap_ns = options->snapshot_gap_ns ? options->snapshot_gap_ns
						   : DEFAULT_SNAPSHOT_GAP_NS,
		.timeline = collection_timeline(collector->collection),
		.preview = collection_preview(collector->collection),
		.snapshots = collector->snapshots,
	};

	/* Beside --waits, a condition on running time keeps its meaning. */
	if (!speaks_of_waits(trigger.condition)) {
		trigger.query.time = TIME_RUNNING;
		trigger.query.keys &= ~(unsigned)BY_REASON;
	}
	collector->trigger = trigger_new(&trigger, err);
	if (!collector->trigger)
		return error_wrap(err, "--snapshot-when");
	collection_add_sink(collector->collection, trigger_sink(collector->trigger));
	collection_add_sink(collector->collection, snapshots_sink(collector->snapshots));
	return true;
}

struct line_worker *collector_lines_to_save(struct collector *collector)
{
	return collector->options->no_lines ? NULL : collection_lines(collector->collection);
}

struct code_library *collector_code_to_save(struct collector *collector)
{
	return collector->options->saved_extras & SAVE_CODE ? collector->options->code : NULL;
}

static bool prepare(struct collector *collector, struct error *err)
{
	collector->signal_fd = signals_open();
	collector->interval_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (collector->signal_fd < 0 || collector->interval_fd < 0)
		return error_set(err, "cannot start: %s; see 'ulimit -n'", strerror(errno));
	if (!check_options(collector, err) || !open_collection(collector, err))
		return false;
	collection_add_sink(collector->collection,
			    (struct sink){ .add = announce_interval, .context = collector });
	collector->options->code = collection_code(collector->collection);
	collector->snapshots = snapshots_new(
		collection_timeline(collector->collection), options_activity(collector->options),
		collector_lines_to_save(collector), notice_router_listener(collector->notices));
	snapshots_set_code(collector->snapshots, collector_code_to_save(collector));
	return !collector->options->snapshot_when || add_trigger(collector, err);
}

struct collector *collector_new(struct options *options, struct error *err)
{
	AUTO(collector_cleanup) struct collector *collector = mem_new(1, sizeof *collector);

	collector->options = options;
	collector->callers_code = options->code;
	collector->notices = notice_router_new();
	kernel_init_real(&collector->kernel);
	return prepare(collector, err) ? TAKE(collector) : NULL;
}

bool collector_start(struct collector *collector, struct error *err)
{
	if (collector->trigger && !snapshots_check_folder(collector->snapshots, err))
		return error_wrap(err, "--snapshot-when");
	collection_start(collector->collection);
	collector->started = !collector->child || child_release(collector->child, err);
	return collector->started;
}

bool collector_change(struct collector *collector, const struct event_spec *spec,
		      enum stack_mode stacks, struct error *err)
{
	struct plan *request = make_request(collector, spec, stacks, err);

	return request && collection_change(collector->collection, request, err);
}

static bool targets_remain(const struct target *target)
{
	vec_each (pid, &target->pids)
		if (kill(*pid, 0) == 0 || errno != ESRCH)
			return true;
	return !target->pids.count;
}

bool collector_check(struct collector *collector)
{
	struct stop_signal stop = signals_read(collector->signal_fd);

	if (stop.number)
		collector->stop = stop;
	if (collector->child)
		return child_status(collector->child) < 0 && !collector->stop.number;
	return targets_remain(&collector->options->target) && !collector->stop.number;
}

void collector_log_notes(struct collector *collector)
{
	struct timeline *timeline = collection_timeline(collector->collection);
	AUTO(plan_list_deinit) struct plan_list plans = { 0 };

	/* A report has them. */
	if (collector->options->mode == MODE_REPORT)
		return;
	timeline->ops->plans(timeline, &plans);
	vec_each (plan, &plans) {
		vec_each (note, &(*plan)->notes) {
			if (strlist_find(&collector->notes_logged, *note) >= 0)
				continue;
			strlist_add(&collector->notes_logged, *note);
			log_message("%s", *note);
		}
	}
}

bool collector_wait(struct collector *collector, uint64_t deadline_ns)
{
	struct pollfd fds[] = { { collector->signal_fd, POLLIN },
				{ collector->interval_fd, POLLIN } };
	eventfd_t count;

	collector->kernel.ops->wait(&collector->kernel, fds, ARRAY_SIZE(fds), deadline_ns);
	eventfd_read(collector->interval_fd, &count);
	collector_log_notes(collector);
	return collector_check(collector);
}

/* Returns the exit status that COMMAND has earned. After a failure, adds what became of it. */
static int end_command(struct collector *collector, struct error *err)
{
	if (!collector->child)
		return 0;
	const char *program = collector->options->command[0];
	bool had_ended = child_status(collector->child) >= 0;

	child_end(collector->child, collector->stop);
	int status = child_status(collector->child);

	child_free(TAKE(collector->child));
	/* child_end() has spoken of one that still runs. */
	if (err && err->kind && collector->started && status >= 0)
		error_set(err,
			  had_ended ? "%s\n%s had ended by itself, with status %d"
				    : "%s\n%s was still running, so samptop ended it (status %d)",
			  err->text, program, status);
	/* A command that we end ourselves, when our time is up, has not failed. */
	return (had_ended || collector->stop.number) && status > 0 ? status : 0;
}

int collector_finish(struct collector *collector, struct error *err)
{
	enum error_kind kind = err->kind;

	collection_stop(collector->collection);
	unsigned failures = snapshots_wait(collector->snapshots);
	int status = end_command(collector, err);

	if (collector_code_to_save(collector) &&
	    collector->options->mode & (MODE_RECORD | MODE_REPORT))
		log_code_problems(collector->options->code, "warning: some code was not saved");
	if (!kind && failures && collector->trigger) {
		error_set(err, "%u snapshot%s could not be saved whole", failures,
			  failures == 1 ? "" : "s");
		return err->kind;
	}
	return kind ? (int)kind : status;
}

void collector_cleanup(struct collector **pointer)
{
	struct collector *collector = *pointer;

	if (!collector)
		return;
	if (collector->collection)
		collection_stop(collector->collection);
	trigger_free(collector->trigger);
	snapshots_free(collector->snapshots);
	collection_free(collector->collection);
	collector->options->code = collector->callers_code;
	end_command(collector, NULL);
	notice_router_free(collector->notices);
	registry_free(collector->registry);
	strlist_deinit(&collector->notes_logged);
	fd_cleanup(&collector->signal_fd);
	fd_cleanup(&collector->interval_fd);
	free(collector);
}
