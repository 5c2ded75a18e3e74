/* SPDX-License-Identifier: MIT */
#include <ctype.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "capture/clock.h"
#include "cli/host/tune-runner.h"
#include "cli/remote.h"
#include "vpd/alloc.h"

#define DEFAULT_RUNS 3U
#define DEFAULT_DURATION_S 10
#define LONGEST_DURATION_S 600
#define MAX_SETTING_BYTES 1000U
#define FIRST_RUN "first"

enum {
	OPTION_SET = 256,
	OPTION_RUNS,
	OPTION_DURATION,
	OPTION_ON,
	OPTION_JSON,
};

struct request {
	struct runner runner;
	struct tuning tuning;
	const char *folder;
	bool json;
};

static const struct command tune_command;

static bool
is_variable_name(const char *name)
{
	for (const char *at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && *at != '_')
			return false;
	}
	return *name && !isdigit((unsigned char)*name);
}

/* Cuts `text` into its values, in place. "\," is a comma within one. */
static void
split_values(struct variable *variable, char *text)
{
	char *end = text;

	variable->values[variable->value_count++] = end;
	for (; *text; text++) {
		if (*text == '\\' && text[1] == ',') {
			*end++ = *++text;
		} else if (*text != ',') {
			*end++ = *text;
		} else if (variable->value_count < TUNE_MAX_CHOICES) {
			*end++ = '\0';
			variable->values[variable->value_count++] = end;
		} else {
			exit(cli_error("--set %s has more than %u values",
				       variable->name, TUNE_MAX_CHOICES));
		}
	}
	*end = '\0';
}

static void
add_variable(struct tuning *tuning, char *text)
{
	char *printable = printable_copy(text);
	const bool is_text = strcmp(printable, text) == 0;
	char *equals = strchr(text, '=');
	struct variable variable = { .name = text };

	free(printable);
	if (!is_text || strlen(text) > MAX_SETTING_BYTES)
		exit(cli_error("--set takes up to %u bytes of printable UTF-8",
			       MAX_SETTING_BYTES));
	if (equals)
		*equals = '\0';
	if (!equals || !is_variable_name(variable.name))
		exit(cli_error(
			"--set takes a variable and its values, such as FB_MULTI_BUFFER=2,3, not '%s%s'",
			text, equals ? "=..." : ""));
	for (size_t i = 0; i < tuning->variable_count; i++) {
		if (strcmp(tuning->variables[i].name, variable.name) == 0)
			exit(cli_error(
				"--set names %s twice; give its values in one list",
				variable.name));
	}
	if (tuning->variable_count == TUNE_MAX_VARIABLES)
		exit(cli_error("--set may be given %u times at most",
			       TUNE_MAX_VARIABLES));
	split_values(&variable, equals + 1);
	tuning->variables[tuning->variable_count++] = variable;
}

static void
take_option(struct request *request, int option)
{
	switch (option) {
	case 'o':
		request->folder = optarg;
		break;
	case OPTION_SET:
		add_variable(&request->tuning, optarg);
		break;
	case OPTION_RUNS:
		request->tuning.run_count =
			(size_t)cli_whole_number("--runs", 1, TUNE_MAX_RUNS);
		break;
	case OPTION_DURATION:
		request->runner.duration_s =
			cli_number("--duration", 0.1, LONGEST_DURATION_S);
		break;
	case OPTION_ON:
		request->runner.host = remote_host_option();
		break;
	case OPTION_JSON:
		request->json = true;
		break;
	default:
		cli_input_option(&request->runner.options, option);
	}
}

static void
parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "set", required_argument, NULL, OPTION_SET },
		{ "runs", required_argument, NULL, OPTION_RUNS },
		{ "duration", required_argument, NULL, OPTION_DURATION },
		{ "on", required_argument, NULL, OPTION_ON },
		{ "json", no_argument, NULL, OPTION_JSON },
		INPUT_OPTIONS,
		{ 0 },
	};
	const struct input_options *range = &request->runner.options;
	int option;

	request->tuning.run_count = DEFAULT_RUNS;
	request->runner.duration_s = DEFAULT_DURATION_S;
	while ((option = cli_next_option(&tune_command, argc, argv,
					 "+o:", options)) != -1)
		take_option(request, option);
	request->runner.command = argv + optind;
	if (optind == argc)
		exit(cli_error(
			"tune needs a command to run; see 'vivscope tune --help'"));
	if (range->from_s >= request->runner.duration_s ||
	    (range->to_s > 0 && range->from_s >= range->to_s))
		exit(cli_error("--from must be less than --duration and --to"));
	if (request->tuning.variable_count > 0 &&
	    !tuning_make_choices(&request->tuning))
		exit(cli_error(
			"tune tries at most %u combinations; give fewer values, or tune a few variables at a time",
			TUNE_MAX_CHOICES));
}

/* This run also fills the caches, so it counts for no choice. */
static bool
find_variables(struct request *request)
{
	struct choice present = { 0 };

	cli_error("running it once, for %g s, to see what it runs on",
		  request->runner.duration_s);
	if (!runner_record(&request->runner, &request->tuning, &present,
			   FIRST_RUN))
		return false;
	if (present.fitness >= FITNESS_NO_FRAMES) {
		runner_show_log(&request->runner, FIRST_RUN);
		cli_error("the program %s, so there is nothing to tune",
			  present.problem.text);
		return false;
	}
	tuning_add_usual_variables(&request->tuning,
				   present.runs.items[0].analysis);
	return request->tuning.variable_count == 0 ||
	       tuning_make_choices(&request->tuning);
}

static void
shuffle(struct choice **choices, size_t count)
{
	for (size_t i = count; i > 1; i--) {
		const size_t at = (size_t)random() % i;
		struct choice *last = choices[i - 1];

		choices[i - 1] = choices[at];
		choices[at] = last;
	}
}

/* In turns, so that a board that warms up favours no choice. */
static bool
take_turns(struct request *request, struct choice **choices, size_t count)
{
	const struct tuning *tuning = &request->tuning;
	const size_t total = count * tuning->run_count;

	for (size_t done = 0; done < total; done++) {
		struct words name = { 0 };
		struct choice *choice;

		if (done % count == 0)
			shuffle(choices, count);
		choice = choices[done % count];
		words_add(&name, "choice%zu-run%zu", choice->number,
			  choice->runs.count + 1);
		cli_error("run %zu of %zu, about %.0f s to go: %s", done + 1,
			  total,
			  (double)(total - done) * request->runner.duration_s,
			  choice_name(tuning, choice).text);
		if (!runner_record(&request->runner, tuning, choice, name.text))
			return false;
	}
	return true;
}

/** False if it was cut short. */
static bool
try_choices(struct request *request)
{
	struct tuning *tuning = &request->tuning;
	struct choice *choices[TUNE_MAX_CHOICES];
	bool is_complete;

	srandom((unsigned int)clock_now_ns());
	for (size_t i = 0; i < tuning->choice_count; i++)
		choices[i] = &tuning->choices[i];
	is_complete = take_turns(request, choices, tuning->choice_count);
	tuning_rank(tuning, is_complete);
	if (!tuning_needs_proof(tuning))
		return is_complete;

	cli_error("%s leads; checking that in fresh runs",
		  choice_name(tuning, tuning->winner).text);
	is_complete = take_turns(
		request, (struct choice *[]){ tuning->winner, tuning->rival },
		2);
	if (is_complete)
		tuning_confirm(tuning, tuning->run_count);
	else
		tuning->result = TUNE_INTERRUPTED;
	return is_complete;
}

static int
tune(struct request *request)
{
	struct tuning *tuning = &request->tuning;
	bool is_complete = true;

	tuning->folder = request->runner.folder;
	if (tuning->variable_count == 0 && !find_variables(request))
		return EXIT_ERROR;
	if (tuning->variable_count == 0)
		tuning->result = TUNE_NO_VARIABLES;
	else
		is_complete = try_choices(request);
	if (request->runner.run_count == 0)
		return EXIT_ERROR;
	if (request->json)
		tuning_print_json(tuning, stdout);
	else
		tuning_print_text(tuning, stdout);
	return is_complete && tuning->result != TUNE_NONE_WORKS ? EXIT_OK
								: EXIT_ERROR;
}

static int
run_tune(int argc, char **argv)
{
	static struct request request;
	int status = EXIT_ERROR;

	parse_options(&request, argc, argv);
	if (runner_start(&request.runner, request.folder)) {
		status = tune(&request);
		runner_finish(&request.runner);
	}
	if (runner_signal()) {
		fflush(stdout);
		signal(runner_signal(), SIG_DFL);
		raise(runner_signal());
	}
	return status;
}

static const struct command tune_command = {
	.name = "tune",
	.order = 55,
	.summary = "try a program's settings, and say which to use",
	.help = "Usage: vivscope tune [--set VAR=A,B]... [OPTION]... -- COMMAND...\n"
		"\n"
		"Records COMMAND under each choice of its environment, in shuffled turns, and\n"
		"ranks the choices by missed vblanks and then latency, with the tests of\n"
		"compare. Of more than two, the winner must win again in fresh runs. A choice\n"
		"that crashes, draws nothing or turns vsync off never wins. It ends with the\n"
		"line for the program's service, or says that none is better. The program\n"
		"should animate, and do the same in every run.\n"
		"\n"
		"Without --set, a first run shows the stack, and the program as it is meets\n"
		"the variables that matter there, such as FB_MULTI_BUFFER and QSG_RENDER_LOOP.\n"
		"The exit status is 2 if no choice works or a run cannot be recorded.\n"
		"\n"
		"Options:\n"
		"  --set VAR=A,B     the values to try; up to 8 variables and 32 combinations.\n"
		"                    An empty value unsets VAR, and \\, is a comma in a value\n"
		"  --runs N          of each choice; default 3, at most 25\n"
		"  --duration S      of each run; default 10, at most 600\n"
		"  --on HOST         run it on a board, as record does, with one login\n"
		"  -o, --output DIR  a new or empty folder for the recordings; default tune-N\n"
		"  --json            print JSON in place of the text\n" INPUT_OPTIONS_HELP
		"\n"
		"Examples:\n"
		"  vivscope tune --duration 10 -- ./dashboard\n"
		"  vivscope tune --set FB_MULTI_BUFFER=2,3 --on root@board -- ./dashboard\n",
	.run = run_tune,
};

CLI_COMMAND(tune_command);
