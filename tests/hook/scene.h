/* SPDX-License-Identifier: MIT */
#pragma once

#include <EGL/egl.h>
#include <GLES3/gl3.h>

#include "tests/hook/check.h"

#define SIDE 128

#define SCENE(name)                                                            \
	{                                                                      \
#name, scene_##name                                            \
	}

struct scene {
	const char *name;
	void (*run)(void);
};

/** Ends with a NULL name. */
extern const struct scene scenes[];

extern EGLDisplay display;

EGLSurface new_surface(void);
EGLContext new_context(EGLContext share);

/** Makes a new context current on a new surface, and returns the surface. */
EGLSurface start_drawing(void);

void swap(EGLSurface surface);
