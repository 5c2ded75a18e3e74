/* SPDX-License-Identifier: MIT */
/* What GL calls cost on the stand-in, on top of Mesa's own work. */
#include <GLES2/gl2.h>

#include "tests/display/standin/internal.h"

static int64_t charges_ns[STANDIN_CALL_COUNT];
static int64_t unsubmitted_ns;

void
standin_charge(enum standin_call call, int64_t cpu_ns)
{
	charges_ns[call] = cpu_ns;
}

static void
pay(enum standin_call call)
{
	if (charges_ns[call])
		burn_cpu(charges_ns[call]);
	charges_ns[call] = 0;
}

void
standin_add_gpu_work(int64_t busy_ns)
{
	unsubmitted_ns += busy_ns;
}

bool
standin_plant_gpu(const char *cause, int64_t delay_ns)
{
	return settings()->gpu->plant &&
	       settings()->gpu->plant(cause, delay_ns);
}

struct gpu_job
driver_flush(void)
{
	static struct gpu_job latest;

	/* Mesa's swap of a pbuffer draws nothing. */
	NEXT(glFlush)();
	if (unsubmitted_ns)
		latest = settings()->gpu->submit(unsubmitted_ns);
	unsubmitted_ns = 0;
	return latest;
}

void
glFinish(void)
{
	panel_wait(settings()->gpu->wait, driver_flush().done_ns);
	NEXT(glFinish)();
}

void
glLinkProgram(GLuint program)
{
	pay(STANDIN_LINK);
	NEXT(glLinkProgram)(program);
}

void
glGetProgramiv(GLuint program, GLenum pname, GLint *params)
{
	if (pname == GL_LINK_STATUS)
		pay(STANDIN_LINK_STATUS);
	NEXT(glGetProgramiv)(program, pname, params);
}

void
glDrawArrays(GLenum mode, GLint first, GLsizei count)
{
	pay(STANDIN_DRAW);
	NEXT(glDrawArrays)(mode, first, count);
}

void
glTexSubImage2D(GLenum target, GLint level, GLint xoffset, GLint yoffset,
		GLsizei width, GLsizei height, GLenum format, GLenum type,
		const void *pixels)
{
	pay(STANDIN_TEXTURE_UPLOAD);
	NEXT(glTexSubImage2D)
	(target, level, xoffset, yoffset, width, height, format, type, pixels);
}

void
glBufferSubData(GLenum target, GLintptr offset, GLsizeiptr size,
		const void *data)
{
	pay(STANDIN_BUFFER_UPLOAD);
	NEXT(glBufferSubData)(target, offset, size, data);
}
