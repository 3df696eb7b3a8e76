/* Finding the file that a process really mapped, whatever has become of its path. */
#pragma once

#include "roots.h"
#include "samptop/model/record.h"

#define VDSO_PATH "[vdso]"

/* What the kernel said about a mapped file. */
struct file_identity {
	const char *path;
	/* In hex. If it is empty, the device and inode count. */
	char build_id[2 * BUILD_ID_MAX + 1];
	dev_t device;
	uint64_t inode;
	/* CLOCK_REALTIME. What is written to an inode after this is not what was mapped. */
	uint64_t mapped_ns;
};

/* NULL with the most telling errno: ESTALE if only other files were found, ENOEXEC if it is no
 * ELF file. */
struct elf_file *find_mapped_file(const struct file_identity *identity, const char *proc,
				  const struct binary_user *user, const struct roots *roots);
/* The vdso that the kernel gives to every process of our word size. */
struct elf_file *find_mapped_vdso(void);
/* That of 32-bit processes is another, which only their memory has. */
struct elf_file *find_narrow_vdso(const char *proc, const struct binary_user *user);
