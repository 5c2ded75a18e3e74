/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/collector.h"

/** Looks at a process's threads while one of its frames is overdue. */
struct sampler;

struct sampler *sampler_create(void);
void sampler_destroy(struct sampler *sampler);

/**
 * Takes the rounds that are due, just after a drain. Returns when to drain and
 * call again.
 */
int64_t sampler_run(struct sampler *sampler, struct collector *collector,
		    int64_t now_ns);
