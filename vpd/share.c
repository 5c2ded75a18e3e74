/* SPDX-License-Identifier: MIT */
#include "vpd/share.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"
#include "vpd/path.h"

/* The kernel keeps this much of a process's name. */
#define COMM_LENGTH 15
#define LEFT_OUT "left out of this shared copy"

/* These describe the chip, the drivers and how the recording was made. */
static const char *const public_keys[] = {
	VPD_KEY_SOURCE_FORMAT,
	VPD_KEY_WRITER,
	VPD_KEY_SOC,
	"soc.revision",
	VPD_KEY_KERNEL,
	"architecture",
	"started",
	"vivscope",
	"mode.*",
	"cpu.*",
	"ddr.*",
	"vpd.[a-z]*",
	VPD_KEY_SURFACE,
	VPD_KEY_SURFACE_TYPE,
	VPD_KEY_PLATFORM,
	VPD_KEY_RENDERER,
	"gl_version",
	VPD_KEY_TOOLKIT,
	"env.QSG_RENDER_LOOP",
	VPD_KEY_DRIVER,
	VPD_KEY_DRIVER_VERSION,
	VPD_KEY_MODEL,
	"revision",
	VPD_KEY_CORE,
	VPD_KEY_METHOD,
	NULL,
};

/* Notes into which no file's or program's name is ever put. */
static const char *const public_notes[] = {
	"The file is *",
	"The file has no end record*",
	"Blocks are missing *",
	"The recording ended at its limit *",
	"The limit of *",
	"The flight recorder saved this *",
	"The GPU's cycle counts *",
	"Only the first of the *",
	"A GPU, display or sensor driver *",
	"The .vpd grammar *",
	"The vendor's profiler *",
	"Total and idle cycles *",
	"Counters with no known name *",
	NULL,
};

/* Calls on no file, and names that the analysis knows and no user chose. */
static const char *const public_calls[] = { "* pipe:\\[*]", "* socket:\\[*]",
					    NULL };
static const char *const public_names[] = { "vivscope", "llvmpipe-[0-9]*",
					    NULL };

enum text_rule {
	TEXT_GOES,
	TEXT_STAYS,
	TEXT_CALL,    /* a system call, without its file */
	TEXT_PROGRAM, /* the name of the row's PID */
	TEXT_THREAD,  /* the name of a thread in it */
	TEXT_EVENT,
	TEXT_REPLACED,
};

static const struct {
	enum vpd_table_kind table;
	uint32_t column;
	enum text_rule rule;
} text_rules[] = {
	{ VPD_TABLE_FRAMES, VPD_SLOWEST_CALL, TEXT_STAYS },
	{ VPD_TABLE_CALLS, VPD_NAME, TEXT_STAYS },
	{ VPD_TABLE_GPU_JOBS, VPD_NAME, TEXT_PROGRAM },
	{ VPD_TABLE_THREADS, VPD_NAME, TEXT_THREAD },
	{ VPD_TABLE_THREADS, VPD_DETAIL, TEXT_CALL },
	{ VPD_TABLE_THREAD_ROLES, VPD_NAME, TEXT_THREAD },
	{ VPD_TABLE_THREAD_ROLES, VPD_DETAIL, TEXT_PROGRAM },
	{ VPD_TABLE_PROCESSES, VPD_NAME, TEXT_PROGRAM },
	{ VPD_TABLE_EVENTS, VPD_NAME, TEXT_PROGRAM },
	{ VPD_TABLE_EVENTS, VPD_DETAIL, TEXT_EVENT },
	{ VPD_TABLE_NOT_MEASURED, VPD_NAME, TEXT_STAYS },
	{ VPD_TABLE_NOT_MEASURED, VPD_DETAIL, TEXT_REPLACED },
};

struct share {
	struct vpd_recording *recording;
	struct vpd_recording *aliases;
	struct vpd_recording *kept; /* for its texts alone */
	int64_t *own_pids;          /* sorted */
	size_t own_count;
};

static bool
is_listed(const char *const *patterns, const char *text)
{
	while (*patterns && fnmatch(*patterns, text, 0) != 0)
		patterns++;
	return *patterns != NULL;
}

static int
compare_pids(const void *left, const void *right)
{
	const int64_t a = *(const int64_t *)left;
	const int64_t b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

static int64_t
pid_of(const struct vpd_stream *stream, const char *key)
{
	return strtoll(vpd_stream_get(stream, key, "0"), NULL, 10);
}

/*
 * The only program that draws, or else the command. Another tool's log may
 * call a program by its window's title, so there none is the user's own.
 */
static const char *
own_program(const struct vpd_recording *recording)
{
	const struct vpd_stream *system = vpd_recording_system(recording);
	const char *only = NULL;

	if (vpd_stream_get(system, VPD_KEY_SOURCE_FORMAT, NULL))
		return NULL;
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];
		const char *name = vpd_stream_get(stream, VPD_KEY_PROCESS, "");

		if (stream->kind != VPD_STREAM_SURFACE)
			continue;
		if (only && strcmp(only, name) != 0)
			return path_file_name(
				vpd_stream_get(system, VPD_KEY_COMMAND, ""));
		only = name;
	}
	return only;
}

static void
find_own_pids(struct share *share)
{
	const struct vpd_recording *recording = share->recording;
	const char *own = own_program(recording);

	for (size_t i = 0; own && i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];
		const int64_t pid = pid_of(stream, VPD_KEY_PID);

		if (stream->kind == VPD_STREAM_SURFACE && pid > 0 &&
		    strcmp(vpd_stream_get(stream, VPD_KEY_PROCESS, ""), own) ==
			    0)
			ARRAY_APPEND(share->own_pids, share->own_count) = pid;
	}
	if (share->own_count > 0)
		qsort(share->own_pids, share->own_count, sizeof(int64_t),
		      compare_pids);
}

static char *
name_or_alias(const struct share *share, const char *noun, int64_t pid,
	      const char *name)
{
	char comm[COMM_LENGTH + 1];

	if (is_listed(public_names, name) ||
	    (share->own_count > 0 && !strchr(name, '/') &&
	     bsearch(&pid, share->own_pids, share->own_count, sizeof(pid),
		     compare_pids)))
		return xstrdup(name);
	snprintf(comm, sizeof(comm), "%s", name);
	return xasprintf("%s %lld", noun,
			 (long long)vpd_recording_intern(share->aliases, comm) +
				 1);
}

/* NULL if the property goes. */
static char *
shared_value(const struct share *share, const struct vpd_stream *stream,
	     const struct vpd_property *property)
{
	const char *key = property->key;
	const char *value = property->value;
	const bool is_device = stream->kind == VPD_STREAM_DISPLAY ||
			       stream->kind == VPD_STREAM_GPU;

	if (strcmp(key, VPD_KEY_COMMAND) == 0)
		return xstrdup(path_file_name(value));
	if (strcmp(key, VPD_KEY_PROCESS) == 0)
		return name_or_alias(share, "program",
				     pid_of(stream, VPD_KEY_PID), value);
	if (strcmp(key, VPD_KEY_COMPOSITOR) == 0)
		return name_or_alias(share, "program",
				     pid_of(stream, VPD_KEY_COMPOSITOR_PID),
				     value);
	/* The keys of a log's facts are the user's text too. */
	if (!isnan(vpd_stream_number(stream, key, NAN)) &&
	    fnmatch("log.*", key, 0) != 0)
		return xstrdup(value);
	if (is_listed(public_keys, key) ||
	    (is_device && strcmp(key, VPD_KEY_NAME) == 0))
		return value[0] == '/' ? NULL : xstrdup(value);
	return NULL;
}

static void
share_properties(const struct share *share, struct vpd_stream *stream)
{
	struct vpd_stream *before = xcalloc(1, sizeof(*before));

	before->kind = stream->kind;
	before->properties = stream->properties;
	before->property_count = stream->property_count;
	stream->properties = NULL;
	stream->property_count = 0;
	for (size_t i = 0; i < before->property_count; i++) {
		const struct vpd_property *property = &before->properties[i];
		char *value = shared_value(share, before, property);

		if (value)
			vpd_stream_set(stream, property->key, "%s", value);
		free(value);
	}
	vpd_stream_destroy(before);
}

static char *
event_text(int64_t kind, const char *text)
{
	if (kind == VPD_EVENT_NOTE)
		return xstrdup(is_listed(public_notes, text)
				       ? text
				       : "A note is " LEFT_OUT ".");
	return kind == VPD_EVENT_EXIT || kind == VPD_EVENT_GAP ? xstrdup(text)
							       : NULL;
}

/* NULL if the text goes. */
static char *
shared_text(const struct share *share, const struct vpd_table *table,
	    size_t row, enum text_rule rule, const char *text)
{
	switch (rule) {
	case TEXT_STAYS:
		return xstrdup(text);
	case TEXT_CALL:
		if (is_listed(public_calls, text))
			return xstrdup(text);
		return xasprintf("%.*s", (int)strcspn(text, " "), text);
	case TEXT_PROGRAM:
		return name_or_alias(share, "program",
				     vpd_table_get(table, VPD_PID, row), text);
	case TEXT_THREAD:
		return name_or_alias(share, "thread",
				     vpd_table_get(table, VPD_PID, row), text);
	case TEXT_EVENT:
		return event_text(vpd_table_get(table, VPD_KIND, row), text);
	case TEXT_REPLACED:
		return xstrdup("the reason is " LEFT_OUT);
	default:
		return NULL;
	}
}

static void
share_column(const struct share *share, const struct vpd_table *table,
	     struct vpd_column *column)
{
	struct vpd_column copy = { .id = column->id };
	enum text_rule rule = TEXT_GOES;

	for (size_t i = 0; i < ARRAY_LENGTH(text_rules); i++) {
		if (text_rules[i].table == table->kind &&
		    text_rules[i].column == column->id)
			rule = text_rules[i].rule;
	}
	for (size_t row = 0; row < column->count; row++) {
		const char *text = vpd_recording_text(
			share->recording, vpd_column_get(column, row));
		char *shared = text ? shared_text(share, table, row, rule, text)
				    : NULL;

		/* Whatever the rule, no path gets through. */
		vpd_column_set(
			&copy, row,
			shared && !strchr(shared, '/')
				? vpd_recording_intern(share->kept, shared)
				: VPD_NONE);
		free(shared);
	}
	vpd_column_finish(column);
	*column = copy;
}

static void
share_table(const struct share *share, const struct vpd_table *table)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct vpd_counter *counter =
			vpd_counter_by_id(table->columns[i]->id);

		if (counter && counter->unit == VPD_UNIT_TEXT)
			share_column(share, table, table->columns[i]);
	}
}

void
vpd_share(struct vpd_recording *recording, struct vpd_recording *aliases)
{
	struct share share = { .recording = recording,
			       .aliases = aliases,
			       .kept = vpd_recording_create() };

	find_own_pids(&share);
	for (size_t i = 0; i < recording->stream_count; i++) {
		struct vpd_stream *stream = recording->streams[i];

		share_properties(&share, stream);
		for (size_t t = 0; t < stream->table_count; t++)
			share_table(&share, stream->tables[t]);
	}
	vpd_stream_set(vpd_recording_system(recording), "shared", "1");
	vpd_recording_take_texts(recording, share.kept);
	vpd_recording_destroy(share.kept);
	free(share.own_pids);
}
