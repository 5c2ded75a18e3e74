/* SPDX-License-Identifier: MIT */
#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/host/page/chart.h"
#include "vpd/alloc.h"

/*
 * Each gnuplot draws every n-th chart. Its input and output are files in
 * memory, so it never sees a path, and neither side can block the other.
 */

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"
#define PNG_SIGNATURE_BYTES 8U
#define PNG_CHUNK_HEAD_BYTES 8U /* length and type */
#define PNG_CHUNK_CRC_BYTES 4U
#define PNG_MAX_CHUNK_BYTES (64U << 20)

static FILE *
memory_file(void)
{
	FILE *file = fdopen(memfd_create("vivscope-chart", MFD_CLOEXEC), "w+");

	if (!file)
		out_of_memory();
	return file;
}

/* The caller's environment, in the C locale. */
static char **
plain_environment(void)
{
	static char locale[] = "LC_ALL=C";
	char **variables = NULL;
	size_t count = 0;

	for (char **variable = environ; *variable; variable++) {
		if (strncmp(*variable, "LC_ALL=", strlen("LC_ALL=")) != 0 &&
		    strncmp(*variable, "LANGUAGE=", strlen("LANGUAGE=")) != 0)
			ARRAY_APPEND(variables, count) = *variable;
	}
	ARRAY_APPEND(variables, count) = locale;
	ARRAY_APPEND(variables, count) = NULL;
	return variables;
}

static int
spawn(struct gnuplot *gnuplot, FILE *script)
{
	static char program[] = "gnuplot";
	static char without_startup_files[] = "--default-settings";
	char *const arguments[] = { program, without_startup_files, NULL };
	char **environment = plain_environment();
	posix_spawn_file_actions_t actions;
	int failure;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, fileno(script),
					 STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(gnuplot->pictures),
					 STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(gnuplot->messages),
					 STDERR_FILENO);
	failure = posix_spawnp(&gnuplot->pid, program, &actions, NULL,
			       arguments, environment);
	posix_spawn_file_actions_destroy(&actions);
	free(environment);
	return failure;
}

static void
stop(struct gnuplot *gnuplot)
{
	if (gnuplot->pid > 0)
		waitpid(gnuplot->pid, NULL, 0);
	if (gnuplot->pictures) {
		fclose(gnuplot->pictures);
		fclose(gnuplot->messages);
	}
	*gnuplot = (struct gnuplot){ 0 };
}

static int
start(struct chart_set *set, size_t index)
{
	struct gnuplot *gnuplot = &set->gnuplots[index];
	FILE *script = memory_file();
	int failure;

	for (size_t i = index; i < set->count; i += GNUPLOT_PROCESSES)
		chart_write_script(set->charts[i], script);
	gnuplot->pictures = memory_file();
	gnuplot->messages = memory_file();
	failure = fflush(script) == 0 ? 0 : errno;
	rewind(script);
	if (!failure)
		failure = spawn(gnuplot, script);
	fclose(script);
	return failure;
}

bool
chart_set_start(struct chart_set *set, struct vpd_error *error)
{
	int failure = 0;

	for (size_t i = 0; i < MIN(set->count, GNUPLOT_PROCESSES) && !failure;
	     i++)
		failure = start(set, i);
	if (!failure)
		return true;

	for (size_t i = 0; i < GNUPLOT_PROCESSES; i++)
		stop(&set->gnuplots[i]);
	if (failure == ENOENT)
		return vpd_fail(
			error,
			"gnuplot draws the charts, and is not on the PATH; install it (on Debian, gnuplot-nox), or leave out -o");
	return vpd_fail(error, "cannot run gnuplot: %s", strerror(failure));
}

/** The bytes that it read, or NULL. */
static const uint8_t *
read_more(struct chart *chart, FILE *pictures, size_t size)
{
	chart->png = xreallocarray(chart->png, chart->png_size + size, 1);
	if (fread(chart->png + chart->png_size, 1, size, pictures) != size)
		return NULL;
	chart->png_size += size;
	return chart->png + chart->png_size - size;
}

/* The pictures follow each other, and each ends with an IEND chunk. */
static bool
read_picture(struct chart *chart, FILE *pictures)
{
	const uint8_t *head = read_more(chart, pictures, PNG_SIGNATURE_BYTES);
	bool last = false;

	if (!head || memcmp(head, PNG_SIGNATURE, PNG_SIGNATURE_BYTES) != 0)
		return false;
	while (!last) {
		uint32_t length;

		head = read_more(chart, pictures, PNG_CHUNK_HEAD_BYTES);
		if (!head)
			return false;
		memcpy(&length, head, sizeof(length));
		last = memcmp(head + sizeof(length), "IEND", 4) == 0;
		length = be32toh(length);
		if (length > PNG_MAX_CHUNK_BYTES ||
		    !read_more(chart, pictures, length + PNG_CHUNK_CRC_BYTES))
			return false;
	}
	return true;
}

static bool
fail_with_last_message(const struct chart *chart, FILE *messages,
		       struct vpd_error *error)
{
	char last[200] = "it gave no picture";
	char line[sizeof(last)];

	rewind(messages);
	while (fgets(line, sizeof(line), messages)) {
		const char *text = line + strspn(line, " \t\n");

		if (*text != '\0')
			snprintf(last, sizeof(last), "%.*s",
				 (int)strcspn(text, "\n"), text);
	}
	return vpd_fail(
		error,
		"gnuplot could not draw %s.png (it must be release 5 or later, with the pngcairo terminal): %s",
		chart->name, last);
}

static bool
collect(struct chart_set *set, size_t index, struct vpd_error *error)
{
	struct gnuplot *gnuplot = &set->gnuplots[index];

	if (gnuplot->pid == 0)
		return true;
	while (waitpid(gnuplot->pid, NULL, 0) < 0 && errno == EINTR)
		;
	gnuplot->pid = 0;
	rewind(gnuplot->pictures);
	for (size_t i = index; i < set->count; i += GNUPLOT_PROCESSES) {
		if (!read_picture(set->charts[i], gnuplot->pictures))
			return fail_with_last_message(set->charts[i],
						      gnuplot->messages, error);
	}
	return true;
}

bool
chart_set_wait(struct chart_set *set, struct vpd_error *error)
{
	bool done = true;

	for (size_t i = 0; i < GNUPLOT_PROCESSES; i++) {
		done = done && collect(set, i, error);
		stop(&set->gnuplots[i]);
	}
	return done;
}
