/* SPDX-License-Identifier: MIT */
/*
 * Most waits find the GPU done, and timing one takes two system calls. So a
 * wait is first sent with its flag against blocking. The kernel then does all
 * that the original asks, or answers EBUSY; only then is the original sent.
 */
#include "capture/hook/drivers/etnaviv-waits.h"

#include <errno.h>

#include "capture/clock.h"
#include "capture/etnaviv/abi.h"

static _Thread_local struct {
	void *original;
	union {
		struct etnaviv_wait wait;
		struct etnaviv_prepare prepare;
	} copy;
} attempt __attribute__((tls_model("initial-exec")));

bool
etnaviv_wait_begin(struct hook_ioctl *call)
{
	const struct etnaviv_wait *wait = call->argument;
	const struct etnaviv_prepare *prepare = call->argument;

	switch (call->request) {
	case ETNAVIV_WAIT_FENCE:
	case ETNAVIV_WAIT_BUFFER:
		if (wait->flags & ETNAVIV_WAIT_NONBLOCK)
			return false;
		attempt.copy.wait = *wait;
		attempt.copy.wait.flags |= ETNAVIV_WAIT_NONBLOCK;
		break;
	case ETNAVIV_PREPARE:
		if (prepare->operation & ETNAVIV_PREPARE_NONBLOCK)
			return false;
		attempt.copy.prepare = *prepare;
		attempt.copy.prepare.operation |= ETNAVIV_PREPARE_NONBLOCK;
		break;
	default:
		return false;
	}
	attempt.original = call->argument;
	call->argument = &attempt.copy;
	return true;
}

void
etnaviv_wait_end(struct hook_ioctl *call)
{
	int64_t start_ns;

	if (call->result == 0) {
		hook_account_wait(HOOK_WAIT_GPU, 0);
		return;
	}
	start_ns = clock_now_ns();
	call->result =
		hook_real_ioctl(call->fd, call->request, attempt.original);
	call->error = errno;
	hook_account_wait(HOOK_WAIT_GPU, clock_now_ns() - start_ns);
}
