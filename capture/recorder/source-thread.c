/* SPDX-License-Identifier: MIT */
#include "capture/recorder/source-thread.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/clock.h"
#include "capture/recorder/move-rows.h"
#include "capture/source-runner.h"
#include "vpd/alloc.h"

#define HANDOVER_NS (250 * NS_PER_MS)
/* A source that is stuck in a driver must not keep the file from closing. */
#define STOP_WAIT_S 5

struct source_thread {
	struct source_context context;
	struct source_runner *runner;
	pthread_t id;
	bool started;
	int stop_fd;
	/* For each stream of `outbox`, its id in the recorder's batch. */
	uint32_t batch_ids[VPD_MAX_STREAMS];

	pthread_mutex_t lock; /* guards the rest */
	pthread_cond_t changed;
	struct vpd_recording *outbox;
	int64_t last_frame_ns;
	bool finished;
};

static void
hand_over(struct source_thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	move_rows(thread->outbox, thread->context.batch);
	pthread_mutex_unlock(&thread->lock);
}

void
source_thread_collect(struct source_thread *thread, struct vpd_recording *batch)
{
	struct vpd_recording *rows = thread->outbox;

	pthread_mutex_lock(&thread->lock);
	for (size_t i = 0; i < rows->stream_count; i++) {
		struct vpd_stream *stream = rows->streams[i];
		struct vpd_stream *copy =
			i == 0 || thread->batch_ids[i] != 0
				? vpd_recording_stream(batch,
						       thread->batch_ids[i])
				: vpd_recording_add_stream(batch, stream->kind);

		if (!copy)
			continue;
		thread->batch_ids[i] = copy->id;
		copy_stream(batch, copy, rows, stream);
	}
	vpd_recording_clear_rows(rows);
	pthread_mutex_unlock(&thread->lock);
}

void
source_thread_set_last_frame(struct source_thread *thread, int64_t time_ns)
{
	pthread_mutex_lock(&thread->lock);
	thread->last_frame_ns = time_ns;
	pthread_mutex_unlock(&thread->lock);
}

static void
close_sources(struct source_thread *thread)
{
	source_runner_destroy(thread->runner);
	hand_over(thread);
	pthread_mutex_lock(&thread->lock);
	thread->finished = true;
	pthread_cond_signal(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
}

static void *
run_sources(void *data)
{
	struct source_thread *thread = data;
	int64_t handover_ns = clock_now_ns() + HANDOVER_NS;

	while (source_runner_wait(thread->runner, handover_ns,
				  thread->stop_fd)) {
		int64_t now_ns;

		pthread_mutex_lock(&thread->lock);
		thread->context.last_frame_ns = thread->last_frame_ns;
		pthread_mutex_unlock(&thread->lock);
		now_ns = source_runner_sample(thread->runner);
		if (now_ns >= handover_ns) {
			hand_over(thread);
			handover_ns = now_ns + HANDOVER_NS;
		}
	}
	close_sources(thread);
	return NULL;
}

struct source_thread *
source_thread_create(const struct source_options *options, bool system_wide)
{
	struct source_thread *thread = xcalloc(1, sizeof(*thread));
	pthread_condattr_t attributes;

	pthread_mutex_init(&thread->lock, NULL);
	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(&thread->changed, &attributes);
	thread->outbox = vpd_recording_create();
	thread->stop_fd = eventfd(0, EFD_CLOEXEC);
	thread->context = (struct source_context){
		.options = *options,
		.batch = vpd_recording_create(),
		.system_wide = system_wide,
	};
	thread->runner = source_runner_create(&thread->context);
	hand_over(thread);
	return thread;
}

bool
source_thread_start(struct source_thread *thread)
{
	thread->started =
		thread->stop_fd >= 0 &&
		pthread_create(&thread->id, NULL, run_sources, thread) == 0;
	return thread->started;
}

static bool
stop(struct source_thread *thread)
{
	const struct timespec deadline =
		timespec_from_ns(clock_now_ns() + STOP_WAIT_S * NS_PER_S);
	bool finished;
	int error = 0;

	if (!thread->started) {
		close_sources(thread);
		return true;
	}
	eventfd_write(thread->stop_fd, 1);
	pthread_mutex_lock(&thread->lock);
	while (!thread->finished && error == 0)
		error = pthread_cond_timedwait(&thread->changed, &thread->lock,
					       &deadline);
	finished = thread->finished;
	pthread_mutex_unlock(&thread->lock);
	return finished && pthread_join(thread->id, NULL) == 0;
}

void
source_thread_destroy(struct source_thread *thread, struct vpd_recording *batch)
{
	const bool stopped = stop(thread);

	source_thread_collect(thread, batch);
	if (!stopped) {
		vpd_recording_note(
			batch, clock_now_ns(),
			"A GPU, display or sensor driver did not answer for %d s, so its last readings are missing.",
			STOP_WAIT_S);
		return;
	}
	if (thread->stop_fd >= 0)
		close(thread->stop_fd);
	vpd_recording_destroy(thread->context.batch);
	vpd_recording_destroy(thread->outbox);
	free(thread);
}
