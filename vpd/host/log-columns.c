/* SPDX-License-Identifier: MIT */
#include "vpd/host/log-columns.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

#define MS 6 /* decimals that give nanoseconds */
#define FINE 3

/* Letter case does not matter. Our own name for a field comes first. */
static const struct known_column {
	const char *name;
	enum log_field field;
	int decimals;
} known_columns[] = {
	/* vivscope */
	{ "stream", LOG_STREAM, 0 },
	{ "process", LOG_PROCESS, 0 },
	{ "pid", LOG_PID, 0 },
	{ "surface", LOG_SURFACE, 0 },
	{ "surface_type", LOG_SURFACE_TYPE, 0 },
	{ "frame", LOG_FRAME, 0 },
	{ "time_ms", LOG_TIME, MS },
	{ "frame_ms", LOG_FRAME_TIME, MS },
	{ "shown_ms", LOG_SHOWN, MS },
	{ "shown_flags", LOG_SHOWN_FLAGS, 0 },
	{ "refresh_ms", LOG_REFRESH, MS },
	{ "dropped", LOG_DROPPED, 0 }, /* also PresentMon 1 */
	{ "gpu_done_ms", LOG_GPU_DONE, MS },
	{ "gpu_work_ms", LOG_GPU_BUSY, MS },
	{ "sampled", LOG_SAMPLED, 0 },
	/* PresentMon 1, its return in 2.3.1, CapFrameX and OCAT */
	{ "Application", LOG_PROCESS, 0 },
	{ "ProcessID", LOG_PID, 0 },
	{ "SwapChainAddress", LOG_SURFACE, 0 },
	{ "SyncInterval", LOG_SYNC_INTERVAL, 0 },
	{ "AllowsTearing", LOG_TEARING, 0 },
	{ "MsBetweenPresents", LOG_BETWEEN_PRESENTS, MS },
	{ "TimeInSeconds", LOG_PRESENT_CLOCK, 9 },
	{ "TimeInMs", LOG_PRESENT_CLOCK, MS },
	{ "TimeInQPC", LOG_PRESENT_CLOCK, 0 },
	{ "MsUntilDisplayed", LOG_SHOWN_AFTER_PRESENT, MS },
	{ "MsUntilRenderComplete", LOG_GPU_DONE_AFTER_PRESENT, MS },
	{ "MsRenderPresentLatency", LOG_GPU_DONE_AFTER_PRESENT, MS },
	{ "MsGPUActive", LOG_GPU_BUSY, MS },
	{ "MsGPUBusy", LOG_GPU_BUSY, MS },
	/* PresentMon 2 */
	{ "FrameTime", LOG_UNITLESS_FRAME_TIME, MS }, /* also MangoHud */
	{ "CPUBusy", LOG_CPU_BUSY, MS },
	{ "CPUWait", LOG_CPU_WAIT, MS },
	{ "CPUStartTime", LOG_START_CLOCK, MS },
	{ "CPUStartQPC", LOG_START_CLOCK, 0 },
	{ "CPUStartQPCTime", LOG_START_CLOCK, MS },
	{ "DisplayLatency", LOG_SHOWN_AFTER_START, MS },
	{ "GPULatency", LOG_GPU_START_AFTER_START, MS },
	{ "GPUBusy", LOG_GPU_BUSY, MS },
	{ "GPUWait", LOG_GPU_WAIT, MS },
	/* MangoHud */
	{ "fps", LOG_FPS, FINE },
	{ "elapsed", LOG_SAMPLE_CLOCK, 0 },
	{ "cpu_load", LOG_CPU_LOAD, 0 },
	{ "gpu_load", LOG_GPU_LOAD, 0 },
};

/* Compares letters and digits alone: "Frame Time" is FrameTime. */
static bool
is_called(const char *cell, size_t length, const char *name)
{
	for (size_t at = 0; at < length; at++) {
		if (!isalnum((uint8_t)cell[at]))
			continue;
		name += *name == '_';
		if (tolower((uint8_t)cell[at]) != tolower((uint8_t)*name++))
			return false;
	}
	return *name == '\0';
}

static const struct known_column *
find_column(const char *cell, size_t length)
{
	for (size_t i = 0; i < ARRAY_LENGTH(known_columns); i++) {
		if (is_called(cell, length, known_columns[i].name))
			return &known_columns[i];
	}
	return NULL;
}

const char *
log_field_name(enum log_field field)
{
	size_t i = 0;

	while (known_columns[i].field != field)
		i++;
	return known_columns[i].name;
}

void
log_counter_name(uint32_t id, char name[LOG_MAX_NAME_BYTES])
{
	const struct vpd_counter *counter = vpd_counter_by_id(id);

	if (counter)
		snprintf(name, LOG_MAX_NAME_BYTES, "%s%s", counter->name,
			 counter->unit == VPD_UNIT_NS ? "_ms" : "");
	else
		snprintf(name, LOG_MAX_NAME_BYTES, "counter_0x%06x", id);
}

/* 0 for a column of the user's own, or one that the analysis wrote. */
static uint32_t
counter_of_name(const char *name)
{
	static const char numbered[] = "counter_0x";
	char written[LOG_MAX_NAME_BYTES];
	const size_t length = strlen(name);
	uint32_t id = 0;

	if (strncasecmp(name, numbered, strlen(numbered)) == 0)
		id = (uint32_t)strtoul(name + strlen(numbered), NULL, 16);
	if (id && !vpd_counter_by_id(id))
		return id;
	for (size_t i = 0; i < vpd_counter_count; i++) {
		id = vpd_counters[i].id;
		log_counter_name(id, written);
		if (id != VPD_ELAPSED && is_called(name, length, written))
			return id;
	}
	return 0;
}

static void
add_counter(struct log_header *header, const char *name, size_t cell)
{
	const uint32_t id = counter_of_name(name);
	const struct vpd_counter *known = vpd_counter_by_id(id);
	struct log_counter *counter;

	if (!id || header->counter_count == ARRAY_LENGTH(header->counters))
		return;
	counter = &header->counters[header->counter_count++];
	*counter = (struct log_counter){
		.cell = cell,
		.id = id,
		.decimals = known && known->unit == VPD_UNIT_NS ? MS : 0,
		.is_text = known && known->unit == VPD_UNIT_TEXT,
	};
	log_counter_name(id, counter->name);
}

static bool
choose_tool(struct log_header *header)
{
	if (log_has(header, LOG_FRAME_TIME))
		header->tool = LOG_TOOL_VIVSCOPE;
	else if (log_has(header, LOG_BETWEEN_PRESENTS))
		header->tool = LOG_TOOL_PRESENTMON_1;
	else if (log_has(header, LOG_FPS) &&
		 (log_has(header, LOG_SAMPLE_CLOCK) ||
		  log_has(header, LOG_UNITLESS_FRAME_TIME)))
		header->tool = LOG_TOOL_MANGOHUD;
	/* Only PresentMon's other columns vouch for FrameTime's unit. */
	else if ((log_has(header, LOG_UNITLESS_FRAME_TIME) &&
		  (log_has(header, LOG_PROCESS) ||
		   log_has(header, LOG_START_CLOCK))) ||
		 (log_has(header, LOG_CPU_BUSY) &&
		  log_has(header, LOG_CPU_WAIT)))
		header->tool = LOG_TOOL_PRESENTMON_2;
	else
		return false;
	return true;
}

static void
clear_header(struct log_header *header)
{
	header->cell_count = 0;
	header->counter_count = 0;
	header->repeated = NULL;
	for (size_t i = 0; i < LOG_FIELD_COUNT; i++)
		header->fields[i] = (struct log_column){ .cell = LOG_ABSENT };
}

static void
add_field(struct log_header *header, const char *name, size_t length,
	  size_t cell)
{
	const struct known_column *known = find_column(name, length);

	if (!known)
		return;
	if (!log_has(header, known->field))
		header->fields[known->field] =
			(struct log_column){ cell, known->name,
					     known->decimals };
	else if (header->fields[known->field].name == known->name)
		header->repeated = known->name;
	header->cell_count = cell + 1;
}

bool
log_header_init(struct log_header *header, char *const *cells, size_t count)
{
	clear_header(header);
	for (size_t i = 0; i < count; i++)
		add_field(header, cells[i], strlen(cells[i]), i);
	if (!choose_tool(header))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (cells[i][0])
			header->cell_count = i + 1;
		if (header->tool == LOG_TOOL_VIVSCOPE &&
		    !find_column(cells[i], strlen(cells[i])))
			add_counter(header, cells[i], i);
	}
	return true;
}

static bool
is_separator(char byte)
{
	return byte == ',' || byte == ';' || byte == '\t' || byte == '|';
}

/* A line with one column gives '\n'. */
static char
separator_of_line(const char *line, size_t size, struct log_header *header)
{
	char separator = '\n';
	/* MangoHud 0.4 names its system fields, and not its columns. */
	bool names_system = false;
	bool starts_with_os = false;

	clear_header(header);
	for (size_t start = 0, end = 0; end < size; start = ++end) {
		while (end < size && !is_separator(line[end]))
			end++;
		add_field(header, line + start, end - start, 0);
		if (start == 0)
			starts_with_os = is_called(line, end, "os");
		else if (is_called(line + start, end - start, "kernel"))
			names_system = starts_with_os;
		if (start == 0 && end < size)
			separator = line[end];
	}
	return choose_tool(header) || names_system ? separator : '\0';
}

char
log_find_separator(const uint8_t *head, size_t size)
{
	struct log_header *header = xcalloc(1, sizeof(*header));
	char separator = 0;

	for (size_t start = 0, end = 0; !separator && end < size;
	     start = ++end) {
		while (end < size && head[end] != '\n' && head[end] != '\r')
			end++;
		separator = separator_of_line((const char *)head + start,
					      end - start, header);
	}
	free(header);
	/* A single column may have decimal commas. */
	return separator == '\n' ? ';' : separator;
}
