#include "fake_hotspot.h"

#include <stdlib.h>

#include "samptop/base/clock.h"

enum { MEMORY_BYTES = 32768, LIBRARY_BYTES = 4096, SEGMENT_BITS = 7, HEAP_SEGMENTS = 24 };
enum { FRAME_BYTES = 48, CODE_OFFSET = 384, CALL_OFFSET = 64, NONE = -1, STATIC = 1000 };

/* Offsets, and for a name without a field the type's size: before 25, and in it. */
static const struct {
	const char *name;
	int values[2];
} layout[] = {
	{ "Abstract_VM_Version::_vm_major_version", { STATIC, STATIC } },
	{ "vmClasses::_klasses[static_cast<int>(vmClassID::Object_klass_knum)]",
	  { STATIC + 8, STATIC + 8 } },
	{ "CodeCache::_heaps", { STATIC + 16, STATIC + 16 } },
	{ "AbstractInterpreter::_code", { STATIC + 24, STATIC + 24 } },
	{ "StubRoutines::_call_stub_return_address", { STATIC + 32, STATIC + 32 } },
	{ "GrowableArrayBase::_len", { 0, 0 } },
	{ "GrowableArray<int>::_data", { 8, 8 } },
	{ "Array<u1>::_data", { 4, 4 } },
	{ "Array<Method*>::_data", { 8, 8 } },
	{ "CodeHeap::_memory", { 8, 0 } },
	{ "CodeHeap::_segmap", { 120, 112 } },
	{ "CodeHeap::_log2_segment_size", { 256, 248 } },
	{ "VirtualSpace::_low_boundary", { 0, 0 } },
	{ "VirtualSpace::_high_boundary", { 8, 8 } },
	{ "HeapBlock", { 16, 8 } },
	{ "HeapBlock::Header::_used", { 8, 4 } },
	{ "StubQueue::_stub_buffer", { 8, 8 } },
	{ "StubQueue::_queue_end", { 28, 28 } },
	{ "InterpreterCodelet::_size", { 8, 8 } },
	{ "InterpreterCodelet::_description", { 0, 0 } },
	{ "CodeBlob::_name", { 96, 8 } },
	{ "CodeBlob::_size", { 12, 24 } },
	{ "CodeBlob::_frame_size", { 28, 44 } },
	{ "CodeBlob::_frame_complete_offset", { 20, 54 } },
	{ "CodeBlob::_code_begin", { 32, NONE } },
	{ "CodeBlob::_code_offset", { NONE, 36 } },
	{ "CodeBlob::_relocation_size", { NONE, 28 } },
	{ "CodeBlob::_mutable_data", { NONE, 16 } },
	{ "CodeBlob::_mutable_data_size", { NONE, 48 } },
	{ "CompiledMethod::_method", { 112, NONE } },
	{ "CompiledMethod::_scopes_data_begin", { 120, NONE } },
	{ "nmethod", { 352, 224 } },
	{ "nmethod::_compile_id", { 304, 212 } },
	{ "nmethod::_stub_offset", { 252, 168 } },
	{ "nmethod::_orig_pc_offset", { 300, 208 } },
	{ "nmethod::_scopes_pcs_offset", { 268, 196 } },
	{ "nmethod::_verified_entry_point", { 224, NONE } },
	{ "nmethod::_metadata_offset", { 260, NONE } },
	{ "nmethod::_dependencies_offset", { 272, NONE } },
	{ "nmethod::_method", { NONE, 80 } },
	{ "nmethod::_verified_entry_offset", { NONE, 154 } },
	{ "nmethod::_scopes_data_offset", { NONE, 200 } },
	{ "nmethod::_immutable_data", { NONE, 96 } },
	{ "nmethod::_immutable_data_size", { NONE, 160 } },
	{ "Method::_constMethod", { 8, 8 } },
	{ "ConstMethod", { 48, 56 } },
	{ "ConstMethod::_constants", { 8, 8 } },
	{ "ConstMethod::_constMethod_size", { 24, 24 } },
	{ "ConstMethod::_flags", { 28, 28 } },
	{ "ConstMethod::_flags._flags", { 28, 28 } },
	{ "ConstMethod::_code_size", { 32, 34 } },
	{ "ConstMethod::_name_index", { 34, 36 } },
	{ "ConstantPool", { 72, 72 } },
	{ "ConstantPool::_tags", { 8, 8 } },
	{ "ConstantPool::_pool_holder", { 24, 24 } },
	{ "ConstantPool::_length", { 60, 60 } },
	{ "ConstantPool::_source_file_name_index", { 54, 54 } },
	{ "Klass::_name", { 24, 24 } },
	{ "InstanceKlass::_constants", { 232, 224 } },
	{ "InstanceKlass::_methods", { 408, 400 } },
	{ "Symbol::_hash_and_refcount", { 0, 0 } },
	{ "Symbol::_length", { 4, 4 } },
	{ "Symbol::_body", { 6, 6 } },
	{ "ThreadsSMRSupport::_java_thread_list", { STATIC + 48, STATIC + 48 } },
	{ "ThreadsList::_length", { 4, 4 } },
	{ "ThreadsList::_threads", { 16, 16 } },
	{ "JavaThread::_osthread", { 8, NONE } },
	{ "Thread::_osthread", { NONE, 8 } },
	{ "OSThread::_thread_id", { 12, 12 } },
	{ "JavaThread::_stack_base", { 16, 16 } },
	{ "JavaThread::_stack_size", { 24, 24 } },
	{ "JavaThread::_current_pending_monitor", { 32, 32 } },
	{ "JavaThread::_monitor_owner_id", { NONE, 40 } },
	{ "JavaThread::_lock_stack", { 48, 48 } },
	{ "LockStack::_top", { 0, 0 } },
	{ "LockStack::_base[0]", { 8, 16 } },
	{ "ObjectMonitor::_owner", { 64, 64 } },
	{ "ObjectMonitor::_object", { 8, 8 } },
};

struct builder {
	struct fake_hotspot *vm;
	struct fake_memory *memory;
	/* Where the library's next string goes. */
	uint64_t text;
	uint64_t method_vtable, heap, segment_map;
};

uint64_t fake_hotspot_offset(const struct fake_hotspot *vm, const char *field)
{
	for (size_t i = 0; i < ARRAY_SIZE(layout); i++)
		if (strcmp(layout[i].name, field) == 0)
			return (uint64_t)layout[i].values[vm->version == 25];
	abort();
}

/* Does nothing if this version lacks the field. */
static void set(struct builder *b, uint64_t object, const char *field, size_t width, uint64_t value)
{
	uint64_t offset = fake_hotspot_offset(b->vm, field);

	if (offset != (uint64_t)NONE)
		fake_memory_write(b->memory, object + offset, &value, width);
}

static uint64_t add_text(struct builder *b, const char *text, size_t length)
{
	fake_memory_write(b->memory, b->text, text, length);
	b->text += length + 1;
	return b->text - length - 1;
}

static uint64_t add_word(struct builder *b, uint64_t value)
{
	return fake_memory_add(b->memory, &value, sizeof value);
}

static void add_tables(struct builder *b)
{
	struct fake_hotspot *vm = b->vm;
	uint64_t field = fake_memory_allocate(b->memory, 48 * ARRAY_SIZE(layout));
	uint64_t type = fake_memory_allocate(b->memory, 256);

	vm->fields = add_word(b, field);
	vm->types = add_word(b, type);
	vm->stride = add_word(b, 48);
	vm->statics = fake_memory_allocate(b->memory, 64);
	for (size_t i = 0; i < ARRAY_SIZE(layout); i++) {
		const char *name = layout[i].name, *colon = strrchr(name, ':');
		uint64_t value = fake_hotspot_offset(vm, name);

		if (strchr(name, '('))
			colon = strchr(name, ':') + 1;
		if (!colon) {
			uint64_t entry[] = { add_text(b, name, strlen(name)), 0, 0, 0, value };

			fake_memory_write(b->memory, type, entry, sizeof entry);
			type += sizeof entry;
		} else if (value != (uint64_t)NONE) {
			uint64_t entry[6] = { [3] = value >= STATIC,
					      [4] = value,
					      [5] = vm->statics + value - STATIC };

			entry[0] = add_text(b, name, (size_t)(colon - 1 - name));
			entry[1] = add_text(b, colon + 1, strlen(colon + 1));
			fake_memory_write(b->memory, field, entry, sizeof entry);
			field += sizeof entry;
		}
	}
	fake_memory_set(b->memory, vm->statics, uint32_t, vm->version);
}

static uint64_t add_symbol(struct builder *b, const char *text)
{
	uint64_t symbol = fake_memory_allocate(b->memory, 32);

	set(b, symbol, "Symbol::_hash_and_refcount", 4, 0x12340001);
	set(b, symbol, "Symbol::_length", 2, strlen(text));
	fake_memory_write(b->memory, symbol + 6, text, strlen(text));
	return symbol;
}

/* Returns the Symbol. */
static uint64_t add_to_pool(struct builder *b, uint64_t index, const char *text)
{
	uint64_t symbol = add_symbol(b, text);

	fake_memory_set(b->memory, b->vm->tags + 4 + index, uint8_t, 1);
	fake_memory_set(b->memory, b->vm->pool + 72 + 8 * index, uint64_t, symbol);
	return symbol;
}

static uint64_t add_vtable(struct builder *b, uint64_t function)
{
	uint64_t vtable = fake_memory_allocate(b->memory, 64);

	fake_memory_set(b->memory, vtable, uint64_t, function);
	return vtable;
}

static void add_class(struct builder *b)
{
	struct fake_hotspot *vm = b->vm;

	b->method_vtable = add_vtable(b, FAKE_MEMORY_START + 1);
	vm->holder = fake_memory_allocate(b->memory, 416);
	vm->tags = fake_memory_allocate(b->memory, 16);
	vm->pool = fake_memory_allocate(b->memory, 128);
	fake_memory_set(b->memory, vm->pool, uint64_t, add_vtable(b, FAKE_MEMORY_START + 2));
	set(b, vm->pool, "ConstantPool::_tags", 8, vm->tags);
	set(b, vm->pool, "ConstantPool::_pool_holder", 8, vm->holder);
	set(b, vm->pool, "ConstantPool::_length", 4, 5);
	set(b, vm->pool, "ConstantPool::_source_file_name_index", 2, 1);
	add_to_pool(b, 1, "Shop.java");
	add_to_pool(b, 2, "main");
	add_to_pool(b, 3, "total");
	vm->add_name = add_to_pool(b, 4, "add");
	set(b, vm->holder, "Klass::_name", 8, add_symbol(b, "demo/Shop"));
	set(b, vm->holder, "InstanceKlass::_constants", 8, vm->pool);
	fake_memory_set(b->memory, vm->statics + 8, uint64_t, vm->holder);
}

static uint64_t put_number(struct builder *b, uint64_t at, uint32_t value)
{
	uint32_t excluded = b->vm->version >= 21, low = 192 - excluded;

	for (; value >= low; value = (value - low) >> 6)
		fake_memory_set(b->memory, at++, uint8_t, 192 + ((value - low) & 63));
	fake_memory_set(b->memory, at, uint8_t, value + excluded);
	return at + 1;
}

/* Its first 4 bytecodes are on `line`, and the other 4 on the next. */
static uint64_t add_method(struct builder *b, uint64_t name_index, uint32_t line)
{
	uint64_t method = fake_memory_allocate(b->memory, 16);
	uint64_t constant = fake_memory_allocate(b->memory, 80);
	uint64_t lines = constant + fake_hotspot_offset(b->vm, "ConstMethod") + 8;

	fake_memory_set(b->memory, method, uint64_t, b->method_vtable);
	set(b, method, "Method::_constMethod", 8, constant);
	set(b, constant, "ConstMethod::_constants", 8, b->vm->pool);
	set(b, constant, "ConstMethod::_constMethod_size", 4, 10);
	set(b, constant, "ConstMethod::_flags", 2, 1);
	set(b, constant, "ConstMethod::_code_size", 2, 8);
	set(b, constant, "ConstMethod::_name_index", 2, name_index);
	fake_memory_set(b->memory, lines, uint8_t, 0xff);
	lines = put_number(b, put_number(b, lines + 1, 0), 2 * line);
	fake_memory_set(b->memory, lines, uint8_t, 4 << 3 | 1);
	return method;
}

static void add_heap(struct builder *b)
{
	uint64_t heap = fake_memory_allocate(b->memory, 264);
	uint64_t list = fake_memory_allocate(b->memory, 16);

	b->heap = fake_memory_allocate(b->memory, HEAP_SEGMENTS << SEGMENT_BITS);
	b->segment_map = fake_memory_allocate(b->memory, HEAP_SEGMENTS);
	set(b, heap, "CodeHeap::_memory", 8, b->heap);
	set(b, heap + 8, "CodeHeap::_memory", 8, b->heap + (HEAP_SEGMENTS << SEGMENT_BITS));
	set(b, heap, "CodeHeap::_segmap", 8, b->segment_map);
	set(b, heap, "CodeHeap::_log2_segment_size", 4, SEGMENT_BITS);
	set(b, list, "GrowableArrayBase::_len", 4, 1);
	set(b, list, "GrowableArray<int>::_data", 8, add_word(b, heap));
	fake_memory_set(b->memory, b->vm->statics + 16, uint64_t, list);
}

/* It takes 8 segments. */
static uint64_t add_blob(struct builder *b, uint64_t segment, const char *name)
{
	uint64_t block = b->heap + (segment << SEGMENT_BITS);
	uint64_t blob = block + fake_hotspot_offset(b->vm, "HeapBlock");

	fake_memory_write(b->memory, b->segment_map + segment, "\0\1\2\3\1\2\3\4", 8);
	set(b, block, "HeapBlock::Header::_used", 1, 1);
	set(b, blob, "CodeBlob::_name", 8, add_text(b, name, strlen(name)));
	set(b, blob, "CodeBlob::_size", 4, 1000);
	set(b, blob, "CodeBlob::_code_begin", 8, blob + CODE_OFFSET);
	set(b, blob, "CodeBlob::_code_offset", 4, CODE_OFFSET);
	return blob;
}

/* Returns an address to which its calls return. */
static uint64_t add_interpreter(struct builder *b)
{
	static const char *const names[] = { "method entry point (kind = zerolocals)", "ireturn",
					     "deoptimization entry points" };
	uint64_t code = add_blob(b, 0, "Interpreter") + CODE_OFFSET;
	uint64_t queue = fake_memory_allocate(b->memory, 32);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		set(b, code + 64 * i, "InterpreterCodelet::_size", 4, 64);
		set(b, code + 64 * i, "InterpreterCodelet::_description", 8,
		    add_text(b, names[i], strlen(names[i])));
	}
	fake_memory_write(b->memory, code + 32, "\x50\x55\x48\x8b\xec\x41\x55", 7);
	set(b, queue, "StubQueue::_stub_buffer", 8, code);
	set(b, queue, "StubQueue::_queue_end", 4, 64 * ARRAY_SIZE(names));
	fake_memory_set(b->memory, b->vm->statics + 24, uint64_t, queue);
	return code + 160;
}

/* Its metadata, scopes and records follow the code, each where both layouts can find it. */
static void add_nmethod(struct builder *b, uint64_t total)
{
	enum {
		STUBS = 500,
		METADATA = 600,
		SCOPES = 616,
		PCS = 648,
		END = 664,
		LATER_SCOPES = END
	};
	uint64_t blob = b->vm->nmethod = add_blob(b, 8, "nmethod");
	uint64_t scopes = blob + (b->vm->version == 25 ? LATER_SCOPES : SCOPES);
	const uint64_t methods[] = { total, b->vm->add };
	const uint32_t numbers[] = { 0, 1, 5 + 1, 1, 2, 4 + 1 }, record[] = { CALL_OFFSET, 4 };

	/* push rbp; sub rsp, 32; and later add rsp, 32; pop rbp; ret */
	fake_memory_write(b->memory, blob + CODE_OFFSET, "\x55\x48\x83\xec\x20", 5);
	fake_memory_write(b->memory, blob + CODE_OFFSET + 80, "\x48\x83\xc4\x20\x5d\xc3", 6);
	fake_memory_write(b->memory, blob + METADATA, methods, sizeof methods);
	fake_memory_write(b->memory, blob + PCS, record, sizeof record);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_number(b, scopes + 1 + i, numbers[i]);
	set(b, blob, "CodeBlob::_frame_size", 4, FRAME_BYTES / 8);
	set(b, blob, "CodeBlob::_frame_complete_offset", 2, 5);
	set(b, blob, "nmethod::_stub_offset", 4, STUBS);
	set(b, blob, "CompiledMethod::_method", 8, total);
	set(b, blob, "CompiledMethod::_scopes_data_begin", 8, scopes);
	set(b, blob, "nmethod::_verified_entry_point", 8, blob + CODE_OFFSET);
	set(b, blob, "nmethod::_metadata_offset", 4, METADATA);
	set(b, blob, "nmethod::_scopes_pcs_offset", 4, PCS);
	set(b, blob, "nmethod::_dependencies_offset", 4, END);
	set(b, blob, "nmethod::_method", 8, total);
	set(b, blob, "CodeBlob::_mutable_data", 8, blob + METADATA);
	set(b, blob, "CodeBlob::_mutable_data_size", 4, sizeof methods);
	set(b, blob, "nmethod::_immutable_data", 8, blob);
	set(b, blob, "nmethod::_scopes_data_offset", 4, LATER_SCOPES);
	set(b, blob, "nmethod::_immutable_data_size", 4, LATER_SCOPES + 32);
}

static void add_thread(struct builder *b, uint64_t main, uint64_t in_interpreter)
{
	struct fake_hotspot *vm = b->vm;
	uint64_t sp = fake_memory_allocate(b->memory, 256), fp = sp + 128, entry_fp = sp + 192;
	uint64_t in_call_stub = add_blob(b, 16, "StubRoutines") + CODE_OFFSET + 16;
	uint64_t bytecodes = memory_value(&b->memory->memory, main + 8, uint64_t) +
			     fake_hotspot_offset(vm, "ConstMethod");
	const uint64_t words[32] = {
		[4] = fp,
		[5] = in_interpreter,
		[8] = bytecodes + 2,
		[13] = main,
		[15] = sp + 144,
		[16] = entry_fp,
		[17] = in_call_stub,
		[25] = FAKE_MEMORY_START,
	};

	fake_memory_set(b->memory, in_call_stub - 5, uint8_t, 0xe8);
	fake_memory_set(b->memory, vm->statics + 32, uint64_t, in_call_stub);
	fake_memory_write(b->memory, sp, words, sizeof words);
	vm->stack = (struct stack_copy){ b->memory->bytes + (sp - FAKE_MEMORY_START), sp, 256 };
	vm->frame = (struct unwind_frame){ { MACHINE_X86_64 }, .interrupted = true };
	registers_set(&vm->frame.registers, machine_abis[MACHINE_X86_64].sp, sp);
	registers_set(&vm->frame.registers, machine_abis[MACHINE_X86_64].pc,
		      vm->nmethod + CODE_OFFSET + 20);
}

static void add_monitor(struct builder *b)
{
	uint64_t list = fake_memory_allocate(b->memory, 24), threads[2];
	uint64_t monitor = fake_memory_allocate(b->memory, 72);

	for (uint64_t i = 0; i < ARRAY_SIZE(threads); i++) {
		uint64_t os_thread = fake_memory_allocate(b->memory, 16);

		threads[i] = fake_memory_allocate(b->memory, 128);
		set(b, os_thread, "OSThread::_thread_id", 4, i + 1);
		set(b, threads[i], "JavaThread::_osthread", 8, os_thread);
		set(b, threads[i], "Thread::_osthread", 8, os_thread);
		set(b, threads[i], "JavaThread::_monitor_owner_id", 8, threads[i]);
	}
	set(b, threads[0], "JavaThread::_current_pending_monitor", 8, monitor);
	set(b, monitor, "ObjectMonitor::_owner", 8, threads[1]);
	set(b, list, "ThreadsList::_length", 4, ARRAY_SIZE(threads));
	set(b, list, "ThreadsList::_threads", 8,
	    fake_memory_add(b->memory, threads, sizeof threads));
	fake_memory_set(b->memory, b->vm->statics + 48, uint64_t, list);
}

static uint64_t find_symbol(const struct runtime_file *file, const char *name)
{
	const struct fake_hotspot *vm = (const struct fake_hotspot *)file;

	return strcmp(name, "gHotSpotVMStructs") == 0                  ? vm->fields
	       : strcmp(name, "gHotSpotVMTypes") == 0                  ? vm->types
	       : strcmp(name, "gHotSpotVMStructEntryArrayStride") == 0 ? vm->stride
								       : vm->statics + 40;
}

void fake_hotspot_init(struct fake_hotspot *vm, unsigned version)
{
	*vm = (struct fake_hotspot){
		{ .name = "libjvm.so", .find_symbol = find_symbol, .start = FAKE_MEMORY_START },
		fake_memory_new(MEMORY_BYTES),
		version,
	};
	struct builder b = { vm, vm->memory, fake_memory_allocate(vm->memory, LIBRARY_BYTES) };

	add_tables(&b);
	add_class(&b);
	uint64_t main = add_method(&b, 2, 300), total = add_method(&b, 3, 20);

	vm->add = add_method(&b, 4, 30);
	set(&b, vm->holder, "InstanceKlass::_methods", 8, add_word(&b, main) - 8);
	add_monitor(&b);
	add_heap(&b);
	add_nmethod(&b, total);
	add_thread(&b, main, add_interpreter(&b));
}

void fake_hotspot_deinit(struct fake_hotspot *vm)
{
	free(vm->memory);
}

static uint64_t now_ns(const struct stopped_thread *thread)
{
	return thread->stopped_ns + 50 * NS_PER_MS;
}

void fake_hotspot_walk(const struct fake_hotspot *vm, struct runtime *runtime, uint64_t stopped_ms,
		       struct strbuf *out)
{
	struct stopped_thread thread = { &vm->stack, stopped_ms * NS_PER_MS, now_ns };
	struct unwind_frame frame = vm->frame;
	struct script_stack frames = { 0 };
	bool goes_on = true;

	for (unsigned depth = 0; goes_on && depth < 64; depth++) {
		uint64_t pc = registers_get(&frame.registers, machine_abis[MACHINE_X86_64].pc);

		if (!runtime->ops->owns(runtime, pc))
			break;
		frames.count = 0;
		goes_on = runtime->ops->step(runtime, &frame, &thread, &frames);
		if (!frames.count)
			strbuf_add(out, "? ");
		vec_each (script, &frames)
			strbuf_format(out, "%s:%u ", script->function, script->line);
	}
	vec_deinit(&frames);
}
