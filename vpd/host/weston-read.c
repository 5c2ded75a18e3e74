/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/format.h"
#include "vpd/host/weston.h"
#include "vpd/input.h"

#define WESTON_ORDER 20
#define MAX_OBJECT_BYTES 65536U
#define MAX_NESTING 16U
#define MAX_SECONDS (VPD_MAX_TIME_NS / NS_PER_S - 1)

/* The log is JSON objects back to back, so this finds where each one ends. */
struct reader {
	struct weston_timeline *timeline;
	struct vpd_error *error;
	uint64_t line;
	uint64_t object_line;
	uint64_t object_count;
	unsigned int depth;
	bool in_string;
	bool escaped;
	char text[MAX_OBJECT_BYTES + 1];
	size_t size;
};

static bool
fail(const struct reader *reader, const char *why)
{
	return vpd_fail(reader->error, "line %" PRIu64 ": %s",
			reader->object_line, why);
}

static bool
within_limit(const struct reader *reader, bool within)
{
	return within || fail(reader, "more surfaces than the limit of 65536");
}

static int64_t
time_of(const json_t *pair)
{
	const json_t *seconds = json_array_get(pair, 0);
	const json_t *rest = json_array_get(pair, 1);

	if (!json_is_integer(seconds) || !json_is_integer(rest) ||
	    (uint64_t)json_integer_value(seconds) > MAX_SECONDS ||
	    (uint64_t)json_integer_value(rest) >= NS_PER_S)
		return VPD_NONE;
	return json_integer_value(seconds) * NS_PER_S +
	       json_integer_value(rest);
}

static uint32_t
id_of(const json_t *object, const char *key)
{
	return (uint32_t)json_integer_value(json_object_get(object, key));
}

static const char *
text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static bool
take_json(struct reader *reader, const json_t *object)
{
	const json_t *vblank = json_object_get(object, "vblank_monotonic");
	const struct weston_event event = {
		.name = text_of(object, "N"),
		.time_ns = time_of(json_object_get(object, "T")),
		.vblank_ns = time_of(
			vblank ? vblank : json_object_get(object, "vblank")),
		.surface = id_of(object, "ws"),
		.output = id_of(object, "wo"),
	};
	const char *description = text_of(object, "desc");

	if (id_of(object, "id"))
		return within_limit(
			reader, weston_timeline_define(
					reader->timeline, id_of(object, "id"),
					description ? description
						    : text_of(object, "name")));
	if (!event.name || event.time_ns == VPD_NONE)
		return fail(
			reader,
			"an event of Weston's timeline needs a name N and a time T of [seconds, nanoseconds]");
	return within_limit(reader,
			    weston_timeline_add(reader->timeline, &event));
}

/* Weston prints a window's title as it is, quotes and backslashes too. */
static bool
take_unescaped_title(struct reader *reader, const char *fault)
{
	static const char id_key[] = "{ \"id\":";
	static const char title_key[] = "\"desc\":\"";
	char *title = strstr(reader->text, title_key);
	char *end = strrchr(reader->text, '"');

	if (strncmp(reader->text, id_key, strlen(id_key)) != 0 || !title)
		return fail(reader, fault);
	title += strlen(title_key);
	if (end >= title)
		*end = '\0';
	return within_limit(
		reader, weston_timeline_define(
				reader->timeline,
				(uint32_t)strtoul(reader->text + strlen(id_key),
						  NULL, 10),
				title));
}

static bool
take_object(struct reader *reader)
{
	json_error_t fault;
	json_t *object = json_loadb(reader->text, reader->size, 0, &fault);
	bool taken;

	reader->text[reader->size] = '\0';
	taken = object ? take_json(reader, object)
		       : take_unescaped_title(reader, fault.text);
	json_decref(object);
	reader->size = 0;
	reader->depth = 0;
	reader->in_string = false;
	reader->escaped = false;
	if (taken && ++reader->object_count > VPD_MAX_ROWS)
		return fail(reader,
			    "more events than the limit of 400 million");
	return taken;
}

static bool
take_byte(struct reader *reader, char byte)
{
	reader->line += byte == '\n';
	if (reader->size == 0 && byte != '{')
		return true;
	if (reader->size == 0)
		reader->object_line = reader->line;
	if (reader->size == MAX_OBJECT_BYTES)
		return fail(reader, "an object is past the limit of 64 KiB");
	reader->text[reader->size++] = byte;

	if (reader->in_string) {
		reader->in_string = byte != '"' || reader->escaped;
		reader->escaped = byte == '\\' && !reader->escaped;
		return byte != '\n' || take_object(reader);
	}
	if (byte == '"')
		reader->in_string = true;
	else if ((byte == '{' || byte == '[') && ++reader->depth > MAX_NESTING)
		return fail(reader,
			    "the nesting is past the limit of 16 levels");
	else if ((byte == '}' || byte == ']') && --reader->depth == 0)
		return take_object(reader);
	return true;
}

static bool
read_objects(struct reader *reader, struct vpd_input *input)
{
	while (vpd_input_next(input)) {
		for (size_t i = 0; i < input->size; i++) {
			if (!take_byte(reader, (char)input->bytes[i]))
				return false;
		}
	}
	return !input->failed ||
	       vpd_fail(reader->error, "%s", input->error.message);
}

static bool
read_timeline(gzFile file, struct vpd_recording *recording,
	      struct vpd_error *error)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));
	struct vpd_input *input = vpd_input_create(file);
	bool read;

	reader->timeline = weston_timeline_create(recording);
	reader->error = error;
	reader->line = 1;
	read = read_objects(reader, input);

	vpd_stream_set(vpd_recording_system(recording), VPD_KEY_SOURCE_FORMAT,
		       "weston");
	if (reader->size > 0 || input->cut)
		vpd_note_cut(recording, reader->line);
	weston_timeline_destroy(reader->timeline);
	free(input);
	free(reader);
	return read;
}

static bool
recognise(const uint8_t *head, size_t size)
{
	return memchr(head, '{', size) && vpd_head_first(head, size) != '<' &&
	       (vpd_head_has(head, size, "\"weston_output\"") ||
		vpd_head_has(head, size, "\"weston_surface\"") ||
		vpd_head_has(head, size, "\"core_repaint_") ||
		vpd_head_has(head, size, "\"core_commit_damage\""));
}

static const struct vpd_format weston = {
	.name = "weston",
	.order = WESTON_ORDER,
	.recognise = recognise,
	.read = read_timeline,
};

VPD_FORMAT(weston);
