/* What became of looking for an event. */
#pragma once

enum event_status {
	STATUS_OK,
	/* Nobody knows the name. */
	STATUS_UNKNOWN,
	/* Spelled in a way that can never work. */
	STATUS_MALFORMED,
	/* Known, but this machine lacks it. */
	STATUS_ABSENT,
	/* This user may not sample it. */
	STATUS_FORBIDDEN,
	/* It would open, but counts nothing for a user who may not sample the kernel. */
	STATUS_HIDDEN,
};
