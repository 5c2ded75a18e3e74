/* SPDX-License-Identifier: MIT */
#pragma once

#include "cli/host/remote/ssh.h"
#include "vpd/recording.h"

/** The board's files that a recording's stacks point into. */
struct binaries {
	struct wanted_binary *list;
	size_t count;
};

/** Adds those that the recording's rows name. */
void binaries_add(struct binaries *binaries,
		  const struct vpd_recording *recording);

/**
 * Brings those that this PC lacks into the cache where reports look, with any
 * debug files that the board has. It prints what goes wrong. A signal ends it.
 */
void binaries_fetch(const struct binaries *binaries, struct ssh *ssh);
void binaries_finish(struct binaries *binaries);
