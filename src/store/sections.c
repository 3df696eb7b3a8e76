#include "sections.h"

#include <string.h>

enum { FIRST_NAMED = SECTION_MAIN + 1, MAX_SECTIONS = 256 };

/* A section is required if a reader that skipped it would show wrong numbers or names. */
static const struct {
	const char *name;
	bool required;
} known[SECTION_COUNT] = {
	[SECTION_WEIGHTS] = { "weights", true },
	[SECTION_DETAILS] = { "details", false },
	[SECTION_CALLS] = { "calls", true },
	[SECTION_PROBLEMS] = { "problems", false },
	[SECTION_COUNTED] = { "counted", false },
	[SECTION_UNFINISHED] = { "unfinished", false },
	[SECTION_ACCOUNTS] = { "accounts", true },
	[SECTION_LOSSES] = { "losses", true },
	[SECTION_INLINED] = { "inlined", false },
	[SECTION_COMMANDS] = { "commands", false },
	[SECTION_CODE] = { "code", false },
	[SECTION_PLACEHOLDERS] = { "placeholders", false },
	[SECTION_DEVIATIONS] = { "deviations", true },
	[SECTION_WAITS] = { "waits", true },
	[SECTION_STEAL] = { "steal", false },
};

void body_writer_deinit(struct body_writer *body)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		strbuf_deinit(&body->sections[i]);
}

void body_join(const struct body_writer *body, struct strbuf *out)
{
	const struct strbuf *sections = body->sections;
	size_t count = 0;

	for (size_t i = FIRST_NAMED; i < SECTION_COUNT; i++)
		count += sections[i].data != NULL;
	put_number(out, count);
	for (size_t i = FIRST_NAMED; i < SECTION_COUNT; i++) {
		if (!sections[i].data)
			continue;
		put_text(out, known[i].name);
		put_number(out, known[i].required ? SECTION_FLAG_REQUIRED : 0);
		put_number(out, sections[i].length);
		strbuf_append(out, sections[i].data, sections[i].length);
	}
	strbuf_append(out, sections[SECTION_MAIN].data, sections[SECTION_MAIN].length);
}

bool body_declare_required(struct body_writer *run, const struct body_writer *body)
{
	bool lacked = false;

	for (size_t i = FIRST_NAMED; i < SECTION_COUNT; i++) {
		if (known[i].required && body->sections[i].data && !run->sections[i].data) {
			strbuf_add(&run->sections[i], "");
			lacked = true;
		}
	}
	return lacked;
}

static void get_section(struct cursor *bytes, struct body_reader *body)
{
	const char *name = get_text(bytes);
	uint64_t flags = get_number(bytes, UINT64_MAX);
	struct cursor content = cursor_take(bytes, get_number(bytes, UINT64_MAX));

	for (size_t i = FIRST_NAMED; i < SECTION_COUNT; i++) {
		if (strcmp(name, known[i].name) == 0) {
			cursor_require(bytes, !body_has(body, i));
			body->sections[i] = content;
			return;
		}
	}
	if (flags & SECTION_FLAG_REQUIRED && !bytes->failed)
		body->unknown_required = name;
}

struct body_reader body_split(struct cursor bytes, unsigned version)
{
	struct body_reader body = { .size = (size_t)(bytes.end - bytes.at) };

	for (size_t left = version > 1 ? get_count(&bytes, MAX_SECTIONS, 1) : 0; left; left--)
		get_section(&bytes, &body);
	if (bytes.failed)
		memset(body.sections, 0, sizeof body.sections);
	body.sections[SECTION_MAIN] = bytes;
	return body;
}

bool body_failed(const struct body_reader *body)
{
	for (size_t i = 0; i < SECTION_COUNT; i++)
		if (body->sections[i].failed)
			return true;
	return body->unknown_required;
}
