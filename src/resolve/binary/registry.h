/* What the line worker needs of the binaries. */
#pragma once

#include "images.h"

struct images *binaries_images(struct binaries *binaries);
