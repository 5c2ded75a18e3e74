/* SPDX-License-Identifier: MIT */
#pragma once

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES2/gl2.h>
#include <err.h>

#define PBUFFER_SIDE 64

struct pbuffer {
	EGLDisplay display;
	EGLSurface surface;
};

/** Makes a small off-screen surface current, with no display server. */
static inline struct pbuffer
pbuffer_create(void)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT,
					 EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, PBUFFER_SIDE, EGL_HEIGHT,
				       PBUFFER_SIDE, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2,
					  EGL_NONE };
	struct pbuffer pbuffer = {
		.display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA,
						 EGL_DEFAULT_DISPLAY, NULL),
	};
	EGLConfig config;
	EGLint count;

	if (!eglInitialize(pbuffer.display, NULL, NULL) ||
	    !eglChooseConfig(pbuffer.display, wanted, &config, 1, &count) ||
	    count == 0)
		errx(1, "EGL has no off-screen configuration");
	pbuffer.surface =
		eglCreatePbufferSurface(pbuffer.display, config, size);
	if (!eglMakeCurrent(pbuffer.display, pbuffer.surface, pbuffer.surface,
			    eglCreateContext(pbuffer.display, config,
					     EGL_NO_CONTEXT, version)))
		errx(1, "EGL cannot make a pbuffer current");
	return pbuffer;
}
