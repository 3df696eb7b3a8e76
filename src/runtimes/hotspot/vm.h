/* One HotSpot virtual machine: its memory, and the layout of its structures. A VM describes those
 * in tables that it exports for debuggers, known as VMStructs. */
#pragma once

#include "samptop/base/cursor.h"
#include "samptop/runtimes/runtime.h"

/* Each is the offset of a field, the address of a static one, or the size of a type. */
struct hotspot_layout {
	uint64_t major_version, object_class, code_heaps, interpreter, call_stub_return;
	uint64_t list_length, list_items, array_bytes, array_pointers;
	uint64_t heap_memory, heap_segment_map, heap_segment_bits, space_start, space_end;
	uint64_t block_size, block_used;
	uint64_t queue_buffer, queue_end, codelet_size, codelet_description;
	uint64_t blob_name, blob_size, blob_frame_size, blob_frame_complete, blob_code;
	uint64_t nmethod_size, nmethod_method, nmethod_id, nmethod_entry, nmethod_stubs;
	uint64_t nmethod_original_pc, nmethod_metadata, nmethod_scopes, nmethod_pcs;
	uint64_t threads, threads_length, threads_items, os_thread_id;
	uint64_t thread_os, thread_stack_base, thread_stack_size, thread_monitor;
	uint64_t monitor_owner, monitor_object;
	/* From 21 and from 25 on. */
	uint64_t thread_locks, locks_end, locks_items, thread_owner_id;
	/* Before 25. */
	uint64_t nmethod_dependencies;
	/* From 25 on, which keeps an nmethod's tables outside the code heap. */
	uint64_t blob_relocation_size, blob_mutable_size, nmethod_immutable, nmethod_immutable_size;
	uint64_t method_const, const_size, const_pool, const_words, const_flags, const_code_size;
	uint64_t const_name;
	uint64_t pool_size, pool_tags, pool_holder, pool_length, pool_source_file;
	uint64_t class_name, class_pool, class_methods, symbol_references, symbol_length,
		symbol_text;
};

struct hotspot_vm {
	const struct process_memory *memory;
	unsigned version;
	struct hotspot_layout layout;
	/* The code and constants of libjvm.so. */
	uint64_t library_start, library_end;
	/* The one whose frames are being read. */
	const struct stopped_thread *thread;
	/* When a method was last found to have been unloaded, or 0. */
	uint64_t unloaded_ns;
};

/* Fails as a runtime's attach() does. */
bool hotspot_vm_init(struct hotspot_vm *vm, const struct runtime_file *file,
		     const struct process_memory *memory, struct error *err);

static inline bool hotspot_vm_in_library(const struct hotspot_vm *vm, uint64_t address)
{
	return address >= vm->library_start && address < vm->library_end;
}

static inline uint64_t hotspot_vm_now(const struct hotspot_vm *vm)
{
	return vm->thread->now_ns(vm->thread);
}

enum { VM_TEXT_SIZE = 96 };

/* Reads a C string, but only one of the library's own constants. */
bool hotspot_vm_text(const struct hotspot_vm *vm, uint64_t address, char out[VM_TEXT_SIZE]);

/* A copy of the beginning of one of the VM's objects. */
struct vm_object {
	size_t size;
	uint8_t bytes[512];
};

bool vm_object_read(struct vm_object *object, const struct hotspot_vm *vm, uint64_t address,
		    uint64_t size);
/* An unsigned field of `width` bytes; 0 if it lies beyond the copy. */
uint64_t vm_object_field(const struct vm_object *object, uint64_t offset, size_t width);

/* What is known of the age of something that was read. The VM frees code and classes, and puts
 * others at their addresses, while samples of the old ones are still on their way to us. */
struct sighting {
	/* Just after it was first found in its place, and just before it last was. */
	uint64_t first_ns, seen_ns;
	/* Something else was in use there shortly before. */
	bool replaces;
};

/* Whether it was in use so shortly before the thread stopped that it may still have been. */
bool sighting_is_recent(const struct sighting *sighting, const struct hotspot_vm *vm);
/* For one that is no longer found: whether that is only since the process has ended. */
bool sighting_outlives_vm(const struct sighting *sighting, const struct hotspot_vm *vm);
/* Whether it was in its place when the thread stopped. What was first found later than that is
 * taken to have been, unless it replaces something, or classes are being unloaded. */
bool sighting_is_sure(const struct sighting *sighting, const struct hotspot_vm *vm);

/* The VM's variable-length numbers, which it calls UNSIGNED5. */
uint32_t hotspot_vm_number(const struct hotspot_vm *vm, struct cursor *cursor);
