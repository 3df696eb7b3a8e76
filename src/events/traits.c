#include "traits.h"

#include "samptop/base/text.h"

#define INTEL "GenuineIntel"

/* Cycles, instructions, branches, data accesses, the misses of these two, stalls and slots. */
static const struct {
	const char *vendor;
	/* Ends with 0. */
	uint16_t codes[32];
} common_codes[] = {
	{ INTEL, { 0x3c, 0xc0, 0xc4, 0xc5, 0x4f2e, 0x412e, 0x1a4 } },
	{ "AuthenticAMD", { 0x76, 0xc0, 0xc1, 0xc2, 0xc3 } },
	{ "arm-", { 0x03, 0x04, 0x05, 0x08, 0x10, 0x11, 0x12, 0x13, 0x16, 0x17, 0x1b,
		    0x21, 0x22, 0x23, 0x24, 0x36, 0x37, 0x3a, 0x3b, 0x3d, 0x3e, 0x3f } },
};

static bool is_generic(const struct event_encoding *encoding)
{
	return encoding->type == PERF_TYPE_HARDWARE || encoding->type == PERF_TYPE_HW_CACHE;
}

bool traits_code_is_common(const struct processor *processor, const struct event *event)
{
	const struct event_encoding *encoding = &event->encodings[0];

	if (is_generic(encoding))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(common_codes); i++)
		for (const uint16_t *code = common_codes[i].codes; *code; code++)
			if (*code == encoding->config &&
			    text_starts_with(processor->id, common_codes[i].vendor))
				return true;
	return false;
}

bool traits_offer_precision(const struct processor *processor)
{
	return text_starts_with(processor->id, INTEL);
}

/* The kernel opens nearly any event as a precise one, so opening it tells nothing. */
bool traits_can_be_precise(const struct processor *processor, const struct event *event)
{
	const struct event_encoding *encoding = &event->encodings[0];
	uint32_t config = (uint32_t)encoding->config, code = config & 0xff;

	if (!traits_offer_precision(processor) || encoding->type == PERF_TYPE_HW_CACHE)
		return false;
	if (encoding->type == PERF_TYPE_HARDWARE)
		return config == PERF_COUNT_HW_CPU_CYCLES || config == PERF_COUNT_HW_INSTRUCTIONS ||
		       config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS ||
		       config == PERF_COUNT_HW_BRANCH_MISSES;
	/* Instructions, branches, and loads and stores, with nothing set but a unit mask. */
	return config <= UINT16_MAX && (code == 0xc0 || code == 0xc4 || code == 0xc5 ||
					code == 0xcd || (code >= 0xd0 && code <= 0xd4));
}
