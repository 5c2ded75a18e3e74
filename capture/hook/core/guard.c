/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/guard.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "capture/clock.h"
#include "capture/hook/core/emit.h"

#define CANCEL_STATE_UNCHANGED (-1)
#define VISITOR_NAPS_MAX 1000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int visitors;

static _Thread_local struct {
	volatile bool is_inside;
	int cancel_state;
	unsigned int lock_depth;
	unsigned int deferrals;
	sigset_t mask;
} guard __attribute__((tls_model("initial-exec")));

/* Here and on the way in, a jump may come between any two lines. */
static void
end_visit(void)
{
	if (!guard.is_inside)
		return;
	if (guard.cancel_state != CANCEL_STATE_UNCHANGED)
		pthread_setcancelstate(guard.cancel_state, NULL);
	guard.is_inside = false;
	visitors--;
}

bool
hook_enter(struct hook_visit *visit)
{
	if (!hook_is_following())
		return false;
	visit->saved_errno = errno;
	visit->is_outermost = !guard.is_inside;
	if (!visit->is_outermost)
		return true;
	guard.cancel_state = CANCEL_STATE_UNCHANGED;
	visitors++;
	guard.is_inside = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &guard.cancel_state);
	/* Whoever has stopped the recording meanwhile did not wait for us. */
	if (hook_is_following())
		return true;
	end_visit();
	return false;
}

void
hook_leave(const struct hook_visit *visit)
{
	if (visit->is_outermost)
		end_visit();
	errno = visit->saved_errno;
}

void
guard_defer_signals(void)
{
	/* A fault cannot wait: the kernel would end the process. */
	static const int faults[] = { SIGSEGV, SIGBUS,  SIGILL,
				      SIGFPE,  SIGTRAP, SIGSYS };
	sigset_t deferred;

	if (guard.deferrals == 0) {
		sigfillset(&deferred);
		for (size_t i = 0; i < ARRAY_LENGTH(faults); i++)
			sigdelset(&deferred, faults[i]);
		pthread_sigmask(SIG_BLOCK, &deferred, &guard.mask);
	}
	guard.deferrals++;
}

void
guard_allow_signals(void)
{
	if (--guard.deferrals == 0)
		pthread_sigmask(SIG_SETMASK, &guard.mask, NULL);
}

void
hook_lock(void)
{
	guard_defer_signals();
	if (guard.lock_depth++ == 0)
		pthread_mutex_lock(&lock);
}

void
hook_unlock(void)
{
	if (--guard.lock_depth == 0)
		pthread_mutex_unlock(&lock);
	guard_allow_signals();
}

void
guard_wait_for_visitors(void)
{
	const struct timespec nap = timespec_from_ns(NS_PER_MS);

	for (int i = 0; i < VISITOR_NAPS_MAX && visitors > guard.is_inside; i++)
		nanosleep(&nap, NULL);
}

void
guard_after_jump(void)
{
	/* With signals deferred, it is a library's jump within its own code. */
	if (guard.deferrals == 0)
		end_visit();
}

bool
guard_after_fork(void)
{
	const bool is_free = pthread_mutex_trylock(&lock) == 0;

	visitors = guard.is_inside;
	pthread_mutex_init(&lock, NULL);
	return is_free && !guard.is_inside;
}
