/* SPDX-License-Identifier: MIT */
#include "report/host/compare/compare.h"

#include "cli/command.h"

enum {
	OPTION_JSON = 256
};

static const struct command compare_command;

static int
compare(const struct input inputs[RUN_COUNT],
	const char *const paths[RUN_COUNT], const char *directory, bool json)
{
	const struct analysis *const runs[RUN_COUNT] = {
		inputs[RUN_BEFORE].analysis,
		inputs[RUN_AFTER].analysis,
	};
	struct comparison comparison;
	struct vpd_error error;
	bool written = true;

	comparison_init(&comparison, runs, paths);
	if (directory) {
		cli_progress(&inputs[RUN_AFTER], "Drawing the charts...");
		written = comparison_write_page(&comparison, directory, &error);
		cli_progress(&inputs[RUN_AFTER], NULL);
	}
	if (json)
		comparison_print_json(&comparison, stdout);
	else
		comparison_print_text(&comparison, stdout);
	if (written && directory && !json)
		printf("\nThe page is %s/index.html\n", directory);
	fflush(stdout);
	comparison_finish(&comparison);
	return written ? EXIT_OK : cli_error("%s", error.message);
}

static int
run_compare(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "json", no_argument, NULL, OPTION_JSON },
		SHARE_OPTION,
		INPUT_OPTIONS,
		{ 0 },
	};
	struct input_options input_options = { 0 };
	struct input inputs[RUN_COUNT];
	const char *paths[RUN_COUNT];
	const char *directory = NULL;
	bool json = false;
	int status = EXIT_ERROR;
	int option;

	while ((option = cli_next_option(&compare_command, argc, argv,
					 "o:", options)) != -1) {
		if (option == 'o')
			directory = optarg;
		else if (option == OPTION_JSON)
			json = true;
		else
			cli_input_option(&input_options, option);
	}
	if (argc - optind != RUN_COUNT)
		return cli_error(
			"compare takes two files, BEFORE and AFTER; see 'vivscope compare --help'");
	paths[RUN_BEFORE] = argv[optind];
	paths[RUN_AFTER] = argv[optind + 1];

	if (!cli_input_init(&inputs[RUN_BEFORE], paths[RUN_BEFORE],
			    &input_options))
		return EXIT_ERROR;
	if (cli_input_init(&inputs[RUN_AFTER], paths[RUN_AFTER],
			   &input_options)) {
		if (input_options.share) {
			paths[RUN_BEFORE] = "before";
			paths[RUN_AFTER] = "after";
		}
		status = compare(inputs, paths, directory, json);
		cli_input_finish(&inputs[RUN_AFTER]);
	}
	cli_input_finish(&inputs[RUN_BEFORE]);
	return status;
}

static const struct command compare_command = {
	.name = "compare",
	.order = 50,
	.summary = "show two runs side by side",
	.help = "Usage: vivscope compare BEFORE AFTER [OPTION]...\n\n"
		"Shows two runs side by side: frame times, missed vblanks by cause, GPU\n"
		"figures and what changed in the system, and says which differences are\n"
		"within noise. It reads every format that report reads. The exit status is\n"
		"0 for a regression too: in a script, test \"regression\" in the JSON.\n\n"
		"Options:\n"
		"  -o, --output DIR  also write DIR/index.html and its PNG charts\n"
		"  --json            print JSON in place of the text\n" SHARE_OPTION_HELP
			INPUT_OPTIONS_HELP "\nExamples:\n"
		"  vivscope compare old.vpdx new.vpdx\n"
		"  vivscope compare old.vpdx new.vpdx --from 5 -o out\n",
	.run = run_compare,
};

CLI_COMMAND(compare_command);
