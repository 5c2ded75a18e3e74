/* SPDX-License-Identifier: MIT */
/* The EGL context, and the surfaces that it draws on. */
#include <err.h>
#include <stdlib.h>

#include "tests/display/planter/planter.h"
#include "tests/display/standin.h"

static EGLDisplay display;
static EGLConfig config;
static EGLContext context;
static EGLNativeWindowType window;
static EGLSurface surface;

static void
draw_on(EGLSurface target)
{
	if (!eglMakeCurrent(display, target, target, context))
		errx(EXIT_FAILURE, "no GLES context: %#x", eglGetError());
}

void
window_open(EGLNativeDisplayType native_display,
	    EGLNativeWindowType native_window)
{
	static const EGLint wanted[] = { EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_RED_SIZE, 8,
					 EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2,
					  EGL_NONE };
	EGLint count = 0;

	display = eglGetDisplay(native_display);
	if (!eglInitialize(display, NULL, NULL) ||
	    !eglChooseConfig(display, wanted, &config, 1, &count) || !count)
		errx(EXIT_FAILURE, "EGL does not start: %#x", eglGetError());
	context = eglCreateContext(display, config, NULL, version);
	window = native_window;
	window_restore_surface();
}

void
window_drop_surface(void)
{
	eglMakeCurrent(display, NULL, NULL, NULL);
	eglDestroySurface(display, surface);
	surface = EGL_NO_SURFACE;
}

void
window_restore_surface(void)
{
	if (surface)
		return;
	surface = eglCreateWindowSurface(display, config, window, NULL);
	draw_on(surface);
}

void
window_visit_other_display(void)
{
	static EGLSurface other;

	if (!other)
		other = eglCreateWindowSurface(display, config,
					       STANDIN_OTHER_DISPLAY, NULL);
	draw_on(other);
	scene_clear();
	eglSwapBuffers(display, other);
	draw_on(surface);
}
