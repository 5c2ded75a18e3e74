/* SPDX-License-Identifier: MIT */
/* A sync file for each frame, to which the kernel adds when it signalled. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/hook/apis/gles/khronos.h"
#include "capture/hook/display/completion.h"
#include "vpd/util.h"

#define EGL_EXTENSIONS 0x3055
#define EGL_SYNC_NATIVE_FENCE_ANDROID 0x3144
#define FENCES_MAX 4

/* From linux/sync_file.h, which came with Linux 4.7. */
struct sync_fence_info {
	char names[2][32];
	int32_t status;
	uint32_t flags;
	uint64_t timestamp_ns;
};

struct sync_file_info {
	char name[32];
	int32_t status; /* 1 signalled, 0 active, or an error */
	uint32_t flags;
	uint32_t fence_count;
	uint32_t padding;
	uint64_t fences;
};

#define SYNC_IOC_FILE_INFO ((uint32_t)_IOWR('>', 4, struct sync_file_info))

static void *(*create_sync)(void *display, EGLenum type,
			    const EGLint *attributes);
static EGLint (*duplicate_fd)(void *display, void *sync);
static EGLBoolean (*destroy_sync)(void *display, void *sync);
static void (*flush)(void);

/* A library that wraps EGL owns the display's handle and its extensions. */
static void *
as_the_application_sees(const char *name)
{
	void *symbol = hook_next_symbol(name);

	return symbol ? symbol : hook_gl_symbol(name);
}

static bool
is_offered(const struct hook_surface *surface)
{
	const char *(*query_string)(void *display, EGLint name) =
		as_the_application_sees("eglQueryString");
	void *(*get_address)(const char *name) =
		as_the_application_sees("eglGetProcAddress");

	if (!query_string || !get_address ||
	    !has_extension(query_string(surface->display, EGL_EXTENSIONS),
			   "EGL_ANDROID_native_fence_sync"))
		return false;
	create_sync = get_address("eglCreateSyncKHR");
	duplicate_fd = get_address("eglDupNativeFenceFDANDROID");
	destroy_sync = get_address("eglDestroySyncKHR");
	flush = hook_gl_symbol("glFlush");
	return create_sync && duplicate_fd && destroy_sync && flush;
}

static bool
place(const struct hook_surface *surface, struct mark *mark)
{
	void *sync = create_sync(surface->display,
				 EGL_SYNC_NATIVE_FENCE_ANDROID, NULL);

	if (!sync)
		return false;
	/* The extension promises a descriptor only after a flush. */
	flush();
	mark->handle = duplicate_fd(surface->display, sync);
	destroy_sync(surface->display, sync);
	return mark->handle >= 0;
}

static int64_t
read_mark(const struct mark *mark)
{
	struct sync_fence_info fences[FENCES_MAX] = { 0 };
	struct sync_file_info file = { .fence_count = FENCES_MAX,
				       .fences = (uintptr_t)fences };
	int64_t done_ns = MARK_LOST;

	if (hook_real_ioctl((int)mark->handle, SYNC_IOC_FILE_INFO, &file) !=
		    0 ||
	    file.status < 0)
		return MARK_LOST;
	if (file.status == 0)
		return MARK_PENDING;
	for (size_t i = 0; i < FENCES_MAX; i++)
		if (fences[i].timestamp_ns != 0)
			done_ns = MAX(done_ns, (int64_t)fences[i].timestamp_ns);
	return done_ns;
}

static void
release(const struct mark *mark)
{
	close((int)mark->handle);
}

const struct completion_method native_fence_method = {
	.is_offered = is_offered,
	.place = place,
	.read = read_mark,
	.release = release,
	.outlives_context = true,
};
