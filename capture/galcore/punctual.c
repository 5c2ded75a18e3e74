/* SPDX-License-Identifier: MIT */
#include "capture/galcore/punctual.h"

#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "vpd/util.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

/* The kernel's struct sched_attr, which few C libraries declare. */
struct scheduling {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
};

/* From Linux 6.12, anyone may ask for a short slice, and is then run first. */
static void
ask_for_short_slice(void)
{
#ifdef SYS_sched_setattr
	const struct scheduling wanted = {
		.size = sizeof(wanted),
		.policy = SCHED_OTHER,
		.nice = getpriority(PRIO_PROCESS, 0),
		.runtime_ns = SHORTEST_SLICE_NS,
	};

	syscall(SYS_sched_setattr, 0, &wanted, 0);
#endif
}

void
become_punctual(void)
{
	const struct sched_param lowest = { .sched_priority = 1 };

	/* A real-time priority that the user gave us stays. */
	if (syscall(SYS_sched_getscheduler, 0) == SCHED_OTHER &&
	    pthread_setschedparam(pthread_self(),
				  SCHED_FIFO | SCHED_RESET_ON_FORK,
				  &lowest) != 0)
		ask_for_short_slice();
}
