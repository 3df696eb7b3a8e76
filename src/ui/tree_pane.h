/* The call tree, which unfolds from the outermost functions or from the innermost. */
#pragma once

#include "screen.h"

action show_tree;
/* 1 unfolds or goes down, and -1 folds or goes up. */
grid_action fold_in_tree;
grid_action unfold_all_below;
