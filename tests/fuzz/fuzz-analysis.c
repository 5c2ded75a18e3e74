/* SPDX-License-Identifier: MIT */
/* Any rows that a block can hold, through the analysis and the text report. */
#include <stdlib.h>
#include <string.h>

#include "report/marks.h"
#include "report/stacks/culprits.h"
#include "report/text.h"
#include "tests/fuzz/fuzz.h"
#include "vpd/alloc.h"
#include "vpd/vpdx-layout.h"

static struct vpd_recording *
load_block(const uint8_t *bytes, size_t size)
{
	const size_t start = VPDX_SIGNATURE_BYTES + VPDX_HEADER_BYTES;
	uLongf stored_bytes = compressBound(size);
	uint8_t *file = xcalloc(start + stored_bytes, 1);
	struct vpd_recording *recording;
	struct vpdx_header header = {
		.version = VPDX_VERSION,
		.flags = VPDX_BLOCK_FIRST | VPDX_BLOCK_LAST,
		.inflated_bytes = (uint32_t)size,
	};

	compress2(file + start, &stored_bytes, bytes, size, Z_NO_COMPRESSION);
	header.stored_bytes = (uint32_t)stored_bytes;
	header.stored_crc =
		(uint32_t)crc32(0, file + start, header.stored_bytes);
	memcpy(file, vpdx_signature, VPDX_SIGNATURE_BYTES);
	vpdx_header_pack(&header, file + VPDX_SIGNATURE_BYTES);
	recording = fuzz_load(NULL, file, start + stored_bytes);
	free(file);
	return recording;
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	static const struct analysis_options options = { 0 };
	struct vpd_recording *recording = load_block(bytes, size);
	struct analysis *analysis;

	if (!recording)
		return 0;
	analysis = analysis_create(recording, &options);
	unsetenv("DEBUGINFOD_URLS");
	analysis->culprits = culprits_create(analysis, &(struct sysroots){ 0 });
	analysis->marks = marks_create(recording);
	report_print_summary(fuzz_sink(), analysis, false);
	report_print_summary(fuzz_sink(), analysis, true);
	marks_destroy(analysis->marks);
	culprits_destroy(analysis->culprits);
	analysis_destroy(analysis);
	vpd_recording_destroy(recording);
	return 0;
}
