/* SPDX-License-Identifier: MIT */
#include "report/analysis/system/tally.h"

#include "report/analysis/tuning.h"

bool
kind_is_own_doing(enum activity_kind kind)
{
	return kind_is_busy(kind) || kind == ACTIVITY_IO ||
	       kind == ACTIVITY_SLEEP || kind == ACTIVITY_PAGE_FAULT ||
	       kind == ACTIVITY_STOPPED;
}

static void
count_span(struct tally *tally, const struct span *span, int64_t start_ns,
	   int64_t end_ns, bool loop_too)
{
	const int64_t length_ns = span->end_ns - span->start_ns;
	const int64_t inside_ns =
		overlap_ns(span->start_ns, span->end_ns, start_ns, end_ns);

	tally->seen_ns += inside_ns;
	if (kind_is_busy(span->kind)) {
		const int64_t most_ns =
			MIN(overlap_ns(span->start_ns - span->slack_ns,
				       span->end_ns + span->slack_ns, start_ns,
				       end_ns),
			    length_ns);

		tally->ns[span->kind] +=
			share_ns(span->cpu_ns, most_ns, length_ns);
		tally->ns[ACTIVITY_RUNNABLE] +=
			share_ns(span->runqueue_ns, most_ns, length_ns);
		tally->error_ns += most_ns - MIN(inside_ns, most_ns);
	} else if (loop_too || span->rest == VPD_REST_HELD ||
		   span->rest == VPD_REST_NOT_KNOWN) {
		tally->ns[span->kind] += inside_ns;
		if (span->kind == ACTIVITY_LOCK &&
		    span->rest == VPD_REST_IN_SWAP)
			tally->swap_lock_ns += inside_ns;
		if (span->call && inside_ns > tally->call_ns[span->kind]) {
			tally->calls[span->kind] = span->call;
			tally->call_ns[span->kind] = inside_ns;
		}
	}
}

struct tally
tally_of(const struct history *thread, int64_t start_ns, int64_t end_ns,
	 bool loop_too)
{
	struct tally tally = { .thread = *thread,
			       .habit = history_habit(thread, end_ns) };

	for (size_t i = history_span_from(thread, start_ns);
	     i < thread->span_count; i++) {
		count_span(&tally, &thread->spans[i], start_ns, end_ns,
			   loop_too);
		if (thread->spans[i].start_ns >= end_ns)
			break;
	}
	/* Work near an edge may have been for the frame on the other side. */
	tally.error_ns = MIN(tally.error_ns,
			     tally.habit.cpu_ns + tally.habit.runqueue_ns);
	if (tally.seen_ns > 0 && !thread->has_runqueue)
		tally.error_ns += THREAD_TICK_NS;
	return tally;
}

int64_t
tally_doing_ns(const struct tally *tally)
{
	int64_t sum_ns = 0;

	for (enum activity_kind kind = ACTIVITY_COMPUTING;
	     kind < ACTIVITY_KINDS; kind++)
		sum_ns += kind_is_own_doing(kind) ? tally->ns[kind] : 0;
	return sum_ns;
}

enum activity_kind
tally_longest(const struct tally *tally)
{
	enum activity_kind longest = ACTIVITY_NOT_SEEN;
	int64_t longest_ns = 0;

	for (enum activity_kind kind = ACTIVITY_COMPUTING;
	     kind < ACTIVITY_KINDS; kind++) {
		if (tally->ns[kind] > longest_ns) {
			longest = kind;
			longest_ns = tally->ns[kind];
		}
	}
	return longest;
}
