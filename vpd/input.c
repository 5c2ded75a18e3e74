/* SPDX-License-Identifier: MIT */
#include "vpd/input.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "vpd/alloc.h"

struct vpd_input *
vpd_input_create(gzFile file)
{
	struct vpd_input *input = xcalloc(1, sizeof(*input));

	input->file = file;
	gzclearerr(file);
	gzrewind(file);
	return input;
}

static bool
read_piece(struct vpd_input *input)
{
	const int count = gzread(input->file, input->bytes, VPD_INPUT_BYTES);
	int code;

	gzerror(input->file, &code);
	input->cut = code == Z_BUF_ERROR;
	if (code == Z_ERRNO)
		return vpd_fail(&input->error, "%s", strerror(errno));
	input->damaged = count < 0;
	if (input->damaged)
		return vpd_fail(&input->error,
				"its gzip data is damaged after byte %" PRIu64,
				input->offset);
	if (input->offset > VPD_FREE_INFLATED_BYTES &&
	    input->offset / VPD_MAX_INFLATION > (uint64_t)gzoffset(input->file))
		return vpd_fail(
			&input->error,
			"it inflates past the limit of %d times its size; if you trust it, gunzip it first",
			VPD_MAX_INFLATION);
	input->size = (size_t)count;
	return true;
}

bool
vpd_input_next(struct vpd_input *input)
{
	input->offset += input->size;
	input->size = 0;
	input->failed = input->failed || !read_piece(input);
	return input->size > 0;
}

void
vpd_note_cut(struct vpd_recording *recording, uint64_t line)
{
	recording->complete = false;
	vpd_recording_note(recording, VPD_NONE,
			   "The file is cut short in line %" PRIu64 ".", line);
}

bool
vpd_head_has(const uint8_t *head, size_t size, const char *text)
{
	return memmem(head, size, text, strlen(text)) != NULL;
}

uint8_t
vpd_head_first(const uint8_t *head, size_t size)
{
	size_t at = size >= 3 && memcmp(head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

	while (at < size && isspace(head[at]))
		at++;
	return at < size ? head[at] : 0;
}
