/* SPDX-License-Identifier: MIT */
/*
 * A libEGL.so.1 that draws nothing, with the habits that trip a preload: its
 * swaps call each other by their public names, it looks itself up with dlsym,
 * and every call sets the error.
 */
#define EGL_EGLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "tests/hook/check.h"

#define WIDTH 320
#define HEIGHT 240

static _Thread_local EGLint last_error = EGL_SUCCESS;
static _Thread_local EGLSurface current;
static char handles[1024];
static _Atomic size_t handles_used;

static EGLBoolean
finish(EGLint error)
{
	last_error = error;
	return error == EGL_SUCCESS;
}

static void *
new_handle(void)
{
	finish(EGL_SUCCESS);
	return &handles[++handles_used % sizeof(handles)];
}

EGLint
eglGetError(void)
{
	EGLint error = last_error;

	finish(EGL_SUCCESS);
	return error;
}

EGLDisplay
eglGetDisplay(EGLNativeDisplayType display_id)
{
	return handles;
}

EGLBoolean
eglInitialize(EGLDisplay dpy, EGLint *major, EGLint *minor)
{
	void *self = dlopen("libEGL.so.1", RTLD_LAZY | RTLD_NOLOAD);
	Dl_info own;

	if (!getenv("OTHER_PRELOAD")) {
		CHECK(dladdr(dlsym(self, "eglSwapBuffers"), &own));
		CHECK(strstr(own.dli_fname, "libEGL"));
	}
	dlclose(self);
	setenv("FB_MULTI_BUFFER", "2", 0);
	return finish(EGL_SUCCESS);
}

EGLBoolean
eglTerminate(EGLDisplay dpy)
{
	return finish(EGL_SUCCESS);
}

EGLBoolean
eglChooseConfig(EGLDisplay dpy, const EGLint *attrib_list, EGLConfig *configs,
		EGLint config_size, EGLint *num_config)
{
	*configs = new_handle();
	*num_config = 1;
	return EGL_TRUE;
}

EGLBoolean
eglGetConfigAttrib(EGLDisplay dpy, EGLConfig config, EGLint attribute,
		   EGLint *value)
{
	*value = attribute == EGL_MAX_SWAP_INTERVAL ? 10 : 0;
	return finish(EGL_SUCCESS);
}

EGLContext
eglCreateContext(EGLDisplay dpy, EGLConfig config, EGLContext share_context,
		 const EGLint *attrib_list)
{
	return new_handle();
}

EGLSurface
eglCreateWindowSurface(EGLDisplay dpy, EGLConfig config,
		       EGLNativeWindowType win, const EGLint *attrib_list)
{
	return new_handle();
}

EGLSurface
eglCreatePbufferSurface(EGLDisplay dpy, EGLConfig config,
			const EGLint *attrib_list)
{
	return new_handle();
}

EGLBoolean
eglDestroySurface(EGLDisplay dpy, EGLSurface surface)
{
	return finish(EGL_SUCCESS);
}

EGLBoolean
eglMakeCurrent(EGLDisplay dpy, EGLSurface draw, EGLSurface read, EGLContext ctx)
{
	current = draw;
	return finish(EGL_SUCCESS);
}

EGLBoolean
eglDestroyContext(EGLDisplay dpy, EGLContext ctx)
{
	return finish(EGL_SUCCESS);
}

EGLBoolean
eglReleaseThread(void)
{
	current = EGL_NO_SURFACE;
	return finish(EGL_SUCCESS);
}

EGLSurface
eglGetCurrentSurface(EGLint readdraw)
{
	finish(EGL_SUCCESS);
	return current;
}

EGLBoolean
eglQuerySurface(EGLDisplay dpy, EGLSurface surface, EGLint attribute,
		EGLint *value)
{
	*value = attribute == EGL_WIDTH ? WIDTH : HEIGHT;
	return finish(EGL_SUCCESS);
}

EGLBoolean
eglSwapInterval(EGLDisplay dpy, EGLint interval)
{
	printf("driver: interval %d\n", interval);
	return finish(EGL_SUCCESS);
}

/* A signal that comes while the next swap waits for the display. */
int fake_swap_signal;

/* Leaves a mark in errno that the application must find. */
EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	if (fake_swap_signal)
		raise(fake_swap_signal);
	errno = errno == ERANGE ? EDOM : 0;
	return finish(surface && surface == current ? EGL_SUCCESS
						    : EGL_BAD_SURFACE);
}

EGLBoolean
eglSwapBuffersWithDamageKHR(EGLDisplay dpy, EGLSurface surface,
			    const EGLint *rects, EGLint n_rects)
{
	CHECK(n_rects == 1 && rects[3] == 4);
	return eglSwapBuffers(dpy, surface);
}

/* Not exported, so eglGetProcAddress is the only way to it. */
static EGLBoolean
swap_with_damage_ext(EGLDisplay dpy, EGLSurface surface, const EGLint *rects,
		     EGLint n_rects)
{
	CHECK(n_rects == 1 && rects[3] == 4);
	errno = errno == ERANGE ? EDOM : 0;
	return finish(surface == current ? EGL_SUCCESS : EGL_BAD_SURFACE);
}

__eglMustCastToProperFunctionPointerType
eglGetProcAddress(const char *procname)
{
	void *library =
		dlopen(procname[0] == 'e' ? "libEGL.so.1" : "libGLESv2.so.2",
		       RTLD_LAZY);
	void *found = strcmp(procname, "eglSwapBuffersWithDamageEXT") == 0
			      ? (void *)swap_with_damage_ext
			      : dlsym(library, procname);

	if (procname[0] == 'e')
		dlclose(library);
	finish(EGL_SUCCESS);
	return found;
}
