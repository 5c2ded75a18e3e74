/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "capture/hook/apis/gles/khronos.h"

/* The driver's functions that the hook calls itself. Any may be NULL. */
#define DRIVER_FUNCTIONS(X)                                                    \
	X(void *, eglGetCurrentSurface, (EGLint))                              \
	X(EGLBoolean, eglQuerySurface, (void *, void *, EGLint, EGLint *))     \
	X(EGLBoolean, eglGetConfigAttrib, (void *, void *, EGLint, EGLint *))  \
	X(void, glFinish, (void))                                              \
	X(const char *, glGetString, (GLenum))                                 \
	X(GLboolean, glIsProgram, (GLuint))                                    \
	X(void, glGetProgramiv, (GLuint, GLenum, GLint *))                     \
	X(void, glGetShaderiv, (GLuint, GLenum, GLint *))                      \
	X(void, glGetAttachedShaders, (GLuint, GLsizei, GLsizei *, GLuint *))  \
	X(void, glGetShaderSource, (GLuint, GLsizei, GLsizei *, char *))       \
	X(void, glGetActiveAttrib,                                             \
	  (GLuint, GLuint, GLsizei, GLsizei *, GLint *, GLenum *, char *))     \
	X(void, glGetActiveUniform,                                            \
	  (GLuint, GLuint, GLsizei, GLsizei *, GLint *, GLenum *, char *))

struct driver {
#define DECLARE(result, name, parameters) result(*name) parameters;
	DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
};

extern struct driver driver;

/**
 * Fills `driver` in, once. This can reset the EGL error, so it runs just
 * before an EGL call of the application's, which sets that anew.
 */
void driver_load(void);

/** Writes the names of the current context as properties of a stream. */
void driver_describe(uint32_t key);

/** Waits for this thread's GPU work. False if it cannot. */
bool driver_finish(void);
