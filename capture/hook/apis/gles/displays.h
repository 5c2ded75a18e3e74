/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/hook/module.h"

/* What lies behind each EGLDisplay. */

void display_add(void *egl_display, enum hook_platform platform, void *native);

/** The platform of what an application passed to eglGetDisplay. */
enum hook_platform display_guess_platform(void *native);

/** Gives a surface the platform and the native display of its EGLDisplay. */
void display_locate(struct hook_surface *surface);

/** Tells the modules that EGL lets go of the native display. */
void display_end(void *egl_display);
