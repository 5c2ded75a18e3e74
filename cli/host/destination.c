/* SPDX-License-Identifier: MIT */
#include "cli/host/destination.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "vpd/alloc.h"

#define BUFFER_BYTES (256U << 10)

static char partial_path[PATH_MAX];
static volatile sig_atomic_t has_partial;

static void
remove_partial(void)
{
	if (has_partial)
		unlink(partial_path);
	has_partial = false;
}

static void
remove_partial_and_die(int number)
{
	remove_partial();
	signal(number, SIG_DFL);
	raise(number);
}

static void
remove_partial_at_any_end(void)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };

	atexit(remove_partial);
	/* A limit on the size of files then fails the write. */
	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) {
		if (signal(numbers[i], remove_partial_and_die) == SIG_IGN)
			signal(numbers[i], SIG_IGN);
	}
}

static FILE *
open_partial(const char *target, mode_t mode)
{
	char *copy = xstrdup(target);
	int descriptor;

	snprintf(partial_path, sizeof(partial_path), "%s/.vivscope-XXXXXX",
		 dirname(copy));
	free(copy);
	remove_partial_at_any_end();
	descriptor = mkstemp(partial_path);
	if (descriptor < 0)
		return NULL;
	has_partial = true;
	/* A FAT stick has no modes, which is no reason to fail. */
	fchmod(descriptor, mode);
	return fdopen(descriptor, "w");
}

static mode_t
mode_of_new_file(void)
{
	const mode_t mask = umask(0);

	umask(mask);
	return DEFFILEMODE & ~mask;
}

static bool
is_same_file(const struct stat *status, const char *path)
{
	struct stat other;

	return stat(path, &other) == 0 && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

static bool
fail(struct destination *output, const char *why)
{
	cli_error("%s: %s", output->name, why);
	remove_partial();
	free(output->target);
	return false;
}

bool
destination_open(struct destination *output, const char *name,
		 const char *input_path)
{
	static char buffer[BUFFER_BYTES];
	struct stat status;

	*output = (struct destination){ .name = name };
	if (strcmp(name, "-") == 0 || strcmp(name, "/dev/stdout") == 0) {
		output->file = stdout;
	} else if (stat(name, &status) != 0) {
		output->target = xstrdup(name);
		output->file = open_partial(name, mode_of_new_file());
	} else if (is_same_file(&status, input_path)) {
		return fail(output, "that is the input; choose another name");
	} else if (!S_ISREG(status.st_mode)) {
		output->file = fopen(name, "w");
	} else if (access(name, W_OK) == 0) {
		/* A symbolic link stays, and leads to the new file. */
		output->target = realpath(name, NULL);
		if (output->target)
			output->file = open_partial(
				output->target, status.st_mode & ACCESSPERMS);
	}
	if (!output->file)
		return fail(output, strerror(errno));
	setvbuf(output->file, buffer, _IOFBF, sizeof(buffer));
	return true;
}

bool
destination_close(struct destination *output)
{
	int code = 0;

	/* main() checks standard output. */
	if (output->file == stdout)
		return true;
	if (fflush(output->file) != 0 || ferror(output->file) ||
	    (output->target && fsync(fileno(output->file)) != 0))
		code = errno ? errno : EIO;
	if (fclose(output->file) != 0 && !code)
		code = errno;
	if (!code && output->target &&
	    rename(partial_path, output->target) != 0)
		code = errno;
	if (code)
		return fail(output, strerror(code));
	has_partial = false;
	free(output->target);
	return true;
}
