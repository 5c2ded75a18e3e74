/* SPDX-License-Identifier: MIT */
/* scene NAME: an EGL program whose every frame is known. */
#include "tests/hook/scene.h"

#include <string.h>

EGLDisplay display;
static EGLConfig config;

EGLSurface
new_surface(void)
{
	static const EGLint size[] = { EGL_WIDTH, SIDE, EGL_HEIGHT, SIDE,
				       EGL_NONE };
	EGLSurface surface = eglCreatePbufferSurface(display, config, size);

	CHECK(surface);
	return surface;
}

EGLContext
new_context(EGLContext share)
{
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 3,
					  EGL_NONE };

	return eglCreateContext(display, config, share, version);
}

EGLSurface
start_drawing(void)
{
	EGLSurface surface = new_surface();

	CHECK(eglMakeCurrent(display, surface, surface, new_context(NULL)));
	return surface;
}

void
swap(EGLSurface surface)
{
	CHECK(eglSwapBuffers(display, surface));
}

int
main(int argc, char **argv)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE,
					 EGL_PBUFFER_BIT,
					 EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES3_BIT,
					 EGL_RED_SIZE,
					 8,
					 EGL_NONE };
	EGLint count;

	display = eglGetDisplay(EGL_DEFAULT_DISPLAY);
	CHECK(argc == 2 && eglInitialize(display, NULL, NULL));
	CHECK(eglChooseConfig(display, wanted, &config, 1, &count) &&
	      count == 1);
	for (size_t i = 0; scenes[i].name; i++) {
		if (strcmp(argv[1], scenes[i].name) == 0) {
			scenes[i].run();
			return 0;
		}
	}
	return 2;
}
