/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"

/** Decides when the flight recorder saves. */
struct flight {
	int64_t last_ns;
	int64_t stall_ns; /* 0 never saves on a stall */
	char *reason;     /* of the save that is to come, or NULL */
	int64_t due_ns;
	int64_t saved_ns;
	bool is_frozen; /* and that has been saved */
};

/** The user asks for a save at once. */
void flight_request(struct flight *flight, int64_t now_ns);

/** Takes the collector's news. Returns why to save now, to be freed, or NULL.
 */
char *flight_poll(struct flight *flight, struct collector *collector,
		  int64_t now_ns);
