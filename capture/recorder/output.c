/* SPDX-License-Identifier: MIT */
#include "capture/recorder/output.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vpd/alloc.h"

#define NEW_FILE (O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC)
#define PRIVATE_MODE (S_IRUSR | S_IWUSR)
#define MAX_ATTEMPTS 100U
#define MAX_NUMBER 1000000000UL

static const char *
file_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static char *
folder_of(const char *path)
{
	return xasprintf("%.*s.", (int)(file_name(path) - path), path);
}

/* ".vpdx" of "run.vpdx", or the empty end of a name that has no dot. */
static const char *
extension_of(const char *path)
{
	const char *name = file_name(path);
	const char *dot = strrchr(name, '.');

	return dot && dot != name ? dot : name + strlen(name);
}

/* Numbers only rise, so that they give the order even after some are gone. */
static unsigned long
highest_number(const char *path)
{
	const char *name = file_name(path);
	const char *extension = extension_of(path);
	const size_t stem = (size_t)(extension - name);
	char *folder = folder_of(path);
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	unsigned long highest = 0;

	free(folder);
	while (entries && (entry = readdir(entries))) {
		unsigned long number;
		char *end;

		if (strncmp(entry->d_name, name, stem) != 0 ||
		    entry->d_name[stem] != '.' ||
		    !isdigit((unsigned char)entry->d_name[stem + 1]))
			continue;
		number = strtoul(entry->d_name + stem + 1, &end, 10);
		if (strcmp(end, extension) == 0 && number < MAX_NUMBER)
			highest = MAX(highest, number);
	}
	if (entries)
		closedir(entries);
	return highest;
}

/* The name is claimed first, since rename() replaces and FAT has no link(). */
static char *
move_aside(const char *path)
{
	const char *extension = extension_of(path);
	const unsigned long highest = highest_number(path);

	for (unsigned long step = 1; step <= MAX_ATTEMPTS; step++) {
		char *aside = xasprintf("%.*s.%lu%s", (int)(extension - path),
					path, highest + step, extension);
		const int fd = open(aside, NEW_FILE, PRIVATE_MODE);
		int error = errno;

		if (fd >= 0) {
			close(fd);
			if (rename(path, aside) == 0)
				return aside;
			error = errno;
			unlink(aside);
		}
		free(aside);
		errno = error;
		if (error != EEXIST)
			break;
	}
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

bool
output_check(const char *path, struct vpd_error *error)
{
	struct stat file = { .st_mode = S_IFREG };
	char *folder;
	int result;

	if (!path[0])
		return vpd_fail(error, "the name of the output file is empty");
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
	if (lstat(path, &file) == 0) {
		if (is_own_stream(&file))
			return open_stream(output, error);
		output->earlier_path = move_aside(path);
		if (!output->earlier_path)
			return vpd_fail(error,
					"cannot move the earlier %s aside: %s",
					path, strerror(errno));
	}
	output->fd = open(path, NEW_FILE, PRIVATE_MODE);
	if (output->fd < 0) {
		cannot_write(error, path, strerror(errno));
		output_undo(output);
		return false;
	}
	output->is_regular = true;
	return true;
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
			if (ftruncate(output->fd, (off_t)output->size) == 0)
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

void
output_undo(struct output *output)
{
	if (output->earlier_path)
		rename(output->earlier_path, output->path);
	else if (output->is_regular)
		unlink(output->path);
	output_close(output);
}
