/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "report/host/page/sections.h"

/* GLES 3.2 and its extensions have about 1,200 functions. */
#define LISTED_FUNCTIONS 400U

static const struct vpd_table *
calls_of(const struct view *view)
{
	return vpd_stream_table(view->surface->stream, VPD_TABLE_CALLS);
}

static void
write_calls(struct page *page, const struct view *view)
{
	const struct vpd_recording *recording = page->analysis->recording;
	const struct vpd_table *calls = calls_of(view);
	const double frames = (double)view->surface->all.frames;
	double *counts = sum_by_name(recording, calls, VPD_COUNT);
	double *times_ns = sum_by_name(recording, calls, VPD_ELAPSED);
	struct html *html = &page->html;
	struct ranking ranking;
	double total_ns = 0;

	for (size_t i = 0; i < recording->text_count; i++)
		total_ns += fmax(times_ns[i], 0);
	rank_names(&ranking, recording, total_ns > 0 ? times_ns : counts,
		   LISTED_FUNCTIONS);

	html_table(
		html, "calls sortable",
		"Function|#Calls|#Calls a frame|#Time|#Time a frame|#Time a call|#Share of GL time");
	for (size_t i = 0; i < ranking.count; i++) {
		const size_t name = ranking.entries[i].index;
		const double time_ms = times_ns[name] / NS_PER_MS;

		html_open(html, "tr", NULL);
		html_element(html, "td", "code", "%.80s",
			     recording->texts[name]);
		html_number_cell(html, counts[name], 0, "");
		html_number_cell(html, counts[name] / frames, 2, "");
		html_number_cell(html, time_ms, 2, "ms");
		html_number_cell(html, time_ms / frames, 3, "ms");
		html_number_cell(html, 1e3 * time_ms / fmax(counts[name], 1), 1,
				 "µs");
		html_bar_cell(html, 100 * times_ns[name] / total_ns,
			      COLOUR_ORANGE);
		html_close(html);
	}
	html_table_end(html);
	ranking_finish(&ranking);
	free(times_ns);
	free(counts);
}

void
section_calls(struct page *page)
{
	bool recorded = false;

	for (size_t i = 0; i < page->view_count; i++)
		recorded |= calls_of(&page->views[i]) != NULL;
	if (!recorded)
		return;
	html_section(
		&page->html, "calls", "GL calls",
		"Wall time inside each function. A driver defers work, so the cost of a call may show in a later one.");
	page_each_surface(page, write_calls);
	html_close(&page->html);
}
