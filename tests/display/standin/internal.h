/* SPDX-License-Identifier: MIT */
#pragma once

#include <dlfcn.h>

#include "tests/display/gpu.h"
#include "tests/display/standin.h"
#include "tests/display/timing.h"

/** The definition that this library covers. */
#define NEXT(function)                                                         \
	({                                                                     \
		static __typeof__(&(function)) next_;                          \
		if (!next_)                                                    \
			next_ = (__typeof__(next_))dlsym(RTLD_NEXT,            \
							 #function);           \
		next_;                                                         \
	})

#pragma GCC visibility push(hidden)

enum display_kind {
	DISPLAY_MESA,   /* none of ours: Mesa's own window system */
	DISPLAY_OPAQUE, /* the swap waits, and nothing shows how */
	DISPLAY_FB,     /* the swap pans the framebuffer */
	DISPLAY_FB_THREAD,
	DISPLAY_KMS, /* the program flips and waits by itself */
};

struct settings {
	enum display_kind display;
	bool blocks_on_own_flip; /* else on the one before */
	int buffers;
	int max_interval;
	int64_t period_ns;
	double mode_hz;
	bool native_fences;
	int width;
	int height;
	const char *log_path;
	const struct standin_gpu *gpu;
};

const struct settings *settings(void);

extern const struct standin_gpu plain_gpu;

struct swapped_frame {
	int64_t number;
	int interval;
	struct gpu_job job;
};

/** The time of the first vblank after `time_ns`, and a vblank's number. */
int64_t panel_vblank_after(int64_t time_ns);
int64_t panel_sequence(int64_t vblank_ns);

/** Queues a frame behind the others, and returns when it will be shown. */
int64_t panel_queue(const struct swapped_frame *frame);

/** When the frame queued last is, or was, shown. */
int64_t panel_last_shown_ns(void);

/** The frame that the next pan or page flip shows. */
void device_set_back_buffer(const struct swapped_frame *frame);

/** A descriptor that behaves as a sync file. */
int device_open_fence(int64_t done_ns);

void framebuffer_start(void);
void framebuffer_swap(const struct swapped_frame *frame);
/** Returns once every swapped frame has been panned to. */
void framebuffer_drain(void);

/** Submits the work drawn so far. Returns the latest job. */
struct gpu_job driver_flush(void);

#pragma GCC visibility pop

/** These log how much later than due the machine let a thread go on. */
void panel_wait(void (*wait)(int64_t end_ns), int64_t end_ns);
void panel_note_waking(int64_t due_ns);
