/* To teach samptop another runtime or kind of lock, add rows. In each table the first that matches
 * counts. */
#include "samptop/wait/code_rules.h"

#include "samptop/base/text.h"

/* As a module's pattern: any that is an ELF file, and so holds no script's functions. */
#define NATIVE NULL
#define PYTHON_EXTENSION "*.@(cpython-3*|abi3).so"
/* What glibc's own symbols put before a name. */
#define GLIBC_PREFIX "?(__GI_)?(__|___)"

static const struct {
	const char *module, *function;
	enum code_owner owner;
} owners[] = {
	{ "@(libc.so*|libc-2*|libpthread*|librt[.-]*|ld-musl*|ld-linux*|?vdso?)", "*",
	  CODE_C_LIBRARY },
	{ NATIVE, "*@plt", CODE_C_LIBRARY },
	/* The same, linked statically. */
	{ NATIVE, "@(pthread|_IO|__@(libc|GI|lll|futex|?(_)pthread|new_sem|internal_syscall))_*",
	  CODE_C_LIBRARY },
	{ NATIVE,
	  "?(__)@(syscall|syscall_cancel*|syscall_cp*|timedwait*|?(p)read?(v|64)|?(p)write?(v|64)|"
	  "recv?(from|msg)|send?(to|msg)|accept?(4)|connect|?(p)poll|?(p)select|epoll_?(p)wait|"
	  "?(u|nano|clock_nano)sleep|pause|wait?(4|pid|id)|f?(data)sync|flock|fcntl?(64)|"
	  "sem_*wait|do_futex_wait*|fgets|fread|getline|getdelim|uflow|system|do_system)",
	  CODE_C_LIBRARY },

	{ "@(libstdc++*|libc++*|libgcc_s*|libgomp*|libomp*|lib?san.so*|libstd-*)", "*",
	  CODE_RUNTIME },
	/* C++ and Rust. */
	{ NATIVE, "?(void |bool |<)@(std|core|alloc|__gnu_cxx|parking_lot*)::*", CODE_RUNTIME },
	{ NATIVE, "__gthread_*", CODE_RUNTIME },
	/* Python's extensions, and the modules through which it waits. */
	{ PYTHON_EXTENSION, "*", CODE_RUNTIME },
	{ "@(threading|queue|selectors|socket|socketserver|ssl|subprocess|http/client|"
	  "@(asyncio|concurrent|multiprocessing|logging)/*).py",
	  "*", CODE_RUNTIME },
	/* The JDK's classes, and their native methods. */
	{ "@(*.java|?Java?)", "@(java|jdk|sun).*", CODE_RUNTIME },
	{ "lib@(java|nio|net|jli).so", "*", CODE_RUNTIME },
	/* Go. */
	{ NATIVE, "@(runtime|syscall|os|net|sync|time|internal)[./]*", CODE_RUNTIME },
	/* All of PostgreSQL waits through these. Stripped, it names only what it exports. */
	{ "postgres",
	  "@(Wait@(EventSetWait*|Latch*|OnLock)|PGSemaphoreLock|LWLock*|ProcSleep|LockAcquire*|"
	  "ConditionVariable*Sleep|pg_@(usleep|fsync*|fdatasync)|perform_spin_delay|s_lock|"
	  "postgres+0x*)",
	  CODE_RUNTIME },
};

static const struct reason_rule reasons[] = {
	{ "ld-musl*", "*pthread_@(mutex|rwlock)_*", WAIT_LOCK },
	{ NATIVE, GLIBC_PREFIX "@(pthread_mutex|mtx)_*lock*", WAIT_LOCK, HOLDER_IN_MUTEX },
	{ NATIVE, GLIBC_PREFIX "pthread_rwlock_*lock*", WAIT_LOCK, HOLDER_IN_RWLOCK },
	/* One that was signalled takes its mutex again. */
	{ NATIVE, GLIBC_PREFIX "pthread_cond_*wait*", WAIT_LOCK, HOLDER_IN_MUTEX,
	  ON_CONTENDED_FUTEX },
	{ NATIVE, "__lll_lock_wait_private", WAIT_LOCK },
	{ "libgomp*", "@(GOMP_critical*|GOMP_atomic*|omp_set_*lock*|gomp_mutex_lock*)", WAIT_LOCK },

	/* Rust, Abseil and Go. */
	{ NATIVE, "?(<)@(std|parking_lot)::*::@(lock|read|write)_@(contended|slow|*_slow)*",
	  WAIT_LOCK },
	{ NATIVE, "absl::*Mutex::Lock*", WAIT_LOCK },
	{ NATIVE, "runtime.lock2", WAIT_LOCK },

	/* Python makes its conditions of locks. Any other futex that a script waits for is a lock.
	 */
	{ PYTHON_EXTENSION, "*", WAIT_CONDITION },
	{ "threading.py", "@(Condition.wait|Thread.join|Thread._wait_for_tstate_lock|_shutdown)",
	  WAIT_CONDITION },
	{ "concurrent/futures/thread.py", "_worker", WAIT_CONDITION },
	{ "*.py", "*", WAIT_LOCK },

	/* Java. Where libjvm.so has no symbols, the stubs tell of compiled code's monitors. */
	{ "libjvm.so", "ObjectMonitor::@(enter|Enter|Reenter|reenter)*", WAIT_LOCK },
	{ "?Java stubs?", "*@(monitorenter|monitor_locking)*", WAIT_LOCK },
	{ "@(Reentrant*|Stamped)Lock.java", "*.@(lock|try*Lock|acquire@(Read|Write))*", WAIT_LOCK },
	{ "Thread.java", "java.lang.Thread.sleep*", WAIT_SLEEP },

	/* PostgreSQL's commits wait so for the process that is flushing the log, theirs too. */
	{ "postgres", "LWLockAcquireOrWait", WAIT_DISK },
	/* It waits for heavy locks in epoll_wait, and for light ones on a semaphore. */
	{ "postgres", "@(ProcSleep|LWLockAcquire*|LWLockWaitForVar|perform_spin_delay)", WAIT_LOCK,
	  .scope = ON_ANY_CALL },
};

static bool matches(const struct names *names, uint32_t id, const char *module_pattern,
		    const char *function_pattern)
{
	const struct function *function = names_function(names, id);
	const struct module *module = names_module(names, function->module);
	const char *module_name = names_string(names, module->name);

	return (module_pattern ? text_matches(module_name, module_pattern) : !module->flags) &&
	       text_matches(names_string(names, function->name), function_pattern);
}

enum code_owner code_owner_of(const struct names *names, uint32_t function)
{
	if (names_in_kernel(names, function))
		return CODE_KERNEL;
	if (names_function(names, function)->flags & FUNCTION_INTERPRETER)
		return CODE_RUNTIME;
	for (size_t i = 0; i < ARRAY_SIZE(owners); i++)
		if (matches(names, function, owners[i].module, owners[i].function))
			return owners[i].owner;
	return CODE_OWN;
}

const struct reason_rule *reason_rule_of(const struct names *names, uint32_t function)
{
	for (size_t i = 0; i < ARRAY_SIZE(reasons); i++)
		if (matches(names, function, reasons[i].module, reasons[i].function))
			return &reasons[i];
	return NULL;
}
