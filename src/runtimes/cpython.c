/* CPython: finds a thread's state, and follows its chain of frames. */
#include <string.h>
#include <sys/param.h>

#include "cpython/code.h"
#include "runtimes.h"
#include "samptop/base/text.h"

enum { MAX_THREAD_STATES = 16384, MAX_FRAMES = NAMES_MAX_STACK_DEPTH };
/* A thread that has never had a state is looked for ever less often, down to once in so many. */
enum { MAX_SKIPS = 32 };
/* From this owner on, a frame lies on the C stack and runs no code. */
enum { OWNED_BY_C = 3 };
enum { UNRELOCATED = 1 };
enum { PAGE_BYTES = 4096, PAGES = 4 };

/* Frames lie side by side, so that one read serves dozens. */
struct page_cache {
	uint64_t addresses[PAGES];
	unsigned next;
	bool failed;
	uint8_t bytes[PAGES][PAGE_BYTES];
};

struct known_thread {
	uint32_t tid;
	uint32_t misses, skips;
	uint64_t state;
};

struct cpython {
	struct runtime runtime;
	const struct process_memory *memory;
	uint64_t py_runtime;
	struct python_layout layout;
	struct python_codes codes;
	struct keyset threads;
	VEC(struct python_place) places;
	struct page_cache pages;
};

static void forget_pages(struct cpython *python)
{
	memset(python->pages.addresses, 0xff, sizeof python->pages.addresses);
	python->pages.failed = false;
}

/* The aligned word around an address, shifted so that the address's byte is its lowest. */
static uint64_t peek(struct cpython *python, uint64_t address)
{
	struct page_cache *pages = &python->pages;
	uint64_t page = address - address % PAGE_BYTES, word;
	unsigned slot = 0;

	while (slot < PAGES && pages->addresses[slot] != page)
		slot++;
	if (slot == PAGES) {
		slot = pages->next++ % PAGES;
		pages->addresses[slot] = page;
		pages->failed |= !memory_read(python->memory, page, pages->bytes[slot], PAGE_BYTES);
	}
	memcpy(&word, pages->bytes[slot] + address % PAGE_BYTES / 8 * 8, sizeof word);
	return word >> address % 8 * 8;
}

static uint32_t tid_of(struct cpython *python, uint64_t state)
{
	return (uint32_t)peek(python, state + python->layout.thread.native_thread_id);
}

static uint64_t current_frame(struct cpython *python, uint64_t state)
{
	const struct python_layout *layout = &python->layout;
	uint64_t holder =
		layout->thread.cframe ? peek(python, state + layout->thread.cframe) : state;

	return holder ? peek(python, holder + layout->thread.current_frame) : 0;
}

static uint64_t next_interpreter(struct cpython *python, uint64_t interpreter)
{
	return peek(python,
		    interpreter ? interpreter + python->layout.interpreter.next
				: python->py_runtime + python->layout.runtime.interpreters_head);
}

/* A thread has a state in each interpreter that it has entered. One with frames wins. */
static uint64_t search_state(struct cpython *python, uint32_t tid)
{
	const struct python_layout *layout = &python->layout;
	uint64_t idle = 0;
	unsigned steps = 0;

	for (uint64_t interpreter = 0;
	     ++steps < MAX_THREAD_STATES && (interpreter = next_interpreter(python, interpreter));)
		for (uint64_t state = peek(python, interpreter + layout->interpreter.threads_head);
		     state && ++steps < MAX_THREAD_STATES;
		     state = peek(python, state + layout->thread.next)) {
			if (tid_of(python, state) != tid)
				continue;
			if (current_frame(python, state))
				return state;
			idle = state;
		}
	return idle;
}

/* 0 if the thread has none. */
static uint64_t find_state(struct cpython *python, uint32_t tid)
{
	if (python->threads.count > MAX_THREAD_STATES)
		keyset_clear(&python->threads);
	uint32_t index = keyset_add(&python->threads, &tid, NULL);
	struct known_thread *thread = keyset_item(&python->threads, index);

	if (thread->state && tid_of(python, thread->state) == tid &&
	    current_frame(python, thread->state))
		return thread->state;
	forget_pages(python);
	if (thread->skips) {
		thread->skips--;
		return 0;
	}
	uint64_t state = search_state(python, tid);

	if (state)
		thread->state = state;
	else if (!thread->state)
		thread->skips = MIN(thread->misses, MAX_SKIPS);
	thread->misses++;
	return state;
}

/* Each call of the interpreter's loop keeps something on the C stack: in 3.11 a cframe, and later
 * an entry frame. That says which native frame runs the places from `*first` on. */
static void end_loop(struct cpython *python, size_t *first, uint64_t native_address)
{
	for (; *first < python->places.count; ++*first)
		python->places.items[*first].native_address = native_address;
}

static bool follow_frames(struct cpython *python, uint64_t state, bool *cut)
{
	const struct python_layout *layout = &python->layout;
	uint64_t cframe = layout->frame.is_entry ? peek(python, state + layout->thread.cframe) : 0;
	uint64_t frame = current_frame(python, state), landmark = 0;
	size_t first = 0;

	for (unsigned depth = 1; frame && depth <= MAX_FRAMES && !python->pages.failed; depth++) {
		uint8_t owner = (uint8_t)peek(python, frame + layout->frame.owner);

		/* A cycle comes back to the last frame whose depth was a power of two. */
		if (frame == landmark || frame % 8 || owner > OWNED_BY_C + 1)
			return false;
		if (!(depth & (depth - 1)))
			landmark = frame;
		if (owner >= OWNED_BY_C) {
			end_loop(python, &first, frame);
		} else {
			/* 3.14 keeps flags in a reference's lowest bits. */
			struct python_place place = {
				peek(python, frame + layout->frame.code) & ~UINT64_C(7),
				peek(python, frame + layout->frame.instruction)
			};

			vec_push(&python->places, place);
		}
		if (cframe && (uint8_t)peek(python, frame + layout->frame.is_entry)) {
			end_loop(python, &first, cframe);
			cframe = peek(python, cframe + layout->thread.cframe_previous);
		}
		frame = peek(python, frame + layout->frame.previous);
	}
	*cut = frame;
	/* A chain that ends anywhere but at an entry was caught while it changed. */
	return !python->pages.failed && (frame || first == python->places.count);
}

static bool read_thread(struct runtime *runtime, uint32_t tid, struct script_stack *stack)
{
	struct cpython *python = (struct cpython *)runtime;

	forget_pages(python);
	python->places.count = 0;
	uint64_t state = find_state(python, tid);
	uint64_t frame = state ? current_frame(python, state) : 0;

	if (!frame)
		return !python->pages.failed;
	uint64_t address = frame + python->layout.frame.instruction;
	uint64_t instruction = peek(python, address);

	/* The innermost frame must be where it was, or another CPU has taken the thread up. */
	return follow_frames(python, state, &stack->cut) &&
	       memory_value(python->memory, address, uint64_t) == instruction &&
	       python_codes_name(&python->codes, python->places.items, python->places.count, stack);
}

static bool is_in_gil(struct cpython *python, uint64_t gil, uint64_t address, uint32_t *holder)
{
	if (address - gil >= PY_GIL_SIZE)
		return false;
	uint64_t state = peek(python, gil + PY_GIL_HOLDER);

	*holder = (uint32_t)peek(python, gil + PY_GIL_LOCKED) == 1 ? tid_of(python, state) : 0;
	return true;
}

static bool find_lock(struct runtime *runtime, uint32_t tid, uint64_t address, uint32_t *holder)
{
	struct cpython *python = (struct cpython *)runtime;
	const struct python_layout *layout = &python->layout;
	uint64_t interpreter = 0;

	(void)tid;
	forget_pages(python);
	if (layout->runtime.gil)
		return is_in_gil(python, python->py_runtime + layout->runtime.gil, address, holder);
	for (unsigned steps = 0;
	     steps < MAX_FRAMES && (interpreter = next_interpreter(python, interpreter)); steps++)
		if (is_in_gil(python, interpreter + layout->interpreter.gil, address, holder))
			return true;
	return false;
}

/* Versions before 3.10 lack the section, and are recognised only to be called unknown. */
static bool recognise(const struct runtime_file *file)
{
	bool named = text_starts_with(file->name, file->is_program ? "python" : "libpython");

	return ((file->is_program || named) && file->has_section(file, ".PyRuntime")) ||
	       (named && file->find_symbol(file, "PyEval_EvalFrameEx"));
}

/* Its `name` is 0 if it has another, and UNRELOCATED if that points to nothing. */
static struct python_type find_type(const struct runtime_file *file,
				    const struct process_memory *memory, const char *symbol,
				    const char *name)
{
	struct python_type type = { file->find_symbol(file, symbol) };
	char found[8];

	type.name = memory_value(memory, type.address + PY_TYPE_NAME, uint64_t);
	if (!memory_read(memory, type.name, found, strlen(name) + 1))
		type.name = UNRELOCATED;
	else if (memcmp(found, name, strlen(name) + 1) != 0)
		type.name = 0;
	return type;
}

static struct runtime *attach(const struct runtime_file *file, const struct process_memory *memory,
			      struct error *err)
{
	AUTO_FREE struct cpython *python = mem_new(1, sizeof *python);
	struct python_codes *codes = &python->codes;
	uint64_t version_address = file->find_symbol(file, "Py_Version");
	uint32_t version = memory_value(memory, version_address, uint32_t);

	*codes = (struct python_codes){ memory, &python->layout,
					find_type(file, memory, "PyCode_Type", "code"),
					find_type(file, memory, "PyUnicode_Type", "str"),
					find_type(file, memory, "PyBytes_Type", "bytes") };
	/* The loader is still at work. */
	if (version_address &&
	    (!version || codes->code_type.name == UNRELOCATED ||
	     codes->string_type.name == UNRELOCATED || codes->bytes_type.name == UNRELOCATED))
		return NULL;
	python->runtime.ops = &cpython_ops;
	python->memory = memory;
	python->py_runtime = file->find_symbol(file, "_PyRuntime");
	if (!python_layout_find(&python->layout, version, memory, python->py_runtime, err))
		return NULL;
	/* Options such as --with-trace-refs move the members of every object. */
	if (!codes->code_type.name || !codes->string_type.name || !codes->bytes_type.name ||
	    memory_value(memory, codes->code_type.address + PY_TYPE_BASIC_SIZE, uint64_t) !=
		    python->layout.code.code_adaptive) {
		error_set(err, "this build of Python 3.%u is unknown to samptop",
			  python->layout.minor);
		return NULL;
	}
	python_codes_init(codes);
	keyset_init(&python->threads, sizeof(uint32_t), sizeof(struct known_thread));
	return &TAKE(python)->runtime;
}

static void detach(struct runtime *runtime)
{
	struct cpython *python = (struct cpython *)runtime;

	python_codes_deinit(&python->codes);
	keyset_deinit(&python->threads);
	vec_deinit(&python->places);
	free(python);
}

const struct runtime_ops cpython_ops = {
	.name = "Python",
	.recognise = recognise,
	.attach = attach,
	.detach = detach,
	.find_lock = find_lock,
	.lock = "the GIL",
	.read_thread = read_thread,
	.eval_loop = "_PyEval_EvalFrameDefault",
	.perf_map_stubs = "py::",
};
