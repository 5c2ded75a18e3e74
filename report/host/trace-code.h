/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/result.h"
#include "report/host/trace.h"

/** A track of nested functions for each sampled thread, and one of marks. */
void trace_code(struct trace *trace, const struct analysis *analysis);
