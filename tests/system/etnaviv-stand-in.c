/* SPDX-License-Identifier: MIT */
/*
 * etnaviv with an MMUv2, behind a plain file called renderD128. The file names
 * the cores, and holds the buffers. A job lasts as many microseconds as the
 * first word of its stream says. Each submit and wait is logged to stderr.
 */
#include <libdrm/drm.h>
#include <linux/sync_file.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/clock.h"
#include "tests/system/etnaviv-uapi.h"
#include "tests/system/stand-in.h"

#define MAX_PIPES 4
#define MAX_BUFFERS 64
#define BUFFER_SPACING 0x10000
#define SOFTPIN_START 0x400000
#define VERTICES_A_JOB 7
#define POINTER(type, number) ((type *)(uintptr_t)(number)) /* NOLINT */

/* As in etnaviv_hwdb.c. The letter is what the file says. */
static const struct identity {
	char letter;
	uint32_t model, product_id, features, minor_features2;
} identities[] = {
	{ 'g', 0x7000, 0x70003, 0xe0287cad, 0xeb9d4fbf },   /* i.MX8MP's GPU */
	{ 'b', 0x520, 0x5202, 0xe02c7eca, 0xcedf0080 },     /* its 2D core */
	{ 'n', 0x8000, 0x5080009, 0xe0287cac, 0xeb9d6fbf }, /* its NPU */
	{ 'd', 0x400, 0x70001, 0xa0e9e004, 0xce110010 }, /* divides its clock */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t pipe_free_ns[MAX_PIPES];
static uint32_t buffer_count;
static struct {
	uint64_t size;
	uint64_t address;
	int64_t busy_until_ns;
} buffers[MAX_BUFFERS];

static int
get_param(int fd, struct get_param *query)
{
	const struct identity *core = NULL;
	char letter = 0;

	if (pread(fd, &letter, 1, query->pipe) < 0)
		return -1;
	for (size_t i = 0; i < ARRAY_LENGTH(identities); i++) {
		if (identities[i].letter == letter)
			core = &identities[i];
	}
	if (!core)
		return fail(ENXIO);
	if (query->param == PARAM_MODEL)
		query->value = core->model;
	else if (query->param == PARAM_FEATURES_0)
		query->value = core->features;
	else if (query->param == PARAM_FEATURES_3)
		query->value = core->minor_features2;
	else if (query->param == PARAM_PRODUCT_ID)
		query->value = core->product_id;
	else if (query->param == PARAM_SOFTPIN_START)
		query->value = SOFTPIN_START;
	else
		return fail(EINVAL);
	return 0;
}

static int
new_buffer(int fd, struct gem_new *request)
{
	if (buffer_count + 1 == MAX_BUFFERS)
		return fail(ENOMEM);
	request->handle = ++buffer_count;
	buffers[request->handle].size = request->size;
	return ftruncate(fd, (off_t)MAX_BUFFERS * BUFFER_SPACING);
}

/* etnaviv_iommu_insert_exact() moves only mappings that no job uses. */
static bool
is_in_the_way(const struct submit_bo *wanted)
{
	for (uint32_t handle = 1; handle <= buffer_count; handle++) {
		if (handle != wanted->handle &&
		    buffers[handle].busy_until_ns > clock_now_ns() &&
		    wanted->presumed <
			    buffers[handle].address + buffers[handle].size &&
		    buffers[handle].address <
			    wanted->presumed + buffers[wanted->handle].size)
			return true;
	}
	return false;
}

static void
store(int fd, uint32_t handle, uint32_t word, uint32_t value)
{
	if (pwrite(fd, &value, sizeof(value),
		   (off_t)handle * BUFFER_SPACING + (off_t)word * 4) < 0)
		abort();
}

static int
submit(int fd, struct gem_submit *job)
{
	const struct submit_bo *bos = POINTER(struct submit_bo, job->bos);
	const struct submit_pmr *pmrs = POINTER(struct submit_pmr, job->pmrs);
	int64_t done_ns;

	fputs("etnaviv: submit\n", stderr);
	if (job->pipe >= MAX_PIPES || job->stream_size % 4 != 0)
		return fail(EINVAL);
	for (uint32_t i = 0; i < job->nr_bos; i++) {
		if ((job->flags & SUBMIT_SOFTPIN) && is_in_the_way(&bos[i]))
			return fail(ENOSPC);
	}
	done_ns = MAX(pipe_free_ns[job->pipe], clock_now_ns()) +
		  *POINTER(uint32_t, job->stream) * NS_PER_US;
	if (job->flags & SUBMIT_FENCE_FD_OUT) {
		job->fence_fd = memfd_create("sync_file", MFD_CLOEXEC);
		if (job->fence_fd < 0 ||
		    write(job->fence_fd, &done_ns, sizeof(done_ns)) < 0)
			return -1;
	}
	pipe_free_ns[job->pipe] = done_ns;
	for (uint32_t i = 0; i < job->nr_bos; i++) {
		buffers[bos[i].handle].address = bos[i].presumed;
		buffers[bos[i].handle].busy_until_ns = done_ns;
	}
	for (uint32_t i = 0; i < job->nr_pmrs; i++) {
		const uint32_t handle = bos[pmrs[i].read_idx].handle;

		store(fd, handle, pmrs[i].read_offset,
		      pmrs[i].flags == PMR_POST ? VERTICES_A_JOB : 0);
		store(fd, handle, 0, pmrs[i].sequence);
	}
	return 0;
}

static int
wait_until(int64_t time_ns, bool may_block)
{
	const struct timespec time = timespec_from_ns(time_ns);

	fputs("etnaviv: wait\n", stderr);
	if (!may_block)
		return time_ns > clock_now_ns() ? fail(EBUSY) : 0;
	pthread_mutex_unlock(&lock);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
	pthread_mutex_lock(&lock);
	return 0;
}

static int
answer(int fd, unsigned long request, void *argument)
{
	struct drm_version *version = argument;
	struct gem_info *info = argument;
	const struct wait_fence *wait = argument;
	const struct cpu_prep *prepare = argument;

	switch (request) {
	case DRM_IOCTL_VERSION:
		version->version_major = 1;
		version->version_minor = 4;
		snprintf(version->name, version->name_len, "etnaviv");
		return 0;
	case GET_PARAM:
		return get_param(fd, argument);
	case GEM_NEW:
		return new_buffer(fd, argument);
	case GEM_INFO:
		info->offset = (uint64_t)info->handle * BUFFER_SPACING;
		return 0;
	case GEM_SUBMIT:
		return submit(fd, argument);
	case WAIT_FENCE:
		return wait_until(pipe_free_ns[wait->pipe],
				  !(wait->flags & WAIT_NONBLOCK));
	case CPU_PREP:
		return wait_until(buffers[prepare->handle].busy_until_ns,
				  !(prepare->op & PREP_NOSYNC));
	case PM_QUERY_DOM:
		*(struct pm_domain *)argument = (struct pm_domain){
			.iter = 0xff, .nr_signals = 1, .name = "SH"
		};
		return 0;
	case PM_QUERY_SIG:
		*(struct pm_signal *)argument = (struct pm_signal){
			.iter = 0xffff, .name = "RENDERED_VERTICE_COUNTER"
		};
		return 0;
	default:
		return fail(EINVAL);
	}
}

static int
describe_fence(int fd, const struct sync_file_info *file)
{
	struct sync_fence_info *fence =
		POINTER(struct sync_fence_info, file->sync_fence_info);
	int64_t done_ns;

	if (pread(fd, &done_ns, sizeof(done_ns), 0) < 0)
		return -1;
	fence->status = done_ns <= clock_now_ns();
	fence->timestamp_ns = fence->status ? (uint64_t)done_ns : 0;
	return 0;
}

bool
etnaviv_stand_in(int fd, unsigned long request, void *argument, int *result)
{
	if (request == SYNC_IOC_FILE_INFO &&
	    path_holds(fd, "memfd:sync_file")) {
		*result = describe_fence(fd, argument);
		return true;
	}
	if (!path_holds(fd, "/dev/dri/renderD128"))
		return false;
	pthread_mutex_lock(&lock);
	*result = answer(fd, request, argument);
	pthread_mutex_unlock(&lock);
	return true;
}
