/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/host/page/sections.h"

/* Past this much text, further programs are listed without theirs. */
#define TEXT_BUDGET_BYTES 600000U
#define MAX_TEXT_BYTES 65536U

struct programs {
	const struct analysis *analysis;
	const struct vpd_table *table;
	bool by_gpu;
	size_t text_bytes;
};

static void
write_text(struct html *html, struct programs *programs, const char *title,
	   const char *text)
{
	const size_t length = strnlen(text, MAX_TEXT_BYTES);

	html_open(html, "div", NULL);
	html_element(html, "h4", NULL, "%s", title);
	if (programs->text_bytes > TEXT_BUDGET_BYTES) {
		html_element(
			html, "p", "aside",
			"Left out to keep the page small: see export --format xml.");
	} else {
		programs->text_bytes += length;
		html_element(html, "pre", NULL, "%.*s%s", (int)length, text,
			     text[length] == '\0' ? "" : "\n…");
	}
	html_close(html);
}

static bool
is_in_the_ranking_table(uint32_t id)
{
	return id == VPD_TIME || id == VPD_PID || id == VPD_PROGRAM ||
	       id == VPD_COMPILE || id == VPD_LINK;
}

/* Its sources, attributes and uniforms, and a vendor file's counts. */
static void
write_details(struct html *html, struct programs *programs,
	      const struct program *program)
{
	html_open(html, "details", NULL);
	html_open(html, "summary", NULL);
	html_text(html, "Program %lld", (long long)program->name);
	if (program->name_is_reused && program->linked_ns != VPD_NONE)
		html_element(html, "small", NULL, " linked at %.1f s",
			     ((double)program->linked_ns -
			      (double)programs->analysis->start_ns) /
				     NS_PER_S);
	html_close(html);
	html_open(html, "div", "sources");
	for (size_t i = 0; i < programs->table->column_count; i++) {
		const struct vpd_column *column = programs->table->columns[i];
		const struct metric metric = metric_from_counter(column->id);
		const int64_t cell = vpd_column_get(column, program->row);
		const char *text =
			vpd_recording_text(programs->analysis->recording, cell);

		if (cell == VPD_NONE || is_in_the_ranking_table(column->id))
			continue;
		if (metric.kind != METRIC_TEXT)
			html_element(html, "p", NULL, "%s: %.10g %s",
				     metric.meaning,
				     (double)cell * metric.scale, metric.unit);
		else if (text && text[0] != '\0')
			write_text(html, programs, metric.meaning, text);
	}
	html_close(html);
	html_close(html);
}

static const char *
process_name(const struct analysis *analysis, int64_t pid)
{
	for (size_t i = 0; i < analysis->surface_count; i++) {
		if (analysis->surfaces[i].pid == pid)
			return analysis->surfaces[i].process;
	}
	return "";
}

static void
write_program(struct html *html, struct programs *programs,
	      const struct program *program)
{
	html_open(html, "tr", NULL);
	html_open(html, "td", "program");
	if (program->row != PROGRAM_NOT_LISTED)
		write_details(html, programs, program);
	else
		html_text(html, "Program %lld, whose link was not recorded",
			  (long long)program->name);
	html_close(html);
	html_element(html, "td", "name", "%.80s",
		     process_name(programs->analysis, program->pid));
	html_number_cell(html, program->compile_ms, 2, "ms");
	html_number_cell(html, program->link_ms, 2, "ms");
	if (programs->by_gpu) {
		html_number_cell(html, program->draws, 0, "");
		html_number_cell(html, program->gpu_ms, 1, "ms");
		html_number_cell(html,
				 program->gpu_ms / fmax(program->draws, 1), 3,
				 "ms");
		html_bar_cell(html, program->percent, COLOUR_BLUE);
	}
	html_close(html);
}

void
section_programs(struct page *page)
{
	struct html *html = &page->html;
	size_t count;
	struct program *list = list_programs(page->analysis, NULL, &count);
	struct programs programs = {
		.analysis = page->analysis,
		.table = page_system_table(page, VPD_TABLE_PROGRAMS),
		.by_gpu = list && list[0].percent > 0,
	};

	if (!list)
		return;
	html_section(
		html, "programs", "Programs",
		programs.by_gpu
			? "Shader programs, costliest on the GPU first. Open one for its source, attributes and uniforms."
			: "Shader programs, slowest to build first. Open one for its source, attributes and uniforms. record --per-draw adds the GPU cost of each.");
	html_table(
		html, "programs sortable",
		programs.by_gpu
			? "Program|Process|#Compile|#Link|#Draws|#GPU time|#A draw|#Share of GPU time"
			: "Program|Process|#Compile|#Link");
	for (size_t i = 0; i < MIN(count, PAGE_LISTED_ROWS); i++)
		write_program(html, &programs, &list[i]);
	html_table_end(html);
	if (count > PAGE_LISTED_ROWS)
		html_element(html, "p", "aside", "The first %u of %zu.",
			     PAGE_LISTED_ROWS, count);
	html_close(html);
	free(list);
}
