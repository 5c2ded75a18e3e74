/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/recording.h"

/*
 * What the threads behind a surface did between two times. Each question takes
 * time in proportion to the samples in its stretch. Texts are the recording's.
 */

struct activity;

/** `recording` is sorted, and outlives the result. */
struct activity *activity_create(const struct vpd_recording *recording);
void activity_destroy(struct activity *activity);

enum activity_kind {
	ACTIVITY_NOT_SEEN, /* no sample says what it did, or where it slept */
	ACTIVITY_COMPUTING,
	ACTIVITY_RUNNABLE,
	ACTIVITY_IO,
	ACTIVITY_LOCK,
	ACTIVITY_SLEEP,
	ACTIVITY_PAGE_FAULT,
	ACTIVITY_STOPPED,
	ACTIVITY_OTHER_WAIT, /* a poll of other descriptors than its loop's */
	ACTIVITY_EVENT_LOOP, /* the wait that it returns to between frames */
	ACTIVITY_DISPLAY,
	ACTIVITY_GPU,
	ACTIVITY_KINDS,
};

enum activity_role {
	ACTIVITY_RENDER_THREAD, /* whether or not it is the main one */
	ACTIVITY_MAIN_THREAD,
	ACTIVITY_WORKER,
	ACTIVITY_SOFTWARE_RENDERER, /* one of llvmpipe's threads */
	ACTIVITY_OTHER_PROCESS,
	ACTIVITY_COMPOSITOR,
};

enum activity_rival_kind {
	ACTIVITY_RIVAL_NOT_KNOWN,
	ACTIVITY_RIVAL_PROCESS,
	ACTIVITY_RIVAL_OWN_THREAD, /* of the same process */
	ACTIVITY_RIVAL_RECORDER,   /* vivscope itself */
	ACTIVITY_RIVAL_QUOTA,      /* `name` is the cgroup */
};

/** What kept a runnable thread from the CPU. */
struct activity_rival {
	enum activity_rival_kind kind;
	int64_t id; /* its pid, or the tid of an own thread */
	const char *name;
	int64_t ns; /* that it ran, or that the quota held, in the stretch */
	/* Above 0, the waiting thread's priority was low. 20 is SCHED_IDLE. */
	int32_t waiter_nice;
};

struct activity_segment {
	enum activity_kind kind;
	enum activity_role role;
	int64_t pid;
	int64_t tid;         /* 0: threads that ended before they were seen */
	const char *process; /* never NULL */
	const char *thread;  /* NULL if not known */
	const char *call;    /* with its file, "read /etc/fonts", or NULL */
	int64_t ns;
	int64_t error_ns;
	/* The same thread at the same activity in an ordinary frame. */
	int64_t usual_ns;
	struct activity_rival rival; /* for ACTIVITY_RUNNABLE */
};

#define ACTIVITY_MAX_SEGMENTS 12U

/** The longest comes first. No moment is in two segments. */
struct activity_holders {
	struct activity_segment segments[ACTIVITY_MAX_SEGMENTS];
	size_t count;
};

/**
 * Who held up the surface's render thread, which slept for `asleep_ns` of this
 * stretch. The segments add up to `asleep_ns`. What no other thread explains
 * stays the render thread's own wait. Ask about a swap apart from the rest of
 * its frame. A stretch may also be an ordinary frame, or a whole slow phase.
 *
 * Where no frame's row tells the sleep, as after the last frame, pass VPD_NONE.
 * The segments then add up to the stretch, with the render thread's own work.
 */
void activity_follow(const struct activity *activity,
		     const struct vpd_stream *surface, int64_t start_ns,
		     int64_t end_ns, int64_t asleep_ns,
		     struct activity_holders *holders);

/** The name of the thread that drew the surface about then, or NULL. */
const char *activity_render_thread(const struct activity *activity,
				   const struct vpd_stream *surface,
				   int64_t time_ns);

/** What the main thread of the surface's compositor did. It may be empty. */
void activity_of_compositor(const struct activity *activity,
			    const struct vpd_stream *surface, int64_t start_ns,
			    int64_t end_ns, struct activity_holders *holders);

/** For a render thread that its frame shows runnable for `waited_ns`. */
struct activity_rival activity_rival(const struct activity *activity,
				     const struct vpd_stream *surface,
				     int64_t start_ns, int64_t end_ns,
				     int64_t waited_ns);

enum activity_rest {
	ACTIVITY_REST_NOT_KNOWN,
	ACTIVITY_AT_REST, /* every frame thread in its own event loop */
	ACTIVITY_HELD,    /* one of them at work, or in another wait */
	/* None is held, and the render thread waits for the display or GPU. */
	ACTIVITY_AWAITS_DISPLAY,
};

struct activity_spell {
	enum activity_rest rest;
	int64_t start_ns; /* of a held spell: when a frame thread woke */
	int64_t end_ns;
	int64_t error_ns; /* of `start_ns` */
};

struct activity_spells {
	struct activity_spell *spells; /* the caller frees it */
	size_t count;
};

/**
 * Cuts a gap into spells that cover it, in order. A brief wake-up that is near
 * no frame is part of the rest around it.
 *
 *   frame                      tap             frame
 *     |------- at rest --------|----- held -----|
 */
struct activity_spells activity_spells(const struct activity *activity,
				       const struct vpd_stream *surface,
				       int64_t start_ns, int64_t end_ns);

enum activity_answer {
	ACTIVITY_NOT_KNOWN,
	ACTIVITY_NO,
	ACTIVITY_YES,
};

/** Whether the kernel had the screen off for most of the stretch. */
enum activity_answer activity_screen_blank(const struct activity *activity,
					   int64_t start_ns, int64_t end_ns);

/** Whether the compositor kept to its event loop for most of the stretch. */
enum activity_answer activity_compositor_alive(const struct activity *activity,
					       const struct vpd_stream *surface,
					       int64_t start_ns,
					       int64_t end_ns);

/**
 * The names of other processes that had the GPU's device open about then, the
 * surface's compositor aside. Returns how many, up to `max`.
 */
size_t activity_gpu_users(const struct activity *activity,
			  const struct vpd_stream *surface, int64_t time_ns,
			  const char **names, size_t max);
