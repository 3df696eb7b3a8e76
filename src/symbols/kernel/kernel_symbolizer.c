#include "samptop/symbols/kernel_symbolizer.h"

#include <string.h>

#include "../symbol_name.h"
#include "bpf_sizes.h"
#include "kallsyms.h"
#include "recorded_kernel.h"
#include "samptop/base/clock.h"
#include "samptop/base/mem.h"
#include "samptop/base/thread.h"
#include "samptop/model/names.h"

#define KERNEL "[kernel]"
#define MODULE_CHECK_NS (2 * NS_PER_S)

struct kernel_symbolizer {
	/* Unless NULL, it names all but the programs, and nothing is read from /proc. */
	struct recorded_kernel *recorded;
	const char *proc;
	bool restricted; /* kernel.kptr_restrict hides addresses even from root */

	/* These belong to the reader until it is joined. */
	struct kallsyms table;
	struct proc_modules modules;
	pthread_t reader;
	bool reading;
	atomic_bool stop;

	/* Programs that came since we started. */
	struct kernel_programs new_programs;
	uint32_t version;
	/* Modules are watched only while samples fall outside the kernel proper. */
	bool watch_modules, has_bpf_sizes;
	uint64_t checked_ns;
	bool demangler_hung;
	char *name;
};

static void *read_table(void *argument)
{
	struct kernel_symbolizer *symbolizer = argument;

	symbolizer->modules.count = 0;
	proc_modules_read(&symbolizer->modules, symbolizer->proc);
	kallsyms_read(&symbolizer->table, symbolizer->proc, &symbolizer->modules,
		      &symbolizer->stop);
	return NULL;
}

static void start_reading(struct kernel_symbolizer *symbolizer)
{
	symbolizer->reading = true;
	symbolizer->has_bpf_sizes = false;
	symbolizer->reader = thread_start("samptop-ksyms", read_table, symbolizer);
}

static void finish_reading(struct kernel_symbolizer *symbolizer)
{
	if (symbolizer->reading)
		pthread_join(symbolizer->reader, NULL);
	symbolizer->reading = false;
}

struct kernel_symbolizer *kernel_symbolizer_new(const struct kernel *kernel)
{
	struct kernel_symbolizer *symbolizer = mem_new(1, sizeof *symbolizer);

	symbolizer->proc = kernel->proc;
	symbolizer->restricted = kernel_setting(kernel, "kptr_restrict", 0) >= 2;
	start_reading(symbolizer);
	return symbolizer;
}

struct kernel_symbolizer *kernel_symbolizer_new_recorded(const struct kernel *running,
							 const struct recorded_files *files)
{
	return mem_dup(&(struct kernel_symbolizer){ recorded_kernel_new(files, running) }, 1,
		       sizeof(struct kernel_symbolizer));
}

void kernel_symbolizer_free(struct kernel_symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	recorded_kernel_free(symbolizer->recorded);
	symbolizer->stop = true;
	finish_reading(symbolizer);
	kallsyms_deinit(&symbolizer->table);
	vec_each (program, &symbolizer->new_programs)
		free(program->name);
	vec_deinit(&symbolizer->new_programs);
	vec_deinit(&symbolizer->modules);
	free(symbolizer->name);
	free(symbolizer);
}

static void answer(struct kernel_symbolizer *symbolizer, const char *module, const char *name,
		   uint64_t offset, struct symbol *out)
{
	free(symbolizer->name);
	symbolizer->name = symbol_name_readable(name, &symbolizer->demangler_hung);
	*out = (struct symbol){ .module = { module, .flags = MODULE_KERNEL },
				.name = symbolizer->name,
				.offset = offset };
}

static bool find_packed(struct kernel_symbolizer *symbolizer, const struct packed_symbols *table,
			const char *module, uint64_t address, struct symbol *out)
{
	struct packed_symbol symbol;

	if (!packed_symbols_find(table, address, &symbol))
		return false;
	answer(symbolizer, module, symbol.name, address - symbol.address, out);
	return true;
}

static bool find_program(struct kernel_symbolizer *symbolizer,
			 const struct kernel_programs *programs, uint64_t address,
			 struct symbol *out)
{
	vec_each (program, programs) {
		if (address - program->address < program->size) {
			answer(symbolizer, program->bpf ? "[bpf]" : KERNEL, program->name,
			       address - program->address, out);
			return true;
		}
	}
	return false;
}

static bool find_outside_core(struct kernel_symbolizer *symbolizer, uint64_t address,
			      struct symbol *out)
{
	struct kallsyms *table = &symbolizer->table;

	if (!symbolizer->has_bpf_sizes)
		bpf_read_sizes(&table->programs);
	symbolizer->has_bpf_sizes = true;
	if (find_program(symbolizer, &symbolizer->new_programs, address, out) ||
	    find_program(symbolizer, &table->programs, address, out))
		return true;
	symbolizer->watch_modules = true;
	vec_each (module, &table->modules)
		if (find_packed(symbolizer, &module->symbols, module->name, address, out))
			return true;
	return false;
}

static const char *advice(const struct kernel_symbolizer *symbolizer)
{
	if (symbolizer->table.hidden && symbolizer->restricted)
		return "/proc/kallsyms hides its addresses: run 'sysctl kernel.kptr_restrict=1' as root";
	if (symbolizer->table.hidden)
		return "/proc/kallsyms hides its addresses: run samptop as root or with CAP_SYSLOG";
	if (!symbolizer->table.core.blocks.count)
		return "/proc/kallsyms is missing or empty: kernel names need CONFIG_KALLSYMS, and a /proc that shows it";
	return NULL;
}

void kernel_symbolizer_find(struct kernel_symbolizer *symbolizer, uint64_t address,
			    struct symbol *out)
{
	if (symbolizer->recorded) {
		if (!find_program(symbolizer, &symbolizer->new_programs, address, out))
			recorded_kernel_find(symbolizer->recorded, address, out);
		return;
	}
	finish_reading(symbolizer);
	const char *trouble = advice(symbolizer);

	if (!trouble && (find_packed(symbolizer, &symbolizer->table.core, KERNEL, address, out) ||
			 find_outside_core(symbolizer, address, out)))
		return;
	*out = (struct symbol){ .module = { KERNEL, .advice = trouble, .flags = MODULE_KERNEL },
				.name = KERNEL,
				.unnamed = true };
}

void kernel_symbolizer_apply(struct kernel_symbolizer *symbolizer,
			     const struct record_ksymbol *record)
{
	/* Sizes that are yet to be read will be those of the programs that exist by then. */
	if (symbolizer->has_bpf_sizes)
		vec_each (program, &symbolizer->table.programs)
			if (program->address == record->start)
				program->size = 0;
	for (size_t i = symbolizer->new_programs.count; i--;) {
		struct kernel_program *program = &symbolizer->new_programs.items[i];

		/* An overlap tells of a removal whose record was lost. */
		if (program->address - record->start < record->length ||
		    record->start - program->address < program->size) {
			free(program->name);
			*program = symbolizer->new_programs.items[--symbolizer->new_programs.count];
		}
	}
	if (!record->removed)
		vec_push(&symbolizer->new_programs,
			 (struct kernel_program){ record->start, record->length, record->bpf,
						  str_dup(record->name) });
	symbolizer->version++;
}

uint32_t kernel_symbolizer_version(const struct kernel_symbolizer *symbolizer)
{
	return symbolizer->version;
}

static bool modules_changed(const struct kernel_symbolizer *symbolizer)
{
	struct proc_modules now = { 0 };

	proc_modules_read(&now, symbolizer->proc);
	bool changed = now.count != symbolizer->modules.count ||
		       (now.count && memcmp(now.items, symbolizer->modules.items,
					    now.count * sizeof *now.items) != 0);

	vec_deinit(&now);
	return changed;
}

void kernel_symbolizer_tidy(struct kernel_symbolizer *symbolizer, uint64_t now_ns)
{
	if (!symbolizer->watch_modules || now_ns - symbolizer->checked_ns < MODULE_CHECK_NS)
		return;
	symbolizer->checked_ns = now_ns;
	if (!modules_changed(symbolizer))
		return;
	kallsyms_deinit(&symbolizer->table);
	start_reading(symbolizer);
	symbolizer->watch_modules = false;
	symbolizer->version++;
}
