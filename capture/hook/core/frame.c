/* SPDX-License-Identifier: MIT */
#include "capture/hook/core/frame.h"

#include <stdatomic.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/hook/core/rejoin.h"

/* A window often gets its real size a few frames after its first. */
#define SETTLED_FRAME 30

static const uint32_t total_columns[TOTAL_COUNT] = {
	[TOTAL_CPU] = VPD_CPU,
	[TOTAL_RUNQUEUE] = VPD_RUNQUEUE,
	[TOTAL_MAIN_THREAD_CPU] = VPD_MAIN_THREAD_CPU,
	[TOTAL_VOLUNTARY_SWITCHES] = VPD_VOLUNTARY_SWITCHES,
	[TOTAL_INVOLUNTARY_SWITCHES] = VPD_INVOLUNTARY_SWITCHES,
	[TOTAL_MINOR_FAULTS] = VPD_MINOR_FAULTS,
	[TOTAL_MAJOR_FAULTS] = VPD_MAJOR_FAULTS,
	[TOTAL_COMPILE] = VPD_COMPILE,
	[TOTAL_UPLOAD] = VPD_UPLOAD,
	[TOTAL_UPLOAD_BYTES] = VPD_UPLOAD_BYTES,
	[TOTAL_GPU_SYNC] = VPD_GPU_SYNC,
	[TOTAL_SWAPS] = VPD_OTHER_SWAPS,
	[TOTAL_DISPLAY_WAIT] = VPD_DISPLAY_WAIT,
	[TOTAL_DISPLAY_WAITS] = VPD_DISPLAY_WAITS,
	[TOTAL_GPU_WAIT] = VPD_GPU_WAIT,
	[TOTAL_TIMER_SLEEP] = VPD_TIMER_SLEEP,
	[TOTAL_SPIN] = VPD_SPIN,
	[TOTAL_DISPLAY_SPIN] = VPD_DISPLAY_SPIN,
};

static const uint32_t primitive_columns[PRIMITIVE_KIND_COUNT] = {
	[PRIMITIVE_POINT] = VPD_POINTS,
	[PRIMITIVE_LINE] = VPD_LINES,
	[PRIMITIVE_TRIANGLE] = VPD_TRIANGLES,
};

/* Until a module reports one, a GPU wait of 0 would be only a guess. */
static atomic_bool sees_gpu_waits;

void
hook_account_wait(enum hook_wait kind, int64_t length_ns)
{
	if (kind == HOOK_WAIT_GPU) {
		atomic_store_explicit(&sees_gpu_waits, true,
				      memory_order_relaxed);
		if (hook_thread.in_swap)
			hook_thread.gpu_wait_in_swap_ns += length_ns;
		else
			hook_thread.totals[TOTAL_GPU_WAIT] += length_ns;
	} else if (!hook_thread.in_swap) {
		hook_thread.totals[TOTAL_DISPLAY_WAIT] += length_ns;
		hook_thread.totals[TOTAL_DISPLAY_WAITS]++;
	}
}

void
frame_open(void)
{
	struct hook_surface *surface = hook_current_surface();
	struct instant now = instant_now();

	hook_thread.work.first_call = now;
	if (surface) {
		hook_set_phase(surface->key, HOOK_PHASE_DRAWING, now.wall_ns);
		registry_for_each(entry, hook_modules)
			if ((*entry)->first_gl_call)
				(*entry)->first_gl_call(surface, now.wall_ns);
	}
}

static void
move_work(struct work *to, struct work *from)
{
	to->gl_calls += from->gl_calls;
	to->draw_calls += from->draw_calls;
	for (size_t i = 0; i < PRIMITIVE_KIND_COUNT; i++)
		to->primitives[i] += from->primitives[i];
	if (to->first_call.wall_ns == 0)
		to->first_call = from->first_call;
	memset(from, 0, sizeof(*from));
}

void
frame_bind(struct surface *surface)
{
	struct surface *previous = hook_thread.bound;

	if (surface == previous)
		return;
	/* Work on a surface that never swaps is for the next one that does. */
	if (previous && previous->public.key != 0)
		move_work(&previous->work, &hook_thread.work);
	hook_thread.bound = surface;
	if (surface && surface->public.key != 0)
		hook_thread.recent = surface;
}

int64_t
frame_wait_for_gpu(const struct drawing_api *api, int64_t start_ns)
{
	int64_t outside_ns = hook_thread.totals[TOTAL_GPU_WAIT];
	int64_t inside_ns = hook_thread.gpu_wait_in_swap_ns;
	int64_t done_ns;

	if (!api->finish || !api->finish())
		return 0;
	done_ns = clock_now_ns();
	/* A module may have counted a part of this wait already. */
	hook_thread.totals[TOTAL_GPU_WAIT] = outside_ns;
	hook_thread.gpu_wait_in_swap_ns = inside_ns;
	hook_account_wait(HOOK_WAIT_GPU, done_ns - start_ns);
	return done_ns;
}

static void
complete_frame(const struct surface *surface, int64_t start_ns)
{
	const int64_t done_ns = frame_wait_for_gpu(surface->api, start_ns);
	struct hook_row row;

	if (done_ns == 0 || (hook_modes() & HOOK_MODE_FENCES))
		return;
	hook_row_init(&row, VPD_TABLE_COMPLETIONS, surface->public.key,
		      done_ns);
	hook_row_add(&row, VPD_FRAME, surface->public.frame);
	hook_row_add(&row, VPD_FLAGS, VPD_READING_UPPER_BOUND);
	hook_emit_row(&row);
}

static void
begin_swap(struct swap *swap, struct surface *surface)
{
	struct hook_surface *public;

	swap->surface = surface;
	swap->start = instant_now();
	hook_thread.in_swap = true;
	hook_thread.gpu_wait_in_swap_ns = 0;
	if (!surface)
		return;

	public = &surface->public;
	thread_start();
	if (!hook_stream_is_current(public->key)) {
		surface_end_stream(surface);
		public->key = hook_new_stream(VPD_STREAM_SURFACE);
		surface_describe(surface);
	}
	if (public->frame == 0 || public->frame == SETTLED_FRAME)
		surface_describe_size(surface);
	hook_thread.recent = surface;
	hook_set_phase(public->key, HOOK_PHASE_IN_SWAP, swap->start.wall_ns);
	if (hook_modes() & HOOK_MODE_SYNC)
		complete_frame(surface, swap->start.wall_ns);
	registry_for_each(entry, hook_modules)
		if ((*entry)->before_swap)
			(*entry)->before_swap(public, swap->start.wall_ns);
}

bool
frame_begin_swap(struct swap *swap, struct surface_name name,
		 enum surface_type type)
{
	struct hook_visit visit;

	if (hook_thread.in_swap || !rejoin_before_swap() || !hook_enter(&visit))
		return false;
	begin_swap(swap, surface_get(name, type));
	hook_leave(&visit);
	return true;
}

static void
add_totals(struct hook_row *row, const struct surface *surface)
{
	bool has_gpu_waits =
		atomic_load_explicit(&sees_gpu_waits, memory_order_relaxed);

	for (size_t i = 0; i < TOTAL_COUNT; i++) {
		int64_t before = surface->totals[i];
		int64_t after = hook_thread.totals[i];

		if (before != TOTAL_UNKNOWN && after >= before &&
		    (i != TOTAL_GPU_WAIT || has_gpu_waits))
			hook_row_add(row, total_columns[i], after - before);
	}
	if (has_gpu_waits)
		hook_row_add(row, VPD_GPU_WAIT_IN_SWAP,
			     hook_thread.gpu_wait_in_swap_ns);
}

static void
add_split(struct hook_row *row, const struct swap *swap, struct instant end)
{
	const struct surface *surface = swap->surface;
	struct instant first_call = surface->work.first_call;

	if (first_call.wall_ns < surface->start_ns)
		first_call = swap->start;
	hook_row_add(row, VPD_BEFORE_GL,
		     first_call.wall_ns - surface->start_ns);
	hook_row_add(row, VPD_CPU_BEFORE_GL,
		     first_call.cpu_ns - surface->totals[TOTAL_CPU]);
	hook_row_add(row, VPD_CPU_IN_SWAP, end.cpu_ns - swap->start.cpu_ns);
	add_totals(row, surface);
	if (!surface->slowest.name)
		return;
	hook_row_add_text(row, VPD_SLOWEST_CALL, surface->slowest.name);
	hook_row_add(row, VPD_SLOWEST_CALL_TIME, surface->slowest.length_ns);
	if (surface->slowest.program != 0)
		hook_row_add(row, VPD_PROGRAM, surface->slowest.program);
}

static void
add_work(struct hook_row *row, const struct work *work)
{
	hook_row_add(row, VPD_GL_CALLS, work->gl_calls);
	hook_row_add(row, VPD_DRAW_CALLS, work->draw_calls);
	for (size_t i = 0; i < PRIMITIVE_KIND_COUNT; i++)
		hook_row_add(row, primitive_columns[i],
			     (int64_t)work->primitives[i]);
}

static void
emit_frame(const struct swap *swap, struct instant end)
{
	const struct surface *surface = swap->surface;
	struct hook_row row;

	hook_row_init(&row, VPD_TABLE_FRAMES, surface->public.key, end.wall_ns);
	hook_row_add(&row, VPD_FRAME, surface->public.frame);
	hook_row_add(&row, VPD_TID, hook_thread.tid);
	hook_row_add(&row, VPD_SWAP_INTERVAL, surface->swap_interval);
	/* Another API may draw by calls that the hook does not count. */
	if (surface->public.is_egl)
		add_work(&row, &surface->work);
	if (surface->public.frame > 0) {
		hook_row_add(&row, VPD_ELAPSED,
			     end.wall_ns - surface->start_ns);
		hook_row_add(&row, VPD_IN_SWAP,
			     end.wall_ns - swap->start.wall_ns);
	}
	/* Two threads' totals cannot be subtracted. */
	if (surface->thread_serial == hook_thread.serial)
		add_split(&row, swap, end);
	hook_emit_row(&row);
}

static void
start_next_frame(struct surface *surface, int64_t now_ns)
{
	surface->public.frame++;
	surface->start_ns = now_ns;
	memcpy(surface->totals, hook_thread.totals, sizeof(surface->totals));
	memset(&surface->work, 0, sizeof(surface->work));
	surface->thread_serial = hook_thread.serial;
	surface->slowest = (struct slow_call){ 0 };
}

static void
end_swap(const struct swap *swap, bool succeeded)
{
	struct surface *surface = swap->surface;
	const struct drawing_api *api = surface ? surface->api : NULL;
	struct instant end = instant_now();
	/* Another thread may have destroyed the surface meanwhile. */
	uint32_t key = surface ? surface->public.key : 0;
	bool is_frame = succeeded && api && key != 0;

	if (is_frame) {
		thread_read_totals(end.cpu_ns);
		registry_for_each(entry, hook_modules)
			if ((*entry)->after_swap)
				(*entry)->after_swap(&surface->public,
						     end.wall_ns);
		move_work(&surface->work, &hook_thread.work);
		emit_frame(swap, end);
		if (api->frame_ended)
			api->frame_ended(&surface->public, end.wall_ns);
	}
	hook_thread.totals[TOTAL_SWAPS] += end.wall_ns - swap->start.wall_ns;
	if (is_frame)
		start_next_frame(surface, end.wall_ns);
	if (key != 0)
		hook_set_phase(key, HOOK_PHASE_BEFORE_GL, end.wall_ns);
	rejoin_after_swap(end.wall_ns);
}

void
frame_end_swap(const struct swap *swap, bool succeeded)
{
	HOOK_VISIT(end_swap(swap, succeeded));
	hook_thread.in_swap = false;
}

void
frame_abandon_swap(void)
{
	const struct hook_surface *surface = hook_current_surface();

	if (hook_thread.in_swap && surface)
		HOOK_VISIT(hook_set_phase(surface->key, HOOK_PHASE_DRAWING,
					  clock_now_ns()));
	hook_thread.in_swap = false;
}
