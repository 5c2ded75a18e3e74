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
void scene_upload_vertices(void);
void scene_read_back(void);
/** Covers the window so many times, with a shader that costs a rasteriser much.
 */
void scene_overdraw(int64_t times);

void window_open(EGLNativeDisplayType native_display,
		 EGLNativeWindowType native_window);
/** Destroys the EGL surface, and makes a new one if it was destroyed. */
void window_drop_surface(void);
void window_restore_surface(void);
/** Draws and swaps once on the stand-in's second display. */
void window_visit_other_display(void);

/** Starts the threads and processes that faults need. Call before EGL. */
void helpers_start(void);

/** The time in all that the caller, or the helpers, have waited for a CPU. */
int64_t thread_runqueue_ns(void);
int64_t helpers_runqueue_ns(void);

typedef void action_function(int64_t amount);

/* Waits for a helper that computes for so many nanoseconds. */
action_function compute_on_worker;
action_function compute_on_ui_thread;
action_function compute_behind_relay;
action_function compute_in_process;
/* Waits of so many nanoseconds, in which nothing computes. */
action_function block_ui_thread;
action_function block_in_read;
action_function block_in_write;
action_function block_in_poll;
action_function block_on_socket;
action_function block_on_lock;
action_function block_on_child;
action_function spin_for_answer;
action_function lose_cpu;
/** Waits for input, which comes after this long. Each frame looks with 0. */
action_function event_loop_run;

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
