/* The reader of CPython on a fake memory, and how instant samples stand in for others. */
#include <stdlib.h>

#include "../../src/resolve/script_weights.h"
#include "../support/fake_python.h"
#include "../support/unit.h"

#define WHOLE "shop.py:Shop.add:12 | demo/sum.py:total:21 shop.py:<module>:30 "

static const unsigned minors[] = { 11, 12, 14 };

struct attached {
	struct fake_python python;
	struct runtime *runtime;
};

static void attach(struct attached *at, unsigned minor)
{
	fake_python_init(&at->python, minor);
	at->runtime = fake_python_attach(&at->python, NULL);
	assert_non_null(at->runtime);
}

static void detach(struct attached *at)
{
	at->runtime->ops->detach(at->runtime);
	fake_python_deinit(&at->python);
}

static void set(struct attached *at, uint64_t address, uint64_t value)
{
	fake_memory_set(at->python.memory, address, uint64_t, value);
}

static uint64_t get(const struct attached *at, uint64_t address)
{
	return memory_value(&at->python.memory->memory, address, uint64_t);
}

static void check_read(struct attached *at, const char *beginning)
{
	AUTO_FREE char *text = fake_python_read(at->runtime, FAKE_PYTHON_TID);

	if (strlen(text) > strlen(beginning))
		text[strlen(beginning)] = '\0';
	assert_string_equal(text, beginning);
}

static void frames_have_names_lines_and_their_native_frame(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(minors); i++) {
		AUTO(detach) struct attached at;

		attach(&at, minors[i]);
		check_read(&at, WHOLE);
		set(&at, at.python.frames[0] + at.python.layout.frame.instruction,
		    at.python.codes[0] + at.python.layout.code.code_adaptive + 10);
		check_read(&at, "shop.py:Shop.add:0 ");
		AUTO_FREE char *idle = fake_python_read(at.runtime, FAKE_PYTHON_TID + 1);
		AUTO_FREE char *native = fake_python_read(at.runtime, FAKE_PYTHON_TID + 2);

		assert_string_equal(idle, "");
		assert_string_equal(native, "");
	}
}

static void names_of_every_width_become_utf8(void **state)
{
	static const struct {
		const void *units;
		unsigned width;
		const char *read;
	} names[] = { { "f\xfc", 1, "shop.py:fü:" },
		      { u"日本", 2, "shop.py:日本:" },
		      { U"𐐀é", 4, "shop.py:𐐀é:" } };
	AUTO(detach) struct attached at;

	(void)state;
	attach(&at, 14);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		set(&at, at.python.codes[0] + at.python.layout.code.qualname,
		    fake_python_string(&at.python, names[i].units, 2, names[i].width));
		check_read(&at, names[i].read);
	}
}

/* Each change is undone before the next. */
static void nothing_is_followed_from_what_is_not_living_code(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(minors); i++) {
		AUTO(detach) struct attached at;
		const struct fake_python *python = &at.python;

		attach(&at, minors[i]);
		uint64_t code = python->codes[1], frame = python->frames[1];
		uint64_t name_slot = code + python->layout.code.qualname;
		uint64_t secret = fake_python_string(&at.python, "secret", 6, 1);
		uint64_t long_name = fake_python_string(&at.python, "long", 4, 1);
		const uint64_t changes[][2] = {
			{ code, 0 },
			{ code, UINT64_C(0x7f1234567890) },
			{ code + PY_OBJECT_TYPE, python->string_type },
			{ name_slot, secret },
			{ name_slot, long_name },
			{ name_slot, 8 },
			{ frame + python->layout.frame.instruction, code + 4096 },
			{ frame + python->layout.frame.previous, python->frames[0] },
			{ frame + python->layout.frame.previous, 0 },
		};

		set(&at, secret + PY_OBJECT_TYPE, python->bytes_type);
		set(&at, long_name + PY_OBJECT_SIZE, UINT64_C(1) << 62);
		for (size_t j = 0; j < ARRAY_SIZE(changes); j++) {
			uint64_t before = get(&at, changes[j][0]);

			check_read(&at, WHOLE);
			set(&at, changes[j][0], changes[j][1]);
			check_read(&at, "not read");
			set(&at, changes[j][0], before);
		}
	}
}

static void code_in_the_very_place_of_other_code_gets_its_own_name(void **state)
{
	AUTO(detach) struct attached at;

	(void)state;
	attach(&at, 11);
	uint64_t text = get(&at, at.python.codes[0] + at.python.layout.code.qualname) +
			at.python.layout.ascii_size;

	for (int i = 0; i < 20; i++) {
		fake_memory_write(at.python.memory, text, i % 2 ? "Shop" : "Cart", 4);
		check_read(&at, i % 2 ? "shop.py:Shop.add" : "shop.py:Cart.add");
	}
}

static void the_gil_is_known_with_its_holder(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(minors); i++) {
		AUTO(detach) struct attached at;
		uint32_t holder = 0;

		attach(&at, minors[i]);
		assert_false(at.runtime->ops->find_lock(at.runtime, 0, at.python.thread, &holder));
		assert_true(at.runtime->ops->find_lock(at.runtime, 0, at.python.gil + 72, &holder));
		assert_int_equal(holder, FAKE_PYTHON_TID);
		set(&at, at.python.gil + PY_GIL_LOCKED, 0);
		assert_true(at.runtime->ops->find_lock(at.runtime, 0, at.python.gil + 72, &holder));
		assert_int_equal(holder, 0);
	}
}

static void check_unknown(size_t member, uint64_t offset, uint64_t value, const char *why)
{
	AUTO(fake_python_deinit) struct fake_python python;
	struct error err = { 0 };

	fake_python_init(&python, 14);
	fake_memory_set(python.memory, *(uint64_t *)((char *)&python + member) + offset, uint64_t,
			value);
	assert_null(fake_python_attach(&python, &err));
	assert_contains(err.text, why);
}

static void unknown_versions_and_builds_are_said_to_be_so(void **state)
{
	(void)state;
	check_unknown(offsetof(struct fake_python, version), 0, 0x030f00f0, "3.15 is unknown");
	check_unknown(offsetof(struct fake_python, version), 0, 0x030e00b1, "pre-release");
	check_unknown(offsetof(struct fake_python, runtime), 16, 1, "free-threaded");
	check_unknown(offsetof(struct fake_python, runtime), 336, 4000, "this build");
	check_unknown(offsetof(struct fake_python, code_type), PY_TYPE_BASIC_SIZE, 224,
		      "this build");
}

enum { NOT_READ = 1, FIRST, SECOND };

static void add_samples(struct script_weights *weights, unsigned count, uint32_t tid,
			uint32_t location, uint16_t lane)
{
	struct script_cell sample = {
		{ .task = tid, .location = location, .lane = lane, .samples = 1 },
		.pid = 1,
		.tid = tid
	};

	sample.cell.weight = location == NOT_READ ? 1000 : 0;
	while (count--) {
		if (location == NOT_READ)
			vec_push(&weights->ordinary, sample);
		else
			vec_push(&weights->instant, sample);
	}
}

/* Cycles in two sets, instructions in one, and the timer. Sets the events of each location. */
static void settle(struct script_weights *weights, bool share, uint64_t events[][SECOND + 1])
{
	struct plan *plan = plan_new();
	AUTO(cell_table_deinit) struct cell_table cells;
	char name[] = "event";

	for (unsigned i = 0; i < 3; i++)
		plan_add_event(plan, &(struct event){ name, i < 2 ? EVENT_HARDWARE : EVENT_TIMER });
	plan->timer = 2;
	vec_push(&plan->lanes, (struct lane){ 0, 0 });
	vec_push(&plan->lanes, (struct lane){ 1, 0 });
	vec_push(&plan->lanes, (struct lane){ 2, SET_ALWAYS });
	vec_push(&plan->lanes, (struct lane){ 0, 1 });
	struct interval *interval = interval_new(plan, 1);

	cell_table_init(&cells);
	script_weights_settle(weights, plan, share, &cells);
	cell_table_finish(&cells, interval, NULL);
	for (size_t i = 0; i < interval->cell_count; i++)
		events[interval->cells[i].lane][interval->cells[i].location] +=
			interval->cells[i].weight;
	interval_unref(interval);
	plan_unref(plan);
	script_weights_deinit(weights);
}

static void the_timer_divides_cycles_but_no_other_hardware_event(void **state)
{
	struct script_weights weights = { 0 };
	uint64_t events[4][SECOND + 1] = { 0 };

	(void)state;
	for (uint16_t lane = 0; lane < 4; lane++)
		add_samples(&weights, 40, 1, NOT_READ, lane);
	add_samples(&weights, 6, 1, FIRST, 2);
	add_samples(&weights, 2, 1, SECOND, 2);
	settle(&weights, true, events);
	for (unsigned lane = 0; lane < 4; lane++) {
		assert_int_equal(events[lane][NOT_READ], lane == 1 ? 40000 : 0);
		assert_int_equal(events[lane][FIRST], lane == 1 ? 0 : 30000);
		assert_int_equal(events[lane][SECOND], lane == 1 ? 0 : 10000);
	}
}

static void short_threads_share_only_where_their_samples_are_fair(void **state)
{
	(void)state;
	for (unsigned share = 0; share < 2; share++) {
		struct script_weights weights = { 0 };
		uint64_t events[4][SECOND + 1] = { 0 };

		for (uint32_t tid = 2; tid < 6; tid++)
			add_samples(&weights, 1, tid, NOT_READ, 2);
		add_samples(&weights, 1, 2, FIRST, 2);
		add_samples(&weights, 100, 9, NOT_READ, 2);
		add_samples(&weights, 25, 9, SECOND, 2);
		settle(&weights, share, events);
		assert_int_equal(events[2][FIRST], share ? 4000 : 1000);
		assert_int_equal(events[2][NOT_READ], share ? 0 : 3000);
		assert_int_equal(events[2][SECOND], 100000);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(frames_have_names_lines_and_their_native_frame),
		cmocka_unit_test(names_of_every_width_become_utf8),
		cmocka_unit_test(nothing_is_followed_from_what_is_not_living_code),
		cmocka_unit_test(code_in_the_very_place_of_other_code_gets_its_own_name),
		cmocka_unit_test(the_gil_is_known_with_its_holder),
		cmocka_unit_test(unknown_versions_and_builds_are_said_to_be_so),
		cmocka_unit_test(the_timer_divides_cycles_but_no_other_hardware_event),
		cmocka_unit_test(short_threads_share_only_where_their_samples_are_fair),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
