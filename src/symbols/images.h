/* The images that are open: a bounded set of descriptors, which keeps deleted files readable, and
 * a bounded amount of tables. For the resolver's thread, unless a function says otherwise. */
#pragma once

#include "image.h"

struct fetcher;
struct images;

/* `fetcher` is borrowed, and NULL if nothing may be fetched. */
struct images *images_new(struct fetcher *fetcher);
void images_free(struct images *images);

/* The image of a file, with a reference for the caller. May close another to make room. */
struct image *images_get(struct images *images, struct elf_file *code, const char *path,
			 const struct roots *roots);
/* Takes in what was fetched, and drops what has long been unused. */
void images_tidy(struct images *images, uint64_t now_ns);

/* A number for `struct module`. It changes when the image gets debug files, so that lines are
 * looked up afresh. */
uint32_t images_handle(const struct image *image);
/* Copies the files of an image that is still open. From any thread. */
bool images_files(struct images *images, uint32_t handle, struct image_files *files);
