/* Stacks hold their call sites. The test samples itself, and holds them to its own return
 * addresses. */
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <ucontext.h>
#include <unistd.h>

#include "../support/unit.h"
#include "samptop/resolve/resolver.h"

#if defined(__x86_64__) || defined(__aarch64__)

#ifdef __clang__
#define FUNCTION __attribute__((noinline))
#else
#define FUNCTION __attribute__((noipa))
#endif
/* Asking for the frame's address makes the function keep a frame pointer. */
#define RETURN_ADDRESS()                                                                           \
	__extension__({                                                                            \
		__asm__ volatile("" : : "r"(__builtin_frame_address(0)));                          \
		(uintptr_t) __builtin_return_address(0);                                           \
	})

enum { REGISTERS = 4, PC = 3, SP = 2, CHAIN = 3, MAX_SAMPLE_BYTES = 1 << 20 };

/* A signal handler can be given nothing. */
static struct {
	struct kernel kernel;
	struct target target;
	struct binary_cache *binaries;
	struct resolver *resolver;
	struct interval *interval;
	uintptr_t stack_end;
	/* The latest sample, and what is known of it. */
	struct record_sample *sample;
	uint64_t into_callee, interrupted;
} own;

static void keep(void *context, struct interval *interval)
{
	(void)context;
	interval_ref(interval);
}

static void send_mark(enum record_type type)
{
	struct record_interval record = { { type, sizeof record }, own.interval };

	resolver_take(own.resolver, &record.head);
}

static void start(enum stack_mode mode, const void *stack_end)
{
	struct plan *plan = plan_new();

	plan->stacks = mode;
	kernel_init_real(&own.kernel);
	own.binaries = binary_cache_new(&(struct binary_cache_options){ &own.kernel });
	own.resolver = resolver_new(
		&(struct resolver_options){ &own.kernel, &own.target, own.binaries, keep });
	own.interval = interval_new(plan, 1);
	own.stack_end = (uintptr_t)stack_end;
	own.sample = mem_new(1, MAX_SAMPLE_BYTES);
	plan_unref(plan);
	send_mark(RECORD_BEGIN);
}

static int stop(void **state)
{
	(void)state;
	resolver_free(own.resolver);
	interval_unref(own.interval);
	binary_cache_free(own.binaries);
	free(own.sample);
	return 0;
}

/* bx, bp, sp and ip, or x29, x30, sp and pc */
#define REGISTER_MASK (HOST_MACHINE == MACHINE_X86_64 ? UINT64_C(0x1c2) : UINT64_C(0x1e0000000))

/* In the order of a sample. */
static void copy_registers(uint64_t *to, const ucontext_t *context)
{
#if defined(__x86_64__)
	const greg_t *from = context->uc_mcontext.gregs;
	uint64_t values[] = { from[REG_RBX], from[REG_RBP], from[REG_RSP], from[REG_RIP] };
#else
	const mcontext_t *from = &context->uc_mcontext;
	uint64_t values[] = { from->regs[29], from->regs[30], from->sp, from->pc };
#endif
	memcpy(to, values, sizeof values);
}

/* Other frames have bytes that a sanitizer guards. */
FUNCTION __attribute__((no_sanitize("address"))) static void copy_stack(uint64_t *to,
									uint64_t start)
{
	for (uint64_t at = start; at < own.stack_end; at += sizeof *to)
		*to++ = *(const volatile uint64_t *)at;
}

/* As the kernel would: with the chain of frame pointers, or with a copy of the stack. */
FUNCTION static void take_sample(uint64_t into_caller)
{
	uint64_t registers[REGISTERS];
	ucontext_t context;

	getcontext(&context);
	copy_registers(registers, &context);
	own.into_callee = RETURN_ADDRESS();
	const uint64_t chain[CHAIN] = { registers[PC], own.into_callee, into_caller };
	bool by_chain = own.interval->plan->stacks == STACKS_FP;
	size_t stack_bytes = by_chain ? 0 : own.stack_end - registers[SP];
	size_t size = sizeof(struct record_sample) + sizeof chain + sizeof registers + stack_bytes;
	struct record_sample *sample = own.sample;

	assert_true(size <= MAX_SAMPLE_BYTES);
	*sample = (struct record_sample){ .head = { RECORD_SAMPLE, (uint32_t)size },
					  .ip = registers[PC],
					  .pid = (uint32_t)getpid(),
					  .tid = (uint32_t)getpid(),
					  .user_frames = by_chain ? CHAIN : 0,
					  .machine = HOST_MACHINE,
					  .register_mask = REGISTER_MASK,
					  .stack_bytes = (uint32_t)stack_bytes };
	memcpy(sample->data, chain, sizeof chain);
	memcpy(sample->data + sample->user_frames, registers, sizeof registers);
	if (!by_chain)
		copy_stack(sample->data + REGISTERS, registers[SP]);
}

/* Returns its return address. */
FUNCTION static uint64_t callee(void)
{
	take_sample(RETURN_ADDRESS());
	return RETURN_ADDRESS();
}

FUNCTION static void caller(uint64_t returns[2])
{
	returns[0] = callee();
	resolver_take(own.resolver, &own.sample->head);
	returns[1] = callee();
	resolver_take(own.resolver, &own.sample->head);
}

static uint64_t in_file(uint64_t address)
{
	Dl_info info;
	struct link_map *file = NULL;

	assert_true(dladdr1((void *)address, &info, (void **)&file, RTLD_DL_LINKMAP));
	return address - file->l_addr;
}

static const char *name_of(const struct names *names, uint32_t function)
{
	return names_string(names, names_function(names, function)->name);
}

/* Returns the caller's stack. */
static const struct stack *check_call(const struct stack *stack, const char *from, uint64_t site)
{
	const struct names *names = own.interval->names;
	const struct location *location = names_location(names, stack->call_site);

	assert_string_equal(name_of(names, location->function), from);
	assert_int_equal(location->offset, in_file(site));
	assert_int_equal(names_stack(names, stack->caller)->function, location->function);
	return names_stack(names, stack->caller);
}

static void check_two_sites(enum stack_mode mode)
{
	uint64_t returns[2];

	start(mode, __builtin_frame_address(0));
	caller(returns);
	send_mark(RECORD_END);
	assert_int_equal(own.interval->cell_count, 2);
	for (size_t i = 0; i < 2; i++) {
		const struct stack *stack =
			names_stack(own.interval->names, own.interval->cells[i].stack);

		stack = check_call(stack, "callee", own.into_callee - 1);
		check_call(stack, "caller", returns[i] - 1);
	}
}

static void two_call_sites_give_two_stacks_by_frame_pointers(void **state)
{
	(void)state;
	check_two_sites(STACKS_FP);
}

static void two_call_sites_give_two_stacks_by_unwind_tables(void **state)
{
	(void)state;
	check_two_sites(STACKS_DWARF);
}

/* All that /proc tells of a thread that waits. */
static void a_frame_pointer_that_was_not_sampled_is_found(void **state)
{
	(void)state;
	if (HOST_MACHINE != MACHINE_X86_64)
		skip_because("only x86-64 needs it");
	start(STACKS_DWARF, __builtin_frame_address(0));
	uint64_t into_test = callee();
	struct record_sample *sample = own.sample;

	sample->register_mask = 0x180;
	memmove(sample->data, sample->data + SP, 2 * sizeof(uint64_t) + sample->stack_bytes);
	resolver_take(own.resolver, &sample->head);
	send_mark(RECORD_END);
	const struct stack *stack = names_stack(own.interval->names, own.interval->cells->stack);

	check_call(check_call(stack, "callee", own.into_callee - 1), __func__, into_test - 1);
}

static void handler(int number, siginfo_t *info, void *context)
{
	uint64_t registers[REGISTERS];

	(void)number, (void)info;
	copy_registers(registers, context);
	callee();
	own.interrupted = registers[PC];
}

static void a_signal_has_the_interrupted_address_as_its_site(void **state)
{
	unsigned found = 0;

	(void)state;
	start(STACKS_DWARF, __builtin_frame_address(0));
	sigaction(SIGUSR1, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO },
		  NULL);
	raise(SIGUSR1);
	resolver_take(own.resolver, &own.sample->head);
	send_mark(RECORD_END);
	const struct names *names = own.interval->names;

	for (uint32_t id = own.interval->cells->stack; id; id = names_stack(names, id)->caller)
		found += names_location(names, names_stack(names, id)->call_site)->offset ==
			 in_file(own.interrupted);
	assert_int_equal(found, 1);
}

#define TEST(name) cmocka_unit_test_teardown(name, stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(two_call_sites_give_two_stacks_by_frame_pointers),
		TEST(two_call_sites_give_two_stacks_by_unwind_tables),
		TEST(a_frame_pointer_that_was_not_sampled_is_found),
		TEST(a_signal_has_the_interrupted_address_as_its_site),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
	puts("skipped: unwinding needs x86-64 or arm64");
	return 77;
}

#endif
