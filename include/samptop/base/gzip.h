/* The gzip format and its checksum. */
#pragma once

#include <stdint.h>
#include <stdio.h>

/* CRC-32 of `bytes`, going on from `sum`, which starts at 0. */
uint32_t gzip_crc32(uint32_t sum, const void *bytes, size_t size);

struct gzip;

/* Compresses into `out`, which is borrowed. Write errors show in ferror(out). */
struct gzip *gzip_open(FILE *out);
void gzip_write(struct gzip *gzip, const void *bytes, unsigned size);
/* Writes the end of the stream, and frees `gzip`. */
void gzip_close(struct gzip *gzip);
