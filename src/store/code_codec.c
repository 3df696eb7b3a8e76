#include "code_codec.h"

#include "samptop/base/text.h"

static void put_labels(struct strbuf *out, const struct code_labels *labels)
{
	uint64_t last = 0;

	put_number(out, labels->count);
	vec_each (label, labels) {
		put_number(out, label->address - last);
		put_text(out, label->text);
		put_number(out, label->line);
		last = label->address;
	}
}

static void get_labels(struct cursor *cursor, struct code_labels *labels)
{
	uint64_t address = 0;

	for (size_t left = get_count(cursor, MACHINE_CODE_MAX_BYTES, 3); left; left--) {
		address += get_number(cursor, UINT64_MAX - address);
		char *text = text_safe(get_text(cursor));
		uint32_t line = (uint32_t)get_number(cursor, UINT32_MAX);

		vec_push(labels, (struct code_label){ address, text, line });
	}
}

void put_code(struct strbuf *out, const struct machine_code *code, uint32_t module)
{
	put_number(out, module);
	put_number(out, code->machine);
	put_number(out, code->start);
	put_number(out, code->size);
	strbuf_append(out, code->bytes, code->size);
	put_labels(out, &code->targets);
	put_labels(out, &code->lines);
}

void get_code(struct cursor *section, uint32_t module_count, struct code_set *set)
{
	while (section->at != section->end) {
		AUTO(machine_code_cleanup) struct machine_code *code = mem_new(1, sizeof *code);

		code->module = (uint32_t)get_number(section, module_count - 1);
		code->machine = (uint16_t)get_number(section, UINT16_MAX);
		code->start = get_number(section, UINT64_MAX - MACHINE_CODE_MAX_BYTES);
		code->size = get_number(section, MACHINE_CODE_MAX_BYTES);
		struct cursor bytes = cursor_take(section, code->size);

		get_labels(section, &code->targets);
		get_labels(section, &code->lines);
		if (!cursor_require(section, code->size))
			return;
		code->bytes = mem_dup(bytes.at, code->size, 1);
		code_set_add(set, TAKE(code));
	}
}
