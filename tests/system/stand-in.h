/* SPDX-License-Identifier: MIT */
#pragma once

#include <errno.h>
#include <stdbool.h>

static inline int
fail(int error)
{
	errno = error;
	return -1;
}

/** Whether `fd` is a file whose path holds `part`. */
bool path_holds(int fd, const char *part);

/** False if `fd` is none of etnaviv's. */
bool etnaviv_stand_in(int fd, unsigned long request, void *argument,
		      int *result);
