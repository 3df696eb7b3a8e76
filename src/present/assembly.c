#include "samptop/present/assembly.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "jump_lanes.h"
#include "samptop/base/intern.h"

/* Past these, an instruction stands alone, and a source line has no text. */
enum { MAX_FUNCTIONS = 256, MAX_FILES = 128 };

struct instruction_place {
	struct names *names;
	uint32_t location;
};

struct instruction_places {
	struct disassembler proxy, *inner;
	/* Number the places by what their rows show. */
	struct intern keys;
	VEC(struct instruction_place) all;
};

static char *place_key(const char *module, uint64_t address, const char *text)
{
	return str_format("%" PRIx64 "\t%s\t%s", address, module ? module : "", text ? text : "");
}

static char *note_place(struct disassembler *proxy, struct names *names, uint32_t id)
{
	struct instruction_places *places = (struct instruction_places *)proxy;
	const struct location *location = names_location(names, id);
	uint32_t module = names_function(names, location->function)->module;
	char *text = places->inner->instruction(places->inner, names, id);
	AUTO_FREE char *key =
		place_key(names_string(names, names_module(names, module)->name),
			  location_has_address(names, id) ? location->offset : 0, text);

	if (intern_add(&places->keys, key) == places->all.count)
		vec_push(&places->all, (struct instruction_place){ names_ref(names), id });
	return text;
}

struct instruction_places *instruction_places_new(struct disassembler *disassembler)
{
	struct instruction_places places = { { note_place }, disassembler };

	return mem_dup(&places, 1, sizeof places);
}

void instruction_places_free(struct instruction_places *places)
{
	if (!places)
		return;
	vec_each (place, &places->all)
		names_unref(place->names);
	vec_deinit(&places->all);
	intern_deinit(&places->keys);
	free(places);
}

struct disassembler *instruction_places_disassembler(struct instruction_places *places)
{
	return places->inner ? &places->proxy : NULL;
}

/* An instruction to be listed. */
struct listed {
	/* The number of its function; SIZE_MAX for a sampled one that is in none of them. */
	size_t function;
	struct instruction instruction;
	struct source_line source;
	/* Its row in the input, and once it is added, its line in the assembly. */
	size_t row, line;
};

struct listed_list {
	struct listed *items;
	size_t count, capacity;
};

static void add_function(struct assembly *assembly, struct disassembly *function,
			 struct lacking_lines *lacking, struct listed_list *list)
{
	uint64_t line_changes = names_line_changes(function->lines);
	bool lacks_lines = false;

	for (size_t i = 0; i < function->instructions.count; i++) {
		struct source_line source = disassembly_line(function, i);

		lacks_lines |= source.state == LINE_NOT_ASKED;
		vec_push(list,
			 (struct listed){ assembly->functions.count,
					  function->instructions.items[i], source, SIZE_MAX });
	}
	vec_push(&assembly->functions, function);
	if (lacks_lines && lacking) {
		assembly->lines_pending = true;
		vec_push(lacking, names_ref(function->lines));
		lacking->changes += line_changes;
	}
}

static int compare_to_address(const void *address, const void *item)
{
	uint64_t a = *(const uint64_t *)address, b = ((const struct instruction *)item)->address;

	return (a > b) - (a < b);
}

/* `list` has the instructions of the functions so far, one function after the other. Two builds of
 * a program may have other instructions at one address. */
static struct listed *find_listed(const struct assembly *assembly, const struct listed_list *list,
				  const struct instruction *wanted, bool *is_covered)
{
	size_t first = 0;

	vec_each (function, &assembly->functions) {
		const struct instruction *items = (*function)->instructions.items;
		size_t count = (*function)->instructions.count;
		const struct instruction *found =
			bsearch(&wanted->address, items, count, sizeof *items, compare_to_address);

		if (found && wanted->text && strcmp(found->text, wanted->text) == 0)
			return &list->items[first + (size_t)(found - items)];
		*is_covered |= items[0].address <= wanted->address &&
			       wanted->address <= items[count - 1].address;
		first += count;
	}
	return NULL;
}

static void add_row(struct assembly *assembly, const struct assembly_input *input,
		    const struct assembly_row *row, struct listed_list *list,
		    struct listed_list *strays)
{
	const struct instruction_places *places = input->places;
	struct instruction wanted = { row->info.address ? strtoull(row->info.address, NULL, 16) : 0,
				      row->info.instruction };
	AUTO_FREE char *key = place_key(row->info.module, wanted.address, wanted.text);
	uint32_t index = intern_find(&places->keys, key);
	const struct instruction_place *place =
		index == INTERN_NONE ? NULL : &places->all.items[index];
	bool is_covered = false;
	struct listed *found = find_listed(assembly, list, &wanted, &is_covered);
	struct source_line source = { 0 };
	struct error err;

	if (place)
		source = names_line(place->names, place->location);
	if (!found && !is_covered && place && assembly->functions.count < MAX_FUNCTIONS) {
		struct disassembly *function = places->inner->function(
			places->inner, place->names, place->location, !input->lacking_lines, &err);

		if (function)
			add_function(assembly, function, input->lacking_lines, list);
		else if (!assembly->problem)
			assembly->problem = str_dup(err.text);
		found = find_listed(assembly, list, &wanted, &is_covered);
	}
	if (!found || found->row != SIZE_MAX) {
		vec_push(strays, (struct listed){ SIZE_MAX, wanted, source, row->number });
		return;
	}
	found->row = row->number;
	/* A result has the lines of its samples even where the debug file is gone. */
	if (found->source.state == LINE_UNKNOWN)
		found->source = source;
}

static int compare_listed(const void *left, const void *right)
{
	const struct listed *a = left, *b = right;
	int order = compare_to_address(&a->instruction.address, &b->instruction);

	return order ? order : (a->function > b->function) - (a->function < b->function);
}

static const char *source_text(struct assembly *assembly, struct source_line line,
			       const struct source_origin *origin)
{
	const struct source_file *file = NULL;

	vec_each (known, &assembly->files)
		if (strcmp(known->name, line.file) == 0)
			file = known;
	if (!file && assembly->files.count < MAX_FILES) {
		struct source_file fresh;

		source_file_init(&fresh, line.file, origin);
		vec_push(&assembly->files, fresh);
		file = &assembly->files.items[assembly->files.count - 1];
	}
	if (!file)
		return "";
	AUTO_FREE char *whole = source_file_line(file, line.line);
	const char *text = text_trim(whole);

	return arena_copy(&assembly->texts, text, strlen(text));
}

static bool same_line(struct source_line a, struct source_line b)
{
	return a.line == b.line && (a.file && b.file ? !strcmp(a.file, b.file) : a.file == b.file);
}

static void add_lines(struct assembly *assembly, struct listed_list *list,
		      const struct source_origin *origin)
{
	struct source_line last = { 0 };
	size_t function = SIZE_MAX;

	vec_each (item, list) {
		struct assembly_line line = { .address = item->instruction.address,
					      .row = SIZE_MAX,
					      .target = SIZE_MAX };

		if (item->function != SIZE_MAX && item->function != function) {
			line.kind = ASSEMBLY_GAP;
			if (function != SIZE_MAX)
				vec_push(&assembly->lines, line);
			function = item->function;
		}
		line.file = item->source.file;
		line.number = item->source.line;
		if (line.file && !same_line(item->source, last)) {
			line.kind = ASSEMBLY_SOURCE;
			line.text = source_text(assembly, item->source, origin);
			vec_push(&assembly->lines, line);
			last = item->source;
		}
		line.kind = ASSEMBLY_INSTRUCTION;
		line.text = item->instruction.text;
		line.row = item->row;
		item->line = assembly->lines.count;
		vec_push(&assembly->lines, line);
		assembly->address_width = snprintf(NULL, 0, "%" PRIx64, line.address);
	}
}

static int compare_to_listed(const void *address, const void *item)
{
	return compare_to_address(address, &((const struct listed *)item)->instruction);
}

static void link_jumps(struct assembly *assembly, const struct listed_list *list)
{
	vec_each (item, list) {
		if (!item->instruction.jumps)
			continue;
		const struct listed *target = bsearch(&item->instruction.target, list->items,
						      list->count, sizeof *item, compare_to_listed);

		if (target) {
			assembly->lines.items[item->line].target = target->line;
			assembly->lines.items[target->line].is_target = true;
		}
	}
}

void assembly_init(struct assembly *assembly, const struct assembly_input *input)
{
	struct listed_list list = { 0 }, strays = { 0 };
	struct source_origin origin = input->origin;

	*assembly = (struct assembly){ 0 };
	if (!input->row_count)
		return;
	for (size_t i = 0; i < input->row_count; i++)
		add_row(assembly, input, &input->rows[i], &list, &strays);
	vec_each (stray, &strays)
		vec_push(&list, *stray);
	if (list.count)
		qsort(list.items, list.count, sizeof *list.items, compare_listed);
	origin.binary = input->rows[0].info.module_path;
	add_lines(assembly, &list, &origin);
	link_jumps(assembly, &list);
	assembly->lane_count = jump_lanes_draw(assembly->lines.items, assembly->lines.count);
	vec_deinit(&list);
	vec_deinit(&strays);
}

void assembly_deinit(struct assembly *assembly)
{
	vec_each (function, &assembly->functions)
		disassembly_unref(*function);
	vec_each (file, &assembly->files)
		source_file_deinit(file);
	vec_deinit(&assembly->functions);
	vec_deinit(&assembly->files);
	vec_deinit(&assembly->lines);
	arena_deinit(&assembly->texts);
	free(assembly->problem);
	*assembly = (struct assembly){ 0 };
}

char *assembly_jumps(const struct assembly *assembly, size_t index, bool unicode)
{
	return jump_lanes_text(assembly->lines.items, index, assembly->lane_count, unicode);
}
