/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

#include "vpd/util.h"

/** Why a call failed, as one line for the user. */
struct vpd_error {
	char message[512];
};

/** Sets the message and returns false, for `return vpd_fail(...)`. */
bool vpd_fail(struct vpd_error *error, const char *format, ...)
	PRINTF_LIKE(2, 3);
