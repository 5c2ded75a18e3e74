/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/host/page/sections.h"
#include "vpd/alloc.h"

/* Past this much text, further programs are listed without theirs. */
#define TEXT_BUDGET_BYTES 600000U
#define MAX_TEXT_BYTES 65536U
#define NO_ROW SIZE_MAX

/* One link of a program. GL reuses a name once its program is deleted. */
struct program {
	int64_t pid;
	int64_t name;
	int64_t linked_ns;
	size_t row; /* in the table of programs, or NO_ROW */
	double draws;
	double gpu_ns;
	bool measured;
};

struct programs {
	const struct vpd_recording *recording;
	const struct vpd_table *table;
	int64_t start_ns;
	struct program *list; /* by process, name and time */
	size_t count;
	struct program unknown; /* draws with a program that is not listed */
	double total_gpu_ns;
	size_t text_bytes;
};

static int
compare_programs(const void *left, const void *right)
{
	const struct program *a = left;
	const struct program *b = right;

	if (a->pid != b->pid)
		return a->pid < b->pid ? -1 : 1;
	if (a->name != b->name)
		return a->name < b->name ? -1 : 1;
	return (a->linked_ns > b->linked_ns) - (a->linked_ns < b->linked_ns);
}

static bool
is_same_name(const struct program *a, const struct program *b)
{
	return a->pid == b->pid && a->name == b->name;
}

/** The latest link up to the time of `key`, or else the first after it. */
static struct program *
find_program(struct programs *programs, const struct program *key)
{
	size_t low = 0;
	size_t high = programs->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (compare_programs(&programs->list[middle], key) <= 0)
			low = middle + 1;
		else
			high = middle;
	}
	if (low > 0 && is_same_name(&programs->list[low - 1], key))
		return &programs->list[low - 1];
	if (low < programs->count && is_same_name(&programs->list[low], key))
		return &programs->list[low];
	return &programs->unknown;
}

static void
charge_draws(struct programs *programs, const struct surface_analysis *surface)
{
	const struct vpd_table *draws =
		vpd_stream_table(surface->stream, VPD_TABLE_DRAWS);

	for (size_t row = 0; row < vpd_table_rows(draws); row++) {
		const struct program key = {
			.pid = surface->pid,
			.name = vpd_table_get(draws, VPD_PROGRAM, row),
			.linked_ns = vpd_table_get(draws, VPD_TIME, row),
		};
		const int64_t gpu_ns = vpd_table_get(draws, VPD_GPU_BUSY, row);
		struct program *program = find_program(programs, &key);

		program->draws +=
			fmax(measured(vpd_table_get(draws, VPD_COUNT, row)), 0);
		if (gpu_ns != VPD_NONE) {
			program->measured = true;
			program->gpu_ns += (double)gpu_ns;
			programs->total_gpu_ns += (double)gpu_ns;
		}
	}
}

static void
gather(struct programs *programs, const struct analysis *analysis)
{
	const struct vpd_table *table = programs->table;

	programs->count = vpd_table_rows(table);
	programs->list = xcalloc(programs->count + 1, sizeof(*programs->list));
	for (size_t row = 0; row < programs->count; row++)
		programs->list[row] = (struct program){
			.pid = vpd_table_get(table, VPD_PID, row),
			.name = vpd_table_get(table, VPD_PROGRAM, row),
			.linked_ns = vpd_table_get(table, VPD_TIME, row),
			.row = row,
		};
	qsort(programs->list, programs->count, sizeof(*programs->list),
	      compare_programs);
	programs->unknown.row = NO_ROW;
	for (size_t i = 0; i < analysis->surface_count; i++)
		charge_draws(programs, &analysis->surfaces[i]);
	if (programs->unknown.draws > 0)
		programs->list[programs->count++] = programs->unknown;
}

static double
time_ms(const struct programs *programs, const struct program *program,
	uint32_t id)
{
	return measured(vpd_table_get(programs->table, id, program->row)) /
	       NS_PER_MS;
}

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

static bool
shares_its_name(const struct programs *programs, const struct program *program)
{
	const size_t index = (size_t)(program - programs->list);

	return program->linked_ns != VPD_NONE &&
	       ((index > 0 && is_same_name(&program[-1], program)) ||
		(index + 1 < programs->count &&
		 is_same_name(&program[1], program)));
}

/* Its sources, attributes and uniforms, and a vendor file's counts. */
static void
write_details(struct html *html, struct programs *programs,
	      const struct program *program)
{
	html_open(html, "details", NULL);
	html_open(html, "summary", NULL);
	html_text(html, "Program %lld", (long long)program->name);
	if (shares_its_name(programs, program))
		html_element(html, "small", NULL, " linked at %.1f s",
			     ((double)program->linked_ns -
			      (double)programs->start_ns) /
				     NS_PER_S);
	html_close(html);
	html_open(html, "div", "sources");
	for (size_t i = 0; i < programs->table->column_count; i++) {
		const struct vpd_column *column = programs->table->columns[i];
		const struct metric metric = metric_from_counter(column->id);
		const int64_t cell = vpd_column_get(column, program->row);
		const char *text =
			vpd_recording_text(programs->recording, cell);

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
write_program(struct page *page, struct programs *programs,
	      const struct program *program)
{
	const double gpu_ns = program->measured ? program->gpu_ns : NAN;
	const bool listed = program->row != NO_ROW;
	struct html *html = &page->html;

	html_open(html, "tr", NULL);
	html_open(html, "td", "program");
	if (listed)
		write_details(html, programs, program);
	else
		html_text(html, "Programs whose link was not recorded");
	html_close(html);
	html_element(html, "td", "name", "%.80s",
		     listed ? process_name(page->analysis, program->pid) : "");
	html_number_cell(html, time_ms(programs, program, VPD_COMPILE), 2,
			 "ms");
	html_number_cell(html, time_ms(programs, program, VPD_LINK), 2, "ms");
	if (programs->total_gpu_ns > 0) {
		html_number_cell(html, program->draws, 0, "");
		html_number_cell(html, gpu_ns / NS_PER_MS, 1, "ms");
		html_number_cell(html,
				 gpu_ns / NS_PER_MS / fmax(program->draws, 1),
				 3, "ms");
		html_bar_cell(html, 100 * gpu_ns / programs->total_gpu_ns,
			      COLOUR_BLUE);
	}
	html_close(html);
}

static void
write_programs(struct page *page, struct programs *programs)
{
	const bool by_gpu = programs->total_gpu_ns > 0;
	struct html *html = &page->html;
	struct ranking ranking;

	ranking_init(&ranking, PAGE_LISTED_ROWS);
	for (size_t i = 0; i < programs->count; i++) {
		const struct program *program = &programs->list[i];
		const double build_ms =
			fmax(time_ms(programs, program, VPD_COMPILE), 0) +
			fmax(time_ms(programs, program, VPD_LINK), 0);

		ranking_offer(&ranking, by_gpu ? program->gpu_ns : build_ms, i);
	}
	ranking_sort(&ranking);

	html_section(
		html, "programs", "Programs",
		by_gpu ? "Shader programs, costliest on the GPU first. Open one for its source, attributes and uniforms."
		       : "Shader programs, slowest to build first. Open one for its source, attributes and uniforms. record --per-draw adds the GPU cost of each.");
	html_table(
		html, "programs sortable",
		by_gpu ? "Program|Process|#Compile|#Link|#Draws|#GPU time|#A draw|#Share of GPU time"
		       : "Program|Process|#Compile|#Link");
	for (size_t i = 0; i < ranking.count; i++)
		write_program(page, programs,
			      &programs->list[ranking.entries[i].index]);
	html_table_end(html);
	if (programs->count > ranking.count)
		html_element(html, "p", "aside", "The first %zu of %zu.",
			     ranking.count, programs->count);
	html_close(html);
	ranking_finish(&ranking);
}

void
section_programs(struct page *page)
{
	struct programs programs = {
		.recording = page->analysis->recording,
		.start_ns = page->analysis->start_ns,
		.table = page_system_table(page, VPD_TABLE_PROGRAMS),
	};

	gather(&programs, page->analysis);
	if (programs.count > 0)
		write_programs(page, &programs);
	free(programs.list);
}
