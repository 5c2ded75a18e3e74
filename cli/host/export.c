/* SPDX-License-Identifier: MIT */
#include "report/host/export.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/command.h"
#include "report/host/destination.h"
#include "vpd/host/vendor-write.h"
#include "vpd/host/xml.h"

enum format {
	FORMAT_NONE,
	FORMAT_VPD,
	FORMAT_CSV,
	FORMAT_XML,
	FORMAT_PERFETTO
};

enum export_option {
	OPTION_FORMAT = 256,
	OPTION_GENERATION,
	OPTION_SURFACE,
	OPTION_SAMPLES,
	OPTION_TABLE,
};

struct options {
	struct input_options input;
	const char *input_path;
	const char *output_name;
	enum format format;
	enum vendor_generation generation;
	size_t surface; /* from 1; 0 if none was chosen */
	uint64_t tables;
	const char *vpd_option; /* the last one given that needs that format */
	const char *csv_option;
};

static int run(int argc, char **argv);

static const struct command command = {
	.name = "export",
	.order = 30,
	.summary = "write a recording as .vpd, CSV, XML or a Perfetto trace",
	.help = "Usage: vivscope export FILE --format vpd|csv|xml|perfetto -o OUT\n\n"
		"Converts a recording or a log. vpd is the vendor's layout, as far as it is\n"
		"public; csv has a row for each frame; xml holds the whole recording and\n"
		"reads back without loss; perfetto opens in the Perfetto trace viewer.\n"
		"OUT must be new or an earlier export in that format. It is replaced only\n"
		"once the export is whole, and is as private as FILE.\n\n"
		"Options:\n"
		"  --format NAME     vpd, csv, xml or perfetto\n"
		"  -o, --output OUT  the file to write, or - for standard output\n"
		"  --generation G    vpd: 4.6.6, 4.6.9, 5.0.11 (the default), 6.2 or 6.4\n"
		"  --surface N       vpd: the report's Nth surface, in place of the first\n"
		"  --samples         csv: a row for each sample of the counters over time\n"
		"  --table NAME      csv: the rows of one table, such as calls or gpu_jobs\n" SYSROOT_OPTION_HELP
			SHARE_OPTION_HELP INPUT_OPTIONS_HELP "\nExamples:\n"
		"  vivscope export run.vpdx --format csv -o frames.csv\n"
		"  vivscope export run.vpdx --format perfetto --from 10 --to 20 -o trace.json\n"
		"  vivscope export run.vpdx --format vpd --generation 6.2 -o run.vpd\n",
	.run = run,
};

static int
choose_format(struct options *options, const char *name)
{
	static const char *const names[] = { [FORMAT_VPD] = "vpd",
					     [FORMAT_CSV] = "csv",
					     [FORMAT_XML] = "xml",
					     [FORMAT_PERFETTO] = "perfetto" };

	for (enum format format = FORMAT_VPD; format < ARRAY_LENGTH(names);
	     format++) {
		if (strcasecmp(name, names[format]) == 0) {
			options->format = format;
			return EXIT_OK;
		}
	}
	return cli_error("--format takes vpd, csv, xml or perfetto, not '%s'",
			 name);
}

/* A full release such as 6.2.4.p1 names its generation too. */
static int
choose_generation(struct options *options, const char *release)
{
	static const enum vendor_generation generations[] = {
		VENDOR_4_6_6, VENDOR_4_6_9, VENDOR_5_0_11, VENDOR_6_2,
		VENDOR_6_4
	};

	for (size_t i = 0; i < ARRAY_LENGTH(generations); i++) {
		const char *name = vendor_generation_name(generations[i]);
		const size_t length = strlen(name);

		if (strncmp(release, name, length) == 0 &&
		    (release[length] == '\0' || release[length] == '.')) {
			options->generation = generations[i];
			return EXIT_OK;
		}
	}
	return cli_error(
		"--generation takes 4.6.6, 4.6.9, 5.0.11, 6.2 or 6.4, not '%s'",
		release);
}

static int
choose_table(struct options *options, const char *name)
{
	char names[512] = "";
	size_t size = 0;

	for (enum vpd_table_kind kind = VPD_TABLE_FRAMES;
	     vpd_table_name(kind) && size < sizeof(names); kind++) {
		if (strcasecmp(name, vpd_table_name(kind)) == 0) {
			options->tables |= EXPORT_TABLE(kind);
			return EXIT_OK;
		}
		size += (size_t)snprintf(names + size, sizeof(names) - size,
					 "%s, ", vpd_table_name(kind));
	}
	return cli_error("--table takes one of %snot '%s'", names, name);
}

static int
take_option(struct options *options, int option)
{
	switch (option) {
	case 'o':
		options->output_name = optarg;
		return EXIT_OK;
	case OPTION_FORMAT:
		return choose_format(options, optarg);
	case OPTION_GENERATION:
		options->vpd_option = "--generation";
		return choose_generation(options, optarg);
	case OPTION_SURFACE:
		options->vpd_option = "--surface";
		options->surface =
			(size_t)cli_number("--surface", 1, VPD_MAX_STREAMS);
		return EXIT_OK;
	case OPTION_SAMPLES:
		options->csv_option = "--samples";
		options->tables |= EXPORT_SAMPLE_TABLES;
		return EXIT_OK;
	case OPTION_TABLE:
		options->csv_option = "--table";
		return choose_table(options, optarg);
	default:
		cli_input_option(&options->input, option);
		return EXIT_OK;
	}
}

static int
parse(struct options *options, int argc, char **argv)
{
	static const struct option known[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "format", required_argument, NULL, OPTION_FORMAT },
		{ "generation", required_argument, NULL, OPTION_GENERATION },
		{ "surface", required_argument, NULL, OPTION_SURFACE },
		{ "samples", no_argument, NULL, OPTION_SAMPLES },
		{ "table", required_argument, NULL, OPTION_TABLE },
		SYSROOT_OPTION,
		SHARE_OPTION,
		INPUT_OPTIONS,
		{ 0 },
	};
	int option;

	while ((option = cli_next_option(&command, argc, argv, "o:", known)) !=
	       -1) {
		if (take_option(options, option) != EXIT_OK)
			return EXIT_ERROR;
	}
	if (argc - optind != 1 || !options->format || !options->output_name)
		exit(cli_error(
			"export takes one file, --format and -o; see 'vivscope export --help'"));
	if (options->vpd_option && options->format != FORMAT_VPD)
		return cli_error("%s needs --format vpd", options->vpd_option);
	if (options->csv_option && options->format != FORMAT_CSV)
		return cli_error("%s needs --format csv", options->csv_option);
	options->input_path = argv[optind];
	return EXIT_OK;
}

static bool
has_rows(const struct vpd_recording *recording, uint64_t tables)
{
	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		for (size_t t = 0; t < stream->table_count; t++) {
			if ((tables & EXPORT_TABLE(stream->tables[t]->kind)) &&
			    stream->tables[t]->row_count > 0)
				return true;
		}
	}
	return false;
}

static int
check_contents(struct options *options, const struct analysis *analysis)
{
	const char *path = options->input_path;
	const size_t count = analysis->surface_count;

	if (options->format == FORMAT_CSV && !options->tables && count == 0)
		options->tables = EXPORT_SAMPLE_TABLES;
	if (options->tables && !has_rows(analysis->recording, options->tables))
		return cli_error("%s: it has no %s to export", path,
				 options->csv_option ? "such rows"
						     : "frames or samples");
	if (options->format != FORMAT_VPD)
		return EXIT_OK;
	if (count == 0)
		return cli_error(
			"%s: it has no frames, and a .vpd file holds nothing else",
			path);
	if (options->surface > count)
		return cli_error("%s: --surface is %zu, and it has only %zu",
				 path, options->surface, count);
	if (vpd_stream_number(vpd_recording_system(analysis->recording),
			      VPD_KEY_SAMPLED, 0) > 0)
		return cli_error(
			"%s: it holds samples, which a .vpd file would pass off as frames",
			path);
	if (!options->surface && count > 1)
		fprintf(stderr,
			"vivscope: a .vpd file holds one surface; this is the first of %zu, and --surface picks another\n",
			count);
	return EXIT_OK;
}

static void
write_export(const struct options *options, const struct analysis *analysis,
	     FILE *file)
{
	if (options->format == FORMAT_VPD)
		vendor_write(
			analysis->recording,
			analysis->surfaces[MAX(options->surface, 1) - 1].stream,
			options->generation,
			!isnan(analysis->gpu.vendor_busy_percent), file);
	else if (options->format == FORMAT_XML)
		xml_write(analysis->recording, file);
	else if (options->format == FORMAT_PERFETTO)
		export_perfetto(analysis, file);
	else if (options->tables)
		export_tables_csv(analysis, options->tables, file);
	else
		export_frames_csv(analysis, file);
}

static bool
is_same_file(const char *path, const char *other_path)
{
	struct stat file, other;

	return stat(path, &file) == 0 && stat(other_path, &other) == 0 &&
	       file.st_dev == other.st_dev && file.st_ino == other.st_ino;
}

static int
export_input(struct options *options, const struct input *input)
{
	static const enum destination_kind kinds[] = {
		[FORMAT_VPD] = DESTINATION_VPD,
		[FORMAT_CSV] = DESTINATION_CSV,
		[FORMAT_XML] = DESTINATION_XML,
		[FORMAT_PERFETTO] = DESTINATION_PERFETTO,
	};
	struct destination output;
	struct vpd_error error;
	bool written;

	if (check_contents(options, input->analysis) != EXIT_OK)
		return EXIT_ERROR;
	if (is_same_file(options->output_name, options->input_path))
		return cli_error("%s: that is the input; choose another name",
				 options->output_name);
	written = destination_open(&output, options->output_name,
				   kinds[options->format], &error);
	if (written) {
		if (!input->recording->complete &&
		    options->format != FORMAT_XML)
			fputs("vivscope: the input is cut or damaged; this exports what is left\n",
			      stderr);
		write_export(options, input->analysis, output.file);
		written = destination_close(&output, &error) &&
			  destination_commit(&output, &error);
	}
	destination_finish(&output);
	return written ? EXIT_OK : cli_error("%s", error.message);
}

static int
run(int argc, char **argv)
{
	struct options options = { .generation = VENDOR_5_0_11 };
	struct input input;
	int status;

	if (parse(&options, argc, argv) != EXIT_OK)
		return EXIT_ERROR;
	options.input.wants_code = options.format == FORMAT_PERFETTO;
	if (!cli_input_init(&input, options.input_path, &options.input))
		return EXIT_ERROR;
	status = export_input(&options, &input);
	cli_input_finish(&input);
	return status;
}

CLI_COMMAND(command);
