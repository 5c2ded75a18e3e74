/* SPDX-License-Identifier: MIT */
/*
 * Watches an application's calls to etnaviv: how long it waits for the GPU,
 * and when each submit ends. For that it asks for the submit's fence, which
 * adds no flush and no work for the GPU.
 */
#include <fcntl.h>
#include <linux/ioctl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/hook/drivers/etnaviv-device.h"
#include "capture/hook/drivers/etnaviv-jobs.h"
#include "capture/hook/drivers/etnaviv-waits.h"

/* A job this young is seldom done, and asking takes a system call. */
#define JUST_SUBMITTED_NS NS_PER_MS

struct submitter {
	struct etnaviv_jobs jobs;
	bool counters_failed;
	/* The submit under way: the application's, and what the kernel gets. */
	struct etnaviv_submit *original;
	struct etnaviv_submit copy;
	uint32_t sequence;
	int64_t start_ns;
};

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t submitter_key;
static _Atomic bool has_key;

static void
destroy_submitter(void *data)
{
	struct submitter *submitter = data;

	etnaviv_jobs_clear(&submitter->jobs);
	etnaviv_counters_destroy(submitter->jobs.counters);
	free(submitter);
}

static void
create_key(void)
{
	has_key = pthread_key_create(&submitter_key, destroy_submitter) == 0;
}

static struct submitter *
find_submitter(void)
{
	return has_key ? pthread_getspecific(submitter_key) : NULL;
}

static void
read_process_name(char *name, size_t size)
{
	const int fd = open("/proc/self/comm", O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return;
	if (read(fd, name, size - 1) > 0)
		name[strcspn(name, "\n")] = '\0';
	close(fd);
}

static struct submitter *
ensure_submitter(void)
{
	struct submitter *submitter;

	pthread_once(&key_once, create_key);
	submitter = find_submitter();
	if (submitter || !has_key)
		return submitter;
	submitter = calloc(1, sizeof(*submitter));
	if (!submitter || pthread_setspecific(submitter_key, submitter) != 0) {
		free(submitter);
		return NULL;
	}
	read_process_name(submitter->jobs.process,
			  sizeof(submitter->jobs.process));
	hook_account_wait(HOOK_WAIT_GPU, 0);
	return submitter;
}

static uint32_t
attach_counters(struct submitter *submitter, const struct hook_ioctl *call)
{
	struct etnaviv_jobs *jobs = &submitter->jobs;
	const uint32_t core = submitter->copy.core;

	if (!(hook_modes() & HOOK_MODE_COUNTERS) ||
	    submitter->counters_failed || call->request != ETNAVIV_SUBMIT)
		return 0;
	if (jobs->counters &&
	    !etnaviv_counters_suit(jobs->counters, call->fd, core)) {
		etnaviv_jobs_clear(jobs);
		etnaviv_counters_destroy(jobs->counters);
		jobs->counters = NULL;
	}
	if (!jobs->counters)
		jobs->counters = etnaviv_counters_create(call->fd, core);
	submitter->counters_failed = !jobs->counters;
	return jobs->counters ? etnaviv_counters_attach(jobs->counters,
							&submitter->copy)
			      : 0;
}

static bool
begin_submit(struct hook_ioctl *call)
{
	const struct etnaviv_submit *submit = call->argument;
	struct submitter *submitter =
		submit->pipe == ETNAVIV_PIPE_3D ? ensure_submitter() : NULL;

	if (!submitter)
		return false;
	if (!etnaviv_jobs_have_room(&submitter->jobs))
		etnaviv_jobs_collect(&submitter->jobs, INT64_MAX);
	if (!etnaviv_jobs_have_room(&submitter->jobs)) {
		submitter->jobs.lost = true;
		return false;
	}
	submitter->original = call->argument;
	submitter->copy = (struct etnaviv_submit){ 0 };
	memcpy(&submitter->copy, call->argument, _IOC_SIZE(call->request));
	submitter->copy.flags |= ETNAVIV_SUBMIT_FENCE_OUT;
	submitter->sequence = attach_counters(submitter, call);
	call->argument = &submitter->copy;
	submitter->start_ns = clock_now_ns();
	return true;
}

static bool
before_ioctl(struct hook_ioctl *call)
{
	int minor;

	if (_IOC_TYPE(call->request) != DRM_TYPE || !call->argument)
		return false;
	minor = etnaviv_identify(hook_real_ioctl, call->fd, call->request);
	if (etnaviv_is_submit(call->request))
		return minor >= ETNAVIV_MINOR_FENCE_FILES && begin_submit(call);
	return minor != NOT_ETNAVIV && etnaviv_wait_begin(call);
}

/* What was added must never be why the application's submit fails. */
static void
submit_unchanged(struct submitter *submitter, struct hook_ioctl *call)
{
	const bool had_descriptors = call->error != EMFILE;

	call->result =
		hook_real_ioctl(call->fd, call->request, submitter->original);
	if (call->result != 0) {
		call->error = errno;
		return;
	}
	submitter->jobs.lost = true;
	if (submitter->sequence != 0 && had_descriptors) {
		submitter->counters_failed = true;
		hook_emit_not_measured(
			"GPU counters per frame",
			"etnaviv refused a submit with the requests added",
			"GALLIUM_HUD can show a few of them");
	}
}

static void
end_submit(struct hook_ioctl *call)
{
	struct submitter *submitter = find_submitter();
	struct etnaviv_submit *original = submitter->original;
	int fence_fd = submitter->copy.fence_fd;

	if (call->result != 0) {
		if (call->error != EINTR && call->error != EAGAIN)
			submit_unchanged(submitter, call);
		return;
	}
	original->fence = submitter->copy.fence;
	if (original->flags & ETNAVIV_SUBMIT_FENCE_OUT) {
		original->fence_fd = fence_fd;
		fence_fd = fcntl(fence_fd, F_DUPFD_CLOEXEC, 0);
	}
	etnaviv_jobs_add_submit(&submitter->jobs, submitter->start_ns, fence_fd,
				submitter->sequence);
}

static void
after_ioctl(struct hook_ioctl *call)
{
	if (etnaviv_is_submit(call->request))
		end_submit(call);
	else
		etnaviv_wait_end(call);
}

static void
after_swap(struct hook_surface *surface, int64_t now_ns)
{
	struct submitter *submitter = find_submitter();

	if (!submitter)
		return;
	etnaviv_jobs_collect(&submitter->jobs, now_ns - JUST_SUBMITTED_NS);
	etnaviv_jobs_add_swap(&submitter->jobs, now_ns, surface->key,
			      surface->frame);
}

static void
surface_ending(struct hook_surface *surface)
{
	struct submitter *submitter = find_submitter();

	(void)surface;
	if (submitter)
		etnaviv_jobs_collect(&submitter->jobs, INT64_MAX);
}

static void
after_fork(void)
{
	struct submitter *submitter = find_submitter();

	if (!submitter)
		return;
	etnaviv_counters_abandon(submitter->jobs.counters);
	submitter->jobs.counters = NULL;
	pthread_setspecific(submitter_key, NULL);
	destroy_submitter(submitter);
}

static const struct hook_module etnaviv_module = {
	.after_swap = after_swap,
	.surface_ending = surface_ending,
	.after_fork = after_fork,
	.before_ioctl = before_ioctl,
	.after_ioctl = after_ioctl,
};
HOOK_MODULE(etnaviv_module);
