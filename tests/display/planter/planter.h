/* SPDX-License-Identifier: MIT */
#pragma once

#include <EGL/egl.h>
#include <stdbool.h>
#include <stdint.h>

/* The scene: real GLES work, and the costly calls that faults are made of. */
void scene_init(void);
void scene_clear(void);
void scene_draw(int64_t frame);
/** Builds a program that no cache has seen; the second also draws with it. */
void scene_build_new_program(void);
void scene_use_new_program(void);
void scene_upload(void);
void scene_read_back(void);

/** Starts the threads and the process that faults need. Call before EGL. */
void actions_init(void);

/** The time in all that the caller, or the worker, has waited for a CPU. */
int64_t thread_runqueue_ns(void);
int64_t worker_runqueue_ns(void);

typedef void action_function(int64_t amount);
/** Ends the program if there is no such action. */
action_function *action_named(const char *name);

/** How the program gets its frames to the display. */
struct loop {
	const char *name;
	/* Each is optional. */
	void (*open)(EGLNativeDisplayType *display,
		     EGLNativeWindowType *window);
	void (*before_swap)(void);
	void (*after_swap)(void);
	/** In place of destroying the EGL surface. */
	void (*close)(void);
};

const struct loop *loop_named(const char *name);

void wait_for_vsync(void);

void wayland_open(EGLNativeDisplayType *display, EGLNativeWindowType *window);
void wayland_request_callback(void);
void wayland_wait_for_callback(void);
/* Ends that leave the EGL surface alive. */
void wayland_swap_without_window(void);
void wayland_disconnect_and_poll(void);
