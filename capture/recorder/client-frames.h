/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"

/*
 * A client whose own hook gives no frames gets a surface from the commits that
 * its compositor saw. Its threads and stacks are then recorded as any other's.
 */

/** A row of VPD_TABLE_CLIENT_EVENTS. */
struct client_event {
	int64_t time_ns;
	int64_t kind;
	int64_t frame;
	int64_t flags;
};

void client_frames_add(struct collector *collector, pid_t compositor,
		       struct recorded_stream *client,
		       const struct client_event *event);

/** Closes its surface. It does nothing for a stream that has none. */
void client_frames_end(struct collector *collector,
		       struct recorded_stream *client, int64_t time_ns);
