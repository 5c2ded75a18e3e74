/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/etnaviv/sampler.h"
#include "vpd/recording.h"

/* Turns samples and power changes, given in order of time, into rows. */

struct etnaviv_meter {
	struct vpd_recording *batch;
	struct vpd_stream *stream;
	bool has_traffic;       /* SAMPLED_READ and SAMPLED_WRITE */
	int64_t autosuspend_ns; /* how long the core idles before it goes off */

	struct etnaviv_sample last; /* time_ns is 0 if there is none */
	double cycles_per_ns;       /* 0 until two samples have shown it */
	int64_t covered_ns;         /* the end of the last row */
	/* The last power-off and power-on since `last`, or 0. */
	int64_t off_ns;
	int64_t on_ns;
	bool was_idle;     /* between the last two samples */
	int64_t worked_ns; /* the last sample that did not find it idle */
};

void etnaviv_meter_add_sample(struct etnaviv_meter *meter,
			      const struct etnaviv_sample *sample);

/** The counters may have been reset, so the next sample starts afresh. */
void etnaviv_meter_restart(struct etnaviv_meter *meter);

void etnaviv_meter_power_off(struct etnaviv_meter *meter, int64_t time_ns);
/** The core has been off until now. */
void etnaviv_meter_still_off(struct etnaviv_meter *meter, int64_t now_ns);
void etnaviv_meter_power_on(struct etnaviv_meter *meter, int64_t time_ns);
