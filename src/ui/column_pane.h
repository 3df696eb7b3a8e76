/* The column picker: sorts by, shows or hides any column of the view. */
#pragma once

#include "screen.h"

grid_action show_columns;
