/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "report/host/page/charts.h"

/* A shorter stretch would show the frames' rhythm and not the load. */
#define LEAST_STRETCH_NS (100 * NS_PER_MS)
#define MAX_STRETCHES 360
#define MAX_CHARTED_PROCESSES 6U
#define SHORT_PLOT_HEIGHT 200
#define UNIT_LANE_HEIGHT 72
#define UNIT_LANE_PERCENT 170 /* the load, and room for its name */
#define HEADROOM 1.12
#define FULL_CLOCK_64THS 64

struct stretches {
	const struct analysis *analysis;
	int64_t first_ns;
	int64_t count;
	int64_t length_ns;
};

static struct stretches
stretches_of(const struct analysis *analysis)
{
	const int64_t first_ns = first_time_ns(analysis);
	const int64_t span_ns = analysis->end_ns - first_ns;
	const int64_t count =
		MAX(MIN(span_ns / LEAST_STRETCH_NS, MAX_STRETCHES), 1);

	return (struct stretches){ analysis, first_ns, count, span_ns / count };
}

static void
add_stretch(struct series *series, const struct stretches *stretches,
	    int64_t index, double value, double base)
{
	const int64_t start_ns = stretches->first_ns -
				 stretches->analysis->start_ns +
				 index * stretches->length_ns;

	if (isfinite(value))
		series_add_bar(series, s_from_ns(start_ns),
			       s_from_ns(start_ns + stretches->length_ns),
			       value, base);
}

static void
add_figure(struct series *series, const struct stretches *stretches,
	   uint32_t id, double base)
{
	const struct analysis *analysis = stretches->analysis;
	const double scale = metric_from_counter(id).scale;

	for (int64_t i = 0; i < stretches->count; i++) {
		const int64_t start_ns =
			stretches->first_ns + i * stretches->length_ns;

		add_stretch(
			series, stretches, i,
			base + scale * gpu_figure_between(
					       &analysis->gpu, id, start_ns,
					       start_ns + stretches->length_ns),
			base);
	}
}

static struct chart *
add_time_chart(struct chart_set *set, const struct analysis *analysis,
	       const char *name, const char *title, const char *unit)
{
	struct chart *chart = chart_add(set, name, "%s", title);

	chart->x = time_axis(analysis);
	chart->y.label = unit;
	return chart;
}

struct line {
	uint32_t id;
	const char *title;
};

struct line_chart {
	const char *name;
	const char *title;
	const char *unit;
	double high;          /* 0 to fit the lines */
	struct line lines[3]; /* up to an id of 0 */
};

/* In the order in which work passes through them. */
static const struct line gpu_units[] = {
	{ VPD_LOAD_PA, "primitive assembly" },
	{ VPD_LOAD_SE, "triangle setup" },
	{ VPD_LOAD_RA, "rasteriser" },
	{ VPD_LOAD_SH, "shader" },
	{ VPD_LOAD_TX, "texture unit" },
	{ VPD_LOAD_PE, "pixel engine" },
	{ VPD_BUSY_2D, "2D core" },
};

static const struct line_chart gpu_traffic_chart = {
	"gpu-bandwidth",
	"Memory traffic of the GPU",
	"MB/s",
	0,
	{ { VPD_READ_BANDWIDTH, "read" }, { VPD_WRITE_BANDWIDTH, "written" } },
};

static const struct line_chart system_charts[] = {
	{ "clocks",
	  "Clocks",
	  "MHz",
	  0,
	  { { VPD_CPU_CLOCK, "CPU" }, { VPD_GPU_CLOCK, "GPU" } } },
	{ "throttling",
	  "Thermal scaling of the GPU's clock",
	  "64ths",
	  FULL_CLOCK_64THS + 6,
	  { { VPD_GPU_CLOCK_64THS, NULL } } },
	{ "temperature",
	  "Temperature of the SoC",
	  "°C",
	  0,
	  { { VPD_TEMPERATURE, NULL } } },
	{ "bandwidth",
	  "Memory bandwidth",
	  "MB/s",
	  0,
	  { { VPD_DDR_READ_BYTES, "read" },
	    { VPD_DDR_WRITE_BYTES, "read and written" } } },
};

/** A source of lines. `add` is called only for an id that it `has`. */
struct line_source {
	bool (*has)(const struct analysis *analysis, uint32_t id);
	void (*add)(struct chart *chart, struct series *series,
		    const struct analysis *analysis, uint32_t id);
};

static void
add_line_chart(struct chart_set *set, const struct analysis *analysis,
	       const struct line_chart *plan, const struct line_source *source)
{
	struct chart *chart = NULL;

	for (size_t i = 0; plan->lines[i].id != 0; i++) {
		const struct line *line = &plan->lines[i];

		if (!source->has(analysis, line->id))
			continue;
		if (!chart)
			chart = add_time_chart(set, analysis, plan->name,
					       plan->title, plan->unit);
		source->add(chart,
			    chart_add_series(chart, SERIES_LINE, line->title,
					     series_colour(i)),
			    analysis, line->id);
	}
	if (chart)
		chart->y.high =
			fmax(chart->y.high,
			     plan->high > 0 ? plan->high
					    : HEADROOM * chart_highest(chart));
}

static bool
has_gpu_line(const struct analysis *analysis, uint32_t id)
{
	return !isnan(gpu_figure_value(&analysis->gpu, id));
}

static void
add_gpu_line(struct chart *chart, struct series *series,
	     const struct analysis *analysis, uint32_t id)
{
	const struct stretches stretches = stretches_of(analysis);

	(void)chart;
	add_figure(series, &stretches, id, 0);
}

/* It lies on top of the processes before it, whose sum is in `stacked`. */
static void
add_process_share(struct series *series, const struct stretches *stretches,
		  int64_t pid, double stacked[MAX_STRETCHES])
{
	const struct analysis *analysis = stretches->analysis;

	for (int64_t i = 0; i < stretches->count; i++) {
		const int64_t start_ns =
			stretches->first_ns + i * stretches->length_ns;
		const double base = stacked[i];
		struct gpu_work work;

		if (!gpu_work_between(&analysis->gpu, start_ns,
				      start_ns + stretches->length_ns, pid,
				      &work) ||
		    work.own_ns == VPD_NONE)
			continue;
		stacked[i] += 100.0 * (double)work.own_ns /
			      (double)stretches->length_ns;
		add_stretch(series, stretches, i, stacked[i], base);
	}
}

static void
chart_gpu_busy(struct chart_set *set, const struct analysis *analysis)
{
	const struct gpu_analysis *gpu = &analysis->gpu;
	const struct stretches stretches = stretches_of(analysis);
	const size_t processes =
		gpu->process_count > 1
			? MIN(gpu->process_count, MAX_CHARTED_PROCESSES)
			: 0;
	struct chart *chart =
		add_time_chart(set, analysis, "gpu-busy",
			       "How busy the 3D core was", "% of wall time");
	double stacked[MAX_STRETCHES] = { 0 };

	chart->y.high = 102;
	add_figure(chart_add_series(chart, SERIES_AREA,
				    processes ? "no known process" : NULL,
				    processes ? COLOUR_MIST : COLOUR_SKY),
		   &stretches, VPD_BUSY, 0);
	for (size_t i = 0; i < processes; i++)
		add_process_share(chart_add_series(chart, SERIES_AREA,
						   gpu->processes[i].name,
						   series_colour(i)),
				  &stretches, gpu->processes[i].pid, stacked);
	chart_annotate(chart, ANNOTATION_LEVEL, gpu->busy_percent, 0,
		       "mean %.0f%%", gpu->busy_percent);
}

/* A row each, since their loads are often so alike that lines would hide. */
static void
chart_gpu_units(struct chart_set *set, const struct analysis *analysis)
{
	const struct stretches stretches = stretches_of(analysis);
	struct chart *chart = NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(gpu_units); i++) {
		const double load =
			gpu_figure_value(&analysis->gpu, gpu_units[i].id);
		double base;

		if (!(load > 0))
			continue;
		if (!chart) {
			chart = add_time_chart(set, analysis, "gpu-units",
					       "Load of each unit of the GPU",
					       NULL);
			chart->plot_height = 0;
		}
		chart->plot_height += UNIT_LANE_HEIGHT;
		base = chart->y.low -= UNIT_LANE_PERCENT;
		series_add_bar(chart_add_series(chart, SERIES_AREA, NULL,
						COLOUR_PAPER),
			       chart->x.low, chart->x.high, base + 100, base);
		add_figure(
			chart_add_series(chart, SERIES_AREA, NULL, COLOUR_SKY),
			&stretches, gpu_units[i].id, base);
		chart_annotate(chart, ANNOTATION_LANE, base + 128, 0,
			       "%s: mean %.0f%%", gpu_units[i].title, load);
	}
}

void
chart_gpu(struct chart_set *set, const struct analysis *analysis)
{
	static const struct line_source source = { has_gpu_line, add_gpu_line };

	if (analysis->end_ns <= first_time_ns(analysis))
		return;
	if (!isnan(analysis->gpu.busy_percent))
		chart_gpu_busy(set, analysis);
	chart_gpu_units(set, analysis);
	add_line_chart(set, analysis, &gpu_traffic_chart, &source);
}

static const struct vpd_column *
system_column(const struct analysis *analysis, uint32_t id)
{
	return vpd_table_column(
		vpd_stream_table(vpd_recording_system(analysis->recording),
				 VPD_TABLE_SYSTEM),
		id);
}

bool
gpu_kept_full_clock(const struct analysis *analysis)
{
	const struct vpd_column *scales =
		system_column(analysis, VPD_GPU_CLOCK_64THS);

	for (size_t row = 0; scales && row < scales->count; row++) {
		if (vpd_column_get_or(scales, row, FULL_CLOCK_64THS) !=
		    FULL_CLOCK_64THS)
			return false;
	}
	return scales != NULL;
}

static bool
has_reading(const struct analysis *analysis, uint32_t id)
{
	if (id == VPD_GPU_CLOCK_64THS && gpu_kept_full_clock(analysis))
		return false;
	return system_column(analysis, id) != NULL;
}

static void
mark_peak_bandwidth(struct chart *chart, const struct analysis *analysis)
{
	const double peak_mb_per_s =
		vpd_stream_number(vpd_recording_system(analysis->recording),
				  VPD_KEY_DDR_PEAK, 0) /
		1e6;

	if (peak_mb_per_s <= 0 || chart->annotation_count > 0)
		return;
	chart_annotate(chart, ANNOTATION_LEVEL, peak_mb_per_s, 0, "bus peak");
	chart->y.high = HEADROOM * peak_mb_per_s;
}

static void
add_readings(struct chart *chart, struct series *series,
	     const struct analysis *analysis, uint32_t id)
{
	const bool is_traffic = vpd_counter_by_id(id)->unit == VPD_UNIT_BYTES;
	const double scale = metric_from_counter(id).scale;
	const struct vpd_column *times = system_column(analysis, VPD_TIME);
	const struct vpd_column *spans = system_column(analysis, VPD_ELAPSED);
	const struct vpd_column *values = system_column(analysis, id);
	/* Reads and writes share the bus, so their sum meets its peak. */
	const struct vpd_column *below =
		id == VPD_DDR_WRITE_BYTES
			? system_column(analysis, VPD_DDR_READ_BYTES)
			: NULL;
	struct thinner line = thinner(series, &chart->x, CHART_COLUMNS);
	struct point last = { .y = NAN };

	chart->plot_height = SHORT_PLOT_HEIGHT;
	for (size_t row = 0; row < values->count; row++) {
		const int64_t cell = vpd_column_get(values, row);
		const int64_t span_ns = vpd_column_get(spans, row);
		const int64_t time_ns = vpd_column_get(times, row);

		if (cell == VPD_NONE || time_ns == VPD_NONE ||
		    (is_traffic && span_ns <= 0))
			continue;
		last.x = fmax(s_from_ns(time_ns - analysis->start_ns),
			      chart->x.low);
		last.y = is_traffic
				 ? ((double)cell +
				    (double)vpd_column_get_or(below, row, 0)) /
					   1e6 / s_from_ns(span_ns)
				 : (double)cell * scale;
		chart->y.low =
			fmin(chart->y.low, HEADROOM * last.y); /* frost */
		thinner_add(&line, last.x, last.y);
	}
	thinner_flush(&line);
	if (is_traffic) {
		mark_peak_bandwidth(chart, analysis);
		return;
	}
	series->style = SERIES_STEPS;
	series_add(series, last.x, last.y, 0);
	series_add(series, chart->x.high, last.y, 0);
}

void
chart_system(struct chart_set *set, const struct analysis *analysis)
{
	static const struct line_source source = { has_reading, add_readings };

	for (size_t i = 0; i < ARRAY_LENGTH(system_charts); i++)
		add_line_chart(set, analysis, &system_charts[i], &source);
}
