/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/core/emit.h"
#include "capture/hook/core/guard.h"
#include "vpd/registry.h"

/*
 * A hook module watches one thing inside the application: a GPU driver, a
 * kind of display, a compositor's clients. The core calls modules in a visit;
 * see guard.h. It tells them of frames and ioctls only while a recorder
 * listens.
 */

#define HOOK_EXPORT __attribute__((visibility("default")))

enum hook_platform {
	HOOK_PLATFORM_UNKNOWN,
	HOOK_PLATFORM_WAYLAND,
	HOOK_PLATFORM_GBM,
	HOOK_PLATFORM_KMS,
	HOOK_PLATFORM_FBDEV,
	HOOK_PLATFORM_X11,
	HOOK_PLATFORM_SURFACELESS,
};

struct hook_surface {
	uint32_t key;
	int64_t frame; /* the number of the frame being drawn or swapped */
	enum hook_platform platform;
	bool is_window;
	bool is_egl;
	void *display; /* these two are its drawing API's handles */
	void *handle;
	void *native_display;
	void *native_window;
};

struct hook_ioctl {
	int fd;
	uint32_t request;
	void *argument; /* before_ioctl may put a copy in its place */
	int result;     /* for after_ioctl, with `error` as errno */
	int error;
	int64_t scratch[4]; /* for the module that took the call */
};

struct hook_module {
	/* Each is optional. The swap's three run on its thread. */
	void (*first_gl_call)(struct hook_surface *surface, int64_t now_ns);
	void (*before_swap)(struct hook_surface *surface, int64_t now_ns);
	/** Runs before the frame's row is written and `frame` moves on. */
	void (*after_swap)(struct hook_surface *surface, int64_t now_ns);
	/** Runs before the surface, or its display, is destroyed. */
	void (*surface_ending)(struct hook_surface *surface);
	/** Runs after that, when a drawing API lets go of a native display. */
	void (*display_ending)(const void *native_display);
	/** Runs as a thread exits that called thread_end_on_exit(). */
	void (*thread_ending)(void);
	/** Under hook_lock(), on a thread that swaps: forget what is awaited.
	 */
	void (*recorder_changed)(void);
	/** In the child: forget everything. */
	void (*after_fork)(void);
	/** Returns true to take the call, and get after_ioctl for it. */
	bool (*before_ioctl)(struct hook_ioctl *call);
	void (*after_ioctl)(struct hook_ioctl *call);
};

REGISTRY_DECLARE(hook_modules, struct hook_module);
#define HOOK_MODULE(object)                                                    \
	REGISTRY_ADD(hook_modules, struct hook_module, object)

/** A pointer, NULL at first, that `module` may keep with the surface. */
void **hook_surface_slot(struct hook_surface *surface,
			 const struct hook_module *module);

/** The surface that this thread draws to or last swapped, or NULL. */
struct hook_surface *hook_current_surface(void);

/** Whether this thread is inside a swap. */
bool hook_in_swap(void);

enum hook_wait {
	HOOK_WAIT_DISPLAY,
	HOOK_WAIT_GPU,
};

/** Adds a wait of this thread to the frame that it is working on. */
void hook_account_wait(enum hook_wait kind, int64_t length_ns);

/** The definition that the application would reach without the hook. */
void *hook_next_symbol(const char *name);

/** A function of a library that the application has loaded, or NULL. */
void *hook_loaded_symbol(const char *soname, const char *name);

/** The driver's own EGL or GL function, never the hook's, or NULL. */
void *hook_gl_symbol(const char *name);

/** ioctl() past the hook. */
int hook_real_ioctl(int fd, uint32_t request, void *argument);

/** memcpy(), for which a bad address is a failure and not a crash. */
bool hook_copy_safely(void *to, const void *from, size_t size);
