/* A pointer may be stale, or a guess, and lead to the program's own data. So text is taken for a
 * name only at the end of a chain of checks: the Method and its ConstantPool have the virtual
 * functions of their types, the pool's class leads back to itself, the pool calls the entry a
 * symbol, and that is in use and has the form of a name. */
#include "methods.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { MAX_SYMBOL = 1024, MAX_LINE_BYTES = 1 << 16 };
enum { TAG_UTF8 = 1, HAS_LINE_TABLE = 1 };

struct method_slot {
	uint64_t address;
	struct java_method *method;
};

struct pool {
	uint64_t address, tags;
	uint32_t length;
	/* NULL unless it is a constant pool. */
	const char *class_name;
	const char *module, *file;
};

struct frame_slot {
	const struct java_method *method;
	uint64_t bci;
	uint32_t line;
};

static bool read_vtable(const struct hotspot_vm *vm, uint64_t object, struct vtable *vtable)
{
	return memory_read(vm->memory, memory_value(vm->memory, object, uint64_t),
			   vtable->functions, sizeof vtable->functions) &&
	       hotspot_vm_in_library(vm, vtable->functions[0]);
}

static bool has_type(const struct hotspot_vm *vm, const struct vm_object *object,
		     struct vtable *type)
{
	uint64_t copy = vm_object_field(object, 0, sizeof copy);
	struct vtable found;

	if (copy && (copy == type->known_copies[0] || copy == type->known_copies[1]))
		return true;
	if (!memory_read(vm->memory, copy, found.functions, sizeof found.functions) ||
	    memcmp(found.functions, type->functions, sizeof found.functions) != 0)
		return false;
	type->known_copies[1] = type->known_copies[0];
	type->known_copies[0] = copy;
	return true;
}

/* Empty unless the symbol is in use, and free of control characters and of those in `banned`. */
static void read_symbol(const struct hotspot_vm *vm, uint64_t address, const char *banned,
			char out[MAX_SYMBOL])
{
	const struct hotspot_layout *layout = &vm->layout;
	struct vm_object head;

	vm_object_read(&head, vm, address, layout->symbol_text);
	size_t length = vm_object_field(&head, layout->symbol_length, 2);
	bool valid = vm_object_field(&head, layout->symbol_references, 2) && length < MAX_SYMBOL &&
		     memory_read(vm->memory, address + layout->symbol_text, out, length);

	for (size_t i = 0; valid && i < length; i++)
		valid = (uint8_t)out[i] >= ' ' && !strchr(banned, out[i]);
	out[valid ? length : 0] = '\0';
}

static void read_pool_symbol(const struct hotspot_vm *vm, const struct pool *pool, uint64_t index,
			     const char *banned, char out[MAX_SYMBOL])
{
	uint8_t tag;
	uint64_t symbol;
	const struct memory_span spans[] = {
		{ pool->tags + vm->layout.array_bytes + index, &tag, sizeof tag },
		{ pool->address + vm->layout.pool_size + index * sizeof symbol, &symbol,
		  sizeof symbol },
	};

	*out = '\0';
	if (index && index < pool->length &&
	    vm->memory->read(vm->memory, spans, ARRAY_SIZE(spans)) == ARRAY_SIZE(spans) &&
	    tag == TAG_UTF8)
		read_symbol(vm, symbol, banned, out);
}

static const char *keep(struct method_table *table, const char *text)
{
	return intern_text(&table->strings, intern_add(&table->strings, text));
}

/* `name` is as the VM has it: `java/util/Map$Entry`. */
static void name_class(struct method_table *table, struct pool *pool, char *name,
		       const char *source)
{
	/* A hidden class, such as a lambda's, ends in its address, which differs in each run. */
	char *address = strstr(name, "+0x");

	if (address)
		*address = '\0';
	const char *slash = strrchr(name, '/'), *simple_name = slash ? slash + 1 : name;
	AUTO_FREE char *file = str_format("%.*s%s", (int)(simple_name - name), name, source);

	pool->file = *source ? keep(table, file) : NULL;
	pool->module = keep(table, *source ? source : "[Java]");
	for (char *at = name; (at = strchr(at, '/'));)
		*at = '.';
	pool->class_name = keep(table, name);
}

static void read_pool(struct method_table *table, struct pool *pool)
{
	const struct hotspot_vm *vm = table->vm;
	const struct hotspot_layout *layout = &vm->layout;
	char name[MAX_SYMBOL], source[MAX_SYMBOL];
	struct vm_object object, holder;

	if (!vm_object_read(&object, vm, pool->address, layout->pool_size) ||
	    !has_type(vm, &object, &table->pool_vtable))
		return;
	uint64_t holder_address = vm_object_field(&object, layout->pool_holder, 8);

	vm_object_read(&holder, vm, holder_address, layout->class_pool + 8);
	/* A class that was redefined has a newer pool than its old methods. */
	uint64_t newest = vm_object_field(&holder, layout->class_pool, 8);

	if (newest != pool->address &&
	    memory_value(vm->memory, newest + layout->pool_holder, uint64_t) != holder_address)
		return;
	pool->tags = vm_object_field(&object, layout->pool_tags, 8);
	pool->length = (uint32_t)vm_object_field(&object, layout->pool_length, 4);
	read_symbol(vm, vm_object_field(&holder, layout->class_name, 8), ".;[", name);
	read_pool_symbol(vm, pool, vm_object_field(&object, layout->pool_source_file, 2), "/",
			 source);
	if (*name)
		name_class(table, pool, name, source);
}

/* Fills in all but the lines themselves. */
static bool read_method(struct method_table *table, uint64_t address, struct java_method *method)
{
	const struct hotspot_vm *vm = table->vm;
	const struct hotspot_layout *layout = &vm->layout;
	struct vm_object object;
	char name[MAX_SYMBOL];

	if (address % 8 || !vm_object_read(&object, vm, address, layout->method_const + 8) ||
	    !has_type(vm, &object, &table->method_vtable))
		return false;
	uint64_t constant = vm_object_field(&object, layout->method_const, 8);

	if (!vm_object_read(&object, vm, constant, layout->const_size))
		return false;
	struct pool pool = { vm_object_field(&object, layout->const_pool, 8) };

	read_pool(table, &pool);
	if (!pool.class_name)
		return false;
	read_pool_symbol(vm, &pool, vm_object_field(&object, layout->const_name, 2), ".;[/", name);
	if (!*name)
		return false;
	AUTO_FREE char *full_name = str_format("%s.%s", pool.class_name, name);
	uint64_t size = 8 * vm_object_field(&object, layout->const_words, 4);
	uint32_t bytecode_size = (uint32_t)vm_object_field(&object, layout->const_code_size, 2);
	uint64_t before_lines = layout->const_size + bytecode_size;

	*method = (struct java_method){ keep(table, full_name), pool.module, pool.file,
					constant + layout->const_size, bytecode_size };
	if (vm_object_field(&object, layout->const_flags, 1) & HAS_LINE_TABLE &&
	    size > before_lines)
		method->line_bytes = (uint32_t)MIN(size - before_lines, MAX_LINE_BYTES);
	return true;
}

static bool is_same(const struct java_method *a, const struct java_method *b)
{
	return a->name == b->name && a->file == b->file && a->bytecodes == b->bytecodes &&
	       a->bytecode_size == b->bytecode_size && a->line_bytes == b->line_bytes;
}

static struct java_method *add_method(struct method_table *table, uint64_t address,
				      const struct java_method *found)
{
	struct java_method *method = mem_dup(found, 1, sizeof *found);
	uint32_t index = keyset_add(&table->by_address, &address, NULL);
	struct method_slot *slot = keyset_item(&table->by_address, index);

	if (method->line_bytes)
		method->lines =
			memory_copy(table->vm->memory, method->bytecodes + method->bytecode_size,
				    method->line_bytes, MAX_LINE_BYTES);
	method->sighting.first_ns = hotspot_vm_now(table->vm);
	slot->method = method;
	vec_push(&table->methods, method);
	table->bytes += sizeof *method + sizeof *slot + method->line_bytes + strlen(method->name);
	return method;
}

const struct java_method *method_table_find_since(struct method_table *table, uint64_t address,
						  uint64_t time_ns)
{
	uint32_t index = keyset_find(&table->by_address, &address);
	struct java_method *method =
		index == KEYSET_NONE
			? NULL
			: ((struct method_slot *)keyset_item(&table->by_address, index))->method;
	struct hotspot_vm *vm = table->vm;
	struct java_method found;

	if (method && method->sighting.seen_ns >= time_ns)
		return method;
	uint64_t now_ns = hotspot_vm_now(vm);
	bool is_there = read_method(table, address, &found);
	bool is_new = is_there && !(method && is_same(method, &found));

	if (method && (is_new || !is_there) && sighting_is_recent(&method->sighting, vm))
		vm->unloaded_ns = now_ns;
	if (!is_there)
		return method && sighting_outlives_vm(&method->sighting, vm) ? method : NULL;
	if (is_new)
		method = add_method(table, address, &found);
	method->sighting.seen_ns = now_ns;
	return method;
}

const struct java_method *method_table_find(struct method_table *table, uint64_t address)
{
	const struct java_method *method =
		method_table_find_since(table, address, table->vm->thread->stopped_ns);

	return method && sighting_is_sure(&method->sighting, table->vm) ? method : NULL;
}

static uint32_t next_signed(const struct hotspot_vm *vm, struct cursor *cursor)
{
	uint32_t zigzag = hotspot_vm_number(vm, cursor);

	return (zigzag >> 1) ^ -(zigzag & 1);
}

/* Each entry adds to an index and a line: both in one byte, or in two numbers after an escape.
 * The entries are in no order. */
static uint32_t find_line(const struct hotspot_vm *vm, const struct java_method *method,
			  uint32_t bci)
{
	enum { ESCAPE = 0xff, LINE_BITS = 3 };
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;

	if (!method->lines || bci >= method->bytecode_size)
		return 0;
	struct cursor cursor = cursor_over(method->lines, method->line_bytes);

	for (uint8_t byte; (byte = cursor_next(&cursor, uint8_t));) {
		start += byte == ESCAPE ? next_signed(vm, &cursor) : byte >> LINE_BITS;
		line += byte == ESCAPE ? next_signed(vm, &cursor) : byte & ((1U << LINE_BITS) - 1);
		if (start <= bci && (start > best_start || !best_line)) {
			best_start = start;
			best_line = line;
		}
	}
	return cursor.failed || best_line > UINT16_MAX ? 0 : best_line;
}

struct script_frame method_table_frame(struct method_table *table, const struct java_method *method,
				       uint32_t bci)
{
	bool added;
	uint32_t index = keyset_add(&table->frames, &(struct frame_slot){ method, bci }, &added);
	struct frame_slot *slot = keyset_item(&table->frames, index);

	if (added) {
		slot->line = find_line(table->vm, method, bci);
		table->bytes += sizeof *slot;
	}
	return (struct script_frame){ .function = method->name,
				      .module = method->module,
				      .file = method->file,
				      .line = slot->line,
				      .id = table->first_frame_id + index };
}

/* java.lang.Object shows what a pool and a method look like. */
bool method_table_init(struct method_table *table, struct hotspot_vm *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	uint64_t object = memory_value(vm->memory, layout->object_class, uint64_t);
	uint64_t pool = memory_value(vm->memory, object + layout->class_pool, uint64_t);
	uint64_t methods = memory_value(vm->memory, object + layout->class_methods, uint64_t);
	uint64_t method = memory_value(vm->memory, methods + layout->array_pointers, uint64_t);

	*table = (struct method_table){ .vm = vm, .first_frame_id = 1 };
	keyset_init(&table->by_address, sizeof(uint64_t), sizeof(struct method_slot));
	keyset_init(&table->frames, offsetof(struct frame_slot, line), sizeof(struct frame_slot));
	return read_vtable(vm, pool, &table->pool_vtable) &&
	       read_vtable(vm, method, &table->method_vtable);
}

void method_table_clear(struct method_table *table)
{
	vec_each (method, &table->methods) {
		free((*method)->lines);
		free(*method);
	}
	vec_deinit(&table->methods);
	table->first_frame_id += table->frames.count;
	keyset_clear(&table->by_address);
	keyset_clear(&table->frames);
	intern_deinit(&table->strings);
	table->strings = (struct intern){ 0 };
	table->bytes = 0;
}

void method_table_deinit(struct method_table *table)
{
	method_table_clear(table);
	keyset_deinit(&table->by_address);
	keyset_deinit(&table->frames);
}
