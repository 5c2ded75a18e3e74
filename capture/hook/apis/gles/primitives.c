/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/primitives.h"

/* Rounded up, it divides exactly for draws of up to 500 million vertices. */
#define EACH_ADDS(vertices)                                                    \
	(((1U << RECIPROCAL_BITS) + (vertices)-1) / (vertices))

const struct draw_mode draw_modes[DRAW_MODE_COUNT] = {
	[GL_POINTS] = { PRIMITIVE_POINT, 1, 0, EACH_ADDS(1) },
	[GL_LINES] = { PRIMITIVE_LINE, 2, 0, EACH_ADDS(2) },
	[GL_LINE_LOOP] = { PRIMITIVE_LINE, 2, 0, EACH_ADDS(1) },
	[GL_LINE_STRIP] = { PRIMITIVE_LINE, 2, 1, EACH_ADDS(1) },
	[GL_TRIANGLES] = { PRIMITIVE_TRIANGLE, 3, 0, EACH_ADDS(3) },
	[GL_TRIANGLE_STRIP] = { PRIMITIVE_TRIANGLE, 3, 2, EACH_ADDS(1) },
	[GL_TRIANGLE_FAN] = { PRIMITIVE_TRIANGLE, 3, 2, EACH_ADDS(1) },
	[GL_LINES_ADJACENCY] = { PRIMITIVE_LINE, 4, 0, EACH_ADDS(4) },
	[GL_LINE_STRIP_ADJACENCY] = { PRIMITIVE_LINE, 4, 3, EACH_ADDS(1) },
	[GL_TRIANGLES_ADJACENCY] = { PRIMITIVE_TRIANGLE, 6, 0, EACH_ADDS(6) },
	[GL_TRIANGLE_STRIP_ADJACENCY] = { PRIMITIVE_TRIANGLE, 6, 4,
					  EACH_ADDS(2) },
};
