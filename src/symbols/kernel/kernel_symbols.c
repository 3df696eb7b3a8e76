#include "kernel_symbols.h"

#include <string.h>

#include "../symbol_name.h"
#include "bpf_sizes.h"
#include "kallsyms.h"
#include "samptop/base/clock.h"
#include "samptop/base/mem.h"
#include "samptop/base/thread.h"
#include "samptop/model/names.h"

#define KERNEL "[kernel]"
#define MODULE_CHECK_NS (2 * NS_PER_S)

struct kernel_symbols {
	const char *proc;
	bool restricted; /* kernel.kptr_restrict hides addresses even from root */

	/* These belong to the reader until it is joined. */
	struct kallsyms table;
	uint32_t modules_stamp;
	pthread_t reader;
	bool reading;
	atomic_bool stop;

	/* Programs that came since we started. */
	VEC(struct kernel_program) noted;
	uint32_t version;
	/* Modules are watched only while samples fall outside the kernel proper. */
	bool watch_modules, sized;
	uint64_t checked_ns;
	bool distrusted;
	char *name;
};

static void *read_table(void *argument)
{
	struct kernel_symbols *symbols = argument;

	symbols->modules_stamp = kallsyms_modules_stamp(symbols->proc);
	kallsyms_read(&symbols->table, symbols->proc, &symbols->stop);
	return NULL;
}

static void start_reading(struct kernel_symbols *symbols)
{
	symbols->reading = true;
	symbols->sized = false;
	symbols->reader = thread_start("samptop-ksyms", read_table, symbols);
}

static void finish_reading(struct kernel_symbols *symbols)
{
	if (symbols->reading)
		pthread_join(symbols->reader, NULL);
	symbols->reading = false;
}

struct kernel_symbols *kernel_symbols_new(const struct kernel *kernel)
{
	struct kernel_symbols *symbols = mem_new(1, sizeof *symbols);

	symbols->proc = kernel->proc;
	symbols->restricted = kernel_setting(kernel, "kptr_restrict", 0) >= 2;
	start_reading(symbols);
	return symbols;
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	symbols->stop = true;
	finish_reading(symbols);
	kallsyms_deinit(&symbols->table);
	vec_each (program, &symbols->noted)
		free(program->name);
	vec_deinit(&symbols->noted);
	free(symbols->name);
	free(symbols);
}

static void answer(struct kernel_symbols *symbols, const char *module, const char *name,
		   uint64_t offset, struct symbol *out)
{
	free(symbols->name);
	symbols->name = symbol_name_readable(name, &symbols->distrusted);
	*out = (struct symbol){ .module = { module, .flags = MODULE_KERNEL },
				.name = symbols->name,
				.offset = offset };
}

static bool find_packed(struct kernel_symbols *symbols, const struct packed_symbols *table,
			const char *module, uint64_t address, struct symbol *out)
{
	struct packed_symbol symbol;

	if (!packed_symbols_find(table, address, &symbol))
		return false;
	answer(symbols, module, symbol.name, address - symbol.address, out);
	return true;
}

static bool find_program(struct kernel_symbols *symbols, const struct kernel_program *programs,
			 size_t count, uint64_t address, struct symbol *out)
{
	for (size_t i = 0; i < count; i++) {
		if (address - programs[i].address < programs[i].size) {
			answer(symbols, programs[i].bpf ? "[bpf]" : KERNEL, programs[i].name,
			       address - programs[i].address, out);
			return true;
		}
	}
	return false;
}

static bool find_outside_core(struct kernel_symbols *symbols, uint64_t address, struct symbol *out)
{
	struct kallsyms *table = &symbols->table;

	if (!symbols->sized)
		bpf_read_sizes(table->programs.items, table->programs.count);
	symbols->sized = true;
	if (find_program(symbols, symbols->noted.items, symbols->noted.count, address, out) ||
	    find_program(symbols, table->programs.items, table->programs.count, address, out))
		return true;
	symbols->watch_modules = true;
	vec_each (module, &table->modules)
		if (find_packed(symbols, &module->symbols, module->name, address, out))
			return true;
	return false;
}

static const char *advice(const struct kernel_symbols *symbols)
{
	if (symbols->table.hidden && symbols->restricted)
		return "/proc/kallsyms hides its addresses: run 'sysctl kernel.kptr_restrict=1' as root";
	if (symbols->table.hidden)
		return "/proc/kallsyms hides its addresses: run samptop as root or with CAP_SYSLOG";
	if (!symbols->table.core.blocks.count)
		return "/proc/kallsyms is missing or empty: kernel names need CONFIG_KALLSYMS, and a /proc that shows it";
	return NULL;
}

void kernel_symbols_find(struct kernel_symbols *symbols, uint64_t address, struct symbol *out)
{
	finish_reading(symbols);
	const char *trouble = advice(symbols);

	if (!trouble && (find_packed(symbols, &symbols->table.core, KERNEL, address, out) ||
			 find_outside_core(symbols, address, out)))
		return;
	*out = (struct symbol){ .module = { KERNEL, .advice = trouble, .flags = MODULE_KERNEL },
				.name = KERNEL,
				.unnamed = true };
}

void kernel_symbols_note(struct kernel_symbols *symbols, const struct record_ksymbol *record)
{
	/* Sizes that are yet to be read will be those of the programs that exist by then. */
	if (symbols->sized)
		vec_each (program, &symbols->table.programs)
			if (program->address == record->start)
				program->size = 0;
	for (size_t i = symbols->noted.count; i--;) {
		struct kernel_program *program = &symbols->noted.items[i];

		/* An overlap tells of a removal whose record was lost. */
		if (program->address - record->start < record->length ||
		    record->start - program->address < program->size) {
			free(program->name);
			*program = symbols->noted.items[--symbols->noted.count];
		}
	}
	if (!record->removed)
		vec_push(&symbols->noted,
			 (struct kernel_program){ record->start, record->length, record->bpf,
						  str_dup(record->name) });
	symbols->version++;
}

uint32_t kernel_symbols_version(const struct kernel_symbols *symbols)
{
	return symbols->version;
}

void kernel_symbols_tidy(struct kernel_symbols *symbols, uint64_t now_ns)
{
	if (!symbols->watch_modules || now_ns - symbols->checked_ns < MODULE_CHECK_NS)
		return;
	symbols->checked_ns = now_ns;
	if (kallsyms_modules_stamp(symbols->proc) == symbols->modules_stamp)
		return;
	kallsyms_deinit(&symbols->table);
	start_reading(symbols);
	symbols->watch_modules = false;
	symbols->version++;
}
