/* Fuzzes the reading of unwind tables, and walks that follow them or guess from the code. Every
 * input is an ELF file. */
#include <assert.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../../src/symbols/elf/eh_frame.h"
#include "samptop/base/file.h"
#include "samptop/base/mem.h"
#include "samptop/symbols/binary_cache.h"
#include "samptop/unwind/unwinder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { WALKS = 16, STACK = 1 << 30, STACK_WORDS = 64 };

static void check_rule(const struct fde *fde)
{
	struct cfi_rule rule;
	struct cfi_extent extent;

	if (cfi_find_rule(fde, &rule, &extent) != FDE_FOUND)
		return;
	int saved = __builtin_popcountll(rule.saved_mask);

	assert(extent.back <= fde->address - fde->start && extent.ahead > 0 &&
	       extent.ahead <= fde->end - fde->address);
	assert(saved <= CFI_MAX_SAVED && rule.sp.base < REG_CFA && rule.pc.base <= REG_CFA);
	for (int i = 0; i < saved; i++)
		assert(rule.saved[i].base <= REG_CFA && rule.saved[i].index < REGISTER_COUNT);
}

static void check_table(const struct elf_file *file, __typeof__(eh_frame_init) *init)
{
	struct address_ranges ranges = { 0 };
	struct eh_frame frames;
	struct fde fde;

	init(&frames, file, &ranges);
	address_ranges_sort(&ranges);
	vec_each (range, &ranges.list) {
		if (!eh_frame_read_fde(&frames, range, &fde))
			continue;
		assert(fde.start == range_start(&ranges, range));
		for (uint64_t step = 0; step <= 2; step++) {
			fde.address = fde.start + step * (range->size - 1) / 2;
			check_rule(&fde);
		}
	}
	eh_frame_deinit(&frames);
	address_ranges_deinit(&ranges);
}

/* A process that has the whole file mapped at address 0. */
struct fuzzed_process {
	struct binary *binary;
	size_t size;
	struct names *names;
	struct code_address code;
};

static struct code_address *find_code(void *context, uint64_t address)
{
	struct fuzzed_process *process = context;
	struct symbol symbol;

	process->code =
		(struct code_address){ address, .rule = RULE_NONE, .call_distance = CALL_UNREAD };
	if (address < process->size) {
		binary_symbol(process->binary, address, &symbol);
		struct function function = { .name = names_add_string(process->names, symbol.name),
					     .flags = symbol.unnamed ? FUNCTION_UNNAMED : 0 };

		process->code.binary = process->binary;
		process->code.function = names_add_function(process->names, &function);
	}
	return &process->code;
}

static uint64_t pick_code(const struct elf_segment *code, unsigned *seed)
{
	return code->offset + (uint64_t)rand_r(seed) % code->size;
}

/* Registers and the stack hold addresses in the code and in the stack, at random. */
static uint64_t pick_word(const struct elf_segment *code, unsigned *seed)
{
	return rand_r(seed) % 2 ? pick_code(code, seed) : STACK + 8U * (rand_r(seed) % STACK_WORDS);
}

static void walk_from(const struct unwinder *unwinder, enum machine machine,
		      const struct elf_segment *code, unsigned *seed)
{
	static struct call_chain chain;
	uint64_t stack[STACK_WORDS];
	struct user_state state = { { machine }, { stack, STACK, sizeof stack } };

	for (size_t i = 0; i < STACK_WORDS; i++)
		stack[i] = pick_word(code, seed);
	for (unsigned number = 0; number < machine_abis[machine].pc; number++)
		registers_set(&state.registers, number, pick_word(code, seed));
	registers_set(&state.registers, machine_abis[machine].sp, STACK);
	registers_set(&state.registers, machine_abis[machine].pc, pick_code(code, seed));
	chain.count = 0;
	unwind(unwinder, &state, &chain);
	assert(chain.count || !chain.whole);
}

static void walk(const struct elf_file *file, struct fuzzed_process *process)
{
	struct unwinder unwinder = { rule_cache_new(process->names), { find_code, process } };
	unsigned seed = hash_bytes(file->build_id, strlen(file->build_id)), walks = 0;

	vec_each (segment, &file->segments)
		while (segment->flags & PF_X && segment->size && walks++ < WALKS)
			walk_from(&unwinder, machine_of_elf(file->machine), segment, &seed);
	rule_cache_free(unwinder.rules);
}

static void map_and_walk(const struct elf_file *file, const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);
	struct kernel kernel;
	struct stat info;

	if (write(fd, data, size) != (ssize_t)size || fstat(fd, &info) < 0)
		abort();
	kernel_init_real(&kernel);
	struct binary_cache *cache = binary_cache_new(&(struct binary_cache_options){ &kernel });
	struct record_map map = { .major = major(info.st_dev),
				  .minor = minor(info.st_dev),
				  .inode = info.st_ino };
	struct fuzzed_process process = { binary_cache_get(cache, &map, "/memfd:input"), size,
					  names_new() };

	binary_load(process.binary, &(struct binary_user){ getpid(), getpid() });
	assert(!binary_failure(process.binary));
	walk(file, &process);
	names_unref(process.names);
	binary_unref(process.binary);
	binary_cache_free(cache);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO(elf_file_cleanup) struct elf_file *file = elf_file_from_memory(data, size);

	if (!file)
		return 0;
	check_table(file, eh_frame_init);
	check_table(file, eh_frame_init_debug);
	if (machine_of_elf(file->machine) != MACHINE_OTHER)
		map_and_walk(file, data, size);
	return 0;
}
