#include "samptop/os/known_load.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "samptop/base/mem.h"
#include "samptop/base/rng.h"

enum { MIB = 1 << 20, FAULT_PAGES = 64, LINE_BYTES = 64 };

/*
 * The loops are whole functions in assembly, so that no compiler, option or sanitizer changes their
 * counts. Each takes a number of steps above 0 and a state, and returns the state to go on from.
 */
typedef uintptr_t load_loop(uint64_t steps, uintptr_t state);
load_loop load_counted_loop, load_predictable_branches, load_random_branches, load_cached_chase,
	load_uncached_chase, load_flushed_reads;

#if defined(__x86_64__) || defined(__aarch64__)

#define SYMBOL(name) ".globl " #name "\n.hidden " #name "\n" #name ":\n"
#define LOOP(name, step)                                                                           \
	__asm__(".pushsection .text\n.p2align 6\n.type " #name                                     \
		", %function\n" SYMBOL(name) ".cfi_startproc\n" ENTER "1:\n" step REPEAT           \
					     ".cfi_endproc\n"                                      \
					     ".size " #name ", . - " #name "\n.popsection\n")
#define EXACTLY(count) (count)

#ifdef __x86_64__
#define ENTER "endbr64\n mov %rsi, %rax\n"
#define REPEAT "dec %rdi\n jnz 1b\n ret\n"
#define ADD "add %rdi, %rax\n"
#define XORSHIFT(shift) "mov %rax, %rdx\n" shift ", %rdx\n xor %rdx, %rax\n"
#define NEXT_RANDOM XORSHIFT("shl $13") XORSHIFT("shr $7") XORSHIFT("shl $17")
/* Both ways have one instruction and one branch. */
#define BRANCH "test $1, %al\n jz 2f\n inc %rcx\n jmp 3f\n2: dec %rcx\n jmp 3f\n ud2\n3:\n"
#define READ ".byte 0x48, 0x8b, 0x40, 0x00\n" /* mov 0(%rax), %rax, in four bytes */
#define NOP ".byte 0x0f, 0x1f, 0x40, 0x00\n"
#define FLUSH "clflush (%rax)\n mfence\n lfence\n"
enum { BRANCH_INSTRUCTIONS = 15 };
#else
#define ENTER "hint #34\n" /* bti c */
#define REPEAT "subs x0, x0, #1\n b.ne 1b\n mov x0, x1\n ret\n"
#define ADD "add x1, x1, x0\n"
#define NEXT_RANDOM "eor x1, x1, x1, lsl #13\n eor x1, x1, x1, lsr #7\n eor x1, x1, x1, lsl #17\n"
#define BRANCH "tbz x1, #0, 2f\n add x2, x2, #1\n b 3f\n2: sub x2, x2, #1\n b 3f\n brk #0\n3:\n"
#define READ "ldr x1, [x1]\n"
#define NOP "nop\n"
#define FLUSH "dc civac, x1\n dsb sy\n isb\n"
enum { BRANCH_INSTRUCTIONS = 8 };
#endif

/* The label is local to the assembler, or it would be a symbol that splits its function. */
#define CHASE(name)                                                                                \
	LOOP(name, ".L" #name ":\n" READ ".rept 64\n" NOP ".endr\n");                              \
	__asm__(".pushsection .data.rel.ro, \"aw\"\n.p2align 3\n" SYMBOL(                          \
		name##_read) ".quad .L" #name "\n.popsection\n");                                  \
	extern const uintptr_t name##_read

LOOP(load_counted_loop, ".rept 8\n" ADD ".endr\n");
LOOP(load_predictable_branches, NEXT_RANDOM BRANCH);
LOOP(load_random_branches, NEXT_RANDOM BRANCH);
CHASE(load_cached_chase);
CHASE(load_uncached_chase);
LOOP(load_flushed_reads, FLUSH READ);
#define FLUSHED_MISSES 1

#else

#define LOOP(name, step)                                                                           \
	__attribute__((noinline)) uintptr_t name(uint64_t steps, uintptr_t state)                  \
	{                                                                                          \
		for (; steps; steps--) {                                                           \
			step;                                                                      \
			__asm__ volatile("# " #name : "+r"(state));                                \
		}                                                                                  \
		return state;                                                                      \
	}
#define EXACTLY(count) NAN
#define BRANCH                                                                                     \
	state ^= state << 13, state ^= state >> 7, state ^= state << 17;                           \
	if (state & 1)                                                                             \
	__asm__ volatile("nop")

LOOP(load_counted_loop, state += steps)
LOOP(load_predictable_branches, BRANCH)
LOOP(load_random_branches, BRANCH)
LOOP(load_cached_chase, state = *(const uintptr_t *)state)
LOOP(load_uncached_chase, state = *(const uintptr_t *)state)
LOOP(load_flushed_reads, state = *(const uintptr_t *)state)
static const uintptr_t load_cached_chase_read, load_uncached_chase_read;
#define FLUSHED_MISSES NAN

#endif

static const struct {
	struct known_counts counts;
	load_loop *loop;
} loads[LOAD_KIND_COUNT] = {
#define LOAD(name, instructions, branches, ...)                                                    \
	{                                                                                          \
		{ #name, EXACTLY(instructions), EXACTLY(branches), 0, __VA_ARGS__ }, name          \
	}
	[LOAD_COUNTED_LOOP] = LOAD(load_counted_loop, 10, 1, 0, 0, 0),
	[LOAD_PREDICTABLE_BRANCHES] =
		LOAD(load_predictable_branches, BRANCH_INSTRUCTIONS, 3, 0, 0, 0),
	[LOAD_RANDOM_BRANCHES] = LOAD(load_random_branches, BRANCH_INSTRUCTIONS, 3, 0.5, 0, 0),
	[LOAD_CACHED_CHASE] = LOAD(load_cached_chase, LOAD_SKID_ROOM + 3, 1, 0, 0, 0),
	[LOAD_UNCACHED_CHASE] = LOAD(load_uncached_chase, LOAD_SKID_ROOM + 3, 1, 0, 1, 1),
	[LOAD_FLUSHED_READS] = LOAD(load_flushed_reads, 6, 1, 0, FLUSHED_MISSES, 0),
	[LOAD_PAGE_FAULTS] = { { "load_page_faults", NAN, NAN, 1, NAN, NAN, NAN } },
	[LOAD_FRESH_READS] = { { "load_page_faults", NAN, NAN, 1, NAN, NAN, NAN } },
};

struct known_load {
	enum known_load_kind kind;
	char *memory;
	size_t size, page_size;
	uintptr_t state;
};

const struct known_counts *known_load_counts(enum known_load_kind kind)
{
	return &loads[kind].counts;
}

uintptr_t known_load_read_address(enum known_load_kind kind)
{
	if (kind == LOAD_CACHED_CHASE)
		return load_cached_chase_read;
	return kind == LOAD_UNCACHED_CHASE ? load_uncached_chase_read : 0;
}

/* Links a word every `stride` bytes into one cycle, in an order that no prefetcher guesses. */
static void link_at_random(struct known_load *load, size_t stride)
{
	uintptr_t *words = (void *)load->memory;
	size_t step = stride / sizeof *words, count = load->size / stride;
	struct rng rng = { 1 };

	for (size_t i = 0; i < count; i++)
		words[i * step] = (uintptr_t)&words[i * step];
	for (size_t i = count - 1; i > 0; i--) {
		uintptr_t *other = &words[rng_next(&rng) % i * step], next = *other;

		*other = words[i * step];
		words[i * step] = next;
	}
	load->state = (uintptr_t)words;
}

static size_t memory_size(enum known_load_kind kind, size_t page_size)
{
	long cache = sysconf(_SC_LEVEL3_CACHE_SIZE);

	if (kind == LOAD_UNCACHED_CHASE)
		return MIN(MAX(cache, 32L * MIB), 128L * MIB) * 4;
	return loads[kind].counts.page_faults ? FAULT_PAGES * page_size : page_size;
}

struct known_load *known_load_new(enum known_load_kind kind, struct error *err)
{
	size_t page_size = (size_t)sysconf(_SC_PAGESIZE), size = memory_size(kind, page_size);
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED) {
		error_set(err, "no memory for %s: %s", loads[kind].counts.function,
			  strerror(errno));
		return NULL;
	}
	/* A huge page would take one fault, and one entry of the TLB, for hundreds. */
	madvise(memory, size, MADV_NOHUGEPAGE);

	struct known_load *load = mem_new(1, sizeof *load);
	*load = (struct known_load){ kind, memory, size, page_size };
	if (kind == LOAD_FLUSHED_READS)
		link_at_random(load, page_size);
	else if (kind == LOAD_CACHED_CHASE || kind == LOAD_UNCACHED_CHASE)
		link_at_random(load, LINE_BYTES);
	else if (kind == LOAD_RANDOM_BRANCHES)
		load->state = 0x9e3779b9; /* from 0, the generator gives nothing but 0 */
	return load;
}

void known_load_free(struct known_load *load)
{
	if (load)
		munmap(load->memory, load->size);
	free(load);
}

void load_page_faults(struct known_load *load, uint64_t steps);

__attribute__((noinline, no_sanitize("address", "thread"))) void
load_page_faults(struct known_load *load, uint64_t steps)
{
	for (; steps; steps--) {
		volatile char *byte = load->memory + load->state;

		if (load->kind == LOAD_FRESH_READS)
			(void)*byte;
		else
			*byte = 1;
		load->state = (load->state + load->page_size) % load->size;
		if (load->state == 0)
			madvise(load->memory, load->size, MADV_DONTNEED);
	}
}

uintptr_t known_load_address(enum known_load_kind kind)
{
	return loads[kind].loop ? (uintptr_t)loads[kind].loop : (uintptr_t)load_page_faults;
}

void known_load_run(struct known_load *load, uint64_t steps)
{
	if (!loads[load->kind].loop)
		load_page_faults(load, steps);
	else if (steps)
		load->state = loads[load->kind].loop(steps, load->state);
}
