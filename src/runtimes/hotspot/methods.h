/* Turns the VM's Method objects into names, source files and lines. */
#pragma once

#include "samptop/base/intern.h"
#include "samptop/base/keyset.h"
#include "vm.h"

/* For a place in a method of which the bytecode is not known. */
#define BCI_UNKNOWN UINT32_MAX

struct java_method {
	/* `java.util.HashMap.get`, `HashMap.java` and `java/util/HashMap.java`, or NULL for the
	 * last if the class names no source. */
	const char *name, *module, *file;
	uint64_t bytecodes;
	uint32_t bytecode_size;
	/* The line table, as the VM compresses it. */
	uint8_t *lines;
	uint32_t line_bytes;
	struct sighting sighting;
};

/* The first few entries of a C++ class's table of virtual functions. Objects that were mapped from
 * an archive have copies of the table, at other addresses. */
struct vtable {
	uint64_t functions[8];
	uint64_t known_copies[2];
};

struct method_table {
	struct hotspot_vm *vm;
	struct vtable method_vtable, pool_vtable;
	VEC(struct java_method *) methods;
	/* The latest method at each address. */
	struct keyset by_address;
	/* Each method and line that has been asked for, as a script_frame. */
	struct keyset frames;
	struct intern strings;
	uint64_t first_frame_id;
	size_t bytes;
};

/* False if the VM has not loaded its first class yet. Needs method_table_deinit() either way. */
bool method_table_init(struct method_table *table, struct hotspot_vm *vm);
void method_table_deinit(struct method_table *table);
/* Frees all methods and frames. */
void method_table_clear(struct method_table *table);

/* The method that was at an address when the thread stopped. NULL if there was none, or if that is
 * not sure. */
const struct java_method *method_table_find(struct method_table *table, uint64_t address);
/* The method that was at an address at that time or later, for as long as it is known to stay. */
const struct java_method *method_table_find_since(struct method_table *table, uint64_t address,
						  uint64_t time_ns);
/* The frame of a method that runs the bytecode at index `bci`. */
struct script_frame method_table_frame(struct method_table *table, const struct java_method *method,
				       uint32_t bci);
