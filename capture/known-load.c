/* SPDX-License-Identifier: MIT */
#include "capture/known-load.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/hook/apis/gles/khronos.h"

#define SIDE_PIXELS 512
/* Long beside the cost of a flush, and short beside a driver's watchdog. */
#define BURST_NS (30 * NS_PER_MS)
#define MAX_DRAWS 4096U
#define TRIALS 5

enum {
	EGL_PBUFFER_BIT = 0x0001,
	EGL_OPENGL_ES2_BIT = 0x0004,
	EGL_SURFACE_TYPE = 0x3033,
	EGL_RENDERABLE_TYPE = 0x3040,
	EGL_EXTENSIONS = 0x3055,
	EGL_CONTEXT_CLIENT_VERSION = 0x3098,
	GL_SRC_ALPHA = 0x0302,
	GL_ONE_MINUS_SRC_ALPHA = 0x0303,
	GL_BLEND = 0x0BE2,
};

typedef void *(*platform_display_function)(EGLenum, void *, const EGLint *);

/* clang-format off */
#define FUNCTIONS(X) \
	X(const char *, eglQueryString, void *, EGLint) \
	X(platform_display_function, eglGetProcAddress, const char *) \
	X(void *, eglGetDisplay, void *) \
	X(EGLBoolean, eglInitialize, void *, EGLint *, EGLint *) \
	X(EGLBoolean, eglChooseConfig, void *, const EGLint *, void **, EGLint, EGLint *) \
	X(void *, eglCreatePbufferSurface, void *, void *, const EGLint *) \
	X(void *, eglCreateContext, void *, void *, void *, const EGLint *) \
	X(EGLBoolean, eglMakeCurrent, void *, void *, void *, void *) \
	X(EGLint, eglGetError, void) \
	X(const char *, glGetString, GLenum) \
	X(GLuint, glCreateShader, GLenum) \
	X(void, glShaderSource, GLuint, GLsizei, const char *const *, const GLint *) \
	X(void, glCompileShader, GLuint) \
	X(GLuint, glCreateProgram, void) \
	X(void, glAttachShader, GLuint, GLuint) \
	X(void, glLinkProgram, GLuint) \
	X(void, glUseProgram, GLuint) \
	X(void, glVertexAttribPointer, GLuint, GLint, GLenum, GLboolean, GLsizei, const void *) \
	X(void, glEnableVertexAttribArray, GLuint) \
	X(void, glEnable, GLenum) \
	X(void, glBlendFunc, GLenum, GLenum) \
	X(void, glViewport, GLint, GLint, GLsizei, GLsizei) \
	X(void, glDrawArrays, GLenum, GLint, GLsizei) \
	X(void, glFlush, void) \
	X(void, glFinish, void) \
	X(GLenum, glGetError, void)
/* clang-format on */

/* Loaded at run time, since a board that only records may have neither. */
static struct {
#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
	FUNCTIONS(DECLARE)
#undef DECLARE
} api;

static bool
load_api(struct vpd_error *error)
{
	static const struct {
		const char *name;
		void *slot;
	} functions[] = {
#define DESCRIBE(result, name, ...) { #name, (void *)&api.name },
		FUNCTIONS(DESCRIBE)
#undef DESCRIBE
	};

	if (!dlopen("libEGL.so.1", RTLD_LAZY | RTLD_GLOBAL) ||
	    !dlopen("libGLESv2.so.2", RTLD_LAZY | RTLD_GLOBAL))
		return vpd_fail(error, "%s", dlerror());
	for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
		void *address = dlsym(RTLD_DEFAULT, functions[i].name);

		if (!address)
			return vpd_fail(error, "the GL libraries have no %s",
					functions[i].name);
		memcpy(functions[i].slot, (const void *)&address,
		       sizeof(address));
	}
	return true;
}

/* Mesa's default display needs a window system; Vivante's is the framebuffer.
 */
static void *
open_display(void)
{
	const char *extensions = api.eglQueryString(NULL, EGL_EXTENSIONS);
	platform_display_function get_platform_display;

	if (!extensions || !strstr(extensions, "EGL_MESA_platform_surfaceless"))
		return api.eglGetDisplay(NULL);
	get_platform_display =
		api.eglGetProcAddress("eglGetPlatformDisplayEXT");
	return get_platform_display(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
}

static bool
make_context(struct vpd_error *error)
{
	static const EGLint wanted[] = { EGL_SURFACE_TYPE, EGL_PBUFFER_BIT,
					 EGL_RENDERABLE_TYPE,
					 EGL_OPENGL_ES2_BIT, EGL_NONE };
	static const EGLint size[] = { EGL_WIDTH, SIDE_PIXELS, EGL_HEIGHT,
				       SIDE_PIXELS, EGL_NONE };
	static const EGLint version[] = { EGL_CONTEXT_CLIENT_VERSION, 2,
					  EGL_NONE };
	void *display = open_display();
	void *config;
	void *surface;
	void *context;
	EGLint count = 0;

	if (!api.eglInitialize(display, NULL, NULL))
		return vpd_fail(
			error,
			"EGL does not start (error %#x); if it is built for Wayland or X11, run this where that display is set",
			api.eglGetError());
	if (!api.eglChooseConfig(display, wanted, &config, 1, &count) || !count)
		return vpd_fail(error,
				"EGL offers no off-screen GLES 2 surface");
	surface = api.eglCreatePbufferSurface(display, config, size);
	context = api.eglCreateContext(display, config, NULL, version);
	if (!surface || !context ||
	    !api.eglMakeCurrent(display, surface, surface, context))
		return vpd_fail(error,
				"EGL gives no GLES 2 context (error %#x)",
				api.eglGetError());
	return true;
}

static void
attach_shader(GLuint program, GLenum type, const char *source)
{
	const GLuint shader = api.glCreateShader(type);

	api.glShaderSource(shader, 1, &source, NULL);
	api.glCompileShader(shader);
	api.glAttachShader(program, shader);
}

/* One triangle over the surface, blended so that no draw hides another. */
static bool
make_scene(struct vpd_error *error)
{
	static const GLfloat corners[] = { -1, -1, 3, -1, -1, 3 };
	const GLuint program = api.glCreateProgram();

	attach_shader(program, GL_VERTEX_SHADER,
		      "attribute vec4 at; varying vec4 v;"
		      "void main() { gl_Position = v = at; }");
	attach_shader(
		program, GL_FRAGMENT_SHADER,
		"precision mediump float; varying vec4 v;"
		"void main() { gl_FragColor = sin(cos(v * 9.0) * 7.0); }");
	api.glLinkProgram(program);
	api.glUseProgram(program);
	api.glVertexAttribPointer(0, 2, GL_FLOAT, false, 0, corners);
	api.glEnableVertexAttribArray(0);
	api.glEnable(GL_BLEND);
	api.glBlendFunc(GL_SRC_ALPHA, GL_ONE_MINUS_SRC_ALPHA);
	if (api.glGetError())
		return vpd_fail(error, "the driver refuses the test's shaders");
	return true;
}

static int64_t
run_burst(unsigned int draws)
{
	int64_t start_ns;

	while (draws-- > 0)
		api.glDrawArrays(GL_TRIANGLES, 0, 3);
	start_ns = clock_now_ns();
	api.glFlush();
	api.glFinish();
	return clock_now_ns() - start_ns;
}

/* The work is the same each time, and anything else only adds to it. */
static int64_t
fastest_burst_ns(unsigned int draws)
{
	int64_t fastest_ns = INT64_MAX;

	for (int trial = 0; trial < TRIALS; trial++) {
		const int64_t burst_ns = run_burst(draws);

		fastest_ns = MIN(fastest_ns, burst_ns);
	}
	return fastest_ns;
}

bool
known_load_init(struct known_load *load, struct vpd_error *error)
{
	const char *renderer;

	*load = (struct known_load){ .draws = 1 };
	if (!load_api(error) || !make_context(error) || !make_scene(error))
		return false;
	renderer = api.glGetString(GL_RENDERER);
	snprintf(load->renderer, sizeof(load->renderer), "%s",
		 renderer ? renderer : "an unnamed renderer");

	api.glViewport(0, 0, 1, 1);
	load->overhead_ns = fastest_burst_ns(1);
	api.glViewport(0, 0, SIDE_PIXELS, SIDE_PIXELS);
	while ((load->burst_ns = fastest_burst_ns(load->draws)) < BURST_NS &&
	       load->draws < MAX_DRAWS)
		load->draws *= 2;
	return true;
}

static void
sleep_until(int64_t end_ns)
{
	const struct timespec end = timespec_from_ns(end_ns);

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL);
}

struct known_spell
known_load_run(struct known_load *load, int percent, int64_t length_ns)
{
	struct known_spell spell = { .start_ns = clock_now_ns() };
	const int64_t end_ns = spell.start_ns + length_ns;
	int64_t fastest_ns = INT64_MAX;
	int64_t bursts = 0;

	while (percent > 0 && clock_now_ns() < end_ns) {
		const int64_t burst_ns = run_burst(load->draws);

		fastest_ns = MIN(fastest_ns, burst_ns);
		sleep_until(spell.start_ns +
			    ++bursts * load->burst_ns * 100 / percent);
	}
	sleep_until(end_ns);
	spell.end_ns = clock_now_ns();
	if (bursts > 0) {
		spell.most_busy_ns = bursts * fastest_ns;
		spell.least_busy_ns =
			bursts * MAX(fastest_ns - load->overhead_ns, 0);
	}
	return spell;
}
