/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/prose/prose.h"

/*
 * An application, a GPU and a display in simulated time. It writes what the
 * recorder would have seen, and keeps the truth apart. Times are milliseconds.
 */

#define SIM_PID 400
#define SIM_RENDER_TID 401
#define SIM_WORKER_TID 402
#define SIM_RIVAL_PID 900

enum sim_wait {
	SIM_WAIT_IN_SWAP,
	SIM_WAIT_BEFORE_GL,   /* as kmscube and SDL do */
	SIM_WAIT_BEFORE_SWAP, /* as Qt does on eglfs_kms */
	SIM_WAIT_NEVER, /* the newest frame is shown, the others dropped */
};

enum sim_source {
	SIM_VBLANKS = 1 << 0,
	SIM_FLIPS = 1 << 1,
	SIM_FEEDBACK = 1 << 2, /* on Wayland */
	SIM_GPU_JOBS = 1 << 3,
	SIM_GPU_POLLS = 1 << 4, /* galcore, at 500 Hz */
	SIM_PANS = 1 << 5,
};

struct sim_setup {
	double hz;      /* 0 for 60 */
	double mode_hz; /* what the mode claims, or 0 */
	/* 0: a frame waits for its own flip; 1: for the one before; and so on.
	 */
	unsigned int depth;
	enum sim_wait wait;
	unsigned int sources;
	bool threaded;    /* a main thread feeds the render thread */
	double jitter_ms; /* how late a thread may wake */
	uint64_t seed;
};

struct sim_frame {
	double idle_ms;
	double timer_ms;
	double until_ms; /* a timer that fires at this time of the run */
	/* The thread that feeds frames is in this state, this long. */
	double held_ms;
	enum vpd_thread_state held_state;
	enum vpd_thread_state worker_state; /* of a third thread meanwhile */
	bool worker_stops;                  /* when the wait ends */
	bool extra_vblank_wait;

	double cpu_ms, compile_ms, upload_ms, sync_ms, runqueue_ms;
	const char *call;
	int64_t upload_bytes;
	double gpu_ms, rival_gpu_ms;
	double compositor_ms; /* from the commit to the earliest flip */
	double swap_sleep_ms; /* on top of any wait for the display */
	int64_t interval;     /* asked for; 0 means 1 */
	bool interval_ignored;
	bool lost; /* its record never reaches the file */
};

#define SIM_MAX_DEPTH 4U

struct sim {
	struct sim_setup setup;
	struct vpd_recording *recording;
	struct vpd_stream *surface, *display, *gpu;
	struct analysis *analysis;
	double now_ms;
	double gpu_free_ms;
	double next_poll_ms;
	double main_cpu_ms;
	int64_t slots[SIM_MAX_DEPTH]; /* the vblanks of the last frames */
	int64_t next_vblank;
	int64_t frames;
	int64_t missed; /* the truth, against one frame each swap interval */
	bool shown_pending;
};

void sim_init(struct sim *sim, struct sim_setup setup);
void sim_finish(struct sim *sim);

/** Runs `count` such frames, and returns the vblanks that they really missed.
 */
int64_t sim_run(struct sim *sim, size_t count, struct sim_frame frame);

/** Adds a reading of the system, or an event, at the present time. */
void sim_read(struct sim *sim, uint32_t id, int64_t value);
struct vpd_table *sim_event(struct sim *sim, enum vpd_event kind);

int64_t sim_ns(double time_ms);

/** Analyses what has been recorded, and returns the surface. */
const struct surface_analysis *sim_analyse(struct sim *sim,
					   struct analysis_options options);

/** Whether any of the surface's notes holds this text. */
bool sim_has_note(const struct surface_analysis *surface, const char *text);

/** The stall's evidence, until the next call. */
const char *sim_evidence(const struct surface_analysis *surface, size_t stall);

/** The recording's verdict in words, until the next call. */
const char *sim_verdict(const struct sim *sim);

#define assert_holds(text, part)                                               \
	do {                                                                   \
		if (!(text) || !strstr(text, part))                            \
			fail_msg("\"%s\" lacks \"%s\"", (text) ? (text) : "",  \
				 part);                                        \
	} while (0)

#define assert_cause(cause, name_wanted)                                       \
	assert_string_equal(causes[cause].name, name_wanted)
