/* Turns what the user asked for into a plan, with the defaults and the ratios that follow. */
#pragma once

#include "lookup.h"
#include "samptop/events/event_spec.h"

/* As registry_plan(). */
struct plan *spec_plan(const struct lookup_context *context, const struct event_spec *spec,
		       const struct rights *rights, struct error *err);
