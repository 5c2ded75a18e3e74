/* SPDX-License-Identifier: MIT */
/*
 * A time stamp query for each frame. Unlike a timed range, one cannot clash
 * with the application's. The disjoint flag is left to the application, since
 * reading it clears it.
 */
#include <string.h>

#include "capture/clock.h"
#include "capture/hook/apis/gles/khronos.h"
#include "capture/hook/display/completion.h"

#define GL_EXTENSIONS 0x1F03
#define GL_QUERY_COUNTER_BITS 0x8864
#define GL_QUERY_RESULT 0x8866
#define GL_QUERY_RESULT_AVAILABLE 0x8867
#define GL_TIMESTAMP 0x8E28
#define ES_PREFIX "OpenGL ES"
/* Fewer would wrap within a recording. */
#define MIN_COUNTER_BITS 48

static struct {
	const char *(*GetString)(GLenum name);
	void (*GetQueryivEXT)(GLenum target, GLenum name, GLint *value);
	void (*GetInteger64vEXT)(GLenum name, int64_t *value);
	void (*GenQueriesEXT)(GLsizei count, GLuint *queries);
	void (*DeleteQueriesEXT)(GLsizei count, const GLuint *queries);
	void (*QueryCounterEXT)(GLuint query, GLenum target);
	void (*GetQueryObjectui64vEXT)(GLuint query, GLenum name,
				       GLuint64 *value);
} gl;

#define LOAD(member) (gl.member = hook_gl_symbol("gl" #member))

static bool
is_offered(const struct hook_surface *surface)
{
	const char *version = LOAD(GetString) ? gl.GetString(GL_VERSION) : NULL;
	GLint bits = 0;

	(void)surface;
	/* Asking a desktop core profile for its extensions raises an error. */
	if (!version || strncmp(version, ES_PREFIX, strlen(ES_PREFIX)) != 0 ||
	    !has_extension(gl.GetString(GL_EXTENSIONS),
			   "GL_EXT_disjoint_timer_query"))
		return false;
	if (LOAD(GetQueryivEXT) && LOAD(GetInteger64vEXT) &&
	    LOAD(GenQueriesEXT) && LOAD(DeleteQueriesEXT) &&
	    LOAD(QueryCounterEXT) && LOAD(GetQueryObjectui64vEXT))
		gl.GetQueryivEXT(GL_TIMESTAMP, GL_QUERY_COUNTER_BITS, &bits);
	return bits >= MIN_COUNTER_BITS;
}

static bool
place(const struct hook_surface *surface, struct mark *mark)
{
	int64_t gpu_now_ns = 0;
	GLuint query = 0;

	(void)surface;
	gl.GetInteger64vEXT(GL_TIMESTAMP, &gpu_now_ns);
	mark->clock_offset_ns = gpu_now_ns - clock_now_ns();
	gl.GenQueriesEXT(1, &query);
	if (query != 0)
		gl.QueryCounterEXT(query, GL_TIMESTAMP);
	mark->handle = query;
	return query != 0;
}

static int64_t
read_mark(const struct mark *mark)
{
	const GLuint query = (GLuint)mark->handle;
	GLuint64 value = 0;
	int64_t done_ns;

	gl.GetQueryObjectui64vEXT(query, GL_QUERY_RESULT_AVAILABLE, &value);
	if (!value)
		return MARK_PENDING;
	gl.GetQueryObjectui64vEXT(query, GL_QUERY_RESULT, &value);
	done_ns = (int64_t)(value - (GLuint64)mark->clock_offset_ns);
	return done_ns > 0 && done_ns <= clock_now_ns() ? done_ns : MARK_LOST;
}

static void
release(const struct mark *mark)
{
	const GLuint query = (GLuint)mark->handle;

	gl.DeleteQueriesEXT(1, &query);
}

const struct completion_method timer_query_method = {
	.is_offered = is_offered,
	.place = place,
	.read = read_mark,
	.release = release,
};
