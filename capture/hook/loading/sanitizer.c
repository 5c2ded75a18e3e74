/* SPDX-License-Identifier: MIT */
#include "capture/hook/module.h"
#include "capture/ring.h"

/*
 * AddressSanitizer asks for this as it starts. It serves a program that joins
 * a recorder, and one whose start-up script replaces ASAN_OPTIONS.
 */
HOOK_EXPORT const char *
sanitizer_options(void) __asm__("__asan_default_options");

const char *
sanitizer_options(void)
{
	return RING_ASAN_OPTION;
}
