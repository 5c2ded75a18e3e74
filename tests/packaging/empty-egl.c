/* SPDX-License-Identifier: MIT */
/* As much of EGL as client.c calls. Everything succeeds and nothing is drawn.
 */
#define EGL_NO_X11
#include <EGL/egl.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

static char handle;

EGLDisplay
eglGetDisplay(EGLNativeDisplayType native)
{
	return &handle;
}

EGLBoolean
eglInitialize(EGLDisplay display, EGLint *major, EGLint *minor)
{
	return EGL_TRUE;
}

EGLBoolean
eglChooseConfig(EGLDisplay display, const EGLint *wanted, EGLConfig *configs,
		EGLint size, EGLint *count)
{
	configs[0] = &handle;
	*count = 1;
	return EGL_TRUE;
}

EGLSurface
eglCreatePbufferSurface(EGLDisplay display, EGLConfig config,
			const EGLint *attributes)
{
	return &handle;
}

EGLContext
eglCreateContext(EGLDisplay display, EGLConfig config, EGLContext shared,
		 const EGLint *attributes)
{
	return &handle;
}

EGLBoolean
eglMakeCurrent(EGLDisplay display, EGLSurface draw, EGLSurface read,
	       EGLContext context)
{
	return EGL_TRUE;
}

EGLBoolean
eglSwapBuffers(EGLDisplay display, EGLSurface surface)
{
	return EGL_TRUE;
}
