/* HotSpot, the Java virtual machine of OpenJDK. Its frames are on the native stack, so a sample's
 * copy has them all, and only what they point to is read from the process. */
#include "hotspot/frames.h"
#include "hotspot/monitors.h"
#include "runtimes.h"
#include "samptop/base/mem.h"

struct hotspot {
	struct runtime runtime;
	struct hotspot_vm vm;
	struct site_table sites;
	struct java_threads threads;
};

static bool recognise(const struct runtime_file *file)
{
	return strcmp(file->name, hotspot_ops.library) == 0;
}

static void detach(struct runtime *runtime)
{
	site_table_deinit(&((struct hotspot *)runtime)->sites);
	vec_deinit(&((struct hotspot *)runtime)->threads.list);
	free(runtime);
}

static struct runtime *attach(const struct runtime_file *file, const struct process_memory *memory,
			      struct error *err)
{
	struct hotspot *hotspot = mem_new(1, sizeof *hotspot);

	hotspot->runtime.ops = &hotspot_ops;
	if (hotspot_vm_init(&hotspot->vm, file, memory, err) &&
	    site_table_init(&hotspot->sites, &hotspot->vm, file))
		return &hotspot->runtime;
	detach(&hotspot->runtime);
	return NULL;
}

static bool owns(const struct runtime *runtime, uint64_t address)
{
	return code_heaps_contain(&((const struct hotspot *)runtime)->sites.heaps, address);
}

static bool step(struct runtime *runtime, struct unwind_frame *frame,
		 const struct stopped_thread *thread, struct script_stack *frames)
{
	struct hotspot *hotspot = (struct hotspot *)runtime;

	hotspot->vm.thread = thread;
	site_table_trim(&hotspot->sites);
	return hotspot_step(&hotspot->sites, frame, thread->stack, frames);
}

static bool find_lock(struct runtime *runtime, uint32_t tid, uint64_t futex, uint32_t *holder)
{
	struct hotspot *hotspot = (struct hotspot *)runtime;

	(void)futex;
	return java_threads_find_lock(&hotspot->threads, &hotspot->vm, tid, holder);
}

const struct runtime_ops hotspot_ops = {
	.name = "Java",
	.recognise = recognise,
	.attach = attach,
	.detach = detach,
	.find_lock = find_lock,
	.lock = "synchronized",
	.owns = owns,
	.step = step,
	.program = "java",
	.library = "libjvm.so",
};
