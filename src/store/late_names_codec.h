/* The body of a frame of late names. */
#pragma once

#include "samptop/model/late_names.h"
#include "sections.h"

void put_late_names(struct body_writer *body, const struct late_names *list);
/* Appends to `list`. `bytes` adds up the bodies of a file, which have a limit. False if the body is
 * unsound or past that. */
bool get_late_names(struct body_reader *body, struct late_names *list, size_t *bytes);
