/* SPDX-License-Identifier: MIT */
#include "report/host/page/folder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "vpd/alloc.h"

static int
make_folders(const char *directory)
{
	char *path = xasprintf("%s/", directory);
	int failure = directory[0] == '\0' ? ENOENT : 0;

	for (char *slash = strchr(path + 1, '/'); slash && !failure;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(path, 0777) != 0 && errno != EEXIST)
			failure = errno;
		*slash = '/';
	}
	if (!failure && access(path, W_OK | X_OK) != 0)
		failure = errno;
	free(path);
	return failure;
}

bool
folder_prepare(const char *directory, struct vpd_error *error)
{
	const int failure = make_folders(directory);

	return !failure ||
	       vpd_fail(error, "cannot write into the folder %s: %s", directory,
			strerror(failure));
}

static int
write_new_file(const char *path, const void *bytes, size_t size)
{
	FILE *file = fopen(path, "wbxe");
	int failure;

	if (!file)
		return errno;
	failure = fwrite(bytes, 1, size, file) == size ? 0 : errno;
	if (fclose(file) != 0 && !failure)
		failure = errno;
	return failure;
}

bool
folder_write(const char *directory, const char *name, const void *bytes,
	     size_t size, struct vpd_error *error)
{
	char *path = xasprintf("%s/%s", directory, name);
	char *draft = xasprintf("%s/.%s.%d", directory, name, (int)getpid());
	int failure = write_new_file(draft, bytes, size);

	if (!failure && rename(draft, path) != 0)
		failure = errno;
	if (failure) {
		unlink(draft);
		vpd_fail(error, "cannot write %s: %s", path, strerror(failure));
	}
	free(draft);
	free(path);
	return !failure;
}
