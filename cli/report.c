/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdio.h>

#include "cli/command.h"
#include "report/json.h"
#include "report/page.h"
#include "report/text.h"

#define HIGHEST_FRAME 1e15

enum {
	OPTION_JSON = 256,
	OPTION_WHERE,
	OPTION_EXPLAIN,
};

struct request {
	const char *path;
	const char *directory;
	bool json;
	bool verbose;
	double explained_frame; /* or NAN */
	const struct where *where;
};

static int run(int argc, char **argv);

static const struct command report_command = {
	.name = "report",
	.order = 20,
	.summary = "say which frames missed the display, and why",
	.help = "Usage: vivscope report FILE [-o DIR] [--json] [OPTION]...\n"
		"\n"
		"Prints the verdict and a summary of FILE: a .vpdx recording, a vendor .vpd\n"
		"file, a Weston timeline, or a MangoHud, PresentMon or vivscope CSV log.\n"
		"\n"
		"Options:\n"
		"  -o, --output DIR  also write DIR/index.html and the charts as PNG files\n"
		"  -v, --verbose     also each phase and stall, and what was not measured\n"
		"  --json            print JSON in place of the summary\n"
		"  --explain FRAME   print that frame's path, its deadline and the deciding rule\n"
		"  --where TEST      list the frames that meet these conditions\n" SYSROOT_OPTION_HELP
			SHARE_OPTION_HELP INPUT_OPTIONS_HELP "\n"
		"Examples:\n"
		"  vivscope report run.vpdx -o out\n"
		"  vivscope report run.vpdx --from 5 --json\n"
		"  vivscope report run.vpdx --where 'frame_ms > 20 and upload_bytes > 1MB'\n",
	.run = run,
};
CLI_COMMAND(report_command);

static int
present(const struct request *request, const struct input *input)
{
	const struct analysis *analysis = input->analysis;
	struct vpd_error error;
	bool written = true;

	if (request->where && !where_check(request->where, analysis, &error))
		return cli_error("--where: %s", error.message);
	if (request->directory) {
		cli_progress(input, "Drawing the charts...");
		written = report_write_page(analysis, input->name,
					    request->directory, request->where,
					    &error);
		cli_progress(input, NULL);
	}

	if (request->json) {
		written &= report_print_json(stdout, analysis, request->where,
					     &error);
	} else {
		report_print_summary(stdout, analysis, request->verbose);
		if (request->where)
			report_print_matches(stdout, analysis, request->where);
		if (request->directory && written)
			printf("\nThe report is in %s/index.html\n",
			       request->directory);
	}
	fflush(stdout);
	return written ? EXIT_OK : cli_error("%s", error.message);
}

static int
explain(const struct request *request, const struct input *input)
{
	const double frame = request->explained_frame;

	if (frame != floor(frame) ||
	    !report_print_explanation(stdout, input->analysis, (int64_t)frame))
		return cli_error("%s: no surface has a frame %.15g",
				 request->path, frame);
	return EXIT_OK;
}

static int
run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "explain", required_argument, NULL, OPTION_EXPLAIN },
		{ "where", required_argument, NULL, OPTION_WHERE },
		SYSROOT_OPTION,
		SHARE_OPTION,
		INPUT_OPTIONS,
		{ 0 },
	};
	struct input_options input_options = { .wants_code = true };
	struct request request = { .explained_frame = NAN };
	const char *conditions = NULL;
	struct where *where = NULL;
	struct vpd_error error;
	struct input input;
	int status = EXIT_ERROR;

	for (int option; (option = cli_next_option(&report_command, argc, argv,
						   "o:v", options)) != -1;) {
		if (option == 'o')
			request.directory = optarg;
		else if (option == 'v')
			request.verbose = true;
		else if (option == OPTION_JSON)
			request.json = true;
		else if (option == OPTION_EXPLAIN)
			request.explained_frame =
				cli_number("--explain", 0, HIGHEST_FRAME);
		else if (option == OPTION_WHERE)
			conditions = optarg;
		else
			cli_input_option(&input_options, option);
	}
	if (argc - optind != 1)
		return cli_error(
			"report takes one file; see 'vivscope report --help'");
	if (!isnan(request.explained_frame) &&
	    (request.json || request.directory || conditions))
		return cli_error(
			"--explain prints one frame, so it does not go with -o, --json or --where");
	if (conditions) {
		where = where_parse(conditions, &error);
		if (!where)
			return cli_error("--where: %s", error.message);
	}

	request.path = argv[optind];
	request.where = where;
	if (cli_input_init(&input, request.path, &input_options)) {
		status = isnan(request.explained_frame)
				 ? present(&request, &input)
				 : explain(&request, &input);
		cli_input_finish(&input);
	}
	where_destroy(where);
	return status;
}
