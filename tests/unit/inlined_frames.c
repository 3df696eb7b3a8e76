/* Inlined functions as frames, and the totals of call sites. */
#include "../support/reports.h"
#include "../support/unit.h"
#include "samptop/model/names_map.h"
#include "samptop/query/calls.h"
#include "samptop/query/traces.h"

static const struct cell *add(struct synthetic_run *run, struct spot spot, const char *calls)
{
	spot.file = "a.c";
	synthetic_add(run, &spot);
	const struct cell *added = &run->interval->cells[run->interval->cell_count - 1];

	synthetic_inline(run->names, added->location, calls);
	return added;
}

/* main calls request on line 1. That has parse inlined on lines 10 and 12, and render on 11. Line
 * 20 of parse has next inlined, and line 21 calls copy. */
static struct synthetic_run *served(bool stacks)
{
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct spot request = { .function = "request",
				.stack = stacks ? "main" : NULL,
				.call_sites = "1" };
	static const struct {
		uint32_t line, samples;
		const char *calls;
	} spots[] = { { 13, 1, "" },
		      { 30, 40, "parse:10;next:20" },
		      { 22, 20, "parse:10" },
		      { 23, 4, "parse:12" },
		      { 40, 10, "render:11" } };

	run->plan->stacks = stacks ? STACKS_FP : STACKS_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(spots); i++) {
		request.line = spots[i].line;
		request.samples = spots[i].samples;
		add(run, request, spots[i].calls);
	}
	uint32_t stack = add(run,
			     (struct spot){ .function = "copy",
					    .line = 50,
					    .samples = 100,
					    .stack = stacks ? "main;request" : NULL,
					    .call_sites = "1;21" },
			     "")
				 ->stack;

	if (stacks)
		synthetic_inline(run->names, names_stack(run->names, stack)->call_site, "parse:10");
	synthetic_tick(run);
	return run;
}

static void assert_table(struct synthetic_run *run, struct query query, struct table_layout layout,
			 const char *expected)
{
	query.span = SPAN_ALL;
	AUTO_FREE char *text =
		table_text(layout_view(synthetic_timeline(run), &query, &layout, NULL));

	assert_string_equal(text, expected);
}

#define COLUMNS(names)                                                                             \
	((struct table_layout){ .columns = names ",Samples[cpu-clock],Samples[cpu-clock]:total" })
#define HEADING(names) names ",Samples[cpu-clock],Samples[cpu-clock]:total\n"

static void rows_split_by_the_innermost_inlined_function(void **state)
{
	(void)state;
	struct synthetic_run *run = served(true);

	assert_table(
		run, (struct query){ BY_INLINED }, COLUMNS("Function,Inlined"),
		HEADING("Function,Inlined") "copy,-,100,100\nrequest,next,40,40\n"
					    "request,parse,24,164\nrequest,render,10,10\nrequest,-,1,175\nmain,-,0,175");
	synthetic_free(run);
}

static void a_lines_total_has_what_it_calls_and_what_was_inlined_there(void **state)
{
	(void)state;
	struct synthetic_run *run = served(true);
	struct report *report =
		synthetic_report(run, (struct query){ BY_LINE, .totals = true }, "Line=10");

	assert_int_equal(report_row_count(report), 1);
	assert_cell(report, "request", "Samples", 0);
	assert_cell(report, "request", "Total", 160e6);
	report_free(report);
	/* Unasked, lines that only call have no rows. */
	assert_table(run, (struct query){ BY_LINE }, (struct table_layout){ .columns = "Line" },
		     "Line\n50\n30\n22\n40\n23\n13");
	synthetic_free(run);
}

static void without_stacks_a_total_has_what_was_inlined(void **state)
{
	(void)state;
	struct synthetic_run *run = served(false);
	struct query by_line = { BY_LINE, .totals = true };
	struct report *report = synthetic_report(run, by_line, "Line=10");

	assert_cell(report, "request", "Total", 60e6);
	report_free(report);
	/* Once there are stacks, only their time counts, as for functions. */
	synthetic_plan(run, "cpu-clock");
	run->plan->stacks = STACKS_FP;
	add(run, (struct spot){ .function = "request", .stack = "", .line = 22, .samples = 3 },
	    "parse:10");
	synthetic_tick(run);
	report = synthetic_report(run, by_line, "Line=10");
	assert_cell(report, "request", "Total", 3e6);
	report_free(report);
	synthetic_free(run);
}

static void a_focus_has_the_lines_of_one_function_from_one_call_site(void **state)
{
	(void)state;
	struct synthetic_run *run = served(true);
	AUTO(focus_deinit) struct focus request = { 0 };
	AUTO(focus_deinit) struct focus parse = { 0 };

	focus_add(&request, (struct frame_pattern){ "request" });
	assert_table(run, (struct query){ BY_LINE, .focus = &request }, COLUMNS("Line"),
		     HEADING("Line") "10,60,160\n11,10,10\n12,4,4\n13,1,1");
	focus_add(&parse, (struct frame_pattern){ "request", "a.c", 10 });
	focus_add(&parse, (struct frame_pattern){ "parse" });
	assert_table(run, (struct query){ BY_LINE, .focus = &parse }, COLUMNS("Line"),
		     HEADING("Line") "20,40,40\n22,20,20\n21,0,100");
	struct report *calls =
		calls_from_lines(synthetic_timeline(run),
				 &(struct query){ .span = SPAN_ALL, .focus = &parse }, NULL);

	assert_int_equal(report_row_count(calls), 2);
	assert_int_equal(report_row(calls, 0).line, 21);
	assert_string_equal(report_row(calls, 0).function, "copy");
	assert_null(report_row(calls, 0).inlined);
	assert_int_equal(report_row(calls, 1).line, 20);
	assert_string_equal(report_row(calls, 1).inlined, "next");
	report_free(calls);
	synthetic_free(run);
}

static void callers_and_callees_are_inlined_ones_only_when_asked(void **state)
{
	(void)state;
	struct synthetic_run *run = served(true);
	const char *columns = "Function,Inlined,Samples[cpu-clock]";

	assert_table(run, (struct query){ BY_FUNCTION },
		     (struct table_layout){ .columns = "Function,Samples[cpu-clock]",
					    .callees = "request" },
		     "Function,Samples[cpu-clock]\ncopy,100\n[self],75");
	assert_table(
		run, (struct query){ BY_INLINED },
		(struct table_layout){ .columns = columns, .callees = "parse" },
		"Function,Inlined,Samples[cpu-clock]\ncopy,-,100\nrequest,next,40\n[self],-,24");
	assert_table(run, (struct query){ BY_INLINED },
		     (struct table_layout){ .columns = columns, .callers = "copy" },
		     "Function,Inlined,Samples[cpu-clock]\nrequest,parse,100");
	synthetic_free(run);
}

static void a_function_that_was_inlined_into_two_symbols_can_be_one_row(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");
	AUTO(focus_deinit) struct focus parse = { 0 };
	struct table_layout callers = { .columns = "Inlined,Samples[cpu-clock]",
					.callers = "next" };

	run->plan->stacks = STACKS_FP;
	add(run, (struct spot){ .function = "get", .stack = "", .line = 30, .samples = 2 },
	    "parse:1;next:20");
	add(run, (struct spot){ .function = "put", .stack = "", .line = 30 }, "parse:2;next:20");
	synthetic_tick(run);
	assert_table(run, (struct query){ BY_INLINED }, callers,
		     "Inlined,Samples[cpu-clock]\nparse,2\nparse,1");
	assert_table(run, (struct query){ BY_INLINED, .across_symbols = true }, callers,
		     "Inlined,Samples[cpu-clock]\nparse,3");
	focus_add(&parse, (struct frame_pattern){ "parse" });
	assert_table(run, (struct query){ BY_LINE, .focus = &parse }, COLUMNS("Line"),
		     HEADING("Line") "20,3,3");
	synthetic_free(run);
}

static void the_tree_and_the_traces_have_inlined_frames(void **state)
{
	(void)state;
	struct synthetic_run *run = served(true);
	struct query query = { BY_LINE, SPAN_ALL };
	struct report *tree = calls_tree(synthetic_timeline(run), &query, NULL, NULL);
	size_t parse = row_named(tree, "parse");

	assert_cell(tree, "parse", "Samples", 164);
	assert_int_equal(calls_node(tree, row_named(tree, "copy")).parent, parse);
	assert_int_equal(report_row(tree, parse).function_flags, FUNCTION_INLINED);
	assert_int_equal(report_row(tree, calls_node(tree, parse).parent).function_flags, 0);
	report_free(tree);

	struct traces *traces = traces_new(synthetic_timeline(run), &query, NULL);
	AUTO(strbuf_deinit) struct strbuf text = { 0 };

	for (size_t i = 0; i < traces_count(traces); i++) {
		struct trace trace = traces_get(traces, i);

		for (struct trace_frame frame; trace_frames_next(&trace.frames, &frame);)
			strbuf_format(&text, "%c%s:%u", frame.inlined ? '+' : ' ', frame.function,
				      frame.line);
		strbuf_add(&text, "\n");
	}
	assert_contains(text.data, " main:1 request:10+parse:21 copy:50\n");
	assert_contains(text.data, " main:1 request:10+parse:20+next:30\n");
	traces_free(traces);
	synthetic_free(run);
}

static void a_graph_says_that_the_line_of_a_call_site_is_yet_to_come(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct cell *added = (struct cell *)add(
		run, (struct spot){ .function = "copy", .stack = "main", .line = 5 }, "");
	struct stack stack = *names_stack(run->names, added->stack);

	stack.call_site = names_add_location(
		run->names,
		&(struct location){ 7, names_stack(run->names, stack.caller)->function });
	added->stack = names_add_stack(run->names, &stack);
	run->plan->stacks = STACKS_FP;
	synthetic_tick(run);
	/* The default screen's query, which must open no DWARF. */
	struct report *table =
		synthetic_report(run, (struct query){ BY_FUNCTION, .totals = true }, NULL);

	assert_false(report_summary(table)->lines_pending);
	report_free(table);
	for (size_t arrived = 0; arrived < 2; arrived++) {
		struct report *tree = calls_tree(synthetic_timeline(run),
						 &(struct query){ .span = SPAN_ALL }, NULL, NULL);

		assert_int_equal(report_summary(tree)->lines_pending, !arrived);
		assert_int_equal(report_row_count(tree), 3 + arrived);
		report_free(tree);
		synthetic_inline(run->names, stack.call_site, "parse:3");
	}
	synthetic_free(run);
}

static void
inlined_calls_are_carried_into_other_names_and_nest_no_deeper_than_the_limit(void **state)
{
	(void)state;
	struct names *from = names_new(), *to = names_new();
	uint32_t location = names_add_location(from, &(struct location){ 1 });
	struct names_map *map = names_map_new(from, to);

	synthetic_inline(from, location, "parse:10;next:20");
	const struct inlined_call *next = names_inlined_call(
		to, names_line(to, names_map_carry(map, NAMES_LOCATIONS, location)).inlined);

	assert_string_equal(names_inlined_name(to, next->name), "next");
	assert_string_equal(names_file(to, next->file), "a.c");
	assert_int_equal(names_inlined_call(to, next->caller)->line, 10);
	struct inlined_call call = { .name = next->name };
	int depth = 0;

	while ((call.caller = names_add_inlined_call(to, &call)))
		depth++;
	assert_int_equal(depth, NAMES_MAX_INLINE_DEPTH);
	names_map_free(map);
	names_unref(from);
	names_unref(to);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rows_split_by_the_innermost_inlined_function),
		cmocka_unit_test(a_lines_total_has_what_it_calls_and_what_was_inlined_there),
		cmocka_unit_test(without_stacks_a_total_has_what_was_inlined),
		cmocka_unit_test(a_focus_has_the_lines_of_one_function_from_one_call_site),
		cmocka_unit_test(callers_and_callees_are_inlined_ones_only_when_asked),
		cmocka_unit_test(a_function_that_was_inlined_into_two_symbols_can_be_one_row),
		cmocka_unit_test(the_tree_and_the_traces_have_inlined_frames),
		cmocka_unit_test(a_graph_says_that_the_line_of_a_call_site_is_yet_to_come),
		cmocka_unit_test(
			inlined_calls_are_carried_into_other_names_and_nest_no_deeper_than_the_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
