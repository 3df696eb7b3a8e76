/* Results of earlier releases read whole, and those of later ones rightly or not at all. */
#include "../support/result_fixture.h"
#include "samptop/base/file.h"

enum { SECONDS = 4, FIRST_WAIT = 2 };

static struct result_fixture *record(void **state, bool with_waits)
{
	struct result_fixture *fixture = *state;

	for (unsigned i = 0; i < SECONDS; i++) {
		synthetic_scatter(fixture->run, 5, 50);
		if (with_waits && i >= FIRST_WAIT)
			result_fixture_add_wait(fixture);
		result_fixture_tick(fixture);
	}
	result_fixture_finish(fixture);
	return fixture;
}

/* Takes a file of tests/fixtures for the one that was written. */
static struct result_fixture *read_saved(void **state, const char *name)
{
	struct result_fixture *fixture = *state;
	const char *source = getenv("SAMPTOP_SOURCE");
	AUTO_FREE char *path = str_format("%s/tests/fixtures/%s", source ? source : ".", name);
	size_t size;
	AUTO_FREE char *bytes = file_read(path, SIZE_MAX, &size, NULL);

	assert_non_null(bytes);
	strbuf_append(&fixture->bytes, bytes, size);
	assert_true(result_fixture_read_bytes(fixture, bytes, size));
	assert_null(fixture->warning);
	strlist_extend(&fixture->written, &fixture->read);
	return fixture;
}

static void assert_reads_whole(struct result_fixture *fixture, body_editor *edit,
			       const void *context)
{
	assert_true(result_fixture_read_edited(fixture, edit, context));
	assert_same_texts(&fixture->read, &fixture->written);
	assert_null(fixture->warning);
	assert_string_not_equal(result_timeline(fixture->result)->run.host, "-");
}

#define IN_APP "/0(app,app,,,0)"
#define NO_CALLER " /0(,,,,0)+0"
#define HASH_CALLED_AT(site)                                                                       \
	" app/app/ hash" IN_APP "+46 app.c:70" NO_CALLER " hash" IN_APP                            \
	" called at run" IN_APP site " run" IN_APP " called at main" IN_APP                        \
	"+c app.c:12 main" IN_APP "\n"

static void a_result_of_version_2_reads_as_it_always_did(void **state)
{
	static const struct {
		size_t interval;
		const char *cell;
	} expected[] = {
		{ 0, "\n600 of lane 0 on 0: 100/100" HASH_CALLED_AT("+28 app.c:40") },
		{ 1, "\n601 of lane 1 on 0: 100/100" HASH_CALLED_AT("+29 app.c:41") },
		{ 1, "\n3 of lane 0 on 1: 100/100 app/app/ add_row" IN_APP "+4d app.c:77" NO_CALLER
		     " add_row" IN_APP " called at main" IN_APP "+d app.c:13 main" IN_APP
		     " weighs 5000000001 for lock held by 100/101 app/loader/\n" },
		{ 2, "\n602 of lane 1 on 0: 100/100" HASH_CALLED_AT("+28 app.c:40") },
		{ 2, "\n2 of lane 0 on 0: 100/100 app/app/ load" IN_APP "+0" NO_CALLER
		     " load" IN_APP " main" IN_APP " weighs 250000 for disk held by 0/0 //\n" },
		{ 2, "\n7 of lane 0 on 1: 100/100 app/app/ load" IN_APP "+0" NO_CALLER
		     " load" IN_APP " main" IN_APP "\n" },
	};
	struct result_fixture *fixture = read_saved(state, "version2.samptop");

	assert_int_equal(fixture->read.count, 3);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++)
		assert_contains(fixture->read.items[expected[i].interval], expected[i].cell);
}

static void append_news(const struct file_frame *frame, struct strbuf *body, const void *context)
{
	(void)frame;
	(void)context;
	strbuf_add(body, "\x81\xff news");
}

/* Replaces the body with the same sections, of which `change` has had one. */
static void change_sections(struct strbuf *bytes, void (*change)(struct strbuf *section),
			    enum section_id which)
{
	struct body_reader old =
		body_split(cursor_over(bytes->data, bytes->length), FORMAT_VERSION);
	AUTO(body_writer_deinit) struct body_writer body = { 0 };

	for (enum section_id i = 0; i < SECTION_COUNT; i++)
		if (body_has(&old, i))
			strbuf_append(&body.sections[i], old.sections[i].at,
				      (size_t)(old.sections[i].end - old.sections[i].at));
	if (body_has(&old, which))
		change(&body.sections[which]);
	strbuf_truncate(bytes, 0);
	body_join(&body, bytes);
}

static void lengthen(struct strbuf *section)
{
	append_news(NULL, section, NULL);
}

static void lengthen_section(const struct file_frame *frame, struct strbuf *body, const void *which)
{
	(void)frame;
	change_sections(body, lengthen, *(const enum section_id *)which);
}

static void more_bytes_at_the_end_of_a_body_or_a_section_are_skipped(void **state)
{
	struct result_fixture *fixture = record(state, true);

	for (enum section_id which = 0; which < SECTION_COUNT; which++)
		assert_reads_whole(fixture, lengthen_section, &which);
}

static void more_bytes_at_the_end_of_a_body_are_skipped_in_version_1_too(void **state)
{
	assert_reads_whole(read_saved(state, "version1.samptop"), append_news, NULL);
}

struct added_section {
	/* A bit for each type of frame that gets it. */
	unsigned frame_types;
	const char *name;
	uint64_t flags;
	/* Added to its true size. */
	uint64_t size_error;
};

static void add_section(const struct file_frame *frame, struct strbuf *body, const void *context)
{
	const struct added_section *added = context;
	struct strbuf longer = { 0 };

	if (!(added->frame_types >> frame->type & 1))
		return;
	put_number(&longer, (uint8_t)body->data[0] + 1U);
	put_text(&longer, added->name);
	put_number(&longer, added->flags);
	put_number(&longer, strlen("news") + added->size_error);
	strbuf_add(&longer, "news");
	strbuf_append(&longer, body->data + 1, body->length - 1);
	strbuf_deinit(body);
	*body = longer;
}

static void an_unknown_optional_section_is_skipped_in_any_frame(void **state)
{
	assert_reads_whole(
		record(state, true), add_section,
		&(struct added_section){ ~0U, "totals", ~(uint64_t)SECTION_FLAG_REQUIRED });
}

static void a_result_with_an_unknown_required_section_is_refused_by_name_but_listed(void **state)
{
	struct result_fixture *fixture = record(state, false);
	const struct added_section added = { 1 << FRAME_RUN | 1 << FRAME_INTERVAL, "totals\033",
					     SECTION_FLAG_REQUIRED };
	AUTO(result_info_deinit) struct result_info info = { 0 };

	assert_false(result_fixture_read_edited(fixture, add_section, &added));
	assert_contains(fixture->error.text, "section 'totals\\x1b'");
	assert_contains(fixture->error.text, "open it with a newer samptop");
	assert_true(result_describe(fixture->path, &info, NULL));
	assert_int_equal(info.extent.to_ns, SECONDS * NS_PER_S);
	assert_string_equal(info.run.host, "testhost");
}

static void rename_weights(const struct file_frame *frame, struct strbuf *body,
			   const void *frame_types)
{
	char *name = memmem(body->data, body->length, "weights", sizeof "weights");

	if (name && *(const unsigned *)frame_types >> frame->type & 1)
		*name = 'h';
}

static void a_required_section_that_comes_late_is_declared_before_its_first_use(void **state)
{
	struct result_fixture *fixture = record(state, true);

	/* As a killed recorder leaves it, without the closing copy of the run. */
	strbuf_truncate(&fixture->bytes, fixture->sizes.items[FIRST_WAIT]);
	assert_false(result_fixture_read_edited(fixture, rename_weights, &(unsigned){ ~0U }));
	assert_contains(fixture->error.text, "section 'heights'");
}

static void assert_waits_are_lost(struct result_fixture *fixture, body_editor *edit,
				  const void *context)
{
	assert_true(result_fixture_read_edited(fixture, edit, context));
	assert_same_texts(&fixture->read, &(struct strlist){ fixture->written.items, FIRST_WAIT });
	assert_contains(fixture->warning, "2 intervals are lost");
}

static void an_unknown_required_section_is_not_misread_if_its_declaration_is_lost(void **state)
{
	assert_waits_are_lost(record(state, true), rename_weights,
			      &(unsigned){ 1 << FRAME_INTERVAL });
}

static void shorten(struct strbuf *section)
{
	strbuf_truncate(section, section->length - 1);
}

static void shorten_section(const struct file_frame *frame, struct strbuf *body, const void *which)
{
	(void)frame;
	change_sections(body, shorten, *(const enum section_id *)which);
}

static void a_short_section_costs_its_frame(void **state)
{
	struct result_fixture *fixture = record(state, true);

	assert_waits_are_lost(fixture, shorten_section, &(enum section_id){ SECTION_WEIGHTS });
	assert_waits_are_lost(fixture, shorten_section, &(enum section_id){ SECTION_DETAILS });
	assert_true(result_fixture_read_edited(fixture, shorten_section,
					       &(enum section_id){ SECTION_CALLS }));
	assert_contains(fixture->warning, "1 segment lost names");
	assert_contains(fixture->read.items[FIRST_WAIT], "weighs 5000000001");
}

static void a_section_that_comes_twice_or_outruns_its_body_costs_its_frame(void **state)
{
	struct result_fixture *fixture = record(state, true);

	assert_true(result_fixture_read_edited(
		fixture, add_section, &(struct added_section){ 1 << FRAME_NAMES, "calls" }));
	assert_contains(fixture->warning, "1 segment lost names");
	assert_false(
		result_fixture_read_edited(fixture, add_section,
					   &(struct added_section){ 1 << FRAME_INTERVAL, "totals",
								    .size_error = UINT32_MAX }));
	assert_contains(fixture->error.text, "none of its intervals is sound");
}

static void expect_no_sections(const struct file_frame *frame, struct strbuf *body,
			       const void *context)
{
	(void)frame;
	(void)context;
	assert_int_equal(body->data[0], 0);
}

static void a_result_has_no_sections_that_it_does_not_need(void **state)
{
	assert_reads_whole(record(state, false), expect_no_sections, NULL);
}

static void frames_tell_their_version_when_the_preamble_is_lost(void **state)
{
	struct result_fixture *fixture = read_saved(state, "version1.samptop");

	memset(fixture->bytes.data, 0, PREAMBLE_SIZE);
	assert_true(result_fixture_read_bytes(fixture, fixture->bytes.data, fixture->bytes.length));
	assert_same_texts(&fixture->read, &fixture->written);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		result_fixture_test(a_result_of_version_2_reads_as_it_always_did),
		result_fixture_test(more_bytes_at_the_end_of_a_body_or_a_section_are_skipped),
		result_fixture_test(more_bytes_at_the_end_of_a_body_are_skipped_in_version_1_too),
		result_fixture_test(an_unknown_optional_section_is_skipped_in_any_frame),
		result_fixture_test(
			a_result_with_an_unknown_required_section_is_refused_by_name_but_listed),
		result_fixture_test(
			a_required_section_that_comes_late_is_declared_before_its_first_use),
		result_fixture_test(
			an_unknown_required_section_is_not_misread_if_its_declaration_is_lost),
		result_fixture_test(a_short_section_costs_its_frame),
		result_fixture_test(a_section_that_comes_twice_or_outruns_its_body_costs_its_frame),
		result_fixture_test(a_result_has_no_sections_that_it_does_not_need),
		result_fixture_test(frames_tell_their_version_when_the_preamble_is_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
