/* SPDX-License-Identifier: MIT */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "report/gate.h"
#include "report/wrap.h"

#define HIGHEST_LIMIT 1e9

enum {
	OPTION_FIRST_LIMIT = 256,
	OPTION_JUNIT = OPTION_FIRST_LIMIT + GATE_LIMIT_COUNT,
	OPTION_PROCESS,
	OPTION_SURFACE,
	OPTION_ALLOW_INCOMPLETE,
};

struct check_options {
	struct gate_options gate;
	struct input_options input;
	const char *junit_path;
	bool has_limit;
};

static const struct command check_command;

static void
take_limit(struct check_options *options, enum gate_limit limit)
{
	char option[32];

	snprintf(option, sizeof(option), "--%s", gate_limit_name(limit));
	options->gate.limits[limit] = cli_number(
		option, 0, limit == GATE_MAX_GPU_BUSY ? 100 : HIGHEST_LIMIT);
	options->has_limit = true;
}

static void
parse_options(struct check_options *options, int argc, char **argv)
{
	struct option known[] = {
		[GATE_LIMIT_COUNT] = { "junit", required_argument, NULL,
				       OPTION_JUNIT },
		{ "process", required_argument, NULL, OPTION_PROCESS },
		{ "surface", required_argument, NULL, OPTION_SURFACE },
		{ "allow-incomplete", no_argument, NULL,
		  OPTION_ALLOW_INCOMPLETE },
		INPUT_OPTIONS,
		{ 0 },
	};
	int option;

	for (enum gate_limit i = 0; i < GATE_LIMIT_COUNT; i++) {
		known[i] =
			(struct option){ gate_limit_name(i), required_argument,
					 NULL, OPTION_FIRST_LIMIT + (int)i };
		options->gate.limits[i] = NAN;
	}
	while ((option = cli_next_option(&check_command, argc, argv, "",
					 known)) != -1) {
		if (option < OPTION_JUNIT)
			take_limit(
				options,
				(enum gate_limit)(option - OPTION_FIRST_LIMIT));
		else if (option == OPTION_JUNIT)
			options->junit_path = optarg;
		else if (option == OPTION_PROCESS)
			options->gate.process = optarg;
		else if (option == OPTION_SURFACE)
			options->gate.surface = optarg;
		else if (option == OPTION_ALLOW_INCOMPLETE)
			options->gate.allow_incomplete = true;
		else
			cli_input_option(&options->input, option);
	}
}

static void
print_results(const struct gate *gate)
{
	static const char *const labels[GATE_OUTCOME_COUNT] = {
		[GATE_SKIPPED] = "skip",
		[GATE_PASSED] = "ok",
		[GATE_FAILED] = "FAIL",
		[GATE_ERROR] = "ERROR",
	};
	const char *explained = "";

	for (size_t i = 0; i < gate->result_count; i++) {
		const struct gate_result *result = &gate->results[i];

		printf("%-5s %s: %s\n", labels[result->outcome],
		       result->subject, result->summary);
		if (!result->detail[0])
			continue;
		if (strcmp(result->detail, explained) == 0)
			puts("      For the same reason.");
		else
			wrap_print(stdout, 6, "%s", result->detail);
		explained = result->detail;
	}
	printf("Limits: %zu kept, %zu broken, %zu not measured\n",
	       gate->outcome_counts[GATE_PASSED],
	       gate->outcome_counts[GATE_FAILED],
	       gate->outcome_counts[GATE_ERROR]);
}

static int
judge_file(const char *path, const struct check_options *options)
{
	struct gate gate = { 0 };
	struct vpd_error error;
	struct input input;
	int status = EXIT_OK;

	if (cli_input_init(&input, path, &options->input)) {
		gate_judge(&gate, input.analysis, &options->gate);
		print_results(&gate);
		cli_input_finish(&input);
		if (gate.outcome_counts[GATE_ERROR] > 0) {
			fflush(stdout);
			cli_error(
				"%s: a limit is on something that was not measured",
				path);
		}
	} else {
		gate_judge(&gate, NULL, &options->gate);
	}
	if (gate.outcome_counts[GATE_FAILED] > 0)
		status = EXIT_CHECK_FAILED;
	if (gate.outcome_counts[GATE_ERROR] > 0)
		status = EXIT_ERROR;
	if (options->junit_path &&
	    !gate_write_junit(&gate, path, options->junit_path, &error))
		status = cli_error("%s", error.message);
	gate_finish(&gate);
	return status;
}

static int
run_check(int argc, char **argv)
{
	struct check_options options = { 0 };

	parse_options(&options, argc, argv);
	if (optind != argc - 1)
		return cli_error(
			"check takes one FILE; see 'vivscope check --help'");
	if (!options.has_limit)
		return cli_error(
			"give at least one limit, such as --max-missed 0");
	return judge_file(argv[optind], &options);
}

static const struct command check_command = {
	.name = "check",
	.order = 40,
	.summary = "hold a recording to limits, as a gate in CI",
	.help = "Usage: vivscope check FILE LIMIT... [OPTION]...\n"
		"\n"
		"Holds each surface of a recording to the limits, and says what broke each one\n"
		"and why. Idle time is left out. Exits with 0 if every limit is kept, 1 if one\n"
		"is broken, and 2 if one is on something that was not measured.\n"
		"\n"
		"Limits:\n"
		"  --max-missed N    vblanks at which a frame was due and none was new\n"
		"  --min-fps N       frames over time\n"
		"  --max-p99 MS      the frame time that 99% of frames keep to\n"
		"  --max-frame MS    the longest frame\n"
		"  --max-latency MS  the 99th percentile from swap call to display\n"
		"  --max-gpu-busy P  the percentage of wall time in which the 3D core worked\n"
		"\n"
		"Options:\n"
		"  --junit OUT       also write the results as JUnit XML (not on the board)\n"
		"  --process NAME    only the surfaces of this process\n"
		"  --surface HANDLE  only this surface, as the report names it\n"
		"  --allow-incomplete  judge what is left of a file that is cut or lost frames\n" INPUT_OPTIONS_HELP
		"\n"
		"Examples:\n"
		"  vivscope check run.vpdx --max-missed 0 --from 2\n"
		"  vivscope check run.vpdx --min-fps 58 --max-p99 20 --junit frames.xml\n",
	.run = run_check,
};
CLI_COMMAND(check_command);
