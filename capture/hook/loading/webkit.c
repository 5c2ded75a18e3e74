/* SPDX-License-Identifier: MIT */
/*
 * WebKit's sandbox holds the system's libraries and each item of
 * LD_LIBRARY_PATH, read-only. Named there, the hook's own file is all that it
 * gains, and the loader passes over an item that is no folder.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/hook/loading/objects.h"
#include "capture/ring.h"

static const char variable[] = "LD_LIBRARY_PATH";

__attribute__((constructor)) static void
enter_webkit_sandbox(void)
{
	const int saved_errno = errno;
	const char *recorder = getenv(RING_ENV_RECORDER);
	const char *earlier = getenv(variable);
	Dl_info hook;
	char *value;

	if (!recorder || !recorder[0] ||
	    !objects_global_symbol("webkit_web_view_load_uri") ||
	    !dladdr(variable, &hook) ||
	    /* That is a descriptor, which the sandbox must not be given. */
	    strncmp(hook.dli_fname, "/proc/", strlen("/proc/")) == 0 ||
	    (earlier && strstr(earlier, hook.dli_fname)))
		return;
	/* An empty item would be the current folder. */
	if (asprintf(&value, "%s%s%s", earlier ? earlier : "",
		     earlier && earlier[0] ? ":" : "", hook.dli_fname) > 0) {
		setenv(variable, value, true);
		free(value);
	}
	errno = saved_errno;
}
