AC_PREREQ([2.69])
AC_INIT([samptop], [0.1.0])
AC_CONFIG_SRCDIR([src/base/mem.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([DEPS], [ncursesw libdw libelf libzstd zlib inih jansson])
DEPS_LIBS="$DEPS_LIBS -lpfm -liberty -lm"
PKG_CHECK_MODULES([CMOCKA], [cmocka])
PKG_CHECK_MODULES([LZMA], [liblzma], [AC_DEFINE([HAVE_LZMA], [1], [liblzma is there])], [:])
AC_CHECK_HEADERS([elfutils/debuginfod.h])
AC_PATH_PROG([PYTHON], [python3])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
