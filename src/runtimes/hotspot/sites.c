#include "sites.h"

#include <sys/param.h>

#include "samptop/base/mem.h"
#include "samptop/base/text.h"

enum { MAX_CODELETS = 1024, MAX_STUBS = 4096, MAX_INLINED = 128, MAX_BYTES = 24 << 20 };
/* A stub's frame has this and its name's address for an id, which no method's has. */
#define STUB_ID (UINT64_C(1) << 63)

/* The first record at or after an offset. The compilers keep one for each call and safepoint only,
 * unless -XX:+DebugNonSafepoints asks for more. */
static const struct pc_desc *find_pc_desc(const struct blob *blob, int64_t offset)
{
	size_t low = 0, high = blob->pcs.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (blob->pcs.items[middle].pc_offset < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < blob->pcs.count ? &blob->pcs.items[low] : NULL;
}

static bool add_method(struct site_table *table, const struct blob *blob, uint64_t address,
		       uint32_t bci)
{
	const struct java_method *method =
		method_table_find_since(&table->methods, address, blob->sighting.first_ns);

	if (method)
		vec_push(&table->frames, method_table_frame(&table->methods, method, bci));
	return method;
}

/* A scope is its caller's offset, its method's number from 1, and its bytecode's index plus 1. */
static bool add_scopes(struct site_table *table, const struct blob *blob, uint32_t scope)
{
	const struct blob_header *header = &blob->header;
	const struct hotspot_vm *vm = table->vm;
	uint64_t method = 0;

	for (unsigned depth = 0; scope; depth++) {
		uint64_t address = header->scopes.start + scope;
		uint8_t bytes[15];
		size_t size = MIN(sizeof bytes, header->scopes.end - address);

		if (depth == MAX_INLINED || !vm_range_has(header->scopes, address) ||
		    !memory_read(vm->memory, address, bytes, size))
			return false;
		struct cursor cursor = cursor_over(bytes, size);

		scope = hotspot_vm_number(vm, &cursor);
		uint64_t slot = header->metadata.start - 8 + 8ULL * hotspot_vm_number(vm, &cursor);
		uint32_t next_bci = hotspot_vm_number(vm, &cursor);

		if (cursor.failed || !vm_range_has(header->metadata, slot))
			return false;
		method = memory_value(vm->memory, slot, uint64_t);
		/* The method's entry comes before bytecode 0. */
		if (!add_method(table, blob, method, next_bci ? next_bci - 1 : 0))
			return false;
	}
	return method == header->method;
}

static bool add_nmethod(struct site_table *table, struct site *site)
{
	const struct blob_header *header = &site->blob->header;
	int64_t offset = (int64_t)(site->address + 1 - header->code);
	const struct pc_desc *desc = find_pc_desc(site->blob, offset);

	site->exact = desc && desc->pc_offset == offset;
	if (!site->exact && site->address < header->prologue.end)
		return add_method(table, site->blob, header->method, 0);
	if (!desc || !desc->scope)
		return add_method(table, site->blob, header->method, BCI_UNKNOWN);
	return add_scopes(table, site->blob, desc->scope);
}

/* The VM exports neither the list nor its layout, but a wrong one would lead to no stub. */
static void read_stub_list(struct site_table *table)
{
	const struct process_memory *memory = table->vm->memory;
	struct {
		uint64_t next, group, name;
		struct vm_range range;
	} stub = { memory_value(memory, table->stub_list, uint64_t) };

	if (!stub.next || stub.next == table->stub_list_head)
		return;
	table->stub_list_head = stub.next;
	table->stubs.count = 0;
	while (table->stubs.count < MAX_STUBS && memory_read(memory, stub.next, &stub, sizeof stub))
		vec_push(&table->stubs, (struct named_stub){ stub.range, stub.name });
}

static bool add_stub(struct site_table *table, const struct site *site)
{
	const struct blob_header *header = &site->blob->header;
	struct named_stub found = { header->range, header->name };
	char name[VM_TEXT_SIZE];

	read_stub_list(table);
	vec_each (stub, &table->stubs)
		if (vm_range_has(stub->range, site->address) &&
		    stub->range.start >= found.range.start && stub->range.end <= found.range.end)
			found = *stub;
	if (!hotspot_vm_text(table->vm, found.name, name))
		return false;
	struct intern *strings = &table->methods.strings;

	vec_push(&table->frames,
		 (struct script_frame){ .function = intern_text(strings, intern_add(strings, name)),
					.module = "[Java stubs]",
					.is_stub = true,
					.id = STUB_ID | found.name });
	return true;
}

/* By an offset from the next instruction, or through a register. */
static bool follows_call(const struct hotspot_vm *vm, uint64_t address)
{
	uint8_t code[5];

	memory_read(vm->memory, address - sizeof code, code, sizeof code);
	return code[0] == 0xe8 || (code[3] == 0xff && (code[4] & 0xf8) == 0xd0);
}

static void read_site(struct site_table *table, struct site *site, struct blob *blob)
{
	*site = (struct site){ site->address, blob, (uint32_t)table->frames.count };
	bool read = blob->kind == BLOB_STUBS ? add_stub(table, site) : add_nmethod(table, site);

	/* Had the blob been freed meanwhile, its tables and methods might have been others'. */
	if (read && code_heaps_confirm(&table->heaps, blob, UINT64_MAX))
		site->frame_count = (uint32_t)table->frames.count - site->first_frame;
	else
		table->frames.count = site->first_frame;
	/* Calls of the VM that can't stop the thread have no record. */
	site->ends_call = site->exact || follows_call(table->vm, site->address + 1);
}

bool site_table_find(struct site_table *table, uint64_t address, struct site *site)
{
	uint32_t index = keyset_find(&table->sites, &address);
	struct site *known = index == KEYSET_NONE ? NULL : keyset_item(&table->sites, index);

	if (!known ||
	    !code_heaps_confirm(&table->heaps, known->blob, table->vm->thread->stopped_ns)) {
		struct blob *blob = code_heaps_find(&table->heaps, address);

		if (!blob || address < blob->header.code)
			return false;
		index = keyset_add(&table->sites, &address, NULL);
		known = keyset_item(&table->sites, index);
		if (known->blob != blob)
			read_site(table, known, blob);
	}
	*site = *known;
	return sighting_is_sure(&site->blob->sighting, table->vm);
}

struct codelet site_table_codelet(const struct site_table *table, uint64_t address)
{
	vec_each (codelet, &table->codelets)
		if (vm_range_has(codelet->range, address))
			return *codelet;
	return (struct codelet){ .kind = CODELET_PLAIN };
}

static uint64_t find_frame_push(const struct hotspot_vm *vm, struct vm_range range)
{
	/* push rax; push rbp; mov rbp, rsp; push r13 */
	static const uint8_t pushes[] = { 0x50, 0x55, 0x48, 0x8b, 0xec, 0x41, 0x55 };
	struct vm_object code;

	vm_object_read(&code, vm, range.start, range.end - range.start);
	const uint8_t *found = memmem(code.bytes, code.size, pushes, sizeof pushes);

	return found ? range.start + (uint64_t)(found - code.bytes) : 0;
}

/* False until the last bytecodes have theirs. */
static bool read_codelets(struct site_table *table)
{
	const struct hotspot_vm *vm = table->vm;
	const struct hotspot_layout *layout = &vm->layout;
	uint64_t queue = memory_value(vm->memory, layout->interpreter, uint64_t);
	uint64_t at = memory_value(vm->memory, queue + layout->queue_buffer, uint64_t);
	bool complete = false;

	table->interpreter =
		(struct vm_range){ at, at + memory_value(vm->memory, queue + layout->queue_end,
							 uint32_t) };
	for (unsigned i = 0; i < MAX_CODELETS && at < table->interpreter.end; i++) {
		struct vm_range range = {
			at, at + memory_value(vm->memory, at + layout->codelet_size, uint32_t)
		};
		char text[VM_TEXT_SIZE];

		hotspot_vm_text(
			vm, memory_value(vm->memory, at + layout->codelet_description, uint64_t),
			text);
		if (strstr(text, "method entry point"))
			vec_push(&table->codelets, (struct codelet){ range, CODELET_ENTERS,
								     find_frame_push(vm, range) });
		else if (strstr(text, "return") && !strchr(text, ' '))
			vec_push(&table->codelets, (struct codelet){ range, CODELET_RETURNS });
		else if (strcmp(text, "monitorenter") == 0)
			vec_push(&table->codelets, (struct codelet){ range, CODELET_LOCKS });
		complete |= strcmp(text, "deoptimization entry points") == 0;
		at = range.end;
	}
	return complete;
}

bool site_table_init(struct site_table *table, struct hotspot_vm *vm,
		     const struct runtime_file *file)
{
	*table = (struct site_table){
		.vm = vm,
		.call_stub_return = memory_value(vm->memory, vm->layout.call_stub_return, uint64_t),
	};
	keyset_init(&table->sites, sizeof(uint64_t), sizeof(struct site));
	if (!method_table_init(&table->methods, vm) || !code_heaps_init(&table->heaps, vm) ||
	    !read_codelets(table))
		return false;
	table->stub_list = file->find_symbol(file, "_ZN12StubCodeDesc5_listE");
	return true;
}

void site_table_deinit(struct site_table *table)
{
	method_table_deinit(&table->methods);
	code_heaps_clear(&table->heaps);
	keyset_deinit(&table->sites);
	vec_deinit(&table->frames);
	vec_deinit(&table->codelets);
	vec_deinit(&table->stubs);
}

void site_table_trim(struct site_table *table)
{
	size_t bytes = table->heaps.bytes + table->methods.bytes +
		       table->sites.count * sizeof(struct site) +
		       table->frames.count * sizeof *table->frames.items;

	if (bytes < MAX_BYTES)
		return;
	method_table_clear(&table->methods);
	code_heaps_clear(&table->heaps);
	keyset_clear(&table->sites);
	table->frames.count = 0;
}
