/* The table: a row per key of a view. */
#pragma once

#include "pane.h"

extern const struct pane_ops table_pane_ops;
