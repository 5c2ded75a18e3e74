/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "report/host/page/sections.h"

/* More would bury the stalls, so they come after them. */
#define FEW_PHASES 8U

static void
write_causes(struct html *html, const struct surface_analysis *surface)
{
	struct ranking ranking;
	double total = 0;

	ranking_init(&ranking, CAUSE_COUNT);
	for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
		const double missed = (double)surface->missed_by_cause[cause];

		if (missed > 0) {
			ranking_offer(&ranking, missed, cause);
			total += missed;
		}
	}
	ranking_sort(&ranking);

	html_table(html, "causes",
		   "Cause|#Missed|#Share|What it means|What to try");
	for (size_t i = 0; i < ranking.count; i++) {
		const enum cause cause = (enum cause)ranking.entries[i].index;

		html_open(html, "tr", NULL);
		html_cause_cell(html, cause);
		html_number_cell(html, ranking.entries[i].score, 0, "");
		html_bar_cell(html, 100 * ranking.entries[i].score / total,
			      cause_marks[cause].colour);
		html_element(html, "td", "sentence", "%s",
			     causes[cause].meaning);
		html_prose(html, "td", "sentence",
			   prose_advice(surface, cause).text);
		html_close(html);
	}
	html_table_end(html);
	ranking_finish(&ranking);
}

static void
write_stall(struct html *html, const struct view *view,
	    const struct stall *stall)
{
	const size_t spike_row = stall_spike_row(view->surface, stall);
	const struct words evidence = prose_stall(view->surface, stall);

	html_open(html, "tr", NULL);
	html_frame_cells(html, view, stall->row);
	html_number_cell(html, ms_from_ns(stall->length_ns), 1, "ms");
	html_number_cell(html,
			 stall->missed > 0 || stall->kind == STALL_NEAR_MISS
				 ? (double)stall->missed
				 : NAN,
			 0, "");
	html_cause_cell(html, stall->cause);
	html_open(html, "td", "prose");
	html_prose(html, "span", NULL, evidence.text);
	if (stall->kind >= STALL_NO_FRAME)
		html_element(html, "span", "badge",
			     "a freeze after this frame");
	if (spike_row != stall->row)
		html_element(html, "span", "badge",
			     "frame %lld then took %.1f ms",
			     (long long)surface_frame_number(view->surface,
							     spike_row),
			     view_active_ms(view, spike_row));
	html_close(html);
	html_close(html);
}

static void
write_slow_phase(struct html *html, const struct view *view,
		 const struct phase *phase)
{
	html_open(html, "tr", NULL);
	html_frame_cells(html, view, view_typical_row(view, phase));
	html_number_cell(html, 1e3 / phase->fps, 1, "ms");
	html_number_cell(html, (double)phase->missed_vblanks, 0, "");
	html_cause_cell(html, phase->cause);
	html_open(html, "td", "prose");
	html_prose(html, "span", NULL, prose_phase(view->surface, phase).text);
	html_element(html, "span", "badge",
		     "one of a slow phase: frames %lld to %lld",
		     (long long)surface_frame_number(view->surface,
						     phase->first_row),
		     (long long)surface_frame_number(view->surface,
						     phase->end_row - 1));
	html_close(html);
	html_close(html);
}

/** The slow phases of the first `phase_count`, and the stalls. */
static void
write_list(struct html *html, const struct view *view, const char *class,
	   size_t phase_count, size_t count, const struct ranked_stalls *worst)
{
	const size_t listed = MIN(worst->count, VIEW_LISTED_FRAMES);
	const size_t ahead = phase_count > FEW_PHASES ? listed : 0;

	html_table(html, class,
		   "#Frame|#At|#Frame time|#Missed|Cause|Evidence");
	for (size_t i = 0; i < ahead; i++)
		write_stall(html, view, worst->list[i]);
	for (size_t i = 0; i < MIN(phase_count, PAGE_LISTED_ROWS); i++) {
		if (view->surface->phases[i].missed_vblanks > 0)
			write_slow_phase(html, view, &view->surface->phases[i]);
	}
	for (size_t i = ahead; i < listed; i++)
		write_stall(html, view, worst->list[i]);
	html_table_end(html);
	if (count > listed || phase_count > PAGE_LISTED_ROWS)
		html_element(
			html, "p", "aside",
			"Of %s stalls, the worst %zu are here, and any slow ones of the first %u phases. report --json lists all.",
			number_text((double)count, 0).text, listed,
			PAGE_LISTED_ROWS);
}

static void
write_surface(struct page *page, const struct view *view)
{
	const struct surface_analysis *surface = view->surface;
	struct html *html = &page->html;

	if (surface->missed_vblanks == VPD_NONE)
		html_element(
			html, "p", "empty",
			"Missed vblanks cannot be counted here. A stall is then a frame far longer than those around it.");
	else if (surface->missed_vblanks == 0)
		html_element(html, "p", "empty", "No vblank was missed.");
	else
		write_causes(html, surface);

	page_chart(
		page, "stalls", view->index,
		"How many stalls of each cause came in each stretch of time.");
	if (surface->stall_count > 0 || surface->missed_vblanks > 0) {
		html_element(html, "h3", NULL,
			     "Slow phases, and each stall, worst first");
		write_list(html, view, "stalls sortable", surface->phase_count,
			   surface->stall_count, &view->worst_stalls);
	}
	if (surface->near_miss_count > 0) {
		html_element(html, "h3", NULL, "Near misses");
		html_element(
			html, "p", "lead",
			"Long frames that the queue of buffers absorbed, so that the display missed nothing.");
		write_list(html, view, "near-misses sortable", 0,
			   surface->near_miss_count, &view->worst_near_misses);
	}
}

void
section_stalls(struct page *page)
{
	if (page->view_count == 0)
		return;
	html_section(
		&page->html, "stalls", "Stalls",
		"A stall is a frame that came so late that the display showed the one before it again.");
	page_each_surface(page, write_surface);
	html_close(&page->html);
}
