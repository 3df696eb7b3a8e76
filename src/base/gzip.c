#include "samptop/base/gzip.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <zlib.h>

#include "samptop/base/mem.h"

struct gzip {
	FILE *out;
	z_stream stream;
};

uint32_t gzip_crc32(uint32_t sum, const void *bytes, size_t size)
{
	return (uint32_t)crc32_z(sum, bytes, size);
}

static void *allocate(void *unused, unsigned count, unsigned size)
{
	(void)unused;
	return mem_new(count, size);
}

struct gzip *gzip_open(FILE *out)
{
	enum { GZIP_WINDOW = MAX_WBITS + 16, MEMORY_LEVEL = 8 };
	struct gzip *gzip = mem_new(1, sizeof *gzip);

	/* Only a lack of memory could fail this, and with our allocator that is fatal. */
	*gzip = (struct gzip){ .out = out, .stream.zalloc = allocate };
	deflateInit2(&gzip->stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL,
		     Z_DEFAULT_STRATEGY);
	return gzip;
}

static void drain(struct gzip *gzip, int flush)
{
	uint8_t chunk[16384];

	do {
		gzip->stream.next_out = chunk;
		gzip->stream.avail_out = sizeof chunk;
		deflate(&gzip->stream, flush);
		fwrite(chunk, 1, sizeof chunk - gzip->stream.avail_out, gzip->out);
	} while (!gzip->stream.avail_out);
}

void gzip_write(struct gzip *gzip, const void *bytes, unsigned size)
{
	gzip->stream.next_in = bytes;
	gzip->stream.avail_in = size;
	drain(gzip, Z_NO_FLUSH);
}

void gzip_close(struct gzip *gzip)
{
	drain(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
	free(gzip);
}
