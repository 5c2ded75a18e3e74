/* SPDX-License-Identifier: MIT */
/* Scenes for the fake driver: programs that are legal, and easy to harm. */
#include "tests/hook/scene.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAMES 20
#define WORKERS 90
#define INTERRUPTIONS 300
#define FILTER_KILLS 0x80000000U
#define FILTER_ALLOWS 0x7fff0000U
#define FILTER_ALL_THREADS 4

extern int fake_swap_signal;

static sigjmp_buf escape;
static volatile sig_atomic_t interruptions;
static volatile sig_atomic_t is_child;

static void
animate(EGLSurface surface, int frames)
{
	for (int i = 0; i < frames; i++) {
		glClear(GL_COLOR_BUFFER_BIT);
		swap(surface);
	}
}

static void
scene_plain(void)
{
	animate(start_drawing(), FRAMES);
}

static void *
in_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;
	void *result;

	CHECK(pthread_create(&thread, NULL, run, argument) == 0);
	CHECK(pthread_join(thread, &result) == 0);
	return result;
}

/* A worker lets go of its context in either way, or not at all. */
static void *
work_and_end(void *number)
{
	EGLContext context = new_context(NULL);
	EGLSurface surface = new_surface();

	CHECK(eglMakeCurrent(display, surface, surface, context));
	glLinkProgram(3);
	animate(surface, 2);
	if (*(int *)number % 3 == 0)
		CHECK(eglMakeCurrent(display, NULL, NULL, NULL));
	if (*(int *)number % 3 == 1)
		CHECK(eglReleaseThread());
	CHECK(eglDestroySurface(display, surface));
	CHECK(eglDestroyContext(display, context));
	return NULL;
}

static void
print_usage(void)
{
	DIR *folder = opendir("/proc/self/fd");
	int descriptors = 0;

	CHECK(folder);
	while (readdir(folder))
		descriptors++;
	closedir(folder);
#ifdef __GLIBC__
	printf("%zu ", mallinfo2().uordblks);
#endif
	printf("%d\n", descriptors);
}

static void
scene_workers(void)
{
	for (int i = 0; i <= WORKERS; i++) {
		in_thread(work_and_end, &i);
		if (i % WORKERS == 0)
			print_usage();
	}
}

/* None of these calls is a cancellation point, and nor is a thread's return. */
static void *
draw_while_cancelled(void *result)
{
	const struct timespec pause = { .tv_nsec = 1000 };
	EGLSurface surface;

	pthread_cancel(pthread_self());
	eglGetDisplay((EGLNativeDisplayType)&display);
	surface = start_drawing();
	for (int i = 0; i < FRAMES; i++) {
		syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &pause, NULL);
		animate(surface, 1);
	}
	CHECK(eglDestroySurface(display, surface));
	return result;
}

static void *
draw_and_be_cancelled(void *result)
{
	draw_while_cancelled(result);
	pthread_testcancel();
	return result;
}

static void
scene_cancel(void)
{
	CHECK(in_thread(draw_while_cancelled, &display) == &display);
	CHECK(in_thread(draw_and_be_cancelled, NULL) == PTHREAD_CANCELED);
}

static void
jump_away(int number)
{
	interruptions++;
	siglongjmp(escape, 1);
}

static void
interrupt_after(void (*handler)(int), long delay_us)
{
	const struct itimerval timer = { .it_value.tv_usec = delay_us };

	signal(SIGALRM, handler);
	CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

/* Out of a swap, and then out of a glFinish that FAKE_SLOW makes long. */
static void
scene_jump(void)
{
	EGLSurface surface = start_drawing();

	animate(surface, FRAMES);
	signal(SIGUSR1, jump_away);
	fake_swap_signal = SIGUSR1;
	if (!sigsetjmp(escape, 1))
		animate(surface, 1);
	fake_swap_signal = 0;
	animate(surface, FRAMES);
	if (!sigsetjmp(escape, 1)) {
		interrupt_after(jump_away, 5000);
		for (;;)
			glFinish();
	}
	animate(surface, FRAMES);
}

static void
fork_and_go_on(int number)
{
	const int saved_errno = errno;
	const pid_t child = fork();
	int status = 0;

	interruptions++;
	is_child = child == 0;
	if (child != 0 && (waitpid(child, &status, 0) != child || status != 0))
		_exit(3);
	errno = saved_errno;
}

/* The fake driver takes no lock, so a handler may cut in anywhere. */
static void
draw_through(void (*handler)(int))
{
	EGLContext context = new_context(NULL);
	EGLSurface surface = new_surface();
	int state;

	CHECK(eglMakeCurrent(display, surface, surface, context));
	animate(surface, 1);
	poll(NULL, 0, 0);
	sigsetjmp(escape, 1);
	while (interruptions < INTERRUPTIONS) {
		const int before = interruptions;

		interrupt_after(handler, 50 + before % 50);
		while (interruptions == before && !is_child) {
			eglMakeCurrent(display, surface, surface, context);
			animate(surface, 1);
			ioctl(-1, FIONREAD, &state);
		}
		if (is_child)
			_exit(0);
	}
	CHECK(pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &state) == 0 &&
	      state == PTHREAD_CANCEL_ENABLE);
	usleep(100000); /* for the recorder to empty the ring */
	surface = eglCreateWindowSurface(display, NULL, 0, NULL);
	CHECK(eglMakeCurrent(display, surface, surface, context));
	animate(surface, FRAMES);
}

static void
scene_fork_anywhere(void)
{
	draw_through(fork_and_go_on);
}

static void
scene_jump_anywhere(void)
{
	draw_through(jump_away);
}

/* Through the real libseccomp. BAR, or else ALLOW, names system calls. */
static void
install_filter(void)
{
	void *library = dlopen("libseccomp.so.2", RTLD_NOW);
	void *(*create)(uint32_t) = dlsym(library, "seccomp_init");
	int (*set)(void *, int, uint32_t) = dlsym(library, "seccomp_attr_set");
	int (*number_of)(const char *) =
		dlsym(library, "seccomp_syscall_resolve_name");
	int (*add)(void *, uint32_t, int, unsigned int, ...) =
		dlsym(library, "seccomp_rule_add");
	int (*load)(void *) = dlsym(library, "seccomp_load");
	const char *barred = getenv("BAR");
	char names[2048];
	void *filter;

	CHECK(library && create && set && number_of && add && load);
	snprintf(names, sizeof(names), "%s", barred ?: getenv("ALLOW") ?: "");
	filter = create(barred ? FILTER_ALLOWS : FILTER_KILLS);
	CHECK(set(filter, FILTER_ALL_THREADS, 1) == 0);
	for (char *name = strtok(names, " "); name; name = strtok(NULL, " "))
		CHECK(add(filter, barred ? FILTER_KILLS : FILTER_ALLOWS,
			  number_of(name), 0) == 0);
	CHECK(load(filter) == 0);
}

static void *
draw_plainly(void *unused)
{
	scene_plain();
	return NULL;
}

/* Draws on both sides of the filter, in a new thread, a child and after exec.
 */
static void
scene_sandbox(void)
{
	EGLSurface surface = start_drawing();
	const char *self = getenv("SCENE");
	int status;

	animate(surface, FRAMES);
	install_filter();
	animate(surface, FRAMES);
	in_thread(draw_plainly, NULL);
	if (fork() == 0) {
		animate(surface, FRAMES);
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);
	CHECK(self && execl(self, self, "plain", NULL) == 0);
}

static void
scene_strict(void)
{
	EGLSurface surface = start_drawing();

	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) == -1 &&
	      errno == EFAULT);
	animate(surface, FRAMES);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
	animate(surface, FRAMES);
	syscall(SYS_exit, 0);
}

const struct scene scenes[] = {
	SCENE(plain),   SCENE(workers),       SCENE(cancel),
	SCENE(jump),    SCENE(fork_anywhere), SCENE(jump_anywhere),
	SCENE(sandbox), SCENE(strict),        { NULL, NULL },
};
