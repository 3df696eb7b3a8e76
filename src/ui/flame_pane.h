/* The flame graph: a box per call path, as wide as its share of the current event. */
#pragma once

#include "screen.h"

action invert_stacks, show_flame;
/* The argument of the first is FLAME_LEFT or FLAME_RIGHT. */
grid_action move_in_flame, step_flame_colouring;
