/* SPDX-License-Identifier: MIT */
#include "tests/fuzz/fuzz.h"

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	vpd_recording_destroy(fuzz_load("xml", bytes, size));
	return 0;
}
