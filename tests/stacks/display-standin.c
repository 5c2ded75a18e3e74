/* SPDX-License-Identifier: MIT */
#include <EGL/egl.h>
#include <GLES2/gl2.h>
#include <err.h>
#include <stdlib.h>

#include "tests/stacks/display.h"

static EGLDisplay display;
static EGLSurface surface;

void
display_open(void)
{
	static const EGLint wanted[] = { EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2,
					  EGL_NONE };
	EGLConfig config = NULL;
	EGLint count;

	display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	eglInitialize(display, NULL, NULL);
	eglChooseConfig(display, wanted, &config, 1, &count);
	surface = eglCreateWindowSurface(display, config, 0, NULL);
	if (!eglMakeCurrent(display, surface, surface,
			    eglCreateContext(display, config, NULL, version)))
		errx(EXIT_FAILURE, "no EGL context");
}

void
display_show(void)
{
	glClear(GL_COLOR_BUFFER_BIT);
	eglSwapBuffers(display, surface);
}
