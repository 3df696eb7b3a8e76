/* From 3.13 on, _PyRuntime begins with a table of offsets, whose own layout differs by version.
 * tests/e2e/python.py holds all of these numbers to the headers of each version. */
#include "layout.h"

#include <string.h>

enum { FIRST_MINOR = 11, FIRST_WITH_TABLE = 13, FINAL_RELEASE = 0xf };
enum { TABLE_VERSION = 8, TABLE_FREE_THREADED = 16, TABLE_BYTES = 768 };
enum { MAX_OFFSET = 1 << 20 };

/* With a table, these say where in it each offset is, except for those that take_table() skips. */
static const struct python_layout layouts[] = {
	{ 11,
	  { 40, 360 },
	  { 0, 16 },
	  { 8, 160, 56, 8, 16 },
	  { 32, 48, 56, 69, 68 },
	  { 112, 128, 136, 72, 0, 184 },
	  48,
	  72 },
	{ 12,
	  { 40 },
	  { 0, 72, 1040 },
	  { 8, 144, 56, 0, 8 },
	  { 0, 8, 56, 70 },
	  { 112, 128, 136, 68, 92, 192 },
	  40,
	  56 },
	{ 13,
	  { 40 },
	  { 64, 72, 120 },
	  { 168, 200, 0, 184 },
	  { 240, 232, 248, 264 },
	  { 280, 296, 304, 312, 92, 344 },
	  40,
	  56 },
	{ 14,
	  { 40 },
	  { 64, 72, 128 },
	  { 192, 224, 0, 208 },
	  { 264, 256, 272, 288 },
	  { 320, 336, 344, 352, 92, 384 },
	  40,
	  56 },
};

static bool take_table(struct python_layout *layout, const uint64_t *table)
{
	uint32_t *const offsets[] = {
		&layout->runtime.interpreters_head,
		&layout->interpreter.next,
		&layout->interpreter.threads_head,
		&layout->interpreter.gil,
		&layout->thread.next,
		&layout->thread.native_thread_id,
		&layout->thread.current_frame,
		&layout->frame.code,
		&layout->frame.previous,
		&layout->frame.instruction,
		&layout->frame.owner,
	};
	uint32_t *const in_code[] = { &layout->code.filename, &layout->code.qualname,
				      &layout->code.linetable, &layout->code.firstlineno };
	uint64_t header = table[layout->code.code_adaptive / 8];
	bool sound = header >= layout->code.version + 8 && header <= PY_MAX_HEADER;

	layout->code.code_adaptive = (uint32_t)header;
	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		sound &= table[*offsets[i] / 8] < MAX_OFFSET;
		*offsets[i] = (uint32_t)table[*offsets[i] / 8];
	}
	for (size_t i = 0; i < ARRAY_SIZE(in_code); i++) {
		sound &= table[*in_code[i] / 8] <= header - 8;
		*in_code[i] = (uint32_t)table[*in_code[i] / 8];
	}
	return sound;
}

bool python_layout_find(struct python_layout *layout, uint32_t version,
			const struct process_memory *memory, uint64_t runtime, struct error *err)
{
	uint32_t major = version >> 24, minor = version >> 16 & 0xff;
	uint64_t table[TABLE_BYTES / 8];

	if (!version)
		return error_set(err, "this Python is older than 3.11 or not a 64-bit build, so "
				      "samptop cannot read the names of its functions");
	if (major != 3 || minor - FIRST_MINOR >= ARRAY_SIZE(layouts) ||
	    (version >> 4 & 0xf) != FINAL_RELEASE)
		return error_set(err,
				 "Python %u.%u%s is unknown to samptop, which reads 3.11 to 3.14; "
				 "from 3.12 on, 'python -X perf' names its functions",
				 major, minor,
				 (version >> 4 & 0xf) == FINAL_RELEASE ? "" : " (a pre-release)");
	*layout = layouts[minor - FIRST_MINOR];
	if (minor < FIRST_WITH_TABLE)
		return true;
	memory_read(memory, runtime, table, sizeof table);
	if (table[TABLE_FREE_THREADED / 8])
		return error_set(err,
				 "the free-threaded build of Python 3.%u is unknown to samptop; "
				 "'python -X perf' names its functions",
				 minor);
	return (memcmp(table, "xdebugpy", 8) == 0 && table[TABLE_VERSION / 8] == version &&
		take_table(layout, table)) ||
	       error_set(err, "this build of Python 3.%u is unknown to samptop", minor);
}
