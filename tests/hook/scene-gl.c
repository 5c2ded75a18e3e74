/* SPDX-License-Identifier: MIT */
/* Scenes for Mesa: what is drawn. */
#include "tests/hook/scene.h"

#define FRAMES 12

static const char vertex_source[] =
	"attribute vec2 position;\n"
	"void main() { gl_Position = vec4(position, 0.0, 1.0); }\n";

static const char cheap_source[] =
	"precision highp float;\n"
	"uniform vec4 tints[3];\n"
	"void main() { gl_FragColor = tints[0] + tints[2]; }\n";

static const char costly_source[] =
	"precision highp float;\n"
	"uniform float seed;\n"
	"void main() {\n"
	"	vec4 value = gl_FragCoord + seed;\n"
	"	for (int i = 0; i < 300; i++) value = sin(value.yzwx * 1.1);\n"
	"	gl_FragColor = value;\n"
	"}\n";

static void
attach(GLuint program, GLenum type, const char *source)
{
	GLuint shader = glCreateShader(type);

	glShaderSource(shader, 1, &source, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
	glDeleteShader(shader);
}

/* Like many toolkits, it lets go of the shaders right after the link. */
static GLuint
build(const char *fragment_source)
{
	GLuint program = glCreateProgram();
	GLuint shaders[2];

	attach(program, GL_VERTEX_SHADER, vertex_source);
	attach(program, GL_FRAGMENT_SHADER, fragment_source);
	glLinkProgram(program);
	glGetAttachedShaders(program, 2, NULL, shaders);
	glDetachShader(program, shaders[0]);
	glDetachShader(program, shaders[1]);
	return program;
}

static void
bind_triangle(void)
{
	static const GLfloat corners[32] = { -1, -1, 3, -1, -1, 3 };

	glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, corners);
	glEnableVertexAttribArray(0);
}

static void
draw_each_kind(void)
{
	static const GLubyte indices[] = { 0, 1, 2, 3, 4, 5 };

	glDrawArrays(GL_POINTS, 0, 5);
	glDrawArrays(GL_LINES, 0, 5);
	glDrawArrays(GL_LINE_STRIP, 0, 4);
	glDrawArrays(GL_LINE_LOOP, 0, 4);
	glDrawArrays(GL_TRIANGLE_STRIP, 0, 1);
	glDrawArrays(GL_TRIANGLE_FAN, 0, 6);
	glDrawElements(GL_TRIANGLES, 6, GL_UNSIGNED_BYTE, indices);
	glDrawArraysInstanced(GL_TRIANGLE_STRIP, 0, 4, 10);
}

static void
upload_each_kind(void)
{
	static char data[256 * 256 * 16];
	GLuint buffer;

	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, 256, 256, 0, GL_RGBA,
		     GL_UNSIGNED_BYTE, NULL);
	glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 100, 10, GL_RGBA,
			GL_UNSIGNED_BYTE, data);
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB, 64, 64, 0, GL_RGB,
		     GL_UNSIGNED_SHORT_5_6_5, data);
	glTexImage3D(GL_TEXTURE_3D, 0, GL_RG32F, 8, 8, 8, 0, GL_RG, GL_FLOAT,
		     data);
	glCompressedTexImage2D(GL_TEXTURE_2D, 0, GL_COMPRESSED_RGB8_ETC2, 16,
			       16, 0, 128, data);
	glGenBuffers(1, &buffer);
	glBindBuffer(GL_COPY_WRITE_BUFFER, buffer);
	glBufferData(GL_COPY_WRITE_BUFFER, 50000, data, GL_DYNAMIC_DRAW);
	glBufferSubData(GL_COPY_WRITE_BUFFER, 0, 7, data);
}

/* Frame 1 draws, 2 uploads, 3 to 5 wait for the GPU, and 6 makes no call. */
static void
scene_counts(void)
{
	EGLSurface surface = start_drawing();
	GLubyte pixel[4];

	glUseProgram(build(cheap_source));
	bind_triangle();
	swap(surface);
	draw_each_kind();
	swap(surface);
	upload_each_kind();
	swap(surface);
	glDrawArrays(GL_TRIANGLES, 0, 3);
	glFinish();
	swap(surface);
	glDrawArrays(GL_TRIANGLES, 0, 3);
	glReadPixels(0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, pixel);
	swap(surface);
	glDrawArrays(GL_TRIANGLES, 0, 3);
	eglClientWaitSync(display, eglCreateSync(display, EGL_SYNC_FENCE, NULL),
			  EGL_SYNC_FLUSH_COMMANDS_BIT, EGL_FOREVER);
	swap(surface);
	swap(surface);
	CHECK(glGetError() == GL_NO_ERROR);
}

/* The cheap program draws more often, and right behind the costly one. */
static void
scene_shaders(void)
{
	EGLSurface surface = start_drawing();
	GLuint cheap = build(cheap_source);
	GLuint costly = build(costly_source);

	printf("%u %u\n", cheap, costly);
	bind_triangle();
	for (int frame = 0; frame < FRAMES; frame++) {
		glUseProgram(costly);
		glDrawArrays(GL_TRIANGLES, 0, 3);
		glUseProgram(cheap);
		glDrawArrays(GL_TRIANGLES, 0, 3);
		glDrawArrays(GL_TRIANGLES, 0, 3);
		swap(surface);
	}
}

/* One context links; another of its group draws first, in frame 1. */
static void
scene_shared_program(void)
{
	EGLSurface surface = start_drawing();
	GLuint program = build(cheap_source);

	CHECK(eglMakeCurrent(display, surface, surface,
			     new_context(eglGetCurrentContext())));
	glUseProgram(program);
	bind_triangle();
	for (int frame = 0; frame < 3; frame++) {
		swap(surface);
		glDrawArrays(GL_TRIANGLES, 0, 3);
	}
}

/* A frame for each mode and count. The second draw takes the hook's shortcut.
 */
static void
scene_draw_modes(void)
{
	static const GLsizei counts[] = { INT32_MIN, -1, 0, 1,  2,  3,        4,
					  5,         6,  7, 11, 12, 499999997 };
	EGLSurface surface = start_drawing();
	GLuint incomplete;

	/* Mesa draws nothing into it, so the largest count takes no time. */
	glGenFramebuffers(1, &incomplete);
	glBindFramebuffer(GL_FRAMEBUFFER, incomplete);
	for (GLenum mode = 0; mode < 16; mode++) {
		for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++) {
			printf("%u %d\n", mode, counts[i]);
			glDrawArrays(mode, 0, counts[i]);
			glDrawArrays(mode, 0, counts[i]);
			swap(surface);
		}
	}
}

static void
draw_twice(void)
{
	glDrawArrays(GL_TRIANGLES, 0, 3);
	glDrawArrays(GL_TRIANGLES, 0, 3);
}

/* A program's first draw follows plain ones: by use, by link, by context. */
static void
scene_first_draws(void)
{
	EGLSurface surface = start_drawing();
	EGLContext first = eglGetCurrentContext();
	EGLContext second = new_context(first);
	GLuint old = build(cheap_source);
	GLuint used = build(cheap_source);
	GLuint elsewhere = build(cheap_source);

	printf("%u %u %u\n", old, used, elsewhere);
	/* For its second link. */
	attach(elsewhere, GL_VERTEX_SHADER, vertex_source);
	attach(elsewhere, GL_FRAGMENT_SHADER, cheap_source);
	CHECK(eglMakeCurrent(display, surface, surface, second));
	bind_triangle();
	glUseProgram(elsewhere);
	CHECK(eglMakeCurrent(display, surface, surface, first));
	bind_triangle();
	glUseProgram(old);
	draw_twice();
	glUseProgram(used);
	draw_twice();
	CHECK(eglMakeCurrent(display, surface, surface, second));
	draw_twice();
	glLinkProgram(elsewhere);
	draw_twice();
	swap(surface);
}

#define SHOW_ERRORS(call)                                                      \
	((void)(call),                                                         \
	 printf("%s: %x %x\n", #call, glGetError(), eglGetError()))

/* Prints the error state after wrong calls, to compare with a plain run. */
static void
scene_errors(void)
{
	EGLSurface surface = start_drawing();
	GLuint broken = build("not a shader");
	GLuint good = build(cheap_source);
	GLint status = -1;

	SHOW_ERRORS(glGetProgramiv(broken, GL_LINK_STATUS, &status));
	SHOW_ERRORS(glUseProgram(broken));
	SHOW_ERRORS(glLinkProgram(999));
	SHOW_ERRORS(glGetProgramiv(999, GL_LINK_STATUS, &status));
	SHOW_ERRORS(glLinkProgram(glCreateShader(GL_VERTEX_SHADER)));
	SHOW_ERRORS(glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, -1, 1 << 30, 0, 1,
				 2, &status));
	SHOW_ERRORS(glDrawArrays(GL_TRIANGLES, 0, -3));
	SHOW_ERRORS(eglSwapBuffers(display, &status));
	SHOW_ERRORS(eglDestroySurface(display, EGL_NO_SURFACE));
	SHOW_ERRORS(eglMakeCurrent(display, surface, surface, &status));
	glUseProgram(good);
	glDeleteProgram(good);
	bind_triangle();
	for (int frame = 0; frame < 40; frame++) {
		eglSwapInterval(EGL_NO_DISPLAY, 1);
		SHOW_ERRORS(glDrawArrays(GL_TRIANGLES, 0, 3));
		glEnable(0);
		SHOW_ERRORS(eglSwapBuffers(display, surface));
	}
}

/* Off-screen work, with no surface and no swap. */
static void
scene_finish(void)
{
	CHECK(eglMakeCurrent(display, NULL, NULL, new_context(NULL)));
	for (int frame = 0; frame < FRAMES; frame++) {
		glDisable(GL_BLEND);
		glFinish();
	}
}

const struct scene scenes[] = {
	SCENE(counts),     SCENE(shaders),     SCENE(shared_program),
	SCENE(draw_modes), SCENE(first_draws), SCENE(errors),
	SCENE(finish),     { NULL, NULL },
};
