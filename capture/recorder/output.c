/* SPDX-License-Identifier: MIT */
#include "capture/recorder/output.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vpd/alloc.h"
#include "vpd/path.h"
#include "vpd/vpdx.h"

#define NEW_FILE (O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC)
#define PRIVATE_MODE (S_IRUSR | S_IWUSR)
#define MAX_ATTEMPTS 100U
#define MAX_NUMBER 1000000000UL

static char *
folder_of(const char *path)
{
	return xasprintf("%.*s.", (int)(path_file_name(path) - path), path);
}

/* ".vpdx" of "run.vpdx", or the empty end of a name that has no dot. */
static const char *
extension_of(const char *path)
{
	const char *name = path_file_name(path);
	const char *dot = strrchr(name, '.');

	return dot && dot != name ? dot : name + strlen(name);
}

char *
output_earlier_path(const char *path, uint32_t number)
{
	const char *extension = extension_of(path);

	return xasprintf("%.*s.%" PRIu32 "%s", (int)(extension - path), path,
			 number, extension);
}

static int
compare_numbers(const void *left, const void *right)
{
	const uint32_t a = *(const uint32_t *)left;
	const uint32_t b = *(const uint32_t *)right;

	return (a > b) - (a < b);
}

uint32_t *
output_list_earlier(const char *path, size_t *count)
{
	const char *name = path_file_name(path);
	const char *extension = extension_of(path);
	const size_t stem = (size_t)(extension - name);
	char *folder = folder_of(path);
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	uint32_t *numbers = NULL;

	free(folder);
	*count = 0;
	while (entries && (entry = readdir(entries))) {
		unsigned long number;
		char *end;

		if (strncmp(entry->d_name, name, stem) != 0 ||
		    entry->d_name[stem] != '.' ||
		    !isdigit((unsigned char)entry->d_name[stem + 1]) ||
		    entry->d_name[stem + 1] == '0')
			continue;
		number = strtoul(entry->d_name + stem + 1, &end, 10);
		if (strcmp(end, extension) == 0 && number < MAX_NUMBER)
			ARRAY_APPEND(numbers, *count) = (uint32_t)number;
	}
	if (entries)
		closedir(entries);
	if (numbers)
		qsort(numbers, *count, sizeof(*numbers), compare_numbers);
	return numbers;
}

/*
 * Numbers only rise, so that they give the order even after some are gone.
 * The name is claimed first, since rename() replaces and FAT has no link().
 */
static char *
move_aside(const char *path)
{
	size_t count;
	uint32_t *numbers = output_list_earlier(path, &count);
	char *aside =
		output_earlier_path(path, count ? numbers[count - 1] + 1 : 1);
	const int fd = open(aside, NEW_FILE, PRIVATE_MODE);
	int error = errno;

	free(numbers);
	if (fd >= 0) {
		close(fd);
		if (rename(path, aside) == 0)
			return aside;
		error = errno;
		unlink(aside);
	}
	free(aside);
	errno = error;
	return NULL;
}

static bool
cannot_write(struct vpd_error *error, const char *path, const char *why)
{
	return vpd_fail(error, "cannot write %s: %s", path, why);
}

/* A pipe or a device such as /dev/null is written to, and never moved. */
static bool
is_own_stream(const struct stat *file)
{
	return (S_ISFIFO(file->st_mode) || S_ISCHR(file->st_mode)) &&
	       (file->st_uid == 0 || file->st_uid == geteuid());
}

/*
 * The name is enough, since a power cut can leave any bytes in a recording,
 * and a service must start again after one.
 */
static bool
is_recording(const char *path)
{
	uint8_t head[VPDX_SIGNATURE_BYTES] = { 0 };
	static const uint8_t blank[VPDX_SIGNATURE_BYTES];
	ssize_t size;
	int fd;

	if (strcasecmp(extension_of(path), ".vpdx") == 0 ||
	    strcasecmp(extension_of(path), ".vpd") == 0)
		return true;
	fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT;
	size = read(fd, head, sizeof(head));
	close(fd);
	return size >= 0 && (memcmp(head, vpdx_signature, (size_t)size) == 0 ||
			     memcmp(head, blank, sizeof(head)) == 0);
}

bool
output_check(const char *path, struct vpd_error *error)
{
	struct stat file = { .st_mode = S_IFREG };
	char *folder;
	int result;

	if (!path[0])
		return vpd_fail(error, "the name of the output file is empty");
	if (strcmp(path, OUTPUT_STANDARD) == 0)
		return !isatty(STDOUT_FILENO) ||
		       vpd_fail(
			       error,
			       "a recording is not text, and standard output is a terminal; redirect it, or give -o a file");
	if (lstat(path, &file) != 0 && errno != ENOENT)
		return cannot_write(error, path, strerror(errno));
	if (S_ISLNK(file.st_mode))
		return cannot_write(
			error, path,
			"it is a symbolic link; give the file's own path");
	if (S_ISDIR(file.st_mode))
		return cannot_write(error, path, "it is a folder");
	if (is_own_stream(&file))
		return true;
	if (!S_ISREG(file.st_mode))
		return cannot_write(error, path, "it is not a regular file");
	if (file.st_size > 0 && !is_recording(path))
		return cannot_write(
			error, path,
			"it is not a recording, so it is not replaced; move it, or choose another name");

	folder = folder_of(path);
	result = access(folder, W_OK | X_OK) == 0 ? 0 : errno;
	free(folder);
	return result == 0 || cannot_write(error, path, strerror(result));
}

static bool
open_stream(struct output *output, struct vpd_error *error)
{
	struct stat file;

	output->fd = open(output->path,
			  O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	if (output->fd < 0)
		return cannot_write(error, output->path, strerror(errno));
	if (fstat(output->fd, &file) == 0 && is_own_stream(&file))
		return true;
	output_close(output);
	return cannot_write(error, output->path, "it changed as it was opened");
}

static bool
take_standard_output(struct output *output, struct vpd_error *error)
{
	struct stat file;

	output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (output->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
		cannot_write(error, "standard output", strerror(errno));
		output_close(output);
		return false;
	}
	/* The shell made this file for us, with no thought for privacy. */
	if (fstat(output->fd, &file) == 0 && S_ISREG(file.st_mode) &&
	    file.st_size == 0)
		fchmod(output->fd, PRIVATE_MODE);
	return true;
}

/* Without this a power cut could lose the file's name, and so all of it. */
static void
sync_folder(const char *path)
{
	char *folder = folder_of(path);
	const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
	free(folder);
}

bool
output_open(struct output *output, const char *path, struct vpd_error *error)
{
	struct stat file;

	*output = (struct output){ .fd = -1, .path = path };
	if (!output_check(path, error))
		return false;
	if (strcmp(path, OUTPUT_STANDARD) == 0)
		return take_standard_output(output, error);
	if (lstat(path, &file) == 0 && is_own_stream(&file))
		return open_stream(output, error);
	/* Another recorder may be at the same steps with the same name. */
	for (unsigned int i = 0; i < MAX_ATTEMPTS; i++) {
		output->fd = open(path, NEW_FILE, PRIVATE_MODE);
		output->is_regular = output->fd >= 0;
		if (output->fd >= 0)
			return true;
		if (errno != EEXIST)
			break;
		free(output->earlier_path);
		output->earlier_path = move_aside(path);
		if (!output->earlier_path && errno != EEXIST && errno != ENOENT)
			return vpd_fail(error,
					"cannot move the earlier %s aside: %s",
					path, strerror(errno));
	}
	cannot_write(error, path, strerror(errno));
	output_undo(output);
	return false;
}

bool
output_append(struct output *output, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		const ssize_t count = write(
			output->fd, (const char *)bytes + done, size - done);
		const int error = errno;

		if (count > 0) {
			done += (size_t)count;
		} else if (error != EINTR) {
			if (output->is_regular &&
			    ftruncate(output->fd, (off_t)output->size) == 0)
				lseek(output->fd, (off_t)output->size,
				      SEEK_SET);
			errno = error;
			return false;
		}
	}
	if (output->size == 0 && output->is_regular)
		sync_folder(output->path);
	output->size += size;
	return true;
}

bool
output_sync(const struct output *output)
{
	return !output->is_regular || fdatasync(output->fd) == 0 ||
	       errno == EINVAL;
}

void
output_close(struct output *output)
{
	if (output->fd >= 0)
		close(output->fd);
	output->fd = -1;
	free(output->earlier_path);
	output->earlier_path = NULL;
}

static bool
is_at(const struct stat *file, const char *path)
{
	struct stat named;

	return lstat(path, &named) == 0 && named.st_dev == file->st_dev &&
	       named.st_ino == file->st_ino;
}

char *
output_find(int fd, const char *path)
{
	char link[sizeof("/proc/self/fd/2147483647")];
	char found[PATH_MAX] = "";
	struct stat file;

	if (fstat(fd, &file) != 0)
		return NULL;
	if (is_at(&file, path))
		return xstrdup(path);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, found, sizeof(found) - 1) > 0 &&
			       is_at(&file, found)
		       ? xstrdup(found)
		       : NULL;
}

void
output_undo(struct output *output)
{
	char *own = output->is_regular ? output_find(output->fd, output->path)
				       : NULL;

	if (own)
		unlink(own);
	if (output->earlier_path && access(output->path, F_OK) != 0)
		rename(output->earlier_path, output->path);
	free(own);
	output_close(output);
}
