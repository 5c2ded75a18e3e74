/* SPDX-License-Identifier: MIT */
#include "capture/hook/apis/gles/programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/hook/apis/gles/driver.h"
#include "capture/hook/core/thread.h"

#define SOURCE_BYTES_MAX 16384
#define VARIABLES_BYTES_MAX 4096
#define ATTACHED_SHADERS_MAX 8
#define UNDESCRIBED_MAX 256

struct linked_program {
	struct linked_program *next;
	GLuint name;
	int64_t linked_ns;
	int64_t compile_ns;
	int64_t link_ns;
	/* Read at the link, since the shaders may be deleted right after. */
	char *vertex_source;
	char *fragment_source;
};

static void
free_program(struct linked_program *program)
{
	if (!program)
		return;
	free(program->vertex_source);
	free(program->fragment_source);
	free(program);
}

static struct linked_program **
find_locked(GLuint name)
{
	struct linked_program **link = &hook_thread.context->group->undescribed;

	for (size_t i = 1; *link && (*link)->name != name; i++) {
		/* Past the limit, the oldest makes room for the next. */
		if (i == UNDESCRIBED_MAX) {
			free_program(*link);
			*link = NULL;
			break;
		}
		link = &(*link)->next;
	}
	return link;
}

static struct linked_program *
take(GLuint name)
{
	struct linked_program **link;
	struct linked_program *program;

	hook_lock();
	link = find_locked(name);
	program = *link;
	if (program)
		*link = program->next;
	hook_unlock();
	return program;
}

void
programs_add_compile(GLuint shader, int64_t length_ns, bool is_new)
{
	struct gl_group *group = hook_thread.context->group;
	size_t place = shader % GL_NAME_PLACES;

	hook_lock();
	if (is_new) {
		group->shaders[place].name = shader;
		group->shaders[place].compile_ns = length_ns;
	} else if (group->shaders[place].name == shader) {
		group->shaders[place].compile_ns += length_ns;
	}
	hook_unlock();
}

static char *
read_source(GLuint shader)
{
	static const char cut_mark[] = "\n/* cut here by vivscope */";
	GLint size = 0;
	GLint kept;
	char *source;

	driver.glGetShaderiv(shader, GL_SHADER_SOURCE_LENGTH, &size);
	kept = MIN(size, SOURCE_BYTES_MAX);
	source = kept > 0 ? calloc(1, (size_t)kept) : NULL;
	if (!source)
		return NULL;
	driver.glGetShaderSource(shader, kept, NULL, source);
	if (kept < size)
		memcpy(source + kept - sizeof(cut_mark), cut_mark,
		       sizeof(cut_mark));
	return source;
}

static void
read_shaders(struct linked_program *program, const struct gl_group *group)
{
	GLuint shaders[ATTACHED_SHADERS_MAX];
	GLsizei count = 0;

	driver.glGetAttachedShaders(program->name, ATTACHED_SHADERS_MAX, &count,
				    shaders);
	for (GLsizei i = 0; i < count; i++) {
		size_t place = shaders[i] % GL_NAME_PLACES;
		GLint type = 0;

		hook_lock();
		if (group->shaders[place].name == shaders[i])
			program->compile_ns += group->shaders[place].compile_ns;
		hook_unlock();
		driver.glGetShaderiv(shaders[i], GL_SHADER_TYPE, &type);
		if (type == GL_VERTEX_SHADER && !program->vertex_source)
			program->vertex_source = read_source(shaders[i]);
		if (type == GL_FRAGMENT_SHADER && !program->fragment_source)
			program->fragment_source = read_source(shaders[i]);
	}
}

/* Every other query raises a GL error on a name that is not a program. */
static bool
can_ask_about(GLuint name)
{
	return driver.glIsProgram && driver.glGetProgramiv &&
	       driver.glGetShaderiv && driver.glGetAttachedShaders &&
	       driver.glGetShaderSource && driver.glGetActiveAttrib &&
	       driver.glGetActiveUniform && driver.glIsProgram(name);
}

void
programs_add_link(GLuint program, int64_t length_ns)
{
	struct gl_group *group = hook_thread.context->group;
	struct linked_program *linked;

	free_program(take(program));
	linked = calloc(1, sizeof(*linked));
	if (!linked)
		return;
	linked->name = program;
	linked->linked_ns = clock_now_ns();
	linked->link_ns = length_ns;
	if (can_ask_about(program))
		read_shaders(linked, group);
	hook_lock();
	linked->next = group->undescribed;
	group->undescribed = linked;
	hook_unlock();
}

void
programs_add_wait(GLuint program, int64_t length_ns)
{
	struct linked_program *linked;

	hook_lock();
	linked = *find_locked(program);
	if (linked)
		linked->link_ns += length_ns;
	hook_unlock();
}

/* "" for the rarer types of GLES 3. */
static const char *
type_prefix(GLenum type)
{
	static const char *const from_vec2[] = {
		"vec2 ",        "vec3 ",      "vec4 ",      "ivec2 ",
		"ivec3 ",       "ivec4 ",     "bool ",      "bvec2 ",
		"bvec3 ",       "bvec4 ",     "mat2 ",      "mat3 ",
		"mat4 ",        "sampler1D ", "sampler2D ", "sampler3D ",
		"samplerCube ",
	};

	if (type - GL_FLOAT_VEC2 < ARRAY_LENGTH(from_vec2))
		return from_vec2[type - GL_FLOAT_VEC2];
	switch (type) {
	case GL_FLOAT:
		return "float ";
	case GL_INT:
		return "int ";
	case GL_UNSIGNED_INT:
		return "uint ";
	case GL_SAMPLER_EXTERNAL_OES:
		return "samplerExternalOES ";
	default:
		return "";
	}
}

typedef __typeof__(driver.glGetActiveUniform) variable_getter;

static char *
list_variables(GLuint program, GLenum which, variable_getter get_active)
{
	char name[128];
	const size_t line_bytes_max = sizeof(name) + 48;
	char *list = calloc(1, VARIABLES_BYTES_MAX + line_bytes_max);
	size_t used = 0;
	GLint count = 0;

	driver.glGetProgramiv(program, which, &count);
	for (GLint i = 0; list && i < count && used < VARIABLES_BYTES_MAX;
	     i++) {
		char dimension[16] = "";
		GLsizei length = 0;
		GLint size = 0;
		GLenum type = 0;

		name[0] = '\0';
		get_active(program, (GLuint)i, sizeof(name), &length, &size,
			   &type, name);
		if (length > 3 && strcmp(name + length - 3, "[0]") == 0)
			name[length - 3] = '\0';
		if (size > 1)
			snprintf(dimension, sizeof(dimension), "[%d]", size);
		used += (size_t)snprintf(list + used, line_bytes_max,
					 "%s%s%s%s", i > 0 ? "\n" : "",
					 type_prefix(type), name, dimension);
	}
	return list;
}

void
programs_describe(GLuint program)
{
	struct linked_program *linked = take(program);
	char *attributes = NULL;
	char *uniforms = NULL;
	struct hook_row row;

	if (!linked)
		return;
	if (can_ask_about(program)) {
		attributes = list_variables(program, GL_ACTIVE_ATTRIBUTES,
					    driver.glGetActiveAttrib);
		uniforms = list_variables(program, GL_ACTIVE_UNIFORMS,
					  driver.glGetActiveUniform);
	}
	hook_row_init(&row, VPD_TABLE_PROGRAMS, 0, linked->linked_ns);
	hook_row_add(&row, VPD_PROGRAM, program);
	if (linked->compile_ns > 0)
		hook_row_add(&row, VPD_COMPILE, linked->compile_ns);
	hook_row_add(&row, VPD_LINK, linked->link_ns);
	hook_row_add_text(&row, VPD_VERTEX_SOURCE, linked->vertex_source);
	hook_row_add_text(&row, VPD_FRAGMENT_SOURCE, linked->fragment_source);
	hook_row_add_text(&row, VPD_ATTRIBUTES, attributes);
	hook_row_add_text(&row, VPD_UNIFORMS, uniforms);
	hook_emit_row(&row);
	free(attributes);
	free(uniforms);
	free_program(linked);
}

void
programs_discard(struct gl_group *group)
{
	while (group->undescribed) {
		struct linked_program *program = group->undescribed;

		group->undescribed = program->next;
		free_program(program);
	}
}
