#include "zstd_sections.h"

#include <gelf.h>
#include <zstd.h>

#include "samptop/base/mem.h"

#ifndef ELFCOMPRESS_ZSTD
#define ELFCOMPRESS_ZSTD 2
#endif

void *zstd_section_unpack(Elf *elf, Elf_Scn *section, uint64_t size)
{
	size_t head_size = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
	GElf_Shdr header;
	GElf_Chdr head;

	if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
	    !gelf_getchdr(section, &head) || head.ch_type != ELFCOMPRESS_ZSTD ||
	    head.ch_size > size)
		return NULL;
	/* Which of the two libdw asks for depends on its release. */
	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);

	if (!data || !raw || data->d_size < head_size)
		return NULL;
	AUTO_FREE void *bytes = mem_resize(NULL, head.ch_size, 1);

	header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	header.sh_size = head.ch_size;
	if (ZSTD_decompress(bytes, head.ch_size, (char *)data->d_buf + head_size,
			    data->d_size - head_size) != head.ch_size ||
	    !gelf_update_shdr(section, &header))
		return NULL;
	data->d_buf = raw->d_buf = bytes;
	data->d_size = raw->d_size = head.ch_size;
	data->d_type = ELF_T_BYTE;
	return TAKE(bytes);
}
