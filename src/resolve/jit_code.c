#include "jit_code.h"

#include <string.h>

#include "jit_file.h"
#include "jit_folder.h"
#include "samptop/base/clock.h"
#include "samptop/base/keyset.h"
#include "samptop/base/mem.h"
#include "samptop/base/text.h"

#define CHECK_GROWTH_NS (10 * NS_PER_MS)
#define CHECK_PATH_NS (250 * NS_PER_MS)
#define IDLE_NS (120 * NS_PER_S)
enum { MAX_PLACEHOLDERS = 65536, MAX_ANCESTORS = 8 };
/* The first that names an address counts. */
enum { FILE_DUMP, FILE_MAP, FILE_COUNT };

struct placeholder {
	uint64_t address;
	/* When it was first sampled. */
	uint64_t since_ns;
	uint32_t number;
};

/* How much of one of its parent's files a child has. */
struct inherited_part {
	off_t size;
	uint32_t edition;
};

struct jit_code {
	unsigned refs;
	struct task_source *source;
	bool has_folder;
	struct jit_folder folder;
	struct jit_file files[FILE_COUNT];
	/* Why there are no names, and how to get some; or NULL. */
	char *advice;
	uint32_t advice_version;

	struct jit_code *parent;
	struct inherited_part inherited[FILE_COUNT];
	unsigned ancestors;

	struct keyset placeholders;
	/* The version at which they were last looked up. */
	uint32_t placeholders_version;
	uint64_t time_ns, used_ns, growth_check_due_ns, path_check_due_ns;
	char name[JIT_RECORD_HEAD];
};

#define NODE_OPTIONS "NODE_OPTIONS=\"--perf-basic-prof --interpreted-frames-native-stack\""

static const struct {
	const char *program, *remedy;
} remedies[] = {
	{ "node", "start node with " NODE_OPTIONS },
	{ "python", "start Python 3.12 or later with -X perf" },
	{ "dotnet", "start it with DOTNET_PerfMapEnabled=1" },
	{ "beam", "start Erlang with +JPperf map" },
};

static char *advise_making_one(const char *program, uint32_t pid)
{
	if (strcmp(program, "java") == 0)
		return str_format("JIT code has no names: run jcmd %u Compiler.perfmap", pid);
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++) {
		if (text_starts_with(program, remedies[i].program))
			return str_format("JIT code has no names: %s", remedies[i].remedy);
	}
	return str_dup("JIT code has no names without /tmp/perf-PID.map or a jitdump; for node, "
		       "set " NODE_OPTIONS);
}

/* Takes `advice`. */
static void set_advice(struct jit_code *code, char *advice)
{
	code->advice_version += strcmp(advice ? advice : "", code->advice ? code->advice : "") != 0;
	free(code->advice);
	code->advice = advice;
}

static uint64_t now(const struct jit_code *code)
{
	return code->source->ops->now_ns(code->source);
}

/* The first that is open, or NULL. */
static const struct jit_file *first_file(const struct jit_code *code)
{
	for (size_t i = 0; i < FILE_COUNT; i++)
		if (code->files[i].fd >= 0)
			return &code->files[i];
	return code->parent ? first_file(code->parent) : NULL;
}

/* A process can change its user or its root. Once it has ended, its pid may be another's. */
static void find_folder(struct jit_code *code, const struct jit_owner *owner)
{
	const struct task_source_ops *ops = code->source->ops;
	struct jit_folder found;

	if (!ops->find_jit_folder || (code->has_folder && owner->ended) ||
	    !ops->find_jit_folder(code->source, &owner->origin, !code->has_folder, &found))
		return;
	if (code->has_folder)
		jit_folder_deinit(&code->folder);
	code->folder = found;
	code->has_folder = true;
}

/* Turns to the files that are at the paths now. One that was deleted still holds. */
static void look_for_files(struct jit_code *code, const struct jit_owner *owner)
{
	AUTO_FREE char *map_path = NULL, *dump_path = NULL, *map_refusal = NULL, *refusal = NULL;
	int fd;

	find_folder(code, owner);
	if (code->has_folder &&
	    (fd = jit_folder_open_map(&code->folder, &map_path, &map_refusal)) >= 0)
		jit_file_use(&code->files[FILE_MAP], fd, TAKE(map_path));
	if (code->has_folder && owner->dump &&
	    (fd = jit_folder_open_dump(&code->folder, owner->dump, &dump_path, &refusal)) >= 0)
		jit_file_use(&code->files[FILE_DUMP], fd, TAKE(dump_path));
	if (!refusal)
		refusal = TAKE(map_refusal);
	if (!first_file(code))
		set_advice(code,
			   refusal ? TAKE(refusal)
				   : advise_making_one(owner->program, owner->origin.task.pid));
	code->path_check_due_ns = now(code) + CHECK_PATH_NS;
}

static void follow_files(struct jit_code *code, uint64_t until_ns)
{
	char *advice = NULL;

	for (struct jit_file *file = code->files; file < code->files + FILE_COUNT; file++) {
		jit_file_follow(file, until_ns, now(code));
		if (file->too_large && !advice)
			advice = str_format("%s is over the limit of %d MiB or %d entries",
					    file->path, JIT_FILE_MAX_MIB, JIT_FILE_MAX_ENTRIES);
	}
	if (first_file(code))
		set_advice(code, advice);
	else
		free(advice);
	if (code->parent)
		follow_files(code->parent, until_ns);
}

static uint32_t version_of(const struct jit_code *code)
{
	return code->advice_version + code->files[FILE_DUMP].version +
	       code->files[FILE_MAP].version + (code->parent ? version_of(code->parent) : 0);
}

uint32_t jit_code_update(struct jit_code *code, const struct jit_owner *owner)
{
	code->time_ns = owner->time_ns;
	code->used_ns = now(code);
	if (code->used_ns >= code->growth_check_due_ns ||
	    owner->time_ns >= code->files[FILE_DUMP].next_ns) {
		if (code->used_ns >= code->path_check_due_ns)
			look_for_files(code, owner);
		follow_files(code, owner->time_ns);
		code->growth_check_due_ns = now(code) + CHECK_GROWTH_NS;
	}
	return version_of(code);
}

bool jit_code_is_idle(const struct jit_code *code)
{
	/* Its file may come as late as its exit. */
	if (code->parent || (code->placeholders.count && !first_file(code)))
		return false;
	return now(code) > code->used_ns + IDLE_NS;
}

/* `heir` is the child that asks, or NULL. Returns the file that names the address, or NULL. */
static const struct jit_file *find_entry(struct jit_code *code, const struct jit_code *heir,
					 uint64_t address, struct jit_entry *entry)
{
	for (size_t i = 0; i < FILE_COUNT; i++) {
		struct jit_file *file = &code->files[i];

		if (jit_file_find(file, address, code->name, entry) &&
		    (!heir || (heir->inherited[i].edition == file->edition &&
			       entry->offset < heir->inherited[i].size)))
			return file;
	}
	return code->parent ? find_entry(code->parent, code, address, entry) : NULL;
}

void jit_code_symbol(struct jit_code *code, uint64_t address, struct symbol *out)
{
	struct jit_entry entry;
	const struct jit_file *naming = find_entry(code, NULL, address, &entry);
	const struct jit_file *file = naming ? naming : first_file(code);

	*out = (struct symbol){ .module = { .name = "[jit]",
					    .path = file ? file->path : NULL,
					    .advice = code->advice,
					    .flags = MODULE_JIT },
				.name = naming ? entry.name : "[jit]",
				.unnamed = !naming,
				.offset = naming ? address - entry.start : 0 };
}

uint32_t jit_code_placeholder(struct jit_code *code, uint64_t address, uint32_t *last)
{
	uint32_t index = keyset_find(&code->placeholders, &address);

	if (index == KEYSET_NONE) {
		if (!code->has_folder || code->placeholders.count == MAX_PLACEHOLDERS ||
		    *last == UINT32_MAX)
			return 0;
		index = keyset_add(&code->placeholders, &address, NULL);
		*(struct placeholder *)keyset_item(&code->placeholders, index) =
			(struct placeholder){ address, code->time_ns, ++*last };
	}
	return ((struct placeholder *)keyset_item(&code->placeholders, index))->number;
}

void jit_code_find_late_names(struct jit_code *code, const struct jit_owner *owner,
			      struct late_names *out)
{
	if (!code->placeholders.count)
		return;
	look_for_files(code, owner);
	follow_files(code, owner->time_ns);
	if (code->placeholders_version == version_of(code))
		return;
	AUTO(keyset_deinit) struct keyset old = code->placeholders;

	code->placeholders_version = version_of(code);
	keyset_init(&code->placeholders, old.key_size, old.item_size);
	for (uint32_t i = 0; i < old.count; i++) {
		const struct placeholder *placeholder = keyset_item(&old, i);
		struct jit_entry entry;

		if (!find_entry(code, NULL, placeholder->address, &entry)) {
			uint32_t index = keyset_add(&code->placeholders, placeholder, NULL);

			memcpy(keyset_item(&code->placeholders, index), placeholder, old.item_size);
		} else if (entry.replaced_ns <= placeholder->since_ns) {
			/* Otherwise its samples may be of two functions, and it stays unnamed. */
			late_names_add(out, placeholder->number, entry.name);
		}
	}
}

struct jit_code *jit_code_new(struct task_source *source)
{
	struct jit_code *code = mem_new(1, sizeof *code);

	code->refs = 1;
	code->source = source;
	code->used_ns = now(code);
	jit_file_init(&code->files[FILE_DUMP], jitdump_parse);
	jit_file_init(&code->files[FILE_MAP], perf_map_parse);
	keyset_init(&code->placeholders, sizeof(uint64_t), sizeof(struct placeholder));
	return code;
}

struct jit_code *jit_code_fork(struct jit_code *parent, const struct jit_owner *parents)
{
	if (now(parent) >= parent->path_check_due_ns)
		look_for_files(parent, parents);
	if (!first_file(parent) || parent->ancestors == MAX_ANCESTORS)
		return NULL;
	struct jit_code *child = jit_code_new(parent->source);
	struct stat info;

	child->parent = parent;
	child->ancestors = parent->ancestors + 1;
	parent->refs++;
	for (size_t i = 0; i < FILE_COUNT; i++)
		if (parent->files[i].fd >= 0 && fstat(parent->files[i].fd, &info) == 0)
			child->inherited[i] =
				(struct inherited_part){ info.st_size, parent->files[i].edition };
	return child;
}

void jit_code_unref(struct jit_code *code)
{
	if (!code || --code->refs)
		return;
	jit_code_unref(code->parent);
	for (size_t i = 0; i < FILE_COUNT; i++)
		jit_file_deinit(&code->files[i]);
	if (code->has_folder)
		jit_folder_deinit(&code->folder);
	keyset_deinit(&code->placeholders);
	free(code->advice);
	free(code);
}
