/* SPDX-License-Identifier: MIT */
#include "cli/record-verdict.h"

#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "report/text.h"
#include "vpd/alloc.h"
#include "vpd/vpdx.h"

/* A board has neither the memory nor the time to analyse days of frames. */
#define JUDGED_BYTES (1 << 20)

/* Reading began inside a block, which is no damage to the file. */
static void
forgive_first_bytes(const struct vpdx_block_info *block,
		    struct vpd_recording *recording, void *unused)
{
	(void)unused;
	if (block->offset == 0 && (block->damaged || block->sequence > 0)) {
		vpd_recording_clear_rows(recording);
		recording->complete = true;
	}
}

/* zlib would try to inflate whatever follows these two bytes. */
static bool
starts_like_gzip(int fd)
{
	char head[2];

	return pread(fd, head, sizeof(head), lseek(fd, 0, SEEK_CUR)) ==
		       (ssize_t)sizeof(head) &&
	       memcmp(head, "\x1f\x8b", sizeof(head)) == 0;
}

static bool
read_end(int fd, struct vpd_recording *recording, bool *is_whole,
	 struct vpd_error *error)
{
	gzFile file;
	bool was_read;

	lseek(fd, 0, SEEK_SET);
	*is_whole = lseek(fd, -JUDGED_BYTES, SEEK_END) <= 0;
	if (!*is_whole && starts_like_gzip(fd))
		lseek(fd, 1, SEEK_CUR);
	file = gzdopen(fd, "rb");
	if (!file)
		out_of_memory();
	was_read = vpdx_read_blocks(file, recording,
				    *is_whole ? NULL : forgive_first_bytes,
				    NULL, error);
	gzclose(file);
	vpd_recording_sort(recording);
	return was_read;
}

void
record_print_verdict(int fd, const char *path)
{
	struct vpd_recording *recording = vpd_recording_create();
	struct input input = { .recording = recording };
	struct vpd_error error;
	int64_t start_ns, end_ns;
	bool is_whole = true;

	if (!read_end(fd, recording, &is_whole, &error)) {
		cli_error("no verdict on %s: %s", path, error.message);
		vpd_recording_destroy(recording);
		return;
	}
	if (!is_whole && vpd_recording_span(recording, &start_ns, &end_ns))
		cli_error(
			"this verdict covers only the last %.0f s; 'vivscope report' covers everything",
			s_from_ns(end_ns - start_ns));
	cli_input_analyse(&input,
			  &(struct input_options){ .wants_code = true });
	report_print_verdict(stderr, input.analysis);
	cli_input_finish(&input);
}
