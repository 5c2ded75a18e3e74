/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "report/gate.h"
#include "report/wrap.h"
#include "vpd/alloc.h"

#define HIGHEST_LIMIT 1e9
#define OTHER_OPTIONS 16

enum {
	OPTION_JUNIT = 256,
	OPTION_PROCESS,
	OPTION_SURFACE,
	OPTION_ALLOW_INCOMPLETE,
	OPTION_FIRST_LIMIT,
};

struct check_options {
	struct gate_options gate;
	struct input_options input;
	const char *junit_path;
	bool has_limit;
};

#define HELP_HEAD                                                                         \
	"Usage: vivscope check FILE LIMIT... [OPTION]...\n"                               \
	"\n"                                                                              \
	"Holds each surface of a recording to the limits, and says what broke each one\n" \
	"and why. Idle time is left out. Exits with 0 if every limit is kept, 1 if one\n" \
	"is broken, and 2 if one is on something that was not measured.\n"                \
	"\n"                                                                              \
	"Limits:\n"

static const struct command check_command;

static bool
is_percent(const struct figure *figure)
{
	return strcmp(figure->unit, "%") == 0;
}

static void
take_limit(struct check_options *options, size_t id)
{
	char option[32];

	snprintf(option, sizeof(option), "--%s", figure_table[id].limit);
	options->gate.limits[id] = cli_number(
		option, 0, is_percent(&figure_table[id]) ? 100 : HIGHEST_LIMIT);
	options->has_limit = true;
}

/** Completes the help, which lacks its head and the limits. */
static char *
help_with_limits(const char *rest)
{
	struct words limits = { 0 };

	for_each_figure(figure) {
		char option[32];

		if (!figure->limit)
			continue;
		snprintf(option, sizeof(option), "--%s %s", figure->limit,
			 is_percent(figure)                ? "P"
			 : strcmp(figure->unit, "ms") == 0 ? "MS"
			 : strcmp(figure->unit, "s") == 0  ? "S"
							   : "N");
		words_add(&limits, "  %-16s  %c%s\n", option,
			  tolower((unsigned char)figure->meaning[0]),
			  figure->meaning + 1);
	}
	return xasprintf(HELP_HEAD "%s%s", limits.text, rest);
}

static void
parse_options(struct check_options *options, int argc, char **argv)
{
	struct option known[FIGURE_COUNT + OTHER_OPTIONS] = {
		{ "junit", required_argument, NULL, OPTION_JUNIT },
		{ "process", required_argument, NULL, OPTION_PROCESS },
		{ "surface", required_argument, NULL, OPTION_SURFACE },
		{ "allow-incomplete", no_argument, NULL,
		  OPTION_ALLOW_INCOMPLETE },
		SYSROOT_OPTION,
		INPUT_OPTIONS,
	};
	char *help = help_with_limits(check_command.help);
	const struct command command = { .name = check_command.name,
					 .help = help };
	struct option *next = known;
	int option;

	while (next->name)
		next++;
	for (int id = 0; id < FIGURE_COUNT; id++) {
		if (figure_table[id].limit)
			*next++ = (struct option){ figure_table[id].limit,
						   required_argument, NULL,
						   OPTION_FIRST_LIMIT + id };
		options->gate.limits[id] = NAN;
	}
	while ((option = cli_next_option(&command, argc, argv, "", known)) !=
	       -1) {
		if (option >= OPTION_FIRST_LIMIT &&
		    option < OPTION_FIRST_LIMIT + FIGURE_COUNT)
			take_limit(options,
				   (size_t)(option - OPTION_FIRST_LIMIT));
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
	free(help);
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
		if (result->outcome != GATE_PASSED &&
		    strcmp(result->detail, explained) == 0)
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
	struct check_options options = { .input.wants_code = true };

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
	.help = "\n"
		"Options:\n"
		"  --junit OUT       also write the results as JUnit XML (not on the board)\n"
		"  --process NAME    only the surfaces of this process\n"
		"  --surface HANDLE  only this surface, as the report names it\n"
		"  --allow-incomplete  judge what is left of a file that is cut or lost frames\n" SYSROOT_OPTION_HELP
			INPUT_OPTIONS_HELP "\n"
		"Examples:\n"
		"  vivscope check run.vpdx --max-missed 0 --from 2\n"
		"  vivscope check run.vpdx --min-fps 58 --max-p99 20 --junit frames.xml\n",
	.run = run_check,
};
CLI_COMMAND(check_command);
