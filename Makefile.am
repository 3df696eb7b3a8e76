# One build for the whole tree. Each module lists its own files and tests in its module.am.

AM_CPPFLAGS = -include config.h -I$(srcdir)/include $(DEPS_CFLAGS) $(LZMA_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla -Wwrite-strings -Wno-missing-field-initializers \
	$(HARDENING_CFLAGS)
AM_LDFLAGS = -pthread -Wl,--as-needed $(HARDENING_LDFLAGS)
ARFLAGS = cr

bin_PROGRAMS =
noinst_LIBRARIES = libsamptop.a
libsamptop_a_SOURCES =
# $(call c_string,NAME) turns standard input into the C source of a string of that name.
c_string = { echo 'const char $(1)[] ='; sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/'; echo ';'; }

# A unit test is one C file, linked with the product and with what tests share.
check_LIBRARIES = libtestsupport.a
libtestsupport_a_SOURCES =
LDADD = libtestsupport.a libsamptop.a $(DEPS_LIBS) $(LZMA_LIBS) $(CMOCKA_LIBS)
unit_tests =
e2e_tests =
check_PROGRAMS = $(unit_tests)
TESTS = $(unit_tests) $(e2e_tests)
TEST_EXTENSIONS = .py
PY_LOG_COMPILER = $(PYTHON) -B
AM_TESTS_ENVIRONMENT = export SAMPTOP_BUILD='$(abs_builddir)' SAMPTOP_SOURCE='$(abs_srcdir)';

# A workload is one C file that tests watch. What they expect depends on how it is compiled, so
# CFLAGS never reach it. One that needs other flags says `tests/workloads/NAME: FLAGS = -O0 -ldl`.
workloads =
check_DATA = $(workloads)
tests/workloads/%: $(srcdir)/tests/workloads/%.c $(wildcard $(srcdir)/tests/workloads/*.h)
	@$(MKDIR_P) $(@D)
	$(AM_V_CC)$(CC) -std=gnu11 -D_GNU_SOURCE= -Wall -Wextra $(filter -Werror,$(CFLAGS)) -O2 -g \
		-fno-omit-frame-pointer -pthread -o $@ $< $(FLAGS)

# Benchmarks' programs are built on demand. `make bench` runs the targets listed in `benchmarks`.
bench_programs =
benchmarks =

EXTRA_PROGRAMS = $(bench_programs)
EXTRA_DIST = $(e2e_tests) $(workloads:=.c)
CLEANFILES = $(workloads) $(bench_programs)
dist_man_MANS =

include bench/module.am
include contrib/module.am
include tests/module.am
include src/base/module.am
include src/model/module.am
include src/os/module.am
include src/ratio/module.am
include src/events/module.am
include src/sample/module.am
include src/symbols/module.am
include src/unwind/module.am
include src/runtimes/module.am
include src/wait/module.am
include src/resolve/module.am
include src/import/module.am
include src/store/module.am
include src/estimate/module.am
include src/query/module.am
include src/present/module.am
include src/findings/module.am
include src/export/module.am
include src/run/module.am
include src/selftest/module.am
include src/serve/module.am
include src/ui/module.am
include src/app/module.am

workloads: $(workloads)
# Here and elsewhere not `all`: its second make would race with this one for the same files.
bench-build: all-am $(bench_programs)

# One after the other, whatever -j says: each needs the machine to itself.
bench:
	@status=0; for target in $(benchmarks); do $(MAKE) $$target || status=1; done; exit $$status

.PHONY: workloads bench-build bench $(benchmarks)
