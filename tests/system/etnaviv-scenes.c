/* SPDX-License-Identifier: MIT */
/* Programs that use etnaviv as Mesa does on an i.MX8M Plus. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/hook/scene.h"
#include "tests/system/etnaviv-uapi.h"

#define FRAMES 6
#define PAGE_BYTES 4096U
#define ADDRESS_END (UINT64_C(1) << 32)

enum pipe {
	GPU,
	BLITTER,
	NPU
};

static int
open_node(void)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/dev/dri/renderD128",
		 getenv("VIVSCOPE_SYSROOT"));
	return open(path, O_RDWR | O_CLOEXEC);
}

/* Each job has a buffer of its own, placed from the top. Returns its handle. */
static uint32_t
submit(int fd, enum pipe pipe, uint32_t length_us)
{
	struct gem_new buffer = { .size = PAGE_BYTES };
	struct submit_bo entry = { 0 };
	struct gem_submit job = { .pipe = pipe,
				  .exec_state = pipe == BLITTER,
				  .flags = SUBMIT_SOFTPIN,
				  .stream = (uintptr_t)&length_us,
				  .stream_size = sizeof(length_us),
				  .bos = (uintptr_t)&entry,
				  .nr_bos = 1 };

	CHECK(ioctl(fd, GEM_NEW, &buffer) == 0);
	entry.handle = buffer.handle;
	entry.presumed = ADDRESS_END - (uint64_t)buffer.handle * PAGE_BYTES;
	CHECK(ioctl(fd, GEM_SUBMIT, &job) == 0);
	return buffer.handle;
}

static void
wait_for_pipe(int fd, enum pipe pipe)
{
	CHECK(ioctl(fd, WAIT_FENCE, &(struct wait_fence){ .pipe = pipe }) == 0);
}

static void
wait_for_buffer(int fd, uint32_t handle)
{
	CHECK(ioctl(fd, CPU_PREP, &(struct cpu_prep){ .handle = handle }) == 0);
}

/* Even frames wait for the other cores, and odd ones for the GPU. */
static void
scene_npu(void)
{
	EGLSurface surface = start_drawing();
	const int gl_fd = open_node();
	const int npu_fd = open_node();

	for (int frame = 0; frame < FRAMES; frame += 2) {
		submit(gl_fd, GPU, 1000);
		wait_for_buffer(npu_fd, submit(npu_fd, NPU, 20000));
		submit(npu_fd, NPU, 20000);
		wait_for_pipe(npu_fd, NPU);
		submit(npu_fd, BLITTER, 5000);
		wait_for_pipe(npu_fd, BLITTER);
		swap(surface);
		wait_for_buffer(gl_fd, submit(gl_fd, GPU, 1000));
		swap(surface);
	}
	CHECK(eglTerminate(display));
}

static pthread_barrier_t both_submitted;

static void *
draw_in_step(void *fd)
{
	EGLSurface surface = start_drawing();

	for (int frame = 0; frame < FRAMES; frame++) {
		submit(*(int *)fd, GPU, 20000);
		pthread_barrier_wait(&both_submitted);
		wait_for_pipe(*(int *)fd, GPU);
		swap(surface);
	}
	CHECK(eglDestroySurface(display, surface));
	return NULL;
}

static void
scene_threads(void)
{
	int fd = open_node();
	pthread_t other;

	pthread_barrier_init(&both_submitted, NULL, 2);
	CHECK(pthread_create(&other, NULL, draw_in_step, &fd) == 0);
	draw_in_step(&fd);
	pthread_join(other, NULL);
}

static void
scene_bad_submit(void)
{
	swap(start_drawing());
	CHECK(ioctl(open_node(), GEM_SUBMIT,
		    &(struct gem_submit){ .stream_size = 3 }) != 0 &&
	      errno == EINVAL);
}

/* No descriptor is left for the fence that the hook asks for. */
static void
scene_no_descriptors(void)
{
	const int fd = open_node();

	swap(start_drawing());
	CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 }) == 0);
	submit(fd, GPU, 1000);
}

const struct scene scenes[] = {
	SCENE(npu), SCENE(threads), SCENE(bad_submit), SCENE(no_descriptors),
	{ 0 },
};
