/* SPDX-License-Identifier: MIT */
#include "report/host/compare/json.h"

#include <stdlib.h>

#include "report/host/json-code.h"
#include "vpd/alloc.h"

#define SCHEMA 1

static json_t *
json_interval(const struct estimate *estimate)
{
	if (isnan(estimate->low))
		return json_null();
	return json_pack("[oo]", json_figure(estimate->low),
			 json_figure(estimate->high));
}

static json_t *
json_paired_change(const struct difference *difference)
{
	const struct estimate *ratio = &difference->paired_ratio;

	if (!difference_is_paired(difference))
		return json_null();
	return json_pack("[oo]", json_figure(100 * (ratio->low - 1)),
			 json_figure(100 * (ratio->high - 1)));
}

static json_t *
json_differences(const struct difference_list *list)
{
	json_t *object = json_object();

	for (size_t i = 0; i < list->count; i++) {
		const struct difference *item = &list->items[i];
		const struct estimate *before = &item->sides[SIDE_BEFORE];
		const struct estimate *after = &item->sides[SIDE_AFTER];

		json_object_set_new(
			object, item->key,
			json_pack("{ss so so so so so so ss}", "unit",
				  item->unit, "before",
				  json_figure(before->value), "after",
				  json_figure(after->value), "before_interval",
				  json_interval(before), "after_interval",
				  json_interval(after), "change_percent",
				  json_figure(difference_percent(item)),
				  "paired_change_interval",
				  json_paired_change(item), "result",
				  change_name(item->change)));
	}
	return object;
}

static json_t *
json_surface(const struct surface_pair *pair, enum side side)
{
	const struct surface_analysis *surface = pair->sides[side];

	return json_pack("{ss sI ss so ss}", "process", surface->process,
			 "frames", (json_int_t)pair->frames[side], "pacing",
			 pacing_name(surface->pacing), "missed_vblanks",
			 pair->missed[side] == VPD_NONE
				 ? json_null()
				 : json_integer(pair->missed[side]),
			 "cause", causes[surface->verdict.cause].name);
}

static json_t *
json_culprits(const struct surface_pair *pair)
{
	json_t *array = json_array();

	for (size_t i = 0; i < pair->culprit_count; i++) {
		const struct compared_culprit *culprit = &pair->culprits[i];
		const struct culprit *code = culprit->group.culprit;
		json_t *object = json_pack(
			"{ss ss ss? sI sI sI sI}", "name",
			compared_culprit_name(culprit).text, "cause",
			causes[culprit->group.cause].name, "change",
			compared_culprit_change(culprit), "missed_before",
			(json_int_t)culprit->missed[SIDE_BEFORE],
			"missed_after", (json_int_t)culprit->missed[SIDE_AFTER],
			"stalls_before",
			(json_int_t)culprit->counts[SIDE_BEFORE],
			"stalls_after",
			(json_int_t)culprit->counts[SIDE_AFTER]);

		json_object_update_new(
			object, code ? lead_json(&code->code)
				     : json_pack("{sn sn sn}", "function",
						 "file", "line"));
		json_array_append_new(array, object);
	}
	return array;
}

static json_t *
json_verdict(const struct comparison *comparison)
{
	const struct verdict *fault = comparison->fault.cause == CAUSE_NONE
					      ? NULL
					      : &comparison->fault;

	return json_pack("{ss ss++ ss? ss?}", "result",
			 outcome_name(comparison->outcome), "text",
			 comparison->headline, " ", comparison->evidence,
			 "process", fault ? fault->at_fault.process : NULL,
			 "cause", fault ? causes[fault->cause].name : NULL);
}

static json_t *
json_pairs(const struct comparison *comparison)
{
	json_t *array = json_array();

	for (size_t i = 0; i < comparison->pair_count; i++) {
		const struct surface_pair *pair = &comparison->pairs[i];

		json_array_append_new(
			array,
			json_pack("{so so so so so}", "culprits",
				  json_culprits(pair), "before",
				  json_surface(pair, SIDE_BEFORE), "after",
				  json_surface(pair, SIDE_AFTER), "figures",
				  json_differences(&pair->figures),
				  "missed_by_cause",
				  json_differences(&pair->causes)));
	}
	return array;
}

static json_t *
json_changes(const struct comparison *comparison)
{
	json_t *array = json_array();

	for (size_t i = 0; i < comparison->change_count; i++) {
		const struct system_change *change = &comparison->changes[i];

		json_array_append_new(
			array, json_pack("{ss ss ss? ss?}", "where",
					 change->where, "key", change->key,
					 "before", change->sides[SIDE_BEFORE],
					 "after", change->sides[SIDE_AFTER]));
	}
	return array;
}

json_t *
json_run_names(const struct runs *runs)
{
	json_t *files = json_array();

	for (size_t i = 0; i < runs->count; i++) {
		char *name = printable_copy(runs->items[i].name);

		json_array_append_new(files, json_string(name));
		free(name);
	}
	return files;
}

static json_t *
json_run(const struct comparison *comparison, enum side side)
{
	const struct runs *runs = &comparison->runs[side];
	json_t *files = json_run_names(runs);

	return json_pack("{sO so sb}", "file", json_array_get(files, 0),
			 "files", files, "complete", runs_are_complete(runs));
}

json_t *
json_notes(const struct notes *notes)
{
	json_t *array = json_array();

	for (size_t i = 0; i < notes->count; i++)
		json_array_append_new(array, json_string(notes->texts[i]));
	return array;
}

void
json_print(json_t *root, FILE *out)
{
	if (!root)
		out_of_memory();
	json_dumpf(root, out, JSON_INDENT(2) | JSON_REAL_PRECISION(7));
	fputc('\n', out);
	json_decref(root);
}

/* The frame rates of the surfaces that only a compositor saw, by process. */
static json_t *
json_clients(const struct comparison *comparison)
{
	json_t *object = json_object();

	for (size_t i = 0; i < comparison->pair_count; i++) {
		const struct surface_pair *pair = &comparison->pairs[i];
		const struct surface_analysis *after = pair->sides[SIDE_AFTER];
		struct difference rate;

		if (!after->traits.is_watched || !after->traits.is_composited)
			continue;
		rate = *pair_difference(pair, FIGURE_FPS);
		rate.key = after->process;
		if (rate.change > CHANGE_UNTESTED)
			json_object_update_missing_new(
				object,
				json_differences(
					&(struct difference_list){ &rate, 1 }));
	}
	return object;
}

void
comparison_print_json(const struct comparison *comparison, FILE *out)
{
	json_t *root;

	root = json_pack("{si so so sb so so so so so so}", "schema", SCHEMA,
			 "before", json_run(comparison, SIDE_BEFORE), "after",
			 json_run(comparison, SIDE_AFTER), "regression",
			 comparison->outcome == OUTCOME_REGRESSION, "verdict",
			 json_verdict(comparison), "surfaces",
			 json_pairs(comparison), "clients",
			 json_clients(comparison), "gpu",
			 json_differences(&comparison->gpu), "system_changes",
			 json_changes(comparison), "notes",
			 json_notes(&comparison->notes));
	json_print(root, out);
}
