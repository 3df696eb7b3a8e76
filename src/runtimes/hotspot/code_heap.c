#include "code_heap.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { MAX_BLOB_BYTES = 64 << 20, MAX_FRAME_WORDS = 1 << 17, MAX_PCS_BYTES = 4 << 20 };
/* A blob that was joined from freed ones takes more hops than its size asks for. */
enum { MAX_SEGMENT_MAP_READS = 1024 };

bool code_heaps_init(struct code_heaps *heaps, const struct hotspot_vm *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	uint64_t list = memory_value(vm->memory, layout->code_heaps, uint64_t);
	uint64_t items = memory_value(vm->memory, list + layout->list_items, uint64_t);
	uint32_t count = memory_value(vm->memory, list + layout->list_length, uint32_t);

	*heaps = (struct code_heaps){ vm };
	for (size_t i = 0; i < MIN(count, ARRAY_SIZE(heaps->heaps)); i++) {
		struct vm_object heap;

		vm_object_read(&heap, vm, memory_value(vm->memory, items + 8 * i, uint64_t),
			       layout->heap_segment_bits + 4);
		heaps->heaps[i] = (struct code_heap){
			{ vm_object_field(&heap, layout->heap_memory + layout->space_start, 8),
			  vm_object_field(&heap, layout->heap_memory + layout->space_end, 8) },
			vm_object_field(&heap, layout->heap_segment_map + layout->space_start, 8),
			vm_object_field(&heap, layout->heap_segment_bits, 4) % 16,
		};
	}
	return heaps->heaps[0].range.end;
}

void code_heaps_clear(struct code_heaps *heaps)
{
	vec_each (blob, &heaps->blobs) {
		vec_deinit(&(*blob)->pcs);
		free(*blob);
	}
	vec_deinit(&heaps->blobs);
	vec_deinit(&heaps->current);
	heaps->bytes = 0;
}

static const struct code_heap *find_heap(const struct code_heaps *heaps, uint64_t address)
{
	for (size_t i = 0; i < ARRAY_SIZE(heaps->heaps); i++)
		if (vm_range_has(heaps->heaps[i].range, address))
			return &heaps->heaps[i];
	return NULL;
}

bool code_heaps_contain(const struct code_heaps *heaps, uint64_t address)
{
	return find_heap(heaps, address);
}

/* The map has a byte for each segment: how many to go back, towards the first of its block. */
static uint64_t find_block(const struct hotspot_vm *vm, const struct code_heap *heap,
			   uint64_t address)
{
	enum { FREE = 0xff };
	uint64_t segment = (address - heap->range.start) >> heap->segment_bits;
	uint8_t map[512];

	for (unsigned reads = 0; reads < MAX_SEGMENT_MAP_READS; reads++) {
		uint64_t first = segment - MIN(segment, sizeof map - 1);

		if (!memory_read(vm->memory, heap->segment_map + first, map, segment - first + 1))
			return 0;
		while (segment >= first) {
			uint8_t back = map[segment - first];

			if (!back)
				return heap->range.start + (segment << heap->segment_bits);
			if (back == FREE || back > segment)
				return 0;
			segment -= back;
		}
	}
	return 0;
}

/* A block of the heap, which is a head and then the blob. */
struct heap_block {
	struct vm_object object;
	uint64_t head_size;
};

static uint64_t field(const struct heap_block *block, uint64_t offset, size_t width)
{
	return vm_object_field(&block->object, block->head_size + offset, width);
}

static void read_inner_tables(const struct hotspot_layout *layout, const struct heap_block *block,
			      struct blob_header *header)
{
	uint64_t start = header->range.start, scopes = field(block, layout->nmethod_scopes, 8);
	uint64_t pcs = start + field(block, layout->nmethod_pcs, 4);

	header->prologue = (struct vm_range){
		field(block, layout->nmethod_entry, 8),
		header->code + (uint64_t)(int32_t)field(block, layout->blob_frame_complete, 4)
	};
	header->metadata =
		(struct vm_range){ start + field(block, layout->nmethod_metadata, 4), scopes };
	header->scopes = (struct vm_range){ scopes, pcs };
	header->pcs =
		(struct vm_range){ pcs, start + field(block, layout->nmethod_dependencies, 4) };
}

static void read_outer_tables(const struct hotspot_layout *layout, const struct heap_block *block,
			      struct blob_header *header)
{
	uint64_t changing = field(block, layout->nmethod_metadata, 8);
	uint64_t fixed = field(block, layout->nmethod_immutable, 8);
	uint64_t scopes = fixed + field(block, layout->nmethod_scopes, 4);

	header->prologue = (struct vm_range){
		header->code + field(block, layout->nmethod_entry, 2),
		header->code + (uint64_t)(int16_t)field(block, layout->blob_frame_complete, 2)
	};
	header->metadata =
		(struct vm_range){ changing + field(block, layout->blob_relocation_size, 4),
				   changing + field(block, layout->blob_mutable_size, 4) };
	header->pcs = (struct vm_range){ fixed + field(block, layout->nmethod_pcs, 4), scopes };
	header->scopes =
		(struct vm_range){ scopes,
				   fixed + field(block, layout->nmethod_immutable_size, 4) };
}

/* False unless a blob of this kind may be at `start`. */
static bool read_header(const struct hotspot_vm *vm, uint64_t start, enum blob_kind kind,
			struct blob_header *header)
{
	const struct hotspot_layout *layout = &vm->layout;
	struct heap_block block;

	block.head_size = layout->block_size;
	vm_object_read(&block.object, vm, start - block.head_size,
		       block.head_size + layout->nmethod_size);
	uint64_t size = field(&block, layout->blob_size, 4);
	uint64_t frame_words = field(&block, layout->blob_frame_size, 4);

	*header = (struct blob_header){
		.range = { start, start + size },
		.name = field(&block, layout->blob_name, 8),
		.code = vm->version < 25 ? field(&block, layout->blob_code, 8)
					 : start + field(&block, layout->blob_code, 4),
		.frame_bytes = frame_words < MAX_FRAME_WORDS ? 8 * frame_words : 0,
	};
	if (kind != BLOB_STUBS) {
		header->compile_id = field(&block, layout->nmethod_id, 4);
		header->method = field(&block, layout->nmethod_method, 8);
		header->stubs = start + field(&block, layout->nmethod_stubs, 4);
		header->original_pc_offset = field(&block, layout->nmethod_original_pc, 4);
		(vm->version < 25 ? read_inner_tables : read_outer_tables)(layout, &block, header);
	}
	return vm_object_field(&block.object, layout->block_used, 1) && size <= MAX_BLOB_BYTES &&
	       vm_range_has(header->range, header->code) && (kind == BLOB_STUBS || header->method);
}

static void read_pcs(const struct hotspot_vm *vm, struct blob *blob)
{
	struct {
		struct pc_desc desc;
		uint32_t objects, flags;
	} *entries AUTO_FREE = NULL;
	uint64_t size = blob->header.pcs.end - blob->header.pcs.start;

	entries = memory_copy(vm->memory, blob->header.pcs.start, size, MAX_PCS_BYTES);
	if (!entries)
		return;
	vec_reserve(&blob->pcs, size / sizeof *entries);
	for (size_t i = 0; i < size / sizeof *entries; i++)
		vec_push(&blob->pcs, entries[i].desc);
}

static bool read_blob(const struct hotspot_vm *vm, uint64_t start, struct blob *blob)
{
	char name[VM_TEXT_SIZE];

	hotspot_vm_text(vm, memory_value(vm->memory, start + vm->layout.blob_name, uint64_t), name);
	*blob = (struct blob){ .kind = strcmp(name, "nmethod") == 0          ? BLOB_COMPILED
				       : strcmp(name, "native nmethod") == 0 ? BLOB_WRAPPER
									     : BLOB_STUBS,
			       .sighting.seen_ns = hotspot_vm_now(vm) };
	return read_header(vm, start, blob->kind, &blob->header);
}

/* The index of the first current blob that ends after the address. */
static size_t search(const struct code_heaps *heaps, uint64_t address)
{
	size_t low = 0, high = heaps->current.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (heaps->current.items[middle]->header.range.end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct blob *add_blob(struct code_heaps *heaps, const struct blob *found)
{
	struct blob *blob = mem_dup(found, 1, sizeof *found);
	size_t first = search(heaps, blob->header.range.start), end = first;
	struct blob **current = vec_reserve(&heaps->current, heaps->current.count + 1);

	for (; end < heaps->current.count &&
	       current[end]->header.range.start < blob->header.range.end;
	     end++) {
		current[end]->replaced = true;
		blob->sighting.replaces |= sighting_is_recent(&current[end]->sighting, heaps->vm);
	}
	memmove(current + first + 1, current + end,
		(heaps->current.count - end) * sizeof(struct blob *));
	heaps->current.count = heaps->current.count + 1 - (end - first);
	current[first] = blob;
	vec_push(&heaps->blobs, blob);
	if (blob->kind == BLOB_COMPILED)
		read_pcs(heaps->vm, blob);
	blob->sighting.first_ns = hotspot_vm_now(heaps->vm);
	heaps->bytes += sizeof *blob + blob->pcs.capacity * sizeof *blob->pcs.items;
	return blob;
}

bool code_heaps_confirm(struct code_heaps *heaps, struct blob *blob, uint64_t time_ns)
{
	const struct hotspot_vm *vm = heaps->vm;
	struct blob_header header;

	if (blob->replaced || blob->sighting.seen_ns >= time_ns)
		return !blob->replaced;
	uint64_t now_ns = hotspot_vm_now(vm);

	if (!read_header(vm, blob->header.range.start, blob->kind, &header) ||
	    memcmp(&header, &blob->header, sizeof header) != 0)
		return false;
	blob->sighting.seen_ns = now_ns;
	return true;
}

struct blob *code_heaps_find(struct code_heaps *heaps, uint64_t address)
{
	const struct hotspot_vm *vm = heaps->vm;
	const struct code_heap *heap = find_heap(heaps, address);
	size_t index = search(heaps, address);
	struct blob *known = index < heaps->current.count ? heaps->current.items[index] : NULL;
	struct blob found;

	if (known && !vm_range_has(known->header.range, address))
		known = NULL;
	if (!heap || (known && code_heaps_confirm(heaps, known, vm->thread->stopped_ns)))
		return known;
	uint64_t block = find_block(vm, heap, address);

	if (block && read_blob(vm, block + vm->layout.block_size, &found) &&
	    vm_range_has(found.header.range, address))
		return add_blob(heaps, &found);
	return known && sighting_outlives_vm(&known->sighting, vm) ? known : NULL;
}
