#include "kallsyms.h"

#include <string.h>

#include "samptop/base/arena.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

/* For /proc, stdio would read a KiB at a time. */
enum { READ_BYTES = 32 << 10 };

/* A line is `address type name`, and for all but the kernel proper a tab and `[owner]`. */
struct kallsyms_line {
	uint64_t address;
	/* Empty unless the symbol begins a function. */
	const char *name;
};

struct kallsyms_parser {
	struct kallsyms *table;
	const struct proc_modules *modules;
	/* A module's symbols come together but in no order, and are gathered here first. */
	char *owner;
	VEC(struct kallsyms_line) gathered;
	struct arena names;
};

/* Where the module that holds `address` ends at the latest. */
static uint64_t module_end(const struct proc_modules *modules, uint64_t address)
{
	vec_each (module, modules)
		if (address - module->address < module->size)
			return module->address + module->size;
	return address;
}

static int compare_entries(const void *left, const void *right)
{
	const struct kallsyms_line *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* A module's code and data may lie apart, with other code between them. So the last function of
 * a run of code goes no further than the module does. */
static void finish_module(struct kallsyms_parser *parser)
{
	struct kallsyms_line *entries = parser->gathered.items;
	size_t count = parser->gathered.count;

	if (!count)
		return;
	struct kernel_module module = { TAKE(parser->owner) };

	qsort(entries, count, sizeof *entries, compare_entries);
	for (size_t i = 0; i < count; i++) {
		packed_symbols_add(&module.symbols, entries[i].address, entries[i].name);
		if (*entries[i].name && (i + 1 == count || !*entries[i + 1].name)) {
			uint64_t end = module_end(parser->modules, entries[i].address);

			if (i + 1 == count || end < entries[i + 1].address)
				packed_symbols_add(&module.symbols, end, "");
		}
	}
	vec_push(&parser->table->modules, module);
	parser->gathered.count = 0;
	arena_deinit(&parser->names);
}

static void add_outside_core(struct kallsyms_parser *parser, struct kallsyms_line entry,
			     const char *owner)
{
	bool bpf = strcmp(owner, "[bpf]") == 0;

	if (bpf || text_starts_with(owner, "[__builtin__")) {
		vec_push(&parser->table->programs,
			 (struct kernel_program){ entry.address, .bpf = bpf,
						  .name = str_dup(entry.name) });
		return;
	}
	if (!parser->owner || strcmp(parser->owner, owner) != 0) {
		finish_module(parser);
		parser->owner = str_dup(owner);
	}
	entry.name = arena_copy(&parser->names, entry.name, strlen(entry.name));
	vec_push(&parser->gathered, entry);
}

/* In hex. strtoull() takes several times as long, and there are 100,000 lines. */
static uint64_t take_address(char **text)
{
	uint64_t address = 0;
	char *at = *text;

	for (; *at > ' '; at++)
		address = address << 4 | ((*at & 0xf) + 9 * (*at >> 6));
	*text = at;
	return address;
}

static void take_line(struct kallsyms_parser *parser, char *line, char *end)
{
	struct kallsyms_line entry = { take_address(&line) };

	if (end[-1] == '\n')
		*--end = '\0';
	if (end - line < 4)
		return;
	char type = (char)(line[1] | 0x20), *owner = line + 3;
	bool code = type == 't' || type == 'w';

	entry.name = strsep(&owner, "\t");
	if (code && !entry.address)
		parser->table->hidden = true;
	/* The padding before a function, and on Arm the marks that tell code from data. */
	if (*entry.name == '$' || text_starts_with(entry.name, "__pfx_"))
		return;
	if (!code || strcmp(entry.name, "_etext") == 0 || strcmp(entry.name, "_einittext") == 0)
		entry.name = "";
	if (owner)
		add_outside_core(parser, entry, owner);
	else if (*entry.name || *parser->table->core.last.name)
		packed_symbols_add(&parser->table->core, entry.address, entry.name);
}

void kallsyms_read(struct kallsyms *table, const char *proc, const struct proc_modules *modules,
		   const atomic_bool *stop)
{
	AUTO_FREE char *path = str_format("%s/kallsyms", proc);
	AUTO_FREE char *buffer = mem_resize(NULL, READ_BYTES, 1);
	AUTO_FCLOSE FILE *stream = fopen(path, "re");
	struct kallsyms_parser parser = { table, modules };
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	ssize_t length;

	if (!stream)
		return;
	setvbuf(stream, buffer, _IOFBF, READ_BYTES);
	while (!*stop && !table->hidden && (length = getline(&line, &capacity, stream)) > 0)
		take_line(&parser, line, line + length);
	finish_module(&parser);
	vec_deinit(&parser.gathered);
}

void kallsyms_deinit(struct kallsyms *table)
{
	packed_symbols_deinit(&table->core);
	vec_each (module, &table->modules) {
		free(module->name);
		packed_symbols_deinit(&module->symbols);
	}
	vec_each (program, &table->programs)
		free(program->name);
	vec_deinit(&table->modules);
	vec_deinit(&table->programs);
}
