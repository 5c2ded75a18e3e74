/* SPDX-License-Identifier: MIT */
#include "capture/etnaviv/sampler.h"

#include <unistd.h>

#include "capture/clock.h"
#include "capture/drm/device.h"
#include "vpd/counter.h"

#define COMMAND_NOP 0x18000000U
#define FIRST_VALUE_WORD 1U
#define AFTER_WORD (FIRST_VALUE_WORD + SAMPLED_COUNT)
/* After a GPU hang the fence signals, and the values never come. */
#define LANDING_NS NS_PER_S

bool
etnaviv_sampler_init(struct etnaviv_sampler *sampler, int fd, uint32_t core,
		     struct vpd_error *error)
{
	static const uint32_t ids[SAMPLED_COUNT] = {
		[SAMPLED_TOTAL] = VPD_GPU_TOTAL_CYCLES,
		[SAMPLED_IDLE] = VPD_GPU_IDLE_CYCLES,
		[SAMPLED_READ] = VPD_GPU_READ,
		[SAMPLED_WRITE] = VPD_GPU_WRITE,
	};

	*sampler = (struct etnaviv_sampler){ .fd = fd,
					     .core = core,
					     .fence_fd = -1 };
	for (size_t i = 0; i < SAMPLED_COUNT; i++) {
		sampler->signals[i].counter_id = ids[i];
		sampler->signals[i].name =
			vpd_counter_by_id(ids[i])->etnaviv_name;
	}
	perfmon_find(device_ioctl, fd, core, sampler->signals, SAMPLED_COUNT);
	if (!sampler->signals[SAMPLED_TOTAL].found ||
	    !sampler->signals[SAMPLED_IDLE].found)
		return vpd_fail(error, "this etnaviv has no cycle counters");
	if (!perfmon_buffer_init(device_ioctl, fd, &sampler->buffer))
		return vpd_fail(error,
				"etnaviv gave no memory for counters: %s",
				strerror(errno));
	return true;
}

static void
forget_sample(struct etnaviv_sampler *sampler)
{
	if (sampler->fence_fd >= 0)
		close(sampler->fence_fd);
	sampler->fence_fd = -1;
}

void
etnaviv_sampler_finish(struct etnaviv_sampler *sampler)
{
	forget_sample(sampler);
	munmap(sampler->buffer.memory, PERFMON_BUFFER_BYTES);
}

static uint32_t
list_requests(const struct etnaviv_sampler *sampler,
	      struct etnaviv_request *requests)
{
	const struct etnaviv_request common = { .sequence = sampler->sequence };
	uint32_t count = 0;

	for (uint32_t i = 0; i < SAMPLED_COUNT; i++) {
		if (sampler->signals[i].found)
			requests[count++] = perfmon_request(
				common, &sampler->signals[i], ETNAVIV_BEFORE,
				FIRST_VALUE_WORD + i);
	}
	requests[count++] =
		perfmon_request(common, &sampler->signals[SAMPLED_TOTAL],
				ETNAVIV_AFTER, AFTER_WORD);
	return count;
}

bool
etnaviv_sampler_submit(struct etnaviv_sampler *sampler)
{
	static const uint32_t commands[] = { COMMAND_NOP, 0 };
	const struct etnaviv_submit_buffer buffer = {
		.flags = ETNAVIV_BUFFER_READ | ETNAVIV_BUFFER_WRITE,
		.handle = sampler->buffer.handle,
	};
	struct etnaviv_request requests[SAMPLED_COUNT + 1];
	struct etnaviv_submit submit = {
		.core = sampler->core,
		.pipe = ETNAVIV_PIPE_3D,
		.buffers = (uintptr_t)&buffer,
		.buffer_count = 1,
		.stream = (uintptr_t)commands,
		.stream_bytes = sizeof(commands),
		.flags = ETNAVIV_SUBMIT_FENCE_OUT,
		.requests = (uintptr_t)requests,
	};

	sampler->sequence++;
	submit.request_count = list_requests(sampler, requests);
	sampler->submitted_ns = clock_now_ns();
	if (device_ioctl(sampler->fd, ETNAVIV_SUBMIT, &submit) != 0)
		return false;
	sampler->fence_fd = submit.fence_fd;
	return true;
}

enum fence_state
etnaviv_sampler_collect(struct etnaviv_sampler *sampler, int64_t now_ns,
			struct etnaviv_sample *sample)
{
	const struct perfmon_buffer *buffer = &sampler->buffer;
	enum fence_state state =
		fence_read(device_ioctl, sampler->fence_fd, &sample->time_ns);

	if (state == FENCE_DONE &&
	    !perfmon_has_landed(buffer, sampler->sequence))
		state = now_ns - sample->time_ns < LANDING_NS ? FENCE_PENDING
							      : FENCE_FAILED;
	if (state == FENCE_PENDING)
		return state;

	forget_sample(sampler);
	sample->submitted_ns = sampler->submitted_ns;
	for (uint32_t i = 0; i < SAMPLED_COUNT; i++)
		sample->values[i] = perfmon_word(buffer, FIRST_VALUE_WORD + i);
	sample->held_cycles = perfmon_word(buffer, AFTER_WORD) -
			      sample->values[SAMPLED_TOTAL];
	return state;
}
