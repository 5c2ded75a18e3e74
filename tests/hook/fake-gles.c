/* SPDX-License-Identifier: MIT */
/*
 * A libGLESv2.so.2 that draws nothing. FAKE_SLOW=FUNCTION makes that function
 * take 80 ms, as drivers differ in where they compile.
 */
#include <GLES3/gl32.h>
#include <string.h>

#include "capture/clock.h"
#include "tests/hook/check.h"

#define SLOW_NS (80 * NS_PER_MS)

static void
take_time(const char *function)
{
	const char *slow = getenv("FAKE_SLOW");
	struct timespec length = timespec_from_ns(SLOW_NS);

	if (slow && strcmp(slow, function) == 0)
		nanosleep(&length, NULL);
}

const GLubyte *
glGetString(GLenum name)
{
	return (const GLubyte *)(name == GL_RENDERER ? "Fake GC2000" : "2.0");
}

void
glClear(GLbitfield mask)
{
	CHECK(mask == GL_COLOR_BUFFER_BIT);
}

/* Three kinds of argument: on the stack, in float registers, and of 64 bits. */
void /* NOLINTNEXTLINE(readability-function-size): GL's own signature */
glCopyImageSubData(GLuint srcName, GLenum srcTarget, GLint srcLevel, GLint srcX,
		   GLint srcY, GLint srcZ, GLuint dstName, GLenum dstTarget,
		   GLint dstLevel, GLint dstX, GLint dstY, GLint dstZ,
		   GLsizei srcWidth, GLsizei srcHeight, GLsizei srcDepth)
{
	CHECK(srcName == 1 && srcLevel == -3 && dstName == 7 &&
	      dstLevel == -9 && srcHeight == 14 && srcDepth == 15);
}

void
glUniform4f(GLint location, GLfloat v0, GLfloat v1, GLfloat v2, GLfloat v3)
{
	CHECK(location == -1 && v0 == 0.5F && v1 == 1.5F && v2 == 2.5F &&
	      v3 == 3.5F);
}

void
glWaitSync(GLsync sync, GLbitfield flags, GLuint64 timeout)
{
	CHECK(!sync && flags == 0 && timeout == UINT64_C(0x123456789abcdef));
}

void
glLinkProgram(GLuint program)
{
	take_time(__func__);
}

void
glGetProgramiv(GLuint program, GLenum pname, GLint *params)
{
	take_time(__func__);
	*params = GL_TRUE;
}

static GLuint undrawn_program;

void
glUseProgram(GLuint program)
{
	undrawn_program = program;
}

void
glDrawArrays(GLenum mode, GLint first, GLsizei count)
{
	if (undrawn_program)
		take_time(__func__);
	undrawn_program = 0;
}

void
glTexSubImage2D(GLenum target, GLint level, GLint xoffset, GLint yoffset,
		GLsizei width, GLsizei height, GLenum format, GLenum type,
		const void *pixels)
{
	take_time(__func__);
}

void
glBufferSubData(GLenum target, GLintptr offset, GLsizeiptr size,
		const void *data)
{
	take_time(__func__);
}

void
glFinish(void)
{
	take_time(__func__);
}
