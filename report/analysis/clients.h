/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/model.h"

/** A Wayland client in a stretch of time, as a recorded compositor saw it. */
struct client_view {
	const char *process; /* from the recording, so not yet printable */
	int64_t pid;
	size_t commits;
	/* Means for each commit; NAN where not seen. */
	double interval_ms;
	double answer_ms; /* from the frame callback to the commit */
	double wait_ms;   /* from the commit to the frame callback */
	double cpu_ms;
	double upload_ms; /* of the compositor's time */
	double upload_bytes;
};

/** False unless the stream is a client that drew steadily in this stretch. */
bool client_between(const struct vpd_stream *stream, int64_t start_ns,
		    int64_t end_ns, struct client_view *view);

/** Whether this surface's process is the compositor of a recorded client. */
bool surface_is_compositor(const struct surface_analysis *surface);

/** Whether `stream`, a client or a surface, is a client of this surface. */
bool surface_serves(const struct surface_analysis *surface,
		    const struct vpd_stream *stream);
