/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/gpu/gpu.h"
#include "report/analysis/stats.h"
#include "vpd/recording.h"

/*
 * What a recording means, as numbers and identities. Renderers read this, take
 * their sentences from report/prose/, and add no judgement of their own.
 *
 * A figure that was not measured is NAN or VPD_NONE. Every text is printable
 * UTF-8. A "row" is a row of the surface's frames table.
 */

struct analysis_options {
	double refresh_hz; /* 0 to find it */
	double target_fps; /* 0 for one frame per swap interval */
	bool continuous;   /* a frame is always due, so nothing is idle */
	/* For a cropped recording: its time 0, and where the crop lies. */
	bool has_origin;
	int64_t origin_ns;
	int64_t from_ns, to_ns;
};

enum cause {
#define CAUSE(id, ...) CAUSE_##id,
#include "report/analysis/blame/causes.def"
#undef CAUSE
	CAUSE_COUNT,
};

enum step {
#define STEP(id, ...) STEP_##id,
#include "report/analysis/steps.def"
#undef STEP
	STEP_COUNT,
};

/** Where a frame's time went. The parts add up to its frame time. */
enum frame_part {
	PART_CPU,
	PART_COMPILE,
	PART_UPLOAD,
	PART_OTHER_THREADS,
	PART_GPU_WAIT,
	PART_PREEMPTED,
	PART_ASLEEP,
	PART_DISPLAY_WAIT,
	PART_IDLE,
	PART_UNMEASURED,
	PART_COUNT,
};

enum refresh_source {
	REFRESH_NONE,
	REFRESH_OPTION,
	REFRESH_VBLANK,
	REFRESH_PRESENTATION,
	REFRESH_SWAPS,
	REFRESH_MODE,
};

enum pacing {
	PACING_FULL_RATE,
	PACING_OVERLOADED,
	PACING_DIVIDED,
	PACING_ON_DEMAND,
	PACING_VIDEO,
	PACING_UNLOCKED,
	PACING_COUNT,
};

#define NAME_BYTES 48
#define CALL_BYTES 128

/** A process or a thread. Its names are empty where they are not known. */
struct owner {
	int64_t pid;
	int64_t tid;
	char process[NAME_BYTES];
	char thread[NAME_BYTES];
};

enum role {
	ROLE_RENDER_THREAD,
	ROLE_MAIN_THREAD,
	ROLE_WORKER,
	ROLE_SOFTWARE_RENDERER,
	ROLE_OTHER_PROCESS,
	ROLE_NO_THREAD, /* the GPU, a compositor, or nobody known */
};

enum rival_kind {
	RIVAL_NOT_KNOWN,
	RIVAL_PROCESS,
	RIVAL_OWN_THREAD,
	RIVAL_RECORDER,
	RIVAL_QUOTA,
};

/** What kept a thread from the CPU. */
struct rival {
	enum rival_kind kind;
	int64_t id;
	char name[2 * NAME_BYTES]; /* of the process, thread or cgroup */
	int32_t waiter_nice;
};

/** All the time that one owner spent on one step of a path. */
struct segment {
	enum step step;
	enum role role;
	struct owner owner;
	char call[CALL_BYTES]; /* the GL or system call, or empty */
	double ms;
	double usual_ms; /* on the usual path; 0 where there is no baseline */
	double error_ms;
	size_t row; /* the frame that holds most of it */
	struct rival rival;
};

enum rule {
	RULE_MET_DEADLINE,
	RULE_GREW_MOST,      /* of those whose removal meets the deadline */
	RULE_LONGEST,        /* the same, with no baseline */
	RULE_NEEDLESS_WAIT,  /* its removal does, and costs no work */
	RULE_TOGETHER,       /* no single one does */
	RULE_OWN_WORK_FIRST, /* it would have missed with a CPU to itself */
	RULE_MEASURED_FITS,  /* so the rest is to blame */
	RULE_ASKED_FOR,      /* a swap interval, or a video's rate */
	RULE_WESTON_TIMER,   /* each frame waited for a timer's cycle */
	RULE_COUNT,
};

enum cpu_place {
	CPU_NOT_PLACED,
	CPU_BEFORE_GL,
	CPU_DRAWING,
	CPU_IN_SWAP,
};

#define PATH_SEGMENTS 24U
#define GPU_USERS 4U

/** Why one frame was late, or every frame of a stretch. */
struct finding {
	enum cause cause;
	enum rule rule;
	bool is_refined;    /* a test of causes.def gave the cause... */
	double readings[2]; /* ...by these */
	bool is_steady;     /* lengths are means, and have no baseline */
	bool has_no_frame;  /* the path led to none */

	double deadline_ms; /* the longest that the path could have been */
	double excess_ms;   /* by how much it was longer */
	size_t first_row, end_row;
	int64_t start_ns, end_ns; /* that hold the first segment */
	struct owner at_fault;

	double work_ms; /* of the application's threads, on the path */
	double gpu_ms;  /* its own work there, or NAN */
	bool gpu_is_cleared;
	bool gpu_is_estimate;
	bool gpu_is_shared;     /* the readings do not say whose work it was */
	bool gpu_owner_unknown; /* and an unrecorded process had the GPU open */
	char gpu_users[GPU_USERS][NAME_BYTES]; /* those that had */
	size_t gpu_user_count;

	/* More about the first segment, where its step has any. */
	enum cpu_place cpu_place;
	double call_ms; /* of the one slowest call */
	double upload_bytes;
	int64_t program;
	struct segment in_compositor; /* what held that, if `ms` is above 0 */

	/* What decided when the frame was shown. The blamed ones come first. */
	size_t segment_count;
	size_t blamed_count;
	struct segment path[PATH_SEGMENTS];
};

enum stall_kind {
	STALL_LATE_FRAME,
	STALL_NEAR_MISS,  /* a long frame that the queue absorbed */
	STALL_NO_FRAME,   /* a freeze after `row` that ended with no frame */
	STALL_UNFINISHED, /* the same, and it had not ended when last seen */
};

/** Where the pacing is unlocked, a frame far longer than those around it. */
struct stall {
	int64_t time_ns;    /* when it ended */
	int64_t length_ns;  /* of the frame at fault, less any idle time */
	uint32_t row;       /* the frame at fault */
	uint32_t late_row;  /* the frame before which the display repeated */
	uint32_t first_row; /* the earliest that no other stall has charged */
	uint32_t missed;    /* vblanks; 0 where they cannot be counted */
	uint8_t kind;       /* enum stall_kind */
	uint8_t cause;      /* enum cause */
	bool intruded;      /* overlaps a GPU sample of vivscope's own */
};

/** A stretch of frames with one pacing. */
struct phase {
	size_t first_row;
	size_t end_row; /* one past the last */
	int64_t start_ns;
	enum pacing pacing;
	unsigned int divisor; /* vblanks a frame, when divided */
	double fps;
	double target_fps;
	/* Of the steady rate, or VPD_NONE. Stalls come on top. */
	int64_t missed_vblanks;
	enum cause cause; /* what limits the rate, or CAUSE_NONE */
	double excess_ms; /* what must go to reach the target, or NAN */
};

enum quantity {
	QUANTITY_STEP, /* milliseconds a frame */
	QUANTITY_OTHER_THREADS,
	QUANTITY_DRAW_CALLS,
	QUANTITY_SWAP_INTERVAL,
	QUANTITY_GPU_64THS,
	QUANTITY_CPU_MHZ,
	QUANTITY_TRAFFIC_PERCENT,
	QUANTITY_COUNT,
};

/** What differs between a phase and the one before. */
struct changes {
	struct change {
		enum quantity quantity;
		enum step step;
		double before, after;
	} list[STEP_COUNT + QUANTITY_COUNT];
	size_t count;
	struct owner newcomer; /* a process that began to draw just then */
};

/** Gaps of one kind that are no stalls. */
struct spells {
	size_t count;
	int64_t total_ns;
	int64_t longest_ns;
};

enum vsync {
	VSYNC_NOT_KNOWN_OFF,
	VSYNC_OFF_ONE_BUFFER,
	VSYNC_OFF_NO_FLIPS,
	VSYNC_OFF_INTERVAL_0,
};

/** What the frames show as a whole. Each rate is NAN where there is none. */
struct traits {
	const char *pipeline;
	bool has_split;  /* where each frame's time went was measured */
	bool is_watched; /* on the screen, with no hook */
	bool on_grid;    /* its frames keep time with the display */
	bool is_composited;
	bool is_compositor;
	bool is_software;    /* rendered by the CPU */
	bool is_sampled;     /* rows are samples, not every frame */
	bool has_gui_thread; /* apart from the render thread */
	bool too_many_phases;
	bool ended_in_swap;
	enum vsync vsync;
	size_t lost_stretches;    /* where frames are missing */
	int64_t ignored_interval; /* a swap interval not honoured, or 0 */
	double wrong_mode_hz;     /* claimed, and not what the display does */
	double other_refresh_hz;  /* that fits the data as well */
	double video_fps;
	double display_spin_ms; /* of a mean frame, if that is much; else 0 */
	double timer_hz,
		display_hz;     /* a timer that beats against the display */
	double weston_timer_ms; /* that stands in for vblanks, or 0 */
	double weston_cycle_ms; /* from frame to frame, where that is the limit
				 */
	enum cause recurring_cause;
	double recurrence_s;
};

enum verdict_kind {
	VERDICT_HEALTHY,
	VERDICT_TOO_FEW_FRAMES,
	VERDICT_STALLS,
	VERDICT_SLOW_PHASE,
	VERDICT_DROPS_FRAMES, /* its timer runs ahead of the display */
	VERDICT_NO_VBLANKS,   /* no loss was seen, by a timer's word alone */
	VERDICT_SLOW_CLIENT,  /* the last two are a recording's only */
	VERDICT_NO_FRAMES,
};

struct verdict {
	enum verdict_kind kind;
	enum cause cause;
	struct owner at_fault;
	const struct surface_analysis *surface; /* that it is about, or NULL */
	const struct stall *stall; /* the worst of its cause, or NULL */
	const struct phase *phase; /* the same; the main one when healthy */
	int64_t time_ns, end_ns;   /* of either */
	double lost_ms;            /* to all causes */
};

enum frame_flag {
	FRAME_IDLE = 1 << 0,      /* it began with idle time */
	FRAME_PAUSE = 1 << 1,     /* its surface was hidden for a while */
	FRAME_AFTER_GAP = 1 << 2, /* records before it were lost */
	FRAME_DISCARDED = 1 << 3, /* it was never shown */
	FRAME_STALL = 1 << 4,
	FRAME_NEAR_MISS = 1 << 5,
	FRAME_SLOW = 1 << 6,  /* over its budget, in a slow phase */
	FRAME_VIDEO = 1 << 7, /* due by its player's clock */
};

struct surface_analysis {
	const struct analysis *analysis;
	const struct vpd_stream *stream;
	const struct vpd_table *frames; /* never empty */
	char *process;
	char *handle;
	int64_t pid;

	struct frame_stats all;
	/* Idle time and pauses left out. Its longest is that of any stall. */
	struct frame_stats active;
	struct distribution latency; /* from the swap call to the display */
	int64_t idle_ns;             /* of the next two together */
	struct spells idle, pauses;

	double refresh_hz;
	enum refresh_source refresh_source;
	double target_fps;
	enum pacing pacing;     /* of most of the time */
	int64_t missed_vblanks; /* VPD_NONE where they cannot be counted */
	bool misses_inferred;   /* from swap times, not display times */
	int64_t missed_by_cause[CAUSE_COUNT];
	double lost_ms_by_cause[CAUSE_COUNT]; /* known even with no count */
	int64_t discarded_frames;             /* never shown, or VPD_NONE */

	uint8_t *flags;       /* enum frame_flag, for each row */
	struct stall *stalls; /* in order of time, as are the next two */
	size_t stall_count;
	struct stall *near_misses;
	size_t near_miss_count;
	struct phase *phases;
	size_t phase_count;
	const struct stall *worst_stall; /* by stall_is_worse(), or NULL */
	struct traits traits;
	struct verdict verdict;

	struct blame *blame; /* the analysis's own */
};

/** A client as its compositor saw it. Each length is for one commit, or NAN. */
struct client_view {
	struct owner owner;
	int64_t start_ns;
	int64_t end_ns;
	size_t commits; /* 0 if it did not draw steadily */
	double interval_ms;
	double answer_ms; /* from the frame callback to the commit */
	double cpu_ms;    /* of its whole process */
	double upload_ms; /* of the compositor's time */
	double upload_bytes;
};

#define CHAIN_OTHERS 3U

/** How the recording's verdict came to its process. */
struct chain {
	/* A slow client, and the same before it slowed down. */
	struct client_view client, client_before;
	double client_spare_ms; /* what its compositor leaves of a period */
	struct client_view uploader; /* of the buffers that held a compositor */
	struct chain_link {
		const struct surface_analysis *surface;
		bool waited; /* for the process at fault; else late by itself */
	} others[CHAIN_OTHERS];
	size_t other_count;
	struct owner crashed;
	int64_t crash_signal; /* 0 if no process crashed */
	int64_t crash_ns;
};

struct analysis {
	const struct vpd_recording *recording;
	struct analysis_options options;
	int64_t start_ns; /* time 0 of every chart and message */
	int64_t end_ns;
	struct surface_analysis *surfaces; /* most frames first */
	size_t surface_count;
	struct gpu_analysis gpu;
	struct verdict verdict;
	struct chain chain;

	/* The caller adds these; either may be NULL. */
	struct culprits *culprits; /* report/stacks/culprits.h */
	struct marks *marks;       /* report/marks.h */

	struct system *system; /* the analysis's own */
};

/** `recording` must be sorted, and outlive the result. */
struct analysis *analysis_create(const struct vpd_recording *recording,
				 const struct analysis_options *options);
void analysis_destroy(struct analysis *analysis);

/** The one ranking: by vblanks missed, then by length, then the earlier. */
static inline bool
stall_is_worse(const struct stall *stall, const struct stall *other)
{
	if (stall->missed != other->missed)
		return stall->missed > other->missed;
	if (stall->length_ns != other->length_ns)
		return stall->length_ns > other->length_ns;
	return stall->time_ns < other->time_ns;
}

/* Findings are made on demand, since every frame of a day may be a stall. */
void stall_finding(const struct surface_analysis *surface,
		   const struct stall *stall, struct finding *finding);
void phase_finding(const struct surface_analysis *surface,
		   const struct phase *phase, struct finding *finding);
/** That of its stall or its slow phase, or else a path that met its deadline.
 */
void frame_finding(const struct surface_analysis *surface, size_t row,
		   struct finding *finding);

/** That of its stall or its phase. With neither, it has only the cause. */
void verdict_finding(const struct verdict *verdict, struct finding *finding);

/** The surface's verdict as it would be if this cause had cost most. */
struct verdict surface_verdict_on(const struct surface_analysis *surface,
				  enum cause cause);

/** `phase` is not the surface's first. */
struct changes phase_changes(const struct surface_analysis *surface,
			     const struct phase *phase);

/** The frame's number as the user sees it. */
int64_t surface_frame_number(const struct surface_analysis *surface,
			     size_t row);

struct frame_facts {
	/* Its stall's and its phase's. They add up to the surface's. */
	int64_t missed;
	enum cause cause;
	const struct stall *stall; /* or its near miss, or NULL */
	const struct phase *phase;
	int64_t active_ns; /* its frame time less idle time */
	bool is_active;    /* it counts in the surface's `active` */
	int64_t shown_ns;  /* never a model's guess */
	int64_t latency_ns;
	int64_t gpu_ns;
};

struct frame_facts surface_frame(const struct surface_analysis *surface,
				 size_t row);

/** The `active_ns` of surface_frame(), at a fraction of its cost. */
int64_t surface_active_ns(const struct surface_analysis *surface, size_t row);

/**
 * The frame whose length shows the stall. With queued buffers that can be a
 * later one than the frame at fault: it waits for the buffer that was late.
 */
size_t stall_spike_row(const struct surface_analysis *surface,
		       const struct stall *stall);

/** All zero for a frame with no frame time, such as the first. */
void surface_frame_parts(const struct surface_analysis *surface, size_t row,
			 int64_t parts_ns[PART_COUNT]);
