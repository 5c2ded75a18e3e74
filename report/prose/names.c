/* SPDX-License-Identifier: MIT */
/* What every output calls a frame, a stall and a segment's owner. */
#include <string.h>

#include "report/prose/prose.h"

struct words
surface_name(const struct surface_analysis *surface)
{
	struct words words = { .length = 0 };

	words_add(&words, "%s", surface->process);
	if (surface->pid != VPD_NONE)
		words_add(&words, " (pid %" PRId64 ")", surface->pid);
	if (*surface->handle)
		words_add(&words, ", surface %s", surface->handle);
	return words;
}

static struct words
name_at(const struct surface_analysis *surface, const char *what, size_t row,
	int64_t time_ns, int64_t length_ns)
{
	struct words words = { .length = 0 };

	words_add(&words, "%s %" PRId64 " at %.2f s", what,
		  surface_frame_number(surface, row),
		  analysis_seconds(surface->analysis, time_ns));
	if (length_ns != VPD_NONE)
		words_add(&words, ": %.1f ms", ms_from_ns(length_ns));
	return words;
}

struct words
frame_name(const struct surface_analysis *surface, size_t row)
{
	return name_at(surface, "frame", row,
		       MAX(vpd_table_get(surface->frames, VPD_TIME, row), 0),
		       surface_frame(surface, row).active_ns);
}

struct words
stall_name(const struct surface_analysis *surface, const struct stall *stall)
{
	struct words words =
		name_at(surface,
			stall->kind >= STALL_NO_FRAME ? "after frame" : "frame",
			stall->row, stall_moment_ns(stall), stall->length_ns);

	words_add(&words, "%s",
		  stall->kind == STALL_UNFINISHED ? " or more" : "");
	return words;
}

struct words
segment_owner(const struct segment *segment)
{
	const struct owner *owner = &segment->owner;
	struct words words = { .length = 0 };

	words_add(&words, "%s", owner->process);
	if (*owner->thread && strcmp(owner->thread, owner->process) != 0)
		words_add(&words, "%s%s", words.length ? " / " : "",
			  owner->thread);
	if (*segment->call)
		words_add(&words, "%s(%s)", words.length ? " " : "",
			  segment->call);
	return words;
}
