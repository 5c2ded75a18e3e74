/* SPDX-License-Identifier: MIT */
#pragma once

#include <jansson.h>
#include <math.h>

/** JSON has no NAN, and what was not measured is null. */
static inline json_t *
json_figure(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}
