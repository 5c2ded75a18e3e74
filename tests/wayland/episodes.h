/* SPDX-License-Identifier: MIT */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Faults to plant, from a command line that ends in LOG [ACTION MS]... */

void episodes_init(int count, char **words);

/**
 * Does the next: "compute" or "socket", or else nothing. Returns the
 * milliseconds of an "idle" that the caller is to keep, or -1 after the last.
 */
int episodes_play_next(void);

#ifdef __cplusplus
}
#endif
