/* SPDX-License-Identifier: MIT */
/* Scenes for the fake driver: where and when frames are made. */
#include "tests/hook/scene.h"

#include <fcntl.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/clock.h"

#define PLANTED_NS (20 * NS_PER_MS)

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
	animate(start_drawing(), 10);
}

static void
burn(void)
{
	int64_t end_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + PLANTED_NS;

	while (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		continue;
}

static pthread_barrier_t main_turn;

static void *
render_split(void *unused)
{
	EGLSurface surface = start_drawing();

	animate(surface, 1);
	burn(); /* frame 1 */
	animate(surface, 1);
	glClear(GL_COLOR_BUFFER_BIT); /* frame 2 */
	burn();
	swap(surface);
	usleep(PLANTED_NS / NS_PER_US); /* frame 3 */
	animate(surface, 1);
	pthread_barrier_wait(&main_turn); /* frame 4 */
	pthread_barrier_wait(&main_turn);
	animate(surface, 1);
	return NULL;
}

static void
scene_split(void)
{
	pthread_t thread;

	pthread_barrier_init(&main_turn, NULL, 2);
	CHECK(pthread_create(&thread, NULL, render_split, NULL) == 0);
	pthread_barrier_wait(&main_turn);
	burn();
	pthread_barrier_wait(&main_turn);
	pthread_join(thread, NULL);
}

/* Frame 30 builds a program, uploads 8 MB, draws and waits for the GPU. */
static void
scene_stall(void)
{
	const GLuint program = 7;
	EGLSurface surface = start_drawing();
	GLint status;

	animate(surface, 30);
	glLinkProgram(program);
	glGetProgramiv(program, GL_LINK_STATUS, &status);
	glUseProgram(program);
	glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 2048, 1024, GL_RGBA,
			GL_UNSIGNED_BYTE, &status);
	glDrawArrays(GL_TRIANGLES, 0, 3);
	glFinish();
	animate(surface, 10);
}

static void
scene_small_upload(void)
{
	static const float vertex[4];
	EGLSurface surface = start_drawing();

	animate(surface, 1);
	glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof(vertex), vertex);
	animate(surface, 1);
}

static void *
render_alone(void *frames)
{
	animate(start_drawing(), *(const int *)frames);
	return NULL;
}

static void
scene_threads(void)
{
	static int frames[] = { 100, 200, 300, 400 };
	pthread_t threads[ARRAY_LENGTH(frames)];

	for (size_t i = 0; i < ARRAY_LENGTH(frames); i++)
		CHECK(pthread_create(&threads[i], NULL, render_alone,
				     &frames[i]) == 0);
	for (size_t i = 0; i < ARRAY_LENGTH(frames); i++)
		pthread_join(threads[i], NULL);
}

static void *
render_on(void *surface)
{
	CHECK(eglMakeCurrent(display, surface, surface, new_context(NULL)));
	animate(surface, 5);
	CHECK(eglMakeCurrent(display, NULL, NULL, NULL));
	return NULL;
}

static void
scene_moving(void)
{
	EGLSurface surface = new_surface();
	pthread_t thread;

	render_on(surface);
	CHECK(pthread_create(&thread, NULL, render_on, surface) == 0);
	pthread_join(thread, NULL);
}

/* Draws 1 and 2 calls on two surfaces, and only then swaps them. */
static void
scene_two_surfaces(void)
{
	EGLSurface surfaces[] = { new_surface(), new_surface() };
	EGLContext context = new_context(NULL);

	for (int frame = 0; frame < 10; frame++) {
		for (int step = 0; step < 4; step++) {
			EGLSurface surface = surfaces[step % 2];

			CHECK(eglMakeCurrent(display, surface, surface,
					     context));
			for (int i = 0; step < 2 && i <= step; i++)
				glClear(GL_COLOR_BUFFER_BIT);
			if (step >= 2)
				swap(surface);
		}
	}
}

/* More surfaces, one after another, than the hook holds at once. */
static void
scene_many_surfaces(void)
{
	EGLContext context = new_context(NULL);

	for (int i = 0; i < 300; i++) {
		EGLSurface surface = new_surface();

		CHECK(eglMakeCurrent(display, surface, surface, context));
		animate(surface, i % 100 == 99 ? 2 : 0);
		CHECK(eglDestroySurface(display, surface));
	}
}

static void
scene_too_many_surfaces(void)
{
	for (int i = 0; i < 300; i++)
		new_surface();
	scene_plain();
}

/* 30 frames, then 10 after exec; 7 in a child, and 10 in a command. */
static void
scene_family(void)
{
	EGLSurface surface = start_drawing();
	const char *self = getenv("SCENE");
	int status;
	pid_t child;

	animate(surface, 10);
	child = fork();
	if (child == 0) {
		animate(surface, 7);
		_exit(0);
	}
	animate(surface, 10);
	CHECK(self && waitpid(child, &status, 0) == child && status == 0);
	CHECK(system("\"$SCENE\" plain") == 0); /* NOLINT(cert-env33-c) */
	animate(surface, 10);
	CHECK(execl(self, self, "plain", NULL) == 0);
}

static void
scene_locale(void)
{
	CHECK(setlocale(LC_ALL, ""));
	scene_stall();
	printf("%s %.1f\n", setlocale(LC_NUMERIC, NULL), 1.5);
}

/* As a daemon does: closes what it does not know, and opens its own. */
static void *
render_and_close(void *fd)
{
	EGLSurface surface = start_drawing();

	animate(surface, 5);
	for (int i = STDERR_FILENO + 1; i < 64; i++)
		close(i);
	*(int *)fd = open(getenv("SCENE") ?: "", O_RDONLY);
	usleep(1000);
	animate(surface, 5);
	return NULL;
}

static void
scene_closing(void)
{
	pthread_t thread;
	char magic[4];
	int fd;

	CHECK(pthread_create(&thread, NULL, render_and_close, &fd) == 0);
	pthread_join(thread, NULL);
	CHECK(read(fd, magic, 4) == 4 && memcmp(magic, "\177ELF", 4) == 0);
}

/* Marks each frame of a render thread, which sleeps, in a system call trace. */
static void *
render_traced(void *unused)
{
	EGLSurface surface = start_drawing();
	const struct timespec pause = { .tv_nsec = 1000 };

	for (int frame = 0; frame < 40; frame++) {
		getppid();
		syscall(SYS_nanosleep, &pause, NULL);
		glDrawArrays(GL_TRIANGLES, 0, 3);
		animate(surface, 1);
	}
	return NULL;
}

static void
scene_traced(void)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, render_traced, NULL) == 0);
	pthread_join(thread, NULL);
}

const struct scene scenes[] = {
	SCENE(plain),         SCENE(split),
	SCENE(stall),         SCENE(threads),
	SCENE(moving),        SCENE(two_surfaces),
	SCENE(many_surfaces), SCENE(too_many_surfaces),
	SCENE(family),        SCENE(locale),
	SCENE(closing),       SCENE(traced),
	SCENE(small_upload),  { NULL, NULL },
};
