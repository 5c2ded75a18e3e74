/* SPDX-License-Identifier: MIT */
/* One window, made of a Mesa pbuffer, whose swap waits as a display's does. */
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/display/standin/internal.h"

#define MAX_ATTRIBUTES 128
#define OTHER_PERIOD_NS (NS_PER_S / 50)

static EGLSurface window;
static EGLSurface other_window;
static int interval = 1;

static bool
is_mesa(void)
{
	return settings()->display == DISPLAY_MESA;
}

static bool
is_framebuffer(void)
{
	return settings()->display == DISPLAY_FB ||
	       settings()->display == DISPLAY_FB_THREAD;
}

EGLDisplay
eglGetDisplay(EGLNativeDisplayType display_id)
{
	if (is_mesa())
		return NEXT(eglGetDisplay)(display_id);
	return NEXT(eglGetPlatformDisplay)(EGL_PLATFORM_SURFACELESS_MESA, NULL,
					   NULL);
}

EGLBoolean
eglChooseConfig(EGLDisplay dpy, const EGLint *attrib_list, EGLConfig *configs,
		EGLint config_size, EGLint *num_config)
{
	EGLint wanted[MAX_ATTRIBUTES];
	size_t count = 0;

	if (is_mesa())
		return NEXT(eglChooseConfig)(dpy, attrib_list, configs,
					     config_size, num_config);
	for (const EGLint *pair = attrib_list;
	     pair && pair[0] != EGL_NONE && count + 5 < MAX_ATTRIBUTES;
	     pair += 2) {
		if (pair[0] == EGL_SURFACE_TYPE)
			continue;
		wanted[count++] = pair[0];
		wanted[count++] = pair[1];
	}
	wanted[count++] = EGL_SURFACE_TYPE;
	wanted[count++] = EGL_PBUFFER_BIT;
	wanted[count] = EGL_NONE;
	return NEXT(eglChooseConfig)(dpy, wanted, configs, config_size,
				     num_config);
}

EGLBoolean
eglGetConfigAttrib(EGLDisplay dpy, EGLConfig config, EGLint attribute,
		   EGLint *value)
{
	if (is_mesa() || attribute != EGL_MAX_SWAP_INTERVAL)
		return NEXT(eglGetConfigAttrib)(dpy, config, attribute, value);
	*value = settings()->max_interval;
	return EGL_TRUE;
}

EGLSurface
eglCreateWindowSurface(EGLDisplay dpy, EGLConfig config,
		       EGLNativeWindowType win, const EGLint *attrib_list)
{
	const EGLint size[] = { EGL_WIDTH, settings()->width, EGL_HEIGHT,
				settings()->height, EGL_NONE };

	if (is_mesa())
		return NEXT(eglCreateWindowSurface)(dpy, config, win,
						    attrib_list);
	if (win == STANDIN_OTHER_DISPLAY) {
		other_window = NEXT(eglCreatePbufferSurface)(dpy, config, size);
		return other_window;
	}
	if (is_framebuffer())
		framebuffer_start();
	window = NEXT(eglCreatePbufferSurface)(dpy, config, size);
	return window;
}

EGLBoolean
eglDestroySurface(EGLDisplay dpy, EGLSurface surface)
{
	if (surface == window)
		framebuffer_drain();
	return NEXT(eglDestroySurface)(dpy, surface);
}

EGLBoolean
eglSwapInterval(EGLDisplay dpy, EGLint wanted)
{
	if (is_mesa())
		return NEXT(eglSwapInterval)(dpy, wanted);
	interval = MIN(wanted, settings()->max_interval);
	return EGL_TRUE;
}

static void
swap_opaque(struct swapped_frame *frame)
{
	const int64_t previous_ns = panel_last_shown_ns();

	/* Of two buffers, the one to draw in is on the screen until then. */
	if (settings()->buffers == 2)
		panel_wait(sleep_until, previous_ns);
	frame->job = driver_flush();

	const int64_t shown_ns = panel_queue(frame);
	panel_wait(sleep_until,
		   settings()->blocks_on_own_flip ? shown_ns : previous_ns);
}

EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	static struct swapped_frame frame = { .number = -1 };
	const int64_t previous_done_ns = frame.job.done_ns;

	if (surface && surface == other_window)
		sleep_until((clock_now_ns() / OTHER_PERIOD_NS + 1) *
			    OTHER_PERIOD_NS);
	if (is_mesa() || surface != window)
		return NEXT(eglSwapBuffers)(dpy, surface);
	frame.number++;
	frame.interval = interval;

	const bool follows_vblanks = settings()->buffers > 1 && interval > 0;
	if (follows_vblanks && settings()->display == DISPLAY_OPAQUE) {
		swap_opaque(&frame);
		return EGL_TRUE;
	}
	frame.job = driver_flush();
	if (follows_vblanks && is_framebuffer()) {
		framebuffer_swap(&frame);
		return EGL_TRUE;
	}
	if (settings()->display == DISPLAY_KMS) {
		device_set_back_buffer(&frame);
	} else {
		/* Drawn on the screen itself: whole from the next vblank. */
		frame.interval = 0;
		panel_queue(&frame);
	}
	panel_wait(settings()->gpu->wait, previous_done_ns);
	return EGL_TRUE;
}

const char *
eglQueryString(EGLDisplay dpy, EGLint name)
{
	static char *extended;
	const char *text = NEXT(eglQueryString)(dpy, name);

	if (!text || dpy == EGL_NO_DISPLAY || name != EGL_EXTENSIONS ||
	    !settings()->native_fences)
		return text;
	if (!extended &&
	    asprintf(&extended, "%s EGL_ANDROID_native_fence_sync", text) < 0)
		abort();
	return extended;
}

/* A sync object is the time at which it signals. */
static EGLSyncKHR
create_sync(EGLDisplay dpy, EGLenum type, const EGLint *attrib_list)
{
	int64_t *done_ns = malloc(sizeof(*done_ns));

	if (!done_ns || type != EGL_SYNC_NATIVE_FENCE_ANDROID)
		abort();
	*done_ns = driver_flush().done_ns;
	return done_ns;
}

static EGLint
duplicate_fence(EGLDisplay dpy, EGLSyncKHR sync)
{
	return device_open_fence(*(const int64_t *)sync);
}

static EGLBoolean
destroy_sync(EGLDisplay dpy, EGLSyncKHR sync)
{
	free(sync);
	return EGL_TRUE;
}

__eglMustCastToProperFunctionPointerType
eglGetProcAddress(const char *procname)
{
	typedef __eglMustCastToProperFunctionPointerType function;
	const struct {
		const char *name;
		function address;
	} fence_functions[] = {
		{ "eglCreateSyncKHR", (function)create_sync },
		{ "eglDupNativeFenceFDANDROID", (function)duplicate_fence },
		{ "eglDestroySyncKHR", (function)destroy_sync },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(fence_functions); i++)
		if (settings()->native_fences &&
		    strcmp(procname, fence_functions[i].name) == 0)
			return fence_functions[i].address;
	return NEXT(eglGetProcAddress)(procname);
}
