/* SPDX-License-Identifier: MIT */
/*
 * Watches an application's calls to etnaviv: how long it waits for the GPU,
 * and when each submit ends. For that it asks for the submit's fence, which
 * adds no flush and no work for the GPU.
 */
#include <fcntl.h>
#include <linux/ioctl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/hook/core/thread.h"
#include "capture/hook/drivers/etnaviv-jobs.h"

#define SIZE_FIELD ((uint32_t)_IOC_SIZEMASK << _IOC_SIZESHIFT)
#define SCRATCH_START_NS 0

enum core_kind {
	CORE_NOT_ASKED,
	CORE_DRAWS,
	CORE_OTHER, /* a 2D core or an NPU */
};

struct submitter {
	struct etnaviv_jobs jobs;
	bool counters_failed;
	/* Where its last submit went, if not to the 3D core; or -1. */
	int other_core_fd;
	/* The submit under way: the application's, and what the kernel gets. */
	struct etnaviv_submit *original;
	struct etnaviv_submit copy;
	uint32_t sequence;
};

static _Thread_local struct submitter *own_submitter
	__attribute__((tls_model("initial-exec")));

static void
destroy_submitter(void)
{
	if (!own_submitter)
		return;
	etnaviv_jobs_clear(&own_submitter->jobs);
	etnaviv_counters_destroy(own_submitter->jobs.counters);
	free(own_submitter);
	own_submitter = NULL;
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
	struct submitter *submitter = own_submitter;

	if (submitter)
		return submitter;
	submitter = calloc(1, sizeof(*submitter));
	if (!submitter)
		return NULL;
	own_submitter = submitter;
	thread_end_on_exit();
	read_process_name(submitter->jobs.process,
			  sizeof(submitter->jobs.process));
	submitter->other_core_fd = -1;
	return submitter;
}

/* Other drivers use the same numbers, and a descriptor can change hands. */
static bool
is_etnaviv(int fd, int minor)
{
	struct drm_driver driver = { 0 };

	return drm_read_driver(hook_real_ioctl, fd, &driver) &&
	       strcmp(driver.name, ETNAVIV_DRIVER) == 0 &&
	       driver.minor >= minor;
}

/* A kernel has one etnaviv, whose cores never change. */
static bool
core_draws(int fd, uint32_t core)
{
	static _Atomic enum core_kind kinds[ETNAVIV_MAX_CORES];

	if (core >= ETNAVIV_MAX_CORES)
		return false;
	if (kinds[core] == CORE_NOT_ASKED)
		kinds[core] = perfmon_core_draws(hook_real_ioctl, fd, core)
				      ? CORE_DRAWS
				      : CORE_OTHER;
	return kinds[core] == CORE_DRAWS;
}

/* Older programs pass a shorter structure. */
static bool
is_submit(uint32_t request)
{
	return (request & ~SIZE_FIELD) == (ETNAVIV_SUBMIT & ~SIZE_FIELD) &&
	       _IOC_SIZE(request) >=
		       offsetof(struct etnaviv_submit, requests) &&
	       _IOC_SIZE(request) <= sizeof(struct etnaviv_submit);
}

static bool
waits_for_3d_core(const struct hook_ioctl *call)
{
	const struct etnaviv_wait *wait = call->argument;
	const struct etnaviv_prepare *prepare = call->argument;
	const struct submitter *submitter = own_submitter;

	switch (call->request) {
	case ETNAVIV_WAIT_FENCE:
	case ETNAVIV_WAIT_BUFFER:
		return is_etnaviv(call->fd, 0) &&
		       !(wait->flags & ETNAVIV_WAIT_NONBLOCK) &&
		       core_draws(call->fd, wait->core);
	case ETNAVIV_PREPARE:
		/* It names no core. An NPU's results are read after its job. */
		return is_etnaviv(call->fd, 0) &&
		       !(prepare->operation & ETNAVIV_PREPARE_NONBLOCK) &&
		       (!submitter || submitter->other_core_fd != call->fd);
	default:
		return false;
	}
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
	struct submitter *submitter = ensure_submitter();

	if (!submitter)
		return false;
	if (submit->pipe != ETNAVIV_PIPE_3D ||
	    !core_draws(call->fd, submit->core)) {
		submitter->other_core_fd = call->fd;
		return false;
	}
	submitter->other_core_fd = -1;
	/* Its waits are measured, even if it makes none. */
	hook_account_wait(HOOK_WAIT_GPU, 0);
	if (!etnaviv_jobs_have_room(&submitter->jobs))
		etnaviv_jobs_collect(&submitter->jobs);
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
	return true;
}

static bool
before_ioctl(struct hook_ioctl *call)
{
	bool taken;

	if (!call->argument)
		return false;
	taken = is_submit(call->request)
			? is_etnaviv(call->fd, ETNAVIV_MINOR_FENCE_FILES) &&
				  begin_submit(call)
			: waits_for_3d_core(call);
	if (taken)
		call->scratch[SCRATCH_START_NS] = clock_now_ns();
	return taken;
}

/*
 * What was added must never be why the application's submit fails. Any other
 * failure is the application's to see, and ENOMEM may even follow a queued job.
 */
static bool
failed_for_additions(const struct submitter *submitter, int error)
{
	if (error == EMFILE)
		return !(submitter->original->flags & ETNAVIV_SUBMIT_FENCE_OUT);
	return submitter->sequence != 0 && error != EINTR && error != EAGAIN &&
	       error != ENOMEM;
}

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
	struct submitter *submitter = own_submitter;
	struct etnaviv_submit *original = submitter->original;
	int fence_fd = submitter->copy.fence_fd;

	if (call->result != 0) {
		if (failed_for_additions(submitter, call->error))
			submit_unchanged(submitter, call);
		return;
	}
	original->fence = submitter->copy.fence;
	if (original->flags & ETNAVIV_SUBMIT_FENCE_OUT) {
		original->fence_fd = fence_fd;
		fence_fd = fcntl(fence_fd, F_DUPFD_CLOEXEC, 0);
	}
	etnaviv_jobs_add_submit(&submitter->jobs,
				call->scratch[SCRATCH_START_NS], fence_fd,
				submitter->sequence);
}

static void
after_ioctl(struct hook_ioctl *call)
{
	if (is_submit(call->request))
		end_submit(call);
	else
		hook_account_wait(HOOK_WAIT_GPU,
				  clock_now_ns() -
					  call->scratch[SCRATCH_START_NS]);
}

static void
after_swap(struct hook_surface *surface, int64_t now_ns)
{
	struct submitter *submitter = own_submitter;

	if (!submitter)
		return;
	etnaviv_jobs_collect(&submitter->jobs);
	etnaviv_jobs_add_swap(&submitter->jobs, now_ns, surface->key,
			      surface->frame);
}

static void
surface_ending(struct hook_surface *surface)
{
	struct submitter *submitter = own_submitter;

	(void)surface;
	if (submitter)
		etnaviv_jobs_collect(&submitter->jobs);
}

static void
after_fork(void)
{
	struct submitter *submitter = own_submitter;

	if (!submitter)
		return;
	etnaviv_counters_abandon(submitter->jobs.counters);
	submitter->jobs.counters = NULL;
	destroy_submitter();
}

static const struct hook_module etnaviv_module = {
	.after_swap = after_swap,
	.surface_ending = surface_ending,
	.thread_ending = destroy_submitter,
	.recorder_changed = destroy_submitter,
	.after_fork = after_fork,
	.before_ioctl = before_ioctl,
	.after_ioctl = after_ioctl,
};
HOOK_MODULE(etnaviv_module);
