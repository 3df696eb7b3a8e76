/* The event picker. Live, it chooses what to collect; in replay, which event to sort by. What is
 * typed into its prompt searches the list. */
#pragma once

#include "screen.h"

action show_picker;
