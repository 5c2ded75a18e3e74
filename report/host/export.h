/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdio.h>

#include "report/analysis/result.h"
#include "report/prose/prose.h"

/* Exports that hold the analysis too. Errors of writing stay in `file`. */

/** A row for each frame of each surface. */
void export_frames_csv(const struct analysis *analysis, FILE *file);

/** A set of tables: bit n stands for enum vpd_table_kind n. */
#define EXPORT_TABLE(kind) (UINT64_C(1) << (kind))
#define EXPORT_SAMPLE_TABLES                                                   \
	(EXPORT_TABLE(VPD_TABLE_GPU_INTERVALS) |                               \
	 EXPORT_TABLE(VPD_TABLE_GPU_POLLS) | EXPORT_TABLE(VPD_TABLE_SYSTEM) |  \
	 EXPORT_TABLE(VPD_TABLE_PROCESSES))

/** A row for each row of these tables. */
void export_tables_csv(const struct analysis *analysis, uint64_t tables,
		       FILE *file);

/** Trace-event JSON, as Perfetto and Chrome open it. */
void export_perfetto(const struct analysis *analysis, FILE *file);
