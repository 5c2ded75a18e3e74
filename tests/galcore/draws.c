/* SPDX-License-Identifier: MIT */
/* Preloaded over Mesa, turns each draw into a millisecond of the stand-in's. */
#include <GLES2/gl2.h>

#include "tests/galcore/standin.h"

static int64_t unsubmitted_ns;
static int64_t done_ns;

void
glDrawArrays(GLenum mode, GLint first, GLsizei count)
{
	unsubmitted_ns += NS_PER_MS;
}

void
glFlush(void)
{
	if (unsubmitted_ns)
		done_ns = client_submit(CORE_3D, unsubmitted_ns).done_ns;
	unsubmitted_ns = 0;
}

void
glFinish(void)
{
	glFlush();
	client_wait(done_ns);
}
