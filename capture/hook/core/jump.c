/* SPDX-License-Identifier: MIT */
/* A signal handler may jump out of any call, which then never returns to us. */
#include "capture/hook/core/frame.h"
#include "capture/hook/loading/interpose.h"

static void
abandon_calls(void)
{
	guard_after_jump();
	emit_after_jump();
	hook_thread.in_timed_call = false;
	hook_thread.in_ioctl_module = false;
	hook_thread.in_watched_ioctl = false;
	frame_abandon_swap();
}

#define INTERPOSE_JUMP(symbol, function)                                       \
	INTERPOSE(symbol, void, function, (void *place, int value))            \
	{                                                                      \
		abandon_calls();                                               \
		next_##function()(place, value);                               \
	}

/* clang-format off */
INTERPOSE_JUMP("longjmp", hooked_longjmp)
INTERPOSE_JUMP("_longjmp", hooked_plain_longjmp)
INTERPOSE_JUMP("siglongjmp", hooked_siglongjmp)
#ifdef __GLIBC__
INTERPOSE_JUMP("__longjmp_chk", hooked_checked_longjmp)
#endif
/* clang-format on */
