/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "report/host/page/charts.h"
#include "report/host/page/sections.h"

#define LISTED_STREAMS 32U

static const struct {
	const char *kind;
	const char *caption;
} machine_charts[] = {
	{ "clocks",
	  "The same work takes longer at a lower clock. The GPU's line may not show its scaling for heat." },
	{ "throttling",
	  "64 is the full clock. The driver lowers it when the SoC is too hot." },
	{ "temperature", "The SoC's own sensor." },
	{ "bandwidth",
	  "Traffic at the memory controller: of the whole SoC, unless record --bus-master chose one part." },
};

void
section_machine(struct page *page)
{
	const bool full_clock = gpu_kept_full_clock(page->analysis);
	bool measured_any = full_clock;

	for (size_t i = 0; i < ARRAY_LENGTH(machine_charts); i++)
		measured_any |= chart_find(&page->charts,
					   machine_charts[i].kind) != NULL;
	if (!measured_any)
		return;
	html_section(
		&page->html, "machine", "Clocks, heat and memory",
		full_clock
			? "The driver never scaled the GPU's clock down for heat."
			: NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(machine_charts); i++)
		page_chart(page, machine_charts[i].kind, 0,
			   machine_charts[i].caption);
	html_close(&page->html);
}

void
section_not_measured(struct page *page)
{
	const struct analysis *analysis = page->analysis;
	struct not_measured_list list = prose_not_measured(analysis);
	struct html *html = &page->html;

	if (list.count == 0)
		return;
	html_section(
		html, "not-measured", "Not measured",
		"What this recording cannot tell, and how to get it next time.");
	html_table(html, NULL, "What|Why|How to measure it");
	for (size_t i = 0; i < MIN(list.count, PAGE_LISTED_ROWS); i++) {
		const struct not_measured *gap = &list.entries[i];

		html_open(html, "tr", NULL);
		html_prose(html, "td", "term sentence", gap->what);
		html_prose(html, "td", NULL, gap->why);
		html_prose(html, "td", NULL, gap->fix);
		html_close(html);
	}
	html_table_end(html);
	html_close(html);
	not_measured_finish(&list);
}

static void
write_surface_notes(struct page *page, const struct view *view)
{
	struct notes notes = prose_surface_notes(view->surface);

	html_list(&page->html, notes.texts, notes.count);
	notes_finish(&notes);
}

void
section_notes(struct page *page)
{
	struct notes notes = prose_notes(page->analysis);
	size_t surface_notes = 0;

	for (size_t i = 0; i < page->view_count; i++) {
		struct notes own = prose_surface_notes(page->views[i].surface);

		surface_notes += own.count;
		notes_finish(&own);
	}
	if (notes.count + surface_notes == 0)
		return;
	html_section(&page->html, "notes", "Notes", NULL);
	html_list(&page->html, notes.texts, notes.count);
	notes_finish(&notes);
	if (surface_notes > 0)
		page_each_surface(page, write_surface_notes);
	html_close(&page->html);
}

static void
write_properties(struct html *html, const struct vpd_stream *stream)
{
	char *title = stream_title(stream);

	html_open(html, "div", NULL);
	html_element(html, "h3", NULL, "%s", title);
	html_open(html, "dl", "properties");
	for (size_t i = 0; i < stream->property_count; i++) {
		html_element(html, "dt", NULL, "%.80s",
			     stream->properties[i].key);
		html_element(html, "dd", NULL, "%.500s",
			     stream->properties[i].value);
	}
	html_close(html);
	html_close(html);
	free(title);
}

void
section_system(struct page *page)
{
	const struct vpd_recording *recording = page->analysis->recording;
	struct html *html = &page->html;
	size_t described = 0;

	html_section(html, "system", "System", "Where the recording was made.");
	html_open(html, "div", "columns");
	for (size_t i = 0; i < recording->stream_count; i++) {
		if (recording->streams[i]->property_count > 0 &&
		    described++ < LISTED_STREAMS)
			write_properties(html, recording->streams[i]);
	}
	html_close(html);
	if (described > LISTED_STREAMS)
		html_element(
			html, "p", "aside",
			"The first %u of %zu. export --format xml has all.",
			LISTED_STREAMS, described);
	html_close(html);
}
