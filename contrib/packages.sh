# shellcheck shell=bash
# What must be installed to build, test, lint and package samptop, and a function to install it.

# Each line has a purpose, a sign that the thing is there, and its Debian and Fedora packages.
# The sign is a program on the PATH, a library, a path, or "-" to ask dpkg.
package_table() {
	cat <<'END'
build  cc                      gcc                    gcc
build  /usr/include/stdio.h    libc6-dev              glibc-devel
build  make                    make                   make
build  autoconf                autoconf               autoconf
build  automake                automake               automake
build  pkg-config              pkg-config             pkgconf-pkg-config
build  libncursesw.so          libncurses-dev         ncurses-devel
build  libpfm.so               libpfm4-dev            libpfm-devel
build  libdw.so                libdw-dev              elfutils-devel
build  libelf.so               libelf-dev             elfutils-libelf-devel
build  libzstd.so              libzstd-dev            libzstd-devel
build  libz.so                 zlib1g-dev             zlib-devel
build  liblzma.so              liblzma-dev            xz-devel
build  libiberty.a             libiberty-dev          binutils-devel
build  libinih.so              libinih-dev            inih-devel
build  libjansson.so           libjansson-dev         jansson-devel
build  libZydis.so             libzydis-dev           zydis-devel
build  libcapstone.so          libcapstone-dev        capstone-devel
build  libmicrohttpd.so        libmicrohttpd-dev      libmicrohttpd-devel
test   libcmocka.so            libcmocka-dev          libcmocka-devel
test   python3                 python3                python3
test   tmux                    tmux                   tmux
test   zsh                     zsh                    zsh
test   ps                      procps                 procps-ng
test   xz                      xz-utils               xz
test   g++                     g++                    gcc-c++
test   clang                   clang                  clang
test   ld.lld                  lld                    lld
test   llvm-addr2line          llvm                   llvm
test   musl-gcc                musl-tools             musl-gcc
test   dwz                     dwz                    dwz
test   go                      golang-go              golang
test   rustc                   rustc                  rust
test   node                    nodejs                 nodejs
test   /usr/bin/python3        python3                python3
test   -                       libpython3-dev         python3-devel
test   javac                   default-jdk-headless   java-devel
test   debuginfod              debuginfod             elfutils-debuginfod
test   -                       postgresql             postgresql-contrib
test   prometheus              prometheus             golang-github-prometheus
test   chromium                chromium               chromium
test   mandoc                  mandoc                 mandoc
test   -                       libc6-dbg              glibc-debuginfo
vm     qemu-system-aarch64     qemu-system-arm        qemu-system-aarch64
vm     aarch64-linux-gnu-gcc   gcc-aarch64-linux-gnu  gcc-aarch64-linux-gnu
vm     -                       libc6-dev-arm64-cross  sysroot-aarch64-glibc
vm     cpio                    cpio                   cpio
vm     dtc                     device-tree-compiler   dtc
ci     git                     git                    git
ci     clang                   clang                  clang
ci     -                       libclang-rt-dev        compiler-rt
ci     clang-format            clang-format           clang-tools-extra
ci     clang-tidy              clang-tidy             clang-tools-extra
ci     shellcheck              shellcheck             ShellCheck
ci     flake8                  flake8                 python3-flake8
ci     -                       eslint                 nodejs-eslint
ci     perf                    linux-perf             perf
ci     curl                    curl                   curl
ci     nginx                   nginx-light            nginx
ci     redis-server            redis-server           redis
deb    dpkg-shlibdeps          dpkg-dev               dpkg-dev
root   debootstrap             debootstrap            debootstrap
boot   qemu-system-x86_64      qemu-system-x86        qemu-system-x86
boot   mke2fs                  e2fsprogs              e2fsprogs
END
}

is_installed() {
	local sign=$1 debian=$2
	case $sign in
	-) ! command -v dpkg-query || [[ $(dpkg-query -Wf '${db:Status-Status}' "$debian") == installed ]] ;;
	/*) [[ -e $sign ]] ;;
	lib*) [[ $(cc -print-file-name="$sign") == /* ]] ;;
	*) command -v "$sign" ;;
	esac >/dev/null 2>&1
}

# Prints the missing packages for the purposes given, in the names of `debian` or `fedora`.
missing_packages() {
	local naming=$1 purpose sign debian fedora
	shift
	package_table | while read -r purpose sign debian fedora; do
		[[ " $* " != *" $purpose "* ]] || is_installed "$sign" "$debian" ||
			case $naming in debian) echo "$debian" ;; *) echo "$fedora" ;; esac
	done | sort -u | xargs
}

can_be_root() {
	((EUID == 0)) || command -v sudo >/dev/null
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs what the purposes given still need. Where it cannot, it lists the packages and fails.
# Standard input and output are left to the caller.
install_packages() {
	local -a missing
	read -ra missing <<<"$(missing_packages debian "$@")"
	((${#missing[@]})) || return 0
	if command -v apt-get >/dev/null && can_be_root; then
		echo "Installing ${missing[*]}"
		# One broken source in the user's list fails the update, and may not matter.
		as_root apt-get -qq update || true
		as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Dpkg::Use-Pty=0 \
			-o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" >/dev/null &&
			return 0
	fi
	echo "Some packages are missing. As root, install them or their like:"
	echo "  Debian, Ubuntu:  apt-get install ${missing[*]}"
	echo "  Fedora:          dnf install $(missing_packages fedora "$@")"
	return 1
} </dev/null >&2
