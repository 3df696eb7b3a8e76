#include "vm.h"

#include <sys/param.h>

#include "samptop/base/clock.h"
#include "samptop/base/mem.h"
#include "samptop/model/registers.h"

/* A bit for each version that is known. */
enum { V17 = 1 << 17, V21 = 1 << 21, V25 = 1 << 25, OLDER = V17 | V21, ALL = OLDER | V25 };
enum { MAX_ENTRIES = 4096 };
#define RECENT_NS (2 * NS_PER_S)

/* Without `field`, it is the size of the type. */
struct wanted {
	const char *type, *field;
	size_t member;
	unsigned versions;
};

#define IN(member) offsetof(struct hotspot_layout, member)

static const struct wanted wanted[] = {
	{ "Abstract_VM_Version", "_vm_major_version", IN(major_version), ALL },
	{ "vmClasses", "_klasses[static_cast<int>(vmClassID::Object_klass_knum)]", IN(object_class),
	  ALL },
	{ "CodeCache", "_heaps", IN(code_heaps), ALL },
	{ "AbstractInterpreter", "_code", IN(interpreter), ALL },
	{ "StubRoutines", "_call_stub_return_address", IN(call_stub_return), ALL },
	{ "GrowableArrayBase", "_len", IN(list_length), ALL },
	{ "GrowableArray<int>", "_data", IN(list_items), ALL },
	{ "Array<u1>", "_data", IN(array_bytes), ALL },
	{ "Array<Method*>", "_data", IN(array_pointers), ALL },
	{ "CodeHeap", "_memory", IN(heap_memory), ALL },
	{ "CodeHeap", "_segmap", IN(heap_segment_map), ALL },
	{ "CodeHeap", "_log2_segment_size", IN(heap_segment_bits), ALL },
	{ "VirtualSpace", "_low_boundary", IN(space_start), ALL },
	{ "VirtualSpace", "_high_boundary", IN(space_end), ALL },
	{ "HeapBlock", NULL, IN(block_size), ALL },
	{ "HeapBlock::Header", "_used", IN(block_used), ALL },
	{ "StubQueue", "_stub_buffer", IN(queue_buffer), ALL },
	{ "StubQueue", "_queue_end", IN(queue_end), ALL },
	{ "InterpreterCodelet", "_size", IN(codelet_size), ALL },
	{ "InterpreterCodelet", "_description", IN(codelet_description), ALL },
	{ "CodeBlob", "_name", IN(blob_name), ALL },
	{ "CodeBlob", "_size", IN(blob_size), ALL },
	{ "CodeBlob", "_frame_size", IN(blob_frame_size), ALL },
	{ "CodeBlob", "_frame_complete_offset", IN(blob_frame_complete), ALL },
	{ "CodeBlob", "_code_begin", IN(blob_code), OLDER },
	{ "CodeBlob", "_code_offset", IN(blob_code), V25 },
	{ "CodeBlob", "_relocation_size", IN(blob_relocation_size), V25 },
	{ "CodeBlob", "_mutable_data", IN(nmethod_metadata), V25 },
	{ "CodeBlob", "_mutable_data_size", IN(blob_mutable_size), V25 },
	{ "CompiledMethod", "_method", IN(nmethod_method), OLDER },
	{ "CompiledMethod", "_scopes_data_begin", IN(nmethod_scopes), OLDER },
	{ "nmethod", NULL, IN(nmethod_size), ALL },
	{ "nmethod", "_compile_id", IN(nmethod_id), ALL },
	{ "nmethod", "_stub_offset", IN(nmethod_stubs), ALL },
	{ "nmethod", "_orig_pc_offset", IN(nmethod_original_pc), ALL },
	{ "nmethod", "_scopes_pcs_offset", IN(nmethod_pcs), ALL },
	{ "nmethod", "_verified_entry_point", IN(nmethod_entry), OLDER },
	{ "nmethod", "_metadata_offset", IN(nmethod_metadata), OLDER },
	{ "nmethod", "_dependencies_offset", IN(nmethod_dependencies), OLDER },
	{ "nmethod", "_method", IN(nmethod_method), V25 },
	{ "nmethod", "_verified_entry_offset", IN(nmethod_entry), V25 },
	{ "nmethod", "_scopes_data_offset", IN(nmethod_scopes), V25 },
	{ "nmethod", "_immutable_data", IN(nmethod_immutable), V25 },
	{ "nmethod", "_immutable_data_size", IN(nmethod_immutable_size), V25 },
	{ "Method", "_constMethod", IN(method_const), ALL },
	{ "ConstMethod", NULL, IN(const_size), ALL },
	{ "ConstMethod", "_constants", IN(const_pool), ALL },
	{ "ConstMethod", "_constMethod_size", IN(const_words), ALL },
	{ "ConstMethod", "_flags", IN(const_flags), V17 },
	{ "ConstMethod", "_flags._flags", IN(const_flags), V21 | V25 },
	{ "ConstMethod", "_code_size", IN(const_code_size), ALL },
	{ "ConstMethod", "_name_index", IN(const_name), ALL },
	{ "ConstantPool", NULL, IN(pool_size), ALL },
	{ "ConstantPool", "_tags", IN(pool_tags), ALL },
	{ "ConstantPool", "_pool_holder", IN(pool_holder), ALL },
	{ "ConstantPool", "_length", IN(pool_length), ALL },
	{ "ConstantPool", "_source_file_name_index", IN(pool_source_file), ALL },
	{ "Klass", "_name", IN(class_name), ALL },
	{ "InstanceKlass", "_constants", IN(class_pool), ALL },
	{ "InstanceKlass", "_methods", IN(class_methods), ALL },
	{ "Symbol", "_hash_and_refcount", IN(symbol_references), ALL },
	{ "Symbol", "_length", IN(symbol_length), ALL },
	{ "Symbol", "_body", IN(symbol_text), ALL },
	{ "ThreadsSMRSupport", "_java_thread_list", IN(threads), ALL },
	{ "ThreadsList", "_length", IN(threads_length), ALL },
	{ "ThreadsList", "_threads", IN(threads_items), ALL },
	{ "JavaThread", "_osthread", IN(thread_os), OLDER },
	{ "Thread", "_osthread", IN(thread_os), V25 },
	{ "OSThread", "_thread_id", IN(os_thread_id), ALL },
	{ "JavaThread", "_stack_base", IN(thread_stack_base), ALL },
	{ "JavaThread", "_stack_size", IN(thread_stack_size), ALL },
	{ "JavaThread", "_current_pending_monitor", IN(thread_monitor), ALL },
	{ "JavaThread", "_monitor_owner_id", IN(thread_owner_id), V25 },
	{ "JavaThread", "_lock_stack", IN(thread_locks), V21 | V25 },
	{ "LockStack", "_top", IN(locks_end), V21 | V25 },
	{ "LockStack", "_base[0]", IN(locks_items), V21 | V25 },
	{ "ObjectMonitor", "_owner", IN(monitor_owner), ALL },
	{ "ObjectMonitor", "_object", IN(monitor_object), ALL },
};

/* An entry of gHotSpotVMStructs, and one of gHotSpotVMTypes. */
struct field_entry {
	uint64_t type, field, field_type;
	uint32_t is_static;
	uint64_t offset, address;
};

struct type_entry {
	uint64_t type, parent;
	uint32_t traits[3];
	uint64_t size;
};

struct layout_search {
	struct hotspot_vm *vm;
	bool found[ARRAY_SIZE(wanted)];
	uint64_t values[ARRAY_SIZE(wanted)];
};

static void offer(struct layout_search *search, uint64_t type_name, uint64_t field_name,
		  uint64_t value)
{
	char type[VM_TEXT_SIZE], field[VM_TEXT_SIZE] = "";

	if (!hotspot_vm_text(search->vm, type_name, type))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!wanted[i].field != !field_name || strcmp(wanted[i].type, type) != 0)
			continue;
		if (field_name && !*field)
			hotspot_vm_text(search->vm, field_name, field);
		if (!field_name || strcmp(wanted[i].field, field) == 0) {
			search->found[i] = true;
			search->values[i] = value;
		}
	}
}

static void search_tables(struct layout_search *search, uint64_t fields, uint64_t types)
{
	const struct process_memory *memory = search->vm->memory;
	struct field_entry field;
	struct type_entry type;

	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		if (!memory_read(memory, fields + i * sizeof field, &field, sizeof field) ||
		    !field.type)
			break;
		offer(search, field.type, field.field,
		      field.is_static ? field.address : field.offset);
	}
	for (size_t i = 0; i < MAX_ENTRIES; i++) {
		if (!memory_read(memory, types + i * sizeof type, &type, sizeof type) || !type.type)
			break;
		offer(search, type.type, 0, type.size);
	}
}

static bool take_layout(struct hotspot_vm *vm, const struct layout_search *search,
			struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		if (!(wanted[i].versions >> vm->version & 1))
			continue;
		if (!search->found[i])
			return error_set(err,
					 "this build of HotSpot %u is unknown: it has no %s::%s",
					 vm->version, wanted[i].type,
					 wanted[i].field ? wanted[i].field : "size");
		memcpy((char *)&vm->layout + wanted[i].member, &search->values[i],
		       sizeof *search->values);
	}
	return true;
}

static uint64_t read_export(const struct hotspot_vm *vm, const struct runtime_file *file,
			    const char *name)
{
	return memory_value(vm->memory, file->find_symbol(file, name), uint64_t);
}

bool hotspot_vm_init(struct hotspot_vm *vm, const struct runtime_file *file,
		     const struct process_memory *memory, struct error *err)
{
	/* A library's variables follow its code and constants. */
	*vm = (struct hotspot_vm){ .memory = memory,
				   .library_start = file->start,
				   .library_end = file->find_symbol(file, "gHotSpotVMStructs") };
	struct layout_search search = { vm };

	if (HOST_MACHINE != MACHINE_X86_64)
		return error_set(err, "HotSpot's frames are known only on x86-64");
	if (!vm->library_end)
		return error_set(err, "this libjvm.so is unknown: it is not a 64-bit HotSpot");
	uint64_t stride = read_export(vm, file, "gHotSpotVMStructEntryArrayStride");

	if (stride == sizeof(struct field_entry))
		search_tables(&search, read_export(vm, file, "gHotSpotVMStructs"),
			      read_export(vm, file, "gHotSpotVMTypes"));
	/* The tables and the version are set while the VM starts. */
	vm->version = memory_value(memory, search.values[0], uint32_t);
	if (!vm->version && (!stride || stride == sizeof(struct field_entry)))
		return false;
	if (vm->version > 25 || !(ALL >> vm->version & 1))
		return error_set(err, "HotSpot %u is unknown: samptop reads 17, 21 and 25",
				 vm->version);
	return take_layout(vm, &search, err);
}

bool hotspot_vm_text(const struct hotspot_vm *vm, uint64_t address, char out[VM_TEXT_SIZE])
{
	*out = '\0';
	return hotspot_vm_in_library(vm, address) &&
	       memory_read_string(vm->memory, address, out,
				  MIN(VM_TEXT_SIZE, vm->library_end - address));
}

bool vm_object_read(struct vm_object *object, const struct hotspot_vm *vm, uint64_t address,
		    uint64_t size)
{
	object->size = MIN(size, sizeof object->bytes);
	return memory_read(vm->memory, address, object->bytes, object->size);
}

uint64_t vm_object_field(const struct vm_object *object, uint64_t offset, size_t width)
{
	uint64_t value = 0;

	if (offset < object->size && width <= object->size - offset)
		memcpy(&value, object->bytes + offset, width);
	return value;
}

bool sighting_is_recent(const struct sighting *sighting, const struct hotspot_vm *vm)
{
	return sighting->seen_ns + RECENT_NS > vm->thread->stopped_ns;
}

bool sighting_outlives_vm(const struct sighting *sighting, const struct hotspot_vm *vm)
{
	return sighting_is_recent(sighting, vm) &&
	       !memory_value(vm->memory, vm->layout.major_version, uint32_t);
}

bool sighting_is_sure(const struct sighting *sighting, const struct hotspot_vm *vm)
{
	bool unloading = vm->unloaded_ns && vm->unloaded_ns + RECENT_NS > vm->thread->stopped_ns;

	return sighting->first_ns <= vm->thread->stopped_ns || !(sighting->replaces || unloading);
}

/* A byte below 192 is the last. From 21 on, no byte is 0, and all count one less. */
uint32_t hotspot_vm_number(const struct hotspot_vm *vm, struct cursor *cursor)
{
	enum { MAX_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS_PER_BYTE = 6 };
	uint32_t excluded = vm->version >= 21, sum = 0;

	for (unsigned i = 0; i < MAX_BYTES; i++) {
		uint32_t byte = cursor_next(cursor, uint8_t);

		if (!cursor_require(cursor, byte >= excluded))
			return 0;
		sum += (byte - excluded) << (BITS_PER_BYTE * i);
		if (byte < FIRST_HIGH_BYTE)
			break;
	}
	return sum;
}
