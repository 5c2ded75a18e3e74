/* SPDX-License-Identifier: MIT */
/* What client.c calls beyond tests/packaging/empty-egl.c. */
#include <EGL/egl.h>
#include <GLES2/gl2.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

EGLDisplay
eglGetPlatformDisplay(EGLenum platform, void *native, const EGLAttrib *list)
{
	return eglGetDisplay(EGL_DEFAULT_DISPLAY);
}

void
glDrawArrays(GLenum mode, GLint first, GLsizei count)
{
}

void
glDepthMask(GLboolean flag)
{
}
