/* SPDX-License-Identifier: MIT */
#pragma once

#include <linux/filter.h>

#include "capture/hook/core/emit.h"

/**
 * The name of a system call that `ability` needs and this filter bars, or
 * NULL. A NULL program stands for strict mode.
 */
const char *filter_barred_call(const struct sock_fprog *program,
			       enum hook_ability ability);
