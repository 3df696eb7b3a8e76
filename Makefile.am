# One build for the whole tree. Each module lists its own files and tests in its module.am.

AM_CPPFLAGS = -include config.h -I$(srcdir)/include $(DEPS_CFLAGS) $(LZMA_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla -Wwrite-strings -Wno-missing-field-initializers
AM_LDFLAGS = -pthread -Wl,--as-needed
ARFLAGS = cr

bin_PROGRAMS =
noinst_LIBRARIES = libsamptop.a
libsamptop_a_SOURCES =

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

EXTRA_PROGRAMS =
EXTRA_DIST = $(e2e_tests)
BUILT_SOURCES =
CLEANFILES =
dist_man_MANS =

include src/base/module.am
include src/model/module.am
include src/os/module.am
include src/ratio/module.am
include src/events/module.am
include src/sample/module.am
include src/resolve/module.am
include src/resolve/binary/module.am
include src/store/module.am
include src/query/module.am
include src/export/module.am
include src/ui/module.am
include src/app/module.am
