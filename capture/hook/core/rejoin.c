/* SPDX-License-Identifier: MIT */
/*
 * A program outlives its recorders. Between them the hook stands by: it follows
 * what is made and destroyed, and passes all else on. It has no thread of its
 * own, so it looks for the next recorder at a swap.
 *
 *   recorder            |=========|          |======X (killed)
 *   hook        . . . . . |=======| . . . . . .|========| . . .
 */
#include "capture/hook/core/rejoin.h"

#include "capture/clock.h"
#include "capture/hook/core/attach.h"
#include "capture/hook/module.h"

#define LOOK_INTERVAL_NS (250 * NS_PER_MS)

static _Thread_local struct {
	int64_t due_ns;
	uint32_t bytes_read;
} look __attribute__((tls_model("initial-exec")));

static bool
is_due(int64_t now_ns)
{
	if (now_ns < look.due_ns || !(hook_abilities() & HOOK_CAN_MAKE_RINGS))
		return false;
	look.due_ns = now_ns + LOOK_INTERVAL_NS;
	return true;
}

static void
tell_modules(void)
{
	registry_for_each(entry, hook_modules)
		if ((*entry)->recorder_changed)
			(*entry)->recorder_changed();
}

static void
leave(void)
{
	hook_lock();
	/* Another thread may have left, and joined the next, meanwhile. */
	if (emit_end_session()) {
		attach_forget_recorder();
		tell_modules();
	}
	hook_unlock();
	look.due_ns = 0;
}

static void
join(void)
{
	const int64_t now_ns = clock_now_ns();

	if (!is_due(now_ns))
		return;
	emit_close_ring();
	hook_lock();
	if (!hook_is_recording() && attach_greet()) {
		tell_modules();
		emit_begin_session(now_ns);
	}
	hook_unlock();
}

bool
rejoin_before_swap(void)
{
	if (hook_is_recording() && !emit_ring_is_abandoned())
		return true;
	if (hook_is_recording())
		HOOK_VISIT(leave());
	HOOK_VISIT(join());
	return hook_is_recording();
}

/* While the ring is being read, this takes no system call. */
void
rejoin_after_swap(int64_t now_ns)
{
	const bool is_first = look.due_ns == 0;
	const uint32_t before = look.bytes_read;

	if (!is_due(now_ns))
		return;
	look.bytes_read = emit_bytes_read();
	if (!is_first && look.bytes_read == before && attach_recorder_is_gone())
		leave();
}
