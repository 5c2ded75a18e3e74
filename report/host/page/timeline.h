/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/host/page/view.h"

/* What each process did around one moment, on one clock: a lane for each. */

#define TIMELINE_CLOSE_UP_NS (200 * NS_PER_MS)
#define TIMELINE_MAX_CLIENTS 6U

/* In the order in which they are drawn. */
enum event_kind {
	EVENT_VBLANK,
	EVENT_CPU,
	EVENT_SWAP,
	EVENT_GPU_ESTIMATE, /* from submit to done, so with its wait */
	EVENT_GPU_JOB,
	EVENT_UPLOAD,
	EVENT_COMMIT,
	EVENT_CALLBACK,
	EVENT_RELEASE,
	EVENT_SHOWN,
	EVENT_KIND_COUNT,
};

struct event_style {
	const char *title;
	enum series_style style;
	struct mark mark;
	double rise; /* above the middle of its lane, in lanes */
};

extern const struct event_style event_styles[EVENT_KIND_COUNT];

/** In lanes: of a span that was all work, and of one with none. */
#define EVENT_THICKEST 0.18
#define EVENT_THINNEST 0.016

/** An instant starts and ends at the same time. */
struct event {
	int64_t start_ns;
	int64_t end_ns;
	uint8_t kind; /* enum event_kind */
	uint8_t lane;
	uint8_t percent; /* of the span that was work: its thickness */
};

struct lane {
	char *label;
	int64_t pid;
	const struct view *view;         /* may be NULL */
	const struct vpd_stream *client; /* may be NULL */
};

struct timeline {
	const struct analysis *analysis;
	int64_t moment_ns; /* that the verdict is about */
	int64_t start_ns;  /* the stretch of which it holds every event */
	int64_t end_ns;
	struct lane *lanes; /* none unless there are two or more */
	size_t lane_count;
	struct event *events;
	size_t event_count;
};

void timeline_init(struct timeline *timeline, const struct analysis *analysis,
		   const struct view *views, size_t view_count);
void timeline_finish(struct timeline *timeline);

/** Where the close-up begins. */
int64_t timeline_close_up_ns(const struct timeline *timeline);
