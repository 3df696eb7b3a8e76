/* The names of containers, as far as their cgroups' paths tell them. */
#pragma once

/* `docker:3f2a1b4c5d6e` or `lxc:web`, for the caller to free; NULL outside a container. Of nested
 * containers, the innermost. */
char *container_name(const char *cgroup);
