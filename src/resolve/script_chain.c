#include "script_chain.h"

#include <string.h>

#include "samptop/base/text.h"

static bool is_interpreter(const struct names *names, const struct chain_frame *frame)
{
	return names_function(names, frame->function)->flags & FUNCTION_INTERPRETER;
}

static bool is_eval_loop(const struct names *names, const struct runtime_ops *ops,
			 const struct chain_frame *frame)
{
	return is_interpreter(names, frame) &&
	       text_starts_with(names_string(names, names_function(names, frame->function)->name),
				ops->eval_loop);
}

static size_t count_kernel_frames(const struct call_chain *chain, const struct names *names)
{
	size_t count = 0;

	while (count < chain->count && names_in_kernel(names, chain->frames[count].function))
		count++;
	return count;
}

/* By address rather than by name: a stripped interpreter has no name for its loop's cold part. */
static bool runs(const struct names *names, const struct runtime_ops *ops,
		 const struct call_chain *chain, size_t index, uint64_t native_address)
{
	const struct chain_frame *frame = &chain->frames[index];
	uint64_t end = index + 1 < chain->count ? frame[1].sp : 0;

	return end ? native_address < end && is_interpreter(names, frame)
		   : is_eval_loop(names, ops, frame);
}

static void interleave(struct call_chain *chain, struct script_names *names,
		       const struct process *process, const struct script_stack *frames)
{
	const struct script_frame *next = frames->items, *end = next + frames->count;
	struct call_chain joined;
	bool fits = true;

	joined.count = 0;
	for (size_t i = 0; next < end;) {
		uint64_t address = next->native_address;

		if (i < chain->count && chain->frames[i].sp <= address) {
			bool is_loop =
				runs(names->names, process->runtime.ops, chain, i++, address);

			if (!is_loop) {
				fits &= call_chain_push(&joined, chain->frames[i - 1]);
				continue;
			}
		}
		for (; next < end && next->native_address == address; next++)
			fits &= call_chain_push(&joined,
						script_names_add(names, process->generation, next));
	}
	memcpy(chain->frames, joined.frames, joined.count * sizeof *joined.frames);
	chain->count = joined.count;
	chain->whole = fits && !frames->cut;
}

bool script_chain_join(struct call_chain *chain, struct script_names *names,
		       const struct process *process, const struct script_stack *frames)
{
	const struct runtime_ops *ops = process->runtime.ops;
	size_t first = count_kernel_frames(chain, names->names), loop = first;

	if (frames && frames->count) {
		uint64_t address = frames->items->native_address;

		/* Else the thread has made more calls since its stack was copied. */
		if (!address || first == chain->count || chain->frames[first].sp <= address) {
			interleave(chain, names, process, frames);
			return true;
		}
	}
	while (loop < chain->count && !is_eval_loop(names->names, ops, &chain->frames[loop]))
		loop++;
	if (loop < chain->count)
		chain->count = loop;
	else if (chain->whole || (frames && !frames->count))
		return false;
	chain->whole = call_chain_push(chain, script_names_not_read(names->names, ops));
	return true;
}

bool script_chain_is_script(const struct names *names, uint32_t function)
{
	return names_in_script(names, function) &&
	       !(names_function(names, function)->flags & FUNCTION_INTERPRETER);
}

void script_chain_shorten(struct call_chain *chain, const struct names *names)
{
	size_t kernel = count_kernel_frames(chain, names), count = kernel > 0;

	for (size_t i = kernel; i < chain->count; i++) {
		chain->frames[count++] = chain->frames[i];
		if (script_chain_is_script(names, chain->frames[i].function))
			break;
	}
	chain->count = count;
	chain->whole = true;
}

struct chain_frame script_chain_user_frame(const struct call_chain *chain,
					   const struct names *names)
{
	size_t index = count_kernel_frames(chain, names);

	return index < chain->count ? chain->frames[index] : (struct chain_frame){ 0 };
}
