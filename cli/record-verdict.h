/* SPDX-License-Identifier: MIT */
#pragma once

/** Prints to stderr the verdict on what was just recorded, and closes `fd`. */
void record_print_verdict(int fd, const char *path);
