/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/prose/prose.h"
#include "report/stacks/culprits.h"

/* Words for the code behind a stall. */

/** As in the JSON, or NULL for KNOWN_NONE. The same goes for the next two. */
const char *known_work_name(enum known_work work);

/** "decoded an image" */
const char *known_work_deed(enum known_work work);
const char *known_work_fix(enum known_work work);

/** "Cover::load", or "libpng16.so.16+0x1a2c" where it has no name. */
void say_function(struct words *words, const struct stack_frame *frame);

/** "cover.cpp:88", or else its module. A guess says so. */
void say_place(struct words *words, const struct stack_frame *frame);

/** "Cover::load (cover.cpp:88)" */
void say_culprit(struct words *words, const struct blamed_code *code);

/** "png_read_row < QImageReader::read < Cover::load (cover.cpp:88)" */
void say_calls(struct words *words, const struct blamed_code *code);

/** One more clause of a finding's evidence. Nothing for NULL. */
void say_code(struct words *words, const struct blamed_code *code,
	      const struct finding *finding);

/** The costliest code of the verdict's cause, or NULL if no stack tells. */
const struct culprit *verdict_culprit(const struct verdict *verdict);

/** The fix for its well-known work, or else for its cause. Never empty. */
const char *culprit_advice(const struct surface_analysis *surface,
			   const struct culprit *culprit);

/** Says which files would give more names, and how to get them. */
void note_missing_files(struct notes *notes, const struct analysis *analysis);
