#include "decoder.h"

#include <Zydis/Zydis.h>
#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "samptop/base/text.h"

#define ZYDIS_FUNCTIONS(each)                                                                      \
	each(ZydisDecoderInit) each(ZydisDecoderDecodeFull) each(ZydisFormatterInit)               \
		each(ZydisFormatterSetProperty) each(ZydisFormatterFormatInstruction)              \
			each(ZydisCalcAbsoluteAddress)
#define CAPSTONE_FUNCTIONS(each) each(cs_open) each(cs_close) each(cs_disasm) each(cs_free)
#define DECLARE(name) __typeof__(name) *(name);
#define RESOLVE(name) &&(decoder->name = dlsym(library, #name))

enum { MNEMONIC_WIDTH = 7, ARM64_BYTES = 4 };

struct decoder {
	uint16_t machine;
	void *zydis, *capstone;
	bool has_zydis, has_capstone;
	ZydisDecoder x86;
	ZydisFormatter formatter;
	csh arm64;
	ZYDIS_FUNCTIONS(DECLARE)
	CAPSTONE_FUNCTIONS(DECLARE)
};

struct decoder *decoder_new(void)
{
	return mem_new(1, sizeof(struct decoder));
}

void decoder_free(struct decoder *decoder)
{
	if (decoder->has_capstone)
		decoder->cs_close(&decoder->arm64);
	if (decoder->capstone)
		dlclose(decoder->capstone);
	if (decoder->zydis)
		dlclose(decoder->zydis);
	free(decoder);
}

static void format_like_objdump(struct decoder *decoder)
{
	static const ZyanUPointer settings[][2] = {
		{ ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false },
		{ ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED },
		{ ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED },
	};

	decoder->ZydisFormatterInit(&decoder->formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		decoder->ZydisFormatterSetProperty(&decoder->formatter, settings[i][0],
						   settings[i][1]);
}

static bool select_x86(struct decoder *decoder, bool wide, struct error *err)
{
	char name[32];

	snprintf(name, sizeof name, "libZydis.so.%d.%d", ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
		 ZYDIS_VERSION_MINOR(ZYDIS_VERSION));
	if (!decoder->zydis) {
		void *library = decoder->zydis = dlopen(name, RTLD_NOW | RTLD_LOCAL);

		decoder->has_zydis = library ZYDIS_FUNCTIONS(RESOLVE);
	}
	if (!decoder->has_zydis)
		return error_set(
			err,
			"x86 instructions need %s: install libzydis%s (Debian) or zydis (Fedora)",
			name, name + strlen("libZydis.so."));
	format_like_objdump(decoder);
	decoder->ZydisDecoderInit(&decoder->x86,
				  wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
				  wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	return true;
}

static bool select_arm64(struct decoder *decoder, struct error *err)
{
	char name[32];

	snprintf(name, sizeof name, "libcapstone.so.%d", CS_API_MAJOR);
	if (!decoder->capstone) {
		void *library = decoder->capstone = dlopen(name, RTLD_NOW | RTLD_LOCAL);

		decoder->has_capstone =
			library CAPSTONE_FUNCTIONS(RESOLVE) &&
			decoder->cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &decoder->arm64) == CS_ERR_OK;
	}
	return decoder->has_capstone ||
	       error_set(
		       err,
		       "arm64 instructions need %s: install libcapstone%d (Debian) or capstone (Fedora)",
		       name, CS_API_MAJOR);
}

bool decoder_select(struct decoder *decoder, uint16_t machine, struct error *err)
{
	if (machine && machine == decoder->machine)
		return true;
	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return error_set(err, "samptop decodes only x86 and arm64, not ELF machine %u",
				 machine);
	if (machine == EM_AARCH64 ? !select_arm64(decoder, err)
				  : !select_x86(decoder, machine == EM_X86_64, err))
		return false;
	decoder->machine = machine;
	return true;
}

static void set_text(struct decoded_instruction *out, const char *mnemonic, const char *operands)
{
	snprintf(out->text, sizeof out->text, "%-*.32s%s%.160s", *operands ? MNEMONIC_WIDTH : 0,
		 mnemonic, *operands ? " " : "", operands);
}

/* Zydis says `jnz` and `setnbe` where compilers and objdump say `jne` and `seta`. */
static void respell_condition(char *mnemonic)
{
	static const char *const stems[] = { "j", "set", "cmov" };
	static const char *const conditions[][2] = {
		{ "z", "e" },   { "nz", "ne" }, { "nb", "ae" },
		{ "nbe", "a" }, { "nl", "ge" }, { "nle", "g" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		if (!text_starts_with(mnemonic, stems[i]))
			continue;
		char *condition = mnemonic + strlen(stems[i]);

		for (size_t j = 0; j < ARRAY_SIZE(conditions); j++)
			if (strcmp(condition, conditions[j][0]) == 0)
				memcpy(condition, conditions[j][1], strlen(conditions[j][1]) + 1);
	}
}

static void find_x86_target(const struct decoder *decoder, const ZydisDecodedInstruction *decoded,
			    const ZydisDecodedOperand *operands, uint64_t address,
			    struct decoded_instruction *out)
{
	for (size_t i = 0; i < decoded->operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &operands[i];
		bool direct =
			operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
		bool in_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
				 operand->mem.base == ZYDIS_REGISTER_RIP;
		ZyanU64 target;

		if ((!direct && !in_memory) || !ZYAN_SUCCESS(decoder->ZydisCalcAbsoluteAddress(
						       decoded, operand, address, &target)))
			continue;
		out->target = target;
		out->use = in_memory                                  ? TARGET_DATA
			   : decoded->mnemonic == ZYDIS_MNEMONIC_CALL ? TARGET_CALL
								      : TARGET_JUMP;
	}
}

static void decode_x86(const struct decoder *decoder, const uint8_t *bytes, size_t size,
		       uint64_t address, struct decoded_instruction *out)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	char text[sizeof out->text], *rest = text;

	if (!ZYAN_SUCCESS(decoder->ZydisDecoderDecodeFull(&decoder->x86, bytes, size, &decoded,
							  operands)) ||
	    !ZYAN_SUCCESS(decoder->ZydisFormatterFormatInstruction(
		    &decoder->formatter, &decoded, operands, decoded.operand_count_visible, text,
		    sizeof text, address, NULL)))
		return;
	char *mnemonic = strsep(&rest, " ");

	respell_condition(mnemonic);
	set_text(out, mnemonic, rest ? rest : "");
	out->size = decoded.length;
	find_x86_target(decoder, &decoded, operands, address, out);
}

static void find_arm64_target(uint32_t word, uint64_t address, struct decoded_instruction *out)
{
	static const struct {
		uint32_t mask, value;
		unsigned shift, bits, use;
	} branches[] = {
		{ 0xfc000000, 0x94000000, 0, 26, TARGET_CALL }, /* bl */
		{ 0xfc000000, 0x14000000, 0, 26, TARGET_JUMP }, /* b */
		{ 0xff000000, 0x54000000, 5, 19, TARGET_JUMP }, /* b.cond */
		{ 0x7e000000, 0x34000000, 5, 19, TARGET_JUMP }, /* cbz, cbnz */
		{ 0x7e000000, 0x36000000, 5, 14, TARGET_JUMP }, /* tbz, tbnz */
	};

	for (size_t i = 0; i < ARRAY_SIZE(branches); i++) {
		uint64_t sign = UINT64_C(1) << (branches[i].bits - 1);
		uint64_t words = word >> branches[i].shift & (2 * sign - 1);

		if ((word & branches[i].mask) == branches[i].value) {
			out->use = branches[i].use;
			out->target = address + ((words ^ sign) - sign) * ARM64_BYTES;
		}
	}
}

/* capstone 4 knows neither the atomics of Armv8.1 nor SVE. */
static void decode_arm64(const struct decoder *decoder, const uint8_t *bytes, uint64_t address,
			 struct decoded_instruction *out)
{
	uint32_t word;
	cs_insn *decoded;

	memcpy(&word, bytes, sizeof word);
	word = le32toh(word);
	out->size = ARM64_BYTES;
	find_arm64_target(word, address, out);
	if (decoder->cs_disasm(decoder->arm64, bytes, ARM64_BYTES, address, 1, &decoded)) {
		set_text(out, decoded->mnemonic, decoded->op_str);
		decoder->cs_free(decoded, 1);
	} else {
		snprintf(out->text, sizeof out->text, "%-*s 0x%08" PRIx32, MNEMONIC_WIDTH, ".inst",
			 word);
	}
}

void decoder_decode(struct decoder *decoder, const uint8_t *bytes, size_t size, uint64_t address,
		    struct decoded_instruction *out)
{
	out->size = 0;
	out->use = TARGET_NONE;
	out->target = 0;
	if (decoder->machine != EM_AARCH64)
		decode_x86(decoder, bytes, size, address, out);
	else if (size >= ARM64_BYTES)
		decode_arm64(decoder, bytes, address, out);
	if (!out->size) {
		out->size = 1;
		snprintf(out->text, sizeof out->text, "%-*s 0x%02x", MNEMONIC_WIDTH, ".byte",
			 *bytes);
	}
}
