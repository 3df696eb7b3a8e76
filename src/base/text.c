#include "samptop/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "samptop/base/strings.h"

static locale_t utf8_locale;

static void load_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Names are UTF-8 whatever the user's locale is. Returns the thread's locale, to be put back. */
static locale_t use_utf8(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_utf8_locale);
	return uselocale(utf8_locale);
}

/* The length of the character at `text`, or 0 if it is broken. */
static size_t decode(const char *text, uint32_t *code)
{
	*code = (unsigned char)*text;
	if (*code < 0x80)
		return 1;
	locale_t before = use_utf8();
	wchar_t wide = 0;
	size_t length = mbrtowc(&wide, text, strnlen(text, 4), &(mbstate_t){ 0 });

	uselocale(before);
	*code = (uint32_t)wide;
	return length <= 4 && *code <= 0x10ffff ? length : 0;
}

static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

static size_t safe_length(const char *text)
{
	for (size_t at = 0;;) {
		while (text[at] >= ' ' && text[at] <= '~')
			at++;
		uint32_t code;
		size_t length = decode(text + at, &code);

		if (!length || is_control(code))
			return at;
		at += length;
	}
}

bool text_is_safe(const char *text)
{
	return !text[safe_length(text)];
}

static char *escape(const char *text, bool keeps_newlines)
{
	struct strbuf safe = { 0 };

	while (*text) {
		size_t length = safe_length(text);

		strbuf_append(&safe, text, length);
		text += length;
		if (*text == '\n' && keeps_newlines)
			strbuf_append(&safe, text++, 1);
		else if (*text)
			strbuf_format(&safe, "\\x%02x", (unsigned char)*text++);
	}
	return strbuf_take(&safe);
}

char *text_safe(const char *text)
{
	return escape(text, false);
}

char *text_safe_lines(const char *text)
{
	return escape(text, true);
}

uint32_t text_next(const char **text)
{
	uint32_t code;
	size_t length = decode(*text, &code);

	if (**text)
		*text += length ? length : 1;
	return length ? code : '?';
}

int text_char_width(uint32_t code)
{
	if (code < 0x80)
		return 1;
	locale_t before = use_utf8();
	int width = wcwidth((wchar_t)code);

	uselocale(before);
	return width < 0 ? 1 : width;
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += (size_t)text_char_width(text_next(&text));
	return width;
}

const char *text_head_end(const char *text, int width)
{
	for (const char *next = text; *next; text = next) {
		width -= text_char_width(text_next(&next));
		if (width < 0)
			break;
	}
	return text;
}

size_t text_clip(const char *text, size_t limit)
{
	size_t length = strnlen(text, limit);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

char *text_trim(char *text)
{
	static const char space[] = " \t\r\n\v\f";

	text += strspn(text, space);
	size_t length = strlen(text);

	while (length && strchr(space, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_matches(const char *text, const char *pattern)
{
	/* The C library has this one built in. */
	locale_t bytes = newlocale(LC_ALL_MASK, "C", (locale_t)0), before = uselocale(bytes);
	bool matches = text && fnmatch(pattern, text, FNM_EXTMATCH) == 0;

	uselocale(before);
	freelocale(bytes);
	return matches;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_to_u64(const char *text, uint64_t *value)
{
	bool hex = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
	char *end;

	errno = 0;
	*value = strtoull(text, &end, hex ? 16 : 10);
	return isdigit((unsigned char)*text) && !*end && !errno;
}

bool text_to_double(const char *text, double *value)
{
	char *end;

	*value = strtod(text, &end);
	return end != text && !*end && isfinite(*value);
}

char *text_si(char out[TEXT_NUMBER_SIZE], double value)
{
	static const char *const units[] = { "", "k", "M", "G", "T", "P", "E" };
	size_t unit = 0;

	for (; fabs(value) >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	int decimals = fabs(value) < 9.95 && (unit || value != rint(value));

	if (isfinite(value))
		snprintf(out, TEXT_NUMBER_SIZE, "%.*f%s", decimals, value, units[unit]);
	else
		snprintf(out, TEXT_NUMBER_SIZE, "-");
	return out;
}

enum { NEAREST_MAX_LENGTH = 96 };

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t rows[3][NEAREST_MAX_LENGTH + 1] = { 0 };

	for (size_t i = 0; i <= a_length; i++) {
		size_t *row = rows[i % 3];
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			row[j] = smaller(smaller(above[j], row[j - 1]) + 1,
					 above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = smaller(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_length % 3][b_length];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
	size_t wanted_length = strlen(nearest->wanted), length = strlen(name);

	if (wanted_length > NEAREST_MAX_LENGTH || length > NEAREST_MAX_LENGTH)
		return;
	size_t distance = edit_distance(nearest->wanted, wanted_length, name, length);
	bool close = distance <= 1 + wanted_length / 4 ||
		     (wanted_length >= 3 && strcasestr(name, nearest->wanted));

	if (close && (!nearest->best || distance < nearest->distance)) {
		nearest->best = name;
		nearest->distance = distance;
	}
}
