/* SPDX-License-Identifier: MIT */
#pragma once

#include <stddef.h>

#include "vpd/error.h"

/** Makes the folder and its parents, and checks that it can be written. */
bool folder_prepare(const char *directory, struct vpd_error *error);

/** Replaces a file in it in one step, so that a failure leaves the old one. */
bool folder_write(const char *directory, const char *name, const void *bytes,
		  size_t size, struct vpd_error *error);
