/* The source of instant samples on this machine. */
#pragma once

#include "samptop/model/instant_source.h"
#include "samptop/sample/options.h"

/* Opens nothing yet. */
struct instant_source *instant_sampler_new(const struct sampler_options *options);
/* Accepts NULL. */
void instant_sampler_free(struct instant_source *source);
