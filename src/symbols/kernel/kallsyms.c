#include "kallsyms.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "samptop/base/arena.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

/* A line is `address type name`, and for all but the kernel proper a tab and `[owner]`. */
struct kallsyms_line {
	uint64_t address;
	/* Empty unless the symbol begins a function. */
	const char *name;
	size_t length;
	const char *owner;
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
		packed_symbols_add(&module.symbols, entries[i].address, entries[i].name,
				   entries[i].length);
		if (entries[i].length && (i + 1 == count || !entries[i + 1].length)) {
			uint64_t end = module_end(parser->modules, entries[i].address);

			if (i + 1 == count || end < entries[i + 1].address)
				packed_symbols_add(&module.symbols, end, "", 0);
		}
	}
	vec_push(&parser->table->modules, module);
	parser->gathered.count = 0;
	arena_deinit(&parser->names);
}

static void add_outside_core(struct kallsyms_parser *parser, struct kallsyms_line entry)
{
	bool bpf = strcmp(entry.owner, "[bpf]") == 0;

	if (bpf || text_starts_with(entry.owner, "[__builtin__")) {
		vec_push(&parser->table->programs,
			 (struct kernel_program){ entry.address, .bpf = bpf,
						  .name = str_ndup(entry.name, entry.length) });
		return;
	}
	if (!parser->owner || strcmp(parser->owner, entry.owner) != 0) {
		finish_module(parser);
		parser->owner = str_dup(entry.owner);
	}
	entry.name = arena_copy(&parser->names, entry.name, entry.length);
	vec_push(&parser->gathered, entry);
}

static bool is_named(const struct kallsyms_line *entry, const char *name)
{
	return entry->length == strlen(name) && memcmp(entry->name, name, entry->length) == 0;
}

static void take_line(struct kallsyms_parser *parser, char *line, const char *end)
{
	struct kallsyms_line entry = { strtoull(line, &line, 16) };

	if (end - line < 4)
		return;
	char type = (char)(line[1] | 0x20);
	bool code = type == 't' || type == 'w';
	const char *tab = memchr(line + 3, '\t', (size_t)(end - line - 3));

	entry.name = line + 3;
	entry.length = (size_t)((tab ? tab : end) - entry.name);
	if (code && !entry.address)
		parser->table->hidden = true;
	/* The padding before a function, and on Arm the marks that tell code from data. */
	if (*entry.name == '$' || strncmp(entry.name, "__pfx_", strlen("__pfx_")) == 0)
		return;
	if (!code || is_named(&entry, "_etext") || is_named(&entry, "_einittext"))
		entry.length = 0;
	if (tab) {
		entry.owner = tab + 1;
		add_outside_core(parser, entry);
	} else if (entry.length || *parser->table->core.last.name) {
		packed_symbols_add(&parser->table->core, entry.address, entry.name, entry.length);
	}
}

void kallsyms_read(struct kallsyms *table, const char *proc, const struct proc_modules *modules,
		   const atomic_bool *stop)
{
	AUTO_FREE char *path = str_format("%s/kallsyms", proc);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct kallsyms_parser parser = { table, modules };
	char buffer[32768];
	size_t held = 0;
	ssize_t size;

	while (fd >= 0 && !*stop && !table->hidden &&
	       (size = read(fd, buffer + held, sizeof buffer - held)) > 0) {
		char *line = buffer, *limit = buffer + held + size, *end;

		for (; (end = memchr(line, '\n', (size_t)(limit - line))); line = end + 1) {
			*end = '\0';
			take_line(&parser, line, end);
		}
		held = (size_t)(limit - line);
		memmove(buffer, line, held);
	}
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
