/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/stacks/host/binary.h"

/* How to get from the registers at one address to those of its caller. */

enum step_source {
	STEP_NOT_KNOWN,
	STEP_TABLE,
	STEP_PROLOGUE, /* read from the code, and so a guess */
	STEP_OUTERMOST,
};

enum step_base {
	STEP_FROM_SP,
	STEP_FROM_FP,
	STEP_FROM_THUMB_FP,
};

/** A register is saved at this offset from the caller's SP; with 0, nowhere. */
struct step {
	enum step_source source;
	enum step_base base;
	int64_t frame_bytes; /* from the base to the caller's SP */
	int64_t return_at;
	int64_t fp_at;
	int64_t thumb_fp_at;
};

struct step step_at(const struct binary *binary, uint16_t machine,
		    uint64_t address);

/** Whether a call ends at `address`, which is odd in Thumb code. */
bool step_follows_call(const struct binary *binary, uint16_t machine,
		       uint64_t address);

/** For Thumb code with no unwind table, as Debian's and Yocto's libraries are.
 */
struct step step_from_thumb_prologue(const struct binary *binary,
				     uint64_t address);
