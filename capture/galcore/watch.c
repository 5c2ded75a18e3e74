/* SPDX-License-Identifier: MIT */
#include "capture/galcore/watch.h"

#include <errno.h>

#include "capture/clock.h"

/* 6.2.4.p4 does not check the address, so there is no other. */
enum galcore_register {
	REGISTER_IDLE_UNITS = 0x004,
	REGISTER_CYCLES = 0x078,
	REGISTER_IDLE_CYCLES = 0x07c,
	REGISTER_MOVED_CYCLES = 0x438,
	REGISTER_MOVED_IDLE_CYCLES = 0x078,
};

/* Not bit 0: the front end stays busy in its wait loop. */
#define UNIT_BITS 0xfeU

/* Under the gap that the analysis still takes to be covered. */
#define LONGEST_UNWRITTEN_NS (50 * NS_PER_MS)
/* Round times make small files. */
#define POLL_STEP_NS (250 * NS_PER_US)
#define INTERVAL_STEP_NS (50 * NS_PER_US)
/*
 * The intervals that survive a stopping clock or another profiler are not a
 * fair sample, so for a while after either, polls alone measure.
 */
#define CYCLES_REST_NS NS_PER_S
#define MISFITS_BEFORE_REST 4U

static int64_t
rounded(int64_t time_ns, int64_t step_ns)
{
	return (time_ns + step_ns / 2) / step_ns * step_ns;
}

void
galcore_watch_init(struct galcore_watch *watch,
		   const struct galcore_device *device,
		   const struct galcore_core *core, struct vpd_recording *batch)
{
	const struct galcore_release *release = device->release;
	const bool is_3d = core == &device->core_3d;
	struct vpd_stream *stream =
		vpd_recording_add_stream(batch, VPD_STREAM_GPU);

	*watch = (struct galcore_watch){
		.device = device,
		.core = core,
		.batch = batch,
		.stream = stream,
		.is_3d = is_3d,
		.reads_registers = is_3d,
		.counts_cycles = is_3d,
		.units = VPD_NONE,
	};
	vpd_stream_set(stream, VPD_KEY_DRIVER, "galcore");
	vpd_stream_set(stream, VPD_KEY_DRIVER_VERSION, "%s.%u", release->name,
		       release->build);
	vpd_stream_set(stream, VPD_KEY_MODEL, "GC%x", core->model);
	vpd_stream_set(stream, "revision", "%x", core->revision);
	vpd_stream_set(stream, VPD_KEY_CORE, is_3d ? "3d" : "2d");
	vpd_stream_set(stream, VPD_KEY_METHOD, "idle-polling");
}

static int32_t
read_register(const struct galcore_watch *watch, enum galcore_register address,
	      uint32_t *value)
{
	struct galcore_payload payload = { { address } };
	const int32_t status = galcore_send(watch->device, watch->core,
					    GALCORE_READ_REGISTER, &payload);

	*value = payload.words[1];
	return status;
}

static void
follow_power(struct galcore_watch *watch, bool off, int64_t now_ns)
{
	if (watch->is_3d && off != watch->off)
		vpd_table_set(vpd_recording_add_row(watch->batch,
						    VPD_TABLE_EVENTS, now_ns),
			      VPD_KIND,
			      off ? VPD_EVENT_GPU_OFF : VPD_EVENT_GPU_ON);
	watch->off = off;
}

static bool
query_power(struct galcore_watch *watch, int64_t now_ns, int64_t *units)
{
	struct galcore_power power;
	const int32_t status =
		galcore_query_power(watch->device, watch->core, &power);

	if (status != GALCORE_OK) {
		if (status != GALCORE_FAILED)
			errno = EIO;
		return false;
	}
	follow_power(watch, power.off, now_ns);
	watch->clocked = power.on;
	*units = (power.working ? VPD_GPU_WORKING : 0) |
		 (watch->reads_registers ? 0 : VPD_GPU_UNITS_UNREAD);
	return true;
}

/* Asks what the last poll suggests, so that most polls take one call. */
static bool
read_units(struct galcore_watch *watch, int64_t now_ns, int64_t *units)
{
	uint32_t idle_units;
	int32_t status;

	if (!watch->clocked || !watch->reads_registers) {
		if (!query_power(watch, now_ns, units))
			return false;
		if (!watch->clocked || !watch->reads_registers)
			return true;
	}
	status = read_register(watch, REGISTER_IDLE_UNITS, &idle_units);
	if (status == GALCORE_FAILED)
		return false;
	if (status != GALCORE_OK && status != GALCORE_NOT_READY) {
		watch->reads_registers = false;
		vpd_recording_not_measured(
			watch->batch, "The load of each GPU unit",
			"this galcore does not let programs read registers",
			"build it with gcdREGISTER_ACCESS_FROM_USER=1");
		return query_power(watch, now_ns, units);
	}
	watch->clocked = status == GALCORE_OK;
	*units = watch->clocked ? ~idle_units & UNIT_BITS : 0;
	if (*units)
		*units |= VPD_GPU_WORKING;
	return true;
}

void
galcore_watch_flush(struct galcore_watch *watch)
{
	if (watch->written_ns == watch->polled_ns)
		return;
	vpd_table_set(
		vpd_stream_add_row(watch->stream, VPD_TABLE_GPU_POLLS,
				   rounded(watch->polled_ns, POLL_STEP_NS)),
		VPD_GPU_UNITS, watch->units);
	watch->written_ns = watch->polled_ns;
}

static void
add_poll(struct galcore_watch *watch, int64_t units, int64_t now_ns)
{
	const bool changed = units != watch->units;

	if (changed || now_ns - watch->written_ns > LONGEST_UNWRITTEN_NS)
		galcore_watch_flush(watch);
	watch->units = units;
	watch->polled_ns = now_ns;
	if (changed)
		galcore_watch_flush(watch);
}

static void
rest_cycles(struct galcore_watch *watch, int64_t now_ns)
{
	watch->meter.last.time_ns = 0;
	watch->cycles_resume_ns = now_ns + CYCLES_REST_NS;
}

static void
count_misfit(struct galcore_watch *watch, int64_t now_ns)
{
	if (now_ns - watch->first_misfit_ns > CYCLES_REST_NS) {
		watch->first_misfit_ns = now_ns;
		watch->recent_misfits = 0;
	}
	watch->misfits++;
	if (++watch->recent_misfits >= MISFITS_BEFORE_REST)
		rest_cycles(watch, now_ns);
}

/* What rounding takes from one row goes to the next, so sums stay exact. */
static void
add_interval(struct galcore_watch *watch, int64_t start_ns, int64_t end_ns,
	     int64_t busy_ns)
{
	const int64_t time_ns = rounded(end_ns, INTERVAL_STEP_NS);
	const int64_t length_ns = time_ns - rounded(start_ns, INTERVAL_STEP_NS);
	const int64_t owed_ns = watch->unrounded_busy_ns + busy_ns;
	const int64_t row_ns =
		MIN(rounded(MAX(owed_ns, 0), INTERVAL_STEP_NS), length_ns);
	struct vpd_table *table = vpd_stream_add_row(
		watch->stream, VPD_TABLE_GPU_INTERVALS, time_ns);

	vpd_table_set(table, VPD_ELAPSED, length_ns);
	vpd_table_set(table, VPD_GPU_BUSY, row_ns);
	watch->unrounded_busy_ns =
		MAX(MIN(owed_ns - row_ns, CYCLE_READING_SKEW_NS),
		    -CYCLE_READING_SKEW_NS);
}

static void
count_cycles(struct galcore_watch *watch)
{
	const bool moved = galcore_has_moved_cycle_registers(watch->core);
	const int64_t start_ns = watch->meter.last.time_ns;
	struct cycle_reading reading = { .time_ns = clock_now_ns() };
	int64_t busy_ns;

	/* If we were preempted half way, the next reading covers this one. */
	if (read_register(watch,
			  moved ? REGISTER_MOVED_CYCLES : REGISTER_CYCLES,
			  &reading.total) != GALCORE_OK ||
	    read_register(watch,
			  moved ? REGISTER_MOVED_IDLE_CYCLES
				: REGISTER_IDLE_CYCLES,
			  &reading.idle) != GALCORE_OK ||
	    clock_now_ns() - reading.time_ns > CYCLE_READING_SKEW_NS)
		return;

	switch (cycle_meter_add(&watch->meter, &reading, &busy_ns)) {
	case CYCLES_MEASURED:
		if (!watch->has_counted)
			vpd_stream_set(watch->stream, VPD_KEY_METHOD,
				       "cycle-registers");
		watch->has_counted = true;
		add_interval(watch, start_ns, reading.time_ns, busy_ns);
		break;
	case CYCLES_MISFIT:
		count_misfit(watch, reading.time_ns);
		break;
	case CYCLES_LEARNING:
		break;
	}
}

bool
galcore_watch_poll(struct galcore_watch *watch, int64_t now_ns)
{
	int64_t units;
	bool started_or_stopped;

	if (!read_units(watch, now_ns, &units))
		return false;
	started_or_stopped = (units ^ watch->units) & VPD_GPU_WORKING;
	if (units & VPD_GPU_WORKING)
		watch->worked_ns = now_ns;
	add_poll(watch, units, now_ns);

	if (!watch->clocked)
		rest_cycles(watch, now_ns);
	if (watch->counts_cycles && watch->reads_registers &&
	    now_ns >= watch->cycles_resume_ns &&
	    (started_or_stopped || watch->counts_each_poll ||
	     !watch->has_counted ||
	     now_ns - watch->meter.last.time_ns > LONGEST_UNWRITTEN_NS))
		count_cycles(watch);
	return true;
}
