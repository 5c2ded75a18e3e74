/* SPDX-License-Identifier: MIT */
/*
 * Preloaded, it refuses perf_event_open(2) what the kernel in $OLD_KERNEL does
 * not have: "3.10" (on ARM), "4.1", or "none" for one without perf events.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int
refusal(const struct perf_event_attr *event)
{
	const char *kernel = getenv("OLD_KERNEL");

	if (!kernel || strcmp(kernel, "none") == 0)
		return ENOSYS;
	if (event->context_switch)
		return EINVAL;
	if (strcmp(kernel, "3.10") != 0)
		return 0;
	if (event->clockid != 0)
		return E2BIG;
	return event->sample_type &
			       (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
		       ? ENOSYS
		       : 0;
}

long
syscall(long number, ...)
{
	long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	void *a[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		a[i] = va_arg(list, void *);
	va_end(list);
	if (number == SYS_perf_event_open && refusal(a[0]) != 0) {
		errno = refusal(a[0]);
		return -1;
	}
	return next(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
