/* The resolver, fed with hand-made records beside a hand-made /proc. The mapped files do not
 * exist, so a sample is told by its module. */
#include "samptop/resolve/resolver.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../src/resolve/space.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/base/rng.h"

enum { CODE = 0x400000, LIBRARY = 0x700000, JIT = 0x900000, VDSO = 0xf00000, SIZE = 0x10000 };
/* Every read of /proc happens at READ_NS. */
enum { BEFORE_READ_NS = 1, READ_NS = 2, AFTER_READ_NS = 3 };
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000000)

struct rig {
	char *proc;
	struct kernel kernel;
	struct target target;
	struct binary_cache *binaries;
	struct resolver *resolver;
	struct plan *plan;
	struct interval *open, *done;
	uint64_t record_ns;
	struct strbuf text;
};

static uint64_t read_time(struct kernel *kernel)
{
	(void)kernel;
	return READ_NS;
}

static void keep(void *context, struct interval *interval)
{
	struct rig *rig = context;

	interval_unref(rig->done);
	rig->done = interval_ref(interval);
}

static int set_up(void **state)
{
	static const struct kernel_ops ops = { .now = read_time };
	struct rig *rig = *state = mem_new(1, sizeof *rig);

	rig->proc = scratch_new();
	rig->kernel = (struct kernel){ &ops, rig->proc, rig->proc };
	rig->binaries = binary_cache_new(&(struct binary_cache_options){ &rig->kernel });
	rig->record_ns = AFTER_READ_NS;
	rig->plan = plan_new();
	plan_add_event(rig->plan, &(struct event){ .name = (char *)"cpu-clock" });
	plan_add_event(rig->plan, &(struct event){ .name = (char *)"page-faults" });
	vec_push(&rig->plan->lanes, (struct lane){ 0, SET_ALWAYS });
	vec_push(&rig->plan->lanes, (struct lane){ 1, SET_ALWAYS });
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	resolver_free(rig->resolver);
	interval_unref(rig->open);
	interval_unref(rig->done);
	binary_cache_free(rig->binaries);
	plan_unref(rig->plan);
	vec_deinit(&rig->target.pids);
	strbuf_deinit(&rig->text);
	scratch_remove(&rig->proc);
	free(rig);
	return 0;
}

PRINTF_LIKE(4, 5)
static void write_proc(struct rig *rig, uint32_t pid, const char *file, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);
	va_end(args);
	AUTO_FREE char *path = str_format("%u/%s", pid, file);

	scratch_write(rig->proc, path, text);
}

static void set_user(struct rig *rig, uint32_t pid, uid_t uid)
{
	write_proc(rig, pid, "status", "Name:\tx\nUid:\t77\t%u\t77\t77\nNStgid:\t%u\t7\n", uid,
		   pid);
}

/* A process that is older than the run, with the program /bin/NAME at CODE. */
static void add_process(struct rig *rig, uint32_t pid, uint32_t parent, const char *name)
{
	AUTO_FREE char *main_thread = str_format("task/%u/comm", pid);

	write_proc(rig, pid, "comm", "%s\n", name);
	write_proc(rig, pid, main_thread, "%s\n", name);
	write_proc(rig, pid, "stat", "%u (a) R 1 (b) S %u 0 0 0 0 0\n", pid, parent);
	write_proc(rig, pid, "maps",
		   "%x-%x r-xp 00000000 08:01 %u    /bin/%s\n"
		   "%x-%x rw-p 00000000 08:01 9     /lib/data\n"
		   "%x-%x rwxp 00000000 00:00 0 \n",
		   CODE, CODE + SIZE, hash_bytes(name, strlen(name)), name, LIBRARY, LIBRARY + SIZE,
		   JIT, JIT + SIZE);
	set_user(rig, pid, getuid());
}

static void remove_process(struct rig *rig, uint32_t pid)
{
	char *folder = str_format("%s/%u", rig->proc, pid);

	scratch_remove(&folder);
}

static void send_mark(struct rig *rig, enum record_type type)
{
	struct record_interval record = { { type, sizeof record }, rig->open };

	resolver_take(rig->resolver, &record.head);
}

static void begin(struct rig *rig)
{
	rig->open = interval_new(rig->plan, 1);
	rig->open->start_ns = rig->done ? rig->done->end_ns : 0;
	rig->open->end_ns = rig->open->start_ns + NS_PER_S;
	send_mark(rig, RECORD_BEGIN);
}

static void start(struct rig *rig)
{
	rig->resolver = resolver_new(
		&(struct resolver_options){ &rig->kernel, &rig->target, rig->binaries, keep, rig });
	send_mark(rig, RECORD_RESCAN);
	begin(rig);
}

static void pass_intervals(struct rig *rig, unsigned count)
{
	while (count--) {
		send_mark(rig, RECORD_END);
		begin(rig);
	}
}

static void send_sample(struct rig *rig, struct record_sample *record)
{
	record->head = (struct record){ RECORD_SAMPLE, sizeof *record };
	resolver_take(rig->resolver, &record->head);
}

static void sample(struct rig *rig, uint32_t pid, uint32_t tid, uint64_t ip)
{
	send_sample(rig, &(struct record_sample){ .pid = pid, .tid = tid, .ip = ip });
}

static void sample_kernel(struct rig *rig, uint32_t pid, uint32_t tid, uint64_t user_ip)
{
	send_sample(rig, &(struct record_sample){ .pid = pid,
						  .tid = tid,
						  .ip = KERNEL_ADDRESS,
						  .user_ip = user_ip,
						  .flags = SAMPLE_KERNEL });
}

static void send_task(struct rig *rig, enum record_type type, uint32_t parent, uint32_t pid,
		      uint32_t tid)
{
	struct record_task record = { .head = { type, sizeof record },
				      .time_ns = rig->record_ns,
				      .pid = pid,
				      .tid = tid,
				      .parent_pid = parent,
				      .parent_tid = parent };

	resolver_take(rig->resolver, &record.head);
}

static void fork_process(struct rig *rig, uint32_t parent, uint32_t pid)
{
	send_task(rig, RECORD_FORK, parent, pid, pid);
}

static void start_thread(struct rig *rig, uint32_t pid, uint32_t tid)
{
	send_task(rig, RECORD_FORK, pid, pid, tid);
}

static void exit_thread(struct rig *rig, uint32_t pid, uint32_t tid)
{
	send_task(rig, RECORD_EXIT, 1, pid, tid);
}

static void send_comm(struct rig *rig, uint32_t pid, uint32_t tid, const char *name, bool exec)
{
	struct record_comm record = { .head = { RECORD_COMM, sizeof record },
				      .time_ns = rig->record_ns,
				      .pid = pid,
				      .tid = tid,
				      .exec = exec };

	snprintf(record.name, sizeof record.name, "%s", name);
	resolver_take(rig->resolver, &record.head);
}

static struct record_map *make_map(uint64_t start, uint64_t length, const char *path)
{
	size_t size = sizeof(struct record_map) + strlen(path) + 1;
	struct record_map *record = mem_new(1, size);

	record->head = (struct record){ RECORD_MAP, (uint32_t)size };
	record->start = start;
	record->length = length;
	record->inode = hash_bytes(path, strlen(path));
	memcpy(record->path, path, strlen(path) + 1);
	return record;
}

static void map(struct rig *rig, uint32_t pid, uint64_t start, const char *path)
{
	AUTO_FREE struct record_map *record = make_map(start, SIZE, path);

	record->pid = record->tid = pid;
	record->time_ns = rig->record_ns;
	resolver_take(rig->resolver, &record->head);
}

static void exec(struct rig *rig, uint32_t pid, const char *name)
{
	AUTO_FREE char *path = str_format("/bin/%s", name);

	send_comm(rig, pid, pid, name, true);
	map(rig, pid, CODE, path);
	map(rig, pid, VDSO, "[vdso]");
}

static const char *string_or_unknown(const struct names *names, uint32_t id)
{
	return id ? names_string(names, id) : "?";
}

static const struct function *function_at(const struct names *names, uint32_t location)
{
	return names_function(names, names_location(names, location)->function);
}

/* The module or, for JIT code, the function. */
static const char *describe_place(const struct names *names, uint32_t location)
{
	const struct function *function = function_at(names, location);
	const struct module *module = names_module(names, function->module);

	if (module->flags & MODULE_KERNEL)
		return "kernel";
	return string_or_unknown(names, module->flags & MODULE_JIT ? function->name : module->name);
}

/* Ends the interval, and gives its cells in order as `TID PROCESS/THREAD PLACE`, with `<CALLER`,
 * `@CGROUP` and `*SAMPLES` where they apply. */
static const char *cells(struct rig *rig)
{
	pass_intervals(rig, 1);
	strbuf_truncate(&rig->text, 0);
	for (size_t i = 0; i < rig->done->cell_count; i++) {
		const struct names *names = rig->done->names;
		const struct cell *cell = &rig->done->cells[i];
		const struct task *task = names_task(names, cell->task);

		strbuf_format(&rig->text, "%s%u %s/%s %s", i ? ", " : "", task->tid,
			      string_or_unknown(names, task->process),
			      string_or_unknown(names, task->thread),
			      describe_place(names, cell->location));
		if (cell->caller)
			strbuf_format(&rig->text, "<%s", describe_place(names, cell->caller));
		if (task->cgroup)
			strbuf_format(&rig->text, " @%s", names_string(names, task->cgroup));
		if (cell->samples > 1)
			strbuf_format(&rig->text, " *%u", cell->samples);
	}
	return strbuf_text(&rig->text);
}

#define assert_cells(rig, expected) assert_string_equal(cells(rig), expected)

/* A rig that has started, with process 10, `sh`. */
static struct rig *with_shell(void **state)
{
	add_process(*state, 10, 1, "sh");
	start(*state);
	return *state;
}

static void an_older_task_is_read_at_its_first_sample(void **state)
{
	struct rig *rig = *state;

	start(rig);
	add_process(rig, 10, 1, "db");
	write_proc(rig, 10, "task/11/comm", "x\ny\n");
	sample(rig, 10, 11, CODE);
	remove_process(rig, 10);
	sample(rig, 10, 11, CODE);
	sample_kernel(rig, 10, 10, CODE);
	sample(rig, 10, 10, LIBRARY);
	assert_cells(rig, "11 db/x\\x0ay db *2, 10 db/db kernel<db, 10 db/db ?");
}

static void a_task_that_is_gone_stays_unknown(void **state)
{
	struct rig *rig = with_shell(state);

	sample(rig, 99, 99, CODE);
	assert_cells(rig, "99 ?/? ?");
}

static void a_child_inherits_and_then_goes_its_own_way(void **state)
{
	struct rig *rig = with_shell(state);

	fork_process(rig, 10, 20);
	fork_process(rig, 10, 21);
	map(rig, 20, CODE, "/lib/over.so");
	exec(rig, 21, "cc");
	fork_process(rig, 10, 22);
	for (uint32_t pid = 20; pid <= 22; pid++)
		sample(rig, pid, pid, CODE);
	sample(rig, 10, 10, CODE);
	assert_cells(rig, "20 sh/sh over.so, 21 cc/cc cc, 22 sh/sh sh, 10 sh/sh sh");
}

static void exec_leaves_nothing_of_the_old_program(void **state)
{
	struct rig *rig = with_shell(state);

	map(rig, 10, LIBRARY, "/lib/old.so");
	sample(rig, 10, 10, LIBRARY);
	remove_process(rig, 10);
	send_comm(rig, 10, 10, "new", true);
	map(rig, 10, CODE, "/bin/new");
	/* The user registers are still those of the old program, which had code at CODE too. */
	sample_kernel(rig, 10, 10, CODE);
	map(rig, 10, VDSO, "[vdso]");
	sample_kernel(rig, 10, 10, CODE);
	sample(rig, 10, 10, LIBRARY);
	assert_cells(rig,
		     "10 sh/sh old.so, 10 new/new kernel, 10 new/new kernel<new, 10 new/new ?");
}

static void any_thread_can_exec(void **state)
{
	struct rig *rig = with_shell(state);

	start_thread(rig, 10, 11);
	start_thread(rig, 10, 12);
	exit_thread(rig, 10, 10);
	exit_thread(rig, 10, 12);
	exec(rig, 10, "new");
	sample_kernel(rig, 10, 12, CODE);
	assert_cells(rig, "12 sh/sh kernel<sh");
	remove_process(rig, 10);
	pass_intervals(rig, 5);
	sample(rig, 10, 10, CODE);
	assert_cells(rig, "10 new/new new");
}

static void a_process_outlives_its_main_thread(void **state)
{
	struct rig *rig = with_shell(state);

	start_thread(rig, 10, 11);
	send_comm(rig, 10, 11, "worker", false);
	exit_thread(rig, 10, 10);
	remove_process(rig, 10);
	pass_intervals(rig, 5);
	sample(rig, 10, 11, CODE);
	assert_cells(rig, "11 sh/worker sh");
}

static void renaming_the_main_thread_renames_the_process(void **state)
{
	struct rig *rig = with_shell(state);

	start_thread(rig, 10, 11);
	sample(rig, 10, 11, CODE);
	send_comm(rig, 10, 10, "boss", false);
	sample(rig, 10, 11, CODE);
	send_comm(rig, 10, 11, "hand", false);
	sample(rig, 10, 11, CODE);
	assert_cells(rig, "11 sh/sh sh, 11 boss/sh sh, 11 boss/hand sh");
}

static void the_dead_are_remembered_for_a_while(void **state)
{
	struct rig *rig = with_shell(state);

	fork_process(rig, 10, 20);
	exit_thread(rig, 20, 20);
	pass_intervals(rig, 1);
	sample_kernel(rig, 20, 20, CODE);
	sample_kernel(rig, 20, UINT32_MAX, 0);
	sample_kernel(rig, UINT32_MAX, UINT32_MAX, 0);
	assert_cells(rig, "20 sh/sh kernel<sh, 0 sh/? kernel, 0 ?/? kernel");
	pass_intervals(rig, 3);
	sample_kernel(rig, 20, 20, CODE);
	assert_cells(rig, "20 ?/? kernel");
}

static void a_task_whose_exit_was_missed_is_forgotten(void **state)
{
	struct rig *rig = with_shell(state);

	fork_process(rig, 10, 20);
	send_comm(rig, 10, 10, "kept", false);
	pass_intervals(rig, 130);
	sample(rig, 20, 20, CODE);
	sample(rig, 10, 10, CODE);
	assert_cells(rig, "20 ?/? ?, 10 kept/kept sh");
}

static void a_pid_can_be_used_again(void **state)
{
	struct rig *rig = with_shell(state);

	fork_process(rig, 10, 20);
	exec(rig, 20, "first");
	sample(rig, 20, 20, CODE);
	exit_thread(rig, 20, 20);
	fork_process(rig, 10, 20);
	sample(rig, 20, 20, CODE);
	exit_thread(rig, 20, 20);
	start_thread(rig, 10, 20);
	send_comm(rig, 10, 20, "third", false);
	sample(rig, 10, 20, CODE);
	assert_cells(rig, "20 first/first first, 20 sh/sh sh, 20 sh/third sh");
}

static void a_library_can_take_the_place_of_another(void **state)
{
	struct rig *rig = with_shell(state);

	map(rig, 10, LIBRARY, "/lib/a.so");
	sample(rig, 10, 10, LIBRARY + 8);
	map(rig, 10, LIBRARY, "/lib/b.so");
	sample(rig, 10, 10, LIBRARY + 8);
	map(rig, 10, LIBRARY, "//anon");
	sample(rig, 10, 10, LIBRARY + 8);
	assert_cells(rig, "10 sh/sh a.so, 10 sh/sh b.so, 10 sh/sh [jit]");
}

static void names_read_after_an_exec_are_taken_back(void **state)
{
	struct rig *rig = *state;

	add_process(rig, 10, 1, "later");
	add_process(rig, 30, 1, "other");
	start(rig);
	rig->record_ns = BEFORE_READ_NS;
	sample(rig, 10, 10, CODE);
	sample(rig, 10, 10, CODE + 1);
	sample(rig, 30, 30, CODE);
	fork_process(rig, 10, 20);
	sample_kernel(rig, 20, 20, CODE);
	exec(rig, 10, "later");
	sample(rig, 10, 10, CODE);
	assert_cells(rig, "10 ?/? ? *2, 30 other/other other, 20 ?/? kernel, 10 later/later later");
	add_process(rig, 20, 10, "earlier");
	sample(rig, 20, 20, CODE);
	assert_cells(rig, "20 earlier/earlier earlier");
}

static void names_read_after_a_rename_or_a_mapping_are_taken_back(void **state)
{
	struct rig *rig = with_shell(state);

	rig->record_ns = BEFORE_READ_NS;
	write_proc(rig, 10, "task/11/comm", "later\n");
	sample(rig, 10, 11, CODE);
	send_comm(rig, 10, 11, "later", false);
	map(rig, 10, LIBRARY, "/lib/harmless.so");
	assert_cells(rig, "11 sh/? sh");
	sample(rig, 10, 11, CODE);
	map(rig, 10, CODE, "/bin/sh");
	assert_cells(rig, "11 sh/later ?");
}

static void after_a_loss_tasks_are_read_afresh(void **state)
{
	struct rig *rig = with_shell(state);

	fork_process(rig, 10, 20);
	add_process(rig, 10, 1, "new");
	send_mark(rig, RECORD_RESCAN);
	sample(rig, 10, 10, CODE);
	sample(rig, 20, 20, CODE);
	assert_cells(rig, "10 new/new new, 20 ?/? ?");
}

static void a_kernel_worker_is_not_named_after_its_latest_job(void **state)
{
	struct rig *rig = with_shell(state);

	write_proc(rig, 5, "comm", "kworker/u4:2-events_unbound\n");
	sample_kernel(rig, 5, 5, 0);
	assert_cells(rig, "5 kworker/u4:2/kworker/u4:2 kernel");
}

static void samples_add_up_by_cpu_and_lane(void **state)
{
	struct rig *rig = with_shell(state);

	for (uint16_t i = 0; i < 5; i++) {
		send_sample(
			rig,
			&(struct record_sample){
				.pid = 10, .tid = 10, .ip = CODE, .cpu = i / 4, .lane = i % 2 });
	}
	/* A task beyond our pid namespace has no row. */
	sample(rig, 0, 0, CODE);
	assert_cells(rig, "10 sh/sh sh *2, 10 sh/sh sh *2, 10 sh/sh sh");
	assert_int_equal(rig->done->cells[1].lane, 1);
	assert_int_equal(rig->done->cells[2].cpu, 1);
}

static void a_guests_address_gets_no_name_of_the_host(void **state)
{
	struct rig *rig = with_shell(state);

	send_sample(rig, &(struct record_sample){
				 .pid = 10, .tid = 10, .ip = CODE, .flags = SAMPLE_FOREIGN });
	assert_cells(rig, "10 sh/sh [guest]");
}

static void names_start_afresh_every_minute(void **state)
{
	struct rig *rig = with_shell(state);
	uint64_t serial = 0;
	unsigned generations = 0;

	for (int i = 0; i < 150; i++) {
		sample_kernel(rig, 10, 10, CODE);
		assert_cells(rig, "10 sh/sh kernel<sh");
		generations += names_serial(rig->done->names) != serial;
		serial = names_serial(rig->done->names);
	}
	assert_int_equal(generations, 3);
}

static void names_start_afresh_when_they_grow_large(void **state)
{
	struct rig *rig = with_shell(state);

	for (uint32_t i = 0; i < 8 * SIZE; i++) {
		if (i % SIZE == 0) {
			char path[] = { '/', (char)('a' + i / SIZE), '\0' };

			map(rig, 10, LIBRARY, path);
		}
		sample(rig, 10, 10, LIBRARY + i % SIZE);
	}
	pass_intervals(rig, 1);
	uint64_t serial = names_serial(rig->done->names);

	pass_intervals(rig, 1);
	assert_int_not_equal(names_serial(rig->done->names), serial);
}

static void a_pid_selects_its_descendants_old_and_new(void **state)
{
	struct rig *rig = *state;

	vec_push(&rig->target.pids, 10);
	add_process(rig, 9, 12, "grandchild");
	add_process(rig, 12, 10, "child");
	add_process(rig, 13, 1, "stranger");
	with_shell(state);
	remove_process(rig, 12);
	fork_process(rig, 9, 20);
	fork_process(rig, 13, 21);
	exit_thread(rig, 10, 10);
	fork_process(rig, 13, 10);
	for (uint32_t pid = 9; pid <= 21; pid++)
		sample(rig, pid, pid, CODE);
	sample_kernel(rig, UINT32_MAX, UINT32_MAX, 0);
	assert_cells(rig, "9 grandchild/grandchild grandchild, 12 child/child child, "
			  "20 grandchild/grandchild grandchild");
}

static void a_child_whose_fork_was_lost_is_selected(void **state)
{
	struct rig *rig = *state;

	vec_push(&rig->target.pids, 10);
	with_shell(state);
	add_process(rig, 20, 10, "child");
	send_mark(rig, RECORD_RESCAN);
	sample(rig, 20, 20, CODE);
	assert_cells(rig, "20 child/child child");
}

static void a_command_counts_from_its_exec(void **state)
{
	struct rig *rig = *state;

	vec_push(&rig->target.pids, 10);
	rig->target.command = 10;
	with_shell(state);
	sample(rig, 10, 10, CODE);
	exec(rig, 10, "make");
	sample(rig, 10, 10, CODE);
	assert_cells(rig, "10 make/make make");
}

static void a_user_is_followed_through_setuid(void **state)
{
	struct rig *rig = *state;

	rig->target = (struct target){ .by_user = true, .uid = 4242 };
	with_shell(state);
	sample(rig, 10, 10, CODE);
	fork_process(rig, 10, 20);
	add_process(rig, 20, 10, "sh");
	sample(rig, 20, 20, CODE);
	set_user(rig, 20, 4242);
	exec(rig, 20, "job");
	fork_process(rig, 20, 21);
	sample(rig, 21, 21, CODE);
	assert_cells(rig, "21 job/job job");
	set_user(rig, 10, 4242);
	set_user(rig, 20, 0);
	sample(rig, 10, 10, CODE);
	sample(rig, 20, 20, CODE);
	assert_cells(rig, "10 sh/sh sh");
}

static void a_cgroup_selects_those_below_it_in_any_hierarchy(void **state)
{
	static const char *const files[] = {
		"0::/web\n",
		"0::/web/a:b\n",
		"3:pids:/web/x\n0::/other\n",
		"0::/web-shop\n",
		"1:name=web:/\n0::/x/web\n",
	};
	struct rig *rig = *state;

	rig->target.cgroup = (char *)"/web/";
	start(rig);
	for (uint32_t i = 0; i < ARRAY_SIZE(files); i++) {
		add_process(rig, 10 + i, 1, "a");
		write_proc(rig, 10 + i, "cgroup", "%s", files[i]);
		sample(rig, 10 + i, 10 + i, CODE);
	}
	assert_cells(rig, "10 a/a a @/web, 11 a/a a @/web/a:b, 12 a/a a @/web/x");

	write_proc(rig, 10, "cgroup", "0::/\n");
	write_proc(rig, 13, "cgroup", "0::/web\n");
	/* An exiting task seems to have moved to the root. */
	write_proc(rig, 12, "cgroup", "3:pids:/\n0::/other\n");
	write_proc(rig, 12, "stat", "12 (a) Z 1 0 0 0 0 4\n");
	for (uint32_t pid = 10; pid <= 13; pid++)
		sample(rig, pid, pid, CODE);
	assert_cells(rig, "11 a/a a @/web/a:b, 12 a/a a @/web/x, 13 a/a a @/web");
}

static void every_task_is_labelled_with_its_most_telling_cgroup(void **state)
{
	struct rig *rig = with_shell(state);

	write_proc(rig, 10, "cgroup", "4:memory:/m\n2:cpu,cpuacct:/docker/1f\n1:pids:/\n0::/\n");
	fork_process(rig, 10, 20);
	sample(rig, 20, 20, CODE);
	assert_cells(rig, "20 sh/sh sh @/docker/1f");
	write_proc(rig, 10, "cgroup", "2:cpu,cpuacct:/docker/1f\n0::/moved\n");
	pass_intervals(rig, 5);
	sample(rig, 10, 10, CODE);
	assert_cells(rig, "10 sh/sh sh @/moved");
}

static void mappings_agree_with_a_table_of_pages(void **state)
{
	enum { PAGES = 64, PAGE = 4096 };
	struct rig *rig = *state;
	struct rng rng = { 1 };
	struct space *space = NULL;
	uint64_t offsets[PAGES] = { 0 };

	for (uint64_t round = 1; round <= 500; round++) {
		uint64_t first = rng_below(&rng, PAGES);
		uint64_t count = 1 + rng_below(&rng, (uint32_t)(PAGES - first + 3) / 4);
		AUTO_FREE struct record_map *record = make_map(first * PAGE, count * PAGE, "/a");
		struct space *before = space_ref(space);

		record->file_offset = round << 20;
		space_map(&space, rig->binaries, record);
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *old = space_find(before, page * PAGE);
			const struct mapping *now = space_find(space, page * PAGE);

			assert_int_equal(old ? page * PAGE - old->start + old->file_offset : 0,
					 offsets[page]);
			if (page >= first && page < first + count)
				offsets[page] = record->file_offset + (page - first) * PAGE;
			assert_int_equal(now ? page * PAGE - now->start + now->file_offset : 0,
					 offsets[page]);
		}
		space_unref(before);
	}
	space_unref(space);
}

/* Process 10 is number 7 in its own namespace. */
#define PERF_MAP "10/root/tmp/perf-7.map"

static void append_to_map(struct rig *rig, const char *text)
{
	AUTO_FREE char *path = str_format("%s/" PERF_MAP, rig->proc);
	AUTO_FCLOSE FILE *file = fopen(path, "a");

	assert_non_null(file);
	fputs(text, file);
}

/* The file is checked by the clock, so this samples until the answer is as expected. */
static void expect_jit_name(struct rig *rig, uint64_t address, const char *name)
{
	AUTO_FREE char *expected = str_format("10 sh/sh %s", name);

	for (int tries = 0; tries < 1000; tries++) {
		sample(rig, 10, 10, address);
		if (strcmp(cells(rig), expected) == 0)
			return;
		usleep(5000);
	}
	assert_string_equal(strbuf_text(&rig->text), expected);
}

/* Samples JIT code that must have no name, and gives the reason. */
static const char *jit_advice(struct rig *rig)
{
	sample(rig, 10, 10, JIT);
	sample(rig, 10, 10, JIT + 99);
	assert_cells(rig, "10 sh/sh [jit] *2");
	const struct names *names = rig->done->names;
	uint32_t module = function_at(names, rig->done->cells->location)->module;

	return names_string(names, names_module(names, module)->advice);
}

static void a_perf_map_may_appear_grow_and_be_rewritten(void **state)
{
	struct rig *rig = with_shell(state);

	assert_contains(jit_advice(rig), "--perf-basic-prof");
	scratch_write(rig->proc, PERF_MAP, "900000 100 old one\n900200 10 unfini");
	expect_jit_name(rig, JIT + 0x40, "old one");
	expect_jit_name(rig, JIT + 0x100, "[jit]");
	expect_jit_name(rig, JIT + 0x200, "[jit]");
	append_to_map(rig, "shed\n900040 10 reused\n");
	expect_jit_name(rig, JIT + 0x40, "reused");
	expect_jit_name(rig, JIT + 0x50, "old one");
	expect_jit_name(rig, JIT + 0x200, "unfinished");
	scratch_write(rig->proc, PERF_MAP,
		      "0x0000000000900040 0x0000000000000010 void Longer.than(what went before)\n");
	expect_jit_name(rig, JIT + 0x40, "void Longer.than(what went before)");
	expect_jit_name(rig, JIT + 0x200, "[jit]");
}

static void a_bad_line_in_a_perf_map_costs_only_itself(void **state)
{
	struct rig *rig = with_shell(state);
	AUTO_FREE char *text = str_format(
		"\xef\xbb\xbf"
		"900000 10 first\r\n\n  9000A0\t10   spaced  \r\nnonsense\n900000 0 empty\n"
		"900000 ffffffffffffffff wraps\n-1 -1 negative\n900000 10\n"
		"900100 10 long%*s900000 10 inside\n900020 10 last\n",
		200000, "");

	scratch_write(rig->proc, PERF_MAP, text);
	expect_jit_name(rig, JIT, "first");
	expect_jit_name(rig, JIT + 0xa0, "spaced");
	expect_jit_name(rig, JIT + 0x100, "long");
	expect_jit_name(rig, JIT + 0x20, "last");
}

/* Makes a sound map for the caller to spoil, and returns its path. */
static char *write_sound_map(struct rig *rig)
{
	scratch_write(rig->proc, PERF_MAP, "900000 1000 secret\n");
	return str_format("%s/" PERF_MAP, rig->proc);
}

static void a_perf_map_is_never_reached_through_a_symlink(void **state)
{
	struct rig *rig = with_shell(state);
	AUTO_FREE char *path = write_sound_map(rig);
	AUTO_FREE char *real = str_format("%s.real", path);

	assert_true(rename(path, real) == 0 && symlink(real, path) == 0);
	assert_contains(jit_advice(rig), "it is a link");
}

static void a_perf_map_that_is_a_fifo_is_not_opened(void **state)
{
	struct rig *rig = with_shell(state);
	AUTO_FREE char *path = write_sound_map(rig);

	assert_true(unlink(path) == 0 && mkfifo(path, 0600) == 0);
	assert_contains(jit_advice(rig), "not a regular file");
}

static void another_users_perf_map_is_ignored(void **state)
{
	struct rig *rig = with_shell(state);
	AUTO_FREE char *path = write_sound_map(rig);

	set_user(rig, 10, 4242);
	assert_true(getuid() != 0 || chown(path, 4343, 4343) == 0);
	assert_contains(jit_advice(rig), "neither the process's owner nor root");
}

static void roots_private_file_is_no_perf_map_for_a_user(void **state)
{
	if (getuid() != 0)
		skip_because("needs root");
	struct rig *rig = with_shell(state);
	AUTO_FREE char *path = write_sound_map(rig);

	set_user(rig, 10, 4242);
	assert_int_equal(chmod(path, 0600), 0);
	assert_contains(jit_advice(rig), "may not read it");
	assert_int_equal(chmod(path, 0644), 0);
	expect_jit_name(rig, JIT, "secret");
}

static void the_perf_map_of_an_earlier_process_is_ignored(void **state)
{
	struct rig *rig = with_shell(state);
	AUTO_FREE char *path = write_sound_map(rig);
	const struct timespec long_ago[2] = { { 1000 }, { 1000 } };

	assert_int_equal(utimensat(AT_FDCWD, path, long_ago, 0), 0);
	assert_contains(jit_advice(rig), "older than the process");
}

static void a_perf_map_past_the_limit_is_refused(void **state)
{
	struct rig *rig = with_shell(state);
	AUTO_FREE char *path = write_sound_map(rig);

	assert_int_equal(truncate(path, 257 << 20), 0);
	assert_contains(jit_advice(rig), "over the limit of 256 MiB");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_older_task_is_read_at_its_first_sample),
		TEST(a_task_that_is_gone_stays_unknown),
		TEST(a_child_inherits_and_then_goes_its_own_way),
		TEST(exec_leaves_nothing_of_the_old_program),
		TEST(any_thread_can_exec),
		TEST(a_process_outlives_its_main_thread),
		TEST(renaming_the_main_thread_renames_the_process),
		TEST(the_dead_are_remembered_for_a_while),
		TEST(a_task_whose_exit_was_missed_is_forgotten),
		TEST(a_pid_can_be_used_again),
		TEST(a_library_can_take_the_place_of_another),
		TEST(names_read_after_an_exec_are_taken_back),
		TEST(names_read_after_a_rename_or_a_mapping_are_taken_back),
		TEST(after_a_loss_tasks_are_read_afresh),
		TEST(a_kernel_worker_is_not_named_after_its_latest_job),
		TEST(samples_add_up_by_cpu_and_lane),
		TEST(a_guests_address_gets_no_name_of_the_host),
		TEST(names_start_afresh_every_minute),
		TEST(names_start_afresh_when_they_grow_large),
		TEST(a_pid_selects_its_descendants_old_and_new),
		TEST(a_child_whose_fork_was_lost_is_selected),
		TEST(a_command_counts_from_its_exec),
		TEST(a_user_is_followed_through_setuid),
		TEST(a_cgroup_selects_those_below_it_in_any_hierarchy),
		TEST(every_task_is_labelled_with_its_most_telling_cgroup),
		TEST(mappings_agree_with_a_table_of_pages),
		TEST(a_perf_map_may_appear_grow_and_be_rewritten),
		TEST(a_bad_line_in_a_perf_map_costs_only_itself),
		TEST(a_perf_map_is_never_reached_through_a_symlink),
		TEST(a_perf_map_that_is_a_fifo_is_not_opened),
		TEST(another_users_perf_map_is_ignored),
		TEST(roots_private_file_is_no_perf_map_for_a_user),
		TEST(the_perf_map_of_an_earlier_process_is_ignored),
		TEST(a_perf_map_past_the_limit_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
