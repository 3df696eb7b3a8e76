/* Pages of text over the view: the help, and a row's explanation. A paragraph that begins with `#`
 * is a heading, and a tab parts a term from its meaning. */
#pragma once

#include "screen.h"

/* Opens the help, which begins with these paragraphs. */
void open_help(struct screen *screen, const struct strlist *keys);
grid_action show_explanation;
