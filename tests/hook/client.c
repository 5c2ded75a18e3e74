/* SPDX-License-Identifier: MIT */
/*
 * client ROUTE [SWAP]: draws 50 frames on the fake driver, which it reaches by
 * ROUTE, and checks on the way that its state is as the driver left it.
 */
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "tests/hook/check.h"
#include "tests/hook/functions.h"

#define FRAMES 50
#define SLEEPY_FRAME 20

static struct functions api;
static void *egl_library;
static void *gles_library;

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__)
/* As unwinders and ThreadSanitizer do. */
int
dl_iterate_phdr(int (*callback)(struct dl_phdr_info *, size_t, void *),
		void *data)
{
	__typeof__(&dl_iterate_phdr) next = dlsym(RTLD_NEXT, __func__);

	return next(callback, data);
}
#endif

static void *
look_up(const char *route, const char *name)
{
	if (strcmp(route, "default") == 0)
		return dlsym(RTLD_DEFAULT, name);
	if (strcmp(route, "get-proc") == 0) {
		__typeof__(&eglGetProcAddress) get =
			dlsym(egl_library, "eglGetProcAddress");

		return (void *)get(name);
	}
	return dlsym(name[0] == 'e' ? egl_library : gles_library, name);
}

static void
load(const char *route)
{
	int scope = strcmp(route, "default") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
	void (*take_linked)(struct functions * functions) = NULL;

	if (strcmp(route, "linked") == 0)
		take_linked = dlsym(RTLD_DEFAULT, "linked_functions");
	if (strcmp(route, "plugin") == 0)
		take_linked =
			dlsym(dlopen("libplugin.so", RTLD_LAZY | RTLD_LOCAL),
			      "linked_functions");
	if (take_linked) {
		take_linked(&api);
		return;
	}
	/* Nothing has loaded EGL yet, so a probe for it must fail. */
	if (!egl_library && !getenv("OTHER_PRELOAD")) {
		CHECK(!dlsym(RTLD_DEFAULT, "eglSwapBuffers") && dlerror());
		CHECK(!dlsym(dlopen(NULL, RTLD_LAZY), "glClear") && dlerror());
	}
	egl_library = dlopen("libEGL.so.1", RTLD_LAZY | scope);
	gles_library = dlopen("libGLESv2.so.2", RTLD_LAZY | scope);
	CHECK(egl_library && gles_library);
	CHECK(!dlsym(egl_library, "glDrawElements") && dlerror());
#define LOOK_UP(name) CHECK((api.name = look_up(route, #name)) != NULL);
	CLIENT_FUNCTIONS(LOOK_UP)
}

static void
draw(void)
{
	api.glClear(GL_COLOR_BUFFER_BIT);
	api.glCopyImageSubData(1, 2, -3, 4, 5, 6, 7, 8, -9, 10, 11, 12, 13, 14,
			       15);
	api.glUniform4f(-1, 0.5F, 1.5F, 2.5F, 3.5F);
	api.glWaitSync(NULL, 0, UINT64_C(0x123456789abcdef));
}

static void
use_libc(void)
{
	const struct timespec one_ms = { .tv_nsec = 1000000 };
	int ends[2];
	int waiting = 0;

	CHECK(usleep(1000) == 0 && nanosleep(&one_ms, NULL) == 0);
	CHECK(clock_nanosleep(CLOCK_MONOTONIC, 0, &one_ms, NULL) == 0);
	CHECK(pipe(ends) == 0 && write(ends[1], "abc", 3) == 3);
	CHECK(ioctl(ends[0], FIONREAD, &waiting) == 0 && waiting == 3);
	CHECK(ioctl(-1, FIONREAD, &waiting) == -1 && errno == EBADF);
}

static void
animate(const char *swap_name)
{
	static const EGLint damage[] = { 1, 2, 3, 4 };
	PFNEGLSWAPBUFFERSWITHDAMAGEKHRPROC swap_damage =
		swap_name ? (void *)api.eglGetProcAddress(swap_name) : NULL;
	EGLDisplay display = api.eglGetDisplay(EGL_DEFAULT_DISPLAY);
	EGLSurface surface;
	EGLConfig config;
	EGLint count;

	CHECK(api.eglInitialize(display, NULL, NULL));
	CHECK(api.eglChooseConfig(display, NULL, &config, 1, &count));
	surface = api.eglCreateWindowSurface(display, config, 0, NULL);
	CHECK(api.eglMakeCurrent(
		display, surface, surface,
		api.eglCreateContext(display, config, NULL, NULL)));
	CHECK(api.eglSwapInterval(display, 2));
	for (int frame = 0; frame < FRAMES; frame++) {
		if (frame == SLEEPY_FRAME)
			use_libc();
		CHECK(!api.eglSwapBuffers(display, EGL_NO_SURFACE));
		errno = ERANGE;
		draw();
		CHECK(errno == ERANGE && api.eglGetError() == EGL_BAD_SURFACE);
		CHECK(swap_name ? swap_damage(display, surface, damage, 1)
				: api.eglSwapBuffers(display, surface));
		CHECK(errno == EDOM && api.eglGetError() == EGL_SUCCESS);
	}
	CHECK(api.eglTerminate(display));
}

/* Takes the place that an unloaded library has left, so that it must move. */
static void
unload(void)
{
	CHECK(dlclose(egl_library) == 0 && dlclose(gles_library) == 0);
	for (int i = 0; i < 64; i++)
		CHECK(mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0) != MAP_FAILED);
}

/* The first call of a function is when the hook looks for the driver's. */
static void
check_dlerror_survives(void)
{
	CHECK(!dlopen("libabsent.so", RTLD_LAZY));
	draw();
	CHECK(strstr(dlerror() ?: "", "libabsent.so"));
}

int
main(int argc, char **argv)
{
	void *angle = getenv("ANGLE") ? dlopen("libangle.so", RTLD_LAZY) : NULL;

	CHECK(argc >= 2 && (angle || !getenv("ANGLE")));
	load(argv[1]);
	check_dlerror_survives();
	animate(argv[2]);
	if (strcmp(argv[1], "reload") == 0) {
		unload();
		load(argv[1]);
		animate(argv[2]);
	}
	if (angle) {
		__typeof__(&eglSwapBuffers) swap =
			dlsym(angle, "eglSwapBuffers");

		printf("angle: %u\n", swap(NULL, NULL));
	}
	return 0;
}
