/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "report/host/page/sections.h"

/* The sections on a surface's frames as a whole. */

#define SLOWEST_LISTED 10U

static double
split_total_ms(const struct mean_split *split)
{
	double total_ms = 0;

	for (size_t part = 0; part < PART_COUNT; part++)
		total_ms += split->parts_ms[part];
	return total_ms;
}

static void
write_part(struct html *html, const struct view *view, size_t part)
{
	const struct mean_split *splits[] = { &view->usual_split,
					      &view->late_split };

	html_open(html, "tr", NULL);
	html_open(html, "td", "name");
	html_open(html, "span", "swatch");
	html_attribute(html, "style", "background:%s", part_colours[part]);
	html_close(html);
	html_text(html, "%s", frame_parts[part].name);
	html_close(html);
	for (size_t i = 0; i < ARRAY_LENGTH(splits); i++) {
		if (splits[i]->frames == 0)
			continue;
		html_number_cell(html, splits[i]->parts_ms[part], 2, "ms");
		html_bar_cell(html,
			      100 * splits[i]->parts_ms[part] /
				      split_total_ms(splits[i]),
			      part_colours[part]);
	}
	html_element(html, "td", "sentence", "%s", frame_parts[part].meaning);
	html_close(html);
}

static void
write_split(struct page *page, const struct view *view)
{
	struct html *html = &page->html;
	char headings[100];

	if (!view_has_split(view)) {
		html_element(
			html, "p", "empty",
			"The file does not say where the time of these frames went.");
		return;
	}
	page_chart(
		page, "time-split", view->index,
		"Where frames share a column, the slowest is drawn. Idle time is left out.");
	snprintf(headings, sizeof(headings), "Part|%s%sWhat it is",
		 view->usual_split.frames ? "#Mean frame|#Share|" : "",
		 view->late_split.frames ? "#Mean late frame|#Share|" : "");
	html_table(html, "parts", headings);
	for (enum frame_part part = 0; part < PART_COUNT; part++) {
		if (view_has_part(view, part))
			write_part(html, view, part);
	}
	html_table_end(html);
	if (view->usual_split.one_in > 1 && view->usual_split.frames > 0)
		html_element(
			html, "p", "aside sampled",
			"The mean frame is that of %s frames on time, one in %zu, drawn by lot.",
			number_text((double)view->usual_split.frames, 0).text,
			view->usual_split.one_in);
}

void
section_time(struct page *page)
{
	if (page->view_count == 0)
		return;
	html_section(
		&page->html, "time", "Where the time went",
		"What the render thread did from one swap to the next. The parts add up to the frame time.");
	page_each_surface(page, write_split);
	html_close(&page->html);
}

static const char *const pacing_meanings[] = {
	[PACING_FULL_RATE] = "in step with the display, apart from any stalls",
	[PACING_OVERLOADED] =
		"the usual frame is too long, so it misses every few vblanks",
	[PACING_DIVIDED] = "steady, but only at every n-th vblank",
	[PACING_ON_DEMAND] = "draws only when something changes",
	[PACING_VIDEO] = "a picture at each tick of the video's own clock",
	[PACING_UNLOCKED] = "its swaps are not in step with a display",
};

static void
write_distribution(struct html *html, const char *name,
		   const struct distribution *times, double fps)
{
	const double figures_ms[] = { times->mean_ms, times->p50_ms,
				      times->p95_ms, times->p99_ms,
				      times->max_ms };

	html_open(html, "tr", NULL);
	html_element(html, "td", "name", "%s", name);
	html_number_cell(html, (double)times->count, 0, "");
	for (size_t i = 0; i < ARRAY_LENGTH(figures_ms); i++)
		html_number_cell(html, figures_ms[i], 2, "ms");
	if (times->count > 0 && isnan(fps))
		html_element(html, "td", NULL, "%s", "");
	else
		html_number_cell(html, fps, 1, "fps");
	html_close(html);
}

static void
write_phase(struct html *html, const struct view *view,
	    const struct phase *phase)
{
	const struct words evidence = prose_phase(view->surface, phase);
	const struct words change = prose_change(view->surface, phase);

	html_open(html, "tr", NULL);
	html_frame_cells(html, view, phase->first_row);
	html_number_cell(html, view_time_s(view, phase->end_row - 1), 3, "s");
	html_element(html, "td", "name", "%s", pacing_name(phase->pacing));
	html_number_cell(html, phase->fps, 1, "fps");
	html_cause_cell(html, phase->cause);
	html_open(html, "td", "prose");
	html_prose(html, "div", NULL,
		   evidence.length ? evidence.text
				   : pacing_meanings[phase->pacing]);
	if (change.length)
		html_element(html, "div", NULL, "What changed: %s",
			     change.text);
	if (phase->excess_ms > 0)
		html_element(html, "div", NULL,
			     "%.1f ms must go to reach the target.",
			     phase->excess_ms);
	html_close(html);
	html_close(html);
}

static void
write_pacing(struct page *page, const struct view *view)
{
	const struct surface_analysis *surface = view->surface;
	struct html *html = &page->html;

	html_figure_tiles(html, TILE_PACING, page->analysis, surface);
	html_element(html, "h3", NULL, "Phases");
	html_table(html, "phases", "#Frame|#From|#To|Pacing|#Rate|Limit|Why");
	for (size_t i = 0; i < MIN(surface->phase_count, PAGE_LISTED_ROWS); i++)
		write_phase(html, view, &surface->phases[i]);
	html_table_end(html);
	if (surface->phase_count > PAGE_LISTED_ROWS)
		html_element(html, "p", "aside", "The first %u of %zu phases.",
			     PAGE_LISTED_ROWS, surface->phase_count);

	page_chart(
		page, "histogram", view->index,
		"With vsync, frames gather at multiples of the refresh period. The scale lets a single slow frame show.");
	html_table(
		html, "distribution",
		"|#Frames|#Mean|#Median|#95th percentile|#99th percentile|#Longest|#Rate");
	write_distribution(html, "Frame time", &surface->all.frame_time,
			   surface->all.fps);
	if (surface->idle_ns > 0)
		write_distribution(html, "The same, less idle time",
				   &surface->active.frame_time,
				   surface->active.fps);
	if (surface->latency.count > 0)
		write_distribution(html, "Latency", &surface->latency, NAN);
	html_table_end(html);
}

void
section_pacing(struct page *page)
{
	if (page->view_count == 0)
		return;
	html_section(
		&page->html, "pacing", "Pacing",
		"How the frames kept time with the display. A new phase starts where that changed.");
	page_each_surface(page, write_pacing);
	html_close(&page->html);
}

static void
write_frame(struct html *html, const struct view *view, size_t row)
{
	const struct frame_facts facts = surface_frame(view->surface, row);

	html_open(html, "tr", NULL);
	html_frame_cells(html, view, row);
	html_number_cell(html, view_active_ms(view, row), 1, "ms");
	html_cause_cell(html, cause_of_lateness(&facts));
	html_close(html);
}

static void
write_frame_lists(struct page *page, const struct view *view)
{
	static const char headings[] = "#Frame|#At|#Frame time|Cause";
	struct html *html = &page->html;

	html_open(html, "div", "without-script");
	html_element(html, "h3", NULL, "Slowest frames");
	html_table(html, "slowest", headings);
	for (size_t i = 0; i < MIN(view->slowest.count, SLOWEST_LISTED); i++)
		write_frame(html, view, view->slowest.entries[i].index);
	html_table_end(html);
	html_element(
		html, "p", "aside",
		"With JavaScript, this section zooms, and shows each frame and counter.");
	html_close(html);
	if (!page->where)
		return;

	html_open(html, "h3", NULL);
	html_text(html, "Frames where ");
	html_element(html, "code", NULL, "%s", where_text(page->where));
	html_text(html, ": %s", number_text((double)view->match_total, 0).text);
	html_close(html);
	if (view->match_count == 0)
		return;
	html_table(html, "matches sortable", headings);
	for (size_t i = 0; i < view->match_count; i++)
		write_frame(html, view, view->matches[i]);
	html_table_end(html);
	if (view->match_total > view->match_count)
		html_element(html, "p", "aside", "The first %zu are listed.",
			     view->match_count);
}

void
section_explore(struct page *page)
{
	if (page->view_count == 0)
		return;
	html_section(&page->html, "explore", "Frames", NULL);
	page_each_surface(page, write_frame_lists);
	html_close(&page->html);
}

static void
write_counter(struct html *html, const struct view *view, size_t index)
{
	const struct metric *metric = &view->metrics[index];
	const struct metric_summary *summary = &view->summaries[index];
	const double figures[] = { summary->typical, summary->mean,
				   summary->highest };

	html_open(html, "tr", NULL);
	html_open(html, "td", "code");
	html_attribute(html, "data-metric", "%s", metric->name);
	html_text(html, "%s", metric->name);
	html_close(html);
	for (size_t i = 0; i < ARRAY_LENGTH(figures); i++)
		html_number_cell(html, figures[i], fitting_decimals(figures[i]),
				 metric->unit);
	html_frame_cells(html, view, summary->highest_row);
	html_element(html, "td", "prose", "%s", metric->meaning);
	html_close(html);
}

static void
write_counters(struct page *page, const struct view *view)
{
	html_table(
		&page->html, "counters",
		"Counter|#Median|#Mean|#Highest|#In frame|#At|What it counts");
	for (size_t i = 0; i < view->metric_count; i++) {
		if (view->summaries[i].count > 0 &&
		    !metric_is_identifier(&view->metrics[i]))
			write_counter(&page->html, view, i);
	}
	html_table_end(&page->html);
}

void
section_counters(struct page *page)
{
	if (page->view_count == 0)
		return;
	html_section(
		&page->html, "counters", "Counters",
		"What was recorded for each frame. These are also the names for report --where.");
	page_each_surface(page, write_counters);
	html_close(&page->html);
}
