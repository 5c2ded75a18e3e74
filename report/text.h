/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "report/where.h"

/** The recording's verdict as a paragraph, coloured on a terminal. */
void report_print_verdict(FILE *out, const struct analysis *analysis);

/** The verdict, each surface, the GPU and the notes: one screen, or all. */
void report_print_summary(FILE *out, const struct analysis *analysis,
			  bool verbose);

/** The frames that meet the conditions. */
void report_print_matches(FILE *out, const struct analysis *analysis,
			  const struct where *where);

/** That frame's path on each surface that has it. False if none has. */
bool report_print_explanation(FILE *out, const struct analysis *analysis,
			      int64_t frame);
