/* SPDX-License-Identifier: MIT */
#pragma once

/**
 * Lets this thread take the CPU as soon as it wakes, as far as the user's
 * rights allow. A poll that waits for the application to give the CPU up comes
 * just after its commit, and finds the GPU at work more often than it is:
 *
 *   CPU    ==== application ====|poll
 *   GPU                         |==== job ====
 *   due              ^
 */
void become_punctual(void);
