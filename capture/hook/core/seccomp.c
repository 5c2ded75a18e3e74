/* SPDX-License-Identifier: MIT */
/*
 * A process's own system call filter must not end it for a call of the hook's.
 * So before one is installed, the hook gives up what that filter would bar.
 */
#include <errno.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/hook/core/attach.h"
#include "capture/hook/core/seccomp-filter.h"
#include "capture/hook/loading/interpose.h"

#define OPERATION_STRICT 0
#define OPERATION_FILTER 1
/* 32-bit ARM has a seventh, to align a pair. */
#define ARGUMENTS_MAX 7

static const struct {
	enum hook_ability ability;
	const char *what;
} losses[] = {
	{ HOOK_CAN_RECORD, "later frames of a sandboxed process" },
	{ HOOK_CAN_MAKE_RINGS,
	  "frames of a sandboxed process's new threads and children" },
	{ HOOK_CAN_READ_USAGE,
	  "faults and CPU waits of a sandboxed process, and its children's frames" },
};

/* Made beforehand, since afterwards no system call is sure to be allowed. */
struct retreat {
	unsigned int abilities_before;
	unsigned int lost;
	int64_t time_ns;
	pid_t pid;
	const char *calls[ARRAY_LENGTH(losses)];
};

static void
retreat_from(const struct sock_fprog *program, struct retreat *retreat)
{
	retreat->abilities_before = hook_abilities();
	for (size_t i = 0; i < ARRAY_LENGTH(losses); i++) {
		retreat->calls[i] =
			filter_barred_call(program, losses[i].ability);
		if (retreat->calls[i])
			retreat->lost |=
				losses[i].ability & retreat->abilities_before;
	}
	if (retreat->lost == 0)
		return;
	retreat->time_ns = clock_now_ns();
	retreat->pid = getpid();
	hook_prepare_ring();
	attach_bar_descendants(true);
	hook_set_abilities(retreat->abilities_before & ~retreat->lost);
	guard_wait_for_visitors();
}

static void
tell_losses(const struct retreat *retreat)
{
	static const char fix[] =
		"allow the calls that docs/internals/hook.md lists, or record with the sandbox off";
	char why[192];

	for (size_t i = 0; i < ARRAY_LENGTH(losses); i++) {
		if (!(retreat->lost & losses[i].ability))
			continue;
		snprintf(
			why, sizeof(why),
			"%.64s (pid %d) installed a seccomp filter that bars %s",
			program_invocation_short_name, (int)retreat->pid,
			retreat->calls[i]);
		if (losses[i].ability == HOOK_CAN_READ_USAGE) {
			hook_emit_not_measured(losses[i].what, why, fix);
			continue;
		}
		hook_emit_loss(retreat->time_ns, losses[i].what, why, fix);
		if (losses[i].ability == HOOK_CAN_RECORD) {
			hook_stop();
			return;
		}
	}
}

/* A result above 0 is a descriptor, or a rare failure that is taken as none. */
static long
settle(const struct retreat *retreat, long result)
{
	const int saved_errno = errno;

	if (retreat->lost == 0)
		return result;
	if (result >= 0) {
		tell_losses(retreat);
	} else {
		hook_set_abilities(retreat->abilities_before);
		attach_bar_descendants(retreat->abilities_before !=
				       HOOK_CAN_DO_ALL);
	}
	errno = saved_errno;
	return result;
}

/* Libraries probe the kernel with a NULL program, which installs nothing. */
static struct retreat
prepare(bool is_strict, bool is_filter, long program_address)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the call's interface */
	const struct sock_fprog *program = (const void *)program_address;
	struct retreat retreat = { 0 };

	if (is_strict || (is_filter && program && program->filter))
		HOOK_VISIT(retreat_from(is_strict ? NULL : program, &retreat));
	return retreat;
}

static struct retreat
prepare_for_prctl(long mode, long program_address)
{
	return prepare(mode == SECCOMP_MODE_STRICT, mode == SECCOMP_MODE_FILTER,
		       program_address);
}

#define INTERPOSE_PRCTL(symbol, function)                                      \
	INTERPOSE_EARLY(symbol, int, function, (int option, ...))              \
	{                                                                      \
		struct retreat retreat = { 0 };                                \
		long a[4];                                                     \
		va_list rest;                                                  \
                                                                               \
		va_start(rest, option);                                        \
		for (size_t i = 0; i < ARRAY_LENGTH(a); i++)                   \
			a[i] = va_arg(rest, long);                             \
		va_end(rest);                                                  \
		if (option == PR_SET_SECCOMP)                                  \
			retreat = prepare_for_prctl(a[0], a[1]);               \
		return (int)settle(                                            \
			&retreat,                                              \
			next_##function()(option, a[0], a[1], a[2], a[3]));    \
	}

/* clang-format off */
INTERPOSE_PRCTL("prctl", hooked_prctl)
#if __SIZEOF_POINTER__ == 4 && defined(__GLIBC__)
INTERPOSE_PRCTL("__prctl_time64", hooked_prctl_time64)
#endif
/* clang-format on */

/* No C library has a function for seccomp(), so libseccomp comes this way. */
INTERPOSE_EARLY("syscall", long, hooked_syscall, (long number, ...))
{
	struct retreat retreat = { 0 };
	long a[ARGUMENTS_MAX];
	va_list rest;

	va_start(rest, number);
	for (size_t i = 0; i < ARRAY_LENGTH(a); i++)
		a[i] = va_arg(rest, long);
	va_end(rest);
	if (number == SYS_prctl && (int)a[0] == PR_SET_SECCOMP)
		retreat = prepare_for_prctl(a[1], a[2]);
#ifdef SYS_seccomp
	if (number == SYS_seccomp)
		retreat =
			prepare((int)a[0] == OPERATION_STRICT && (int)a[1] == 0,
				(int)a[0] == OPERATION_FILTER, a[2]);
#endif
	return settle(&retreat, next_hooked_syscall()(number, a[0], a[1], a[2],
						      a[3], a[4], a[5], a[6]));
}
