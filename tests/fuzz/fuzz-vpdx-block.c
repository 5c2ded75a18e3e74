/* SPDX-License-Identifier: MIT */
/* The inside of a block, which mutations of a file never reach for its CRC. */
#include "tests/fuzz/fuzz.h"
#include "vpd/vpdx-layout.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	const struct vpdx_header header = { .version = VPDX_VERSION,
					    .inflated_bytes = (uint32_t)size };
	struct vpd_recording *recording = vpd_recording_create();
	struct vpdx_totals totals = { 0 };
	struct vpd_error error;

	if (vpdx_decode(bytes, &header, recording, &totals, &error))
		vpd_recording_sort(recording);
	vpd_recording_destroy(recording);
	return 0;
}
