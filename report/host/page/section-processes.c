/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdlib.h>

#include "report/host/page/sections.h"

#define BYTES_PER_MB 1e6
#define LISTED_CPU_TAKERS 6U

static void
write_pid_cell(struct html *html, int64_t pid)
{
	if (pid == VPD_NONE)
		html_number_cell(html, NAN, 0, "");
	else
		html_element(html, "td", "number", "%lld", (long long)pid);
}

static void
write_gpu_processes(struct html *html, const struct gpu_analysis *gpu)
{
	const size_t count = MIN(gpu->process_count, PAGE_LISTED_ROWS);

	html_element(html, "h3", NULL, "On the GPU");
	html_table(html, "gpu-processes",
		   "Process|#PID|#GPU time, of wall time|#Most GPU memory");
	for (size_t i = 0; i < count; i++) {
		const struct gpu_process *process = &gpu->processes[i];

		html_open(html, "tr", NULL);
		html_element(html, "td", "name", "%.80s%s", process->name,
			     process->estimated ? " (estimate)" : "");
		write_pid_cell(html, process->pid);
		html_bar_cell(html, process->busy_percent, series_colour(i));
		html_number_cell(html,
				 measured(process->memory_bytes) / BYTES_PER_MB,
				 1, "MB");
		html_close(html);
	}
	html_table_end(html);

	for (size_t i = 0; i < MIN(count, PAGE_DETAILED_SURFACES); i++) {
		const struct gpu_process *process = &gpu->processes[i];

		if (process->figure_count == 0)
			continue;
		html_open(html, "details", NULL);
		html_element(
			html, "summary", NULL,
			"The share of %.80s in the counters, by its GPU time",
			process->name);
		html_gpu_figures(html, process->figures, process->figure_count);
		html_close(html);
	}
}

static void
write_client(struct html *html, const struct vpd_stream *client,
	     const struct vpd_table *events)
{
	const struct client_summary summary = summarise_client(events);

	html_open(html, "tr", NULL);
	html_element(html, "td", "name", "%.80s",
		     vpd_stream_get(client, VPD_KEY_PROCESS, "unknown"));
	html_element(html, "td", "number", "%.20s",
		     vpd_stream_get(client, VPD_KEY_PID, ""));
	html_element(html, "td", NULL, "%.20s",
		     vpd_stream_get(client, VPD_KEY_SURFACE_TYPE, ""));
	html_number_cell(html, (double)summary.commits, 0, "");
	html_number_cell(html, summary.commits_per_s, 1, "fps");
	html_number_cell(html, summary.callback_wait_ms, 1, "ms");
	html_number_cell(html, summary.upload_ms, 2, "ms");
	html_number_cell(html, summary.upload_bytes / BYTES_PER_MB, 2, "MB");
	html_close(html);
}

static void
write_clients(struct html *html, const struct vpd_recording *recording)
{
	size_t listed = 0;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_table *events = vpd_stream_table(
			recording->streams[i], VPD_TABLE_CLIENT_EVENTS);

		if (!events || listed == PAGE_LISTED_ROWS)
			continue;
		if (listed++ == 0) {
			html_element(html, "h3", NULL,
				     "Clients, as the compositor saw them");
			html_table(
				html, "clients",
				"Client|#PID|Buffers|#Commits|#Rate|#Commit to callback|#Upload a commit|#Size");
		}
		write_client(html, recording->streams[i], events);
	}
	if (listed > 0)
		html_table_end(html);
}

static void
write_cpu_takers(struct page *page, const struct vpd_table *processes)
{
	const struct vpd_recording *recording = page->analysis->recording;
	double *totals_ns = sum_by_name(recording, processes, VPD_CPU);
	struct html *html = &page->html;
	struct ranking ranking;
	double total_ns = 0;

	for (size_t i = 0; i < recording->text_count; i++)
		total_ns += fmax(totals_ns[i], 0);
	rank_names(&ranking, recording, totals_ns, LISTED_CPU_TAKERS);
	html_element(html, "h3", NULL,
		     "On the CPU while a recorded thread waited for it");
	html_table(html, "cpu-takers", "Process|#CPU time|#Share");
	for (size_t i = 0; i < ranking.count; i++) {
		html_open(html, "tr", NULL);
		html_element(html, "td", "name", "%.80s",
			     recording->texts[ranking.entries[i].index]);
		html_number_cell(html, ranking.entries[i].score / NS_PER_MS, 1,
				 "ms");
		html_bar_cell(html, 100 * ranking.entries[i].score / total_ns,
			      COLOUR_WINE);
		html_close(html);
	}
	html_table_end(html);
	ranking_finish(&ranking);
	free(totals_ns);
}

void
section_processes(struct page *page)
{
	const struct gpu_analysis *gpu = &page->analysis->gpu;
	const struct vpd_table *processes =
		page_system_table(page, VPD_TABLE_PROCESSES);
	const bool has_cpu_takers = vpd_table_column(processes, VPD_CPU);
	struct html *html = &page->html;

	if (gpu->process_count == 0 && !has_cpu_takers &&
	    page->timeline.lane_count == 0)
		return;
	html_section(
		html, "processes", "Processes",
		"Who shared the GPU, the CPU and the display, on one clock.");
	page_chart(page, "frame-rates", 0,
		   "Swaps or commits a second, over half a second or more.");
	page_chart(
		page, "timeline", 0,
		"It opens at the moment that the verdict is about. A CPU bar is as thick as the share of that stretch in which the render thread computed. \"GPU or queue\" is the time in which a job may have run, and the GPU may have worked for much less of it.");
	if (gpu->process_count > 0)
		write_gpu_processes(html, gpu);
	write_clients(html, page->analysis->recording);
	if (has_cpu_takers)
		write_cpu_takers(page, processes);
	html_close(html);
}
