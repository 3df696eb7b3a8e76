/* Damages a small HotSpot's memory and its thread's registers, and walks the thread's stack between
 * the changes. The input is a byte for the version, and then changes of 12 bytes each. */
#include <stdlib.h>

#include "../support/fake_hotspot.h"
#include "samptop/base/cursor.h"

enum change { WRITE_BYTE, WRITE_WORD, WRITE_POINTER, SET_REGISTER, WALK, CHANGE_COUNT };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void walk(const struct fake_hotspot *vm, struct runtime **runtime, uint64_t stopped_ms)
{
	AUTO(strbuf_deinit) struct strbuf frames = { 0 };

	if (!*runtime)
		*runtime =
			runtime_recognise(&vm->file)->attach(&vm->file, &vm->memory->memory, NULL);
	if (!*runtime)
		return;
	fake_hotspot_walk(vm, *runtime, stopped_ms, &frames);
	(*runtime)->ops->find_lock(*runtime, 1, 0, &(uint32_t){ 0 });
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor input = cursor_over(data, size);
	AUTO(fake_hotspot_deinit) struct fake_hotspot vm;
	struct runtime *runtime = NULL;
	uint64_t time_ms = 1;

	fake_hotspot_init(&vm, 17 + cursor_next(&input, uint8_t) % 3U * 4);
	for (unsigned i = 0; i < 256 && input.at < input.end; i++) {
		enum change change = cursor_next(&input, uint16_t) % CHANGE_COUNT;
		uint16_t place = cursor_next(&input, uint16_t);
		uint64_t value = cursor_next(&input, uint64_t);
		uint64_t at = FAKE_MEMORY_START + place % vm.memory->used;
		uint64_t pointer = FAKE_MEMORY_START + value % vm.memory->used;

		if (change == WRITE_BYTE)
			fake_memory_set(vm.memory, at, uint8_t, value);
		else if (change == SET_REGISTER)
			registers_set(&vm.frame.registers, place % 17U, pointer);
		else if (change == WALK)
			walk(&vm, &runtime, time_ms += place);
		else
			fake_memory_set(vm.memory, at & ~UINT64_C(7), uint64_t,
					change == WRITE_WORD ? value : pointer);
	}
	walk(&vm, &runtime, time_ms + 100);
	if (runtime)
		runtime->ops->detach(runtime);
	return 0;
}
