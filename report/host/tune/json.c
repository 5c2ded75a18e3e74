/* SPDX-License-Identifier: MIT */
#include <stdlib.h>

#include "report/host/compare/json.h"
#include "report/host/tune/tune.h"

#define SCHEMA 1

static json_t *
json_settings(const struct tuning *tuning, const struct choice *choice)
{
	json_t *object = json_object();

	for (size_t i = 0; i < tuning->variable_count; i++) {
		const char *value = choice->values[i];

		if (value)
			json_object_set_new(object, tuning->variables[i].name,
					    *value ? json_string(value)
						   : json_null());
	}
	return object;
}

static json_t *
json_trial(const struct tuning *tuning, const struct choice *choice)
{
	return json_pack("{sI so ss ss? so so so so}", "choice",
			 (json_int_t)choice->number, "settings",
			 json_settings(tuning, choice), "result",
			 choice_result_name(tuning, choice), "problem",
			 choice->problem.length ? choice->problem.text : NULL,
			 "missed_vblanks_per_minute",
			 json_figure(choice->missed_per_minute), "fps",
			 json_figure(choice->fps), "mean_latency_ms",
			 json_figure(choice->latency_ms), "files",
			 json_run_names(&choice->runs));
}

void
tuning_print_json(const struct tuning *tuning, FILE *out)
{
	static const char *const results[] = {
		[TUNE_INTERRUPTED] = "interrupted",
		[TUNE_NO_VARIABLES] = "no-variables",
		[TUNE_NONE_WORKS] = "none-works",
		[TUNE_UNDECIDED] = "undecided",
		[TUNE_NONE_BETTER] = "none-better",
		[TUNE_NOT_CONFIRMED] = "none-better",
		[TUNE_FOUND] = "found",
	};
	const struct choice *best =
		tuning->result == TUNE_FOUND ? tuning->winner : NULL;
	char *service = best ? choice_service_lines(tuning, best) : NULL;
	json_t *trials = json_array();
	struct notes notes = { 0 };

	for (size_t i = 0; i < tuning->choice_count; i++)
		json_array_append_new(trials,
				      json_trial(tuning, tuning->ranking[i]));
	tuning_add_notes(tuning, &notes);
	json_print(json_pack("{si so ss? s{ss ss} so so}", "schema", SCHEMA,
			     "best",
			     best ? json_settings(tuning, best) : json_null(),
			     "service", service, "verdict", "result",
			     results[tuning->result], "text",
			     tuning_verdict(tuning).text, "trials", trials,
			     "notes", json_notes(&notes)),
		   out);
	notes_finish(&notes);
	free(service);
}
