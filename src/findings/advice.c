#include "advice.h"

#include "code_owners.h"

/* The first row that matches counts. The last has no pattern, and matches all. */
struct advice {
	const char *pattern, *text;
};

static const struct advice callees[] = {
	{ "@(GC Thread*|G1 *|VM Thread|Z[DW]*|Shenandoah*|runtime.@(gc|scan|grey|find[O]|sweep)*)",
	  "that is garbage collection, so allocate less, or give it a larger heap" },
	{ "C[12] Compiler*", "that is the JIT compiler, so let it warm up before you measure" },
	{ "@(*@(malloc|calloc|realloc)*|?(*_|c)free|operator @(new|delete)*|runtime.@(newobject|growslice|makeslice))",
	  "allocate less often, or reuse the memory" },
	{ "@(*mem@(cpy|move)*|*Arrays.copyOf*)", "copy less data" },
	{ "*_spin_@(lock|trylock)*",
	  "it spins for a lock, so hold that for less time, or use a mutex" },
	{ "*@(mutex_?(un)lock|mutex::?(un)lock)*", "take the lock less often" },
	{ "*str@(len|cat|chr)*", "keep the length, instead of scanning the string each time" },
	{ "*@(strcoll|strxfrm)*", "it compares by locale, so try LC_ALL=C" },
	{ "@(*regcomp*|*Pattern.compile*|std::*basic_regex*|regexp.*Compile*)",
	  "compile the pattern once" },
	{ "@(deflate*|lzma_code|ZSTD_compress*|BZ2_bzCompress|BrotliEnc*)",
	  "if that compresses, choose a lower level" },
	{ "?*", "call that less often, or with less to do" },
	{ NULL, "do less work there, or call it less often" },
};

static const struct advice kernel_calls[] = {
	{ "@(" ENTRY_PAGE_FAULTS "|mmap*|munmap|madvise|brk|mremap|mprotect)",
	  "reuse memory instead of mapping it afresh, or use huge pages" },
	{ ENTRY_INTERRUPTS, "see /proc/interrupts for the device, and spread it over other CPUs" },
	{ "@(?(p)@(read|write)*|send*|recv*|getrandom)",
	  "buffer, so as to make fewer and larger calls, or move less data" },
	{ "@(futex*|sched_yield)", "hand work between threads less often, in larger batches" },
	{ "@(clone*|?(v)fork|exec*|exit*|wait*)",
	  "start fewer processes or threads, and reuse them" },
	{ "@(open*|close|*stat*|*access*|getdents*|readlink*)",
	  "keep files open, and remember what was looked up" },
	{ "@(connect|accept*|socket|shutdown)", "keep connections open" },
	{ "@(*poll*|*select*)", "wait with a longer timeout, or do more for each wakeup" },
	{ "f?(data)sync", "sync less often" },
	{ NULL, "make fewer system calls" },
};

static const struct advice disk_calls[] = {
	{ "*sync*", "sync less often, for many writes at once" },
	{ "*write*", "write in larger batches, and without O_SYNC or O_DIRECT if you can" },
	{ "*read*", "read in larger pieces and in order, or keep the data in memory" },
	{ NULL, "touch fewer files, keep more in memory, or use a faster disk" },
};

static const char *look_up(const struct advice *table, const char *name)
{
	while (table->pattern && !text_matches(name, table->pattern))
		table++;
	return table->text;
}

const char *advice_on_callee(const char *name)
{
	return look_up(callees, name);
}

const char *advice_on_kernel(const char *call)
{
	return look_up(kernel_calls, call);
}

const char *advice_on_disk(const char *call)
{
	return look_up(disk_calls, call);
}
