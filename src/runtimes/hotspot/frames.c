/* A frame that has made a call is whole: a compiled one has a fixed size, and the interpreter's
 * and the stubs' are chained through rbp. One that was interrupted may be half built or half gone,
 * which the instructions around it tell. Either way a caller counts only if it is at a call. */
#include "frames.h"

#include <sys/param.h>

#include "samptop/base/mem.h"

/* By DWARF's numbers. The interpreter is entered with the Method in rbx and its caller's stack
 * pointer in r13, where it then keeps the address of the current bytecode. */
enum { RAX = 0, RBX = 3, RBP = 6, RSP = 7, R13 = 13, RIP = 16 };
/* Bytes below an interpreted frame's rbp. */
enum { SAVED_SP = 8, SAVED_METHOD = 24, SAVED_BYTECODE = 64 };
enum { PUSH_RBP = 0x55, POP_RBP = 0x5d, LEAVE = 0xc9, RET = 0xc3 };

struct step {
	struct site_table *sites;
	struct unwind_frame *frame;
	const struct stack_copy *stack;
	struct script_stack *out;
	uint64_t pc, sp, fp;
};

/* 0 if the copy lacks it. */
static uint64_t load(const struct step *step, uint64_t address)
{
	uint64_t value;

	return address >= step->sp && stack_copy_read(step->stack, address, 8, &value) ? value : 0;
}

static uint64_t get(const struct step *step, unsigned number)
{
	return registers_get(&step->frame->registers, number);
}

/* To deoptimize a frame, the VM makes it return to one of its stubs. Gives the address that it had
 * before, or else `pc`. */
static uint64_t original_pc(const struct step *step, uint64_t pc, uint64_t sp)
{
	struct site site;

	if (!site_table_find(step->sites, pc - 1, &site) || site.exact ||
	    site.blob->kind != BLOB_COMPILED || pc < site.blob->header.stubs)
		return pc;
	uint64_t saved = load(step, sp + site.blob->header.original_pc_offset);

	return vm_range_has(site.blob->header.range, saved) ? saved : pc;
}

static bool is_return_address(const struct step *step, uint64_t pc, uint64_t sp)
{
	struct site site;

	if (vm_range_has(step->sites->interpreter, pc) || pc == step->sites->call_stub_return)
		return true;
	return site_table_find(step->sites, original_pc(step, pc, sp) - 1, &site) && site.ends_call;
}

static bool move_to(const struct step *step, uint64_t pc, uint64_t sp, uint64_t fp)
{
	struct unwind_frame *frame = step->frame;

	if (!pc || sp < step->sp)
		return false;
	frame->interrupted = false;
	frame->registers.known = 0;
	registers_set(&frame->registers, RIP, pc);
	registers_set(&frame->registers, RSP, sp);
	if (fp)
		registers_set(&frame->registers, RBP, fp);
	return true;
}

/* An old return address may lie about on the stack, but hardly one frame below another. */
static bool has_caller(const struct step *step, uint64_t pc, uint64_t sp)
{
	struct site site;

	if (vm_range_has(step->sites->interpreter, pc) ||
	    !site_table_find(step->sites, pc - 1, &site) || site.blob->kind != BLOB_COMPILED)
		return true;
	sp += site.blob->header.frame_bytes;
	return is_return_address(step, load(step, sp - 8), sp);
}

static bool move_to_java(const struct step *step, uint64_t pc, uint64_t sp, uint64_t fp)
{
	return is_return_address(step, pc, sp) &&
	       (!step->frame->interrupted || has_caller(step, pc, sp)) && move_to(step, pc, sp, fp);
}

/* The VM calls some stubs itself. */
static bool move_to_vm(const struct step *step, uint64_t pc, uint64_t sp, uint64_t fp)
{
	return hotspot_vm_in_library(step->sites->vm, pc) && move_to(step, pc, sp, fp);
}

/* For a frame of so many bytes. It begins with the return address, and then the caller's rbp. */
static bool pop_frame(const struct step *step, uint64_t bytes)
{
	uint64_t sp = step->sp + bytes;

	return bytes && move_to_java(step, load(step, sp - 8), sp,
				     bytes > 8 ? load(step, sp - 16) : step->fp);
}

static bool follow_rbp(const struct step *step)
{
	return move_to_java(step, load(step, step->fp + 8), step->fp + 16, load(step, step->fp));
}

static void add_method(const struct step *step, const struct java_method *method, uint64_t bci)
{
	vec_push(step->out,
		 method_table_frame(&step->sites->methods, method,
				    bci < method->bytecode_size ? (uint32_t)bci : BCI_UNKNOWN));
}

/* The method has been called, but has not yet put itself into a frame. Meanwhile the interpreter
 * takes the return address into rax, to make room for local variables. */
static bool step_entering(const struct step *step, uint64_t push)
{
	const struct java_method *method = method_table_find(&step->sites->methods, get(step, RBX));
	uint64_t caller_sp = get(step, R13);

	if (!method)
		return false;
	add_method(step, method, 0);
	if (push && step->pc > push + 2)
		return move_to_java(step, load(step, step->fp + 8),
				    step->sp < step->fp ? load(step, step->fp - SAVED_SP)
							: caller_sp,
				    load(step, step->fp));
	return move_to_java(step, load(step, step->sp + (step->pc == push + 2 ? 8 : 0)), caller_sp,
			    step->fp) ||
	       move_to_java(step, get(step, RAX), caller_sp, step->fp);
}

static bool step_interpreted(const struct step *step)
{
	bool interrupted = step->frame->interrupted;
	struct codelet codelet = site_table_codelet(step->sites, step->pc);
	uint64_t push = codelet.pushes_frame;

	if (codelet.kind == CODELET_ENTERS &&
	    (!push || step->pc <= push + 2 || step->sp > step->fp - SAVED_METHOD))
		return step_entering(step, push);
	const struct java_method *method =
		method_table_find(&step->sites->methods, load(step, step->fp - SAVED_METHOD));

	if (!method)
		return false;
	uint64_t bci = get(step, R13) - method->bytecodes;

	if (!interrupted || bci >= method->bytecode_size) {
		/* The frame is gone, and rbp may be that of any older one. */
		if (interrupted && codelet.kind == CODELET_RETURNS)
			return false;
		bci = load(step, step->fp - SAVED_BYTECODE) - method->bytecodes;
		/* It moves on to the next bytecode before it waits for a monitor. */
		bci -= !interrupted && codelet.kind == CODELET_LOCKS;
	}
	add_method(step, method, bci);
	return move_to_java(step, load(step, step->fp + 8), load(step, step->fp - SAVED_SP),
			    load(step, step->fp));
}

/* The bytes around an instruction, which is at `at`. */
struct code_window {
	uint8_t before[32], at[16];
};

static struct code_window read_code(const struct step *step)
{
	struct code_window code;

	memory_read(step->sites->vm->memory, step->pc - sizeof code.before, &code, sizeof code);
	return code;
}

static uint8_t last_byte(const struct code_window *code)
{
	return code->before[sizeof code->before - 1];
}

static bool is_at(const struct code_window *code, const char *bytes)
{
	return memcmp(code->at, bytes, strlen(bytes)) == 0;
}

/* After `pop rbp` come `cmp rsp, [r15 + N]`, `ja` and `ret`, or a jump that throws. */
static bool has_popped_frame(const struct code_window *code)
{
	return *code->at == RET || (is_at(code, "\x0f\x87") && code->at[6] == RET) ||
	       ((last_byte(code) == POP_RBP || last_byte(code) == LEAVE) &&
		(is_at(code, "\x49\x3b") || *code->at == 0xe9));
}

/* A prologue is `push rbp`, perhaps `mov rbp, rsp`, and `sub rsp, N`. Or it subtracts first, and
 * then stores rbp. Checks come before and after that. */
static bool step_prologue(const struct step *step, const struct blob_header *header,
			  const struct code_window *code)
{
	size_t done = MIN(step->pc - header->prologue.start, sizeof code->before);
	const uint8_t *before = code->before + sizeof code->before - done;

	if (memmem(before, done, "\x48\x83\xec", 3) || memmem(before, done, "\x48\x81\xec", 3)) {
		uint64_t sp = step->sp + header->frame_bytes;

		if (is_at(code, "\x48\x89\x6c\x24") || is_at(code, "\x48\x89\xac\x24"))
			return move_to_java(step, load(step, sp - 8), sp, step->fp);
		return pop_frame(step, header->frame_bytes);
	}
	bool pushed = (done && last_byte(code) == PUSH_RBP) ||
		      memmem(before, done, "\x55\x48\x8b\xec", 4);

	return pop_frame(step, pushed ? 16 : 8) || pop_frame(step, header->frame_bytes);
}

static bool step_nmethod(const struct step *step, const struct blob *blob)
{
	const struct blob_header *header = &blob->header;

	if (!step->frame->interrupted)
		return pop_frame(step, header->frame_bytes);
	if (step->pc <= header->prologue.start || !header->frame_bytes)
		return pop_frame(step, 8);
	struct code_window code = read_code(step);

	if (step->pc < header->prologue.end)
		return step_prologue(step, header, &code);
	if (*code.at == POP_RBP)
		return pop_frame(step, 16);
	if (has_popped_frame(&code))
		return pop_frame(step, 8);
	/* Out of line, the frame may be gone, or still to be built. */
	return pop_frame(step, header->frame_bytes) ||
	       (blob->kind == BLOB_WRAPPER && follow_rbp(step)) || pop_frame(step, 8);
}

/* Whether rbp is the stub's own, rather than an interpreted caller's. */
static bool has_own_rbp(const struct step *step)
{
	return step->fp >= step->sp &&
	       !method_table_find(&step->sites->methods, load(step, step->fp - SAVED_METHOD));
}

/* Stubs that only pass a call on have no frame. Most others have one at rbp. */
static bool step_interrupted_stub(const struct step *step, const struct blob_header *header,
				  const char *name)
{
	struct code_window code = read_code(step);

	if (strstr(name, "vtable") || strstr(name, "InlineCache"))
		return pop_frame(step, 8);
	/* Adapters move the stack pointer, and keep the old one in r13. */
	if (strstr(name, "adapters"))
		return pop_frame(step, 8) ||
		       move_to_java(step, load(step, step->sp), get(step, R13), step->fp) ||
		       move_to_java(step, get(step, RAX), get(step, R13), step->fp) ||
		       move_to_java(step, get(step, RAX), step->sp, step->fp);
	if (move_to_vm(step, load(step, step->sp), step->sp + 8, step->fp))
		return true;
	if (*code.at == PUSH_RBP || *code.at == RET)
		return pop_frame(step, 8);
	if (last_byte(&code) == PUSH_RBP && is_at(&code, "\x48\x8b\xec"))
		return pop_frame(step, 16);
	if (step->fp == step->sp &&
	    move_to_vm(step, load(step, step->fp + 8), step->fp + 16, load(step, step->fp)))
		return true;
	return pop_frame(step, header->frame_bytes) || (has_own_rbp(step) && follow_rbp(step)) ||
	       pop_frame(step, 8);
}

static bool step_stub(const struct step *step, const struct blob_header *header, const char *name)
{
	uint64_t caller = load(step, step->fp + 8);
	bool called_by_c = step->pc == step->sites->call_stub_return || strstr(name, "call_stub") ||
			   strcasestr(name, "upcall");

	if (called_by_c &&
	    (!step->frame->interrupted || hotspot_vm_in_library(step->sites->vm, caller)))
		return move_to(step, caller, step->fp + 16, load(step, step->fp));
	if (step->frame->interrupted)
		return !called_by_c && step_interrupted_stub(step, header, name);
	return pop_frame(step, header->frame_bytes) || follow_rbp(step);
}

static bool step_blob(const struct step *step)
{
	bool interrupted = step->frame->interrupted;
	uint64_t address = interrupted ? step->pc : original_pc(step, step->pc, step->sp) - 1;
	struct site site;

	if (!site_table_find(step->sites, address, &site) || !(interrupted || site.ends_call))
		return false;
	for (uint32_t i = 0; i < site.frame_count; i++)
		vec_push(step->out, step->sites->frames.items[site.first_frame + i]);
	if (!site.frame_count || !step->sp)
		return false;
	if (site.blob->kind != BLOB_STUBS)
		return step_nmethod(step, site.blob);
	return step_stub(step, &site.blob->header, step->out->items[step->out->count - 1].function);
}

bool hotspot_step(struct site_table *sites, struct unwind_frame *frame,
		  const struct stack_copy *stack, struct script_stack *out)
{
	const struct registers *registers = &frame->registers;
	struct step step = { sites,
			     frame,
			     stack,
			     out,
			     registers_get(registers, RIP),
			     registers_get(registers, RSP),
			     registers_get(registers, RBP) };

	return vm_range_has(sites->interpreter, step.pc) ? step_interpreted(&step)
							 : step_blob(&step);
}
