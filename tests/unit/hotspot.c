/* The reader of HotSpot, on memory that a real one would not have for long enough, or at all. */
#include "../support/fake_hotspot.h"
#include "../support/unit.h"

#define OUTER "demo.Shop.main:300 StubRoutines:0 "
#define WHOLE "demo.Shop.add:31 demo.Shop.total:21 " OUTER

struct jvm {
	struct fake_hotspot vm;
	struct runtime *runtime;
	struct error err;
	struct strbuf frames;
};

static void attach(struct jvm *jvm)
{
	const struct runtime_file *file = &jvm->vm.file;

	jvm->runtime = runtime_recognise(file)->attach(file, &jvm->vm.memory->memory, &jvm->err);
}

static void start(struct jvm *jvm, unsigned version)
{
	if (HOST_MACHINE != MACHINE_X86_64)
		skip();
	*jvm = (struct jvm){ 0 };
	fake_hotspot_init(&jvm->vm, version);
	attach(jvm);
}

static void stop(struct jvm *jvm)
{
	if (jvm->runtime)
		jvm->runtime->ops->detach(jvm->runtime);
	fake_hotspot_deinit(&jvm->vm);
	strbuf_deinit(&jvm->frames);
}

static const char *walk(struct jvm *jvm, uint64_t stopped_ms)
{
	strbuf_deinit(&jvm->frames);
	fake_hotspot_walk(&jvm->vm, jvm->runtime, stopped_ms, &jvm->frames);
	return strbuf_text(&jvm->frames);
}

static uint64_t field(const struct jvm *jvm, uint64_t object, const char *name)
{
	return object + fake_hotspot_offset(&jvm->vm, name);
}

static void each_version_gives_inlined_compiled_and_interpreted_frames(void **state)
{
	(void)state;
	for (unsigned version = 17; version <= 25; version += 4) {
		AUTO(stop) struct jvm jvm;

		start(&jvm, version);
		assert_string_equal(walk(&jvm, 1), WHOLE);
		uint32_t holder = 0;

		assert_true(jvm.runtime->ops->find_lock(jvm.runtime, 1, 0, &holder));
		assert_int_equal(holder, 2);
		assert_false(jvm.runtime->ops->find_lock(jvm.runtime, 2, 0, &holder));
	}
}

static void a_frame_that_is_half_built_or_half_gone_leads_to_its_caller(void **state)
{
	/* From the thread's own place: pc, the stack pointer, and the line that the code has. */
	static const struct {
		int pc, sp;
		const char *frames;
	} places[] = {
		{ -20, 40, "demo.Shop.total:20 " OUTER }, { -19, 32, "demo.Shop.total:20 " OUTER },
		{ 60, 0, "demo.Shop.total:0 " OUTER },    { 64, 32, "demo.Shop.total:0 " OUTER },
		{ 65, 40, "demo.Shop.total:0 " OUTER },
	};
	const struct machine_abi *abi = &machine_abis[MACHINE_X86_64];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		AUTO(stop) struct jvm jvm;

		start(&jvm, 17);
		struct registers *registers = &jvm.vm.frame.registers;

		registers_set(registers, abi->fp, registers->values[abi->sp] + 128);
		registers->values[abi->pc] += (uint64_t)places[i].pc;
		registers->values[abi->sp] += (uint64_t)places[i].sp;
		assert_string_equal(walk(&jvm, 1), places[i].frames);
	}
}

static void other_versions_and_builds_are_said_to_be_unknown(void **state)
{
	AUTO(stop) struct jvm jvm;

	(void)state;
	start(&jvm, 24);
	assert_null(jvm.runtime);
	assert_string_equal(jvm.err.text, "HotSpot 24 is unknown: samptop reads 17, 21 and 25");

	fake_memory_set(jvm.vm.memory, jvm.vm.statics, uint32_t, 25);
	attach(&jvm);
	assert_null(jvm.runtime);
	assert_non_null(strstr(jvm.err.text, "this build of HotSpot 25 is unknown"));

	/* One that is still starting is worth another try. */
	jvm.err.kind = ERROR_NONE;
	fake_memory_set(jvm.vm.memory, jvm.vm.statics, uint32_t, 0);
	attach(&jvm);
	assert_null(jvm.runtime);
	assert_int_equal(jvm.err.kind, ERROR_NONE);
}

static void a_sample_from_before_its_code_was_replaced_is_not_read(void **state)
{
	AUTO(stop) struct jvm jvm;

	(void)state;
	start(&jvm, 21);
	assert_string_equal(walk(&jvm, 100), WHOLE);
	fake_memory_write(jvm.vm.memory, field(&jvm, jvm.vm.add_name, "Symbol::_body"), "pay", 3);
	fake_memory_set(jvm.vm.memory, field(&jvm, jvm.vm.nmethod, "nmethod::_compile_id"), int, 2);
	assert_string_equal(walk(&jvm, 150), WHOLE);
	assert_string_equal(walk(&jvm, 200), "? ");
	assert_string_equal(walk(&jvm, 249), "? ");
	assert_string_equal(walk(&jvm, 250), "demo.Shop.pay:31 demo.Shop.total:21 " OUTER);
}

static void a_sample_of_code_that_was_freed_is_not_read(void **state)
{
	AUTO(stop) struct jvm jvm;

	(void)state;
	start(&jvm, 17);
	assert_string_equal(walk(&jvm, 100), WHOLE);
	uint64_t block = jvm.vm.nmethod - fake_hotspot_offset(&jvm.vm, "HeapBlock");

	fake_memory_set(jvm.vm.memory, field(&jvm, block, "HeapBlock::Header::_used"), uint8_t, 0);
	assert_string_equal(walk(&jvm, 201), "? ");
}

static void code_keeps_its_names_for_the_last_samples_of_its_process(void **state)
{
	AUTO(stop) struct jvm jvm;

	(void)state;
	start(&jvm, 17);
	assert_string_equal(walk(&jvm, 100), WHOLE);
	jvm.vm.memory->size = 0;
	assert_string_equal(walk(&jvm, 200), WHOLE);
	assert_string_equal(walk(&jvm, 5000), "? ");
}

static void a_name_needs_the_right_type_at_each_step(void **state)
{
	(void)state;
	for (size_t i = 0; i < 7; i++) {
		AUTO(stop) struct jvm jvm;

		start(&jvm, 17);
		const struct fake_hotspot *vm = &jvm.vm;
		const struct {
			uint64_t address;
			uint8_t value;
		} faults[7] = {
			{ vm->add, 1 },
			{ vm->pool, 1 },
			{ field(&jvm, vm->holder, "InstanceKlass::_constants"), 1 },
			{ field(&jvm, vm->tags, "Array<u1>::_data") + 4, 8 },
			{ field(&jvm, vm->pool, "ConstantPool::_length"), 4 },
			{ field(&jvm, vm->add_name, "Symbol::_hash_and_refcount"), 0 },
			{ field(&jvm, vm->add_name, "Symbol::_body"), '\033' },
		};

		fake_memory_set(vm->memory, faults[i].address, uint8_t, faults[i].value);
		assert_string_equal(walk(&jvm, 1), "? ");
	}
}

static void no_stale_pointer_makes_private_data_a_name(void **state)
{
	AUTO(stop) struct jvm jvm;
	unsigned changed = 0;

	(void)state;
	start(&jvm, 25);
	struct fake_memory *memory = jvm.vm.memory;
	uint64_t end = FAKE_MEMORY_START + memory->used, data = fake_memory_allocate(memory, 1024);

	/* Text that ends as C's does, and that begins as a Symbol does whose count is 0. */
	for (uint64_t at = data; at < data + 1024; at += 16)
		fake_memory_write(memory, at, "\0\0\0\0\6\0secret", 12);
	for (uint64_t at = jvm.vm.statics; at < end; at += 8) {
		uint64_t old = memory_value(&memory->memory, at, uint64_t);

		for (uint64_t skew = 0; old >= FAKE_MEMORY_START && old < end && skew < 8;
		     skew += 6) {
			fake_memory_set(memory, at, uint64_t, data + skew);
			if (jvm.runtime)
				jvm.runtime->ops->detach(jvm.runtime);
			attach(&jvm);
			const char *frames = jvm.runtime ? walk(&jvm, 1) : "";

			assert_null(strstr(frames, "ecret"));
			changed += strcmp(frames, WHOLE) != 0;
			fake_memory_set(memory, at, uint64_t, old);
		}
	}
	assert_true(changed > 60);
}

static void scopes_that_form_a_cycle_are_not_read(void **state)
{
	AUTO(stop) struct jvm jvm;

	(void)state;
	start(&jvm, 17);
	uint64_t scopes = memory_value(
		&jvm.vm.memory->memory,
		field(&jvm, jvm.vm.nmethod, "CompiledMethod::_scopes_data_begin"), uint64_t);

	fake_memory_set(jvm.vm.memory, scopes + 1, uint8_t, 4);
	assert_string_equal(walk(&jvm, 1), "? ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_version_gives_inlined_compiled_and_interpreted_frames),
		cmocka_unit_test(a_frame_that_is_half_built_or_half_gone_leads_to_its_caller),
		cmocka_unit_test(other_versions_and_builds_are_said_to_be_unknown),
		cmocka_unit_test(a_sample_from_before_its_code_was_replaced_is_not_read),
		cmocka_unit_test(a_sample_of_code_that_was_freed_is_not_read),
		cmocka_unit_test(code_keeps_its_names_for_the_last_samples_of_its_process),
		cmocka_unit_test(a_name_needs_the_right_type_at_each_step),
		cmocka_unit_test(no_stale_pointer_makes_private_data_a_name),
		cmocka_unit_test(scopes_that_form_a_cycle_are_not_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
