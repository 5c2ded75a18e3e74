/* SPDX-License-Identifier: MIT */
#include "report/figures.h"

#include <ctype.h>
#include <stdlib.h>

#include "report/metric.h"
#include "vpd/alloc.h"

#define NO_FRAME_TIMES "No frames follow each other outside idle time."

static void
how_misses_were_counted(struct words *words, const struct analysis *analysis,
			const struct surface_analysis *surface)
{
	(void)analysis;
	if (surface->misses_inferred && surface->missed_vblanks != VPD_NONE)
		words_add(words, "inferred from swap times");
}

static void
how_refresh_was_found(struct words *words, const struct analysis *analysis,
		      const struct surface_analysis *surface)
{
	static const char *const sources[] = {
		[REFRESH_NONE] = "",
		[REFRESH_OPTION] = "as given",
		[REFRESH_VBLANK] = "from vblank times",
		[REFRESH_PRESENTATION] = "from presentation times",
		[REFRESH_SWAPS] = "inferred from swap times",
		[REFRESH_MODE] = "as the mode claims",
	};

	(void)analysis;
	words_add(words, "%s", sources[surface->refresh_source]);
}

static void
what_was_idle(struct words *words, const struct analysis *analysis,
	      const struct surface_analysis *surface)
{
	(void)analysis;
	if (surface->idle_ns > 0)
		words_add(words, "left out of the figures");
	if (surface->idle_ns > 0 && !isnan(surface->all.fps))
		words_add(words, " (%.1f fps with it)", surface->all.fps);
}

static void
how_busy_was_read(struct words *words, const struct analysis *analysis,
		  const struct surface_analysis *surface)
{
	const struct gpu_analysis *gpu = &analysis->gpu;

	(void)surface;
	if (!gpu->busy_is_upper_bound && gpu->busy_error_percent >= 0.05)
		words_add(words, "+/- %.1f, ", gpu->busy_error_percent);
	words_add(words, "by %s",
		  gpu->method ? gpu->method : "an unknown method");
	if (!isnan(gpu->vendor_busy_percent))
		words_add(words, "; vAnalyzer shows %.0f%%",
			  gpu->vendor_busy_percent);
}

const struct figure figure_table[FIGURE_COUNT] = {
#define FIGURE(id, json_key, name, unit_name, places, direction, value, ...)   \
	{ .key = (json_key),                                                   \
	  .title = (name),                                                     \
	  .unit = (unit_name),                                                 \
	  .decimals = (places),                                                \
	  .better = BETTER_##direction,                                        \
	  .meaning = __VA_ARGS__ },
#include "report/figures.def"
#undef FIGURE
};

double *
figure_samples(const struct figure *figure, const struct analysis *analysis,
	       const struct surface_analysis *surface, size_t *count)
{
	double *values = xcalloc(surface->frames->row_count, sizeof(*values));
	struct metric_reader reader;
	struct metric metric;

	metric_from_name(figure->metric, &metric);
	reader = metric_reader(&metric, analysis, surface);
	*count = 0;
	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const double value = metric_read(&reader, row);

		if (!isnan(value) && surface_frame(surface, row).is_active)
			values[(*count)++] = value;
	}
	return values;
}

static double
mean_of(const struct figure *figure, const struct analysis *analysis,
	const struct surface_analysis *surface)
{
	size_t count;
	double *values = figure_samples(figure, analysis, surface, &count);
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += values[i];
	free(values);
	return count ? sum / (double)count : NAN;
}

double
figure_value(const struct figure *figure, const struct analysis *analysis,
	     const struct surface_analysis *surface)
{
	static const struct surface_analysis no_surface;

	if (!surface && !figure->of_recording)
		return NAN;
	surface = surface ? surface : &no_surface;
	switch (figure - figure_table) {
#define FIGURE(id, key, title, unit, decimals, better, value, ...)             \
	case FIGURE_##id:                                                      \
		return value;
#include "report/figures.def"
#undef FIGURE
	default:
		return NAN;
	}
}

bool
figure_is_upper_bound(const struct figure *figure,
		      const struct analysis *analysis)
{
	return figure == &figure_table[FIGURE_GPU_BUSY] &&
	       analysis->gpu.busy_is_upper_bound;
}

struct words
figure_name(const struct figure *figure)
{
	struct words words = { 0 };

	words_add(&words, "%s", figure->title);
	if (!isupper((unsigned char)words.text[1]))
		words.text[0] = (char)tolower((unsigned char)words.text[0]);
	return words;
}

struct words
figure_remark(const struct figure *figure, const struct analysis *analysis,
	      const struct surface_analysis *surface)
{
	struct words words = { 0 };

	if (figure->remark && !isnan(figure_value(figure, analysis, surface)))
		figure->remark(&words, analysis, surface);
	return words;
}
