/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "report/host/page/flame.h"
#include "report/host/page/sections.h"
#include "report/marks.h"
#include "report/prose/code.h"

#define LISTED_CULPRITS 20U
#define NARROWEST_SHARE 0.004
#define ROW_PIXELS 18

static void
write_culprit(struct html *html, const struct surface_analysis *surface,
	      const struct culprit *culprit)
{
	const struct blamed_code *code = &culprit->code;
	struct words calls = { 0 };

	say_calls(&calls, code);
	html_open(html, "tr", NULL);
	html_element(html, "td", "code text", "%s", calls.text);
	html_cause_cell(html, culprit->cause);
	html_number_cell(html, (double)culprit->missed, 0, "");
	html_number_cell(html, (double)culprit->stall_count, 0, "");
	html_number_cell(html,
			 culprit->worst_phase ? code->ms : culprit->stall_ms, 0,
			 "ms");
	if (code->work == KNOWN_NONE)
		html_prose(html, "td", "sentence",
			   culprit_advice(surface, culprit));
	else
		html_element(html, "td", "sentence", "It %s. %s",
			     known_work_deed(code->work),
			     known_work_fix(code->work));
	html_close(html);
}

static const char *
class_of(const struct flame *flame)
{
	const bool is_own = flame->frame->is_own;

	if (flame->usual_ms < flame->late_ms / 2)
		return is_own ? "grew own" : "grew";
	return is_own ? "own" : NULL;
}

/* Returns how many rows it takes. NOLINTNEXTLINE(misc-no-recursion) */
static int
write_children(struct html *html, const struct flame *parent, double total_ms,
	       double left_ms, int depth)
{
	int rows = depth;

	for (size_t i = 0;
	     i < parent->child_count &&
	     parent->children[i].late_ms >= NARROWEST_SHARE * total_ms;
	     i++) {
		const struct flame *flame = &parent->children[i];
		const struct stack_frame *frame = flame->frame;
		const char *name = frame->function ? frame->function
				   : frame->module ? frame->module
						   : "[unknown code]";
		int below;

		html_open(html, "span", class_of(flame));
		html_attribute(html, "style",
			       "top:%dpx;left:%.2f%%;width:%.2f%%",
			       depth * ROW_PIXELS, 100 * left_ms / total_ms,
			       100 * flame->late_ms / total_ms);
		html_attribute(
			html, "title",
			"%s%s: %.0f ms in late frames, %.0f ms in as many ordinary ones",
			name, frame->is_guess ? " (a guess)" : "",
			flame->late_ms, flame->usual_ms);
		html_text(html, "%s", name);
		html_close(html);
		below = write_children(html, flame, total_ms, left_ms,
				       depth + 1);
		rows = MAX(rows, below);
		left_ms += flame->late_ms;
	}
	return rows;
}

static void
write_flame(struct html *html, const struct surface_analysis *surface)
{
	struct flame root;
	int rows;

	flame_init(&root, surface);
	html_element(html, "h3", NULL, "Late frames against ordinary ones");
	html_element(
		html, "p", "lead",
		"Each function stands under its caller, as wide as its time in late frames. Orange ones took more than twice their usual time, and the application's own are bold.");
	html_open(html, "div", "flame-box");
	html_open(html, "div", "flame");
	rows = write_children(html, &root, root.late_ms, 0, 0);
	html_open(html, "div", NULL);
	html_attribute(html, "style", "height:%dpx", rows * ROW_PIXELS);
	html_close(html);
	html_close(html);
	html_close(html);
	flame_finish(&root);
}

static void
write_code(struct page *page, const struct view *view)
{
	const struct culprit_list culprits = surface_culprits(view->surface);
	struct html *html = &page->html;

	if (culprits.count == 0) {
		html_element(html, "p", "empty",
			     "No stack explains a late frame of this surface.");
		return;
	}
	html_table(html, "culprits",
		   "Code|Cause|#Missed|#Stalls|#Each|What to try");
	for (size_t i = 0; i < MIN(culprits.count, LISTED_CULPRITS); i++)
		write_culprit(html, view->surface, &culprits.list[i]);
	html_table_end(html);
	write_flame(html, view->surface);
}

void
section_code(struct page *page)
{
	size_t count = 0;

	for (size_t i = 0; i < page->view_count; i++)
		count += surface_culprits(page->views[i].surface).count;
	if (count == 0)
		return;
	html_section(
		&page->html, "code", "Code",
		"What the thread at fault did in late frames, and not in ordinary ones. Each line runs from the innermost function to its callers.");
	page_each_surface(page, write_code);
	html_close(&page->html);
}

static void
write_marks(struct page *page, const struct view *view)
{
	const bool is_counted = view->surface->missed_vblanks != VPD_NONE;
	struct html *html = &page->html;
	size_t count;
	struct mark_total *totals = surface_mark_totals(view->surface, &count);

	html_table(html, "marks sortable",
		   "Mark|#Frames|#Stalls|#Missed|#Longest frame");
	for (size_t i = 0; i < MIN(count, PAGE_LISTED_ROWS); i++) {
		html_open(html, "tr", NULL);
		html_element(html, "td", "text", "%s",
			     totals[i].name ? totals[i].name : "(no mark)");
		html_number_cell(html, (double)totals[i].frames, 0, "");
		html_number_cell(html, (double)totals[i].stalls, 0, "");
		html_number_cell(html,
				 is_counted ? (double)totals[i].missed : NAN, 0,
				 "");
		html_number_cell(html, ms_from_ns(totals[i].longest_ns), 1,
				 "ms");
		html_close(html);
	}
	html_table_end(html);
	if (count > PAGE_LISTED_ROWS)
		html_element(html, "p", "aside",
			     "The first %u of %zu. report --json lists all.",
			     PAGE_LISTED_ROWS, count);
	free(totals);
}

void
section_marks(struct page *page)
{
	if (!page->analysis->marks || page->view_count == 0)
		return;
	html_section(
		&page->html, "marks", "Marks",
		"The pages and actions that the program or its test script named.");
	page_each_surface(page, write_marks);
	html_close(&page->html);
}
