/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/host/page/sections.h"
#include "vpd/alloc.h"

void
html_verdict(struct html *html, const char *colour, enum cause cause,
	     const char *finding, const char *rest)
{
	html_open(html, "div", "finding");
	html_attribute(html, "style", "border-color:%s", colour);
	html_element(html, "h2", NULL, "Verdict");
	if (cause != CAUSE_NONE)
		html_cause(html, cause);
	html_open(html, "p", "verdict");
	html_prose(html, "strong", NULL, finding);
	html_text(html, "%s", *rest ? " " : "");
	html_prose(html, "span", NULL, rest);
	html_close(html);
	html_close(html);
}

void
html_figure_tiles(struct html *html, enum figure_tile tile,
		  const struct analysis *analysis,
		  const struct surface_analysis *surface)
{
	html_open(html, "dl", "tiles");
	for_each_figure(figure) {
		struct words remark;

		if (figure->tile != tile || !(surface || figure->of_recording))
			continue;
		remark = figure_remark(figure, analysis, surface);
		html_tile(html, figure->title,
			  figure_value(figure, analysis, surface),
			  figure->decimals,
			  figure_is_upper_bound(figure, analysis)
				  ? "% at most"
				  : figure->unit,
			  "%s%s%s", figure->meaning, remark.length ? ", " : "",
			  remark.text);
	}
	html_close(html);
}

/* They change what was measured, so the first screen names them. */
static void
write_modes(struct html *html, const struct vpd_stream *system)
{
	const size_t prefix = strlen(VPD_KEY_MODE_PREFIX);
	size_t count = 0;

	for (size_t i = 0; i < system->property_count; i++) {
		const char *key = system->properties[i].key;

		if (strncmp(key, VPD_KEY_MODE_PREFIX, prefix) != 0)
			continue;
		if (count++ == 0)
			html_open(html, "p", "warning modes");
		html_text(
			html, "%s%.40s",
			count == 1
				? "Recorded in a mode that changes frame times: "
				: ", ",
			key + prefix);
	}
	if (count == 0)
		return;
	html_text(html, ". The notes say how.");
	html_close(html);
}

static void
write_surface(struct page *page, const struct view *view)
{
	const struct verdict *verdict = &page->analysis->verdict;

	if (view->surface != verdict->surface ||
	    verdict->kind == VERDICT_SLOW_CLIENT)
		html_prose(&page->html, "p", "own-verdict",
			   prose_surface_verdict(view->surface).whole.text);
	html_figure_tiles(&page->html, TILE_VERDICT, page->analysis,
			  view->surface);
	page_chart(
		page, "frame-time", view->index,
		"Each symbol is a stall, with its cause. Where frames share a column, the quickest and the slowest are drawn, so no spike is lost.");
}

/** Whether the verdict names a client that has no frames of its own to chart.
 */
static bool
blames_a_client(const struct page *page)
{
	for (size_t i = 0; i < page->timeline.lane_count; i++) {
		const struct lane *lane = &page->timeline.lanes[i];

		if (lane->pid != VPD_NONE &&
		    lane->pid == page->analysis->verdict.at_fault.pid)
			return !lane->view;
	}
	return false;
}

void
section_summary(struct page *page)
{
	const struct analysis *analysis = page->analysis;
	const enum cause cause = analysis->verdict.cause;
	const struct verdict_words words = prose_verdict(analysis);
	const bool is_open = analysis->surface_count == 0 ||
			     (cause == CAUSE_NONE &&
			      vpd_recording_lost_frames(analysis->recording));
	struct html *html = &page->html;
	struct words rest = words.evidence;

	words_add(&rest, "%s%s", rest.length && words.advice.length ? " " : "",
		  words.advice.text);
	html_open(html, "section", "card");
	html_attribute(html, "id", "verdict");
	html_verdict(html, is_open ? COLOUR_GREY : cause_marks[cause].colour,
		     cause, words.finding.text, rest.text);
	if (words.remarks.length)
		html_prose(html, "p", "remarks", words.remarks.text);
	if (!analysis->recording->complete)
		html_element(
			html, "p", "warning",
			"The file is cut or damaged. This report covers what could be read; the notes say where.");
	write_modes(html, vpd_recording_system(analysis->recording));
	if (blames_a_client(page))
		page_chart(
			page, "frame-rates", 0,
			"Swaps or commits a second. Processes has the timeline.");

	page_each_surface(page, write_surface);
	if (page->view_count == 0 && !isnan(analysis->gpu.busy_percent))
		html_figure_tiles(html, TILE_VERDICT, analysis, NULL);
	html_close(html);
}

static void
write_surface_row(struct page *page, size_t index)
{
	const struct surface_analysis *surface =
		&page->analysis->surfaces[index];
	struct html *html = &page->html;
	char *label = surface_label(page->analysis, surface);

	html_open(html, "tr", NULL);
	html_open(html, "td", "name");
	for (size_t i = 0; i < page->view_count; i++) {
		if (page->views[i].surface == surface)
			html_attribute(html, "data-show-surface", "%zu", i);
	}
	html_text(html, "%s", label);
	html_close(html);
	html_number_cell(html, (double)surface->all.frames, 0, "");
	html_number_cell(html, surface->active.fps, 1, "fps");
	html_number_cell(html, measured(surface->missed_vblanks), 0, "");
	html_cause_cell(html, surface->verdict.cause);
	html_prose(html, "td", "prose",
		   prose_surface_verdict(surface).whole.text);
	html_close(html);
	free(label);
}

void
section_surfaces(struct page *page)
{
	const size_t count = page->analysis->surface_count;
	struct html *html = &page->html;

	if (count < 2)
		return;
	html_section(
		html, "surfaces", "Surfaces",
		"Each window or off-screen buffer that swapped, most frames first.");
	html_table(html, "sortable",
		   "Surface|#Frames|#Rate|#Missed|Cause|Verdict");
	for (size_t i = 0; i < MIN(count, PAGE_LISTED_ROWS); i++)
		write_surface_row(page, i);
	html_table_end(html);
	if (count > page->view_count)
		html_element(
			html, "p", "aside",
			"%zu of the %zu surfaces have charts on this page. report --json has the figures of all.",
			page->view_count, count);
	html_close(html);
}
