/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/core/thread.h"

#define SURFACES_MAX 256
#define SURFACE_SLOTS 16

enum surface_type {
	SURFACE_UNSEEN, /* made before or past the hook */
	SURFACE_WINDOW,
	SURFACE_PBUFFER,
	SURFACE_PIXMAP,
	SURFACE_CONTEXT, /* stands for a context that draws to no surface */
};

struct slow_call {
	const char *name;
	int64_t length_ns;
	uint32_t program;
};

/* Never freed, so that a thread may outlive the surface that it points to. */
struct surface {
	struct hook_surface public; /* its key is 0 until the first swap */
	enum surface_type type;
	void *egl_config;
	int swap_interval;
	int width;
	int height;

	/* The start of the frame. */
	int64_t start_ns;
	uint32_t thread_serial;
	int64_t totals[TOTAL_COUNT];

	struct work work; /* set aside while the thread draws elsewhere */
	struct slow_call slowest;
	struct {
		const struct hook_module *module;
		void *value;
	} slots[SURFACE_SLOTS];
};

void display_add(void *egl_display, enum hook_platform platform, void *native);

/** The platform of what an application passed to eglGetDisplay. */
enum hook_platform display_guess_platform(void *native);

/** NULL past SURFACES_MAX. */
struct surface *surface_add(void *egl_display, void *handle,
			    enum surface_type type, void *egl_config,
			    void *native_window);

/** Adds the surface, as `type`, if it is new. */
struct surface *surface_get(void *egl_display, void *handle,
			    enum surface_type type);

/** Ends one surface, or with a NULL handle all those of the display. */
void surfaces_end(void *egl_display, void *handle);

/** Offers a call to each frame that this thread is in the middle of. */
void surfaces_note_call(const struct slow_call *call);

void surfaces_forget_streams(void);

/* These two make EGL calls, so only a swap may follow: it sets the error. */
void surface_describe(struct surface *surface);
void surface_describe_size(struct surface *surface);

void describe_number(uint32_t key, const char *name, int value);
