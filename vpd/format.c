/* SPDX-License-Identifier: MIT */
#include "vpd/format.h"

#include <errno.h>
#include <string.h>

static const struct vpd_format *
recognise(const uint8_t *head, size_t size)
{
	const struct vpd_format *best = NULL;

	registry_for_each(format, vpd_formats) {
		if ((!best || (*format)->order < best->order) &&
		    (*format)->recognise(head, size))
			best = *format;
	}
	return best;
}

static const char *
sniff(gzFile file, const struct vpd_format **format)
{
	uint8_t head[VPD_SNIFF_BYTES];
	const int size = gzread(file, head, sizeof(head));
	int code;

	if (size < 0) {
		gzerror(file, &code);
		return code == Z_ERRNO ? strerror(errno)
				       : "its gzip data is damaged";
	}
	if (size == 0)
		return "the file is empty";
	*format = recognise(head, (size_t)size);
	if (!*format)
		return "not a recording or a frame log that this build of vivscope can read";
	if (gzrewind(file) != 0)
		return "it is a pipe; save it to a file first";
	return NULL;
}

gzFile
vpd_open(const char *path, const struct vpd_format **format,
	 struct vpd_error *error)
{
	gzFile file = gzopen(path, "rb");
	const char *problem = file ? NULL : strerror(errno);

	if (file) {
		gzbuffer(file, 128 * 1024);
		problem = sniff(file, format);
	}
	if (!problem)
		return file;
	vpd_fail(error, "%s: %s", path, problem);
	gzclose(file);
	return NULL;
}

static bool
check_times(const struct vpd_table *table, struct vpd_error *error)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct vpd_column *column = table->columns[i];
		const struct vpd_counter *counter =
			vpd_counter_by_id(column->id);

		if (counter && counter->unit == VPD_UNIT_NS &&
		    !vpd_column_within(column, VPD_MAX_TIME_NS))
			return vpd_fail(
				error,
				"a value of \"%s\" is past the limit of 73 years",
				counter->name);
	}
	return true;
}

static bool
check_recording(const struct vpd_recording *recording, struct vpd_error *error)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		for (size_t t = 0; t < stream->table_count; t++) {
			if (!check_times(stream->tables[t], error))
				return false;
		}
	}
	return true;
}

struct vpd_recording *
vpd_load(const char *path, struct vpd_error *error)
{
	const struct vpd_format *format = NULL;
	gzFile file = vpd_open(path, &format, error);
	struct vpd_recording *recording;
	struct vpd_error cause;

	if (!file || !format)
		return NULL;
	recording = vpd_recording_create();
	if (format->read(file, recording, &cause) &&
	    check_recording(recording, &cause)) {
		vpd_recording_sort(recording);
	} else {
		vpd_fail(error, "%s: %s", path, cause.message);
		vpd_recording_destroy(recording);
		recording = NULL;
	}
	gzclose(file);
	return recording;
}
