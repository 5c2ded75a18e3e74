/* SPDX-License-Identifier: MIT */
#pragma once

/*
 * The recorder's start takes several periods of CPU time. On a single core that
 * a running program fills, no priority keeps that from costing it vblanks: the
 * kernel still grants a whole tick at a time. So the work goes in pieces.
 *
 *   program    ==========  ==========  ==========
 *   recorder             -           -           -
 */

/** From now on, this thread pauses. Does nothing with several CPUs. */
void courtesy_begin(void);
void courtesy_end(void);

/** For loops that hold no lock. It keeps errno. */
void courtesy_pause(void);
