/* The events, groups and ratios that the user asked for. */
#pragma once

#include "samptop/base/strings.h"

/* An item each: `cycles:u:sa=100003`, `cache`, `NAME[=FORMULA]`. */
struct event_spec {
	struct strlist events, groups, ratios;
};
