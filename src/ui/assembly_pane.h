/* A function's instructions, with their numbers beside them. */
#pragma once

#include "screen.h"

/* Opens those of the selected function, at the selected line or instruction if there is one. */
grid_action show_assembly, step_hot_instruction;
