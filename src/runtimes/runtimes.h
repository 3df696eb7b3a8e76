/* The runtimes that samptop knows. */
#pragma once

#include "samptop/runtimes/runtime.h"

extern const struct runtime_ops cpython_ops, hotspot_ops;
