/* SPDX-License-Identifier: MIT */
#include "capture/galcore/watch.h"

#include "capture/clock.h"
#include "capture/galcore/sleeps.h"

#define NAMED_UNITS                                                            \
	(VPD_GPU_DE | VPD_GPU_PE | VPD_GPU_SH | VPD_GPU_PA | VPD_GPU_SE |      \
	 VPD_GPU_RA | VPD_GPU_TX)

/* A read that takes longer does not tell of the moment that it was meant for.
 */
#define SLOW_READ_NS (250 * NS_PER_US)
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
		.counts_cycles = is_3d && !galcore_is_gc600(core),
		.units = VPD_NONE,
	};
	vpd_stream_set(stream, VPD_KEY_DRIVER, "galcore");
	vpd_stream_set(stream, VPD_KEY_DRIVER_VERSION, "%s.%u", release->name,
		       release->build);
	vpd_stream_set(stream, VPD_KEY_MODEL, "GC%x", core->model);
	vpd_stream_set(stream, "revision", "%x", core->revision);
	vpd_stream_set(stream, VPD_KEY_CORE, is_3d ? "3d" : "2d");
	vpd_stream_set(stream, VPD_KEY_METHOD, "idle-polling");
	vpd_stream_set(stream, VPD_KEY_UNIT_BITS, "0x%x",
		       galcore_unit_bits(device, core));
}

static int64_t
units_of(const struct galcore_watch *watch, uint32_t idle_units)
{
	const uint32_t working =
		galcore_working_units(watch->device, watch->core, idle_units);
	const int64_t named = watch->is_3d && !galcore_is_gc600(watch->core)
				      ? working & NAMED_UNITS
				      : VPD_GPU_UNITS_UNREAD;

	return named | (working ? VPD_GPU_WORKING : 0);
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
	if (galcore_read_register(watch->device, watch->core,
				  moved ? GALCORE_MOVED_CYCLES : GALCORE_CYCLES,
				  &reading.total) != GALCORE_OK ||
	    galcore_read_register(watch->device, watch->core,
				  moved ? GALCORE_MOVED_IDLE_CYCLES
					: GALCORE_IDLE_CYCLES,
				  &reading.idle) != GALCORE_OK ||
	    clock_now_ns() - reading.time_ns > CYCLE_READING_SKEW_NS)
		return;
	if (reading.total == 0) {
		rest_cycles(watch, reading.time_ns);
		return;
	}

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

static void
add_event(struct galcore_watch *watch, enum vpd_event kind, int64_t time_ns)
{
	vpd_table_set(
		vpd_recording_add_row(watch->batch, VPD_TABLE_EVENTS, time_ns),
		VPD_KIND, kind);
}

/*
 * No safe request tells a core that is off from one whose clock is stopped.
 * But a commit holds the power lock while it wakes the core, so a read that
 * comes meanwhile sleeps until the core is on:
 *
 *   polls    0      0      |------ asleep ------| clocked
 *   commit             |------- waking ---------|
 *   events          OFF                         ON
 */
static void
add_wakeup(struct galcore_watch *watch, int64_t asked_ns, int64_t answered_ns)
{
	const int64_t idle = units_of(watch, 0);

	if (watch->is_3d) {
		add_event(
			watch, VPD_EVENT_GPU_OFF,
			MAX(watch->polled_ns, asked_ns - LONGEST_UNWRITTEN_NS));
		add_event(watch, VPD_EVENT_GPU_ON, answered_ns);
	}
	for (int64_t time_ns = asked_ns; time_ns < answered_ns;
	     time_ns += LONGEST_UNWRITTEN_NS / 2)
		add_poll(watch, idle, time_ns);
	add_poll(watch, idle, answered_ns);
}

static void
follow_cycles(struct galcore_watch *watch, bool started_or_stopped,
	      int64_t now_ns)
{
	if (!watch->clocked)
		rest_cycles(watch, now_ns);
	if (watch->counts_cycles && now_ns >= watch->cycles_resume_ns &&
	    (started_or_stopped || watch->counts_each_poll ||
	     !watch->has_counted ||
	     now_ns - watch->meter.last.time_ns > LONGEST_UNWRITTEN_NS))
		count_cycles(watch);
}

int32_t
galcore_watch_poll(struct galcore_watch *watch)
{
	const bool may_wake = watch->polled_ns && !watch->clocked;
	const int64_t earlier_units = watch->units;
	const long sleeps = may_wake ? thread_sleeps() : 0;
	const int64_t asked_ns = clock_now_ns();
	uint32_t idle_units;
	const int32_t status = galcore_read_register(
		watch->device, watch->core, GALCORE_IDLE_UNITS, &idle_units);
	const int64_t now_ns = clock_now_ns();

	if (status != GALCORE_OK)
		return status;
	if (now_ns - asked_ns > SLOW_READ_NS) {
		if (!may_wake || !idle_units || thread_sleeps() == sleeps)
			return GALCORE_OK;
		add_wakeup(watch, asked_ns, now_ns);
	}
	watch->clocked = idle_units != 0;
	add_poll(watch, units_of(watch, idle_units), now_ns);
	follow_cycles(watch, (watch->units ^ earlier_units) & VPD_GPU_WORKING,
		      now_ns);
	return GALCORE_OK;
}
