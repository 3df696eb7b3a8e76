/* Bounds what symbol files hold, in descriptors and in tables, by closing the least recently used.
 * An open one stays readable when it is deleted. For the resolver's thread, unless a function says
 * otherwise. */
#pragma once

#include "find/debuginfod.h"
#include "symbol_file.h"

struct file_pool;

/* `debuginfod` is borrowed, and NULL if nothing may be fetched. */
struct file_pool *file_pool_new(struct debuginfod *debuginfod);
void file_pool_free(struct file_pool *pool);

/* The symbol file of `code`, with a reference for the caller. May close another to make room. */
struct symbol_file *file_pool_get(struct file_pool *pool, struct elf_file *code, const char *path,
				  const struct roots *roots);
/* Takes in what was fetched, and drops what has long been unused. */
void file_pool_tidy(struct file_pool *pool, uint64_t now_ns);

/* A number for `struct module`. It changes when debug files arrive, so that lines are looked up
 * afresh. */
uint32_t file_pool_handle(const struct symbol_file *file);
/* False, with `files` empty, if the handle's file was closed. From any thread. */
bool file_pool_copy_files(struct file_pool *pool, uint32_t handle, struct debug_files *files);
