/* Damages a small CPython's memory, and reads its thread between the changes. The input is a byte
 * for the version, and then changes of 8 bytes each. */
#include <stdlib.h>

#include "../support/fake_python.h"
#include "samptop/base/cursor.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_all(const struct fake_python *python, struct runtime **runtime)
{
	uint32_t holder;

	if (!*runtime && !(*runtime = fake_python_attach(python, NULL)))
		return;
	free(fake_python_read(*runtime, FAKE_PYTHON_TID));
	(*runtime)->ops->find_lock(*runtime, 0, python->gil, &holder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const unsigned minors[] = { 11, 12, 14 };
	struct cursor input = cursor_over(data, size < 2048 ? size : 2048);
	AUTO(fake_python_deinit) struct fake_python python;
	struct runtime *runtime = NULL;

	fake_python_init(&python, minors[cursor_next(&input, uint8_t) % ARRAY_SIZE(minors)]);
	while (input.at < input.end) {
		uint8_t kind = cursor_next(&input, uint8_t),
			shift = cursor_next(&input, uint8_t) % 64;
		uint64_t place = cursor_next(&input, uint16_t) % python.memory->used;
		uint64_t value = cursor_next(&input, uint32_t);
		/* A number of any size, or a pointer to an object. */
		uint64_t word = kind & 1
					? value << shift
					: FAKE_MEMORY_START + value % python.memory->used / 16 * 16;

		if (kind & 2)
			python.memory->bytes[place] = (uint8_t)value;
		else
			fake_memory_set(python.memory, FAKE_MEMORY_START + place / 8 * 8, uint64_t,
					word);
		if (kind & 4)
			read_all(&python, &runtime);
	}
	read_all(&python, &runtime);
	if (runtime)
		runtime->ops->detach(runtime);
	return 0;
}
