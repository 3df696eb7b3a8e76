#include "process_runtime.h"

#include <errno.h>
#include <string.h>

#include "samptop/symbols/exports.h"

struct mapped_file {
	struct runtime_file file;
	const struct mapping *mapping;
	const struct runtime_search *search;
};

static const struct mapping *load(const struct runtime_file *file)
{
	const struct mapped_file *mapped = (const struct mapped_file *)file;
	const struct mapping *mapping = mapped->mapping;
	const struct runtime_search *search = mapped->search;

	binary_load(mapping->binary,
		    &(struct binary_user){ search->task.pid, search->task.tid, mapping->range.start,
					   mapping->range.end, search->parent_pid });
	return mapping;
}

static bool has_section(const struct runtime_file *file, const char *name)
{
	return binary_has_section(load(file)->binary, name);
}

static uint64_t find_symbol(const struct runtime_file *file, const char *name)
{
	const struct mapping *mapping = load(file);

	return binary_find_export(mapping->binary, name, mapping->range.start - mapping->bias,
				  mapping->range.start);
}

struct runtime_file_search {
	struct mapped_file mapped;
	const struct runtime_ops *ops;
};

/* The program is the file that is mapped lowest. */
static void offer(void *context, const void *item)
{
	struct runtime_file_search *search = context;
	const struct mapping *mapping = item;

	if (search->ops || !mapping->binary)
		return;
	search->mapped.file =
		(struct runtime_file){ binary_name(mapping->binary), !search->mapped.mapping,
				       has_section, find_symbol, mapping->range.start };
	search->mapped.mapping = mapping;
	search->ops = runtime_recognise(&search->mapped.file);
}

static void attach(struct process_runtime *found, const struct mapped_file *mapped)
{
	const struct runtime_search *search = mapped->search;
	const char *name = found->ops->name;
	struct error err = { 0 };
	uint8_t byte;

	if (!search->source->ops->open_memory) {
		found->problem = str_format(
			"the names of %s's functions were not recorded; samptop reads them "
			"when it does the recording",
			name);
		return;
	}
	if (!search->reader) {
		found->problem =
			str_format("for the names of %s's functions, add --runtimes auto", name);
		return;
	}
	AUTO_FREE struct process_memory *memory =
		search->source->ops->open_memory(search->source, search->task);

	if (memory_read(memory, mapped->mapping->range.start, &byte, 1))
		found->runtime = found->ops->attach(&mapped->file, memory, &err);
	else if (errno == EPERM || errno == ENOSYS)
		error_set(&err,
			  "for the names of %s's functions, samptop must be allowed to read the "
			  "process: run it as root, or see kernel.yama.ptrace_scope",
			  name);
	if (found->runtime)
		found->watch = script_watch_new(search->reader, search->task.pid, found->runtime,
						TAKE(memory));
	if (err.kind)
		found->problem = str_dup(err.text);
}

static bool is_settled(const struct process_runtime *found)
{
	return found->runtime || found->problem;
}

bool process_runtime_update(struct process_runtime *found, const struct runtime_search *search)
{
	if (found->ops ? is_settled(found) : found->generation == search->generation)
		return false;
	struct runtime_file_search files = { .mapped.search = search };
	bool is_new = !found->ops;

	found->generation = search->generation;
	address_space_each(search->space, offer, &files);
	if (!files.ops || (!is_new && files.ops != found->ops))
		return false;
	if (is_new) {
		found->ops = files.ops;
		found->binary = binary_ref(files.mapped.mapping->binary);
	}
	attach(found, &files.mapped);
	return is_new || is_settled(found);
}

void process_runtime_deinit(struct process_runtime *found)
{
	script_watch_free(found->watch);
	binary_unref(found->binary);
	free(found->problem);
	*found = (struct process_runtime){ 0 };
}
