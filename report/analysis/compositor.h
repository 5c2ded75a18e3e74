/* SPDX-License-Identifier: MIT */
#pragma once

#include "report/analysis/diagnose.h"

/* What is particular to a compositor's own surface. */

/** Collects the commits of the surface's clients, if it has any. */
void compositor_find_commits(struct surface_analysis *surface);

static inline bool
surface_is_compositor(const struct surface_analysis *surface)
{
	return surface->model->commit_count > 0;
}

/** How long this frame had no commit to show, if that cost it a vblank. */
double compositor_unprompted_ms(const struct surface_analysis *surface,
				size_t row);

/** Whether composing starts too close to the vblank. CAUSE_NONE if not. */
struct finding diagnose_repaint(const struct surface_analysis *surface,
				size_t first_row, size_t end_row,
				struct words *words);
