/* SPDX-License-Identifier: MIT */
#include "capture/hook/display/waits.h"

#include <poll.h>
#include <sys/select.h>
#include <sys/types.h>

#include "capture/clock.h"
#include "capture/hook/core/thread.h"
#include "capture/hook/display/kms.h"
#include "capture/hook/display/wayland.h"
#include "capture/hook/loading/interpose.h"

/* So many polls in a row that find nothing, so quickly, are a spin. */
#define SPIN_POLLS 32U
#define SPIN_POLL_NS (20 * NS_PER_US)

static _Thread_local struct {
	uint32_t empty_polls;
	int64_t polled_ns;       /* at the last multiple of SPIN_POLLS */
	int64_t asleep_since_ns; /* 0 once that sleep is in slept_ns */
	int64_t slept_ns;
	int64_t woke_ns;
} waiting __attribute__((tls_model("initial-exec")));

/** The descriptors that a call sleeps on. With neither member, any. */
struct watched {
	const struct pollfd *list;
	const fd_set *set;
	size_t count;
};

enum wait_kind {
	WAIT_OTHER,
	WAIT_KMS,
	WAIT_WAYLAND,
};

static bool
watches(const struct watched *watched, int fd)
{
	if (fd < 0)
		return false;
	if (watched->set)
		return (size_t)fd < MIN(watched->count, FD_SETSIZE) &&
		       FD_ISSET(fd, watched->set);
	if (!watched->list)
		return watched->count != 0;
	for (size_t i = 0; i < watched->count; i++)
		if (watched->list[i].fd == fd)
			return watched->list[i].events & POLLIN;
	return false;
}

static bool
renders_outside_swap(void)
{
	return hook_current_surface() && !hook_in_swap() && hook_is_recording();
}

static enum wait_kind
begin_sleep(const struct watched *watched)
{
	struct hook_visit visit;
	enum wait_kind kind = WAIT_OTHER;

	if (!renders_outside_swap() || !hook_enter(&visit))
		return WAIT_OTHER;
	if (watches(watched, kms_awaited_fd()))
		kind = WAIT_KMS;
	else if (watches(watched, wayland_awaited_fd()))
		kind = WAIT_WAYLAND;
	if (kind != WAIT_OTHER && waiting.asleep_since_ns == 0)
		waiting.asleep_since_ns = clock_now_ns();
	hook_leave(&visit);
	return kind;
}

static bool
is_readable(const struct watched *watched, int fd)
{
	if (watched->set)
		return watches(watched, fd);
	for (size_t i = 0; watched->list && i < watched->count; i++)
		if (watched->list[i].fd == fd)
			return watched->list[i].revents & POLLIN;
	return false;
}

static void
time_spin(const struct watched *watched)
{
	const int64_t before_ns = waiting.polled_ns;
	int64_t length_ns;

	waiting.polled_ns = clock_now_ns();
	length_ns = waiting.polled_ns - before_ns;
	if (waiting.empty_polls == SPIN_POLLS ||
	    length_ns > SPIN_POLLS * SPIN_POLL_NS)
		return;
	hook_thread.totals[TOTAL_SPIN] += length_ns;
	if (watches(watched, kms_awaited_fd()) ||
	    watches(watched, wayland_awaited_fd()))
		hook_thread.totals[TOTAL_DISPLAY_SPIN] += length_ns;
}

static int
end_sleep(enum wait_kind kind, const struct watched *watched, int result)
{
	if (result != 0)
		waiting.empty_polls = 0;
	else if (++waiting.empty_polls % SPIN_POLLS == 0 &&
		 kind == WAIT_OTHER && renders_outside_swap())
		HOOK_VISIT(time_spin(watched));
	/* A DRM event brings its own time, which saves a clock read. */
	if (kind == WAIT_OTHER || (kind == WAIT_KMS && result > 0 &&
				   is_readable(watched, kms_awaited_fd())))
		return result;
	waiting.woke_ns = clock_now_ns();
	if (waiting.asleep_since_ns != 0)
		waiting.slept_ns += waiting.woke_ns - waiting.asleep_since_ns;
	waiting.asleep_since_ns = 0;
	return result;
}

static void
forget_wait(struct hook_surface *surface, int64_t now_ns)
{
	(void)surface;
	(void)now_ns;
	waiting.empty_polls = 0;
	waiting.asleep_since_ns = 0;
	waiting.slept_ns = 0;
	waiting.woke_ns = 0;
}

int64_t
display_wait_finish(int64_t event_ns)
{
	int64_t end_ns = waiting.woke_ns;

	if (waiting.asleep_since_ns != 0 &&
	    event_ns > waiting.asleep_since_ns) {
		waiting.slept_ns += event_ns - waiting.asleep_since_ns;
		end_ns = event_ns;
	}
	if (waiting.slept_ns > 0)
		hook_account_wait(HOOK_WAIT_DISPLAY, waiting.slept_ns);
	forget_wait(NULL, 0);
	return end_ns;
}

/* A thread that swaps without the event was not waiting for it. */
static const struct hook_module waits_module = { .after_swap = forget_wait };
HOOK_MODULE(waits_module);

#define INTERPOSE_WAIT(symbol, function, parameters, arguments, may_sleep,     \
		       ...)                                                    \
	INTERPOSE(symbol, int, function, parameters)                           \
	{                                                                      \
		const struct watched watched = { __VA_ARGS__ };                \
		const enum wait_kind kind =                                    \
			(may_sleep) ? begin_sleep(&watched) : WAIT_OTHER;      \
                                                                               \
		return end_sleep(kind, &watched, next_##function() arguments); \
	}

#define INTERPOSE_PPOLL(symbol, function)                                      \
	INTERPOSE_WAIT(symbol, function,                                       \
		       (struct pollfd * fds, nfds_t count, const void *limit,  \
			const void *signals),                                  \
		       (fds, count, limit, signals), fds, fds, NULL, count)

#define INTERPOSE_SELECT(symbol, function)                                     \
	INTERPOSE_WAIT(symbol, function,                                       \
		       (int count, fd_set *in, fd_set *out, fd_set *other,     \
			void *limit),                                          \
		       (count, in, out, other, limit), in, NULL, in,           \
		       (size_t)count)

#define INTERPOSE_PSELECT(symbol, function)                                    \
	INTERPOSE_WAIT(symbol, function,                                       \
		       (int count, fd_set *in, fd_set *out, fd_set *other,     \
			const void *limit, const void *signals),               \
		       (count, in, out, other, limit, signals), in, NULL, in,  \
		       (size_t)count)

/* clang-format off */
INTERPOSE_WAIT("poll", hooked_poll, (struct pollfd *fds, nfds_t count, int limit_ms),
	       (fds, count, limit_ms), fds && limit_ms != 0, fds, NULL, count)
INTERPOSE_WAIT("epoll_wait", hooked_epoll_wait, (int fd, void *events, int count, int limit_ms),
	       (fd, events, count, limit_ms), limit_ms != 0, NULL, NULL, 1)
INTERPOSE_WAIT("epoll_pwait", hooked_epoll_pwait,
	       (int fd, void *events, int count, int limit_ms, const void *signals),
	       (fd, events, count, limit_ms, signals), limit_ms != 0, NULL, NULL, 1)
INTERPOSE_PPOLL("ppoll", hooked_ppoll)
INTERPOSE_SELECT("select", hooked_select)
INTERPOSE_PSELECT("pselect", hooked_pselect)
#ifdef __GLIBC__
INTERPOSE_WAIT("__poll_chk", hooked_checked_poll,
	       (struct pollfd *fds, nfds_t count, int limit_ms, size_t size),
	       (fds, count, limit_ms, size), fds && limit_ms != 0, fds, NULL, count)
#endif
#if __SIZEOF_POINTER__ == 4 && defined(__GLIBC__)
INTERPOSE_PPOLL("__ppoll64", hooked_ppoll64)
INTERPOSE_SELECT("__select64", hooked_select64)
INTERPOSE_PSELECT("__pselect64", hooked_pselect64)
#elif __SIZEOF_POINTER__ == 4
INTERPOSE_PPOLL("__ppoll_time64", hooked_ppoll64)
INTERPOSE_SELECT("__select_time64", hooked_select64)
INTERPOSE_PSELECT("__pselect_time64", hooked_pselect64)
#endif
/* clang-format on */

INTERPOSE("read", ssize_t, hooked_read, (int fd, void *buffer, size_t size))
{
	ssize_t length;

	if (fd < 0 || fd != kms_awaited_fd())
		return next_hooked_read()(fd, buffer, size);
	if (renders_outside_swap() && waiting.asleep_since_ns == 0 &&
	    waiting.woke_ns == 0)
		waiting.asleep_since_ns = clock_now_ns();
	length = next_hooked_read()(fd, buffer, size);
	if (length > 0)
		HOOK_VISIT(kms_note_events(buffer, (size_t)length));
	waiting.asleep_since_ns = 0;
	return length;
}
