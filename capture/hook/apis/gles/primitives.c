/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/primitives.h"

#include "capture/hook/core/thread.h"
#include "vpd/util.h"

/* All 0 for a number that is no mode. */
static const struct draw_mode {
	enum primitive_kind kind;
	GLsizei fewest_vertices;
	GLsizei shared_vertices;
	GLsizei vertices_each;
} draw_modes[] = {
	[GL_POINTS] = { PRIMITIVE_POINT, 1, 0, 1 },
	[GL_LINES] = { PRIMITIVE_LINE, 2, 0, 2 },
	[GL_LINE_LOOP] = { PRIMITIVE_LINE, 2, 0, 1 },
	[GL_LINE_STRIP] = { PRIMITIVE_LINE, 2, 1, 1 },
	[GL_TRIANGLES] = { PRIMITIVE_TRIANGLE, 3, 0, 3 },
	[GL_TRIANGLE_STRIP] = { PRIMITIVE_TRIANGLE, 3, 2, 1 },
	[GL_TRIANGLE_FAN] = { PRIMITIVE_TRIANGLE, 3, 2, 1 },
	[GL_LINES_ADJACENCY] = { PRIMITIVE_LINE, 4, 0, 4 },
	[GL_LINE_STRIP_ADJACENCY] = { PRIMITIVE_LINE, 4, 3, 1 },
	[GL_TRIANGLES_ADJACENCY] = { PRIMITIVE_TRIANGLE, 6, 0, 6 },
	[GL_TRIANGLE_STRIP_ADJACENCY] = { PRIMITIVE_TRIANGLE, 6, 4, 2 },
};

void
count_primitives(GLenum mode, GLsizei vertices, GLsizei instances)
{
	const struct draw_mode *rule;
	GLsizei each_instance;

	if (mode >= ARRAY_LENGTH(draw_modes) || instances <= 0)
		return;
	rule = &draw_modes[mode];
	if (rule->vertices_each == 0 || vertices < rule->fewest_vertices)
		return;
	each_instance =
		(vertices - rule->shared_vertices) / rule->vertices_each;
	hook_thread.work.primitives[rule->kind] +=
		(uint64_t)each_instance * (uint64_t)instances;
}
