/* Getting call stacks for the panes that need them. */
#pragma once

#include "screen.h"

action switch_unwinding;
/* With `auto_stacks`, asks for the way of unwinding that suits what is shown. */
void adapt_unwinding(struct screen *screen);
/* Starts collecting stacks if the window has none. False if there can be none. */
bool need_stacks(struct screen *screen);
/* If the loaded view has no stacks, draws a notice and returns true. */
bool draw_if_stackless(struct screen *screen, int top, int height);
/* Advice on stacks that are cut off, for the caller to free; or NULL. */
char *stack_advice(const struct screen *screen);
