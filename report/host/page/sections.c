/* SPDX-License-Identifier: MIT */
#include "report/host/page/sections.h"

#include <math.h>
#include <stdlib.h>

#include "vpd/alloc.h"

void
page_each_surface(struct page *page,
		  void (*write)(struct page *, const struct view *))
{
	for (size_t i = 0; i < page->view_count; i++) {
		html_open(&page->html, "div", "surface");
		html_attribute(&page->html, "data-surface", "%zu", i);
		if (page->view_count > 1)
			html_element(&page->html, "p", "surface-name", "%s",
				     page->views[i].label);
		write(page, &page->views[i]);
		html_close(&page->html);
	}
}

void
page_chart(struct page *page, const char *kind, size_t index,
	   const char *caption)
{
	html_chart(&page->html,
		   chart_find(&page->charts, chart_name(kind, index).text),
		   caption);
}

const struct vpd_table *
page_system_table(const struct page *page, enum vpd_table_kind kind)
{
	return vpd_stream_table(vpd_recording_system(page->analysis->recording),
				kind);
}

void
html_frame_cells(struct html *html, const struct view *view, size_t row)
{
	html_open(html, "td", "number");
	html_attribute(html, "data-row", "%zu", row);
	html_text(html, "%lld",
		  (long long)surface_frame_number(view->surface, row));
	html_close(html);
	html_number_cell(html, view_time_s(view, row), 3, "s");
}

void
html_cause(struct html *html, enum cause cause)
{
	html_open(html, "span", "cause");
	html_attribute(html, "title", "%s", causes[cause].meaning);
	html_open(html, "span", "mark");
	html_attribute(html, "style", "color:%s", cause_marks[cause].colour);
	html_attribute(html, "data-glyph", "%s",
		       marker_glyphs[cause_marks[cause].marker]);
	html_close(html);
	html_text(html, "%s", causes[cause].name);
	html_close(html);
}

void
html_cause_cell(struct html *html, enum cause cause)
{
	html_open(html, "td", NULL);
	if (cause != CAUSE_NONE)
		html_cause(html, cause);
	html_close(html);
}

void
html_tile(struct html *html, const char *name, double value, int decimals,
	  const char *unit, const char *meaning_format, ...)
{
	va_list arguments;
	char *meaning;

	va_start(arguments, meaning_format);
	meaning = xvasprintf(meaning_format, arguments);
	va_end(arguments);

	html_open(html, "div", "tile");
	html_element(html, "dt", NULL, "%s", name);
	if (isnan(value)) {
		html_element(html, "dd", "value absent", "not measured");
	} else {
		html_open(html, "dd", "value");
		html_text(html, "%s", number_text(value, decimals).text);
		html_element(html, "small", NULL, " %s", unit);
		html_close(html);
	}
	html_element(html, "dd", "meaning", "%s", meaning);
	html_close(html);
	free(meaning);
}

char *
stream_title(const struct vpd_stream *stream)
{
	const char *process =
		vpd_stream_get(stream, VPD_KEY_PROCESS, "unknown");

	switch (stream->kind) {
	case VPD_STREAM_SYSTEM:
		return xstrdup("System");
	case VPD_STREAM_SURFACE:
		return xasprintf("Surface of %.80s", process);
	case VPD_STREAM_CLIENT:
		return xasprintf("Client %.80s", process);
	case VPD_STREAM_DISPLAY:
		return xasprintf("Display %.80s",
				 vpd_stream_get(stream, VPD_KEY_NAME, ""));
	case VPD_STREAM_GPU:
		return xasprintf("GPU %.80s",
				 vpd_stream_get(stream, VPD_KEY_CORE, ""));
	default:
		return xasprintf("Stream %u", stream->id);
	}
}

double *
sum_by_name(const struct vpd_recording *recording,
	    const struct vpd_table *table, uint32_t id)
{
	const struct vpd_column *names = vpd_table_column(table, VPD_NAME);
	const struct vpd_column *values = vpd_table_column(table, id);
	double *sums = xcalloc(recording->text_count + 1, sizeof(*sums));

	for (size_t i = 0; i < recording->text_count; i++)
		sums[i] = NAN;
	for (size_t row = 0; row < vpd_table_rows(table); row++) {
		const int64_t name = vpd_column_get(names, row);
		const int64_t value = vpd_column_get(values, row);

		if (value != VPD_NONE && vpd_recording_text(recording, name))
			sums[name] = (isnan(sums[name]) ? 0 : sums[name]) +
				     (double)value;
	}
	return sums;
}

void
rank_names(struct ranking *ranking, const struct vpd_recording *recording,
	   const double *sums, size_t most)
{
	ranking_init(ranking, most);
	for (size_t i = 0; i < recording->text_count; i++) {
		if (!isnan(sums[i]))
			ranking_offer(ranking, sums[i], i);
	}
	ranking_sort(ranking);
}
