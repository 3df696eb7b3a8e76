/* What the line worker needs of the binaries. */
#pragma once

#include "images.h"

struct images *binary_cache_images(struct binary_cache *binaries);
