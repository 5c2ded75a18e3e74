/* SPDX-License-Identifier: MIT */
#pragma once

/**
 * Runs known loads on the GPU, prints what each method made of them, and
 * returns the exit status.
 */
int cli_selftest(void);
