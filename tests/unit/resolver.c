/* The resolver, fed with hand-made records beside a hand-made /proc. The mapped files do not
 * exist, so a sample is told by its module. */
#include "samptop/resolve/resolver.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../../src/resolve/address_space.h"
#include "../../src/resolve/cell_table.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/base/rng.h"

enum { CODE = 0x400000, LIBRARY = 0x700000, JIT = 0x900000, VDSO = 0xf00000, SIZE = 0x10000 };
/* Every read of /proc happens at READ_NS, unless a test moves the clock. */
enum { BEFORE_READ_NS = 1, READ_NS = 2, AFTER_READ_NS = 3 };
#define KERNEL_ADDRESS UINT64_C(0xffffffff81000000)

struct resolver_fixture {
	struct kernel kernel; /* comes first, for read_time() */
	uint64_t now_ns;
	char *proc;
	struct task_source *source;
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
	return ((struct resolver_fixture *)kernel)->now_ns;
}

static void keep(void *context, struct interval *interval)
{
	struct resolver_fixture *fixture = context;

	interval_unref(fixture->done);
	fixture->done = interval_ref(interval);
}

static int set_up(void **state)
{
	static const struct kernel_ops ops = { .now = read_time };
	struct resolver_fixture *fixture = *state = mem_new(1, sizeof *fixture);

	fixture->proc = scratch_new();
	fixture->kernel = (struct kernel){ &ops, fixture->proc, fixture->proc };
	fixture->binaries = binary_cache_new(&(struct binary_cache_options){ &fixture->kernel });
	fixture->now_ns = READ_NS;
	fixture->record_ns = AFTER_READ_NS;
	fixture->plan = plan_new();
	plan_add_event(fixture->plan, &(struct event){ .name = (char *)"cpu-clock" });
	plan_add_event(fixture->plan, &(struct event){ .name = (char *)"page-faults" });
	vec_push(&fixture->plan->lanes, (struct lane){ 0, SET_ALWAYS });
	vec_push(&fixture->plan->lanes, (struct lane){ 1, SET_ALWAYS });
	return 0;
}

static int tear_down(void **state)
{
	struct resolver_fixture *fixture = *state;

	resolver_free(fixture->resolver);
	interval_unref(fixture->open);
	interval_unref(fixture->done);
	binary_cache_free(fixture->binaries);
	plan_unref(fixture->plan);
	vec_deinit(&fixture->target.pids);
	strbuf_deinit(&fixture->text);
	scratch_remove(&fixture->proc);
	free(fixture);
	return 0;
}

PRINTF_LIKE(4, 5)
static void write_proc(struct resolver_fixture *fixture, uint32_t pid, const char *file,
		       const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = str_vformat(format, args);
	va_end(args);
	AUTO_FREE char *path = str_format("%u/%s", pid, file);

	scratch_write(fixture->proc, path, text);
}

static void set_user(struct resolver_fixture *fixture, uint32_t pid, uid_t uid)
{
	write_proc(fixture, pid, "status", "Name:\tx\nUid:\t77\t%u\t77\t77\nNStgid:\t%u\t7\n", uid,
		   pid);
}

/* A process that is older than the run, with the program /bin/NAME at CODE. */
static void add_process(struct resolver_fixture *fixture, uint32_t pid, uint32_t parent,
			const char *name)
{
	AUTO_FREE char *main_thread = str_format("task/%u/comm", pid);

	write_proc(fixture, pid, "comm", "%s\n", name);
	write_proc(fixture, pid, main_thread, "%s\n", name);
	write_proc(fixture, pid, "stat", "%u (a) R 1 (b) S %u 0 0 0 0 0\n", pid, parent);
	write_proc(fixture, pid, "maps",
		   "%x-%x r-xp 00000000 08:01 %u    /bin/%s\n"
		   "%x-%x rw-p 00000000 08:01 9     /lib/data\n"
		   "%x-%x rwxp 00000000 00:00 0 \n",
		   CODE, CODE + SIZE, hash_bytes(name, strlen(name)), name, LIBRARY, LIBRARY + SIZE,
		   JIT, JIT + SIZE);
	set_user(fixture, pid, getuid());
}

static void remove_process(struct resolver_fixture *fixture, uint32_t pid)
{
	char *folder = str_format("%s/%u", fixture->proc, pid);

	scratch_remove(&folder);
}

static void send_mark(struct resolver_fixture *fixture, enum record_type type)
{
	struct record_interval record = { { type, sizeof record }, fixture->open };

	resolver_take(fixture->resolver, &record.head);
}

static void begin(struct resolver_fixture *fixture)
{
	fixture->open = interval_new(fixture->plan, 1);
	fixture->open->start_ns = fixture->done ? fixture->done->end_ns : 0;
	fixture->open->end_ns = fixture->open->start_ns + NS_PER_S;
	send_mark(fixture, RECORD_BEGIN);
}

static void start(struct resolver_fixture *fixture)
{
	fixture->resolver = resolver_new(
		&(struct resolver_options){ &fixture->kernel, &fixture->target, fixture->binaries,
					    keep, fixture, fixture->source });
	send_mark(fixture, RECORD_RESCAN);
	begin(fixture);
}

static void pass_intervals(struct resolver_fixture *fixture, unsigned count)
{
	while (count--) {
		send_mark(fixture, RECORD_END);
		begin(fixture);
	}
}

static void send_sample(struct resolver_fixture *fixture, struct record_sample *record)
{
	record->head = (struct record){ RECORD_SAMPLE, sizeof *record };
	resolver_take(fixture->resolver, &record->head);
}

static void sample(struct resolver_fixture *fixture, uint32_t pid, uint32_t tid, uint64_t ip)
{
	send_sample(fixture, &(struct record_sample){ .pid = pid, .tid = tid, .ip = ip });
}

static void sample_kernel(struct resolver_fixture *fixture, uint32_t pid, uint32_t tid,
			  uint64_t user_ip)
{
	send_sample(fixture, &(struct record_sample){ .pid = pid,
						      .tid = tid,
						      .ip = KERNEL_ADDRESS,
						      .user_ip = user_ip,
						      .flags = SAMPLE_KERNEL });
}

static void send_task(struct resolver_fixture *fixture, enum record_type type, uint32_t parent,
		      uint32_t pid, uint32_t tid)
{
	struct record_task record = { .head = { type, sizeof record },
				      .time_ns = fixture->record_ns,
				      .pid = pid,
				      .tid = tid,
				      .parent_pid = parent,
				      .parent_tid = parent };

	resolver_take(fixture->resolver, &record.head);
}

static void fork_process(struct resolver_fixture *fixture, uint32_t parent, uint32_t pid)
{
	send_task(fixture, RECORD_FORK, parent, pid, pid);
}

static void start_thread(struct resolver_fixture *fixture, uint32_t pid, uint32_t tid)
{
	send_task(fixture, RECORD_FORK, pid, pid, tid);
}

static void exit_thread(struct resolver_fixture *fixture, uint32_t pid, uint32_t tid)
{
	send_task(fixture, RECORD_EXIT, 1, pid, tid);
}

static void send_comm(struct resolver_fixture *fixture, uint32_t pid, uint32_t tid,
		      const char *name, bool exec)
{
	struct record_comm record = { .head = { RECORD_COMM, sizeof record },
				      .time_ns = fixture->record_ns,
				      .pid = pid,
				      .tid = tid,
				      .exec = exec };

	snprintf(record.name, sizeof record.name, "%s", name);
	resolver_take(fixture->resolver, &record.head);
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

static void map(struct resolver_fixture *fixture, uint32_t pid, uint64_t start, const char *path)
{
	AUTO_FREE struct record_map *record = make_map(start, SIZE, path);

	record->pid = record->tid = pid;
	record->time_ns = fixture->record_ns;
	resolver_take(fixture->resolver, &record->head);
}

static void exec(struct resolver_fixture *fixture, uint32_t pid, const char *name)
{
	AUTO_FREE char *path = str_format("/bin/%s", name);

	send_comm(fixture, pid, pid, name, true);
	map(fixture, pid, CODE, path);
	map(fixture, pid, VDSO, "[vdso]");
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
static const char *describe_code(const struct names *names, uint32_t location)
{
	const struct function *function = function_at(names, location);
	const struct module *module = names_module(names, function->module);

	if (module->flags & MODULE_KERNEL)
		return "kernel";
	return string_or_unknown(names, module->flags & MODULE_JIT ? function->name : module->name);
}

/* Ends the interval, and gives its cells as `TID PROCESS/THREAD CODE`, with `<CALLER`,
 * `@CGROUP` and `*SAMPLES` where they apply. */
static const char *cells(struct resolver_fixture *fixture)
{
	pass_intervals(fixture, 1);
	strbuf_truncate(&fixture->text, 0);
	for (size_t i = 0; i < fixture->done->cell_count; i++) {
		const struct names *names = fixture->done->names;
		const struct cell *cell = &fixture->done->cells[i];
		const struct task *task = names_task(names, cell->task);

		strbuf_format(&fixture->text, "%s%u %s/%s %s", i ? ", " : "", task->tid,
			      string_or_unknown(names, task->process),
			      string_or_unknown(names, task->thread),
			      describe_code(names, cell->location));
		if (cell->caller)
			strbuf_format(&fixture->text, "<%s", describe_code(names, cell->caller));
		if (task->cgroup)
			strbuf_format(&fixture->text, " @%s", names_string(names, task->cgroup));
		if (cell->samples > 1)
			strbuf_format(&fixture->text, " *%u", cell->samples);
	}
	return strbuf_text(&fixture->text);
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *sort_list(const char *text)
{
	AUTO(strlist_deinit) struct strlist parts = { 0 };

	strlist_split(&parts, text, ',');
	if (parts.count)
		qsort(parts.items, parts.count, sizeof *parts.items, compare_texts);
	return strlist_join(&parts, ", ");
}

/* Cells come in no order. */
#define assert_cells(fixture, expected)                                                            \
	do {                                                                                       \
		AUTO_FREE char *found_ = sort_list(cells(fixture)), *due_ = sort_list(expected);   \
                                                                                                   \
		assert_string_equal(found_, due_);                                                 \
	} while (0)

/* A fixture that has started, with process 10, `sh`. */
static struct resolver_fixture *with_shell(void **state)
{
	add_process(*state, 10, 1, "sh");
	start(*state);
	return *state;
}

static void an_older_task_is_read_at_its_first_sample(void **state)
{
	struct resolver_fixture *fixture = *state;

	start(fixture);
	add_process(fixture, 10, 1, "db");
	write_proc(fixture, 10, "task/11/comm", "x\ny\n");
	sample(fixture, 10, 11, CODE);
	remove_process(fixture, 10);
	sample(fixture, 10, 11, CODE);
	sample_kernel(fixture, 10, 10, CODE);
	sample(fixture, 10, 10, LIBRARY);
	assert_cells(fixture, "11 db/x\\x0ay db *2, 10 db/db kernel<db, 10 db/db ?");
}

static void a_task_that_is_gone_stays_unknown(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	sample(fixture, 99, 99, CODE);
	assert_cells(fixture, "99 ?/? ?");
}

static void a_child_inherits_and_then_goes_its_own_way(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	fork_process(fixture, 10, 20);
	fork_process(fixture, 10, 21);
	map(fixture, 20, CODE, "/lib/over.so");
	exec(fixture, 21, "cc");
	fork_process(fixture, 10, 22);
	for (uint32_t pid = 20; pid <= 22; pid++)
		sample(fixture, pid, pid, CODE);
	sample(fixture, 10, 10, CODE);
	assert_cells(fixture, "20 sh/sh over.so, 21 cc/cc cc, 22 sh/sh sh, 10 sh/sh sh");
}

static void exec_leaves_nothing_of_the_old_program(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	map(fixture, 10, LIBRARY, "/lib/old.so");
	sample(fixture, 10, 10, LIBRARY);
	remove_process(fixture, 10);
	send_comm(fixture, 10, 10, "new", true);
	map(fixture, 10, CODE, "/bin/new");
	/* The user registers are still those of the old program, which had code at CODE too. */
	sample_kernel(fixture, 10, 10, CODE);
	map(fixture, 10, VDSO, "[vdso]");
	sample_kernel(fixture, 10, 10, CODE);
	sample(fixture, 10, 10, LIBRARY);
	assert_cells(fixture,
		     "10 sh/sh old.so, 10 new/new kernel, 10 new/new kernel<new, 10 new/new ?");
}

static void any_thread_can_exec(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	start_thread(fixture, 10, 11);
	start_thread(fixture, 10, 12);
	exit_thread(fixture, 10, 10);
	exit_thread(fixture, 10, 12);
	exec(fixture, 10, "new");
	sample_kernel(fixture, 10, 12, CODE);
	assert_cells(fixture, "12 sh/sh kernel<sh");
	remove_process(fixture, 10);
	pass_intervals(fixture, 5);
	sample(fixture, 10, 10, CODE);
	assert_cells(fixture, "10 new/new new");
}

static void a_process_outlives_its_main_thread(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	start_thread(fixture, 10, 11);
	send_comm(fixture, 10, 11, "worker", false);
	exit_thread(fixture, 10, 10);
	remove_process(fixture, 10);
	pass_intervals(fixture, 5);
	sample(fixture, 10, 11, CODE);
	assert_cells(fixture, "11 sh/worker sh");
}

static void renaming_the_main_thread_renames_the_process(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	start_thread(fixture, 10, 11);
	sample(fixture, 10, 11, CODE);
	send_comm(fixture, 10, 10, "boss", false);
	sample(fixture, 10, 11, CODE);
	send_comm(fixture, 10, 11, "hand", false);
	sample(fixture, 10, 11, CODE);
	assert_cells(fixture, "11 sh/sh sh, 11 boss/sh sh, 11 boss/hand sh");
}

static void the_dead_are_remembered_for_a_while(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	fork_process(fixture, 10, 20);
	exit_thread(fixture, 20, 20);
	pass_intervals(fixture, 1);
	sample_kernel(fixture, 20, 20, CODE);
	sample_kernel(fixture, 20, UINT32_MAX, 0);
	sample_kernel(fixture, UINT32_MAX, UINT32_MAX, 0);
	assert_cells(fixture, "20 sh/sh kernel<sh, 0 sh/? kernel, 0 ?/? kernel");
	pass_intervals(fixture, 3);
	sample_kernel(fixture, 20, 20, CODE);
	assert_cells(fixture, "20 ?/? kernel");
}

static void a_task_whose_exit_was_missed_is_forgotten(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	fork_process(fixture, 10, 20);
	send_comm(fixture, 10, 10, "kept", false);
	pass_intervals(fixture, 130);
	sample(fixture, 20, 20, CODE);
	sample(fixture, 10, 10, CODE);
	assert_cells(fixture, "20 ?/? ?, 10 kept/kept sh");
}

static void a_pid_can_be_used_again(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	fork_process(fixture, 10, 20);
	exec(fixture, 20, "first");
	sample(fixture, 20, 20, CODE);
	exit_thread(fixture, 20, 20);
	fork_process(fixture, 10, 20);
	sample(fixture, 20, 20, CODE);
	exit_thread(fixture, 20, 20);
	start_thread(fixture, 10, 20);
	send_comm(fixture, 10, 20, "third", false);
	sample(fixture, 10, 20, CODE);
	assert_cells(fixture, "20 first/first first, 20 sh/sh sh, 20 sh/third sh");
}

static void a_library_can_take_the_place_of_another(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	map(fixture, 10, LIBRARY, "/lib/a.so");
	sample(fixture, 10, 10, LIBRARY + 8);
	map(fixture, 10, LIBRARY, "/lib/b.so");
	sample(fixture, 10, 10, LIBRARY + 8);
	map(fixture, 10, LIBRARY, "//anon");
	sample(fixture, 10, 10, LIBRARY + 8);
	assert_cells(fixture, "10 sh/sh a.so, 10 sh/sh b.so, 10 sh/sh [jit]");
}

static void names_read_after_an_exec_are_undone(void **state)
{
	struct resolver_fixture *fixture = *state;

	add_process(fixture, 10, 1, "later");
	add_process(fixture, 30, 1, "other");
	start(fixture);
	fixture->record_ns = BEFORE_READ_NS;
	sample(fixture, 10, 10, CODE);
	sample(fixture, 10, 10, CODE + 1);
	sample(fixture, 30, 30, CODE);
	fork_process(fixture, 10, 20);
	sample_kernel(fixture, 20, 20, CODE);
	exec(fixture, 10, "later");
	sample(fixture, 10, 10, CODE);
	assert_cells(fixture,
		     "10 ?/? ? *2, 30 other/other other, 20 ?/? kernel, 10 later/later later");
	add_process(fixture, 20, 10, "earlier");
	sample(fixture, 20, 20, CODE);
	assert_cells(fixture, "20 earlier/earlier earlier");
}

static void names_read_after_a_rename_or_a_mapping_are_undone(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	fixture->record_ns = BEFORE_READ_NS;
	write_proc(fixture, 10, "task/11/comm", "later\n");
	sample(fixture, 10, 11, CODE);
	send_comm(fixture, 10, 11, "later", false);
	map(fixture, 10, LIBRARY, "/lib/harmless.so");
	assert_cells(fixture, "11 sh/? sh");
	sample(fixture, 10, 11, CODE);
	map(fixture, 10, CODE, "/bin/sh");
	assert_cells(fixture, "11 sh/later ?");
}

static void after_a_loss_tasks_are_read_afresh(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	fork_process(fixture, 10, 20);
	add_process(fixture, 10, 1, "new");
	send_mark(fixture, RECORD_RESCAN);
	sample(fixture, 10, 10, CODE);
	sample(fixture, 20, 20, CODE);
	assert_cells(fixture, "10 new/new new, 20 ?/? ?");
}

#define RANDOM_PLACE UINT64_C(0x5612345ab000)

/* Process 20, which /proc no longer shows, with a library and a second thread. */
static struct resolver_fixture *with_brief_process(void **state, uint64_t place)
{
	struct resolver_fixture *fixture = with_shell(state);

	fork_process(fixture, 10, 20);
	send_comm(fixture, 20, 20, "brief", true);
	map(fixture, 20, place, "/bin/brief");
	map(fixture, 20, VDSO, "[vdso]");
	map(fixture, 20, LIBRARY, "/lib/a.so");
	start_thread(fixture, 20, 21);
	send_comm(fixture, 20, 21, "worker", false);
	return fixture;
}

static void losses_cost_a_task_that_is_gone_neither_names_nor_mappings(void **state)
{
	struct resolver_fixture *fixture = with_brief_process(state, RANDOM_PLACE);

	for (int i = 0; i < 3; i++) {
		send_mark(fixture, RECORD_RESCAN);
		fork_process(fixture, 20, 30);
		send_mark(fixture, RECORD_RESCAN);
		sample_kernel(fixture, 20, 21, RANDOM_PLACE);
		sample(fixture, 20, 20, LIBRARY);
		sample(fixture, 30, 30, RANDOM_PLACE);
		assert_cells(
			fixture,
			"21 brief/worker kernel<brief, 20 brief/brief a.so, 30 brief/brief brief");
	}
}

static void a_lost_exec_leaves_nothing_of_the_old_program(void **state)
{
	struct resolver_fixture *fixture = with_brief_process(state, RANDOM_PLACE);

	send_mark(fixture, RECORD_RESCAN);
	sample(fixture, 20, 20, RANDOM_PLACE + SIZE);
	sample(fixture, 20, 20, LIBRARY);
	assert_cells(fixture, "20 ?/? ? *2");
	/* Nor do the new program's own mappings bring the old name back. */
	map(fixture, 20, RANDOM_PLACE + SIZE, "/lib/new.so");
	send_mark(fixture, RECORD_RESCAN);
	sample(fixture, 20, 20, RANDOM_PLACE + SIZE);
	assert_cells(fixture, "20 ?/? new.so");
}

static void an_address_that_is_not_random_does_not_rule_out_a_lost_exec(void **state)
{
	const uint64_t program = 0x555555554000, library = 0x7ffff7dd0000;
	struct resolver_fixture *fixture = with_brief_process(state, program);

	map(fixture, 20, library, "/lib/libc.so");
	send_mark(fixture, RECORD_RESCAN);
	sample(fixture, 20, 20, program);
	sample(fixture, 20, 20, library);
	assert_cells(fixture, "20 ?/? ? *2");
}

static void after_a_loss_a_place_where_libraries_took_turns_is_unknown(void **state)
{
	struct resolver_fixture *fixture = with_brief_process(state, RANDOM_PLACE);

	map(fixture, 20, LIBRARY, "/lib/b.so");
	send_mark(fixture, RECORD_RESCAN);
	sample(fixture, 20, 20, RANDOM_PLACE);
	sample(fixture, 20, 20, LIBRARY);
	assert_cells(fixture, "20 brief/brief brief, 20 brief/brief ?");
}

static void after_a_loss_what_proc_shows_counts_before_what_was_known(void **state)
{
	struct resolver_fixture *fixture = with_brief_process(state, RANDOM_PLACE);

	add_process(fixture, 20, 10, "renamed");
	write_proc(fixture, 20, "maps",
		   "5612345ab000-5612345ac000 r-xp 00000000 08:01 5 /bin/other\n");
	send_mark(fixture, RECORD_RESCAN);
	sample(fixture, 20, 20, RANDOM_PLACE);
	sample(fixture, 20, 21, LIBRARY);
	assert_cells(fixture, "20 renamed/renamed other, 21 renamed/worker ?");
}

static void a_kernel_worker_is_not_named_after_its_latest_job(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	write_proc(fixture, 5, "comm", "kworker/u4:2-events_unbound\n");
	sample_kernel(fixture, 5, 5, 0);
	assert_cells(fixture, "5 kworker/u4:2/kworker/u4:2 kernel");
}

static void samples_add_up_by_cpu_and_lane(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	for (uint16_t i = 0; i < 5; i++) {
		send_sample(
			fixture,
			&(struct record_sample){
				.pid = 10, .tid = 10, .ip = CODE, .cpu = i / 4, .lane = i % 2 });
	}
	/* A task beyond our pid namespace has no row. */
	sample(fixture, 0, 0, CODE);
	assert_cells(fixture, "10 sh/sh sh *2, 10 sh/sh sh *2, 10 sh/sh sh");
	assert_int_equal(fixture->done->cells[1].lane, 1);
	assert_int_equal(fixture->done->cells[2].cpu, 1);
}

static void a_guests_address_gets_no_name_of_the_host(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	send_sample(fixture, &(struct record_sample){
				     .pid = 10, .tid = 10, .ip = CODE, .flags = SAMPLE_FOREIGN });
	assert_cells(fixture, "10 sh/sh [guest]");
}

static void names_start_afresh_every_minute(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);
	uint64_t serial = 0;
	unsigned count = 0;

	for (int i = 0; i < 150; i++) {
		sample_kernel(fixture, 10, 10, CODE);
		assert_cells(fixture, "10 sh/sh kernel<sh");
		count += names_serial(fixture->done->names) != serial;
		serial = names_serial(fixture->done->names);
	}
	assert_int_equal(count, 3);
}

static void names_start_afresh_when_they_grow_large(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	for (uint32_t i = 0; i < 8 * SIZE; i++) {
		if (i % SIZE == 0) {
			char path[] = { '/', (char)('a' + i / SIZE), '\0' };

			map(fixture, 10, LIBRARY, path);
		}
		sample(fixture, 10, 10, LIBRARY + i % SIZE);
	}
	pass_intervals(fixture, 1);
	uint64_t serial = names_serial(fixture->done->names);

	pass_intervals(fixture, 1);
	assert_int_not_equal(names_serial(fixture->done->names), serial);
}

static void a_pid_selects_its_descendants_old_and_new(void **state)
{
	struct resolver_fixture *fixture = *state;

	vec_push(&fixture->target.pids, 10);
	add_process(fixture, 9, 12, "grandchild");
	add_process(fixture, 12, 10, "child");
	add_process(fixture, 13, 1, "unrelated");
	with_shell(state);
	remove_process(fixture, 12);
	fork_process(fixture, 9, 20);
	fork_process(fixture, 13, 21);
	exit_thread(fixture, 10, 10);
	fork_process(fixture, 13, 10);
	for (uint32_t pid = 9; pid <= 21; pid++)
		sample(fixture, pid, pid, CODE);
	sample_kernel(fixture, UINT32_MAX, UINT32_MAX, 0);
	assert_cells(fixture, "9 grandchild/grandchild grandchild, 12 child/child child, "
			      "20 grandchild/grandchild grandchild");
}

static void a_child_whose_fork_was_lost_is_selected(void **state)
{
	struct resolver_fixture *fixture = *state;

	vec_push(&fixture->target.pids, 10);
	with_shell(state);
	add_process(fixture, 20, 10, "child");
	send_mark(fixture, RECORD_RESCAN);
	sample(fixture, 20, 20, CODE);
	assert_cells(fixture, "20 child/child child");
}

static void a_command_counts_from_its_exec(void **state)
{
	struct resolver_fixture *fixture = *state;

	vec_push(&fixture->target.pids, 10);
	fixture->target.command = 10;
	with_shell(state);
	sample(fixture, 10, 10, CODE);
	exec(fixture, 10, "make");
	sample(fixture, 10, 10, CODE);
	assert_cells(fixture, "10 make/make make");
}

static void a_user_is_followed_through_setuid(void **state)
{
	struct resolver_fixture *fixture = *state;

	fixture->target = (struct target){ .by_user = true, .uid = 4242 };
	with_shell(state);
	sample(fixture, 10, 10, CODE);
	fork_process(fixture, 10, 20);
	add_process(fixture, 20, 10, "sh");
	sample(fixture, 20, 20, CODE);
	set_user(fixture, 20, 4242);
	exec(fixture, 20, "job");
	fork_process(fixture, 20, 21);
	sample(fixture, 21, 21, CODE);
	assert_cells(fixture, "21 job/job job");
	set_user(fixture, 10, 4242);
	set_user(fixture, 20, 0);
	sample(fixture, 10, 10, CODE);
	sample(fixture, 20, 20, CODE);
	assert_cells(fixture, "10 sh/sh sh");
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
	struct resolver_fixture *fixture = *state;

	fixture->target.cgroup = (char *)"/web/";
	start(fixture);
	for (uint32_t i = 0; i < ARRAY_SIZE(files); i++) {
		add_process(fixture, 10 + i, 1, "a");
		write_proc(fixture, 10 + i, "cgroup", "%s", files[i]);
		sample(fixture, 10 + i, 10 + i, CODE);
	}
	assert_cells(fixture, "10 a/a a @/web, 11 a/a a @/web/a:b, 12 a/a a @/web/x");

	write_proc(fixture, 10, "cgroup", "0::/\n");
	write_proc(fixture, 13, "cgroup", "0::/web\n");
	/* An exiting task seems to have moved to the root. */
	write_proc(fixture, 12, "cgroup", "3:pids:/\n0::/other\n");
	write_proc(fixture, 12, "stat", "12 (a) Z 1 0 0 0 0 4\n");
	for (uint32_t pid = 10; pid <= 13; pid++)
		sample(fixture, pid, pid, CODE);
	assert_cells(fixture, "11 a/a a @/web/a:b, 12 a/a a @/web/x, 13 a/a a @/web");
}

static void every_task_is_labelled_with_its_most_telling_cgroup(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	write_proc(fixture, 10, "cgroup",
		   "4:memory:/m\n2:cpu,cpuacct:/docker/1f\n1:pids:/\n0::/\n");
	fork_process(fixture, 10, 20);
	sample(fixture, 20, 20, CODE);
	assert_cells(fixture, "20 sh/sh sh @/docker/1f");
	write_proc(fixture, 10, "cgroup", "2:cpu,cpuacct:/docker/1f\n0::/moved\n");
	pass_intervals(fixture, 5);
	sample(fixture, 10, 10, CODE);
	assert_cells(fixture, "10 sh/sh sh @/moved");
}

static void mappings_agree_with_a_table_of_pages(void **state)
{
	enum { PAGES = 64, PAGE = 4096 };
	struct resolver_fixture *fixture = *state;
	struct rng rng = { 1 };
	struct address_space *space = NULL;
	uint64_t offsets[PAGES] = { 0 };

	for (uint64_t round = 1; round <= 500; round++) {
		uint64_t first = rng_below(&rng, PAGES);
		uint64_t count = 1 + rng_below(&rng, (uint32_t)(PAGES - first + 3) / 4);
		AUTO_FREE struct record_map *record = make_map(first * PAGE, count * PAGE, "/a");
		struct address_space *before = address_space_ref(space);

		record->file_offset = round << 20;
		address_space_map(&space, fixture->binaries, record);
		for (uint64_t page = 0; page < PAGES; page++) {
			const struct mapping *old = address_space_find(before, page * PAGE);
			const struct mapping *now = address_space_find(space, page * PAGE);

			assert_int_equal(old ? page * PAGE - old->bias : 0, offsets[page]);
			if (page >= first && page < first + count)
				offsets[page] = record->file_offset + (page - first) * PAGE;
			assert_int_equal(now ? page * PAGE - now->bias : 0, offsets[page]);
		}
		address_space_unref(before);
	}
	address_space_unref(space);
}

static void sixty_thousand_mappings_each_name_their_samples(void **state)
{
	enum { COUNT = 60000, PAGE = 4096, BASE = 0x10000000 };
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE struct record_map *record = make_map(0, PAGE * 2, "/lib/many.so");

	/* Downwards, as the kernel places them. Each covers half of the one before. */
	record->pid = record->tid = 10;
	for (uint64_t i = COUNT; i-- > 0;) {
		record->start = BASE + i * PAGE;
		record->file_offset = i << 16;
		resolver_take(fixture->resolver, &record->head);
	}
	fork_process(fixture, 10, 20);
	map(fixture, 20, LIBRARY, "/lib/own.so");
	for (uint64_t i = 0; i < COUNT; i++)
		sample(fixture, 20, 20, BASE + (i + 1) * PAGE + 8);
	pass_intervals(fixture, 1);
	const struct interval *done = fixture->done;

	assert_int_equal(done->cell_count, COUNT);
	for (uint64_t i = 0; i < COUNT; i++)
		assert_int_equal(names_location(done->names, done->cells[i].location)->offset,
				 (i << 16) + PAGE + 8);
}

static uint64_t made_up_time(struct task_source *source)
{
	(void)source;
	return READ_NS;
}

static bool made_up_name(struct task_source *source, struct task_id task, char name[TASK_NAME_SIZE])
{
	(void)source;
	return snprintf(name, TASK_NAME_SIZE, "p%u", task.tid) > 0;
}

static bool made_up_cgroup(struct task_source *source, struct task_id task, const char *wanted,
			   char **path)
{
	(void)source, (void)task, (void)wanted;
	free(*path);
	*path = str_dup("/far");
	return true;
}

static void made_up_maps(struct task_source *source, struct task_id task, map_visitor *visit,
			 void *context)
{
	(void)source, (void)task;
	visit(context, &(struct record_map){ .start = CODE, .length = SIZE }, "/bin/far");
}

/* A machine on which every pid is a process. */
static struct resolver_fixture *with_made_up_source(void **state)
{
	static const struct task_source_ops ops = { .now_ns = made_up_time,
						    .read_name = made_up_name,
						    .update_cgroup = made_up_cgroup,
						    .each_map = made_up_maps };
	static struct task_source source = { &ops };
	struct resolver_fixture *fixture = *state;

	fixture->source = &source;
	return with_shell(state);
}

static void another_task_source_takes_the_place_of_proc(void **state)
{
	struct resolver_fixture *fixture = with_made_up_source(state);

	sample(fixture, 10, 11, CODE);
	assert_cells(fixture, "11 p10/p11 far @/far");
}

static void of_many_stale_reads_each_undoes_its_own_samples(void **state)
{
	enum { COUNT = 20000, FIRST = 100 };
	struct resolver_fixture *fixture = with_made_up_source(state);

	for (uint32_t pid = FIRST; pid < FIRST + COUNT; pid++)
		sample(fixture, pid, pid, CODE);
	for (uint32_t pid = FIRST; pid < FIRST + COUNT; pid++) {
		fixture->record_ns = pid % 2 ? BEFORE_READ_NS : AFTER_READ_NS;
		exec(fixture, pid, "new");
		sample(fixture, pid, pid, CODE);
	}
	pass_intervals(fixture, 1);
	const struct interval *done = fixture->done;
	/* By process: its cell from before the exec, and the one from after. */
	AUTO_FREE bool(*seen)[2] = mem_new(COUNT, sizeof *seen);

	assert_int_equal(done->cell_count, 2 * COUNT);
	for (uint32_t i = 0; i < 2 * COUNT; i++) {
		const struct cell *cell = &done->cells[i];
		const struct task *task = names_task(done->names, cell->task);
		bool after = strcmp(names_string(done->names, task->process), "new") == 0;
		bool undone = !after && task->pid % 2;

		assert_in_range(task->pid, FIRST, FIRST + COUNT - 1);
		assert_false(seen[task->pid - FIRST][after]);
		seen[task->pid - FIRST][after] = true;
		assert_string_equal(describe_code(done->names, cell->location), undone  ? "?"
										: after ? "new"
											: "far");
		assert_int_equal(!task->process, undone);
	}
}

static void samples_after_a_stale_read_keep_the_same_name(void **state)
{
	struct resolver_fixture *fixture = with_made_up_source(state);

	fixture->record_ns = BEFORE_READ_NS;
	sample(fixture, 10, 11, CODE);
	sample(fixture, 10, 12, CODE);
	send_comm(fixture, 10, 11, "p11", false);
	sample(fixture, 10, 11, CODE);
	sample(fixture, 10, 12, CODE);
	assert_cells(fixture, "11 p10/? far @/far, 12 p10/p12 far @/far *2, 11 p10/p11 far @/far");
}

static void cells_differ_by_detail_and_add_up_their_weights(void **state)
{
	struct resolver_fixture *fixture = *state;
	struct interval *interval = fixture->open = interval_new(fixture->plan, 1);
	AUTO(cell_table_deinit) struct cell_table table;

	cell_table_init(&table);
	for (uint32_t i = 0; i < 3; i++)
		cell_table_add(&table,
			       &(struct cell){ .detail = i % 2,
					       .samples = 1,
					       .weight = NS_PER_S << (2 * i) },
			       0);
	cell_table_finish(&table, interval, NULL);
	assert_int_equal(interval->cell_count, 2);
	assert_int_equal(interval->cells[0].samples, 2);
	assert_int_equal(interval->cells[0].weight, 17 * NS_PER_S);
	assert_int_equal(interval->cells[1].detail, 1);
	assert_int_equal(interval->cells[1].weight, 4 * NS_PER_S);
}

/* A fixture with stacks, in whose kernel `inner` and `outer` begin at the addresses below. */
#define INNER KERNEL_ADDRESS
#define OUTER (KERNEL_ADDRESS + SIZE)

static struct resolver_fixture *with_kernel_functions(void **state)
{
	struct resolver_fixture *fixture = *state;

	binary_cache_free(fixture->binaries);
	scratch_write(
		fixture->proc, "kallsyms",
		"ffffffff81000000 T inner\nffffffff81010000 T outer\nffffffff81020000 T _etext\n");
	fixture->binaries = binary_cache_new(&(struct binary_cache_options){ &fixture->kernel });
	fixture->plan->stacks = STACKS_FP;
	return with_shell(state);
}

/* A sample in `inner`, whose `depth - 1` callers all return to one address. */
static void sample_chain(struct resolver_fixture *fixture, uint16_t depth, uint64_t returns_to,
			 uint64_t user_ip)
{
	AUTO_FREE struct record_sample *record =
		mem_new(1, sizeof *record + depth * sizeof(uint64_t));

	*record = (struct record_sample){ .pid = 10,
					  .tid = 10,
					  .ip = INNER,
					  .user_ip = user_ip,
					  .flags = SAMPLE_KERNEL,
					  .kernel_frames = depth };
	for (uint16_t i = 0; i < depth; i++)
		record->data[i] = i ? returns_to : INNER;
	send_sample(fixture, record);
}

/* Innermost first, as `FUNCTION<SITE_FUNCTION+OFFSET`. */
static const char *describe_stack(struct resolver_fixture *fixture, size_t cell)
{
	const struct names *names = fixture->done->names;

	strbuf_truncate(&fixture->text, 0);
	for (uint32_t id = fixture->done->cells[cell].stack; id;) {
		const struct stack *stack = names_stack(names, id);

		strbuf_format(&fixture->text, "%s",
			      names_string(names, names_function(names, stack->function)->name));
		if (stack->call_site)
			strbuf_format(
				&fixture->text, "<%s+%u",
				names_string(names, function_at(names, stack->call_site)->name),
				(unsigned)names_location(names, stack->call_site)->offset);
		id = stack->caller;
		strbuf_format(&fixture->text, "%s", id ? " " : "");
	}
	return strbuf_text(&fixture->text);
}

static void kernel_frames_and_the_entry_into_the_kernel_have_call_sites(void **state)
{
	struct resolver_fixture *fixture = with_kernel_functions(state);

	sample_chain(fixture, 2, OUTER + 10, CODE + 40);
	sample_chain(fixture, 2, OUTER + 20, CODE + 40);
	pass_intervals(fixture, 1);
	assert_int_equal(fixture->done->cell_count, 2);
	assert_string_equal(describe_stack(fixture, 0),
			    "inner<outer+9 outer<[sh]+40 [sh] [cut off]");
	assert_string_equal(describe_stack(fixture, 1),
			    "inner<outer+19 outer<[sh]+40 [sh] [cut off]");
}

static void a_stack_past_the_limit_keeps_its_innermost_frames_and_is_marked(void **state)
{
	enum { LIMIT = NAMES_MAX_STACK_DEPTH };
	static const struct {
		uint16_t kernel_frames;
		uint64_t user_ip;
		const char *root;
	} cases[] = { { LIMIT, 0, "outer" },
		      { LIMIT + 1, 0, "[cut off]" },
		      { 3 * LIMIT, 0, "[cut off]" },
		      { LIMIT, CODE, "[cut off]" },
		      { LIMIT - 1, CODE, "[cut off]" } };
	struct resolver_fixture *fixture = with_kernel_functions(state);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		size_t depth = 0;
		uint32_t root = 0;

		sample_chain(fixture, cases[i].kernel_frames, OUTER + 10, cases[i].user_ip);
		pass_intervals(fixture, 1);
		const struct names *names = fixture->done->names;

		for (uint32_t id = fixture->done->cells->stack; id;
		     id = names_stack(names, id)->caller) {
			root = names_stack(names, id)->function;
			depth++;
		}
		assert_int_equal(depth, LIMIT);
		assert_string_equal(names_string(names, names_function(names, root)->name),
				    cases[i].root);
		assert_contains(describe_stack(fixture, 0), "inner<outer+9 outer<outer+9");
	}
}

/* Process 10 is number 7 in its own namespace. */
#define PERF_MAP "10/root/tmp/perf-7.map"

static void append_to_map(struct resolver_fixture *fixture, const char *text)
{
	AUTO_FREE char *path = str_format("%s/" PERF_MAP, fixture->proc);
	AUTO_FCLOSE FILE *file = fopen(path, "a");

	assert_non_null(file);
	fputs(text, file);
}

/* Lets the time pass after which the file is checked again. */
static void expect_jit_name(struct resolver_fixture *fixture, uint64_t address, const char *name)
{
	AUTO_FREE char *expected = str_format("10 sh/sh %s", name);

	fixture->now_ns += NS_PER_S;
	sample(fixture, 10, 10, address);
	assert_cells(fixture, expected);
}

/* Samples JIT code that must have no name, and gives the reason. */
static const char *jit_advice(struct resolver_fixture *fixture)
{
	sample(fixture, 10, 10, JIT);
	assert_cells(fixture, "10 sh/sh [jit]");
	const struct names *names = fixture->done->names;
	uint32_t module = function_at(names, fixture->done->cells->location)->module;

	return names_string(names, names_module(names, module)->advice);
}

static void a_perf_map_may_appear_grow_and_be_rewritten(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);

	assert_contains(jit_advice(fixture),
			"NODE_OPTIONS=\"--perf-basic-prof --interpreted-frames-native-stack\"");
	scratch_write(fixture->proc, PERF_MAP, "900000 100 old one\n900200 10 unfini");
	expect_jit_name(fixture, JIT + 0x40, "old one");
	expect_jit_name(fixture, JIT + 0x100, "[jit]");
	expect_jit_name(fixture, JIT + 0x200, "[jit]");
	append_to_map(fixture, "shed\n900040 10 reused\n");
	expect_jit_name(fixture, JIT + 0x40, "reused");
	expect_jit_name(fixture, JIT + 0x50, "old one");
	expect_jit_name(fixture, JIT + 0x200, "unfinished");
	scratch_write(fixture->proc, PERF_MAP,
		      "0x0000000000900040 0x0000000000000010 void Longer.than(what went before)\n");
	expect_jit_name(fixture, JIT + 0x40, "void Longer.than(what went before)");
	expect_jit_name(fixture, JIT + 0x200, "[jit]");
}

static void a_bad_line_in_a_perf_map_costs_only_itself(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE char *text = str_format(
		"\xef\xbb\xbf"
		"900000 10 first\r\n\n  9000A0\t10   spaced  \r\nnonsense\n900000 0 empty\n"
		"900000 ffffffffffffffff wraps\n-1 -1 negative\n900000 10\n"
		"900100 10 long%*s900000 10 inside\n900020 10 last\n",
		200000, "");

	scratch_write(fixture->proc, PERF_MAP, text);
	expect_jit_name(fixture, JIT, "first");
	expect_jit_name(fixture, JIT + 0xa0, "spaced");
	expect_jit_name(fixture, JIT + 0x100, "long");
	expect_jit_name(fixture, JIT + 0x20, "last");
}

/* Makes a sound map for the caller to spoil, and returns its path. */
static char *write_sound_map(struct resolver_fixture *fixture)
{
	scratch_write(fixture->proc, PERF_MAP, "900000 1000 secret\n");
	return str_format("%s/" PERF_MAP, fixture->proc);
}

static void a_perf_map_is_never_reached_through_a_symlink(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE char *path = write_sound_map(fixture);
	AUTO_FREE char *real = str_format("%s.real", path);

	assert_true(rename(path, real) == 0 && symlink(real, path) == 0);
	assert_contains(jit_advice(fixture), "it is a link");
}

static void a_perf_map_that_is_a_fifo_is_not_opened(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE char *path = write_sound_map(fixture);

	assert_true(unlink(path) == 0 && mkfifo(path, 0600) == 0);
	assert_contains(jit_advice(fixture), "not a regular file");
}

static void another_users_perf_map_is_ignored(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE char *path = write_sound_map(fixture);

	set_user(fixture, 10, 4242);
	assert_true(getuid() != 0 || chown(path, 4343, 4343) == 0);
	assert_contains(jit_advice(fixture), "neither the process's owner nor root");
}

static void roots_private_file_is_no_perf_map_for_a_user(void **state)
{
	if (getuid() != 0)
		skip_because("needs root");
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE char *path = write_sound_map(fixture);

	set_user(fixture, 10, 4242);
	assert_int_equal(chmod(path, 0600), 0);
	assert_contains(jit_advice(fixture), "may not read it");
	assert_int_equal(chmod(path, 0644), 0);
	expect_jit_name(fixture, JIT, "secret");
}

static void the_perf_map_of_an_earlier_process_is_ignored(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE char *path = write_sound_map(fixture);
	const struct timespec long_ago[2] = { { 1000 }, { 1000 } };

	assert_int_equal(utimensat(AT_FDCWD, path, long_ago, 0), 0);
	assert_contains(jit_advice(fixture), "older than the process");
}

static void a_perf_map_past_the_limit_is_refused(void **state)
{
	struct resolver_fixture *fixture = with_shell(state);
	AUTO_FREE char *path = write_sound_map(fixture);

	assert_int_equal(truncate(path, 257 << 20), 0);
	assert_contains(jit_advice(fixture), "over the limit of 256 MiB");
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
		TEST(names_read_after_an_exec_are_undone),
		TEST(names_read_after_a_rename_or_a_mapping_are_undone),
		TEST(after_a_loss_tasks_are_read_afresh),
		TEST(losses_cost_a_task_that_is_gone_neither_names_nor_mappings),
		TEST(a_lost_exec_leaves_nothing_of_the_old_program),
		TEST(an_address_that_is_not_random_does_not_rule_out_a_lost_exec),
		TEST(after_a_loss_a_place_where_libraries_took_turns_is_unknown),
		TEST(after_a_loss_what_proc_shows_counts_before_what_was_known),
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
		TEST(sixty_thousand_mappings_each_name_their_samples),
		TEST(another_task_source_takes_the_place_of_proc),
		TEST(of_many_stale_reads_each_undoes_its_own_samples),
		TEST(samples_after_a_stale_read_keep_the_same_name),
		TEST(cells_differ_by_detail_and_add_up_their_weights),
		TEST(kernel_frames_and_the_entry_into_the_kernel_have_call_sites),
		TEST(a_stack_past_the_limit_keeps_its_innermost_frames_and_is_marked),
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
