/* Reads INI text into definitions, with inih. We hand it the lines ourselves, to know the line
 * and column of every value. */
#include <ctype.h>
#include <ini.h>
#include <string.h>
#include <strings.h>

#include "definitions.h"
#include "samptop/base/text.h"
#include "samptop/ratio/formula.h"

#define IN(kind) (1U << KIND_##kind)

static const struct {
	const char *name;
	/* It needs one of these keys. */
	enum key needs, or_else;
} kinds[KIND_COUNT] = {
	[KIND_CPU] = { "cpu", KEY_IDS, KEY_IDS },
	[KIND_EVENT] = { "event", KEY_CODE, KEY_CODE },
	[KIND_GROUP] = { "group", KEY_EVENTS, KEY_RATIOS },
	[KIND_RATIO] = { "ratio", KEY_FORMULA, KEY_FORMULA },
};

static const struct {
	const char *name;
	unsigned kinds;
} keys[KEY_COUNT] = {
	[KEY_IDS] = { "ids", IN(CPU) },
	[KEY_CODE] = { "code", IN(EVENT) },
	[KEY_EVENTS] = { "events", IN(GROUP) },
	[KEY_RATIOS] = { "ratios", IN(GROUP) },
	[KEY_FALLBACK] = { "fallback", IN(GROUP) },
	[KEY_FORMULA] = { "formula", IN(RATIO) },
	[KEY_WARN_ABOVE] = { "warn_above", IN(RATIO) },
	[KEY_CPU] = { "cpu", IN(EVENT) | IN(GROUP) | IN(RATIO) },
	[KEY_HELP] = { "help", IN(EVENT) | IN(GROUP) | IN(RATIO) },
};

struct reader {
	struct definitions *all;
	/* Where this text's sections begin in `all`. */
	size_t first;
	const char *file, *rest;
	unsigned line;
	/* The current line as inih has it, and the spaces that we took off its start. */
	const char *buffer;
	unsigned indent;
	bool failed;
	struct error *err;
};

const char *kind_name(enum kind kind)
{
	return kinds[kind].name;
}

static unsigned column_of(const struct reader *reader, const char *place)
{
	return reader->indent + (unsigned)(place - reader->buffer) + 1;
}

static bool fail_at(struct reader *reader, unsigned line, unsigned column)
{
	reader->failed = true;
	return error_wrap(reader->err, "%s:%u:%u", reader->file ? reader->file : "built-in", line,
			  column);
}

/* Puts a place in the current line before the message. */
static bool fail(struct reader *reader, const char *place)
{
	return fail_at(reader, reader->line, column_of(reader, place));
}

static struct definition *current_section(const struct reader *reader)
{
	return reader->all->count > reader->first ? &reader->all->items[reader->all->count - 1]
						  : NULL;
}

static bool end_section(struct reader *reader)
{
	const struct definition *section = current_section(reader);

	if (!section || section->values[kinds[section->kind].needs].text ||
	    section->values[kinds[section->kind].or_else].text)
		return true;
	error_usage(reader->err, "[%s %s] needs a line '%s = ...'", kind_name(section->kind),
		    section->name, keys[kinds[section->kind].needs].name);
	return fail_at(reader, section->line, 1);
}

static bool check_name(enum kind kind, const char *name, struct error *err)
{
	enum { MAX_NAME = 64 };
	size_t length = 0;

	if (kind == KIND_RATIO)
		return formula_check_name(name, err);
	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr("_-.", name[length])))
		length++;
	return (length && length <= MAX_NAME && !name[length]) ||
	       error_usage(err,
			   "expected [%s NAME], with a name of up to %d letters, digits and _ - .",
			   kind_name(kind), MAX_NAME);
}

static bool find_kind(const char *word, enum kind *kind, struct error *err)
{
	struct nearest nearest = { .wanted = word };

	for (*kind = 0; *kind < KIND_COUNT; ++*kind) {
		if (strcasecmp(word, kind_name(*kind)) == 0)
			return true;
		nearest_offer(&nearest, kind_name(*kind));
	}
	if (nearest.best)
		return error_usage(err, "unknown section '%s'; did you mean '%s'?", word,
				   nearest.best);
	return error_usage(err, "expected [group NAME], [ratio NAME], [event NAME] or [cpu NAME]");
}

/* inih would cut a long heading short, and tells nothing of a section without keys. */
static bool begin_section(struct reader *reader, char *line)
{
	char *end = strchr(line, ']');
	struct definition section = { .file = reader->file, .line = reader->line };

	if (!end_section(reader))
		return false;
	if (!end || !strchr(";#", end[1 + strspn(end + 1, " ")]))
		return error_usage(reader->err, "a section's heading ends with ']'") ||
		       fail(reader, end ? end + 1 : line + strlen(line));
	if (reader->all->count - reader->first == CONFIG_MAX_SECTIONS)
		return error_usage(reader->err, "a file may have at most %d sections",
				   CONFIG_MAX_SECTIONS) ||
		       fail(reader, line);
	*end = '\0';
	char *rest = text_trim(line + 1);
	const char *word = strsep(&rest, " "), *name = rest ? text_trim(rest) : end;

	if (!find_kind(word, &section.kind, reader->err))
		return fail(reader, word);
	if (!check_name(section.kind, name, reader->err))
		return fail(reader, name);
	section.name = str_dup(name);
	vec_push(reader->all, section);
	return true;
}

static char *next_line(char *buffer, int size, void *stream)
{
	struct reader *reader = stream;

	if (reader->failed || !*reader->rest)
		return NULL;
	/* inih would take an indented line for the rest of the value above it. */
	reader->indent = (unsigned)strspn(reader->rest, " ");
	const char *start = reader->rest + reader->indent;
	size_t length = strcspn(start, "\r\n");

	reader->line++;
	reader->buffer = buffer;
	reader->rest =
		start + length + (text_starts_with(start + length, "\r\n") ? 2 : !!start[length]);
	if (length > CONFIG_MAX_LINE || length >= (size_t)size) {
		error_usage(reader->err, "a line may be at most %d bytes long", CONFIG_MAX_LINE);
		fail(reader, buffer);
		return NULL;
	}
	memcpy(buffer, start, length);
	buffer[length] = '\0';
	if (*buffer == '[') {
		begin_section(reader, buffer);
		*buffer = '\0';
	}
	return buffer;
}

static bool find_key(const struct definition *section, const char *name, enum key *key,
		     struct error *err)
{
	AUTO(strlist_deinit) struct strlist known = { 0 };
	struct nearest nearest = { .wanted = name };

	for (*key = 0; *key < KEY_COUNT; ++*key)
		if (keys[*key].kinds & 1U << section->kind &&
		    strcasecmp(name, keys[*key].name) == 0)
			return true;
	for (size_t i = 0; i < KEY_COUNT; i++) {
		if (keys[i].kinds & 1U << section->kind) {
			strlist_add(&known, keys[i].name);
			nearest_offer(&nearest, keys[i].name);
		}
	}
	AUTO_FREE char *list = strlist_join(&known, ", ");

	if (nearest.best)
		return error_usage(err, "unknown key '%s'; did you mean '%s'?", name, nearest.best);
	return error_usage(err, "unknown key '%s'; [%s] takes %s", name, kind_name(section->kind),
			   list);
}

static bool check_value(struct reader *reader, enum key key, const struct value *value)
{
	size_t position = 1;
	double number;

	if (key == KEY_FORMULA) {
		AUTO(formula_cleanup)
		struct formula *formula =
			formula_parse_locating(value->text, &position, reader->err);

		if (formula)
			return true;
	} else if (key == KEY_WARN_ABOVE && !text_to_double(value->text, &number)) {
		error_usage(reader->err, "expected a number such as 10 or 0.5, not '%s'",
			    value->text);
	} else if (key != KEY_HELP && !value->text[strspn(value->text, ", ")]) {
		error_usage(reader->err, "%s needs a value", keys[key].name);
	} else {
		return true;
	}
	return fail_at(reader, value->line, value->column + (unsigned)position - 1);
}

static bool store_value(struct reader *reader, const char *name, const char *text)
{
	struct definition *section = current_section(reader);
	enum key key;

	if (!section)
		return error_usage(reader->err, "expected [group NAME] or [ratio NAME] first") ||
		       fail(reader, name);
	if (!find_key(section, name, &key, reader->err))
		return fail(reader, name);
	struct value *value = &section->values[key];

	if (value->text)
		return error_usage(reader->err, "%s was already set in line %u", name,
				   value->line) ||
		       fail(reader, name);
	size_t length = strlen(text);
	bool quoted =
		length >= 2 && strchr("\"'", *text) && strchr(text + 1, *text) == text + length - 1;
	AUTO_FREE char *plain = str_ndup(text + quoted, quoted ? length - 2 : length);

	*value = (struct value){ text_safe(plain), reader->line, column_of(reader, text + quoted) };
	return check_value(reader, key, value);
}

/* Our own faults stay in the reader, so that inih reports only lines that it cannot split. */
static int on_value(void *user, const char *section, const char *name, const char *text)
{
	(void)section;
	store_value(user, name, text);
	return 1;
}

/* Tabs, and the no-break spaces of text that was pasted from a web page, become as many spaces
 * as they have bytes. */
static char *with_plain_spaces(const char *text)
{
	char *plain = str_dup(text);

	for (char *at = plain; *at; at++) {
		if (at[0] == '\xc2' && at[1] == '\xa0')
			at[0] = at[1] = ' ';
		else if (*at == '\t')
			*at = ' ';
	}
	return plain;
}

bool definitions_parse(struct definitions *all, const char *text, const char *file,
		       struct error *err)
{
	static const char mark[] = "\xef\xbb\xbf";
	static char comment_marks[] = ";#";
	AUTO_FREE char *plain = with_plain_spaces(text);
	struct reader reader = { all, all->count, file, plain, .err = err };

	if (text_starts_with(text, mark))
		reader.rest += strlen(mark);
	ini_inline_comment_prefixes = comment_marks;
	ini_max_line = CONFIG_MAX_LINE + 3;
	int bad_line = ini_parse_stream(next_line, &reader, on_value, &reader);

	if (bad_line) {
		error_usage(err, "expected 'key = value' on one line, a [section] or a comment");
		return fail_at(&reader, (unsigned)bad_line, 1);
	}
	return !reader.failed && end_section(&reader);
}
