/* The machine code of functions, with all that it takes to show it without their files. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "samptop/base/vec.h"

/* For one function, and for all that one set holds. */
enum { MACHINE_CODE_MAX_BYTES = 1 << 20, CODE_SET_MAX_BYTES = 16 << 20 };

/* A safe text for an address: its name or, with a line, the source file from there on. */
struct code_label {
	uint64_t address;
	char *text;
	uint32_t line;
};

/* By ascending address. */
struct code_labels {
	struct code_label *items;
	size_t count, capacity;
};

/* The last one at or before `address`, or NULL. */
const struct code_label *code_labels_before(const struct code_labels *labels, uint64_t address);

struct machine_code {
	uint32_t module;  /* in a set: of the names that have the set */
	uint16_t machine; /* ELF's number */
	/* As a location counts its offset. The size is not 0. */
	uint64_t start;
	size_t size;
	uint8_t *bytes;
	/* What its instructions refer to, outside it; and where they come from. */
	struct code_labels targets, lines;
};

/* Accepts NULL. */
void machine_code_free(struct machine_code *code);
void machine_code_cleanup(struct machine_code **code);

/* The code that goes into a result, or came out of one. It only grows. Safe from any thread. */
struct code_set;

struct code_set *code_set_new(void);
void code_set_free(struct code_set *set);
/* Takes the code. It is dropped if it overlaps another, or if the set is full. */
void code_set_add(struct code_set *set, struct machine_code *code);
bool code_set_is_full(struct code_set *set);
/* Both give NULL if there is none, and else what lasts as long as the set. */
const struct machine_code *code_set_find(struct code_set *set, uint32_t module, uint64_t address);
const struct machine_code *code_set_at(struct code_set *set, size_t index);
/* Heap memory held, roughly. */
size_t code_set_bytes(struct code_set *set);

struct names;

/* The set that goes with some names, and is saved with them. */
struct code_set *names_code(const struct names *names);
