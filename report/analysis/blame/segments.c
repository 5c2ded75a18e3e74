/* SPDX-License-Identifier: MIT */
#include "report/analysis/blame/segments.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

struct path
path_begin(const struct display *display, struct finding *finding)
{
	memset(finding, 0, offsetof(struct finding, path));
	finding->gpu_ms = finding->excess_ms = finding->deadline_ms = NAN;
	finding->at_fault = OWNER_NONE;
	return (struct path){ .display = display, .finding = finding };
}

static struct segment *
find_segment(const struct path *path, enum step step, enum role role,
	     int64_t tid)
{
	for (size_t i = 0; i < path->finding->segment_count; i++) {
		struct segment *segment = &path->finding->path[i];

		if (segment->step == step && segment->role == role &&
		    (role == ROLE_RENDER_THREAD || role == ROLE_NO_THREAD ||
		     role == ROLE_SOFTWARE_RENDERER ||
		     segment->owner.tid == tid))
			return segment;
	}
	return NULL;
}

/* A full path gives up the place of its shortest segment. */
static struct segment *
new_segment(struct path *path, enum step step, enum role role, size_t row)
{
	struct finding *finding = path->finding;
	size_t at = finding->segment_count;

	if (at < PATH_SEGMENTS) {
		finding->segment_count++;
	} else {
		at = 0;
		for (size_t i = 1; i < PATH_SEGMENTS; i++)
			at = finding->path[i].ms < finding->path[at].ms ? i
									: at;
	}
	finding->path[at] = (struct segment){
		.step = step, .role = role, .owner = OWNER_NONE, .row = row
	};
	path->peaks_ms[at] = -INFINITY;
	return &finding->path[at];
}

/* Returns whether this frame now holds most of the segment. */
static bool
lengthen(struct path *path, struct segment *segment, size_t row, double ms,
	 double usual_ms)
{
	double *peak_ms = &path->peaks_ms[segment - path->finding->path];

	segment->ms += ms;
	segment->usual_ms += usual_ms;
	if (ms - usual_ms <= *peak_ms)
		return false;
	*peak_ms = ms - usual_ms;
	segment->row = row;
	return true;
}

struct segment *
path_add(struct path *path, size_t row, enum step step, double ms,
	 double usual_ms)
{
	const enum role role = step_is_on_gpu(step) || step_is_unexplained(step)
				       ? ROLE_NO_THREAD
				       : ROLE_RENDER_THREAD;
	struct segment *segment;

	if (ms <= 0 && usual_ms <= 0)
		return NULL;
	segment = find_segment(path, step, role, VPD_NONE);
	if (!segment)
		segment = new_segment(path, step, role, row);
	lengthen(path, segment, row, ms, usual_ms);
	return segment;
}

void
path_add_held(struct path *path, size_t row, const struct held *held,
	      double weight)
{
	static const enum role roles[] = {
		[ACTIVITY_RENDER_THREAD] = ROLE_RENDER_THREAD,
		[ACTIVITY_MAIN_THREAD] = ROLE_MAIN_THREAD,
		[ACTIVITY_WORKER] = ROLE_WORKER,
		[ACTIVITY_SOFTWARE_RENDERER] = ROLE_SOFTWARE_RENDERER,
		[ACTIVITY_OTHER_PROCESS] = ROLE_OTHER_PROCESS,
		[ACTIVITY_COMPOSITOR] = ROLE_OTHER_PROCESS,
	};
	const struct activity_segment *by = &held->by;
	const enum role role = step_is_unexplained(held->step)
				       ? ROLE_NO_THREAD
				       : roles[by->role];
	const double ms = weight * ms_from_ns(by->ns);
	struct segment *segment = find_segment(path, held->step, role, by->tid);

	if (ms <= 0)
		return;
	if (!segment) {
		segment = new_segment(path, held->step, role, row);
		if (role != ROLE_NO_THREAD)
			segment->owner = owner_named(by->pid, by->process,
						     by->tid, by->thread);
	}
	segment->error_ms += weight * ms_from_ns(by->error_ns);
	if (!lengthen(path, segment, row, ms,
		      path->finding->is_steady
			      ? 0
			      : fmin(ms_from_ns(by->usual_ns), ms)))
		return;
	name_copy(segment->call, sizeof(segment->call), by->call);
	segment->rival = rival_of_activity(&by->rival);
}

struct rival
rival_of_activity(const struct activity_rival *found)
{
	static const enum rival_kind kinds[] = {
		[ACTIVITY_RIVAL_NOT_KNOWN] = RIVAL_NOT_KNOWN,
		[ACTIVITY_RIVAL_PROCESS] = RIVAL_PROCESS,
		[ACTIVITY_RIVAL_OWN_THREAD] = RIVAL_OWN_THREAD,
		[ACTIVITY_RIVAL_RECORDER] = RIVAL_RECORDER,
		[ACTIVITY_RIVAL_QUOTA] = RIVAL_QUOTA,
	};
	struct rival rival = { .kind = kinds[found->kind],
			       .id = found->id,
			       .waiter_nice = found->waiter_nice };

	name_copy(rival.name, sizeof(rival.name), found->name);
	return rival;
}

static void
note_gpu(struct segment *segment, double error_ms,
	 const struct gpu_process *rival)
{
	if (!segment)
		return;
	/* Work that no process claims may be an error of the readings. */
	if (segment->step == STEP_GPU_OTHERS && rival)
		segment->owner =
			owner_named(rival->pid, rival->name, VPD_NONE, NULL);
	else
		segment->error_ms =
			fmin(hypot(segment->error_ms, error_ms), segment->ms);
}

void
path_add_leg(struct path *path, size_t row, const struct legs *legs,
	     enum leg leg, const struct usual *usual, double weight)
{
	for (enum step step = 0; step < STEP_COUNT; step++) {
		const double ms = weight * legs->ms[leg][step];
		struct segment *segment = path_add(
			path, row, step, ms, usual ? usual->ms[leg][step] : 0);

		if (step == STEP_GPU_OTHERS && ms > 0)
			note_gpu(segment, weight * legs->gpu_error_ms,
				 legs->gpu_rival);
		if (segment && legs->calls[step] && segment->row == row)
			name_copy(segment->call, sizeof(segment->call),
				  legs->calls[step]);
	}
	for (size_t i = 0; i < legs->held_count; i++) {
		if (legs->held[i].leg == leg)
			path_add_held(path, row, &legs->held[i], weight);
	}
}

void
path_add_gpu(struct path *path, size_t row, const struct gpu_time *gpu,
	     const struct gpu_time *usual)
{
	struct finding *finding = path->finding;

	if (!gpu->is_known)
		return;
	note_gpu(path_add(path, row, STEP_GPU, gpu->own_ms, usual->own_ms),
		 gpu->error_ms, NULL);
	note_gpu(path_add(path, row, STEP_GPU_OTHERS, gpu->others_ms,
			  usual->others_ms),
		 gpu->error_ms, gpu->other);
	finding->gpu_ms = fmax(finding->gpu_ms, gpu->own_ms);
	finding->gpu_is_estimate |= gpu->is_estimate;
	finding->gpu_is_shared |= gpu->is_shared;
}

bool
step_is_needless(enum step step)
{
	static const bool needless[STEP_COUNT] = {
#define STEP(id, name, part, once, steady, is_needless, ...) is_needless,
#include "report/analysis/steps.def"
#undef STEP
	};

	return needless[step];
}

double
finding_sum_ms(const struct finding *finding, bool (*test)(enum step step))
{
	double sum_ms = 0;

	for (size_t i = 0; i < finding->segment_count; i++) {
		if (!test || test(finding->path[i].step))
			sum_ms += finding->path[i].ms;
	}
	return sum_ms;
}

double
finding_usual_ms(const struct finding *finding, bool (*test)(enum step step))
{
	double sum_ms = 0;

	for (size_t i = 0; i < finding->segment_count; i++) {
		if (!test || test(finding->path[i].step))
			sum_ms += finding->path[i].usual_ms;
	}
	return sum_ms;
}
