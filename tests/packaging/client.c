/* SPDX-License-Identifier: MIT */
/* Swaps a pbuffer 60 times, with a pause of 10 ms in each frame. */
#define EGL_NO_X11
#include <EGL/egl.h>
#include <time.h>

#define FRAMES 60

int
main(void)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT,
					 EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, 64, EGL_HEIGHT, 64,
				       EGL_NONE };
	static const EGLint es2[] = { EGL_CONTEXT_CLIENT_VERSION, 2, EGL_NONE };
	static const struct timespec pause = { .tv_nsec = 10000000 };
	EGLDisplay display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	EGLSurface surface;
	EGLConfig config;
	EGLint count;

	if (!eglInitialize(display, NULL, NULL) ||
	    !eglChooseConfig(display, wanted, &config, 1, &count) || count < 1)
		return 1;
	surface = eglCreatePbufferSurface(display, config, size);
	if (!eglMakeCurrent(display, surface, surface,
			    eglCreateContext(display, config, NULL, es2)))
		return 1;
	for (int frame = 0; frame < FRAMES; frame++) {
		if (nanosleep(&pause, NULL) != 0 ||
		    !eglSwapBuffers(display, surface))
			return 1;
	}
	return 0;
}
