#include "samptop/model/disassembly.h"

struct disassembly *disassembly_new(void)
{
	struct disassembly *disassembly = mem_new(1, sizeof *disassembly);

	disassembly->lines = names_new();
	names_seal(disassembly->lines);
	return disassembly_ref(disassembly);
}

struct disassembly *disassembly_ref(struct disassembly *disassembly)
{
	disassembly->refs++;
	return disassembly;
}

void disassembly_unref(struct disassembly *disassembly)
{
	if (!disassembly || --disassembly->refs)
		return;
	vec_deinit(&disassembly->instructions);
	arena_deinit(&disassembly->texts);
	names_unref(disassembly->lines);
	free(disassembly);
}
