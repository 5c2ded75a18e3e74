/* SPDX-License-Identifier: MIT */
#pragma once

#include <EGL/egl.h>
#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define WINDOW_SIZE 128

/** A way to get frames to a display. */
struct backend {
	const char *name;
	bool uses_gl;
	void (*open)(void);
	/** Shows the frame, and returns when the next one may begin. */
	void (*present)(void);
};

extern const struct backend kms_backend;
extern const struct backend fbdev_backend;
extern const struct backend pan_backend;
extern const struct backend offscreen_backend;
extern const struct backend waiting_backend;
extern const struct backend wayland_backend;
extern const struct backend shm_backend;

/** Ends the program unless `condition` holds. */
static inline void
require(bool condition, const char *what)
{
	if (!condition)
		err(EXIT_FAILURE, "cannot %s", what);
}

/** Logs that the display showed a frame at this time. */
void log_shown(int64_t time_ns);
/** The same, as a compositor told it. */
void log_presented(int frame, int64_t time_ns);

/** The pace of a backend that has no display. */
int64_t timer_period_ns(void);

/** Makes a context current on `window`, or without one on a pbuffer. */
void gl_open(EGLenum platform, void *native_display, void *window);
void gl_draw(int triangles);
void gl_swap(void);
