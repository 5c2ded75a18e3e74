/* SPDX-License-Identifier: MIT */
#include "report/live.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/wrap.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define MEGA 1e6
#define BAR_WIDTH 40
#define LINE_BYTES 256
#define CURSOR_HOME "\033[H"
#define ERASE_REST_OF_LINE "\033[K"
#define ERASE_REST_OF_SCREEN "\033[J"

static const uint32_t gauge_ids[LIVE_GAUGE_COUNT] = {
	[LIVE_GPU_KHZ] = VPD_GPU_CLOCK,
	[LIVE_GPU_64THS] = VPD_GPU_CLOCK_64THS,
	[LIVE_CPU_KHZ] = VPD_CPU_CLOCK,
	[LIVE_MILLICELSIUS] = VPD_TEMPERATURE,
};

static const struct {
	uint32_t id;
	const char *heading;
	const char *label;
} units[] = {
	{ VPD_LOAD_PA, "pa%", "primitives" }, { VPD_LOAD_SE, "se%", "setup" },
	{ VPD_LOAD_RA, "ra%", "rasteriser" }, { VPD_LOAD_SH, "sh%", "shader" },
	{ VPD_LOAD_TX, "tx%", "textures" },   { VPD_LOAD_PE, "pe%", "pixels" },
	{ VPD_BUSY_2D, "2d%", "2D core" },
};

void
live_view_init(struct live_view *view)
{
	*view = (struct live_view){ 0 };
	for (int i = 0; i < LIVE_GAUGE_COUNT; i++)
		view->gauges[i] = NAN;
}

void
live_view_finish(struct live_view *view)
{
	gpu_analysis_finish(&view->gpu);
	for (size_t i = 0; i < view->missing_count; i++)
		free(view->missing[i]);
	free(view->missing);
}

static void
take_system_rows(struct live_view *view, const struct vpd_table *table)
{
	double ddr_s = 0;
	double read_bytes = 0;
	double write_bytes = 0;

	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const int64_t read =
			vpd_table_get(table, VPD_DDR_READ_BYTES, row);

		for (int i = 0; i < LIVE_GAUGE_COUNT; i++) {
			const int64_t value =
				vpd_table_get(table, gauge_ids[i], row);

			if (value != VPD_NONE)
				view->gauges[i] = (double)value;
		}
		if (read == VPD_NONE)
			continue;
		ddr_s += s_from_ns(vpd_table_get(table, VPD_ELAPSED, row));
		read_bytes += (double)read;
		write_bytes +=
			(double)vpd_table_get(table, VPD_DDR_WRITE_BYTES, row);
	}
	view->ddr_read_bytes_per_s = ddr_s > 0 ? read_bytes / ddr_s : NAN;
	view->ddr_write_bytes_per_s = ddr_s > 0 ? write_bytes / ddr_s : NAN;
}

/*
 * The analysis spans the counter reading that straddles the interval's start,
 * whose jobs are gone by now. So each job counts in the interval that it ends
 * in.
 */
static void
share_by_jobs(struct gpu_process *process, const struct vpd_table *jobs,
	      int64_t length_ns)
{
	int64_t busy_ns = 0;

	for (size_t row = 0; row < vpd_table_rows(jobs); row++) {
		if (vpd_table_get(jobs, VPD_PID, row) == process->pid)
			busy_ns += vpd_table_get(jobs, VPD_ELAPSED, row);
	}
	if (busy_ns > 0)
		process->busy_percent =
			fmin(100 * (double)busy_ns / (double)length_ns, 100);
}

void
live_view_update(struct live_view *view, const struct vpd_recording *interval,
		 int64_t length_ns)
{
	const struct vpd_table *missing;

	view->system = vpd_recording_system(interval);
	gpu_analysis_finish(&view->gpu);
	gpu_analysis_init(&view->gpu, interval);
	for (size_t i = 0; i < view->gpu.process_count; i++)
		share_by_jobs(
			&view->gpu.processes[i],
			vpd_stream_table(view->system, VPD_TABLE_GPU_JOBS),
			length_ns);
	take_system_rows(view,
			 vpd_stream_table(view->system, VPD_TABLE_SYSTEM));
	missing = vpd_stream_table(view->system, VPD_TABLE_NOT_MEASURED);
	for (size_t row = 0; row < vpd_table_rows(missing); row++)
		ARRAY_APPEND(view->missing, view->missing_count) =
			xstrdup(vpd_recording_cell_text(interval, missing,
							VPD_NAME, row));
}

static double
figure(const struct live_view *view, uint32_t id)
{
	for (size_t i = 0; i < view->gpu.figure_count; i++) {
		if (view->gpu.figures[i].counter->id == id)
			return view->gpu.figures[i].value;
	}
	return NAN;
}

static double
ddr_percent(const struct live_view *view)
{
	return 100 *
	       (view->ddr_read_bytes_per_s + view->ddr_write_bytes_per_s) /
	       vpd_stream_number(view->system, VPD_KEY_DDR_PEAK, NAN);
}

struct number_text {
	char text[32];
};

static struct number_text
format_number(double value, int decimals)
{
	struct number_text number = { "-" };

	if (isfinite(value))
		snprintf(number.text, sizeof(number.text), "%.*f", decimals,
			 value);
	return number;
}

void
live_print_heading(FILE *out)
{
	fputs("  time_s  gpu%", out);
	for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
		fprintf(out, " %3s", units[i].heading);
	fputs(" rd_MB/s wr_MB/s ddr% gpu_MHz 64ths cpu_MHz temp_C processes\n",
	      out);
}

void
live_print_line(FILE *out, const struct live_view *view, double time_s)
{
	fprintf(out, "%8.1f %5s", time_s,
		format_number(view->gpu.busy_percent, 1).text);
	for (size_t i = 0; i < ARRAY_LENGTH(units); i++)
		fprintf(out, " %3s",
			format_number(figure(view, units[i].id), 0).text);
	fprintf(out, " %7s %7s %4s %7s %5s %7s %6s",
		format_number(view->ddr_read_bytes_per_s / MEGA, 0).text,
		format_number(view->ddr_write_bytes_per_s / MEGA, 0).text,
		format_number(ddr_percent(view), 0).text,
		format_number(view->gauges[LIVE_GPU_KHZ] / 1000, 0).text,
		format_number(view->gauges[LIVE_GPU_64THS], 0).text,
		format_number(view->gauges[LIVE_CPU_KHZ] / 1000, 0).text,
		format_number(view->gauges[LIVE_MILLICELSIUS] / 1000, 1).text);
	for (size_t i = 0; i < view->gpu.process_count; i++) {
		const struct gpu_process *process = &view->gpu.processes[i];

		fprintf(out, " %lld:", (long long)process->pid);
		for (const char *letter = process->name; *letter; letter++)
			fputc(*letter == ' ' ? '_' : *letter, out);
		fprintf(out, "=%s",
			format_number(process->busy_percent, 1).text);
	}
	fputs(view->gpu.process_count ? "\n" : " -\n", out);
}

struct screen {
	FILE *out;
	int rows_left;
	int columns;
};

/* The last row and column stay empty, since writing there may scroll. */
PRINTF_LIKE(2, 3)
static void
put_line(struct screen *screen, const char *format, ...)
{
	char line[LINE_BYTES];
	va_list arguments;

	if (--screen->rows_left <= 0)
		return;
	va_start(arguments, format);
	vsnprintf(line, (size_t)MIN(screen->columns, LINE_BYTES), format,
		  arguments);
	va_end(arguments);
	fprintf(screen->out, "%s" ERASE_REST_OF_LINE "\n",
		vpd_printable(line, false));
}

static void
put_bar(struct screen *screen, const char *label, double percent)
{
	char bar[BAR_WIDTH + 1] = "";

	if (!isfinite(percent)) {
		put_line(screen, "%-13s not measured", label);
		return;
	}
	memset(bar, '#', (size_t)lround(fmin(percent, 100) * BAR_WIDTH / 100));
	put_line(screen, "%-13s %5.1f%% [%-*s]", label, percent, BAR_WIDTH,
		 bar);
}

static void
put_gpu(struct screen *screen, const struct live_view *view)
{
	put_bar(screen, "GPU busy", view->gpu.busy_percent);
	for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
		const double percent = figure(view, units[i].id);
		char label[16];

		snprintf(label, sizeof(label), "  %s", units[i].label);
		if (!isnan(percent))
			put_bar(screen, label, percent);
	}
	if (!isnan(figure(view, VPD_READ_BANDWIDTH)))
		put_line(screen, "  its traffic %s MB/s read, %s MB/s written",
			 format_number(figure(view, VPD_READ_BANDWIDTH) / MEGA,
				       0)
				 .text,
			 format_number(figure(view, VPD_WRITE_BANDWIDTH) / MEGA,
				       0)
				 .text);
}

static void
put_system(struct screen *screen, const struct live_view *view)
{
	const double *gauges = view->gauges;
	char throttled[48] = "";

	put_bar(screen, "Memory bus", ddr_percent(view));
	if (!isnan(view->ddr_read_bytes_per_s))
		put_line(
			screen, "  %-11s %.0f MB/s read, %.0f MB/s written",
			vpd_stream_get(view->system, VPD_KEY_DDR_MASTER, "all"),
			view->ddr_read_bytes_per_s / MEGA,
			view->ddr_write_bytes_per_s / MEGA);
	if (gauges[LIVE_GPU_64THS] < 64)
		snprintf(throttled, sizeof(throttled), " THROTTLED to %.0f/64",
			 gauges[LIVE_GPU_64THS]);
	put_line(screen, "GPU %s MHz%s   CPU %s MHz   SoC %s C",
		 format_number(gauges[LIVE_GPU_KHZ] / 1000, 0).text, throttled,
		 format_number(gauges[LIVE_CPU_KHZ] / 1000, 0).text,
		 format_number(gauges[LIVE_MILLICELSIUS] / 1000, 1).text);
}

static void
put_processes(struct screen *screen, const struct gpu_analysis *gpu)
{
	if (gpu->process_count == 0)
		put_line(screen, "No process was seen to use the GPU.");
	else
		put_line(screen, "    PID   GPU%%  GPU MiB  PROCESS");
	for (size_t i = 0; i < gpu->process_count; i++) {
		const struct gpu_process *process = &gpu->processes[i];
		const double mebibytes =
			process->memory_bytes == VPD_NONE
				? NAN
				: (double)process->memory_bytes / (1 << 20);

		put_line(screen, "%7lld %6s %8s  %s", (long long)process->pid,
			 format_number(process->busy_percent, 1).text,
			 format_number(mebibytes, 1).text, process->name);
	}
}

static void
put_missing(struct screen *screen, const struct live_view *view)
{
	if (view->missing_count == 0)
		return;
	put_line(screen, "%s", "");
	put_line(screen, "Not measured ('vivscope doctor' says why):");
	for (size_t i = 0; i < view->missing_count; i++)
		put_line(screen, "  %s", view->missing[i]);
}

void
live_print_screen(FILE *out, const struct live_view *view, int rows,
		  int columns)
{
	const struct gpu_analysis *gpu = &view->gpu;
	struct screen screen = { out, rows, columns };

	fputs(CURSOR_HOME, out);
	if (gpu->driver)
		put_line(&screen, "vivscope top: %s on %s, by %s. q quits.",
			 gpu->model ? gpu->model : "GPU", gpu->driver,
			 gpu->method ? gpu->method : "no method");
	else
		put_line(&screen, "vivscope top. q quits.");
	put_line(&screen, "%s", "");
	put_gpu(&screen, view);
	put_system(&screen, view);
	put_line(&screen, "%s", "");
	put_processes(&screen, gpu);
	put_missing(&screen, view);
	fputs(ERASE_REST_OF_SCREEN, out);
}

void
live_print_missing(FILE *out, const struct vpd_recording *recording)
{
	const struct vpd_table *table = vpd_stream_table(
		vpd_recording_system(recording), VPD_TABLE_NOT_MEASURED);

	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const char *fix =
			vpd_recording_cell_text(recording, table, VPD_FIX, row);

		wrap_print(out, 2, "%s: not measured",
			   vpd_recording_cell_text(recording, table, VPD_NAME,
						   row));
		wrap_print(out, 4, "Why: %s",
			   vpd_recording_cell_text(recording, table, VPD_DETAIL,
						   row));
		if (fix && *fix)
			wrap_print(out, 4, "Fix: %s", fix);
	}
}
