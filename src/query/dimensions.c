#include "dimensions.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "container.h"
#include "frame.h"
#include "samptop/base/text.h"
#include "samptop/model/disassembly.h"

static const char *read_thread(struct dimension_input *in)
{
	return names_string(in->names, names_task(in->names, in->id)->thread);
}

static const char *read_process(struct dimension_input *in)
{
	return names_string(in->names, names_task(in->names, in->id)->process);
}

/* 0 is the idle task, which only an imported run has. */
static uint32_t known_id(const struct dimension_input *in, uint32_t id)
{
	return id || (in->id && in->run->imported) ? id : NUMBER_UNKNOWN;
}

static uint32_t read_tid(struct dimension_input *in)
{
	return known_id(in, names_task(in->names, in->id)->tid);
}

static uint32_t read_pid(struct dimension_input *in)
{
	return known_id(in, names_task(in->names, in->id)->pid);
}

static const char *read_user(struct dimension_input *in)
{
	return names_string(in->names, names_task(in->names, in->id)->user);
}

static const char *read_command(struct dimension_input *in)
{
	return names_string(in->names, names_task(in->names, in->id)->command);
}

static const char *read_host(struct dimension_input *in)
{
	return in->run->host;
}

static const char *read_cgroup(struct dimension_input *in)
{
	return names_string(in->names, names_task(in->names, in->id)->cgroup);
}

static const char *read_container(struct dimension_input *in)
{
	return in->made = container_name(read_cgroup(in));
}

static struct source_line look_up_line(struct dimension_input *in)
{
	struct source_line line = frame_line(in->names, in->id);

	in->lines_pending |= line.state == LINE_NOT_ASKED;
	return line;
}

static const char *read_file(struct dimension_input *in)
{
	return look_up_line(in).file;
}

static uint32_t read_line(struct dimension_input *in)
{
	uint32_t line = look_up_line(in).line;

	/* Line 0 is DWARF's word for code that belongs to no line. */
	return line ? line : NUMBER_UNKNOWN;
}

static const char *read_function(struct dimension_input *in)
{
	const char *name = names_string(in->names, names_function(in->names, in->id)->name);

	in->made = in->query->merge_clones ? function_name_of_original(name) : NULL;
	return in->made ? in->made : name;
}

static const char *read_user_function(struct dimension_input *in)
{
	return names_string(in->names, names_function(in->names, in->user_function)->name);
}

static const char *read_address(struct dimension_input *in)
{
	if (!location_has_address(in->names, in->id))
		return NULL;
	return in->made = str_format("0x%" PRIx64, names_location(in->names, in->id)->offset);
}

static const char *read_instruction(struct dimension_input *in)
{
	struct disassembler *disassembler = in->query->disassembler;

	return in->made = disassembler ? disassembler->instruction(
						 disassembler, (struct names *)in->names, in->id)
				       : NULL;
}

static const char *read_inlined(struct dimension_input *in)
{
	return names_inlined_name(in->names, in->id);
}

static const char *read_module(struct dimension_input *in)
{
	return names_string(in->names, names_module(in->names, in->id)->name);
}

static uint32_t read_cpu(struct dimension_input *in)
{
	return in->run->cpus_unknown || in->cell->cpu == CPU_NONE ? NUMBER_UNKNOWN : in->cell->cpu;
}

static const struct detail *detail_of(const struct dimension_input *in)
{
	return names_detail(in->names, in->id);
}

static const char *read_reason(struct dimension_input *in)
{
	return names_string(in->names, detail_of(in)->reason);
}

static const char *read_holder(struct dimension_input *in)
{
	return names_string(in->names, names_task(in->names, detail_of(in)->holder)->thread);
}

static const char *read_deadlock(struct dimension_input *in)
{
	return detail_of(in)->flags & DETAIL_DEADLOCK ? "yes" : "no";
}

static const char *read_idle(struct dimension_input *in)
{
	return idle_threads_have(in->idle, in->host, names_task(in->names, in->id)->tid) ? "yes"
											 : "no";
}

static const char *read_holder_state(struct dimension_input *in)
{
	return names_string(in->names, detail_of(in)->holder_state);
}

static const char *read_holder_function(struct dimension_input *in)
{
	return names_string(in->names,
			    names_function(in->names, detail_of(in)->holder_function)->name);
}

static const char *read_syscall(struct dimension_input *in)
{
	return names_string(in->names, detail_of(in)->call);
}

static const char *read_via(struct dimension_input *in)
{
	return names_string(in->names, names_function(in->names, detail_of(in)->via)->name);
}

static const char *read_socket(struct dimension_input *in)
{
	uint32_t flags = detail_of(in)->flags;

	if (flags & DETAIL_LISTENING)
		return "listening";
	if (flags & DETAIL_ACCEPTED)
		return "accepted";
	return flags & DETAIL_OPENED ? "opened" : NULL;
}

static bool is_same_address(const char *wanted, const char *address)
{
	char *end;

	return *address && strtoull(wanted, &end, 16) == strtoull(address, NULL, 16) && !*end;
}

struct value dimension_rank(int dimension, struct value value)
{
	return dimension == DIM_ADDRESS && value.text
		       ? value_of(-(double)strtoull(value.text, NULL, 16))
		       : value;
}

static bool path_ends_in(const char *wanted, const char *path)
{
	size_t length = strlen(path), tail = strlen(wanted);

	return tail < length && path[length - tail - 1] == '/' && text_ends_with(path, wanted);
}

/* In the order of the default layout. A new one goes last, since the order also decides how ties
 * between rows are broken. */
const struct dimension dimensions[] = {
	[DIM_THREAD] = { "Thread", "The thread's name", FROM_TASK, BY_THREAD | BY_THREAD_NAME,
			 "-threads", .text = read_thread, .names_program = true },
	[DIM_PROCESS] = { "Process", "The main thread's name when the sample was taken", FROM_TASK,
			  BY_PROGRAM | BY_PROCESS | BY_THREAD, "-processes", .text = read_process,
			  .names_program = true },
	[DIM_TID] = { "TID", "The thread's id", FROM_TASK, BY_THREAD, "-threads",
		      .number = read_tid, .is_id = true },
	[DIM_PID] = { "PID", "The process's id", FROM_TASK, BY_PROCESS | BY_THREAD, "-processes",
		      .number = read_pid, .is_id = true },
	[DIM_CGROUP] = { "Cgroup", "The cgroup's path", FROM_TASK, BY_CGROUP, "-cgroups",
			 .text = read_cgroup },
	[DIM_CONTAINER] = { "Container", "The container, where the cgroup's path holds one",
			    FROM_TASK, BY_CGROUP, "-cgroups", .text = read_container,
			    .derived = true },
	[DIM_FILE] = { "File", "The source file of the innermost inlined location", FROM_LINE,
		       BY_LINE, "-lines", .text = read_file, .stands_for = path_ends_in },
	[DIM_LINE] = { "Line", "The line in that file", FROM_LINE, BY_LINE, "-lines",
		       .number = read_line },
	[DIM_FUNCTION] = { "Function", "The symbol that contains the address", FROM_FUNCTION,
			   BY_FUNCTION | BY_LINE | BY_INLINED, "-functions", .text = read_function,
			   .stands_for = function_is_named },
	[DIM_MODULE] = { "Module", "The base name of the program or library", FROM_MODULE,
			 BY_MODULE | BY_FUNCTION | BY_LINE | BY_INLINED, "-modules",
			 .text = read_module, .names_program = true },
	[DIM_CPU] = { "CPU", "The CPU's number", FROM_CELL, BY_CPU, "-cpu", .number = read_cpu },
	[DIM_REASON] = { "Reason", "Why a thread waited: lock, disk, run-queue and so on",
			 FROM_DETAIL, BY_REASON, "--waits", .text = read_reason },
	[DIM_HOLDER] = { "Holder", "The thread that held the lock, where that is known",
			 FROM_DETAIL, .text = read_holder, .names_program = true },
	[DIM_DEADLOCK] = { "Deadlock", "yes, if the holders wait for each other in a cycle",
			   FROM_DETAIL, .text = read_deadlock },
	[DIM_IDLE] = { "Idle", "yes, if the thread never ran, nor waited for a lock or disk",
		       FROM_TASK, .text = read_idle },
	[DIM_INLINED] = { "Inlined", "The innermost function that was inlined there", FROM_INLINED,
			  BY_INLINED, "--inline", .text = read_inlined,
			  .stands_for = function_is_named },
	[DIM_ADDRESS] = { "Address", "An instruction's, as the file's own symbols count it",
			  FROM_LOCATION, BY_INSTRUCTION, "-asm", .text = read_address,
			  .stands_for = is_same_address },
	[DIM_INSTRUCTION] = { "Instruction", "The instruction at that address", FROM_LOCATION,
			      BY_INSTRUCTION, "-asm", .text = read_instruction, .derived = true },
	[DIM_USER_FUNCTION] = { "UserFunction", "The function that ran, or that entered the kernel",
				FROM_CELL, .text = read_user_function,
				.stands_for = function_is_named },
	[DIM_USER] = { "User", "The process's user; in a result, under --save commands", FROM_TASK,
		       .text = read_user, .derived = true },
	[DIM_COMMAND] = { "Command", "Its command line; in a result, under --save commands",
			  FROM_TASK, .text = read_command, .derived = true },
	[DIM_HOST] = { "Host", "The name of the machine", FROM_RUN, BY_HOST, "-hosts",
		       .text = read_host },
	{ "HolderState", "running, or the reason for which the holder waited", FROM_DETAIL,
	  .text = read_holder_state },
	{ "HolderFunction", "Where the holder waited, or mostly ran", FROM_DETAIL,
	  .text = read_holder_function, .stands_for = function_is_named },
	{ "Syscall", "The system call in which a thread waited", FROM_DETAIL,
	  .text = read_syscall },
	{ "Via", "The function that shows the kind of wait, such as pthread_mutex_lock",
	  FROM_DETAIL, .text = read_via, .stands_for = function_is_named },
	{ "Socket", "listening, accepted, or opened by the process itself", FROM_DETAIL,
	  .text = read_socket },
};

const unsigned dimension_count = ARRAY_SIZE(dimensions);
_Static_assert(ARRAY_SIZE(dimensions) <= MAX_DIMENSIONS, "a mask has a bit for each dimension");

int dimension_find(const char *name)
{
	for (unsigned i = 0; i < dimension_count; i++)
		if (strcasecmp(name, dimensions[i].name) == 0)
			return (int)i;
	return -1;
}

unsigned dimensions_of_query(const struct query *query)
{
	unsigned mask = 0;

	for (unsigned i = 0; i < dimension_count; i++) {
		const struct dimension *dimension = &dimensions[i];
		bool wanted = dimension->views
				      ? dimension->views & query->keys
				      : query->columns &&
						strlist_find(query->columns, dimension->name) >= 0;

		if (wanted && !(dimension->is_id && query->by_name))
			mask |= DIM_BIT(i);
	}
	return mask;
}

unsigned dimensions_with_host(unsigned mask, const struct timeline *timeline)
{
	unsigned local = DIM_BIT(DIM_PID) | DIM_BIT(DIM_TID) | DIM_BIT(DIM_CPU);

	return mask & local && timeline_has_several_hosts(timeline) ? mask | DIM_BIT(DIM_HOST)
								    : mask;
}

unsigned dimensions_from(enum dimension_source source)
{
	unsigned mask = 0;

	for (unsigned i = 0; i < dimension_count; i++)
		if (dimensions[i].source == source)
			mask |= DIM_BIT(i);
	return mask;
}

unsigned dimensions_of_waits(void)
{
	return dimensions_from(FROM_DETAIL) | DIM_BIT(DIM_IDLE);
}

unsigned dimensions_of_places(void)
{
	return dimensions_from(FROM_LOCATION) | dimensions_from(FROM_LINE) |
	       dimensions_from(FROM_INLINED);
}

unsigned dimensions_of_frames(void)
{
	return dimensions_from(FROM_MODULE) | dimensions_from(FROM_FUNCTION);
}
