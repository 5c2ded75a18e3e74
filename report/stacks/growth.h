/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/stacks/culprits.h"
#include "report/stacks/profile.h"

/**
 * Finds the code that took `grew_ms` longer than usual. Every id in the profile
 * is below `id_count`. False if the samples do not show it.
 */
bool growth_find(const struct profile *profile, uint32_t id_count,
		 double grew_ms, struct blamed_code *code);
