/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/figures.h"
#include "report/host/page/timeline.h"

/* More surfaces than this are listed, and get no charts of their own. */
#define PAGE_DETAILED_SURFACES 8U
#define PAGE_LISTED_ROWS 200U

struct page {
	struct html html;
	const struct analysis *analysis;
	const struct where *where;
	struct view views[PAGE_DETAILED_SURFACES];
	size_t view_count;
	struct timeline timeline;
	struct chart_set charts;
};

/* Each writes a section, or nothing if the recording has nothing for it. */
void section_summary(struct page *page);
void section_surfaces(struct page *page);
void section_stalls(struct page *page);
void section_code(struct page *page);
void section_marks(struct page *page);
void section_time(struct page *page);
void section_pacing(struct page *page);
void section_gpu(struct page *page);
void section_processes(struct page *page);
void section_machine(struct page *page);
void section_explore(struct page *page);
void section_counters(struct page *page);
void section_calls(struct page *page);
void section_programs(struct page *page);
void section_not_measured(struct page *page);
void section_notes(struct page *page);
void section_system(struct page *page);

/** The frames and figures that the interactive views read. */
void page_write_data(struct page *page);

/** Calls `write` for each surface, in a block that the script can hide. */
void page_each_surface(struct page *page,
		       void (*write)(struct page *, const struct view *));

/** The chart of this kind for a surface; index 0 for the recording's own. */
void page_chart(struct page *page, const char *kind, size_t index,
		const char *caption);

/** A table of the system stream, or NULL. */
const struct vpd_table *page_system_table(const struct page *page,
					  enum vpd_table_kind kind);

/** Two cells: the frame's number, which leads to its figures, and its time. */
void html_frame_cells(struct html *html, const struct view *view, size_t row);

/** The cause's name beside its mark on the chart. */
void html_cause(struct html *html, enum cause cause);
void html_cause_cell(struct html *html, enum cause cause);

/** The box at the top of a page. CAUSE_NONE is not named. */
void html_verdict(struct html *html, const char *colour, enum cause cause,
		  const char *finding, const char *rest);

/** A headline figure. NAN is shown as not measured. */
void html_tile(struct html *html, const char *name, double value, int decimals,
	       const char *unit, const char *meaning_format, ...)
	PRINTF_LIKE(6, 7);

/** The figures of one section. Without a surface, the recording's alone. */
void html_figure_tiles(struct html *html, enum figure_tile tile,
		       const struct analysis *analysis,
		       const struct surface_analysis *surface);

/** "System", or "Surface: dashboard". The caller frees it. */
char *stream_title(const struct vpd_stream *stream);

/** A table of derived figures, each with its formula. */
void html_gpu_figures(struct html *html, const struct gpu_figure *figures,
		      size_t count);

/**
 * Adds up a column for each NAME. The result, which the caller frees, runs
 * parallel to the recording's texts, and is NAN for a text with no such cell.
 */
double *sum_by_name(const struct vpd_recording *recording,
		    const struct vpd_table *table, uint32_t id);

/** Starts and sorts a ranking of the `most` greatest of such sums. */
void rank_names(struct ranking *ranking, const struct vpd_recording *recording,
		const double *sums, size_t most);
