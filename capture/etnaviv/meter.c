/* SPDX-License-Identifier: MIT */
#include "capture/etnaviv/meter.h"

#include <math.h>

/* No Vivante core runs faster, and at this rate 32 bits last 2.8 s. */
#define MAX_CYCLES_PER_NS 1.5
#define LONGEST_INTERVAL_NS (2800 * NS_PER_MS)
/* An i.MX6 Quad's 528 MHz, to time the first sample's intrusion. */
#define USUAL_CYCLES_PER_NS 0.528
/* The kernel reads one counter after the other, and can be interrupted. */
#define READ_SKEW_CYCLES 250000U
/* Runtime PM counts milliseconds, and the core takes a moment to start. */
#define POWER_TIME_ERROR_NS (4 * NS_PER_MS)
#define CLOCK_RATE_ERROR 0.02
#define IDLE_SHARE 0.001

static const struct etnaviv_sample zero;

static struct vpd_table *
add_interval(struct etnaviv_meter *meter, int64_t start_ns, int64_t end_ns,
	     int64_t busy_ns)
{
	struct vpd_table *table = vpd_stream_add_row(
		meter->stream, VPD_TABLE_GPU_INTERVALS, end_ns);

	vpd_table_set(table, VPD_ELAPSED, end_ns - start_ns);
	vpd_table_set(table, VPD_GPU_BUSY, busy_ns);
	meter->covered_ns = end_ns;
	return table;
}

static void
add_event(const struct etnaviv_meter *meter, enum vpd_event kind,
	  int64_t time_ns, int64_t length_ns)
{
	struct vpd_table *table =
		vpd_recording_add_row(meter->batch, VPD_TABLE_EVENTS, time_ns);

	vpd_table_set(table, VPD_KIND, kind);
	if (length_ns != VPD_NONE)
		vpd_table_set(table, VPD_ELAPSED, length_ns);
}

static uint32_t
growth(const struct etnaviv_sample *from, const struct etnaviv_sample *to,
       enum sampled_signal signal)
{
	return to->values[signal] - from->values[signal];
}

static void
add_traffic(const struct etnaviv_meter *meter, struct vpd_table *table,
	    const struct etnaviv_sample *from, const struct etnaviv_sample *to)
{
	if (!meter->has_traffic)
		return;
	vpd_table_set(table, VPD_GPU_READ, growth(from, to, SAMPLED_READ));
	vpd_table_set(table, VPD_GPU_WRITE, growth(from, to, SAMPLED_WRITE));
}

static double
busy_share(uint32_t total, uint32_t idle)
{
	return idle < total ? (double)(total - idle) / total : 0;
}

/* Taking a sample idles the core, so even a full one has some idle cycles. */
static bool
is_possible(uint32_t total, uint32_t idle, int64_t elapsed_ns)
{
	return total > 0 && idle > 0 &&
	       idle <= (uint64_t)total + READ_SKEW_CYCLES &&
	       total <= MAX_CYCLES_PER_NS * (double)elapsed_ns;
}

static void
measure_since_last(struct etnaviv_meter *meter,
		   const struct etnaviv_sample *sample)
{
	const struct etnaviv_sample *last = &meter->last;
	const int64_t elapsed_ns = sample->time_ns - last->time_ns;
	const uint32_t total = growth(last, sample, SAMPLED_TOTAL);
	const uint32_t idle = growth(last, sample, SAMPLED_IDLE);
	const double share = busy_share(total, idle);
	struct vpd_table *table;

	if (elapsed_ns <= 0 || elapsed_ns > LONGEST_INTERVAL_NS)
		return;
	table = add_interval(meter, last->time_ns, sample->time_ns,
			     llround(share * (double)elapsed_ns));
	vpd_table_set(table, VPD_GPU_TOTAL_CYCLES, total);
	add_traffic(meter, table, last, sample);
	if (is_possible(total, idle, elapsed_ns)) {
		vpd_table_set(table, VPD_GPU_IDLE_CYCLES, MIN(idle, total));
		meter->cycles_per_ns = total / (double)elapsed_ns;
	} else {
		vpd_table_set(table, VPD_GPU_IDLE_CYCLES, idle);
		vpd_table_set(table, VPD_FLAGS, VPD_READING_IMPOSSIBLE);
	}
	meter->was_idle = share < IDLE_SHARE;
}

/** Adds the row if the cycles since `from` are those of `awake_ns`. */
static bool
try_since_power_on(struct etnaviv_meter *meter,
		   const struct etnaviv_sample *from,
		   const struct etnaviv_sample *sample, int64_t awake_ns)
{
	const uint32_t total = growth(from, sample, SAMPLED_TOTAL);
	const uint32_t idle = growth(from, sample, SAMPLED_IDLE);
	const double counted_ns = total / meter->cycles_per_ns;
	const int64_t busy_ns = llround(busy_share(total, idle) * counted_ns);
	struct vpd_table *table;

	if (fabs(counted_ns - (double)awake_ns) >
		    POWER_TIME_ERROR_NS + CLOCK_RATE_ERROR * counted_ns ||
	    !is_possible(total, idle, awake_ns + POWER_TIME_ERROR_NS))
		return false;
	table = add_interval(meter, meter->on_ns, sample->time_ns,
			     MIN(busy_ns, sample->time_ns - meter->on_ns));
	add_traffic(meter, table, from, sample);
	return true;
}

/*
 * An application that draws now and then does all its work here. The counters
 * start from 0 if the power domain went off, and go on if only the clock did.
 */
static void
measure_since_power_on(struct etnaviv_meter *meter,
		       const struct etnaviv_sample *sample)
{
	const int64_t awake_ns = sample->time_ns - meter->on_ns;

	if (meter->cycles_per_ns <= 0 || awake_ns <= 0 ||
	    try_since_power_on(meter, &zero, sample, awake_ns) ||
	    meter->last.time_ns == 0)
		return;
	try_since_power_on(meter, &meter->last, sample,
			   awake_ns + meter->off_ns - meter->last.time_ns);
}

/*
 * The core stops before the job and after it, each time until a kernel worker
 * has run. The cycles show the second stop, and the first is taken to be as
 * long.
 */
static void
add_intrusion(const struct etnaviv_meter *meter,
	      const struct etnaviv_sample *sample)
{
	const double rate = meter->cycles_per_ns > 0 ? meter->cycles_per_ns
						     : USUAL_CYCLES_PER_NS;
	const int64_t stop_ns = llround(sample->held_cycles / rate);
	const int64_t start_ns =
		MAX(sample->time_ns - stop_ns, sample->submitted_ns);
	const int64_t end_ns = sample->time_ns + stop_ns;

	add_event(meter, VPD_EVENT_INTRUSION, end_ns, end_ns - start_ns);
}

void
etnaviv_meter_add_sample(struct etnaviv_meter *meter,
			 const struct etnaviv_sample *sample)
{
	meter->was_idle = false;
	if (meter->on_ns != 0)
		measure_since_power_on(meter, sample);
	else if (meter->last.time_ns != 0)
		measure_since_last(meter, sample);
	add_intrusion(meter, sample);
	if (!meter->was_idle)
		meter->worked_ns = sample->time_ns;
	meter->last = *sample;
	meter->off_ns = 0;
	meter->on_ns = 0;
}

void
etnaviv_meter_restart(struct etnaviv_meter *meter)
{
	meter->last.time_ns = 0;
	meter->on_ns = 0;
}

void
etnaviv_meter_power_off(struct etnaviv_meter *meter, int64_t time_ns)
{
	if (meter->off_ns != 0)
		etnaviv_meter_restart(meter);
	meter->off_ns = time_ns;
	meter->covered_ns =
		MAX(meter->covered_ns, time_ns - meter->autosuspend_ns);
	add_event(meter, VPD_EVENT_GPU_OFF, time_ns, VPD_NONE);
}

void
etnaviv_meter_still_off(struct etnaviv_meter *meter, int64_t now_ns)
{
	if (now_ns > meter->covered_ns)
		add_traffic(meter,
			    add_interval(meter, meter->covered_ns, now_ns, 0),
			    &zero, &zero);
}

void
etnaviv_meter_power_on(struct etnaviv_meter *meter, int64_t time_ns)
{
	etnaviv_meter_still_off(meter, time_ns);
	meter->on_ns = meter->covered_ns;
	add_event(meter, VPD_EVENT_GPU_ON, time_ns, VPD_NONE);
}
