/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/system/system.h"

/* Wayland clients, as a recorded compositor saw them. */

/** False unless the stream is a client that drew steadily in this stretch. */
bool client_between(const struct vpd_stream *stream, int64_t start_ns,
		    int64_t end_ns, struct client_view *view);

/** The longest run of commits that a client's own computing made late. */
struct slow_client {
	struct client_view slow;
	struct client_view before; /* no commits, if it was slow all along */
	double lost_ms;
};

/** `spare_ms` is what the compositor leaves of each period. */
bool client_was_slow(const struct vpd_stream *stream, double period_ms,
		     double spare_ms, struct slow_client *client);

/** Whether `stream`, a client or a surface, is a client of this surface. */
bool life_serves(const struct life *life, const struct vpd_stream *stream);

/** When the surface's clients committed, in order. The caller frees them. */
size_t clients_commits(const struct system *system, const struct life *life,
		       int64_t **commits_ns);
