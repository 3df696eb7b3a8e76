#include "hidden_frames.h"

#include "samptop/base/mem.h"
#include "samptop/base/text.h"

static bool is_c_library(const struct names *names, const struct function *function)
{
	static const char *const prefixes[] = { "libc.so",  "libc-2",  "libm.so", "libpthread",
						"ld-linux", "ld-musl", "[vdso]",  "libjli.so" };
	const char *module = names_string(names, names_module(names, function->module)->name);

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(module, prefixes[i]))
			return true;
	return false;
}

static struct shown_stack show(const struct names *names, const struct stack *stack,
			       const struct shown_stack *caller)
{
	const struct function *function = names_function(names, stack->function);
	bool interpreter = function->flags & FUNCTION_INTERPRETER;
	bool script = !interpreter && names_in_script(names, stack->function);
	struct shown_stack shown = { *stack };

	shown.hidden = interpreter ? caller->in_script
				   : caller->for_script && is_c_library(names, function);
	shown.in_script = script || caller->in_script;
	shown.for_script = script || shown.hidden;
	shown.in_program = caller->in_program || !(interpreter || is_c_library(names, function));
	if (script && !caller->in_program) {
		shown.stack.caller = shown.stack.call_site = 0;
	} else if (caller->hidden) {
		shown.stack.caller = caller->stack.caller;
		shown.stack.call_site = caller->stack.call_site;
	}
	return shown;
}

void hidden_frames_update(struct hidden_frames *frames, const struct names *names)
{
	for (; frames->modules_seen < names_count(names, NAMES_MODULES); frames->modules_seen++)
		frames->has_scripts |=
			names_module(names, frames->modules_seen)->flags & MODULE_SCRIPT;
	if (!frames->has_scripts)
		return;
	uint32_t count = names_count(names, NAMES_STACKS);
	struct shown_stack *stacks = vec_reserve(&frames->stacks, count);

	/* A stack's caller has a smaller number. */
	stacks[0] = (struct shown_stack){ 0 };
	for (size_t id = frames->stacks.count ? frames->stacks.count : 1; id < count; id++) {
		const struct stack *stack = names_stack(names, (uint32_t)id);

		stacks[id] = show(names, stack, &stacks[stack->caller]);
	}
	frames->stacks.count = count;
}

void hidden_frames_deinit(struct hidden_frames *frames)
{
	vec_deinit(&frames->stacks);
	*frames = (struct hidden_frames){ 0 };
}
