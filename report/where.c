/* SPDX-License-Identifier: MIT */
#include "report/where.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "report/metric.h"
#include "vpd/alloc.h"

/* Scaling a unit rounds, and 16.667 must still equal 16667 us. */
#define EQUAL_WITHIN 1e-13

enum order {
	ORDER_LESS = 1 << 0,
	ORDER_EQUAL = 1 << 1,
	ORDER_GREATER = 1 << 2,
};

struct condition {
	struct metric metric;
	unsigned int accepted; /* enum order */
	double number;
	char word[METRIC_NAME_BYTES];
	bool follows_or;
};

/* Where the last call left off. */
struct position {
	const struct surface_analysis *surface;
	size_t row;
	struct metric_reader readers[WHERE_MAX_CONDITIONS];
};

struct where {
	char *text;
	struct condition conditions[WHERE_MAX_CONDITIONS];
	size_t count;
	struct position *position;
};

/* A symbol comes before any that it starts with. */
static const struct {
	const char *symbol;
	unsigned int accepted;
} operators[] = {
	{ "<=", ORDER_LESS | ORDER_EQUAL },
	{ ">=", ORDER_GREATER | ORDER_EQUAL },
	{ "!=", ORDER_LESS | ORDER_GREATER },
	{ "==", ORDER_EQUAL },
	{ "=", ORDER_EQUAL },
	{ "<", ORDER_LESS },
	{ ">", ORDER_GREATER },
};

static const struct {
	const char *unit; /* of the metric */
	const char *suffix;
	double scale;
} suffixes[] = {
	{ "ms", "ns", 1e-6 },     { "ms", "us", 1e-3 },
	{ "ms", "s", 1e3 },       { "s", "ms", 1e-3 },
	{ "s", "min", 60 },       { "bytes", "kB", 1e3 },
	{ "bytes", "MB", 1e6 },   { "bytes", "GB", 1e9 },
	{ "bytes", "KiB", 1024 }, { "bytes", "MiB", 1024 * 1024 },
	{ "MB/s", "GB/s", 1e3 },  { "MHz", "GHz", 1e3 },
	{ "°C", "C", 1 },
};

static void
skip_spaces(const char **at)
{
	while (isspace((unsigned char)**at))
		(*at)++;
}

static bool
take_symbol(const char **at, const char *symbol)
{
	const size_t length = strlen(symbol);

	skip_spaces(at);
	if (strncasecmp(*at, symbol, length) != 0 ||
	    (isalpha((unsigned char)symbol[0]) &&
	     (isalnum((unsigned char)(*at)[length]) || (*at)[length] == '_')))
		return false;
	*at += length;
	return true;
}

static bool
take_word(const char **at, char word[METRIC_NAME_BYTES])
{
	size_t length;

	skip_spaces(at);
	length = strcspn(*at, " \t\r\n<>=!&|(),");
	if (length == 0 || length >= METRIC_NAME_BYTES)
		return false;
	memcpy(word, *at, length);
	word[length] = '\0';
	*at += length;
	return true;
}

static bool
fail_at(const char *at, const char *expected, struct vpd_error *error)
{
	skip_spaces(&at);
	if (*at == '\0')
		return vpd_fail(error, "expected %s at the end", expected);
	return vpd_fail(error, "expected %s at '%.40s'", expected, at);
}

static bool
parse_number(const char **at, struct condition *condition,
	     struct vpd_error *error)
{
	const char *unit = condition->metric.unit;
	char *end;

	condition->number = strtod(*at, &end);
	if (end == *at || !isfinite(condition->number))
		return fail_at(*at, "a number", error);
	*at = end;
	if (take_symbol(at, unit) && unit[0] != '\0')
		return true;
	for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
		if (strcmp(suffixes[i].unit, unit) == 0 &&
		    take_symbol(at, suffixes[i].suffix)) {
			condition->number *= suffixes[i].scale;
			break;
		}
	}
	return true;
}

static bool
parse_word(const char **at, struct condition *condition,
	   struct vpd_error *error)
{
	if (condition->accepted != ORDER_EQUAL &&
	    condition->accepted != (ORDER_LESS | ORDER_GREATER))
		return vpd_fail(error, "%s is a word, so it takes = or !=",
				condition->metric.name);
	if (!take_word(at, condition->word))
		return fail_at(*at, "a word", error);
	if (condition->metric.kind != METRIC_CAUSE)
		return true;
	for (size_t i = 0; i < CAUSE_COUNT; i++) {
		if (strcasecmp(causes[i].name, condition->word) == 0)
			return true;
	}
	return vpd_fail(
		error,
		"no cause is called '%s'; some are cpu, gpu, upload and shader-compile",
		condition->word);
}

static bool
parse_condition(const char **at, struct condition *condition,
		struct vpd_error *error)
{
	char name[METRIC_NAME_BYTES];

	if (!take_word(at, name))
		return fail_at(*at, "a name such as frame_ms", error);
	if (!metric_from_name(name, &condition->metric))
		return vpd_fail(
			error,
			"no counter is called '%s'; some are frame_ms, cpu, draw_calls and cause, and the HTML report lists the rest",
			name);
	for (size_t i = 0; i < ARRAY_LENGTH(operators); i++) {
		if (!take_symbol(at, operators[i].symbol))
			continue;
		condition->accepted = operators[i].accepted;
		if (condition->metric.kind == METRIC_CAUSE ||
		    condition->metric.kind == METRIC_TEXT)
			return parse_word(at, condition, error);
		return parse_number(at, condition, error);
	}
	return fail_at(*at, "<, <=, =, !=, >= or >", error);
}

static bool
parse_conditions(struct where *where, const char *at, struct vpd_error *error)
{
	bool follows_or = false;

	while (where->count < WHERE_MAX_CONDITIONS) {
		struct condition *condition =
			&where->conditions[where->count++];

		condition->follows_or = follows_or;
		if (!parse_condition(&at, condition, error))
			return false;
		skip_spaces(&at);
		if (*at == '\0')
			return true;
		follows_or = take_symbol(&at, "or") || take_symbol(&at, "||");
		if (!follows_or && !take_symbol(&at, "and") &&
		    !take_symbol(&at, "&&"))
			return fail_at(at, "'and' or 'or'", error);
	}
	return vpd_fail(error, "more than %u conditions", WHERE_MAX_CONDITIONS);
}

struct where *
where_parse(const char *text, struct vpd_error *error)
{
	struct where *where = xcalloc(1, sizeof(*where));

	where->text = xstrdup(text);
	where->position = xcalloc(1, sizeof(*where->position));
	if (parse_conditions(where, text, error))
		return where;
	where_destroy(where);
	return NULL;
}

void
where_destroy(struct where *where)
{
	if (!where)
		return;
	free(where->text);
	free(where->position);
	free(where);
}

const char *
where_text(const struct where *where)
{
	return where->text;
}

static bool
is_measured(const struct metric *metric, const struct analysis *analysis)
{
	for (size_t i = 0; i < analysis->surface_count; i++) {
		const struct surface_analysis *surface = &analysis->surfaces[i];
		struct metric_reader reader =
			metric_reader(metric, analysis, surface);

		for (size_t row = 0; row < surface->frames->row_count; row++) {
			if (!isnan(metric_read(&reader, row)))
				return true;
		}
	}
	return false;
}

bool
where_check(const struct where *where, const struct analysis *analysis,
	    struct vpd_error *error)
{
	for (size_t i = 0; i < where->count; i++) {
		const struct metric *metric = &where->conditions[i].metric;

		if (!is_measured(metric, analysis))
			return vpd_fail(
				error,
				"no frame of this recording has a value for %s",
				metric->name);
	}
	return true;
}

static bool
is_met(const struct condition *condition, struct metric_reader *reader,
       size_t row)
{
	const double value = metric_read(reader, row);
	enum order order;

	if (isnan(value))
		return false;
	if (condition->word[0] != '\0') {
		const char *text = metric_text(reader, value);

		order = text && strcasecmp(text, condition->word) == 0
				? ORDER_EQUAL
				: ORDER_LESS;
	} else if (fabs(value - condition->number) <=
		   fabs(value) * EQUAL_WITHIN) {
		order = ORDER_EQUAL;
	} else {
		order = value < condition->number ? ORDER_LESS : ORDER_GREATER;
	}
	return (condition->accepted & order) != 0;
}

bool
where_matches(const struct where *where, const struct analysis *analysis,
	      const struct surface_analysis *surface, size_t row)
{
	struct position *position = where->position;
	bool met = true;

	if (position->surface != surface || row <= position->row) {
		for (size_t i = 0; i < where->count; i++)
			position->readers[i] =
				metric_reader(&where->conditions[i].metric,
					      analysis, surface);
	}
	position->surface = surface;
	position->row = row;

	for (size_t i = 0; i < where->count; i++) {
		const struct condition *condition = &where->conditions[i];

		if (condition->follows_or && met)
			return true;
		met = (met || condition->follows_or) &&
		      is_met(condition, &position->readers[i], row);
	}
	return met;
}
