#include "samptop/model/disassembly.h"

bool location_has_address(const struct names *names, uint32_t location)
{
	uint32_t function = names_location(names, location)->function;
	const struct module *module = names_module(names, names_function(names, function)->module);

	return !(module->flags & MODULE_SCRIPT) &&
	       (module->path || module->flags & (MODULE_KERNEL | MODULE_JIT));
}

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
