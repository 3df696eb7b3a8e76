#include "monitors.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

enum { MAX_THREADS = 1 << 16, LOCK_STACK_ENTRIES = 8 };
/* The owner of a monitor that was made by a thread that found its object locked. */
enum { ANONYMOUS_OWNER = 1 };

static uint64_t word_at(const struct hotspot_vm *vm, uint64_t address)
{
	return memory_value(vm->memory, address, uint64_t);
}

static uint32_t read_tid(const struct hotspot_vm *vm, uint64_t thread)
{
	uint64_t os_thread = word_at(vm, thread + vm->layout.thread_os);

	return memory_value(vm->memory, os_thread + vm->layout.os_thread_id, uint32_t);
}

static uint64_t read_owner_id(const struct hotspot_vm *vm, uint64_t thread)
{
	return vm->version >= 25 ? word_at(vm, thread + vm->layout.thread_owner_id) : 0;
}

/* New threads go to the end of the VM's list, so the rest is read only if that has changed. */
static void update_threads(struct java_threads *threads, const struct hotspot_vm *vm)
{
	const struct hotspot_layout *layout = &vm->layout;
	uint64_t list = word_at(vm, layout->threads);
	uint64_t items = word_at(vm, list + layout->threads_items);
	uint64_t count = memory_value(vm->memory, list + layout->threads_length, uint32_t);

	if (!count ||
	    (count == threads->list.count && read_tid(vm, word_at(vm, items + 8 * (count - 1))) ==
						     threads->list.items[count - 1].tid))
		return;
	AUTO_FREE uint64_t *addresses = memory_copy(vm->memory, items, count * sizeof *addresses,
						    MAX_THREADS * sizeof *addresses);

	threads->list.count = 0;
	for (size_t i = 0; addresses && i < count; i++)
		vec_push(
			&threads->list,
			(struct java_thread){ addresses[i], read_tid(vm, addresses[i]),
					      word_at(vm, addresses[i] + layout->thread_stack_base),
					      word_at(vm, addresses[i] + layout->thread_stack_size),
					      read_owner_id(vm, addresses[i]) });
}

/* Its address, or 0. */
static uint64_t find_thread(const struct java_threads *threads, uint32_t tid)
{
	vec_each (thread, &threads->list)
		if (thread->tid == tid)
			return thread->address;
	return 0;
}

static uint64_t pending_monitor(const struct hotspot_vm *vm, uint64_t thread)
{
	return thread ? word_at(vm, thread + vm->layout.thread_monitor) : 0;
}

/* The objects that a thread has locked without a monitor end at an offset from its own start. */
static bool has_locked(const struct hotspot_vm *vm, uint64_t thread, uint64_t object)
{
	const struct hotspot_layout *layout = &vm->layout;
	uint64_t first = layout->thread_locks + layout->locks_items;
	struct vm_object locks;

	vm_object_read(&locks, vm, thread + layout->thread_locks,
		       layout->locks_items + 8ULL * LOCK_STACK_ENTRIES);
	uint64_t bytes = vm_object_field(&locks, layout->locks_end, 4) - first;

	for (uint64_t at = 0; object && at < MIN(bytes, 8ULL * LOCK_STACK_ENTRIES); at += 8)
		if (vm_object_field(&locks, layout->locks_items + at, 8) == object)
			return true;
	return false;
}

/* Before 25 the owner is the thread, or a place in its stack. In 25 it is the thread's number. */
static uint32_t find_holder(const struct java_threads *threads, const struct hotspot_vm *vm,
			    uint64_t monitor)
{
	const struct hotspot_layout *layout = &vm->layout;
	uint64_t owner = word_at(vm, monitor + layout->monitor_owner);
	uint64_t object = word_at(vm, word_at(vm, monitor + layout->monitor_object));

	for (size_t i = 0; owner && i < threads->list.count; i++) {
		const struct java_thread *thread = &threads->list.items[i];
		bool holds;

		if (owner == ANONYMOUS_OWNER)
			holds = vm->version >= 21 && has_locked(vm, thread->address, object);
		else if (vm->version >= 25)
			holds = thread->owner_id == owner &&
				read_owner_id(vm, thread->address) == owner;
		else
			holds = owner == thread->address ||
				thread->stack_base - 1 - owner < thread->stack_size;
		if (holds)
			return read_tid(vm, thread->address);
	}
	return 0;
}

bool java_threads_find_lock(struct java_threads *threads, const struct hotspot_vm *vm, uint32_t tid,
			    uint32_t *holder)
{
	uint64_t known = find_thread(threads, tid);

	if (known && !pending_monitor(vm, known))
		return false;
	update_threads(threads, vm);
	uint64_t monitor = pending_monitor(vm, find_thread(threads, tid));
	uint32_t found = monitor ? find_holder(threads, vm, monitor) : 0;

	*holder = found == tid ? 0 : found;
	return monitor;
}
