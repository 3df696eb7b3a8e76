/* `EVENT:u` and `EVENT:k`, where only EVENT was collected, are its samples in that mode. */
#pragma once

enum event_mode { MODE_ANY, MODE_USER, MODE_KERNEL };
