#include "script_names.h"

static struct chain_frame add_frame(struct names *names, const struct module *module,
				    const char *name, uint32_t flags, uint32_t line)
{
	struct function function = { .module = names_add_module(names, module),
				     .name = names_add_string(names, name),
				     .flags = flags };
	struct location location = { line, names_add_function(names, &function) };

	return (struct chain_frame){ location.function, names_add_location(names, &location) };
}

static struct chain_frame add_script(struct names *names, const struct script_frame *frame)
{
	struct module module = { .name = names_add_string(names, frame->module),
				 .path = names_add_string(names, frame->file),
				 .flags = MODULE_SCRIPT };
	struct chain_frame added =
		add_frame(names, &module, frame->function,
			  frame->is_stub ? FUNCTION_INTERPRETER : 0, frame->line);

	if (names_line(names, added.location).state == LINE_NOT_ASKED)
		names_set_line(names, added.location, frame->line ? frame->file : NULL,
			       frame->line);
	return added;
}

struct chain_frame script_names_add(struct script_names *names, uint64_t generation,
				    const struct script_frame *frame)
{
	struct named_frame *named =
		&names->named[(frame->id + generation * 997) % ARRAY_SIZE(names->named)];

	if (named->id != frame->id || named->generation != generation) {
		struct chain_frame added = add_script(names->names, frame);

		*named = (struct named_frame){ generation, frame->id, added.function,
					       added.location };
	}
	return (struct chain_frame){ named->function, named->location };
}

uint32_t script_names_lock(struct names *names, const char *lock)
{
	return names_add_function(names, &(struct function){ .name = names_add_string(names, lock),
							     .flags = FUNCTION_INTERPRETER });
}

struct chain_frame script_names_not_read(struct names *names, const struct runtime_ops *ops)
{
	AUTO_FREE char *name = str_format("[%s]", ops->name);
	AUTO_FREE char *advice =
		ops->read_thread
			? str_format(
				  "%s's frames were not read: it had just begun, or ran on too soon "
				  "(root helps), or the event is the PMU's",
				  ops->name)
			: NULL;
	struct module module = { .name = names_add_string(names, name),
				 .advice = names_add_string(names, advice),
				 .flags = MODULE_SCRIPT };

	return add_frame(names, &module, "[not read]", FUNCTION_UNNAMED, 0);
}
