/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "vpd/format.h"

const char *
fuzz_file(const uint8_t *bytes, size_t size)
{
	static char path[32];
	static int descriptor = -1;

	if (descriptor < 0) {
		descriptor = memfd_create("fuzz", 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", descriptor);
	}
	if (ftruncate(descriptor, (off_t)size) != 0 ||
	    pwrite(descriptor, bytes, size, 0) != (ssize_t)size)
		abort();
	return path;
}

static bool
has_format(const char *path, const char *name)
{
	const struct vpd_format *format;
	struct vpd_error error;
	gzFile file = vpd_open(path, &format, &error);

	gzclose(file);
	return file && strcmp(format->name, name) == 0;
}

struct vpd_recording *
fuzz_load(const char *format, const uint8_t *bytes, size_t size)
{
	const char *path = fuzz_file(bytes, size);
	struct vpd_error error = { "" };
	struct vpd_recording *recording;

	if (format && !has_format(path, format))
		return NULL;
	recording = vpd_load(path, &error);
	/* A refusal names the file, and then a cause. */
	if (!recording && strlen(error.message) <= strlen(path) + strlen(": "))
		abort();
	return recording;
}

FILE *
fuzz_sink(void)
{
	static FILE *sink;

	if (!sink)
		sink = fopen("/dev/null", "we");
	return sink;
}
