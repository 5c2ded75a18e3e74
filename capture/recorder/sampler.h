/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"

/** Watches the threads of each application that draws. */
struct sampler;

struct sampler *sampler_create(void);

/** Adds its last rows to the batch of the collector that it ran with. */
void sampler_destroy(struct sampler *sampler);

/** Learns now what the first round would, where the program runs already. */
void sampler_meet_processes(struct sampler *sampler, int64_t now_ns);

/**
 * Takes the rounds that are due, just after a drain. Returns when to drain and
 * call again.
 */
int64_t sampler_run(struct sampler *sampler, struct collector *collector,
		    int64_t now_ns);

/** One more round, so that a freeze is seen up to the end of the recording. */
void sampler_look_last(struct sampler *sampler, struct collector *collector);

struct frame_thread {
	pid_t pid;
	pid_t tid;
};

/**
 * The threads that work for frames, and after them those that were lately at
 * work while a frame was overdue. Returns how many, up to `max`.
 */
size_t sampler_frame_threads(const struct sampler *sampler,
			     struct frame_thread *threads, size_t max);

/** Time around a long frame, or in which a frame thread was held. */
struct late_stretch {
	pid_t pid; /* of the process that draws */
	int64_t start_ns;
	int64_t end_ns;
};

/** Takes what has passed of one since the last call. False if there is none. */
bool sampler_take_late(struct sampler *sampler, struct late_stretch *stretch);
