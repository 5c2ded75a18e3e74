/* SPDX-License-Identifier: MIT */
#include "capture/recorder/saves.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/recorder/output.h"
#include "vpd/vpdx-layout.h"

#define STAT_BLOCK_BYTES 512

static bool
has_save_note(const uint8_t *end, size_t size)
{
	for (size_t at = 0; at + VPDX_HEADER_BYTES <= size; at++) {
		uint8_t text[4 * ENDING_BYTES];
		uLongf length = sizeof(text);
		struct vpdx_header header;

		if (vpdx_header_unpack(&header, end + at) &&
		    (header.flags & VPDX_BLOCK_LAST))
			return uncompress(text, &length,
					  end + at + VPDX_HEADER_BYTES,
					  size - at - VPDX_HEADER_BYTES) ==
				       Z_OK &&
			       memmem(text, length, SAVE_NOTE,
				      strlen(SAVE_NOTE));
	}
	return false;
}

/* What a save takes of the disk, where a small file takes a block; else 0. */
static uint64_t
save_bytes(const char *path)
{
	uint8_t end[ENDING_BYTES];
	struct stat file;
	ssize_t size;
	int fd;

	if (lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
		return 0;
	fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return 0;
	size = pread(fd, end, sizeof(end),
		     MAX(file.st_size - (off_t)sizeof(end), 0));
	close(fd);
	if (size <= 0 || !has_save_note(end, (size_t)size))
		return 0;
	return (uint64_t)MAX(file.st_size,
			     (off_t)file.st_blocks * STAT_BLOCK_BYTES);
}

void
saves_make_room(const char *path, uint64_t coming_bytes, uint64_t max_bytes)
{
	uint64_t total_bytes = coming_bytes + save_bytes(path);
	size_t count;
	uint32_t *numbers = output_list_earlier(path, &count);

	while (count-- > 0) {
		char *earlier = output_earlier_path(path, numbers[count]);
		const uint64_t bytes = save_bytes(earlier);

		total_bytes += bytes;
		if (bytes > 0 && total_bytes > max_bytes)
			unlink(earlier);
		free(earlier);
	}
	free(numbers);
}
