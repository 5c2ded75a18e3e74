/* SPDX-License-Identifier: MIT */
#pragma once

/** Prints to stderr the verdict on a file that was just recorded. */
void record_print_verdict(const char *path);
