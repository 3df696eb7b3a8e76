#include "kallsyms.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "samptop/base/arena.h"
#include "samptop/base/file.h"
#include "samptop/base/keyset.h"
#include "samptop/base/text.h"

enum { MAX_MODULES_BYTES = 4 << 20 };

/* A line is `address type name`, and for all but the kernel proper a tab and `[owner]`. */
struct entry {
	uint64_t address;
	/* Empty unless the symbol begins a function. */
	const char *name;
	size_t length;
	const char *owner;
};

struct reading {
	struct kallsyms *table;
	char *modules;
	/* A module's symbols come together but in no order, and are gathered here first. */
	char *owner;
	VEC(struct entry) gathered;
	struct arena names;
};

static char *read_modules(const char *proc)
{
	AUTO_FREE char *path = str_format("%s/modules", proc);

	return file_read(path, MAX_MODULES_BYTES, NULL, NULL);
}

/* A line of /proc/modules is `name size users dependents state address`. */
struct module_line {
	char name[64];
	uint64_t size, address;
};

static bool next_module(const char **text, struct module_line *out)
{
	while (*text && **text) {
		AUTO_FREE char *line = str_ndup(*text, strcspn(*text, "\n"));
		char size[32], address[32];

		*text += strlen(line);
		*text += **text == '\n';
		*out = (struct module_line){ 0 };
		if (sscanf(line, "%63s %31s %*s %*s %*s %31s", out->name, size, address) == 3 &&
		    text_to_u64(size, &out->size) && text_to_u64(address, &out->address))
			return true;
	}
	return false;
}

uint32_t kallsyms_modules_stamp(const char *proc)
{
	AUTO_FREE char *modules = read_modules(proc);
	struct module_line module;
	uint32_t stamp = 0;

	for (const char *at = modules; next_module(&at, &module);)
		stamp += hash_bytes(&module, sizeof module);
	return stamp;
}

/* Where the module that holds `address` ends at the latest. */
static uint64_t module_end(const char *modules, uint64_t address)
{
	struct module_line module;

	while (next_module(&modules, &module))
		if (address - module.address < module.size)
			return module.address + module.size;
	return address;
}

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* A module's code and data may lie apart, with other code between them. So the last function of
 * a stretch goes no further than the module does. */
static void finish_module(struct reading *reading)
{
	struct entry *entries = reading->gathered.items;
	size_t count = reading->gathered.count;

	if (!count)
		return;
	struct kernel_module module = { TAKE(reading->owner) };

	qsort(entries, count, sizeof *entries, compare_entries);
	for (size_t i = 0; i < count; i++) {
		packed_symbols_add(&module.symbols, entries[i].address, entries[i].name,
				   entries[i].length);
		if (entries[i].length && (i + 1 == count || !entries[i + 1].length)) {
			uint64_t end = module_end(reading->modules, entries[i].address);

			if (i + 1 == count || end < entries[i + 1].address)
				packed_symbols_add(&module.symbols, end, "", 0);
		}
	}
	vec_push(&reading->table->modules, module);
	reading->gathered.count = 0;
	arena_deinit(&reading->names);
}

static void add_outside_core(struct reading *reading, struct entry entry)
{
	bool bpf = strcmp(entry.owner, "[bpf]") == 0;

	if (bpf || text_starts_with(entry.owner, "[__builtin__")) {
		vec_push(&reading->table->programs,
			 (struct kernel_program){ entry.address, .bpf = bpf,
						  .name = str_ndup(entry.name, entry.length) });
		return;
	}
	if (!reading->owner || strcmp(reading->owner, entry.owner) != 0) {
		finish_module(reading);
		reading->owner = str_dup(entry.owner);
	}
	entry.name = arena_copy(&reading->names, entry.name, entry.length);
	vec_push(&reading->gathered, entry);
}

static bool is_named(const struct entry *entry, const char *name)
{
	return entry->length == strlen(name) && memcmp(entry->name, name, entry->length) == 0;
}

/* This runs 100,000 times before the first screen, hence no sscanf. */
static void take_line(struct reading *reading, const char *line, const char *end)
{
	struct entry entry = { 0 };

	for (; line < end && *line != ' '; line++)
		entry.address =
			entry.address << 4 | (uint64_t)((*line & 0xf) + (*line > '9' ? 9 : 0));
	if (end - line < 4)
		return;
	char type = (char)(line[1] | 0x20);
	bool code = type == 't' || type == 'w';
	const char *tab = memchr(line + 3, '\t', (size_t)(end - line - 3));

	entry.name = line + 3;
	entry.length = (size_t)((tab ? tab : end) - entry.name);
	if (code && !entry.address)
		reading->table->hidden = true;
	/* The padding before a function, and on Arm the marks that tell code from data. */
	if (*entry.name == '$' || strncmp(entry.name, "__pfx_", strlen("__pfx_")) == 0)
		return;
	if (!code || is_named(&entry, "_etext") || is_named(&entry, "_einittext"))
		entry.length = 0;
	if (tab) {
		entry.owner = tab + 1;
		add_outside_core(reading, entry);
	} else if (entry.length || *reading->table->core.last.name) {
		packed_symbols_add(&reading->table->core, entry.address, entry.name, entry.length);
	}
}

void kallsyms_read(struct kallsyms *table, const char *proc, const atomic_bool *stop)
{
	AUTO_FREE char *path = str_format("%s/kallsyms", proc);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct reading reading = { table, read_modules(proc) };
	char buffer[32768];
	size_t held = 0;
	ssize_t size;

	while (fd >= 0 && !*stop && !table->hidden &&
	       (size = read(fd, buffer + held, sizeof buffer - held)) > 0) {
		char *line = buffer, *limit = buffer + held + size, *end;

		for (; (end = memchr(line, '\n', (size_t)(limit - line))); line = end + 1) {
			*end = '\0';
			take_line(&reading, line, end);
		}
		held = (size_t)(limit - line);
		memmove(buffer, line, held);
	}
	finish_module(&reading);
	vec_deinit(&reading.gathered);
	free(reading.modules);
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
