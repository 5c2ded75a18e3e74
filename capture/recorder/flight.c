/* SPDX-License-Identifier: MIT */
#include "capture/recorder/flight.h"

#include <stdlib.h>

#include "vpd/alloc.h"

/* Display times and the frames after a stall are part of its evidence. */
#define AFTERMATH_NS NS_PER_S
/* A freeze this long is saved at once, since a watchdog may be about to bite.
 */
#define FROZEN_NS (2 * NS_PER_S)

/* Takes over `reason`. The earliest save stands for all that wait. */
static void
schedule(struct flight *flight, char *reason, int64_t due_ns)
{
	if (flight->reason && flight->due_ns <= due_ns) {
		free(reason);
		return;
	}
	free(flight->reason);
	flight->reason = reason;
	flight->due_ns = due_ns;
}

/* A burst of stalls shares files, and each is saved before it is forgotten. */
static int64_t
unhurried_ns(const struct flight *flight, int64_t now_ns)
{
	const int64_t half_ns = flight->last_ns / 2;
	const int64_t due_ns = now_ns + MIN(AFTERMATH_NS, half_ns);

	return flight->saved_ns ? MAX(due_ns, flight->saved_ns + half_ns)
				: due_ns;
}

void
flight_request(struct flight *flight, int64_t now_ns)
{
	schedule(flight, xstrdup("it got SIGUSR1"), now_ns);
}

char *
flight_poll(struct flight *flight, struct collector *collector, int64_t now_ns)
{
	const int64_t frozen_from_ns = MAX(flight->stall_ns, FROZEN_NS);
	char *reason;

	if (collector->swap_hung)
		schedule(flight, xstrdup("a swap did not return"), now_ns);
	if (flight->stall_ns > 0 && collector->frozen_ns >= frozen_from_ns &&
	    !flight->is_frozen)
		schedule(flight,
			 xasprintf("the application had been frozen for %.1f s",
				   s_from_ns(collector->frozen_ns)),
			 now_ns);
	flight->is_frozen = collector->frozen_ns >= frozen_from_ns;
	if (flight->stall_ns > 0 &&
	    collector->longest_stall_ns > flight->stall_ns)
		schedule(flight,
			 xasprintf("a frame took %.1f ms",
				   ms_from_ns(collector->longest_stall_ns)),
			 unhurried_ns(flight, now_ns));
	if (collector->drawer_ended)
		schedule(flight, xstrdup("a recorded program ended"),
			 unhurried_ns(flight, now_ns));
	collector->swap_hung = false;
	collector->drawer_ended = false;
	collector->longest_stall_ns = 0;

	if (!flight->reason || now_ns < flight->due_ns)
		return NULL;
	reason = flight->reason;
	flight->reason = NULL;
	flight->saved_ns = now_ns;
	return reason;
}
