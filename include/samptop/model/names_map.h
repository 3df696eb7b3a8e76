/* Carries entries from one `struct names` into another, such as the stack of a thread that still
 * waits when names start afresh.
 *
 * An entry is carried once, after all that it points to. For one thread at a time; the source may
 * grow meanwhile. */
#pragma once

#include "samptop/model/names.h"

struct names_map;

/* Takes a reference to both. A location brings along the line that it has when it is carried. */
struct names_map *names_map_new(struct names *from, struct names *to);

/* Stores the source's entry number `id`, and returns its new number, which is not 0. The numbers
 * in `entry` are already the new ones. */
typedef uint32_t names_map_sink(void *context, enum names_table table, uint32_t id,
				const void *entry);

/* For a destination that is no `struct names`. */
struct names_map *names_map_new_with_sink(struct names *from, names_map_sink *sink, void *context);
/* From now on tasks are carried without their users and command lines. */
void names_map_withhold_commands(struct names_map *map);
void names_map_free(struct names_map *map);

/* The new number of an entry of any table, which it carries if need be. 0 stays 0. */
uint32_t names_map_carry(struct names_map *map, enum names_table table, uint32_t id);
/* Gives the members of a detail that need not be an entry their new numbers. */
void names_map_carry_detail(struct names_map *map, struct detail *detail);
/* As names_map_carry(), but 0 for an entry that has not been carried. */
uint32_t names_map_find(const struct names_map *map, enum names_table table, uint32_t id);
