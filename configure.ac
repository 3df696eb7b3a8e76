AC_PREREQ([2.69])
AC_INIT([samptop], [0.2.0])
AC_CONFIG_SRCDIR([src/base/mem.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
dnl The makefile is written for GNU make.
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing: install pkgconf])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
	[AC_MSG_ERROR([pkg-config is missing: install pkgconf (Debian, Ubuntu) or pkgconf-pkg-config (Fedora)])])

dnl SAMPTOP_MISSING(DEBIAN-PACKAGE, FEDORA-PACKAGE): everything missing is named in one error.
AC_DEFUN([SAMPTOP_MISSING], [missing_debian="$missing_debian $1" missing_fedora="$missing_fedora $2"])

dnl SAMPTOP_MODULE(PKG-CONFIG-NAME, DEBIAN-PACKAGE, FEDORA-PACKAGE)
AC_DEFUN([SAMPTOP_MODULE], [
	AC_MSG_CHECKING([for $1])
	PKG_CHECK_EXISTS([$1],
		[AC_MSG_RESULT([yes]); modules="$modules $1"],
		[AC_MSG_RESULT([no]); SAMPTOP_MISSING([$2], [$3])])])

dnl SAMPTOP_LIBRARY(NAME, FUNCTION, DEBIAN-PACKAGE, FEDORA-PACKAGE): one with no pkg-config file.
AC_DEFUN([SAMPTOP_LIBRARY],
	[AC_CHECK_LIB([$1], [$2], [libraries="$libraries -l$1"], [SAMPTOP_MISSING([$3], [$4])])])

modules= libraries= missing_debian= missing_fedora=
SAMPTOP_MODULE([ncursesw], [libncurses-dev], [ncurses-devel])
SAMPTOP_MODULE([libdw], [libdw-dev], [elfutils-devel])
SAMPTOP_MODULE([libelf], [libelf-dev], [elfutils-libelf-devel])
SAMPTOP_MODULE([libzstd], [libzstd-dev], [libzstd-devel])
SAMPTOP_MODULE([zlib], [zlib1g-dev], [zlib-devel])
SAMPTOP_MODULE([inih], [libinih-dev], [inih-devel])
SAMPTOP_MODULE([jansson], [libjansson-dev], [jansson-devel])
SAMPTOP_LIBRARY([pfm], [pfm_initialize], [libpfm4-dev], [libpfm-devel])
dnl These three are loaded on first need.
AC_CHECK_HEADER([microhttpd.h], [], [SAMPTOP_MISSING([libmicrohttpd-dev], [libmicrohttpd-devel])])
AC_CHECK_HEADER([Zydis/Zydis.h], [], [SAMPTOP_MISSING([libzydis-dev], [zydis-devel])])
AC_CHECK_HEADER([capstone/capstone.h], [], [SAMPTOP_MISSING([libcapstone-dev], [capstone-devel])])
SAMPTOP_LIBRARY([iberty], [cplus_demangle], [libiberty-dev], [binutils-devel])
AS_IF([test -n "$missing_debian"], [AC_MSG_ERROR([libraries are missing. Install them with
  Debian, Ubuntu:  apt-get install$missing_debian
  Fedora:          dnf install$missing_fedora])])
PKG_CHECK_MODULES([DEPS], [$modules])
DEPS_LIBS="$DEPS_LIBS$libraries -lm"

PKG_CHECK_MODULES([LZMA], [liblzma],
	[AC_DEFINE([HAVE_LZMA], [1], [Define to 1 if you have liblzma.])],
	[AC_MSG_NOTICE([.gnu_debugdata will not be read: that needs liblzma-dev (Debian, Ubuntu) or xz-devel (Fedora)])])
dnl libdebuginfod is loaded only when it is asked for, so the build does not need it.
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([timer_create], [rt])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
	[SAMPTOP_MISSING([libcmocka-dev], [libcmocka-devel])])
AC_PATH_PROG([PYTHON], [python3])
AS_IF([test -z "$PYTHON"], [SAMPTOP_MISSING([python3], [python3])])
AS_IF([test -n "$missing_debian"],
	[CHECK_NEEDS="make check needs$missing_debian (Debian, Ubuntu) or$missing_fedora (Fedora)"
	AC_MSG_NOTICE([$CHECK_NEEDS])])
AC_SUBST([CHECK_NEEDS])

dnl SAMPTOP_TRY_FLAG(VARIABLE, FLAG): adds FLAG if a program builds with it and with no warning.
AC_DEFUN([SAMPTOP_TRY_FLAG], [
	AC_MSG_CHECKING([whether $CC accepts $2])
	saved_CFLAGS=$CFLAGS CFLAGS="$CFLAGS -Werror $2"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <string.h>]])],
		[AC_MSG_RESULT([yes]); $1="$$1 $2"], [AC_MSG_RESULT([no])])
	CFLAGS=$saved_CFLAGS])

dnl samptop runs as root and reads files that other users control.
AC_ARG_ENABLE([hardening],
	[AS_HELP_STRING([--disable-hardening], [leave stack, fortify and linker protections to CFLAGS])])
AS_IF([test "$enable_hardening" != no], [
	AS_CASE(["$CPPFLAGS $CFLAGS"], [*_FORTIFY_SOURCE* | *-fsanitize=*], [],
		[SAMPTOP_TRY_FLAG([HARDENING_CFLAGS], [-D_FORTIFY_SOURCE=2])])
	SAMPTOP_TRY_FLAG([HARDENING_CFLAGS], [-fstack-protector-strong])
	SAMPTOP_TRY_FLAG([HARDENING_CFLAGS], [-fstack-clash-protection])
	SAMPTOP_TRY_FLAG([HARDENING_CFLAGS], [-fcf-protection])
	SAMPTOP_TRY_FLAG([HARDENING_CFLAGS], [-fPIE])
	SAMPTOP_TRY_FLAG([HARDENING_LDFLAGS], [-fPIE -pie])
	SAMPTOP_TRY_FLAG([HARDENING_LDFLAGS], [-z relro -z now])])
AC_SUBST([HARDENING_CFLAGS])
AC_SUBST([HARDENING_LDFLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
