/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The stretches of time whose samples are kept. Start it zeroed. */

#define MAX_STRETCHES 64U

struct stretch {
	int64_t number;
	int64_t start_ns;
	int64_t end_ns;
	bool is_ordinary; /* whole frames, to compare late ones with */
	bool is_over_ration;
	int64_t swap_ns; /* before its frame, or 0 once that has been drawn */
};

/** A late frame is told in pieces, while it goes on. */
struct late_piece {
	int64_t start_ns;
	int64_t end_ns;
	int64_t last_swap_ns; /* of its process */
};

struct stretches {
	struct stretch list[MAX_STRETCHES]; /* the latest, oldest first */
	size_t count;
	int64_t total;
	int64_t paid_until_ns; /* late ones are rationed */
	int64_t late_until_ns;

	int64_t ordinary_count;
	int64_t ordinary_end_ns;
	bool stalled; /* since then */
	bool is_slow;
	/* The frames that are being looked at. */
	int64_t from_ns;
	uint64_t from_frame;
};

void stretches_add_late(struct stretches *stretches,
			const struct late_piece *piece);

/** Now and then, adds the frames that have just been drawn. */
void stretches_follow_frames(struct stretches *stretches, uint64_t frames,
			     int64_t last_frame_ns);

/** The first that overlaps these times, or NULL. */
const struct stretch *stretches_find(const struct stretches *stretches,
				     int64_t start_ns, int64_t end_ns);

int64_t stretches_last_end_ns(const struct stretches *stretches);
