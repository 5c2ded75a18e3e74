/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "report/host/compare/compare.h"
#include "report/host/page/charts.h"
#include "report/host/page/folder.h"
#include "report/host/page/sections.h"
#include "vpd/alloc.h"

#define BINS 120U
#define HEADROOM 1.15
#define TAIL_REACH 2.5 /* of the histogram, in 99th percentiles */

static const char *const side_titles[SIDE_COUNT] = { "before", "after" };
static const char *const side_colours[SIDE_COUNT] = { COLOUR_BLUE,
						      COLOUR_ORANGE };

static void
add_histogram(struct chart *chart, const struct surface_pair *pair,
	      enum side side)
{
	const double bin_ms = chart->x.high / BINS;
	const double half = side == SIDE_BEFORE ? 0.06 : 0.5;
	struct series *bars = chart_add_series(
		chart, SERIES_AREA, side_titles[side], side_colours[side]);
	double counts[BINS] = { 0 };
	size_t count;
	double *times_ms =
		figure_samples(&figure_table[FIGURE_P50], pair->analyses[side],
			       pair->sides[side], &count);

	for (size_t i = 0; i < count; i++)
		counts[(size_t)fmin(fmax(times_ms[i] / bin_ms, 0), BINS - 1)]++;
	for (size_t bin = 0; bin < BINS; bin++) {
		if (counts[bin] > 0)
			series_add_bar(bars, ((double)bin + half) * bin_ms,
				       ((double)bin + half + 0.44) * bin_ms,
				       100 * counts[bin] / (double)count,
				       chart->y.low);
	}
	free(times_ms);
}

static void
add_timeline(struct chart *chart, const struct surface_analysis *surface,
	     enum side side)
{
	const struct vpd_column *ends =
		vpd_table_column(surface->frames, VPD_TIME);
	struct thinner line =
		thinner(chart_add_series(chart, SERIES_LINE, side_titles[side],
					 side_colours[side]),
			&chart->x, CHART_COLUMNS);

	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const struct frame_facts facts = surface_frame(surface, row);
		const int64_t length_ns =
			facts.stall ? facts.stall->length_ns : facts.active_ns;

		thinner_add(&line,
			    s_from_ns(vpd_column_get(ends, row) -
				      vpd_column_get(ends, 0)),
			    facts.is_active || facts.stall
				    ? measured(length_ns) / NS_PER_MS
				    : NAN);
	}
	thinner_flush(&line);
}

static double
length_s(const struct surface_analysis *surface)
{
	const struct vpd_table *frames = surface->frames;

	return s_from_ns(
		vpd_table_get(frames, VPD_TIME, frames->row_count - 1) -
		vpd_table_get(frames, VPD_TIME, 0));
}

static void
add_charts(struct chart_set *set, const struct surface_pair *pair, size_t index)
{
	const struct surface_analysis *after = pair->sides[SIDE_AFTER];
	struct chart *histogram =
		chart_add(set, chart_name("compare-histogram", index).text,
			  "How long the frames of %.80s took", after->process);
	struct chart *timeline =
		chart_add(set, chart_name("compare-frame-time", index).text,
			  "Frame time of %.80s", after->process);

	histogram->x.label =
		"frame time in ms (the last bars hold all longer frames)";
	histogram->y = (struct axis){ .label = "% of frames (log)",
				      .low = 1,
				      .high = 150,
				      .logarithmic = true };
	timeline->x.label = "seconds from the first frame";
	for (size_t side = 0; side < SIDE_COUNT; side++) {
		const struct distribution *times =
			&pair->sides[side]->active.frame_time;

		histogram->x.high =
			fmax(histogram->x.high,
			     HEADROOM * fmin(times->max_ms,
					     TAIL_REACH * times->p99_ms));
		histogram->y.low =
			fmin(histogram->y.low, 50 / ((double)times->count + 1));
		timeline->x.high =
			fmax(timeline->x.high, length_s(pair->sides[side]));
	}
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		add_histogram(histogram, pair, side);
		add_timeline(timeline, pair->sides[side], side);
	}
	/* Before is the thicker, so that it shows from under after. */
	timeline->series[SIDE_BEFORE]->line_width = 3;
	chart_fit_frame_times(timeline,
			      fmin(usual_frame_ms(pair->sides[SIDE_BEFORE]),
				   usual_frame_ms(after)));
	chart_refresh_multiples(histogram, ANNOTATION_MOMENT, &histogram->x,
				after->refresh_hz);
	chart_refresh_multiples(timeline, ANNOTATION_LEVEL, &timeline->y,
				after->refresh_hz);
}

static void
write_estimate(struct html *html, const struct difference *difference,
	       enum side side)
{
	const struct estimate *estimate = &difference->sides[side];
	const int decimals = difference_decimals(difference);

	html_number_cell(html, estimate->value, decimals, difference->unit);
	html_open(html, "td", "number noise");
	if (isfinite(estimate->low) && isfinite(estimate->high))
		html_element(html, "small", NULL, "%s to %s",
			     number_text(estimate->low, decimals).text,
			     number_text(estimate->high, decimals).text);
	html_close(html);
}

static bool
do_overlap(const struct estimate runs[SIDE_COUNT])
{
	return runs[SIDE_BEFORE].low <= runs[SIDE_AFTER].high &&
	       runs[SIDE_AFTER].low <= runs[SIDE_BEFORE].high;
}

static void
write_result(struct html *html, const struct difference *difference)
{
	const struct estimate *ratio = &difference->paired_ratio;

	html_open(html, "td", change_name(difference->change));
	html_text(html, "%s", change_words(difference->change));
	if (difference_is_paired(difference))
		html_element(html, "small", NULL,
			     " (scene by scene, %+.0f to %+.0f%%)",
			     100 * (ratio->low - 1), 100 * (ratio->high - 1));
	else if (difference->shift != 0 &&
		 difference->change > CHANGE_WITHIN_NOISE &&
		 do_overlap(difference->sides))
		html_element(html, "small", NULL, " (in part of a run)");
	html_close(html);
}

static void
write_differences(struct html *html, const struct difference_list *list)
{
	html_table(
		html, "figures",
		"|#Before|#95% interval|#After|#95% interval|#Change|Result");
	for (size_t i = 0; i < list->count; i++) {
		const struct difference *difference = &list->items[i];

		html_open(html, "tr", NULL);
		html_element(html, "td", "name", "%s", difference->title);
		write_estimate(html, difference, SIDE_BEFORE);
		write_estimate(html, difference, SIDE_AFTER);
		html_element(html, "td", "number", "%s",
			     difference_percent_words(difference).text);
		write_result(html, difference);
		html_close(html);
	}
	html_table_end(html);
}

static void
write_culprits(struct html *html, const struct surface_pair *pair)
{
	html_element(html, "h3", NULL, "Culprits");
	html_table(
		html, "culprits",
		"|#Stalls before|#Stalls after|#Missed before|#Missed after|Change");
	for (size_t i = 0; i < MIN(pair->culprit_count, MAX_LISTED_CULPRITS);
	     i++) {
		const struct compared_culprit *culprit = &pair->culprits[i];
		const char *change = compared_culprit_change(culprit);

		html_open(html, "tr", NULL);
		html_element(html, "td", NULL, "%s",
			     compared_culprit_name(culprit).text);
		for (size_t side = 0; side < SIDE_COUNT; side++)
			html_number_cell(html, (double)culprit->counts[side], 0,
					 "");
		for (size_t side = 0; side < SIDE_COUNT; side++)
			html_number_cell(
				html,
				pair->missed[side] == VPD_NONE
					? NAN
					: (double)culprit->missed[side],
				0, "");
		html_element(html, "td", NULL, "%s", change ? change : "");
		html_close(html);
	}
	html_table_end(html);
}

static void
write_pair(struct html *html, const struct chart_set *charts,
	   const struct surface_pair *pair, size_t index)
{
	html_section(html, chart_name("surface", index).text,
		     pair->sides[SIDE_AFTER]->process, NULL);
	html_open(html, "p", "lead");
	for (size_t side = 0; side < SIDE_COUNT; side++)
		html_text(html, "%s%s frames %s, %s", side ? "; " : "",
			  number_text((double)pair->frames[side], 0).text,
			  side_titles[side],
			  pacing_name(pair->sides[side]->pacing));
	html_text(
		html, ". Idle time is left out.%s",
		pair->runs[SIDE_BEFORE].count + pair->runs[SIDE_AFTER].count >
				SIDE_COUNT
			? " The charts show the run of each side that missed most."
			: "");
	html_close(html);
	write_differences(html, &pair->figures);
	if (pair->causes.count > 0) {
		html_element(html, "h3", NULL, "Missed vblanks by cause");
		write_differences(html, &pair->causes);
	}
	if (pair->culprit_count > 0)
		write_culprits(html, pair);
	html_chart(
		html,
		chart_find(charts, chart_name("compare-histogram", index).text),
		"Shares, so that runs of different lengths can be compared.");
	html_chart(
		html,
		chart_find(charts,
			   chart_name("compare-frame-time", index).text),
		"A long run keeps the quickest and the slowest frame of each column.");
	html_close(html);
}

static void
write_changes(struct html *html, const struct comparison *comparison)
{
	html_section(
		html, "system", "What changed in the system",
		comparison->change_count
			? NULL
			: "Nothing: the recordings describe the same system.");
	if (comparison->change_count > 0) {
		html_table(html, "changes", "Where|What|Before|After");
		for (size_t i = 0; i < comparison->change_count; i++) {
			const struct system_change *change =
				&comparison->changes[i];

			html_open(html, "tr", NULL);
			html_element(html, "td", "name", "%s", change->where);
			html_element(html, "td", "code", "%.80s", change->key);
			for (size_t side = 0; side < SIDE_COUNT; side++)
				html_element(html, "td", NULL, "%.500s",
					     change->sides[side]
						     ? change->sides[side]
						     : "(none)");
			html_close(html);
		}
		html_table_end(html);
	}
	html_close(html);
}

/** Does nothing for NULL. */
static void
write_tile(struct html *html, const char *title,
	   const struct difference *difference)
{
	int decimals;

	if (!difference)
		return;
	decimals = MIN(difference_decimals(difference), 1);
	html_open(html, "div", "tile");
	html_element(html, "dt", NULL, "%s", title);
	html_open(html, "dd", "value");
	html_text(html, "%s → %s",
		  number_text(difference->sides[SIDE_BEFORE].value, decimals)
			  .text,
		  number_text(difference->sides[SIDE_AFTER].value, decimals)
			  .text);
	html_element(html, "small", NULL, " %s", difference->unit);
	html_close(html);
	html_element(html, "dd", change_name(difference->change), "%s",
		     change_words(difference->change));
	html_close(html);
}

static void
write_tiles(struct html *html, const struct comparison *comparison)
{
	const struct surface_pair *pair = comparison->leading_pair;
	const struct difference_list *figures = &pair->figures;

	if (comparison->pair_count > 1)
		html_element(html, "p", "surface-name", "%.80s",
			     pair->sides[SIDE_AFTER]->process);
	html_open(html, "dl", "tiles pairs");
	for (size_t i = 0; i < figures->count; i++) {
		if (figures->items[i].figure->tile == TILE_VERDICT)
			write_tile(html, figures->items[i].title,
				   &figures->items[i]);
	}
	write_tile(html, "GPU busy", difference_find(&comparison->gpu, "busy"));
	html_close(html);
}

static void
write_outcome(struct html *html, const struct comparison *comparison)
{
	static const char *const colours[] = {
		[OUTCOME_UNDECIDED] = COLOUR_GREY,
		[OUTCOME_SAME] = COLOUR_GREEN,
		[OUTCOME_IMPROVEMENT] = COLOUR_BLUE,
		[OUTCOME_REGRESSION] = COLOUR_VERMILION,
	};

	html_open(html, "section", "card");
	html_attribute(html, "id", "verdict");
	html_verdict(html, colours[comparison->outcome], CAUSE_NONE,
		     comparison->headline, comparison->evidence);
	if (comparison->pair_count > 0)
		write_tiles(html, comparison);
	html_list(html, comparison->notes.texts, comparison->notes.count);
	html_close(html);
}

static bool
write_page(const struct comparison *comparison, const struct chart_set *charts,
	   const char *directory, struct vpd_error *error)
{
	char *title = xasprintf("%s → %s", comparison->names[SIDE_BEFORE],
				comparison->names[SIDE_AFTER]);
	struct html html;

	html_begin(&html, title);
	html_masthead(&html, title, NULL);
	free(title);
	html_open(&html, "main", NULL);
	write_outcome(&html, comparison);
	for (size_t i = 0; i < comparison->pair_count; i++)
		write_pair(&html, charts, &comparison->pairs[i], i);
	if (comparison->gpu.count > 0) {
		html_section(&html, "gpu", "GPU", NULL);
		write_differences(&html, &comparison->gpu);
		html_close(&html);
	}
	write_changes(&html, comparison);
	html_close(&html);
	html_element(
		&html, "footer", NULL,
		"Missed vblanks have an exact test on their episodes. Any other figure is within noise unless its two intervals lie clearly apart, or it clearly differs scene by scene or in a good part of a run. The intervals come from how stretches of each run differ, since frames are not independent. Made by vivscope %s.",
		VIVSCOPE_VERSION);
	return html_save(&html, charts, directory, error);
}

bool
comparison_write_page(const struct comparison *comparison,
		      const char *directory, struct vpd_error *error)
{
	struct chart_set charts = { 0 };
	bool written;

	if (!folder_prepare(directory, error))
		return false;
	for (size_t i = 0;
	     i < MIN(comparison->pair_count, PAGE_DETAILED_SURFACES); i++)
		add_charts(&charts, &comparison->pairs[i], i);
	written = chart_set_start(&charts, error) &&
		  chart_set_wait(&charts, error) &&
		  write_page(comparison, &charts, directory, error);
	chart_set_finish(&charts);
	return written;
}
