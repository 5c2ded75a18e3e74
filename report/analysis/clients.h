/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/model.h"

/* Wayland clients, as a recorded compositor saw them. */

/** A client in a stretch of time. Each figure is for one commit, or NAN. */
struct client_view {
	const char *process; /* from the recording, so not yet printable */
	int64_t pid;
	int64_t start_ns;
	int64_t end_ns;
	size_t commits;
	double interval_ms;
	double answer_ms; /* from the frame callback to the commit */
	double wait_ms;   /* from the commit to its frame callback */
	double cpu_ms;    /* of its whole process */
	double upload_ms; /* of the compositor's time */
	double upload_bytes;
};

/** False unless the stream is a client that drew steadily in this stretch. */
bool client_between(const struct vpd_stream *stream, int64_t start_ns,
		    int64_t end_ns, struct client_view *view);

/** How long this surface's commits waited for their callbacks, or NAN. */
double client_callback_wait_ms(const struct surface_analysis *surface,
			       size_t first_row, size_t end_row);

/** The longest run of commits that a client's own computing made late. */
struct slow_client {
	struct client_view slow;
	struct client_view
		before; /* no commits, if it was slow from the start */
	double lost_ms;
};

/** `spare_ms` is what the compositor leaves of each period. */
bool client_was_slow(const struct vpd_stream *stream, double period_ms,
		     double spare_ms, struct slow_client *client);

/** Whether `stream`, a client or a surface, is a client of this surface. */
bool surface_serves(const struct surface_analysis *surface,
		    const struct vpd_stream *stream);
