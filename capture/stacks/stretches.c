/* SPDX-License-Identifier: MIT */
#include "capture/stacks/stretches.h"

#include <string.h>

#include "vpd/util.h"

/* After a burst of 40 stalls, four a second keep their stacks, as do long ones.
 */
#define LONG_NS (150 * NS_PER_MS)
#define LATE_COST_NS (250 * NS_PER_MS)
#define LATE_CREDIT_NS (40 * LATE_COST_NS)

/* A frame that has just turned out late, and the two before it. */
#define FIRST_PIECE_NS (70 * NS_PER_MS)

#define SHORTEST_ORDINARY_NS (30 * NS_PER_MS)
#define LONGEST_ORDINARY_NS (300 * NS_PER_MS)
/* The frames just after a stall are catching up. */
#define SETTLING_NS (30 * NS_PER_MS)
#define SLOW_FRAME_NS (20 * NS_PER_MS)

/*
 * Ordinary frames are worth their bytes where there is something to explain.
 * They follow the first stalls closely, and later ones ever more seldom.
 */
#define FIRST_INTERVAL_NS (2 * NS_PER_S)
#define CLEAN_INTERVAL_NS (60 * NS_PER_S)
#define SLOW_INTERVAL_NS (700 * NS_PER_MS)
#define STALLED_INTERVAL_NS (50 * NS_PER_MS)

static void
add(struct stretches *stretches, struct stretch stretch)
{
	if (stretches->count == MAX_STRETCHES)
		memmove(stretches->list, stretches->list + 1,
			--stretches->count * sizeof(*stretches->list));
	stretch.number = ++stretches->total;
	stretches->list[stretches->count++] = stretch;
}

void
stretches_add_late(struct stretches *stretches, const struct late_piece *piece)
{
	const bool is_over_ration =
		stretches->paid_until_ns > piece->end_ns + LATE_CREDIT_NS;

	stretches->stalled = true;
	stretches->late_until_ns = MAX(stretches->late_until_ns, piece->end_ns);
	for (size_t i = stretches->count; i-- > 0;) {
		struct stretch *known = &stretches->list[i];

		if (known->swap_ns == 0 || known->end_ns != piece->start_ns)
			continue;
		known->end_ns = piece->end_ns;
		known->is_over_ration &=
			known->end_ns - known->start_ns < LONG_NS;
		if (known->swap_ns != piece->last_swap_ns)
			known->swap_ns = 0;
		return;
	}
	if (!is_over_ration)
		stretches->paid_until_ns =
			MAX(stretches->paid_until_ns, piece->end_ns) +
			LATE_COST_NS;
	add(stretches,
	    (struct stretch){ .start_ns = MAX(piece->start_ns,
					      piece->end_ns - FIRST_PIECE_NS),
			      .end_ns = piece->end_ns,
			      .is_over_ration = is_over_ration,
			      .swap_ns = piece->last_swap_ns });
}

static int64_t
ordinary_interval_ns(const struct stretches *stretches)
{
	const int64_t count = MIN(stretches->ordinary_count, 1000);
	int64_t interval_ns =
		count == 0 ? FIRST_INTERVAL_NS : CLEAN_INTERVAL_NS;

	if (stretches->stalled)
		interval_ns =
			MIN(interval_ns, count * count * STALLED_INTERVAL_NS);
	return stretches->is_slow ? MIN(interval_ns, SLOW_INTERVAL_NS)
				  : interval_ns;
}

void
stretches_follow_frames(struct stretches *stretches, uint64_t frames,
			int64_t last_frame_ns)
{
	const int64_t start_ns = stretches->from_ns;
	const int64_t length_ns = last_frame_ns - start_ns;
	const int64_t count = (int64_t)(frames - stretches->from_frame);
	const bool was_slow = stretches->is_slow;

	if (count == 0 || length_ns < SHORTEST_ORDINARY_NS)
		return;
	stretches->from_ns = last_frame_ns;
	stretches->from_frame = frames;
	if (start_ns == 0)
		stretches->ordinary_end_ns = last_frame_ns;
	stretches->is_slow = length_ns > count * SLOW_FRAME_NS;
	/* One slow look is a stall, which the caller may not yet have named. */
	if (length_ns > LONGEST_ORDINARY_NS || stretches->is_slow != was_slow ||
	    start_ns < stretches->late_until_ns + SETTLING_NS ||
	    start_ns - stretches->ordinary_end_ns <
		    ordinary_interval_ns(stretches))
		return;
	add(stretches, (struct stretch){ .start_ns = start_ns,
					 .end_ns = last_frame_ns,
					 .is_ordinary = true });
	stretches->ordinary_count += !stretches->is_slow;
	stretches->ordinary_end_ns = last_frame_ns;
	stretches->stalled = false;
}

const struct stretch *
stretches_find(const struct stretches *stretches, int64_t start_ns,
	       int64_t end_ns)
{
	for (size_t i = 0; i < stretches->count; i++) {
		const struct stretch *stretch = &stretches->list[i];

		if (!stretch->is_over_ration && start_ns < stretch->end_ns &&
		    end_ns > stretch->start_ns)
			return stretch;
	}
	return NULL;
}

int64_t
stretches_last_end_ns(const struct stretches *stretches)
{
	return MAX(stretches->late_until_ns, stretches->ordinary_end_ns);
}
