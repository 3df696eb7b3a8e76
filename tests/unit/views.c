/* Views, call graphs and comparisons, as the tables that commands print. */
#include "../support/reports.h"
#include "../support/unit.h"
#include "samptop/query/calls.h"
#include "samptop/query/diff.h"
#include "samptop/query/traces.h"

#define ADD(...) synthetic_add(run, &(struct spot){ __VA_ARGS__ })
#define ID "3f2a1b4c5d6e0123456789abcdef0123456789abcdef0123456789abcdef0123"

struct view_request {
	struct query query;
	const char *where;
	struct table_layout layout;
};

/* The table, or else the message. */
static char *view_text(struct synthetic_run *run, struct view_request view)
{
	AUTO(strlist_deinit) struct strlist where = { 0 };
	struct error err = { 0 };

	strlist_split(&where, view.where ? view.where : "", ';');
	view.query.where = &where;
	view.query.keys = view.query.keys ? view.query.keys : BY_FUNCTION;
	view.query.span = view.query.span.to_ns ? view.query.span : SPAN_ALL;
	struct table *table = layout_view(synthetic_timeline(run), &view.query, &view.layout, &err);

	assert_int_equal(err.kind, table ? ERROR_NONE : ERROR_USAGE);
	return table ? table_text(table) : str_dup(err.text);
}

#define assert_view(expected, ...)                                                                 \
	do {                                                                                       \
		AUTO_FREE char *text = view_text(run, (struct view_request){ __VA_ARGS__ });       \
		assert_string_equal(text, expected);                                               \
	} while (0)

#define assert_refused(part, ...)                                                                  \
	do {                                                                                       \
		AUTO_FREE char *text = view_text(run, (struct view_request){ __VA_ARGS__ });       \
		assert_contains(text, part);                                                       \
	} while (0)

static struct synthetic_run *two_threads(void)
{
	struct synthetic_run *run = synthetic_new("cpu-clock,page-faults");

	for (int i = 0; i < 2; i++) {
		ADD(.thread = "hasher", .tid = 1234, .function = "hash(int)", .samples = 300,
		    .file = "/src/a.c", .line = 7, .cpu = 1);
		ADD(.function = "load", .samples = 100);
		ADD(.function = "load", .event = "page-faults", .samples = 5);
		synthetic_tick(run);
		synthetic_fresh_names(run);
	}
	return run;
}

static void the_thread_view_has_a_row_per_thread_and_event(void **state)
{
	(void)state;
	struct synthetic_run *run = two_threads();
	struct query threads = { BY_THREAD, SPAN_ALL };
	AUTO_FREE char *supported = layout_supported_columns(
		synthetic_timeline(run), &threads, &(struct table_layout){ .hex_ids = true }, NULL);

	assert_view("Thread,Process,TID,PID,Event,Samples,Events,%Selection,%Total\n"
		    "hasher,app,0x4d2,0x64,cpu-clock,600,600000000,75.0,75.0\n"
		    "app,app,0x64,0x64,cpu-clock,200,200000000,25.0,25.0\n"
		    "app,app,0x64,0x64,page-faults,10,10000,100.0,100.0",
		    threads, .layout.hex_ids = true);
	assert_string_equal(supported,
			    "Thread,Process,TID:hex,PID:hex,Event,EventId:dec,Samples:dec,"
			    "SAV:dec,Events:dec,Coverage:dec,Estimate:dec,%Selection,%Total,%CPU,"
			    "UserFunction,User,Command,%Kern");
	assert_view("tid,Events[1],%cpu\n100,10k,10.0", threads,
		    .layout = { " tid:DEC , Events[1]:si,%cpu,", "Samples[faults]", .limit = 1,
				.hex_ids = true });
	synthetic_free(run);
}

static void conditions_select_by_any_key(void **state)
{
	(void)state;
	static const char *const conditions[] = {
		"TID=0x4d2", "tid = 1234", "Thread=hasher;Thread=none", "Function=hash",
		"File=a.c",  "Line=7",     "CPU=1;EventId=0",
	};
	struct synthetic_run *run = two_threads();

	for (size_t i = 0; i < ARRAY_SIZE(conditions); i++)
		assert_view("Function,%Selection,%Total\nhash(int),100.0,75.0",
			    .where = conditions[i], .layout.columns = "Function,%Selection,%Total");
	assert_view("Function,Line\nload,-", .query.keys = BY_LINE,
		    .where = "Line=", .layout.columns = "Function,Line");
	assert_view("Function,Samples\nload,10", .where = "Event=page-faults",
		    .layout.columns = "Function,Samples");
	assert_view("%Selection,%Total\n100.0,37.5",
		    .query = { .span = { 0, NS_PER_S }, .search = "HASH", .share_of_run = true },
		    .layout.columns = "%Selection,%Total");
	synthetic_free(run);
}

static void wrong_names_are_refused_with_the_nearest(void **state)
{
	(void)state;
	struct synthetic_run *run = two_threads();
	struct ratio ratio = { (char *)"R", (char *)"2*[page-fautls]", NULL, NAN };
	struct ratio_list ratios = { &ratio, 1 };

	assert_refused("did you mean Samples?", .layout.columns = "Sampels");
	assert_refused("'cycles' was not collected", .layout.columns = "Samples[cycles]");
	assert_refused("add -threads", .layout.columns = "TID");
	assert_refused("':hax' is no format", .layout.sort = "Samples:hax");
	assert_refused("expected ]", .layout.columns = "Samples[sched:x");
	assert_refused("did you mean Thread?", .where = "Thraed=a");
	assert_refused("PID takes a number", .where = "PID=x");
	assert_refused("did you mean page-faults?", .query.ratios = &ratios);
	assert_refused("'page-fautls' was not", .query.optional_ratios = &ratios,
		       .layout.columns = "R");
	assert_refused("no call stacks", .layout.callers = "load");
	synthetic_free(run);
}

static void kernel_samples_are_shown_charged_or_hidden(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock,context-switches");
	struct table_layout layout = { "Function,Samples[0],Samples[cs]", "Function" };

	run->plan->events.items[1].flags |= EVENT_CHARGES_CALLER;
	ADD(.samples = 5);
	ADD(.kernel = true, .function = "copy", .caller = "main", .samples = 3);
	ADD(.kernel = true, .function = "schedule", .caller = "main", .event = "cs");
	ADD(.kernel = true, .function = "worker", .pid = 2, .event = "cs");
	synthetic_tick(run);
	assert_view("Function,Samples[0],Samples[cs]\ncopy,3,0\nmain,5,1\nworker,0,1",
		    .layout = layout);
	assert_view("Function,Samples[0],Samples[cs]\nmain,8,1\nworker,0,1",
		    .query.kernel = KERNEL_CALLER, .layout = layout);
	assert_view("Function,Samples[0],Samples[cs]\nmain,5,1", .query.kernel = KERNEL_HIDE,
		    .layout = layout);
	synthetic_free(run);
}

static void containers_are_named_from_cgroup_paths(void **state)
{
	(void)state;
	static const char *const cases[][2] = {
		{ "/system.slice/docker-" ID ".scope", "docker:3f2a1b4c5d6e" },
		{ "/docker/" ID "/init.scope", "docker:3f2a1b4c5d6e" },
		{ "/machine.slice/libpod-" ID ".scope/container", "podman:3f2a1b4c5d6e" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "-" },
		{ "/kubepods.slice/pod1.slice/cri-containerd-" ID ".scope", "k8s:3f2a1b4c5d6e" },
		{ "/kubepods/burstable/pod1/" ID, "k8s:3f2a1b4c5d6e" },
		{ "/lxc.payload.web/system.slice/cron.service", "lxc:web" },
		{ "/machine.slice/machine-my\\x2dbox.scope/payload", "nspawn:my-box" },
		{ "/system.slice/docker.service", "-" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct synthetic_run *run = synthetic_new("cpu-clock");
		AUTO_FREE char *expected = str_format("Container\n%s", cases[i][1]);

		ADD(.cgroup = cases[i][0]);
		synthetic_tick(run);
		assert_view(expected, .query.keys = BY_CGROUP, .layout.columns = "Container");
		synthetic_free(run);
	}
}

/* A second without stacks, then one in which `leaf` is called from `a` and from a recursion. */
static struct synthetic_run *with_stacks(void)
{
	struct synthetic_run *run = synthetic_new("cpu-clock,x");

	ADD(.function = "leaf", .samples = 1000);
	ADD(.function = "early");
	synthetic_tick(run);
	synthetic_plan(run, "cpu-clock,x");
	synthetic_ratio(run, "X", "1000*[x]/[cpu-clock]", NAN);
	synthetic_ratio(run, "Own", "[callgraph:Self]/[callgraph:Total]", NAN);
	ADD(.function = "leaf", .stack = "main;a", .samples = 300);
	ADD(.function = "leaf", .stack = "main;rec;rec;rec", .samples = 100);
	ADD(.function = "rec", .stack = "main;rec", .samples = 100);
	ADD(.function = "leaf", .stack = "main;a", .event = "x", .samples = 150);
	synthetic_tick(run);
	return run;
}

static void totals_count_recursion_once_and_only_time_with_stacks(void **state)
{
	(void)state;
	struct synthetic_run *run = with_stacks();

	assert_view(
		"Function,Samples[0],Total[0],%CPU:total,X:total,Own\n"
		"main,0,500M,50.0,0.30,0.00\nleaf,1400,400M,40.0,0.38,1.00\n"
		"a,0,300M,30.0,0.50,0.00\nrec,100,200M,20.0,0.00,0.50\nearly,1,-,-,-,-",
		.layout = { "Function,Samples[0],Total[0]:si,%CPU:total,X:total,Own", "Total[0]" });
	assert_view("Function,Total\nmain,500M\nmain,150k", .where = "Function=main",
		    .layout.columns = "Function,Total:si");
	synthetic_free(run);
}

static void callers_and_callees_share_a_functions_total(void **state)
{
	(void)state;
	struct synthetic_run *run = with_stacks();

	assert_view("Function,%Selection[0],X\na,75.0,0.50\nrec,25.0,0.00",
		    .layout = { "Function,%Selection[0],X", .callers = "leaf" });
	assert_view("Function,Samples[0]\n[self],100\nleaf,100\nrec,200",
		    .layout = { "Function,Samples[0]", "Function", .callees = "rec" });
	assert_refused("did you mean leaf?", .layout.callees = "laef");
	synthetic_free(run);
}

static void the_tree_has_a_row_per_path(void **state)
{
	(void)state;
	struct synthetic_run *run = with_stacks();
	struct report *tree = calls_tree(synthetic_timeline(run),
					 &(struct query){ .span = SPAN_ALL }, NULL, NULL);
	size_t a = calls_node(tree, calls_node(tree, 0).first_child).first_child;
	struct diff *same = diff_new(tree, tree, false);

	assert_int_equal(report_row_count(tree), 8);
	assert_int_equal(diff_row_count(same), 8);
	assert_cell(tree, "all", "Samples", 500);
	assert_cell(tree, "a", "X", 0.5);
	assert_int_equal(a, row_named(tree, "a"));
	assert_int_equal(calls_node(tree, a).depth, 2);
	assert_string_equal(report_row(tree, calls_node(tree, a).next_sibling).function, "rec");
	assert_near(report_summary(tree)->cut_off_percent, 0, 0);
	diff_free(same);
	report_free(tree);
	synthetic_free(run);
}

/* main calls big (900) and small (90); small calls one (60), two (29) and Tiny (1). */
static struct synthetic_run *uneven_calls(const char *module)
{
	struct synthetic_run *run = synthetic_new("cpu-clock,x");

	ADD(.module = module, .function = "big", .stack = "main", .samples = 900);
	ADD(.function = "main", .stack = "", .samples = 10);
	ADD(.function = "one", .stack = "main;small", .samples = 60);
	ADD(.function = "two", .stack = "main;small", .samples = 29);
	ADD(.function = "Tiny", .stack = "main;small;Tiny");
	ADD(.function = "two", .stack = "main;small", .event = "x");
	synthetic_tick(run);
	return run;
}

static struct report *tree_of(struct synthetic_run *run, struct call_tree_options options)
{
	return calls_tree(synthetic_timeline(run), &(struct query){ .span = SPAN_ALL }, &options,
			  NULL);
}

/* Frees the tree. */
static void assert_tree(struct report *tree, const char *expected)
{
	AUTO(strbuf_deinit) struct strbuf text = { 0 };
	struct column samples;

	assert_true(report_column(tree, "Samples", &samples, NULL));
	for (size_t row = 0; row < report_row_count(tree); row++)
		strbuf_format(&text, "%s%s=%.0f", row ? " " : "", report_row(tree, row).function,
			      report_value(tree, row, &samples).number);
	assert_string_equal(text.data, expected);
	report_free(tree);
}

static void small_paths_count_only_in_their_callers_rows(void **state)
{
	(void)state;
	struct synthetic_run *run = uneven_calls("app"), *renamed = uneven_calls("other");
	struct synthetic_run *before = uneven_calls("older");
	struct report *tree = tree_of(run, (struct call_tree_options){ .highlight = "tINY" });
	struct report *like = tree_of(renamed, (struct call_tree_options){ 0.05 });
	uint64_t small = report_row_identity(tree, row_named(tree, "small"));
	const char *coarse = "all=1000 main=1000 big=900";

	assert_near(calls_highlighted_share(tree), 0.001, 1e-9);
	report_free(tree);
	tree = tree_of(run, (struct call_tree_options){ 0.25, .highlight = "O" });
	assert_near(calls_highlighted_share(tree), 0.089, 1e-9);
	assert_tree(tree, coarse);
	assert_tree(tree_of(run, (struct call_tree_options){ 0.25, true, small + 1 }), coarse);
	assert_tree(tree_of(run, (struct call_tree_options){ 0.25, true, small }),
		    "all=1000 main=1000 big=900 small=90 one=60 two=29");
	assert_tree(tree_of(run, (struct call_tree_options){ 0.25, .event = "x" }),
		    "all=1000 main=1000 small=90 two=29");
	assert_tree(tree_of(before, (struct call_tree_options){ 0.9, .like = like }),
		    "all=1000 main=1000 big=900 small=90 one=60");
	report_free(like);
	synthetic_free(run);
	synthetic_free(renamed);
	synthetic_free(before);
}

static void a_path_is_one_whatever_its_call_sites_and_names(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct query query = { BY_THREAD, SPAN_ALL };

	for (int second = 0; second < 2; second++) {
		synthetic_fresh_names(run);
		ADD(.function = "leaf", .stack = "main;a");
		ADD(.function = "leaf", .stack = "main;a");
		struct cell *second_cell = &run->interval->cells[1];
		struct stack leaf = *names_stack(run->names, second_cell->stack);
		struct stack a = *names_stack(run->names, leaf.caller);

		a.call_site = second_cell->location;
		leaf.caller = names_add_stack(run->names, &a);
		second_cell->stack = names_add_stack(run->names, &leaf);
		synthetic_tick(run);
	}
	struct traces *traces = traces_new(synthetic_timeline(run), &query, NULL);

	assert_int_equal(traces_count(traces), 1);
	assert_tree(tree_of(run, (struct call_tree_options){ 0 }), "all=4 main=4 a=4 leaf=4");
	assert_view("Function,Samples\na,4", .layout = { "Function,Samples", .callers = "leaf" });
	traces_free(traces);
	synthetic_free(run);
}

static void a_cancelled_query_fails(void **state)
{
	(void)state;
	struct synthetic_run *run = with_stacks();
	struct timeline *timeline = synthetic_timeline(run);
	atomic_bool cancelled = true;
	struct query query = { BY_FUNCTION, SPAN_ALL, .cancelled = &cancelled };
	struct error err = { 0 };

	assert_null(report_new(timeline, &query, &err));
	assert_contains(err.text, "cancelled");
	assert_null(calls_report(timeline, &query, "leaf", NULL, CALLS_CALLERS, NULL));
	assert_null(calls_tree(timeline, &query, NULL, NULL));
	assert_null(traces_new(timeline, &query, NULL));
	synthetic_free(run);
}

static void a_row_counts_each_of_its_threads_once(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");

	for (uint32_t i = 0; i < 300; i++)
		ADD(.tid = 1 + i * 7 % 100);
	synthetic_tick(run);
	struct report *report = synthetic_report(run, (struct query){ BY_THREAD_NAME }, NULL);

	assert_int_equal(report_row(report, 0).thread_count, 100);
	report_free(report);
	synthetic_free(run);
}

static void traces_add_up_to_the_estimates(void **state)
{
	(void)state;
	struct synthetic_run *run = with_stacks();
	struct traces *traces =
		traces_new(synthetic_timeline(run), &(struct query){ .span = SPAN_ALL }, NULL);
	double sum = 0;

	assert_int_equal(traces_count(traces), 5);
	for (size_t i = 0; i < traces_count(traces); i++)
		sum += traces_estimate(traces, i, 0);
	assert_near(sum, 1501e6, 0);
	struct trace trace = traces_get(traces, 2);
	AUTO(strbuf_deinit) struct strbuf path = { 0 };

	for (struct trace_frame frame; trace_frames_next(&trace.frames, &frame);)
		strbuf_format(&path, "%s;", frame.function);
	assert_string_equal(path.data, "main;a;leaf;");
	assert_near(traces_estimate(traces, 2, 1), 150000, 0);
	traces_free(traces);
	synthetic_free(run);
}

static uint32_t cut_off_stack(struct synthetic_run *run)
{
	struct function mark = { .name = names_add_string(run->names, "[cut]"),
				 .flags = FUNCTION_CUT_OFF };

	return names_add_stack(
		run->names, &(struct stack){ .function = names_add_function(run->names, &mark) });
}

static void the_summary_tells_how_many_stacks_were_cut_off(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");

	ADD(.stack = "a;b", .samples = 3);
	ADD(.stack = "a");
	run->interval->cells[0].stack = cut_off_stack(run);
	synthetic_tick(run);
	struct report *report = synthetic_report(run, (struct query){ BY_PROCESS }, NULL);

	assert_near(report_summary(report)->cut_off_percent, 75, 0);
	report_free(report);
	synthetic_free(run);
}

static void a_rows_conditions_select_just_that_row(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock");
	struct query query = { BY_THREAD | BY_LINE | BY_CPU | BY_CGROUP, SPAN_ALL };

	synthetic_scatter(run, 100, 12);
	synthetic_tick(run);
	struct report *all = synthetic_report(run, query, NULL);

	assert_true(report_row_count(all) > 50);
	for (size_t row = 0; row < report_row_count(all); row++) {
		AUTO(strlist_deinit) struct strlist where = { 0 };

		report_row_conditions(all, row, &where);
		query.where = &where;
		struct report *one = report_new(synthetic_timeline(run), &query, NULL);

		assert_int_equal(report_row_count(one), 1);
		assert_int_equal(report_row(one, 0).identity, report_row(all, row).identity);
		report_free(one);
	}
	report_free(all);
	synthetic_free(run);
}

static void an_event_that_never_had_a_counter_is_unknown(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock,quiet|a|starved");

	plan_add_event(run->plan, &(struct event){ .name = (char *)"closed" });
	for (unsigned cpu = 0; cpu < run->cpu_count; cpu++)
		*interval_running(run->interval, cpu, 1) = 0;
	ADD(.samples = 100);
	synthetic_tick(run);
	assert_view("Samples[quiet],Samples[starved],Samples[closed],Total[0],%CPU\n0,-,-,-,20.0",
		    .layout.columns =
			    "Samples[quiet],Samples[starved],Samples[closed],Total[0],%CPU");
	synthetic_free(run);
}

static void runs_are_compared_by_name_in_absolute_units(void **state)
{
	(void)state;
	struct synthetic_run *made[3];
	struct compared_run runs[3];
	struct query query = { .keys = BY_THREAD | BY_FUNCTION };
	struct error err = { 0 };

	for (unsigned i = 0; i < 3; i++) {
		struct synthetic_run *run = made[i] = synthetic_new("cpu-clock");

		ADD(.pid = 10 + i, .function = "fixed", .samples = i ? 300 : 900);
		ADD(.pid = 10 + i, .function = "same", .samples = 500 + 5 * i);
		ADD(.pid = 10 + i, .function = i ? "same" : "gone", .samples = 20);
		run->interval->end_ns = (1 + i) * NS_PER_S;
		*interval_running(run->interval, 0, 0) = run->interval->end_ns;
		synthetic_tick(run);
		runs[i] = (struct compared_run){ synthetic_timeline(run), &"abc"[i], SPAN_ALL };
	}
	AUTO_FREE char *two = table_text(
		layout_diff(runs, 2, &query,
			    &(struct table_layout){
				    "Function,Samples:old,Samples,Estimate:change,Samples:noise" },
			    NULL));
	AUTO_FREE char *three = table_text(layout_diff(
		runs, 3, &query,
		&(struct table_layout){ "Samples", .limit = 1, .per_second = true }, NULL));

	assert_string_equal(two, "Function,Samples:old,Samples,Estimate:change,Samples:noise\n"
				 "fixed,900,300,-66.7,0\ngone,20,0,-100.0,0\nsame,500,525,5.0,1");
	assert_string_equal(three, "Samples@abc,Samples@bc,Samples@c\n900.0,150.0,100.0");
	assert_null(layout_diff(runs, 2, &query, &(struct table_layout){ "%Total" }, &err));
	assert_contains(err.text, "absolute units");
	for (unsigned i = 0; i < 3; i++)
		synthetic_free(made[i]);
}

static void a_function_matches_across_a_renamed_program_if_no_other_could(void **state)
{
	(void)state;
	struct synthetic_run *made[2];
	struct compared_run runs[2];

	for (unsigned i = 0; i < 2; i++) {
		struct synthetic_run *run = made[i] = synthetic_new("cpu-clock");

		ADD(.module = i ? "after" : "before", .function = "hash", .samples = i ? 300 : 900);
		ADD(.module = i ? "after" : "before", .function = "init", .samples = 100 + 100 * i);
		ADD(.module = "libc", .function = i ? "hash" : "other", .samples = 30 + 10 * i);
		if (!i)
			ADD(.module = "plugin", .function = "init", .samples = 50);
		synthetic_tick(run);
		runs[i] = (struct compared_run){ synthetic_timeline(run), "", SPAN_ALL };
	}
	AUTO_FREE char *text = table_text(layout_diff(runs, 2, &(struct query){ BY_FUNCTION },
						      &(struct table_layout){ 0 }, NULL));

	assert_string_equal(text,
			    "Function,Module,Event,Estimate:old,Estimate:new,Estimate:change\n"
			    "hash,after,cpu-clock,900M,300M,-66.7\n"
			    "init,after,cpu-clock,0,200M,-\n"
			    "init,before,cpu-clock,100M,0,-100.0\n"
			    "init,plugin,cpu-clock,50M,0,-100.0\n"
			    "hash,libc,cpu-clock,0,40M,-\n"
			    "other,libc,cpu-clock,30M,0,-100.0");
	synthetic_free(made[0]);
	synthetic_free(made[1]);
}

static double sum_estimates(struct synthetic_run *run, unsigned keys, enum kernel_mode kernel)
{
	struct report *report =
		synthetic_report(run, (struct query){ keys, .kernel = kernel }, NULL);
	struct column column;
	double sum = 0;

	assert_true(report_column(report, "Estimate[a]", &column, NULL));
	for (size_t row = 0; row < report_row_count(report); row++)
		sum += fmax(0, report_value(report, row, &column).number);
	report_free(report);
	return sum;
}

static void every_view_adds_up_to_the_same_estimate(void **state)
{
	(void)state;
	struct synthetic_run *run = synthetic_new("cpu-clock|a|b|a,c");

	for (int i = 0; i < 40; i++) {
		synthetic_scatter(run, 200, 30);
		synthetic_tick(run);
	}
	double sum = sum_estimates(run, BY_PROCESS, KERNEL_SHOW);

	assert_true(sum > 1e6);
	assert_near(sum_estimates(run, BY_LINE | BY_CPU, KERNEL_SHOW), sum, 200);
	assert_near(sum_estimates(run, BY_THREAD | BY_FUNCTION, KERNEL_CALLER), sum, 200);
	synthetic_free(run);
}

static void a_report_outlives_the_names_of_its_rows(void **state)
{
	(void)state;
	static const char *const functions[] = { "one", "two", "three", "four", "five" };
	struct synthetic_run *run = synthetic_new("cpu-clock");

	for (uint32_t i = 0; i < ARRAY_SIZE(functions); i++) {
		synthetic_fresh_names(run);
		synthetic_add(run, &(struct spot){ .function = functions[i], .samples = i + 1 });
		synthetic_add(run, &(struct spot){ .function = "always", .samples = 10 });
		synthetic_tick(run);
	}
	struct report *report = synthetic_report(run, (struct query){ BY_FUNCTION }, NULL);

	synthetic_free(run);
	assert_int_equal(report_row_count(report), ARRAY_SIZE(functions) + 1);
	assert_cell(report, "always", "Samples", 50);
	for (uint32_t i = 0; i < ARRAY_SIZE(functions); i++)
		assert_cell(report, functions[i], "Samples", i + 1);
	report_free(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_thread_view_has_a_row_per_thread_and_event),
		cmocka_unit_test(conditions_select_by_any_key),
		cmocka_unit_test(wrong_names_are_refused_with_the_nearest),
		cmocka_unit_test(kernel_samples_are_shown_charged_or_hidden),
		cmocka_unit_test(containers_are_named_from_cgroup_paths),
		cmocka_unit_test(totals_count_recursion_once_and_only_time_with_stacks),
		cmocka_unit_test(callers_and_callees_share_a_functions_total),
		cmocka_unit_test(the_tree_has_a_row_per_path),
		cmocka_unit_test(small_paths_count_only_in_their_callers_rows),
		cmocka_unit_test(a_path_is_one_whatever_its_call_sites_and_names),
		cmocka_unit_test(a_cancelled_query_fails),
		cmocka_unit_test(a_row_counts_each_of_its_threads_once),
		cmocka_unit_test(traces_add_up_to_the_estimates),
		cmocka_unit_test(the_summary_tells_how_many_stacks_were_cut_off),
		cmocka_unit_test(a_rows_conditions_select_just_that_row),
		cmocka_unit_test(an_event_that_never_had_a_counter_is_unknown),
		cmocka_unit_test(runs_are_compared_by_name_in_absolute_units),
		cmocka_unit_test(a_function_matches_across_a_renamed_program_if_no_other_could),
		cmocka_unit_test(every_view_adds_up_to_the_same_estimate),
		cmocka_unit_test(a_report_outlives_the_names_of_its_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
