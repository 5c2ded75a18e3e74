/* SPDX-License-Identifier: MIT */
#include "capture/source-runner.h"

#include <poll.h>
#include <stdlib.h>

#include "capture/clock.h"
#include "capture/courtesy.h"
#include "vpd/alloc.h"

#define LONGEST_SLEEP_NS (3600 * NS_PER_S)

struct running_source {
	const struct source *source;
	void *state;
	int64_t due_ns;
	int broken_fd; /* hung up, so that polling it would spin */
};

struct source_runner {
	struct source_context *context;
	struct running_source *sources;
	size_t count;
	struct pollfd *polled; /* one for each source, then the caller's */
};

const char *
source_sysroot(void)
{
	const char *sysroot = getenv("VIVSCOPE_SYSROOT");

	return sysroot ? sysroot : "";
}

struct source_runner *
source_runner_create(struct source_context *context)
{
	struct source_runner *runner = xcalloc(1, sizeof(*runner));

	if (!context->sysroot)
		context->sysroot = source_sysroot();
	runner->context = context;
	registry_for_each(entry, capture_sources) {
		void *state = (*entry)->open(context);

		courtesy_pause();
		if (state)
			ARRAY_APPEND(runner->sources, runner->count) =
				(struct running_source){ *entry, state, 0, -1 };
	}
	runner->polled = xcalloc(runner->count + 1, sizeof(*runner->polled));
	return runner;
}

void
source_runner_destroy(struct source_runner *runner)
{
	if (!runner)
		return;
	for (size_t i = runner->count; i-- > 0;) {
		const struct running_source *running = &runner->sources[i];

		if (running->source->close)
			running->source->close(running->state, runner->context);
	}
	free(runner->sources);
	free(runner->polled);
	free(runner);
}

bool
source_runner_has(const struct source_runner *runner,
		  const struct source *source)
{
	for (size_t i = 0; i < runner->count; i++) {
		if (runner->sources[i].source == source)
			return true;
	}
	return false;
}

static int
descriptor_of(const struct running_source *running)
{
	const int fd = running->source->descriptor
			       ? running->source->descriptor(running->state)
			       : -1;

	return fd == running->broken_fd ? -1 : fd;
}

bool
source_runner_wait(struct source_runner *runner, int64_t until_ns, int stop_fd)
{
	struct timespec timeout;

	for (size_t i = 0; i < runner->count; i++) {
		until_ns = MIN(until_ns, runner->sources[i].due_ns);
		runner->polled[i] =
			(struct pollfd){ descriptor_of(&runner->sources[i]),
					 POLLIN, 0 };
	}
	runner->polled[runner->count] = (struct pollfd){ stop_fd, POLLIN, 0 };
	until_ns -= clock_now_ns();
	timeout = timespec_from_ns(MIN(MAX(until_ns, 0), LONGEST_SLEEP_NS));
	return ppoll(runner->polled, runner->count + 1, &timeout, NULL) >= 0 &&
	       !runner->polled[runner->count].revents;
}

int64_t
source_runner_sample(struct source_runner *runner)
{
	int64_t now_ns = clock_now_ns();

	for (size_t i = 0, sampled = 0; i < runner->count; i++) {
		struct running_source *running = &runner->sources[i];
		const struct pollfd *polled = &runner->polled[i];

		if (!polled->revents && running->due_ns > now_ns)
			continue;
		if (polled->revents & (POLLERR | POLLHUP | POLLNVAL))
			running->broken_fd = polled->fd;
		if (sampled++ > 0)
			now_ns = clock_now_ns();
		running->due_ns = running->source->sample(
			running->state, runner->context, now_ns);
	}
	return now_ns;
}

bool
source_runner_run(struct source_runner *runner, int64_t until_ns, int stop_fd)
{
	do {
		if (!source_runner_wait(runner, until_ns, stop_fd))
			return false;
	} while (source_runner_sample(runner) < until_ns);
	return true;
}
