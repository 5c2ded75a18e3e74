/* SPDX-License-Identifier: MIT */
#include "report/host/trace-code.h"

#include <stdlib.h>

#include "report/marks.h"
#include "report/prose/code.h"
#include "vpd/alloc.h"

#define MAX_TRACKS 256U

struct thread_track {
	int64_t tid;
	char *name;
	struct track track;
};

static void
put_sample(struct track *track, const struct call_stack *stack, bool is_asleep,
	   int64_t start_ns, int64_t end_ns)
{
	struct words place = { 0 };

	say_place(&place, stack->frames[0]);
	start_ns = track_slice(track, is_asleep ? "asleep" : "computing",
			       start_ns, end_ns);
	trace_text(track->trace, "innermost", place.text);
	for (size_t at = stack->count; at-- > 0;) {
		struct words name = { 0 };

		say_function(&name, stack->frames[at]);
		track_inner_slice(track, name.text, start_ns, end_ns);
	}
}

static void
put_samples(struct trace *trace, const struct analysis *analysis)
{
	const struct vpd_table *table =
		vpd_stream_table(vpd_recording_system(analysis->recording),
				 VPD_TABLE_STACK_SAMPLES);
	struct thread_track threads[MAX_TRACKS];
	size_t count = 0;
	int64_t group = 0;

	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const int64_t tid = vpd_table_get(table, VPD_TID, row);
		const int64_t end_ns = vpd_table_get(table, VPD_TIME, row);
		const int64_t elapsed_ns =
			vpd_table_get(table, VPD_ELAPSED, row);
		const struct call_stack *stack =
			culprits_stack(analysis->culprits,
				       vpd_table_get(table, VPD_STACK, row));
		size_t at = 0;

		while (at < count && threads[at].tid != tid)
			at++;
		if (!stack || end_ns < trace->start_ns || elapsed_ns <= 0 ||
		    at == MAX_TRACKS)
			continue;
		if (count == 0)
			group = trace_group(trace, VPD_NONE, "Stack samples");
		if (at == count) {
			char *name = xasprintf("thread %" PRId64, tid);

			threads[count++] = (struct thread_track){
				tid, name, trace_track(trace, group, name)
			};
		}
		put_sample(&threads[at].track, stack,
			   vpd_table_get(table, VPD_KIND, row) ==
				   VPD_STACK_ASLEEP,
			   MAX(end_ns - elapsed_ns, trace->start_ns), end_ns);
	}
	while (count > 0)
		free(threads[--count].name);
}

static void
put_marks(struct trace *trace, const struct analysis *analysis)
{
	const struct marks *marks = analysis->marks;
	struct track track = trace_track(
		trace, trace_group(trace, VPD_NONE, "Marks"), "marks");

	for (size_t i = 0; i < marks->count; i++) {
		const char *name = marks->names[marks->list[i].name];
		const int64_t start_ns =
			MAX(marks->list[i].time_ns, trace->start_ns);
		const int64_t end_ns = i + 1 < marks->count
					       ? marks->list[i + 1].time_ns
					       : analysis->end_ns;

		if (name && start_ns < end_ns)
			track_slice(&track, name, start_ns, end_ns);
	}
}

void
trace_code(struct trace *trace, const struct analysis *analysis)
{
	put_samples(trace, analysis);
	if (analysis->marks)
		put_marks(trace, analysis);
}
