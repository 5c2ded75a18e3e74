/* SPDX-License-Identifier: MIT */
/* Like a bundled ANGLE, it exports the driver's names and is not the driver. */
#include <EGL/egl.h>

#define ANGLE_ANSWER 77 /* no driver returns this */

EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	return ANGLE_ANSWER;
}
