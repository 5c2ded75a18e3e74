/* SPDX-License-Identifier: MIT */
#include <stdio.h>
#include <string.h>

#include "vpd/format.h"
#include "vpd/input.h"

/* Files that users will try and that cannot be read, each with its remedy. */

#define AFTER_EVERY_READER 100

static bool
starts_with(const uint8_t *head, size_t size, const char *start)
{
	return size >= strlen(start) && memcmp(head, start, strlen(start)) == 0;
}

/* The four that zlib writes, by level. */
static bool
is_zlib_header(const uint8_t *head, size_t size)
{
	return starts_with(head, size, "\x78\x01") ||
	       starts_with(head, size, "\x78\x5e") ||
	       starts_with(head, size, "\x78\x9c") ||
	       starts_with(head, size, "\x78\xda");
}

/* A message pattern may leave out the category. Qt 6's words, then Qt 5's. */
static bool
is_qt_timing_log(const uint8_t *head, size_t size)
{
	return vpd_head_has(head, size, "qt.scenegraph.time") ||
	       vpd_head_has(head, size, "syncAndRender: ") ||
	       vpd_head_has(head, size, "' renderloop in ");
}

/* trace_pipe has no header, only "app-7 [000] d.h2. 9.51: drm_run_job: ...". */
static bool
is_kernel_trace(const uint8_t *head, size_t size)
{
	char text[VPD_SNIFF_BYTES + 1] = "";
	int length = 0;

	memcpy(text, head, MIN(size, VPD_SNIFF_BYTES));
	for (const char *at = text; !length && (at = strstr(at, " [")); at++)
		(void)sscanf(at, " [%*3[0-9]] %*[^:\n]: %*[a-z0-9_]:%n",
			     &length);
	return length || vpd_head_has(head, size, "# tracer:");
}

static const char *
refusal(const uint8_t *head, size_t size)
{
	const uint8_t first = vpd_head_first(head, size);

	if (starts_with(head, size, "\xff\xfe") ||
	    starts_with(head, size, "\xfe\xff"))
		return "it is UTF-16 text; save it as UTF-8";
	if (starts_with(head, size, "PK\x03\x04") ||
	    starts_with(head, size, "\xd0\xcf\x11\xe0"))
		return "it is a workbook or a zip archive; save the sheet as CSV, or unpack it";
	if (is_zlib_header(head, size))
		return "it is compressed with zlib, not gzip; unpack it with 'pigz -dz'";
	if (vpd_head_has(head, size, "<!DOCTYPE html"))
		return "it is a web page; give the recording itself";
	/* Before XML, since its first task may be "<idle>". */
	if (is_kernel_trace(head, size))
		return "it is the text of a kernel trace (ftrace), which has no frames; run 'vivscope record -o run.vpdx -- PROGRAM' as root, which reads the tracepoints itself";
	if (first == '<' && !vpd_head_has(head, size, "<vivscope"))
		return "this XML is not vivscope's own. If it is a vprofiler.xml from a driver before 4.6.6, the element names of that old XML generation are not public, so it cannot be read; please send it with a bug report";
	if (vpd_head_has(head, size, "Min FPS"))
		return "it is MangoHud's summary; give the log beside it, whose name lacks _summary";
	if (first == '{' && vpd_head_has(head, size, "\"CaptureData\""))
		return "it is CapFrameX's JSON; give its CSV form";
	if (first == '{' && vpd_head_has(head, size, "\"traceEvents\""))
		return "it is a trace for Perfetto, which vivscope writes and does not read";
	if (is_qt_timing_log(head, size))
		return "it is Qt's scene-graph timing log, whose whole milliseconds do not show when frames reached the display; run 'vivscope record -o run.vpdx -- PROGRAM' instead";
	return NULL;
}

static bool
recognise(const uint8_t *head, size_t size)
{
	return refusal(head, size) != NULL;
}

static bool
refuse(gzFile file, struct vpd_recording *recording, struct vpd_error *error)
{
	uint8_t head[VPD_SNIFF_BYTES];
	const int size = gzread(file, head, sizeof(head));
	const char *why = refusal(head, (size_t)MAX(size, 0));

	(void)recording;
	return vpd_fail(error, "%s",
			why ? why : "it changed while it was read");
}

static const struct vpd_format refused = {
	.name = "unreadable",
	.order = AFTER_EVERY_READER,
	.recognise = recognise,
	.read = refuse,
};

VPD_FORMAT(refused);
