/* The rows below the pane: the list of views, the selected row in detail or a message, and the key
 * bar or prompt. They are drawn from the bottom up, and take more rows only when they need them. */
#pragma once

#include "screen.h"

/* Returns their first row, which is past `top`. */
int footer_draw(struct screen *screen, int top);
