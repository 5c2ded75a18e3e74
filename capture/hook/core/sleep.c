/* SPDX-License-Identifier: MIT */
#include "capture/clock.h"
#include "capture/hook/core/thread.h"
#include "capture/hook/loading/interpose.h"

/* A driver that polls inside a swap or a GL call is not the application. */
static bool
is_frame_sleep(void)
{
	return hook_thread.serial != 0 && !hook_thread.in_swap &&
	       !hook_thread.in_timed_call && !hook_thread.in_ioctl_module &&
	       hook_is_recording();
}

/*
 * No flag marks the sleep, since a signal handler may jump out of it. One
 * that lies inside another is not counted twice, as the outer sets the total.
 */
#define INTERPOSE_SLEEP(symbol, result, function, parameters, arguments)       \
	INTERPOSE(symbol, result, function, parameters)                        \
	{                                                                      \
		int64_t *total_ns = &hook_thread.totals[TOTAL_TIMER_SLEEP];    \
		int64_t before_ns = *total_ns;                                 \
		int64_t start_ns;                                              \
		result value;                                                  \
                                                                               \
		if (!is_frame_sleep())                                         \
			return next_##function() arguments;                    \
		start_ns = clock_now_ns();                                     \
		value = next_##function() arguments;                           \
		*total_ns = before_ns + clock_now_ns() - start_ns;             \
		return value;                                                  \
	}

#define INTERPOSE_NANOSLEEP(symbol, function)                                  \
	INTERPOSE_SLEEP(symbol, int, function,                                 \
			(const void *length, void *left), (length, left))

#define INTERPOSE_CLOCK_SLEEP(symbol, function)                                \
	INTERPOSE_SLEEP(symbol, int, function,                                 \
			(int clock, int flags, const void *time, void *left),  \
			(clock, flags, time, left))

/* clang-format off */
INTERPOSE_SLEEP("sleep", unsigned int, hooked_sleep, (unsigned int length_s), (length_s))
INTERPOSE_SLEEP("usleep", int, hooked_usleep, (unsigned int length_us), (length_us))
INTERPOSE_NANOSLEEP("nanosleep", hooked_nanosleep)
INTERPOSE_CLOCK_SLEEP("clock_nanosleep", hooked_clock_nanosleep)
#if __SIZEOF_POINTER__ == 4
INTERPOSE_NANOSLEEP("__nanosleep64", hooked_glibc_nanosleep64)
INTERPOSE_NANOSLEEP("__nanosleep_time64", hooked_musl_nanosleep64)
INTERPOSE_CLOCK_SLEEP("__clock_nanosleep_time64", hooked_clock_nanosleep64)
#endif
/* clang-format on */
