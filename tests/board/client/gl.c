// SPDX-License-Identifier: MIT
#include <GLES2/gl2.h>
#include <drm_fourcc.h>
#include <stddef.h>

#include "tests/board/client/client.h"

#include <EGL/eglext.h>

#define MAX_CONFIGS 64

static EGLDisplay display;
static EGLSurface surface;

static EGLConfig
choose_config(EGLenum platform, EGLint surface_type)
{
	const EGLint wanted[] = { EGL_SURFACE_TYPE, surface_type,
				  EGL_RENDERABLE_TYPE, EGL_OPENGL_ES2_BIT,
				  EGL_NONE };
	EGLConfig configs[MAX_CONFIGS];
	EGLint count = 0;

	eglChooseConfig(display, wanted, configs, MAX_CONFIGS, &count);
	for (EGLint i = 0; i < count; i++) {
		EGLint visual = 0;

		eglGetConfigAttrib(display, configs[i], EGL_NATIVE_VISUAL_ID,
				   &visual);
		if (platform != EGL_PLATFORM_GBM_KHR ||
		    visual == DRM_FORMAT_XRGB8888)
			return configs[i];
	}
	require(false, "find an EGL configuration");
	return NULL;
}

static void
attach_shader(GLuint program, GLenum type, const char *source)
{
	GLuint shader = glCreateShader(type);

	glShaderSource(shader, 1, &source, NULL);
	glCompileShader(shader);
	glAttachShader(program, shader);
}

static void
use_program(void)
{
	GLuint program = glCreateProgram();

	attach_shader(program, GL_VERTEX_SHADER,
		      "attribute vec4 at; void main() { gl_Position = at; }");
	attach_shader(program, GL_FRAGMENT_SHADER,
		      "void main() { gl_FragColor = vec4(1.0); }");
	glLinkProgram(program);
	glUseProgram(program);
	require(glGetError() == GL_NO_ERROR, "link the program");
}

void
gl_open(EGLenum platform, void *native_display, void *window)
{
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2,
					  EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, WINDOW_SIZE, EGL_HEIGHT,
				       WINDOW_SIZE, EGL_NONE };
	EGLConfig config;
	EGLContext context;

	display = eglGetPlatformDisplay(platform, native_display, NULL);
	require(eglInitialize(display, NULL, NULL), "start EGL");
	config = choose_config(platform,
			       window ? EGL_WINDOW_BIT : EGL_PBUFFER_BIT);
	context = eglCreateContext(display, config, EGL_NO_CONTEXT, version);
	surface = window ? eglCreatePlatformWindowSurface(display, config,
							  window, NULL)
			 : eglCreatePbufferSurface(display, config, size);
	require(eglMakeCurrent(display, surface, surface, context),
		"make a context current");
	use_program();
}

void
gl_draw(int triangles)
{
	glClear(GL_COLOR_BUFFER_BIT);
	glDrawArrays(GL_TRIANGLES, 0, 3 * triangles);
}

void
gl_swap(void)
{
	require(eglSwapBuffers(display, surface), "swap");
}
