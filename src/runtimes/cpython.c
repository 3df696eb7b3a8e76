/* CPython. */
#include "runtimes.h"
#include "samptop/base/text.h"

static bool recognise(const struct runtime_file *file)
{
	return (file->is_program || text_starts_with(file->name, "libpython")) &&
	       file->has_section(file, ".PyRuntime");
}

static struct runtime *attach(const struct runtime_file *file, const struct process_memory *memory,
			      struct error *err)
{
	(void)memory;
	error_set(err, "%s is a version of Python that samptop does not know", file->name);
	return NULL;
}

static enum native_role role(const char *function)
{
	return text_starts_with(function, "_PyEval_EvalFrameDefault") ? NATIVE_EVAL_LOOP
								      : NATIVE_INTERPRETER;
}

const struct runtime_ops cpython_ops = {
	.name = "Python",
	.recognise = recognise,
	.attach = attach,
	.role = role,
};
