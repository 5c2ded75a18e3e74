// SPDX-License-Identifier: MIT
/*
 * Preloaded into a compositor, this makes each of its frames compute for
 * $SLOW_CPU_US more while /tmp/slow exists. Weston and Qt both take the front
 * buffer once a frame, between their swap and their page flip.
 */
#include <dlfcn.h>
#include <gbm.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/board/client/burn.h"

struct gbm_bo *
gbm_surface_lock_front_buffer(struct gbm_surface *surface)
{
	struct gbm_bo *(*next)(struct gbm_surface *) =
		dlsym(RTLD_NEXT, __func__);
	const char *length_us = getenv("SLOW_CPU_US");

	if (length_us && access("/tmp/slow", F_OK) == 0)
		burn_cpu(strtol(length_us, NULL, 10) * NS_PER_US);
	return next(surface);
}
