/* SPDX-License-Identifier: MIT */
#include "report/host/compare/compare.h"

#include "cli/command.h"

enum {
	OPTION_FILE = 1, /* as getopt gives an argument that is no option */
	OPTION_JSON = 256,
	OPTION_VS,
};

struct request {
	const char *paths[SIDE_COUNT * COMPARE_MAX_RUNS + 1];
	size_t path_count;
	size_t before_count;
	struct input_options input;
	const char *directory;
	bool json;
};

static const struct command compare_command;

static int
compare(const struct request *request, const struct input *inputs)
{
	const char *directory = request->directory;
	struct runs runs[SIDE_COUNT] = { 0 };
	struct comparison comparison;
	struct vpd_error error;
	bool written = true;

	for (size_t i = 0; i < request->path_count; i++) {
		const bool is_after = i >= request->before_count;
		const char *alias = is_after ? "after" : "before";

		runs[is_after].items[runs[is_after].count++] = (struct run){
			.name = request->input.share ? alias
						     : request->paths[i],
			.analysis = inputs[i].analysis,
		};
	}
	comparison_init(&comparison, runs);
	if (directory) {
		cli_progress(&inputs[0], "Drawing the charts...");
		written = comparison_write_page(&comparison, directory, &error);
		cli_progress(&inputs[0], NULL);
	}
	if (request->json)
		comparison_print_json(&comparison, stdout);
	else
		comparison_print_text(&comparison, stdout);
	if (written && directory && !request->json)
		printf("\nThe page is %s/index.html\n", directory);
	fflush(stdout);
	comparison_finish(&comparison);
	return written ? EXIT_OK : cli_error("%s", error.message);
}

static void
add_path(struct request *request, const char *path)
{
	if (request->path_count < ARRAY_LENGTH(request->paths))
		request->paths[request->path_count++] = path;
}

/** False unless each side has its files. */
static bool
parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, OPTION_JSON },
		{ "vs", no_argument, NULL, OPTION_VS },
		SYSROOT_OPTION,
		SHARE_OPTION,
		INPUT_OPTIONS,
		{ 0 },
	};
	size_t dividers = 0;
	int option;

	request->before_count = 1;
	while ((option = cli_next_option(&compare_command, argc, argv,
					 "-o:", options)) != -1) {
		if (option == OPTION_FILE) {
			add_path(request, optarg);
		} else if (option == OPTION_VS) {
			request->before_count = request->path_count;
			dividers++;
		} else if (option == 'o') {
			request->directory = optarg;
		} else if (option == OPTION_JSON) {
			request->json = true;
		} else {
			cli_input_option(&request->input, option);
		}
	}
	while (optind < argc)
		add_path(request, argv[optind++]);
	return dividers == 0
		       ? request->path_count == SIDE_COUNT
		       : dividers == 1 && request->before_count > 0 &&
				 request->path_count > request->before_count;
}

static int
run_compare(int argc, char **argv)
{
	struct request request = { .input.wants_code = true };
	struct input inputs[ARRAY_LENGTH(request.paths)];
	int status = EXIT_ERROR;
	size_t loaded = 0;

	if (!parse_options(&request, argc, argv))
		return cli_error(
			"compare takes two files, or several with --vs between the sides; see 'vivscope compare --help'");
	if (MAX(request.before_count,
		request.path_count - request.before_count) > COMPARE_MAX_RUNS)
		return cli_error("compare takes at most %u runs a side",
				 COMPARE_MAX_RUNS);
	while (loaded < request.path_count &&
	       cli_input_init(&inputs[loaded], request.paths[loaded],
			      &request.input))
		loaded++;
	if (loaded == request.path_count)
		status = compare(&request, inputs);
	while (loaded > 0)
		cli_input_finish(&inputs[--loaded]);
	return status;
}

static const struct command compare_command = {
	.name = "compare",
	.order = 50,
	.summary = "show two runs side by side",
	.help = "Usage: vivscope compare BEFORE AFTER [OPTION]...\n"
		"       vivscope compare BEFORE... --vs AFTER... [OPTION]...\n\n"
		"Shows two runs side by side: frame times, missed vblanks by cause, the code\n"
		"whose stalls came or went, GPU figures and what changed in the system. It\n"
		"says which differences are within noise, or come from a busier system. It\n"
		"reads every format that report reads. The exit status is 0 for a regression\n"
		"too: in a script, test \"regression\" in the JSON.\n\n"
		"Options:\n"
		"  --vs              stands between the sides, each of which has several runs\n"
		"  -o, --output DIR  also write DIR/index.html and its PNG charts\n"
		"  --json            print JSON in place of the text\n" SYSROOT_OPTION_HELP
			SHARE_OPTION_HELP INPUT_OPTIONS_HELP "\nExamples:\n"
		"  vivscope compare old.vpdx new.vpdx\n"
		"  vivscope compare old-*.vpdx --vs new-*.vpdx\n"
		"  vivscope compare old.vpdx new.vpdx --from 5 -o out\n",
	.run = run_compare,
};

CLI_COMMAND(compare_command);
