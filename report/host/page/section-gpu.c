/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "report/host/page/sections.h"

static void
write_gpu_identity(struct html *html, const struct gpu_analysis *gpu)
{
	html_open(html, "p", "lead");
	html_text(html, "%s, driver %s.",
		  gpu->model ? gpu->model : "Unknown model",
		  gpu->driver ? gpu->driver : "unknown");
	if (gpu->method)
		html_text(html, " Busy time is read by the %s method.",
			  gpu->method);
	html_close(html);
}

static void
write_headline_figure(struct html *html, const struct gpu_figure *figure)
{
	static const struct {
		uint32_t id;
		const char *title;
	} headlines[] = {
		{ VPD_READ_BANDWIDTH, "Read" },
		{ VPD_WRITE_BANDWIDTH, "Written" },
		{ VPD_OVERDRAW, "Overdraw" },
		{ VPD_TEXTURE_HIT_RATE, "Texture cache" },
	};
	const struct metric metric = metric_from_counter(figure->counter->id);
	const double value = figure->value * metric.scale;

	for (size_t i = 0; i < ARRAY_LENGTH(headlines); i++) {
		if (headlines[i].id == metric.id)
			html_tile(html, headlines[i].title, value,
				  fitting_decimals(value), metric.unit, "%s",
				  metric.meaning);
	}
}

static void
write_gpu_tiles(struct html *html, const struct gpu_analysis *gpu)
{
	char unit[32] = "%";

	if (gpu->busy_is_upper_bound)
		snprintf(unit, sizeof(unit), "%% at most");
	else if (gpu->busy_error_percent >= 0.05)
		snprintf(unit, sizeof(unit), "%% ± %.1f",
			 gpu->busy_error_percent);
	html_open(html, "dl", "tiles");
	html_tile(html, "Busy", gpu->busy_percent, 1, unit,
		  "Share of wall time in which the 3D core worked");
	if (!isnan(gpu->vendor_busy_percent))
		html_tile(
			html, "Vendor's figure", gpu->vendor_busy_percent, 1,
			"%",
			"By the vendor's formula, which is wrong here: see below");
	for (size_t i = 0; i < gpu->figure_count; i++)
		write_headline_figure(html, &gpu->figures[i]);
	html_close(html);
}

static void
write_figure_value(struct html *html, const struct gpu_figure *figure)
{
	const struct metric metric = metric_from_counter(figure->counter->id);
	const double value = figure->value * metric.scale;

	if (figure->counter->unit == VPD_UNIT_PERCENT)
		html_bar_cell(html, value, COLOUR_BLUE);
	else
		html_number_cell(html, value, fitting_decimals(value),
				 metric.unit);
}

void
html_gpu_figures(struct html *html, const struct gpu_figure *figures,
		 size_t count)
{
	if (count == 0)
		return;
	html_table(html, "gpu-figures", "Figure|#Value|What it means|Formula");
	for (size_t i = 0; i < count; i++) {
		const struct vpd_counter *counter = figures[i].counter;

		html_open(html, "tr", NULL);
		html_element(html, "td", "code", "%s", counter->name);
		write_figure_value(html, &figures[i]);
		html_element(html, "td", "prose", "%s", counter->meaning);
		html_element(html, "td", "formula", "%s",
			     counter->formula ? counter->formula : "");
		html_close(html);
	}
	html_table_end(html);
}

void
section_gpu(struct page *page)
{
	const struct gpu_analysis *gpu = &page->analysis->gpu;
	struct html *html = &page->html;
	struct notes notes;

	if (isnan(gpu->busy_percent) && gpu->figure_count == 0 &&
	    gpu->note_count == 0)
		return;
	html_section(html, "gpu", "GPU", NULL);
	write_gpu_identity(html, gpu);
	write_gpu_tiles(html, gpu);
	notes = prose_gpu_notes(gpu);
	html_list(html, notes.texts, notes.count);
	notes_finish(&notes);
	page_chart(
		page, "gpu-busy", 0,
		"Each step is the mean of 100 ms or more, over all processes. A gap has no reading.");
	page_chart(
		page, "gpu-units", 0,
		"The share of polls that found each unit working, from 0 to 100% in each row. Units work at the same time.");
	page_chart(page, "gpu-bandwidth", 0,
		   "What the GPU's own counters say that it read and wrote.");
	html_gpu_figures(html, gpu->figures, gpu->figure_count);
	html_close(html);
}
