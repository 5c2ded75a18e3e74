/* SPDX-License-Identifier: MIT */
#pragma once

/* The stand-in display on a PC, and KMS on the virtual board. */

void display_open(void);

/** Draws a frame, and returns when it has been shown. */
void display_show(void);
