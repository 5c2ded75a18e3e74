// SPDX-License-Identifier: MIT
/*
 * A program with a known load, for the virtual board.
 *
 * usage: client BACKEND [--frames N] [--cpu-us N] [--triangles N] [--log FILE]
 *               [--slow-from FRAME] [--slow-cpu-us N] [--slow-triangles N]
 *               [--pause-at FRAME] [--period-us N]
 *
 * The log has "frame START_NS" and, where the backend knows, "shown NS" or
 * "presented FRAME NS".
 */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "tests/board/client/burn.h"
#include "tests/board/client/client.h"

enum setting {
	FRAMES,
	CPU_US,
	TRIANGLES,
	SLOW_FROM,
	SLOW_CPU_US,
	SLOW_TRIANGLES,
	PAUSE_AT,
	PERIOD_US,
	LOG,
};

static int settings[LOG] = {
	[FRAMES] = 120,       [TRIANGLES] = 100,   [SLOW_FROM] = INT_MAX,
	[PAUSE_AT] = INT_MAX, [PERIOD_US] = 16667,
};
static FILE *log_file;

void
log_shown(int64_t time_ns)
{
	fprintf(log_file, "shown %" PRId64 "\n", time_ns);
}

void
log_presented(int frame, int64_t time_ns)
{
	fprintf(log_file, "presented %d %" PRId64 "\n", frame, time_ns);
}

int64_t
timer_period_ns(void)
{
	return settings[PERIOD_US] * NS_PER_US;
}

static const struct backend *
find_backend(const char *name)
{
	static const struct backend *const backends[] = {
		&kms_backend,     &fbdev_backend, &offscreen_backend,
		&wayland_backend, &shm_backend,   &waiting_backend,
		&pan_backend,
	};

	for (size_t i = 0; i < ARRAY_LENGTH(backends); i++)
		if (strcmp(backends[i]->name, name) == 0)
			return backends[i];
	errx(EXIT_FAILURE, "no backend is called %s", name);
}

static const struct backend *
parse_arguments(int argc, char **argv)
{
	static const struct option options[] = {
		{ "frames", required_argument, NULL, FRAMES },
		{ "cpu-us", required_argument, NULL, CPU_US },
		{ "triangles", required_argument, NULL, TRIANGLES },
		{ "slow-from", required_argument, NULL, SLOW_FROM },
		{ "slow-cpu-us", required_argument, NULL, SLOW_CPU_US },
		{ "slow-triangles", required_argument, NULL, SLOW_TRIANGLES },
		{ "pause-at", required_argument, NULL, PAUSE_AT },
		{ "period-us", required_argument, NULL, PERIOD_US },
		{ "log", required_argument, NULL, LOG },
		{ 0 },
	};
	const char *log_path = "/dev/null";
	int option;

	while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
		require(option <= LOG, "read the options");
		if (option == LOG)
			log_path = optarg;
		else
			settings[option] = (int)strtol(optarg, NULL, 10);
	}
	require(optind == argc - 1, "tell the backend");
	log_file = fopen(log_path, "w");
	require(log_file, "open the log");
	setlinebuf(log_file);
	return find_backend(argv[optind]);
}

int
main(int argc, char **argv)
{
	const struct backend *backend = parse_arguments(argc, argv);

	backend->open();
	for (int frame = 0; frame < settings[FRAMES]; frame++) {
		if (frame == settings[SLOW_FROM]) {
			settings[CPU_US] += settings[SLOW_CPU_US];
			settings[TRIANGLES] += settings[SLOW_TRIANGLES];
		}
		if (frame == settings[PAUSE_AT])
			sleep(1);
		fprintf(log_file, "frame %" PRId64 "\n", clock_now_ns());
		burn_cpu(settings[CPU_US] * NS_PER_US);
		if (backend->uses_gl)
			gl_draw(settings[TRIANGLES]);
		backend->present();
	}
	return fclose(log_file) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
