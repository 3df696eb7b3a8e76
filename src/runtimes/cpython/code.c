/* A code object may be freed, and another put at its address. So its header is read each time, and
 * what is remembered serves only while that stays the same. */
#include "code.h"

#include <string.h>

#include "samptop/base/cursor.h"
#include "samptop/base/strings.h"
#include "samptop/base/text.h"

enum { MAX_CHARACTERS = 4096, MAX_LINE_TABLE = 256 << 10, MAX_KNOWN_BYTES = 8 << 20 };
/* 3.11 has no versions of code objects, and generated code often takes the very places of what
 * came before it. There, names are read again until they have proved to stay, and now and then. */
enum { PROOFS = 4, PROOF_EVERY = 256 };

/* What tells code objects apart. It has no padding. */
struct code_header {
	uint64_t filename, qualname, linetable, units;
	uint32_t firstlineno, version;
};

struct known_code {
	uint64_t address;
	struct code_header header;
	char *function, *file, *module;
	uint64_t identity;
	uint8_t *lines;
	size_t lines_size;
	uint32_t uses;
	/* Other names have come with the same header. */
	bool generated;
	uint64_t checked_turn;
	/* The last answer of find_line(). */
	uint64_t unit;
	uint32_t line;
};

static uint64_t word_at(const uint8_t *bytes, uint32_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof word);
	return word;
}

/* A freed object has a pointer or 0 where its count of references was. Immortal ones have flags in
 * the highest bits. */
static bool is_living(const struct python_codes *codes, const uint8_t *object,
		      struct python_type *type)
{
	uint64_t references = word_at(object, 0), address = word_at(object, PY_OBJECT_TYPE);

	if (!(uint32_t)references || (uint16_t)(references >> 32))
		return false;
	if (address != type->address &&
	    memory_value(codes->memory, address + PY_TYPE_NAME, uint64_t) == type->name)
		type->address = address;
	return address == type->address;
}

static bool parse_header(struct python_codes *codes, const uint8_t *object,
			 struct code_header *header)
{
	const struct python_layout *layout = codes->layout;

	*header = (struct code_header){
		.filename = word_at(object, layout->code.filename),
		.qualname = word_at(object, layout->code.qualname),
		.linetable = word_at(object, layout->code.linetable),
		.units = word_at(object, PY_OBJECT_SIZE),
		.firstlineno = (uint32_t)word_at(object, layout->code.firstlineno),
		.version =
			layout->code.version ? (uint32_t)word_at(object, layout->code.version) : 0,
	};
	return is_living(codes, object, &codes->code_type);
}

/* A lone surrogate stands for a byte of a file's name. */
static void add_character(struct strbuf *text, uint32_t code)
{
	uint8_t bytes[4];

	if (!code || code > 0x10ffff)
		code = '?';
	if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
		strbuf_append(text, &(uint8_t){ (uint8_t)code }, 1);
		return;
	}
	size_t size = code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;

	for (size_t i = size; --i; code >>= 6)
		bytes[i] = (uint8_t)(0x80 | (code & 0x3f));
	bytes[0] = (uint8_t)(0xf00 >> size | code);
	strbuf_append(text, bytes, size);
}

/* As UTF-8, to be freed; or NULL. */
static char *read_string(struct python_codes *codes, uint64_t address)
{
	enum { KIND_SHIFT = 2, COMPACT = 1 << 5, ASCII = 1 << 6 };
	uint8_t object[PY_STRING_STATE + 8];

	if (!memory_read(codes->memory, address, object, sizeof object) ||
	    !is_living(codes, object, &codes->string_type))
		return NULL;
	uint64_t length = word_at(object, PY_OBJECT_SIZE), state = word_at(object, PY_STRING_STATE);
	size_t width = state >> KIND_SHIFT & 7;

	if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) ||
	    length > MAX_CHARACTERS)
		return NULL;
	address += state & ASCII ? codes->layout->ascii_size : codes->layout->unicode_size;
	AUTO_FREE char *units = memory_copy(codes->memory, address, length * width, SIZE_MAX);
	struct strbuf text = { 0 };

	if (!units || state & ASCII)
		return TAKE(units);
	for (size_t i = 0; i < length; i++) {
		uint32_t code = 0;

		memcpy(&code, units + i * width, width);
		add_character(&text, code);
	}
	return strbuf_take(&text);
}

static void read_lines(struct python_codes *codes, struct known_code *code)
{
	uint64_t address = code->header.linetable;
	uint8_t object[PY_BYTES_DATA];

	if (!memory_read(codes->memory, address, object, sizeof object) ||
	    !is_living(codes, object, &codes->bytes_type))
		return;
	uint64_t size = word_at(object, PY_OBJECT_SIZE);

	code->lines = memory_copy(codes->memory, address + PY_BYTES_DATA, size, MAX_LINE_TABLE);
	code->lines_size = code->lines ? size : 0;
}

/* What follows the folder of the standard library, or of installed packages; else NULL. */
static const char *in_installation(const char *file)
{
	static const char *const folders[] = { "-packages/", "/lib/python3", "/lib64/python3" };

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		const char *found = strstr(file, folders[i]);

		if (found && (found = strchr(found + strlen(folders[i]) - 1, '/')))
			return found + 1;
	}
	return NULL;
}

/* An installed file goes by its path in its package, and any other by its base name. */
static char *module_of(const char *file)
{
	const char *installed = in_installation(file), *name = strrchr(file, '/');

	if (name && text_starts_with(name, "/__"))
		name = memrchr(file, '/', (size_t)(name - file));
	return str_dup(installed ? installed : name ? name + 1 : file);
}

static void forget(struct known_code *code)
{
	free(TAKE(code->function));
	free(TAKE(code->file));
	free(TAKE(code->module));
	free(TAKE(code->lines));
	code->lines_size = 0;
}

/* Pointers are followed only from an object that lives before and after. */
static bool load(struct python_codes *codes, struct known_code *code)
{
	uint8_t object[PY_MAX_HEADER];
	struct code_header after;

	forget(code);
	code->function = read_string(codes, code->header.qualname);
	code->file = read_string(codes, code->header.filename);
	read_lines(codes, code);
	if (!code->function || !code->file ||
	    !memory_read(codes->memory, code->address, object, codes->layout->code.code_adaptive) ||
	    !parse_header(codes, object, &after) ||
	    memcmp(&after, &code->header, sizeof after) != 0) {
		forget(code);
		return false;
	}
	code->module = module_of(code->file);
	code->identity = hash_text(code->function) * 31 + hash_text(code->file);
	code->unit = UINT64_MAX;
	codes->bytes +=
		sizeof *code + strlen(code->function) + 2 * strlen(code->file) + code->lines_size;
	return true;
}

static bool refresh(struct python_codes *codes, struct known_code *code,
		    const struct code_header *header)
{
	bool same = code->function && memcmp(header, &code->header, sizeof *header) == 0;
	uint64_t identity = code->identity;

	/* Frames of this turn point to its names. */
	if (code->checked_turn == codes->turn)
		return same;
	code->checked_turn = codes->turn;
	code->uses = same ? code->uses + 1 : 0;
	if (same && (codes->layout->code.version ||
		     (!code->generated && code->uses >= PROOFS && code->uses % PROOF_EVERY)))
		return true;
	code->header = *header;
	if (!load(codes, code))
		return false;
	code->generated |= same && code->identity != identity;
	return true;
}

/* Six bits a byte, the lowest first, and then the sign in the lowest bit. */
static uint32_t next_delta(struct cursor *table)
{
	uint32_t value = 0;
	uint8_t byte = 0x40;

	for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_next(table, uint8_t);
		value |= (uint32_t)(byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* An entry's first byte, the only one with the highest bit, has its form and its length in code
 * units. 0 if the unit has no line. */
static uint32_t find_line(const struct known_code *code, uint64_t unit)
{
	enum { ONE_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
	uint32_t line = code->header.firstlineno;
	uint64_t end = 0;

	if (!code->lines)
		return 0;
	for (struct cursor table = cursor_over(code->lines, code->lines_size);
	     table.at < table.end;) {
		uint8_t first = *table.at++;
		unsigned form = first >> 3 & 0xf;

		if (!(first & 0x80))
			continue;
		if (form >= NO_COLUMNS && form != NO_LOCATION)
			line += next_delta(&table);
		else if (form >= ONE_LINE && form < NO_COLUMNS)
			line += form - ONE_LINE;
		end += (first & 7U) + 1;
		if (unit < end)
			return form == NO_LOCATION || line > INT32_MAX ? 0 : line;
	}
	return 0;
}

static bool add_frame(struct python_codes *codes, const struct python_place *place,
		      const uint8_t *object, struct script_stack *stack)
{
	struct code_header header;
	/* Up to 3.12, a frame begins one unit before its code. */
	uint64_t next =
		(place->instruction + 2 - place->code - codes->layout->code.code_adaptive) / 2;
	uint64_t unit = next ? next - 1 : 0;

	if (!parse_header(codes, object, &header) || unit > header.units)
		return false;
	uint32_t index = keyset_add(&codes->known, &place->code, NULL);
	struct known_code *code = keyset_item(&codes->known, index);

	if (!refresh(codes, code, &header))
		return false;
	/* The interpreter's own frame between a class's caller and its __init__. */
	if (strcmp(code->file, "__init__") == 0)
		return true;
	if (code->unit != unit)
		code->line = find_line(code, unit);
	code->unit = unit;
	vec_push(stack,
		 (struct script_frame){ .function = code->function,
					.module = code->module,
					.file = code->file,
					.line = code->line,
					.native_address = place->native_address,
					.id = (code->identity + code->line) | UINT64_C(1) << 63 });
	return true;
}

bool python_codes_name(struct python_codes *codes, const struct python_place *places, size_t count,
		       struct script_stack *stack)
{
	size_t size = codes->layout->code.code_adaptive;
	AUTO_FREE uint8_t *objects = mem_resize(NULL, count, size);
	AUTO_FREE struct memory_span *spans = mem_resize(NULL, count, sizeof *spans);

	if (codes->bytes + codes->known.count * sizeof(struct known_code) > MAX_KNOWN_BYTES) {
		python_codes_deinit(codes);
		python_codes_init(codes);
	}
	codes->turn++;
	for (size_t i = 0; i < count; i++)
		spans[i] = (struct memory_span){ places[i].code, objects + i * size, size };
	if (codes->memory->read(codes->memory, spans, count) < count)
		return false;
	for (size_t i = 0; i < count; i++)
		if (codes->bytes > 2 * (size_t)MAX_KNOWN_BYTES ||
		    !add_frame(codes, &places[i], objects + i * size, stack))
			return false;
	return true;
}

void python_codes_init(struct python_codes *codes)
{
	keyset_init(&codes->known, sizeof(uint64_t), sizeof(struct known_code));
	codes->bytes = 0;
}

void python_codes_deinit(struct python_codes *codes)
{
	for (uint32_t i = 0; i < codes->known.count; i++)
		forget(keyset_item(&codes->known, i));
	keyset_deinit(&codes->known);
}
