/* SPDX-License-Identifier: MIT */
/* A turning wheel of coloured blades. */
#include <GLES2/gl2.h>
#include <err.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/display/planter/planter.h"

#define BLADES 12
#define TEXTURE_SIDE 1448 /* 8 MiB */
#define RADIANS_A_FRAME 0.02F

static const char vertex_source[] =
	"attribute vec2 corner;\n"
	"uniform float angle;\n"
	"varying vec3 colour;\n"
	"void main() {\n"
	"	float c = cos(angle), s = sin(angle);\n"
	"	colour = 0.5 + 0.5 * cos(angle + vec3(0.0, 2.1, 4.2));\n"
	"	gl_Position = vec4(mat2(c, s, -s, c) * corner, 0.0, 1.0);\n"
	"}\n";

static const GLfloat blade[] = { 0, 0, 0.9F, -0.15F, 0.9F, 0.15F };

static GLuint wheel_program;
static GLint angle_location;
static uint32_t *pixels;

static void
attach_shader(GLuint program, GLenum type, const char *source)
{
	const GLuint shader = glCreateShader(type);

	glShaderSource(shader, 1, &source, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
	glDeleteShader(shader);
}

static GLuint
link_program(const char *fragment_source)
{
	const GLuint program = glCreateProgram();
	GLint linked;

	attach_shader(program, GL_VERTEX_SHADER, vertex_source);
	attach_shader(program, GL_FRAGMENT_SHADER, fragment_source);
	glBindAttribLocation(program, 0, "corner");
	glLinkProgram(program);
	glGetProgramiv(program, GL_LINK_STATUS, &linked);
	if (!linked)
		errx(EXIT_FAILURE, "the shader program does not link");
	return program;
}

static GLuint
build_program(void)
{
	static int built;
	char fragment_source[200];

	snprintf(
		fragment_source, sizeof(fragment_source),
		"precision mediump float;\nvarying vec3 colour;\nvoid main() { gl_FragColor = vec4(colour, 1.0 - %d.0 / 1e6); }\n",
		built++);
	return link_program(fragment_source);
}

void
scene_init(void)
{
	GLuint texture;

	wheel_program = build_program();
	angle_location = glGetUniformLocation(wheel_program, "angle");
	glUseProgram(wheel_program);
	glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, blade);
	glEnableVertexAttribArray(0);

	pixels = calloc((size_t)TEXTURE_SIDE * TEXTURE_SIDE, sizeof(*pixels));
	if (!pixels)
		err(EXIT_FAILURE, "texture");
	glGenTextures(1, &texture);
	glBindTexture(GL_TEXTURE_2D, texture);
	glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, TEXTURE_SIDE, TEXTURE_SIDE, 0,
		     GL_RGBA, GL_UNSIGNED_BYTE, pixels);
}

void
scene_clear(void)
{
	glClear(GL_COLOR_BUFFER_BIT);
}

void
scene_draw(int64_t frame)
{
	for (int i = 0; i < BLADES; i++) {
		glUniform1f(angle_location,
			    (float)frame * RADIANS_A_FRAME +
				    (float)(2 * M_PI * i / BLADES));
		glDrawArrays(GL_TRIANGLES, 0, 3);
	}
}

void
scene_build_new_program(void)
{
	build_program();
}

void
scene_use_new_program(void)
{
	const GLuint program = build_program();

	glUseProgram(program);
	glDrawArrays(GL_TRIANGLES, 0, 3);
	glUseProgram(wheel_program);
}

void
scene_upload(void)
{
	glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, TEXTURE_SIDE, TEXTURE_SIDE,
			GL_RGBA, GL_UNSIGNED_BYTE, pixels);
}

void
scene_read_back(void)
{
	GLint viewport[4];

	glGetIntegerv(GL_VIEWPORT, viewport);
	glReadPixels(0, 0, viewport[2], viewport[3], GL_RGBA, GL_UNSIGNED_BYTE,
		     pixels);
}

void
scene_upload_vertices(void)
{
	static GLuint buffer;

	if (!buffer) {
		glGenBuffers(1, &buffer);
		glBindBuffer(GL_ARRAY_BUFFER, buffer);
		glBufferData(GL_ARRAY_BUFFER, sizeof(blade), NULL,
			     GL_DYNAMIC_DRAW);
	}
	glBindBuffer(GL_ARRAY_BUFFER, buffer);
	glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof(blade), blade);
	glBindBuffer(GL_ARRAY_BUFFER, 0);
}

void
scene_overdraw(int64_t times)
{
	static const GLfloat cover[] = { -1, -1, 3, -1, -1, 3 };
	static const char costly_source[] =
		"precision highp float;\n"
		"void main() {\n"
		"	float x = gl_FragCoord.x;\n"
		"	for (int i = 0; i < 100; i++) x = sin(x + gl_FragCoord.y);\n"
		"	gl_FragColor = vec4(x, x, x, 0.1);\n"
		"}\n";
	static GLuint program;

	if (!program)
		program = link_program(costly_source);
	glUseProgram(program);
	glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, cover);
	/* A rasteriser would skip what is covered. */
	glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
	glEnable(GL_BLEND);
	while (times-- > 0)
		glDrawArrays(GL_TRIANGLES, 0, 3);
	glDisable(GL_BLEND);
	glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, blade);
	glUseProgram(wheel_program);
}
