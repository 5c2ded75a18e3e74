/* SPDX-License-Identifier: MIT */
/* What a reader wants to know of a finding, beyond its cause. */
#include <math.h>
#include <string.h>

#include "report/analysis/blame/segments.h"

void
blame_look_at_compositor(const struct blame *blame, struct finding *finding)
{
	const struct frames *frames = &blame->display.frames;
	const double count =
		finding->is_steady
			? (double)(finding->end_row - finding->first_row)
			: 1;
	struct activity_holders holders;

	activity_of_compositor(frames->system->activity, frames->stream,
			       finding->start_ns, finding->end_ns, &holders);
	for (size_t i = 0; i < holders.count; i++) {
		const struct activity_segment *by = &holders.segments[i];
		struct segment *segment = &finding->in_compositor;

		if (by->kind == ACTIVITY_EVENT_LOOP ||
		    by->kind == ACTIVITY_NOT_SEEN ||
		    by->kind == ACTIVITY_DISPLAY || by->kind == ACTIVITY_GPU ||
		    ms_from_ns(by->ns) / count <
			    COMPARABLE_SHARE * finding->path[0].ms)
			continue;
		*segment = (struct segment){
			.step = step_of_activity(&blame->display, by->kind),
			.role = ROLE_OTHER_PROCESS,
			.owner = owner_named(by->pid, by->process, by->tid,
					     by->thread),
			.ms = ms_from_ns(by->ns) / count,
			.rival = rival_of_activity(&by->rival),
		};
		name_copy(segment->call, sizeof(segment->call), by->call);
		return;
	}
}

static struct owner
compositor_owner(const struct frames *frames)
{
	if (strcmp(vpd_stream_get(frames->stream, VPD_KEY_PROCESS, ""),
		   "weston") == 0)
		return owner_named(frames->pid, "weston", VPD_NONE, NULL);
	return owner_named(
		stream_pid(frames->stream, VPD_KEY_COMPOSITOR_PID),
		vpd_stream_get(frames->stream, VPD_KEY_COMPOSITOR, NULL),
		VPD_NONE, NULL);
}

static void
name_owners(const struct frames *frames, struct finding *finding)
{
	const char *process =
		vpd_stream_get(frames->stream, VPD_KEY_PROCESS, NULL);

	for (size_t i = 0; i < finding->segment_count; i++) {
		struct segment *segment = &finding->path[i];
		const int64_t tid = vpd_column_get(frames->tid, segment->row);

		if (segment->role == ROLE_RENDER_THREAD)
			segment->owner = owner_named(
				frames->pid, process, tid,
				activity_render_thread(
					frames->system->activity,
					frames->stream,
					frame_end_ns(frames, segment->row)));
		else if (segment->step == STEP_COMPOSITOR)
			segment->owner = compositor_owner(frames);
		else if (segment->step == STEP_GPU &&
			 !finding->gpu_owner_unknown)
			segment->owner = owner_named(frames->pid, process,
						     VPD_NONE, NULL);
	}
}

static void
find_cpu_place(const struct frames *frames, struct finding *finding,
	       size_t first_row, size_t end_row)
{
	const double half_ns =
		frames_column_mean(frames, VPD_CPU, first_row, end_row) / 2;
	const double before_ns =
		frames->has_gl_calls
			? frames_column_mean(frames, VPD_CPU_BEFORE_GL,
					     first_row, end_row)
			: NAN;

	if (before_ns > half_ns)
		finding->cpu_place = CPU_BEFORE_GL;
	else if (frames_column_mean(frames, VPD_CPU_IN_SWAP, first_row,
				    end_row) > half_ns)
		finding->cpu_place = CPU_IN_SWAP;
	else if (!isnan(before_ns))
		finding->cpu_place = CPU_DRAWING;
}

static void
describe_first(const struct frames *frames, struct finding *finding)
{
	struct segment *first = finding->path;
	const size_t first_row =
		finding->is_steady ? finding->first_row : first->row;
	const size_t end_row =
		finding->is_steady ? finding->end_row : first->row + 1;
	const size_t middle = first_row + (end_row - first_row) / 2;

	if (first->role != ROLE_RENDER_THREAD || finding->has_no_frame)
		return;
	if (first->step == STEP_CPU)
		find_cpu_place(frames, finding, first_row, end_row);
	if (first->step == STEP_UPLOAD)
		finding->upload_bytes = frames_column_mean(
			frames, VPD_UPLOAD_BYTES, first_row, end_row);
	if (first->step == STEP_COMPILE && !finding->is_steady)
		finding->program = length_ns(
			vpd_table_column(frames->table, VPD_PROGRAM), middle);
	if (first->step == STEP_COMPILE || first->step == STEP_UPLOAD ||
	    first->step == STEP_SYNC) {
		name_copy(
			first->call, sizeof(first->call),
			vpd_recording_text(
				frames->system->recording,
				vpd_column_get(frames->slowest_call, middle)));
		finding->call_ms =
			fmin(length_ms(frames->slowest_call_time, middle),
			     first->ms);
	}
}

static struct owner
find_at_fault(const struct display *display, const struct finding *finding)
{
	const struct frames *frames = &display->frames;
	const struct segment *first = finding->path;

	if (finding->cause == CAUSE_NONE || finding->cause == CAUSE_UNKNOWN)
		return OWNER_NONE;
	if (!finding->segment_count || first->step == STEP_GPU_WAKEUP)
		return owner_named(
			frames->pid,
			vpd_stream_get(frames->stream, VPD_KEY_PROCESS, NULL),
			VPD_NONE, NULL);
	if (first->step != STEP_PREEMPTED ||
	    first->rival.kind == RIVAL_OWN_THREAD)
		return first->owner;
	return first->rival.kind == RIVAL_PROCESS ||
			       first->rival.kind == RIVAL_RECORDER
		       ? owner_named(first->rival.id, first->rival.name,
				     VPD_NONE, NULL)
		       : OWNER_NONE;
}

void
blame_add_details(const struct blame *blame, struct finding *finding)
{
	const struct frames *frames = &blame->display.frames;

	name_owners(frames, finding);
	if (finding->blamed_count)
		describe_first(frames, finding);
	for (size_t i = 0; i < finding->blamed_count; i++) {
		struct segment *segment = &finding->path[i];
		const bool is_whole =
			finding->is_steady || finding->has_no_frame;
		const double count = finding->is_steady
					     ? (double)(finding->end_row -
							finding->first_row)
					     : 1;
		struct activity_rival rival;

		if (segment->step != STEP_PREEMPTED ||
		    segment->role != ROLE_RENDER_THREAD)
			continue;
		rival = activity_rival(
			frames->system->activity, frames->stream,
			is_whole ? finding->start_ns
				 : frame_start_ns(frames, segment->row),
			is_whole ? finding->end_ns
				 : frame_end_ns(frames, segment->row),
			ns_from_ms(segment->ms * count));
		segment->rival = rival_of_activity(&rival);
	}
	finding->at_fault = find_at_fault(&blame->display, finding);
}

void
stall_finding(const struct surface_analysis *surface, const struct stall *stall,
	      struct finding *finding)
{
	blame_stall(surface->blame, stall, finding);
	blame_add_details(surface->blame, finding);
}

void
phase_finding(const struct surface_analysis *surface, const struct phase *phase,
	      struct finding *finding)
{
	blame_phase(surface->blame, phase, finding);
	blame_add_details(surface->blame, finding);
}

void
verdict_finding(const struct verdict *verdict, struct finding *finding)
{
	if (verdict->kind == VERDICT_STALLS) {
		stall_finding(verdict->surface, verdict->stall, finding);
	} else if (verdict->kind == VERDICT_SLOW_PHASE) {
		phase_finding(verdict->surface, verdict->phase, finding);
	} else {
		path_begin(NULL, finding);
		finding->cause = verdict->cause;
	}
}

void
frame_finding(const struct surface_analysis *surface, size_t row,
	      struct finding *finding)
{
	const struct blame *blame = surface->blame;
	const struct frame_facts facts = surface_frame(surface, row);
	size_t first_row = row;

	if (facts.stall) {
		stall_finding(surface, facts.stall, finding);
		return;
	}
	if (surface->flags[row] & FRAME_SLOW) {
		phase_finding(surface, facts.phase, finding);
		return;
	}
	while (first_row > 0 && row - first_row < PATH_FRAMES &&
	       vpd_column_get(&blame->display.misses.in_stall, first_row - 1) ==
		       VPD_NONE)
		first_row--;
	if (blame->display.refresh.on_grid &&
	    frame_shown_ns(&blame->display, row) != VPD_NONE)
		path_of_frame(blame, first_row, row, 0, finding);
	else
		path_of_long_frame(blame, row, finding);
	blame_add_details(blame, finding);
}
