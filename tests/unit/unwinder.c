/* What surrounds a walk: registers of any machine, frame steppers, and the size of the copy. */
#include "../../src/resolve/stack_sizer.h"
#include "../support/unit.h"
#include "samptop/base/clock.h"

static void registers_get_dwarf_s_numbers_on_any_machine(void **state)
{
	/* x86's bx, bp, sp, ip, flags and r15; Arm's x29, sp and pc */
	static const uint64_t values[] = { 10, 11, UINT64_C(1) << 32 | 12, 13, 14, 15 };
	struct registers registers;

	(void)state;
	registers_from_perf(&registers, MACHINE_X86_64, false, 0x8003c2, values);
	assert_int_equal(registers.known, 1 << 3 | 1 << 6 | 1 << 7 | 1 << 15 | 1 << 16);
	assert_int_equal(registers_get(&registers, 16), 13);
	assert_int_equal(registers_get(&registers, 15), 15);
	registers_from_perf(&registers, MACHINE_X86_64, true, 0x8003c2, values);
	assert_int_equal(registers.known, 1 << 3 | 1 << 4 | 1 << 5 | 1 << 8);
	assert_int_equal(registers_get(&registers, registers_abi(&registers)->sp), 12);
	registers_from_perf(&registers, MACHINE_ARM64, false, 0x1a0000000, values);
	assert_int_equal(registers_get(&registers, registers_abi(&registers)->sp), 11);
	registers_from_perf(&registers, MACHINE_ARM64, true, 0x1a0000000, values);
	assert_int_equal(registers.known, 0);
}

/* JIT code at addresses below UNMAPPED. That from OWNED on is a stepper's. */
enum { PLAIN = 0x100, OWNED = 0x200, BROKEN = 0x300, UNMAPPED = 0x400, STACK = 0x1000 };
enum { FIRST_OWNED = 77, SECOND_OWNED };

static struct code_address *find_jit_code(void *context, uint64_t address)
{
	static struct code_address code;
	uint32_t function = address - PLAIN < UNMAPPED - PLAIN ? *(uint32_t *)context : 0;

	code = (struct code_address){ .function = function,
				      .location = (uint32_t)address,
				      .rule = RULE_NONE };
	return &code;
}

/* Its frames are two words, and each stands for two functions. */
static enum step_result step_owned(void *context, struct unwind_frame *frame,
				   const struct stack_copy *stack, struct call_chain *chain)
{
	const struct machine_abi *abi = registers_abi(&frame->registers);
	uint64_t *values = frame->registers.values;

	(void)context;
	if (values[abi->pc] != OWNED)
		return values[abi->pc] == BROKEN ? STEP_CANNOT : STEP_NOT_MINE;
	call_chain_push(chain, (struct chain_frame){ FIRST_OWNED });
	call_chain_push(chain, (struct chain_frame){ SECOND_OWNED });
	chain->asked_bytes = 20000;
	assert_true(stack_copy_read(stack, values[abi->sp] + 8, 8, &values[abi->pc]));
	values[abi->sp] += 16;
	return STEP_DONE;
}

static void a_stepper_takes_its_frames_and_hands_back(void **state)
{
	static const uint64_t stack[] = { STACK + 32, OWNED, 0, PLAIN + 9, STACK + 48, BROKEN };
	static struct call_chain chain;
	struct names *names = names_new();
	uint32_t jit = names_add_function(
		names, &(struct function){ .name = names_add_string(names, "jit") });
	struct unwinder unwinder = { rule_cache_new(names),
				     { find_jit_code, &jit },
				     { step_owned } };
	struct user_state thread = { { MACHINE_X86_64 }, { stack, STACK, sizeof stack } };
	const struct machine_abi *abi = registers_abi(&thread.registers);

	(void)state;
	registers_set(&thread.registers, abi->pc, PLAIN);
	registers_set(&thread.registers, abi->sp, STACK);
	registers_set(&thread.registers, abi->fp, STACK);
	unwind(&unwinder, &thread, &chain);
	const struct chain_frame expected[] = { { jit, PLAIN, STACK },
						{ FIRST_OWNED },
						{ SECOND_OWNED },
						{ jit, PLAIN + 8, STACK + 32 },
						{ jit, BROKEN - 1, STACK + 48 } };

	assert_int_equal(chain.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < chain.count; i++) {
		assert_int_equal(chain.frames[i].function, expected[i].function);
		assert_int_equal(chain.frames[i].location, expected[i].location);
		assert_int_equal(chain.frames[i].sp, expected[i].sp);
	}
	assert_false(chain.whole);
	assert_int_equal(chain.asked_bytes, 20000);
	rule_cache_free(unwinder.rules);
	names_unref(names);
}

struct sizer_fixture {
	struct stack_sizes sizes;
	struct stack_sizer sizer;
	uint64_t now_ns;
	bool has_frame_pointers;
};

/* Seconds of 100 samples each, which need little but for `deep` of them. Returns the size after. */
static uint32_t pass(struct sizer_fixture *fixture, enum stack_mode mode, int seconds, int deep,
		     uint32_t deep_bytes)
{
	static struct call_chain chain;

	chain.has_frame_pointers = fixture->has_frame_pointers;
	fixture->sizer.sizes = &fixture->sizes;
	stack_sizer_begin(&fixture->sizer, mode, fixture->now_ns);
	while (seconds--) {
		for (int i = 0; i < 100; i++) {
			chain.needed_bytes = i < deep ? deep_bytes : 16;
			stack_sizer_note(&fixture->sizer, &chain);
		}
		stack_sizer_begin(&fixture->sizer, mode, fixture->now_ns += NS_PER_S);
	}
	return stack_sizes_get(&fixture->sizes, mode);
}

static void dwarf_s_copy_shrinks_slowly_and_grows_for_one_stack(void **state)
{
	struct sizer_fixture fixture = { 0 };

	(void)state;
	assert_int_equal(pass(&fixture, STACKS_DWARF, 4, 1, 10000), STACK_COPY_MOST);
	assert_int_equal(pass(&fixture, STACKS_DWARF, 1, 0, 0), 32768);
	assert_int_equal(pass(&fixture, STACKS_DWARF, 5, 0, 0), STACK_COPY_SMALL);
	assert_int_equal(pass(&fixture, STACKS_DWARF, 1, 1, STACK_COPY_SMALL + 8), STACK_COPY_MOST);
	assert_int_equal(pass(&fixture, STACKS_DWARF, 8, 0, 0), STACK_COPY_MOST);
}

static void frame_pointers_get_more_for_many_stacks_or_on_request(void **state)
{
	struct sizer_fixture fixture = { 0 };

	(void)state;
	assert_int_equal(pass(&fixture, STACKS_FP, 5, 2, 30000), STACK_COPY_LEAST);
	assert_int_equal(pass(&fixture, STACKS_FP, 1, 20, 30000), STACK_COPY_SMALL);
	stack_sizer_ask(&fixture.sizer, 20000);
	assert_int_equal(pass(&fixture, STACKS_FP, 20, 0, 0), 32768);
	assert_int_equal(pass(&fixture, STACKS_FP, 20, 0, 0), STACK_COPY_LEAST);
}

static void a_frugal_copy_grows_only_for_code_with_frame_pointers(void **state)
{
	struct sizer_fixture fixture = { .sizes.frugal = true };

	(void)state;
	assert_int_equal(pass(&fixture, STACKS_FP, 1, 100, 3000), STACK_COPY_LEAST);
	fixture.has_frame_pointers = true;
	assert_int_equal(pass(&fixture, STACKS_FP, 1, 100, 3000), STACK_COPY_SMALL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(registers_get_dwarf_s_numbers_on_any_machine),
		cmocka_unit_test(a_stepper_takes_its_frames_and_hands_back),
		cmocka_unit_test(dwarf_s_copy_shrinks_slowly_and_grows_for_one_stack),
		cmocka_unit_test(frame_pointers_get_more_for_many_stacks_or_on_request),
		cmocka_unit_test(a_frugal_copy_grows_only_for_code_with_frame_pointers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
