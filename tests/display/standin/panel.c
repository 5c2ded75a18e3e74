/* SPDX-License-Identifier: MIT */
/*
 * The display. Its vblanks are the multiples of a period, so that, as with
 * hardware, a busy machine cannot make one late. Its log is the ground truth.
 */
#include <inttypes.h>
#include <stdatomic.h>

#include "tests/display/standin/internal.h"
#include "tests/display/truth-log.h"

static _Atomic int64_t last_shown_ns;
static _Atomic int64_t overslept_ns; /* since the last frame was logged */

void
panel_note_waking(int64_t due_ns)
{
	overslept_ns += MAX(clock_now_ns() - due_ns, 0);
}

void
panel_wait(void (*wait)(int64_t end_ns), int64_t end_ns)
{
	const int64_t due_ns = MAX(clock_now_ns(), end_ns);

	wait(end_ns);
	panel_note_waking(due_ns);
}

int64_t
panel_sequence(int64_t vblank_ns)
{
	return vblank_ns / settings()->period_ns;
}

int64_t
panel_vblank_after(int64_t time_ns)
{
	return (panel_sequence(time_ns) + 1) * settings()->period_ns;
}

int64_t
panel_last_shown_ns(void)
{
	return last_shown_ns;
}

static void
log_frame(const struct swapped_frame *frame, int64_t ready_ns, int64_t shown_ns)
{
	static FILE *log;

	if (!settings()->log_path)
		return;
	if (!log)
		log = open_truth_log(
			settings()->log_path,
			"frame,interval,ready_ns,vblank,shown_ns,behind_others_ns,wakeup_ns,throttled_ns,overslept_ns");
	fprintf(log,
		"%" PRId64 ",%d,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64
		",%" PRId64 ",%" PRId64 ",%" PRId64 "\n",
		frame->number, frame->interval, ready_ns,
		panel_sequence(shown_ns), shown_ns, frame->job.behind_others_ns,
		frame->job.wakeup_ns, frame->job.throttled_ns,
		atomic_exchange(&overslept_ns, 0));
}

int64_t
panel_queue(const struct swapped_frame *frame)
{
	const int64_t now_ns = clock_now_ns();
	const int64_t ready_ns = MAX(now_ns, frame->job.done_ns);
	const int64_t due_ns =
		last_shown_ns + frame->interval * settings()->period_ns;
	const int64_t shown_ns = MAX(due_ns, panel_vblank_after(ready_ns));

	last_shown_ns = shown_ns;
	log_frame(frame, ready_ns, shown_ns);
	return shown_ns;
}
