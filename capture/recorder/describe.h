/* SPDX-License-Identifier: MIT */
#pragma once

#include "vpd/stream.h"

/** A mode that changes the application's timing. */
struct disturbing_mode {
	unsigned int flag; /* enum hook_mode */
	const char *name;  /* as its option, without the dashes */
	const char *effect;
};

/** Ends with a flag of 0. */
extern const struct disturbing_mode disturbing_modes[];

/** Sets the properties of the machine and of `command`, which may be NULL. */
void describe_system(struct vpd_stream *system, char *const *command);

/** Sets a property for each of these hook modes. */
void describe_modes(struct vpd_stream *system, unsigned int modes);
