/* SPDX-License-Identifier: MIT */
/*
 * Somebody else's preload, which counts swaps. It finds the driver by
 * RTLD_NEXT, else by name. With WRAP_DLSYM it stands in for dlsym as well.
 */
#include <EGL/egl.h>
#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "tests/hook/check.h"

static __typeof__(&eglSwapBuffers) next_swap;
static int swaps;

static EGLBoolean
count_swap(EGLDisplay dpy, EGLSurface surface)
{
	EGLBoolean succeeded = next_swap(dpy, surface);

	swaps += (int)succeeded;
	return succeeded;
}

#ifdef WRAP_DLSYM
static void *
find(void *handle, const char *name)
{
	void *(*real)(void *, const char *) = NULL;
	static const char *const versions[] = { "GLIBC_2.34", "GLIBC_2.17",
						"GLIBC_2.4", "GLIBC_2.2.5" };

	for (size_t i = 0; !real; i++)
		real = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
	return real(handle, name);
}

void *
dlsym(void *handle, const char *name)
{
	void *found = find(handle, name);

	if (!found || strcmp(name, "eglSwapBuffers") != 0)
		return found;
	if (!next_swap)
		next_swap = find(RTLD_NEXT, name) ?: found;
	return count_swap;
}
#else
#define find dlsym
#endif

EGLBoolean
eglSwapBuffers(EGLDisplay dpy, EGLSurface surface)
{
	int saved_errno = errno;

	if (!next_swap)
		next_swap = find(RTLD_NEXT, __func__);
	if (!next_swap)
		next_swap = find(dlopen("libEGL.so.1", RTLD_LAZY), __func__);
	errno = saved_errno;
	return count_swap(dpy, surface);
}

__attribute__((destructor)) static void
print_count(void)
{
	if (swaps > 0)
		printf("other preload: %d swaps\n", swaps);
}
