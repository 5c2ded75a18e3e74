/* SPDX-License-Identifier: MIT */
#include "report/page.h"

#include <string.h>

#include "report/host/page/charts.h"
#include "report/host/page/folder.h"
#include "report/host/page/sections.h"
#include "vpd/alloc.h"

/* At up to 4 bytes each, in base64, these keep the page under 10 MB. */
#define PAGE_CELLS 1000000U

static void (*const sections[])(struct page *) = {
	section_summary, section_surfaces, section_stalls,
	section_code,    section_marks,    section_time,
	section_pacing,  section_gpu,      section_processes,
	section_machine, section_explore,  section_counters,
	section_calls,   section_programs, section_not_measured,
	section_notes,   section_system,
};

static void
plan_charts(struct page *page)
{
	for (size_t i = 0; i < page->view_count; i++) {
		view_init(&page->views[i], page->analysis,
			  surface_in_order(page->analysis, i), i);
		chart_frame_times(&page->charts, &page->views[i]);
		chart_stall_counts(&page->charts, &page->views[i]);
		chart_frame_parts(&page->charts, &page->views[i]);
		chart_histogram(&page->charts, &page->views[i]);
	}
	chart_gpu(&page->charts, page->analysis);
	chart_system(&page->charts, page->analysis);
	timeline_init(&page->timeline, page->analysis, page->views,
		      page->view_count);
	chart_processes(&page->charts, &page->timeline);
}

static void
write_body(struct page *page, const char *source_name)
{
	struct html *html = &page->html;

	html_masthead(
		html, source_name,
		vpd_stream_get(vpd_recording_system(page->analysis->recording),
			       VPD_KEY_COMMAND, NULL));
	html_open(html, "main", NULL);
	for (size_t i = 0; i < ARRAY_LENGTH(sections); i++)
		sections[i](page);
	html_close(html);
	html_element(html, "footer", NULL,
		     "Made by vivscope %s. A dash means not measured.",
		     VIVSCOPE_VERSION);
	page_write_data(page);
	html_scripts(html);
}

static bool
write_files(struct page *page, const char *source_name, const char *directory,
	    struct vpd_error *error)
{
	if (!chart_set_start(&page->charts, error))
		return false;
	for (size_t i = 0; i < page->view_count; i++)
		view_digest(&page->views[i], page->where,
			    PAGE_CELLS / page->view_count);
	if (!chart_set_wait(&page->charts, error))
		return false;

	html_begin(&page->html, basename(source_name));
	write_body(page, basename(source_name));
	return html_save(&page->html, &page->charts, directory, error);
}

bool
report_write_page(const struct analysis *analysis, const char *source_name,
		  const char *directory, const struct where *where,
		  struct vpd_error *error)
{
	struct page page = {
		.analysis = analysis,
		.where = where,
		.view_count =
			MIN(analysis->surface_count, PAGE_DETAILED_SURFACES),
	};
	bool written;

	if (!folder_prepare(directory, error))
		return false;
	plan_charts(&page);
	written = write_files(&page, source_name, directory, error);
	chart_set_finish(&page.charts);
	timeline_finish(&page.timeline);
	for (size_t i = 0; i < page.view_count; i++)
		view_finish(&page.views[i]);
	return written;
}
