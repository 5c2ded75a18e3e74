/* SPDX-License-Identifier: MIT */
#include <stdlib.h>
#include <string.h>

#include "report/host/tune/tune.h"
#include "report/wrap.h"
#include "vpd/alloc.h"
#include "vpd/printable.h"

#define PLAIN_CHARACTERS                                                       \
	"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/"

struct words
choice_name(const struct tuning *tuning, const struct choice *choice)
{
	struct words words = { 0 };

	for (size_t i = 0; i < tuning->variable_count; i++) {
		if (choice->values[i])
			words_add(&words, "%s%s%s%s", words.length ? " " : "",
				  tuning->variables[i].name,
				  *choice->values[i] ? "=" : " unset",
				  choice->values[i]);
	}
	if (words.length == 0)
		words_add(&words, "as it is");
	return words;
}

/* systemd.syntax(7) has the quotes and escapes, systemd.unit(5) the "%%". */
static void
print_assignment(FILE *out, const char *name, const char *value)
{
	const char *quote = value[strspn(value, PLAIN_CHARACTERS)] ? "\"" : "";

	fprintf(out, "%s%s=", quote, name);
	for (; *value; value++) {
		if (strchr("\"\\%", *value))
			fputc(*value == '%' ? '%' : '\\', out);
		fputc(*value, out);
	}
	fputs(quote, out);
}

char *
choice_service_lines(const struct tuning *tuning, const struct choice *choice)
{
	const char *lead = "Environment=";
	char *lines;
	size_t size;
	FILE *out = open_memstream(&lines, &size);

	if (!out)
		out_of_memory();
	for (size_t i = 0; i < tuning->variable_count; i++) {
		if (choice->values[i] && !*choice->values[i])
			fprintf(out, "UnsetEnvironment=%s\n",
				tuning->variables[i].name);
	}
	for (size_t i = 0; i < tuning->variable_count; i++) {
		if (!choice->values[i] || !*choice->values[i])
			continue;
		fputs(lead, out);
		print_assignment(out, tuning->variables[i].name,
				 choice->values[i]);
		lead = " ";
	}
	if (fclose(out) != 0)
		out_of_memory();
	if (size > 0 && lines[size - 1] == '\n')
		lines[size - 1] = '\0';
	return lines;
}

static void
say_winner(struct words *words, const struct tuning *tuning)
{
	const struct choice *rival = tuning->rival;
	size_t equals = 0;

	words_add(words, "Use %s.", choice_name(tuning, tuning->winner).text);
	if (tuning->margin.length > 0)
		words_add(words, " Against %s%s, it takes the %s%s.",
			  choice_is_present(rival) ? "the program " : "",
			  choice_name(tuning, rival).text, tuning->margin.text,
			  tuning->winner->runs.count > tuning->run_count
				  ? ", in fresh runs made to check that"
				  : "");
	else if (choice_is_present(rival))
		words_add(words, " As it is, the program %s.",
			  rival->problem.text);
	else
		words_add(words, " No other choice works.");
	for (size_t i = 0; i < tuning->choice_count; i++)
		equals += strcmp(choice_result_name(tuning, tuning->ranking[i]),
				 "equal") == 0;
	if (equals > 0)
		words_add(words, " %zu other choice%s as good, within noise.",
			  equals, equals == 1 ? " is" : "s are");
}

struct words
tuning_verdict(const struct tuning *tuning)
{
	struct words words = { 0 };

	switch (tuning->result) {
	case TUNE_INTERRUPTED:
		words_add(&words, "Stopped early, so no choice is judged.");
		break;
	case TUNE_NO_VARIABLES:
		words_add(
			&words,
			"No variable is known to matter on this program's stack. Name your own with --set.");
		break;
	case TUNE_NONE_WORKS:
		words_add(&words, "None of the choices works.");
		break;
	case TUNE_UNDECIDED:
		words_add(
			&words,
			"These runs cannot tell. The tests need %u frames in each run: keep the program drawing, or raise --duration.",
			NOISE_LEAST_FRAMES);
		break;
	case TUNE_NONE_BETTER:
		words_add(
			&words,
			"None is better%s by more than noise. More --runs or a longer --duration show smaller differences.",
			choice_is_present(&tuning->choices[0])
				? " than the program as it is"
				: " than the rest");
		break;
	case TUNE_NOT_CONFIRMED:
		words_add(
			&words,
			"None is better. %s led at first, but not in the fresh runs made to check that. More --runs or a longer --duration show smaller differences.",
			choice_name(tuning, tuning->winner).text);
		break;
	case TUNE_FOUND:
		say_winner(&words, tuning);
	}
	vpd_printable(words.text, false);
	return words;
}

static void
note_overruled(const struct tuning *tuning, const struct choice *choice,
	       struct notes *notes)
{
	const struct surface_analysis *surface = choice->runs.items[0].surface;

	for (size_t i = 0; surface && i < tuning->variable_count; i++) {
		const char *name = tuning->variables[i].name;
		const char *found = surface_variable(surface, name);

		if (found && choice->values[i] &&
		    strcmp(found, choice->values[i]) != 0)
			notes_add(notes, "The program sets %s=%.80s by itself.",
				  name, found);
	}
}

void
tuning_add_notes(const struct tuning *tuning, struct notes *notes)
{
	for (size_t i = 0; i < tuning->choice_count; i++) {
		const struct choice *choice = tuning->ranking[i];

		if (choice->fitness != FITNESS_OK && choice->runs.count > 0)
			notes_add(notes, "Choice %zu (%s) %s.", choice->number,
				  choice_name(tuning, choice).text,
				  choice->problem.text);
		note_overruled(tuning, choice, notes);
	}
}

static void
print_figure(FILE *out, int width, double value)
{
	if (isnan(value))
		fprintf(out, " %*s", width, "-");
	else
		fprintf(out, " %*.1f", width, value);
}

void
tuning_print_text(const struct tuning *tuning, FILE *out)
{
	struct notes notes = { 0 };
	char *lines;

	if (tuning->choice_count > 0)
		fputs("Choice Missed/min    fps Latency (ms)  Result     Settings\n",
		      out);
	for (size_t i = 0; i < tuning->choice_count; i++) {
		const struct choice *choice = tuning->ranking[i];

		fprintf(out, "%6zu", choice->number);
		print_figure(out, 10, choice->missed_per_minute);
		print_figure(out, 6, choice->fps);
		print_figure(out, 12, choice->latency_ms);
		fprintf(out, "  %-10s %s\n", choice_result_name(tuning, choice),
			choice_name(tuning, choice).text);
	}
	fputc('\n', out);
	tuning_add_notes(tuning, &notes);
	for (size_t i = 0; i < notes.count; i++)
		wrap_print(out, 0, "%s", notes.texts[i]);
	notes_finish(&notes);
	wrap_print(out, 0,
		   "The recordings, and what the program printed, are in %s.",
		   tuning->folder);
	fputc('\n', out);
	wrap_print(out, 0, "%s", tuning_verdict(tuning).text);
	if (tuning->result != TUNE_FOUND)
		return;
	lines = choice_service_lines(tuning, tuning->winner);
	fprintf(out, "\nPut this under [Service] in the program's unit:\n%s\n",
		lines);
	free(lines);
}
