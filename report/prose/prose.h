/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/summary.h"
#include "report/prose/words.h"

/* The result in sentences. Every text is printable UTF-8, and may be empty. */

struct term {
	const char *name;
	const char *meaning; /* one line, lower case, no full stop */
};

/* The names of causes and steps are those of the JSON. */
extern const struct term causes[CAUSE_COUNT];
extern const struct term frame_parts[PART_COUNT];
extern const struct term rules[RULE_COUNT];
const char *step_name(enum step step);
const char *pacing_name(enum pacing pacing);
/** NULL for REFRESH_NONE. */
const char *refresh_source_name(enum refresh_source source);

/** "dash (pid 412), surface 0x5a10". */
struct words surface_name(const struct surface_analysis *surface);
/** "frame 40 at 0.92 s: 96.8 ms", and likewise for a stall. */
struct words frame_name(const struct surface_analysis *surface, size_t row);
struct words stall_name(const struct surface_analysis *surface,
			const struct stall *stall);
/** "dash / loader (read)". */
struct words segment_owner(const struct segment *segment);

/** The measurements that show the cause: one clause or a few, no full stop. */
struct words prose_finding(const struct surface_analysis *surface,
			   const struct finding *finding);
struct words prose_stall(const struct surface_analysis *surface,
			 const struct stall *stall);
struct words prose_phase(const struct surface_analysis *surface,
			 const struct phase *phase);

/** What differs from the phase before. */
struct words prose_change(const struct surface_analysis *surface,
			  const struct phase *phase);

/** What to try first against this cause, on the stack that was recorded. */
struct words prose_advice(const struct surface_analysis *surface,
			  enum cause cause);

/** The same for a cause whose finding is at hand. */
const char *prose_advice_for(const struct surface_analysis *surface,
			     const struct finding *finding);

/** How much was left out as idle or paused, in a sentence. */
struct words prose_left_out(const struct surface_analysis *surface);

struct verdict_words {
	struct words finding;  /* what is wrong */
	struct words evidence; /* what shows it */
	struct words advice;   /* what to change */
	struct words remarks;  /* on other surfaces, or on what was left out */
	struct words whole;
};

struct verdict_words prose_verdict(const struct analysis *analysis);
struct verdict_words
prose_surface_verdict(const struct surface_analysis *surface);

/* The caller finishes each of these lists. */

struct notes prose_notes(const struct analysis *analysis);
struct notes prose_gpu_notes(const struct gpu_analysis *gpu);
struct notes prose_surface_notes(const struct surface_analysis *surface);

struct not_measured_list {
	struct not_measured {
		char *what;
		char *why;
		char *fix;
	} * entries;
	size_t count;
};

struct not_measured_list prose_not_measured(const struct analysis *analysis);
void not_measured_finish(struct not_measured_list *list);

/* For the files of this folder. */
bool prose_blames_software(const struct surface_analysis *surface,
			   const struct finding *finding);
/** prose_change() without the steps that the finding does not blame. */
struct words prose_change_behind(const struct surface_analysis *surface,
				 const struct phase *phase,
				 const struct finding *finding);
void words_add_beat(struct words *words, const struct traits *traits);
void words_add_recurrence(struct words *words, const struct traits *traits);
void words_add_cadence(struct words *words,
		       const struct surface_analysis *surface);

static inline double
analysis_seconds(const struct analysis *analysis, int64_t time_ns)
{
	return s_from_ns(time_ns) - s_from_ns(analysis->start_ns);
}
