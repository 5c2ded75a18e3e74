/* SPDX-License-Identifier: MIT */
/*
 * Preloaded, it shows strace each clock read that the hook makes, as a call of
 * getsid(). With no vDSO, as on an i.MX6, each would be a system call.
 */
#include <dlfcn.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	static __typeof__(&clock_gettime) next;
	Dl_info caller;

	if (!next)
		next = dlsym(RTLD_NEXT, "clock_gettime");
	if (dladdr(__builtin_return_address(0), &caller) &&
	    strstr(caller.dli_fname, "libvivscope-hook"))
		getsid(0);
	return next(clock, now);
}
