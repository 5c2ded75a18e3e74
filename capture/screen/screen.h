/* SPDX-License-Identifier: MIT */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Sees new pictures reach a screen, with no help from the program that draws
 * them. Each screen has a thread, since a look may wait for a lock.
 */

#define SCREEN_MAX_PLANES 16U

struct screen_frame {
	int64_t time_ns;
	int64_t vblank; /* its number, or VPD_NONE on a framebuffer */
	/* The watcher was held up, and may have lost the frames before it. */
	bool follows_doubt;
};

struct screen {
	char name[32];
	uint32_t width, height; /* 0 if not known */
	uint32_t mode_hz;       /* of a framebuffer, rounded; or 0 */
	bool is_kms;
	bool is_on;      /* when it was opened */
	bool has_panned; /* before that */

	int fd;
	uint32_t crtc_index, crtc_id;
	uint32_t planes[SCREEN_MAX_PLANES];
	size_t plane_count;

	/* Returns when the screen goes off, or `stops` is set. */
	void (*watch)(struct screen *screen);
	pthread_t thread;
	atomic_bool stops;
	int queue[2];
	/* The thread's own. */
	int64_t last_frame_ns;
	int64_t blind_ns; /* since the look before that frame */
};

/** One for each CRTC of "/dev/dri/cardN". Returns how many, up to `max`. */
size_t screens_of_card(const char *node, struct screen *screens, size_t max);

/** The one of "/dev/fbN". */
bool screen_of_framebuffer(const char *node, struct screen *screen);

/** It must not move afterwards. On failure it is already finished. */
bool screen_start(struct screen *screen);
void screen_finish(struct screen *screen);

/** Never blocks. */
bool screen_next_frame(const struct screen *screen, struct screen_frame *frame);

/* For the watchers. */
void screen_sleep_until(int64_t time_ns);
void screen_add_frame(struct screen *screen, int64_t time_ns, int64_t vblank,
		      int64_t period_ns);
