#include "namesakes.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "../symbol_name.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"
#include "samptop/model/function_name.h"

/* Names that agree this far count as equal. */
enum { COMPARED_BYTES = 512 };
/* A larger group is not worth telling apart. */
enum { MAX_NAMESAKES = 1024 };

struct function_symbol {
	uint64_t address;
	uint32_t index;
	/* The index of the symbol that names its source file, and that name's place among the
	 * strings. Both are 0 for a global function. */
	uint32_t file, file_name;
	bool is_clone;
};

struct namesake_label {
	uint32_t index;
	/* `number` counts the files that have this name too, if there are several. */
	uint32_t file_name, number;
};

struct function_symbols {
	VEC(struct function_symbol) all;
	/* The `id` of each is its place in `all`. */
	VEC(struct ranked) order;
};

/* C++ marks what is private to its file. Equal names without a mark are copies of one function. */
static bool may_have_namesakes(const char *name)
{
	if (!text_starts_with(name, "_Z"))
		return !text_starts_with(name, "_R");
	for (const char *at = name; (at = strchr(at, 'L')); at++)
		if (isdigit((unsigned char)at[1]))
			return true;
	return strstr(name, "_GLOBAL__N_");
}

/* A file's local symbols follow its name. GNU ld puts those that it has hidden after an empty one.
 */
static void list_functions(const struct symbol_table *table, struct function_symbols *functions)
{
	struct elf_window window = { table->file, &table->symbols };
	uint32_t file = 0, file_name = 0;
	Elf64_Sym symbol;

	for (uint32_t i = 0; elf_window_symbol(&window, i, &symbol); i++) {
		if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE) {
			file = symbol.st_name ? i : 0;
			file_name = symbol.st_name;
		}
		if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
			continue;
		bool local = ELF64_ST_BIND(symbol.st_info) == STB_LOCAL;

		vec_push(&functions->order,
			 (struct ranked){ symbol.st_name, (uint32_t)functions->all.count });
		vec_push(&functions->all,
			 (struct function_symbol){ symbol.st_value, i, local ? file : 0,
						   local ? file_name : 0 });
	}
}

/* Turns each key from the place of a name into its hash, or 0 if it cannot have namesakes. */
static void hash_names(const struct symbol_table *table, struct function_symbols *functions,
		       struct ranked *by_place)
{
	struct elf_window window = { table->file, &table->strings };
	char name[COMPARED_BYTES + 1];

	for (struct ranked *item = by_place; item < by_place + functions->all.count; item++) {
		uint64_t at = MIN(item->key, table->strings.size);
		size_t size = MIN(COMPARED_BYTES, table->strings.size - at);

		name[elf_window_read(&window, at, name, size) ? size : 0] = '\0';
		item->key = 0;
		if (!*name || !may_have_namesakes(name))
			continue;
		name[symbol_name_length_without_suffix(name)] = '\0';
		AUTO_FREE char *original = function_name_of_original(name);

		functions->all.items[item->id].is_clone = original;
		item->key = hash_text(original ? original : name);
	}
}

/* A global function has local clones, which are no namesakes of it. */
static bool is_namesake(const struct function_symbol *local, const struct function_symbol *other)
{
	return other->file != local->file && other->address != local->address &&
	       (other->file || !(local->is_clone || other->is_clone));
}

static int compare_files(const void *left, const void *right, void *all)
{
	const struct function_symbol *symbols = all;
	uint32_t a = symbols[((const struct ranked *)left)->id].file;
	uint32_t b = symbols[((const struct ranked *)right)->id].file;

	return (a > b) - (a < b);
}

static void label_group(struct namesakes *namesakes, const struct symbol_table *table,
			struct function_symbol *all, struct ranked *group, size_t count)
{
	AUTO_FREE uint64_t *file_hashes = mem_new(count, sizeof *file_hashes);

	qsort_r(group, count, sizeof *group, compare_files, all);
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *file =
			elf_file_string(table->file, &table->strings, all[group[i].id].file_name);

		file_hashes[i] = file ? hash_text(basename(file)) : 0;
	}
	for (size_t i = 0; i < count; i++) {
		const struct function_symbol *own = &all[group[i].id];
		uint32_t before = 0, after = 0;
		bool has_namesake = false;

		for (size_t j = 0; own->file && j < count; j++) {
			const struct function_symbol *other = &all[group[j].id];
			bool is_next_file = !j || all[group[j - 1].id].file != other->file;

			has_namesake |= is_namesake(own, other);
			if (is_next_file && file_hashes[j] == file_hashes[i]) {
				before += other->file < own->file;
				after += other->file > own->file;
			}
		}
		if (!has_namesake)
			continue;
		uint32_t at = keyset_add(&namesakes->labels, &own->index, NULL);

		*(struct namesake_label *)keyset_item(&namesakes->labels, at) =
			(struct namesake_label){ own->index, own->file_name,
						 before || after ? before + 1 : 0 };
	}
}

/* The names are read in the order of their places, and then grouped by their hashes. */
static void find_all(struct namesakes *namesakes, const struct symbol_table *table)
{
	struct function_symbols functions = { 0 };

	namesakes->read = true;
	keyset_init(&namesakes->labels, sizeof(uint32_t), sizeof(struct namesake_label));
	list_functions(table, &functions);
	size_t count = functions.all.count;
	struct ranked *first = vec_reserve(&functions.order, 2 * count), *second = first + count;
	struct ranked *sorted = radix_sort(first, second, count);

	hash_names(table, &functions, sorted);
	sorted = radix_sort(sorted, sorted == first ? second : first, count);
	for (size_t from = 0, to = 0; from < count; from = to) {
		while (to < count && sorted[to].key == sorted[from].key)
			to++;
		if (sorted[from].key && to - from > 1 && to - from <= MAX_NAMESAKES)
			label_group(namesakes, table, functions.all.items, sorted + from,
				    to - from);
	}
	vec_deinit(&functions.all);
	vec_deinit(&functions.order);
}

char *namesakes_label(struct namesakes *namesakes, const struct symbol_table *table, uint32_t index,
		      const char *name)
{
	if (!may_have_namesakes(name))
		return NULL;
	if (!namesakes->read)
		find_all(namesakes, table);
	uint32_t at = keyset_find(&namesakes->labels, &index);

	if (at == KEYSET_NONE)
		return NULL;
	const struct namesake_label *label = keyset_item(&namesakes->labels, at);
	AUTO_FREE char *file = elf_file_string(table->file, &table->strings, label->file_name);

	if (file && label->number)
		return str_format("%s #%u", basename(file), label->number);
	return file ? str_dup(basename(file)) : NULL;
}

void namesakes_deinit(struct namesakes *namesakes)
{
	keyset_deinit(&namesakes->labels);
}
