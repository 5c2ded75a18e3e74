/* SPDX-License-Identifier: MIT */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "vpd/alloc.h"
#include "vpd/host/vendor/survey.h"
#include "vpd/host/xml.h"
#include "vpd/printable.h"
#include "vpd/vpdx.h"

#define OFFSET "%10" PRIu64 "  "
#define INDENT "            "
#define MAX_INDENT 6
#define MISFIT_BYTES 256U
#define BYTES_PER_LINE 16U
#define MAX_LINE_BYTES 1000U

static void
print_text(const char *text)
{
	char *plain = vpd_printable(xstrdup(text), true);

	putchar('"');
	for (const char *at = plain; *at; at++) {
		if (*at == '\n')
			fputs("\\n", stdout);
		else
			putchar(*at);
	}
	putchar('"');
	free(plain);
}

static void
print_row(const struct vpd_recording *recording, const struct vpd_table *table,
	  size_t row)
{
	printf(INDENT "  %s", vpd_table_name(table->kind));
	for (size_t i = 0; i < table->column_count; i++) {
		const struct vpd_column *column = table->columns[i];
		const struct vpd_counter *counter =
			vpd_counter_by_id(column->id);
		const int64_t value = vpd_column_get(column, row);

		if (value == VPD_NONE)
			continue;
		if (counter)
			printf(" %s=", counter->name);
		else
			printf(" 0x%06x=", column->id);
		if (counter && counter->unit == VPD_UNIT_TEXT &&
		    vpd_recording_text(recording, value))
			print_text(vpd_recording_text(recording, value));
		else
			printf("%" PRId64, value);
	}
	putchar('\n');
}

/* Prints the properties that are new, and every row. */
static void
print_stream(const struct vpd_recording *recording, struct vpd_stream *stream)
{
	const char *kind = xml_stream_kind_name(stream->kind);
	size_t row_count = 0;

	for (size_t t = 0; t < stream->table_count; t++)
		row_count += stream->tables[t]->row_count;
	if (row_count == 0 && !stream->properties_changed)
		return;

	printf(INDENT "stream %u, %s\n", stream->id,
	       kind ? kind : "of a new kind");
	for (size_t i = 0;
	     stream->properties_changed && i < stream->property_count; i++) {
		fputs(INDENT "  property ", stdout);
		print_text(stream->properties[i].key);
		putchar('=');
		print_text(stream->properties[i].value);
		putchar('\n');
	}
	stream->properties_changed = false;
	for (size_t t = 0; t < stream->table_count; t++) {
		for (size_t row = 0; row < stream->tables[t]->row_count; row++)
			print_row(recording, stream->tables[t], row);
	}
}

static void
print_and_clear(struct vpd_recording *recording)
{
	for (size_t i = 0; i < recording->stream_count; i++)
		print_stream(recording, recording->streams[i]);
	vpd_recording_clear_rows(recording);
}

static void
print_block(const struct vpdx_block_info *block,
	    struct vpd_recording *recording, void *data)
{
	(void)data;
	if (block->damaged)
		printf(OFFSET "%" PRIu64 " damaged bytes\n", block->offset,
		       block->size);
	else
		printf(OFFSET "block %u, %" PRIu64 " bytes%s%s\n",
		       block->offset, block->sequence, block->size,
		       block->flags & VPDX_BLOCK_FIRST ? ", first" : "",
		       block->flags & VPDX_BLOCK_LAST ? ", last" : "");
	print_and_clear(recording);
}

static const char *
tag_name(const struct vendor_record *record, enum vendor_generation generation)
{
	const uint32_t alias = vendor_alias_of(record->tag);
	const struct vpd_counter *counter = vpd_counter_by_id(record->tag);
	const uint32_t total =
		record->tag - vendor_first_total(generation, VENDOR_API_ES20);

	if (record->kind == RECORD_HEADER)
		return "header";
	if (record->kind == RECORD_FRAME)
		return "frame";
	if (VENDOR_GROUP(record->tag) == GROUP_ES20 &&
	    record->kind == RECORD_COUNTER)
		counter = total < VENDOR_GL_TOTALS
				  ? vpd_counter_by_id(VPD_GL_CALLS + total)
				  : NULL;
	else if (!counter && alias)
		counter = vpd_counter_by_id(alias);
	if (counter)
		return counter->name;
	if (record->kind == RECORD_END)
		return "end";
	return record->kind == RECORD_GROUP ? "group" : "field";
}

struct vendor_dump {
	enum vendor_generation generation;
	int depth;
};

static bool
print_record(const struct vendor_record *record, void *data)
{
	struct vendor_dump *dump = data;

	if (record->kind == RECORD_FRAME)
		dump->depth = 0;
	else if (record->kind == RECORD_END && dump->depth > 0)
		dump->depth--;
	printf(OFFSET "%*s0x%06x %s", record->offset, 2 * dump->depth, "",
	       record->tag, tag_name(record, dump->generation));
	if (record->text) {
		putchar(' ');
		print_text(record->text);
	} else if (record->value == VENDOR_UNAVAILABLE) {
		fputs(" unavailable", stdout);
	} else if (record->value != VPD_NONE) {
		printf(" %" PRId64, record->value);
	}
	putchar('\n');
	if (record->kind == RECORD_FRAME || record->kind == RECORD_GROUP)
		dump->depth = MIN(dump->depth + 1, MAX_INDENT);
	return true;
}

static void
print_bytes(gzFile file, uint64_t offset)
{
	uint8_t bytes[MISFIT_BYTES];
	int count = 0;

	gzclearerr(file);
	if (gzseek(file, (z_off_t)offset, SEEK_SET) >= 0)
		count = gzread(file, bytes, sizeof(bytes));
	for (size_t i = 0; (int)i < count; i++) {
		if (i % BYTES_PER_LINE == 0)
			printf(OFFSET "bytes", offset + i);
		printf(" %02x", bytes[i]);
		if ((i + 1) % BYTES_PER_LINE == 0 || (int)i + 1 == count)
			putchar('\n');
	}
}

static bool
dump_vendor(gzFile file, struct vpd_error *error)
{
	struct vendor_survey survey;
	const bool fits = vendor_survey(file, &survey, error);
	struct vendor_dump dump = { .generation = survey.generation };
	char *reading = vendor_describe_reading(&survey);
	struct vendor_scan scan;

	printf("reading: %s\n", reading);
	free(reading);
	vendor_scan(file, survey.reading, print_record, &dump, &scan);
	if (scan.outcome != SCAN_WHOLE) {
		printf(OFFSET "%s\n", scan.offset,
		       scan.outcome == SCAN_CUT ? "the file is cut short"
						: scan.error.message);
		print_bytes(file, scan.offset);
	}
	return fits;
}

/* Any part of a property in XML may hold a command's arguments. */
static void
print_line(uint64_t offset, char *line, bool is_xml)
{
	const bool is_hidden = is_xml && (line[strspn(line, " \t")] != '<' ||
					  strstr(line, "property"));

	printf(OFFSET "%s\n", offset,
	       is_hidden ? "(see below)" : vpd_printable(line, true));
}

static void
print_lines(gzFile file, bool is_xml)
{
	struct vpd_input *input = vpd_input_create(file);
	char line[MAX_LINE_BYTES + 1] = "";
	uint64_t start = 0;
	size_t size = 0;

	while (vpd_input_next(input)) {
		for (size_t i = 0; i < input->size; i++) {
			const char byte = (char)input->bytes[i];

			if (byte != '\n' && byte != '\r')
				line[size++] = byte ? byte : '?';
			if (byte != '\n' && byte != '\r' &&
			    size < MAX_LINE_BYTES)
				continue;
			line[size] = '\0';
			if (size > 0)
				print_line(start, line, is_xml);
			start = input->offset + i + 1;
			size = 0;
		}
	}
	line[size] = '\0';
	if (size > 0)
		print_line(start, line, is_xml);
	free(input);
}

static bool
dump_text(gzFile file, const struct vpd_format *format,
	  struct vpd_recording *recording, struct vpd_error *error)
{
	const bool read = format->read(file, recording, error);

	print_lines(file, strcmp(format->name, "xml") == 0);
	puts("read as:");
	return read;
}

static int
dump(const char *path)
{
	const struct vpd_format *format;
	struct vpd_recording *recording;
	struct vpd_error error;
	gzFile file = vpd_open(path, &format, &error);
	bool read;

	if (!file) {
		file = gzopen(path, "rb");
		if (file)
			print_bytes(file, 0);
		gzclose(file);
		return cli_error("%s", error.message);
	}
	printf("format: %s\n", format->name);
	recording = vpd_recording_create();
	if (strcmp(format->name, "vpd") == 0)
		read = dump_vendor(file, &error);
	else if (strcmp(format->name, "vpdx") == 0)
		read = vpdx_read_blocks(file, recording, print_block, NULL,
					&error);
	else
		read = dump_text(file, format, recording, &error);
	print_and_clear(recording);
	vpd_recording_destroy(recording);
	gzclose(file);
	fflush(stdout);
	return read ? EXIT_OK : cli_error("%s: %s", path, error.message);
}

static int run(int argc, char **argv);

static const struct command command = {
	.name = "dump",
	.order = 90,
	.summary = "print a file's records with their offsets",
	.help = "Usage: vivscope dump FILE\n\n"
		"Prints every record of a recording or a log after its byte offset, for a\n"
		"bug report. Offsets in a gzipped file are those after inflating. Where a\n"
		"vendor's .vpd file stops making sense, the bytes there follow.\n\n"
		"Examples:\n"
		"  vivscope dump vprofiler.vpd | head -100\n"
		"  vivscope dump run.vpdx | grep block\n",
	.run = run,
};

static int
run(int argc, char **argv)
{
	static const struct option no_options[] = { { 0 } };

	cli_next_option(&command, argc, argv, "", no_options);
	if (argc - optind != 1)
		return cli_error(
			"dump takes one file; see 'vivscope dump --help'");
	return dump(argv[optind]);
}

CLI_COMMAND(command);
