#include "fake_python.h"

#include <stdlib.h>
#include <string.h>

enum { MEMORY_BYTES = 16384, CODE_UNITS = 16 };

#define set_word(python, address, value) fake_memory_set((python)->memory, address, uint64_t, value)

static uint64_t find_symbol(const struct runtime_file *file, const char *name)
{
	const struct fake_python *python = (const struct fake_python *)file;
	const char *const names[] = { "Py_Version", "_PyRuntime", "PyCode_Type", "PyUnicode_Type",
				      "PyBytes_Type" };
	const uint64_t addresses[] = { python->version, python->runtime, python->code_type,
				       python->string_type, python->bytes_type };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0)
			return addresses[i];
	return 0;
}

static bool has_section(const struct runtime_file *file, const char *name)
{
	(void)file;
	return strcmp(name, ".PyRuntime") == 0;
}

static uint64_t add_object(struct fake_python *python, uint64_t type, uint64_t count, size_t bytes)
{
	uint64_t object = fake_memory_allocate(python->memory, bytes);

	set_word(python, object, 1);
	set_word(python, object + PY_OBJECT_TYPE, type);
	set_word(python, object + PY_OBJECT_SIZE, count);
	return object;
}

static uint64_t add_type(struct fake_python *python, const char *name)
{
	uint64_t type = add_object(python, 0, 0, 48);

	set_word(python, type + PY_TYPE_NAME,
		 fake_memory_add(python->memory, name, strlen(name) + 1));
	return type;
}

uint64_t fake_python_string(struct fake_python *python, const void *units, size_t length,
			    unsigned width)
{
	bool ascii = width == 1;

	for (size_t i = 0; ascii && i < length; i++)
		ascii = ((const uint8_t *)units)[i] < 0x80;
	uint32_t header = ascii ? python->layout.ascii_size : python->layout.unicode_size;
	uint64_t string = add_object(python, python->string_type, length, header + length * width);

	set_word(python, string + PY_STRING_STATE, width << 2 | 1 << 5 | (unsigned)ascii << 6);
	fake_memory_write(python->memory, string + header, units, length * width);
	return string;
}

/* Four units on its first line, four without a line, four ten lines on, and four on the second. */
static uint64_t add_code(struct fake_python *python, const char *name, const char *file, int line)
{
	static const uint8_t lines[] = {
		0x83, 0x01, 0xfb, 0xeb, 10 << 1, 0xf3, 9 << 1 | 1, 0, 1, 2
	};
	const struct python_layout *layout = &python->layout;
	uint64_t code = add_object(python, python->code_type, CODE_UNITS,
				   layout->code.code_adaptive + 2 * CODE_UNITS);
	uint64_t table =
		add_object(python, python->bytes_type, sizeof lines, PY_BYTES_DATA + sizeof lines);

	fake_memory_write(python->memory, table + PY_BYTES_DATA, lines, sizeof lines);
	set_word(python, code + layout->code.linetable, table);
	set_word(python, code + layout->code.qualname,
		 fake_python_string(python, name, strlen(name), 1));
	set_word(python, code + layout->code.filename,
		 fake_python_string(python, file, strlen(file), 1));
	fake_memory_set(python->memory, code + layout->code.firstlineno, int32_t, line);
	return code;
}

static uint64_t add_frame(struct fake_python *python, uint64_t previous, uint64_t code,
			  uint64_t unit)
{
	const struct python_layout *layout = &python->layout;
	uint64_t frame = fake_memory_allocate(python->memory, 96);

	set_word(python, frame + layout->frame.previous, previous);
	set_word(python, frame + layout->frame.code, code | (layout->minor == 14));
	set_word(python, frame + layout->frame.instruction,
		 code + layout->code.code_adaptive + 2 * unit);
	return frame;
}

/* Calls the interpreter's loop, and returns the frame that it runs first. */
static uint64_t enter(struct fake_python *python, uint64_t previous, uint64_t code, uint64_t unit)
{
	const struct python_layout *layout = &python->layout;

	if (layout->thread.cframe) {
		uint64_t cframe = fake_memory_allocate(python->memory, 24);
		uint64_t slot = python->thread + layout->thread.cframe;

		set_word(python, cframe + layout->thread.cframe_previous,
			 memory_value(&python->memory->memory, slot, uint64_t));
		set_word(python, slot, cframe);
	}
	if (!layout->frame.is_entry) {
		previous = add_frame(python, previous, 0, 0);
		fake_memory_set(python->memory, previous + layout->frame.owner, uint8_t, 3);
	}
	uint64_t frame = add_frame(python, previous, code, unit);

	if (layout->frame.is_entry)
		fake_memory_set(python->memory, frame + layout->frame.is_entry, bool, true);
	return frame;
}

/* Where in 3.14's table each offset is, and a value for it. */
static void add_table(struct fake_python *python, uint32_t version)
{
	static const uint16_t table[][2] = {
		{ 40, 800 },  { 64, 8 },    { 72, 16 },  { 128, 32 },  { 192, 8 },  { 224, 160 },
		{ 208, 72 },  { 264, 0 },   { 256, 8 },  { 272, 56 },  { 288, 74 }, { 320, 112 },
		{ 336, 128 }, { 344, 136 }, { 352, 68 }, { 384, 208 },
	};

	fake_memory_write(python->memory, python->runtime, "xdebugpy", 8);
	set_word(python, python->runtime + 8, version);
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		set_word(python, python->runtime + table[i][0], table[i][1]);
}

static void add_thread(struct fake_python *python)
{
	const struct python_layout *layout = &python->layout;
	uint64_t interpreter = fake_memory_allocate(python->memory, 1280);
	uint64_t other = fake_memory_allocate(python->memory, 176);

	python->thread = fake_memory_allocate(python->memory, 176);
	python->gil = layout->runtime.gil ? python->runtime + layout->runtime.gil
					  : interpreter + layout->interpreter.gil;
	set_word(python, python->runtime + layout->runtime.interpreters_head, interpreter);
	set_word(python, interpreter + layout->interpreter.threads_head, other);
	set_word(python, other + layout->thread.next, python->thread);
	set_word(python, other + layout->thread.native_thread_id, FAKE_PYTHON_TID + 1);
	set_word(python, python->thread + layout->thread.native_thread_id, FAKE_PYTHON_TID);
	set_word(python, python->gil + PY_GIL_HOLDER, python->thread);
	set_word(python, python->gil + PY_GIL_LOCKED, 1);
}

void fake_python_init(struct fake_python *python, unsigned minor)
{
	const struct python_layout *layout = &python->layout;
	uint32_t version = 0x030001f0 | minor << 16;
	uint64_t *frames = python->frames, *codes = python->codes;

	*python = (struct fake_python){ { "python3", true, has_section, find_symbol },
					fake_memory_new(MEMORY_BYTES) };
	python->version = fake_memory_add(python->memory, &version, sizeof version);
	python->runtime = fake_memory_allocate(python->memory, 832);
	if (minor == 14)
		add_table(python, version);
	if (!python_layout_find(&python->layout, version, &python->memory->memory, python->runtime,
				NULL))
		abort();
	python->code_type = add_type(python, "code");
	python->string_type = add_type(python, "str");
	python->bytes_type = add_type(python, "bytes");
	set_word(python, python->code_type + PY_TYPE_BASIC_SIZE, layout->code.code_adaptive);
	add_thread(python);
	codes[2] = add_code(python, "<module>", "/srv/shop.py", 30);
	codes[1] = add_code(python, "total", "/venv/lib/python3.9/site-packages/demo/sum.py", 20);
	codes[0] = add_code(python, "Shop.add", "/srv/shop.py", 2);
	frames[2] = enter(python, 0, codes[2], 3);
	frames[1] = add_frame(python, frames[2], codes[1], 12);
	frames[0] = enter(python, frames[1], codes[0], 8);
	uint64_t holder = python->thread;

	if (layout->thread.cframe)
		holder = memory_value(&python->memory->memory, holder + layout->thread.cframe,
				      uint64_t);
	set_word(python, holder + layout->thread.current_frame, frames[0]);
}

void fake_python_deinit(struct fake_python *python)
{
	free(python->memory);
}

struct runtime *fake_python_attach(const struct fake_python *python, struct error *err)
{
	return runtime_recognise(&python->file)
		->attach(&python->file, &python->memory->memory, err);
}

char *fake_python_read(struct runtime *runtime, uint32_t tid)
{
	struct script_stack stack = { 0 };
	struct strbuf text = { 0 };
	bool read = runtime->ops->read_thread(runtime, tid, &stack);
	AUTO_FREE struct script_stack *copy = read ? script_stack_copy(&stack) : NULL;

	vec_deinit(&stack);
	if (!copy)
		return str_dup("not read");
	vec_each (frame, copy) {
		if (frame > copy->items && frame->native_address != frame[-1].native_address)
			strbuf_add(&text, "| ");
		strbuf_format(&text, "%s:%s:%u ", frame->module, frame->function, frame->line);
	}
	return strbuf_take(&text);
}
