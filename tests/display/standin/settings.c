/* SPDX-License-Identifier: MIT */
/* The stand-in's environment variables, and their defaults. */
#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "tests/display/standin/internal.h"

static struct settings current;

static const char *
text_or(const char *name, const char *fallback)
{
	const char *value = getenv(name);

	return value ? value : fallback;
}

static double
number_or(const char *name, double fallback)
{
	const char *text = getenv(name);
	char *end;

	if (!text)
		return fallback;
	const double value = strtod(text, &end);
	if (end == text || *end)
		errx(EXIT_FAILURE, "%s is not a number: %s", name, text);
	return value;
}

static enum display_kind
display_named(const char *name)
{
	static const char *const names[] = {
		[DISPLAY_MESA] = "mesa", [DISPLAY_OPAQUE] = "opaque",
		[DISPLAY_FB] = "fb",     [DISPLAY_FB_THREAD] = "fb-thread",
		[DISPLAY_KMS] = "kms",
	};

	for (size_t kind = 0; kind < ARRAY_LENGTH(names); kind++)
		if (strcmp(name, names[kind]) == 0)
			return (enum display_kind)kind;
	errx(EXIT_FAILURE, "STANDIN_DISPLAY: no display is called %s", name);
}

static const struct standin_gpu *
load_gpu(const char *path)
{
	if (!path)
		return &plain_gpu;

	void *library = dlopen(path, RTLD_NOW);
	const struct standin_gpu *gpu =
		library ? dlsym(library, "standin_gpu") : NULL;
	if (!gpu)
		errx(EXIT_FAILURE, "STANDIN_GPU: %s", dlerror());
	return gpu;
}

static void
read_settings(void)
{
	const double hz = number_or("STANDIN_HZ", 60);

	current = (struct settings){
		.display = display_named(text_or("STANDIN_DISPLAY", "opaque")),
		.blocks_on_own_flip =
			strcmp(text_or("STANDIN_BLOCKS_ON", "previous"),
			       "own") == 0,
		.buffers = (int)number_or("STANDIN_BUFFERS",
					  number_or("FB_MULTI_BUFFER", 2)),
		.max_interval = (int)number_or("STANDIN_MAX_INTERVAL", 10),
		.period_ns = (int64_t)((double)NS_PER_S / hz + 0.5),
		.mode_hz = number_or("STANDIN_MODE_HZ", hz),
		.native_fences = number_or("STANDIN_NATIVE_FENCES", 0) != 0,
		.width = (int)number_or("STANDIN_WIDTH", 96),
		.height = (int)number_or("STANDIN_HEIGHT", 64),
		.log_path = getenv("STANDIN_LOG"),
		.gpu = load_gpu(getenv("STANDIN_GPU")),
	};
}

const struct settings *
settings(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_settings);
	return &current;
}
