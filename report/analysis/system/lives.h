/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"

/* When each surface drew, and what came after its last frame. */

struct life {
	const struct vpd_stream *stream;
	int64_t pid;
	int64_t first_ns, last_ns; /* its frames */
	/* Each of these times is VPD_NONE where there was no such thing. */
	int64_t successor_ns; /* the first frame of the surface in its place */
	int64_t closed_ns;
	int64_t exit_ns;
	int64_t hung_ns;       /* when its last swap was last seen unfinished */
	int64_t hung_since_ns; /* and when that swap was called */
	int64_t cut_ns;        /* where a crop took its next frame away */
	int64_t signal;        /* that ended its process, or 0 */
	bool is_outlived;      /* an older surface of its process drew on */
};

struct lives {
	struct life *lives; /* by process, then by first frame */
	size_t count;
	struct life **by_stream; /* in the order of the recording's streams */
};

void lives_init(struct lives *lives, const struct vpd_recording *recording,
		int64_t end_ns);
void lives_finish(struct lives *lives);

/** Whether a surface of its process with so many frames had one in this time.
 */
bool lives_sibling_drew(const struct lives *lives, const struct life *life,
			size_t least_frames, int64_t start_ns, int64_t end_ns);
