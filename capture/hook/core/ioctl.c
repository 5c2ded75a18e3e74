/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <linux/fb.h>
#include <stdarg.h>

#include "capture/hook/apis/flips.h"
#include "capture/hook/loading/interpose.h"

typedef int (*ioctl_function)(int fd, unsigned long request, ...);

static const struct hook_module *
offer(struct hook_ioctl *call)
{
	const struct hook_module *taker = NULL;

	hook_thread.in_ioctl_module = true;
	registry_for_each(entry, hook_modules)
		if (!taker && (*entry)->before_ioctl &&
		    (*entry)->before_ioctl(call))
			taker = *entry;
	hook_thread.in_ioctl_module = false;
	hook_thread.in_watched_ioctl = taker && taker->after_ioctl;
	return taker;
}

static void
finish(const struct hook_module *module, struct hook_ioctl *call)
{
	hook_thread.in_ioctl_module = true;
	module->after_ioctl(call);
	hook_thread.in_ioctl_module = false;
	hook_thread.in_watched_ioctl = false;
}

/* A program asks this once, perhaps long before a recorder comes. */
static bool
tells_mode(uint32_t request)
{
	return request == FBIOGET_VSCREENINFO || request == FBIOPUT_VSCREENINFO;
}

static int
watch_ioctl(ioctl_function next, int fd, unsigned long request, void *argument)
{
	struct hook_ioctl call = { .fd = fd,
				   .request = (uint32_t)request,
				   .argument = argument };
	const struct hook_module *module = NULL;
	const int saved_errno = errno;
	struct flip flip;
	const bool is_flip =
		!hook_thread.in_ioctl_module && flip_begin(&flip, &call);

	if (!hook_thread.in_ioctl_module &&
	    (hook_is_recording() || tells_mode(call.request)))
		HOOK_VISIT(module = offer(&call));
	call.result = next(fd, request, call.argument);
	if (!is_flip && !(module && module->after_ioctl))
		return call.result;
	call.error = errno;
	if (module && module->after_ioctl)
		HOOK_VISIT(finish(module, &call));
	if (is_flip)
		flip_end(&flip, &call);
	errno = call.result < 0 ? call.error : saved_errno;
	return call.result;
}

#define INTERPOSE_IOCTL(symbol, function)                                      \
	INTERPOSE(symbol, int, function, (int fd, unsigned long request, ...)) \
	{                                                                      \
		va_list rest;                                                  \
		void *argument;                                                \
                                                                               \
		va_start(rest, request);                                       \
		argument = va_arg(rest, void *);                               \
		va_end(rest);                                                  \
		return watch_ioctl(next_##function(), fd, request, argument);  \
	}

INTERPOSE_IOCTL("ioctl", hooked_ioctl)
#if __SIZEOF_POINTER__ == 4
INTERPOSE_IOCTL("__ioctl_time64", hooked_ioctl_time64)
#endif

int
hook_real_ioctl(int fd, uint32_t request, void *argument)
{
	return next_hooked_ioctl()(fd, request, argument);
}
