/* SPDX-License-Identifier: MIT */
#pragma once

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>

/* clang-format off */
#define CLIENT_FUNCTIONS(X) \
	X(eglGetDisplay) X(eglInitialize) X(eglTerminate) X(eglChooseConfig) \
	X(eglCreateContext) X(eglCreateWindowSurface) X(eglMakeCurrent) \
	X(eglSwapInterval) X(eglSwapBuffers) X(eglGetError) \
	X(eglGetProcAddress) X(glClear) X(glCopyImageSubData) X(glUniform4f) \
	X(glWaitSync)
/* clang-format on */

struct functions {
#define DECLARE(name) __typeof__(&(name)) name;
	CLIENT_FUNCTIONS(DECLARE)
#undef DECLARE
};

/** The functions as the dynamic linker binds them. */
void linked_functions(struct functions *functions);
