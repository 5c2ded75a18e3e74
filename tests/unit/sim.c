/* SPDX-License-Identifier: MIT */
#include "tests/unit/sim.h"

#include <math.h>
#include <string.h>

#include "tests/unit/seeded.h"

#define BOOT_MS 100000.0
#define SWAP_CPU_MS 0.1
#define POLL_MS 2.0
#define SAMPLE_MS 2.0
#define FIRST_SAMPLE_PERIODS 1.2
#define MAX_SAMPLES 100.0

int64_t
sim_ns(double time_ms)
{
	return llround((BOOT_MS + time_ms) * NS_PER_MS);
}

static void
set_ms(struct vpd_table *table, uint32_t id, double length_ms)
{
	vpd_table_set(table, id, llround(length_ms * NS_PER_MS));
}

static double
period_ms(const struct sim *sim)
{
	return 1000 / sim->setup.hz;
}

void
sim_init(struct sim *sim, struct sim_setup setup)
{
	*sim = (struct sim){ .setup = setup,
			     .recording = vpd_recording_create(),
			     .now_ms = 1 };
	sim->setup.hz = setup.hz > 0 ? setup.hz : 60;
	sim->recording->complete = true;
	sim->surface =
		vpd_recording_add_stream(sim->recording, VPD_STREAM_SURFACE);
	vpd_stream_set(sim->surface, VPD_KEY_PROCESS, "dashboard");
	vpd_stream_set(sim->surface, VPD_KEY_PID, "%d", SIM_PID);
	if (setup.mode_hz > 0)
		vpd_stream_set(sim->surface, VPD_KEY_MODE_HZ, "%f",
			       setup.mode_hz);
	if (setup.sources & SIM_FEEDBACK)
		vpd_stream_set(sim->surface, VPD_KEY_PLATFORM, "wayland");
	if (setup.sources & SIM_VBLANKS)
		sim->display = vpd_recording_add_stream(sim->recording,
							VPD_STREAM_DISPLAY);
	if (setup.sources & (SIM_GPU_JOBS | SIM_GPU_POLLS)) {
		sim->gpu = vpd_recording_add_stream(sim->recording,
						    VPD_STREAM_GPU);
		vpd_stream_set(sim->gpu, VPD_KEY_CORE, "3d");
		vpd_stream_set(sim->gpu, VPD_KEY_DRIVER,
			       setup.sources & SIM_GPU_POLLS ? "galcore"
							     : "etnaviv");
	}
}

void
sim_finish(struct sim *sim)
{
	analysis_destroy(sim->analysis);
	vpd_recording_destroy(sim->recording);
}

void
sim_read(struct sim *sim, uint32_t id, int64_t value)
{
	vpd_table_set(vpd_recording_add_row(sim->recording, VPD_TABLE_SYSTEM,
					    sim_ns(sim->now_ms)),
		      id, value);
}

struct vpd_table *
sim_event(struct sim *sim, enum vpd_event kind)
{
	struct vpd_table *table = vpd_recording_add_row(
		sim->recording, VPD_TABLE_EVENTS, sim_ns(sim->now_ms));

	vpd_table_set(table, VPD_KIND, kind);
	return table;
}

/* Returns how long it slept. */
static double
sleep_until(struct sim *sim, double time_ms)
{
	const double start_ms = sim->now_ms;

	if (time_ms <= start_ms)
		return 0;
	sim->now_ms =
		time_ms + sim->setup.jitter_ms *
				  (double)seeded_below(&sim->setup.seed, 1000) /
				  1000;
	return sim->now_ms - start_ms;
}

static void
add_thread(struct sim *sim, double time_ms, int64_t tid, const char *name,
	   enum vpd_thread_state state)
{
	struct vpd_table *table = vpd_recording_add_row(
		sim->recording, VPD_TABLE_THREADS, sim_ns(time_ms));

	vpd_table_set(table, VPD_PID, SIM_PID);
	vpd_table_set(table, VPD_TID, tid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(sim->recording, name));
	vpd_table_set(table, VPD_THREAD_STATE, state);
	set_ms(table, VPD_CPU_TOTAL, state == VPD_THREAD_RUNNING ? time_ms : 0);
	if (state == VPD_THREAD_IO)
		vpd_table_set(table, VPD_DETAIL,
			      vpd_recording_intern(sim->recording,
						   "read /data/map.db"));
}

static void
add_round(struct sim *sim, double time_ms, enum vpd_thread_state feeder,
	  enum vpd_thread_state worker)
{
	add_thread(sim, time_ms, SIM_PID, "dashboard", feeder);
	if (sim->setup.threaded)
		add_thread(sim, time_ms, SIM_RENDER_TID, "QSGRenderThread",
			   VPD_THREAD_LOCK);
	if (worker != VPD_THREAD_UNKNOWN)
		add_thread(sim, time_ms, SIM_WORKER_TID, "decoder", worker);
}

/* The last `length_ms` were spent in this state, and sampled once overdue. */
static void
sample(struct sim *sim, double frame_start_ms, double length_ms,
       enum vpd_thread_state state, enum vpd_thread_state worker)
{
	const double step_ms = fmax(SAMPLE_MS, length_ms / MAX_SAMPLES);
	const double first_ms =
		fmax(sim->now_ms - length_ms,
		     frame_start_ms + FIRST_SAMPLE_PERIODS * period_ms(sim));

	for (int i = 0; first_ms + i * step_ms < sim->now_ms; i++)
		add_round(sim, first_ms + i * step_ms, state, worker);
}

static void
poll_until(struct sim *sim, double time_ms, bool working)
{
	while (sim->setup.sources & SIM_GPU_POLLS &&
	       sim->next_poll_ms < time_ms) {
		vpd_table_set(vpd_stream_add_row(sim->gpu, VPD_TABLE_GPU_POLLS,
						 sim_ns(sim->next_poll_ms)),
			      VPD_GPU_UNITS,
			      VPD_GPU_UNITS_UNREAD |
				      (working ? VPD_GPU_WORKING : 0));
		sim->next_poll_ms +=
			POLL_MS *
			(0.5 +
			 (double)seeded_below(&sim->setup.seed, 1000) / 1000);
	}
}

static void
run_job(struct sim *sim, double length_ms, int64_t pid, const char *name)
{
	const double start_ms = fmax(sim->gpu_free_ms, sim->now_ms);
	struct vpd_table *table;

	sim->gpu_free_ms = start_ms + length_ms;
	poll_until(sim, start_ms, false);
	poll_until(sim, sim->gpu_free_ms, true);
	if (length_ms <= 0 || !(sim->setup.sources & SIM_GPU_JOBS))
		return;
	table = vpd_recording_add_row(sim->recording, VPD_TABLE_GPU_JOBS,
				      sim_ns(sim->gpu_free_ms));
	set_ms(table, VPD_ELAPSED, length_ms);
	vpd_table_set(table, VPD_PID, pid);
	vpd_table_set(table, VPD_NAME,
		      vpd_recording_intern(sim->recording, name));
}

static void
add_present(struct sim *sim, int64_t frame, int64_t slot, bool discarded)
{
	struct vpd_table *table;

	if (!(sim->setup.sources & (SIM_FLIPS | SIM_FEEDBACK)))
		return;
	table = vpd_stream_add_row(sim->surface, VPD_TABLE_PRESENTS,
				   sim_ns((double)slot * period_ms(sim)));
	vpd_table_set(table, VPD_FRAME, frame);
	vpd_table_set(table, VPD_KIND,
		      sim->setup.sources & SIM_FLIPS ? VPD_PRESENT_FLIP_EVENT
						     : VPD_PRESENT_FEEDBACK);
	vpd_table_set(table, VPD_FLAGS,
		      discarded ? VPD_PRESENT_DISCARDED : VPD_PRESENT_VSYNC);
}

/* Returns the vblanks missed. A frame's present is known once the next is. */
static int64_t
queue_frame(struct sim *sim, const struct sim_frame *frame)
{
	const int64_t interval =
		frame->interval_ignored ? 1 : MAX(frame->interval, 1);
	const int64_t last = sim->slots[0];
	int64_t slot = (int64_t)ceil((sim->gpu_free_ms + frame->compositor_ms) /
				     period_ms(sim));

	if (sim->setup.wait != SIM_WAIT_NEVER)
		slot = MAX(slot, last + interval);
	if (sim->shown_pending)
		add_present(sim, sim->frames - 1, last, slot == last);
	sim->shown_pending = !frame->lost;
	memmove(sim->slots + 1, sim->slots,
		sizeof(sim->slots) - sizeof(sim->slots[0]));
	sim->slots[0] = slot;

	for (; sim->display && sim->next_vblank <= slot; sim->next_vblank += 6)
		vpd_table_set(
			vpd_stream_add_row(sim->display, VPD_TABLE_VBLANKS,
					   sim_ns((double)sim->next_vblank *
						  period_ms(sim))),
			VPD_SEQUENCE, sim->next_vblank);
	return sim->frames && frame->idle_ms <= 0
		       ? MAX(slot - last - interval, 0)
		       : 0;
}

static double
flip_ms(const struct sim *sim)
{
	return (double)sim->slots[sim->setup.depth] * period_ms(sim);
}

struct timing {
	double start_ms, first_gl_ms, swap_call_ms, timer_ms;
	int64_t sleeps;
};

static void
wait_outside(struct sim *sim, struct timing *timing, double until_ms)
{
	const double slept_ms = sleep_until(sim, until_ms);

	sample(sim, timing->start_ms, slept_ms, VPD_THREAD_EVENT_LOOP,
	       VPD_THREAD_UNKNOWN);
	timing->sleeps += slept_ms > 0;
}

static void
before_drawing(struct sim *sim, const struct sim_frame *frame,
	       struct timing *timing)
{
	if (sim->setup.wait == SIM_WAIT_BEFORE_GL)
		wait_outside(sim, timing, flip_ms(sim));
	if (frame->extra_vblank_wait)
		wait_outside(sim, timing,
			     (floor(sim->now_ms / period_ms(sim) + 0.01) + 1) *
				     period_ms(sim));
	wait_outside(sim, timing, sim->now_ms + frame->idle_ms);
	timing->timer_ms = sleep_until(
		sim, fmax(sim->now_ms + frame->timer_ms, frame->until_ms));
	sample(sim, timing->start_ms, timing->timer_ms, VPD_THREAD_TIMER,
	       VPD_THREAD_UNKNOWN);
	sim->now_ms += frame->held_ms;
	sample(sim, timing->start_ms, frame->held_ms, frame->held_state,
	       frame->worker_state);
	timing->sleeps += (timing->timer_ms > 0) + (frame->held_ms > 0);
	timing->first_gl_ms = sim->now_ms;
}

static void
add_frame_row(struct sim *sim, const struct sim_frame *frame,
	      const struct timing *timing)
{
	struct vpd_table *table = vpd_stream_add_row(
		sim->surface, VPD_TABLE_FRAMES, sim_ns(sim->now_ms));
	const double in_swap_ms = sim->now_ms - timing->swap_call_ms;

	vpd_table_set(table, VPD_FRAME, sim->frames);
	vpd_table_set(table, VPD_TID,
		      sim->setup.threaded ? SIM_RENDER_TID : SIM_PID);
	vpd_table_set(table, VPD_SWAP_INTERVAL, MAX(frame->interval, 1));
	if (!sim->frames)
		return;
	set_ms(table, VPD_ELAPSED, sim->now_ms - timing->start_ms);
	set_ms(table, VPD_BEFORE_GL, timing->first_gl_ms - timing->start_ms);
	set_ms(table, VPD_IN_SWAP, in_swap_ms);
	set_ms(table, VPD_CPU,
	       frame->cpu_ms + frame->compile_ms + frame->upload_ms +
		       SWAP_CPU_MS);
	set_ms(table, VPD_CPU_BEFORE_GL, 0);
	set_ms(table, VPD_CPU_IN_SWAP, SWAP_CPU_MS);
	set_ms(table, VPD_RUNQUEUE, frame->runqueue_ms);
	set_ms(table, VPD_COMPILE, frame->compile_ms);
	set_ms(table, VPD_UPLOAD, frame->upload_ms);
	set_ms(table, VPD_GPU_SYNC, frame->sync_ms);
	set_ms(table, VPD_TIMER_SLEEP, timing->timer_ms);
	vpd_table_set(table, VPD_UPLOAD_BYTES, frame->upload_bytes);
	vpd_table_set(table, VPD_VOLUNTARY_SWITCHES,
		      timing->sleeps + (in_swap_ms > 2 * SWAP_CPU_MS));
	if (sim->setup.threaded)
		set_ms(table, VPD_MAIN_THREAD_CPU,
		       0.5 + (frame->held_state == VPD_THREAD_RUNNING
				      ? frame->held_ms
				      : 0));
	if (frame->call) {
		vpd_table_set(
			table, VPD_SLOWEST_CALL,
			vpd_recording_intern(sim->recording, frame->call));
		set_ms(table, VPD_SLOWEST_CALL_TIME,
		       frame->compile_ms + frame->upload_ms + frame->sync_ms);
	}
}

static int64_t
run_frame(struct sim *sim, const struct sim_frame *frame)
{
	struct timing timing = { .start_ms = sim->now_ms };
	int64_t missed;

	before_drawing(sim, frame, &timing);
	sim->now_ms += frame->cpu_ms + frame->compile_ms + frame->upload_ms +
		       frame->sync_ms + frame->runqueue_ms;
	if (sim->setup.wait == SIM_WAIT_BEFORE_SWAP)
		wait_outside(sim, &timing, flip_ms(sim));
	timing.swap_call_ms = sim->now_ms;
	sim->now_ms += SWAP_CPU_MS + frame->swap_sleep_ms;
	run_job(sim, frame->rival_gpu_ms, SIM_RIVAL_PID, "browser");
	run_job(sim, frame->gpu_ms, SIM_PID, "dashboard");
	missed = queue_frame(sim, frame);
	if (sim->setup.sources & SIM_PANS)
		sleep_until(sim, sim->gpu_free_ms);
	if (sim->setup.wait == SIM_WAIT_IN_SWAP)
		sleep_until(sim, flip_ms(sim));

	if (sim->setup.sources & SIM_PANS) {
		struct vpd_table *pans = vpd_stream_add_row(
			sim->surface, VPD_TABLE_DISPLAY_CALLS,
			sim_ns(sim->now_ms));

		vpd_table_set(pans, VPD_KIND, VPD_CALL_PAN);
		vpd_table_set(pans, VPD_FRAME, sim->frames);
	}
	if (frame->held_ms > 0)
		add_round(sim, sim->now_ms + 0.01, VPD_THREAD_EVENT_LOOP,
			  frame->worker_stops ? VPD_THREAD_LOCK
					      : frame->worker_state);
	if (!frame->lost)
		add_frame_row(sim, frame, &timing);
	sim->frames++;
	return missed;
}

int64_t
sim_run(struct sim *sim, size_t count, struct sim_frame frame)
{
	int64_t missed = 0;

	for (size_t i = 0; i < count; i++)
		missed += run_frame(sim, &frame);
	sim->missed += missed;
	return missed;
}

const struct surface_analysis *
sim_analyse(struct sim *sim, struct analysis_options options)
{
	if (sim->shown_pending)
		add_present(sim, sim->frames - 1, sim->slots[0], false);
	sim->shown_pending = false;
	poll_until(sim, sim->now_ms, false);
	analysis_destroy(sim->analysis);
	vpd_recording_sort(sim->recording);
	sim->analysis = analysis_create(sim->recording, &options);
	return sim->analysis->surfaces;
}

bool
sim_has_note(const struct surface_analysis *surface, const char *text)
{
	struct notes notes = prose_surface_notes(surface);
	bool found = false;

	for (size_t i = 0; i < notes.count; i++)
		found |= strstr(notes.texts[i], text) != NULL;
	notes_finish(&notes);
	return found;
}

const char *
sim_evidence(const struct surface_analysis *surface, size_t stall)
{
	static struct words words;

	words = prose_stall(surface, &surface->stalls[stall]);
	return words.text;
}

const char *
sim_verdict(const struct sim *sim)
{
	static struct words words;

	words = prose_verdict(sim->analysis).whole;
	return words.text;
}
