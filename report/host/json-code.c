/* SPDX-License-Identifier: MIT */
#include "report/host/json-code.h"

#include <math.h>
#include <stdlib.h>

#include "report/marks.h"
#include "report/prose/code.h"
#include "vpd/printable.h"

static json_t *
frame_json(const struct stack_frame *frame)
{
	struct words address = { 0 };

	words_add(&address, "%#" PRIx64, frame->address);
	return json_pack("{ss? ss? ss? so ss sb}", "function", frame->function,
			 "module", frame->module, "file", frame->file, "line",
			 frame->line > 0 ? json_integer(frame->line)
					 : json_null(),
			 "address", address.text, "guess", frame->is_guess);
}

json_t *
lead_json(const struct blamed_code *code)
{
	json_t *object = frame_json(code->lead);

	for (size_t i = 0; code->is_module && i < 4; i++)
		json_object_set_new(object,
				    (const char *[]){ "function", "file",
						      "line", "address" }[i],
				    json_null());
	json_object_update_new(object, json_pack("{ss?}", "work",
						 known_work_name(code->work)));
	return object;
}

void
add_code(json_t *object, const struct blamed_code *code)
{
	json_t *stack = code ? json_array() : json_null();

	for (size_t i = 0; code && i < code->stack.count; i++)
		json_array_append_new(stack, frame_json(code->stack.frames[i]));
	json_object_set_new(object, "culprit",
			    code ? lead_json(code) : json_null());
	json_object_set_new(object, "stack", stack);
}

json_t *
page_stack_json(const struct blamed_code *code)
{
	json_t *stack = json_array();

	for (size_t i = 0; code && i < code->stack.count; i++) {
		struct words name = { 0 }, place = { 0 };

		say_function(&name, code->stack.frames[i]);
		say_place(&place, code->stack.frames[i]);
		json_array_append_new(
			stack,
			json_pack("{ss ss}", "name",
				  vpd_printable(name.text, false), "place",
				  vpd_printable(place.text, false)));
	}
	return stack;
}

static json_t *
missed_json(const struct surface_analysis *surface, int64_t missed)
{
	return surface->missed_vblanks == VPD_NONE ? json_null()
						   : json_integer(missed);
}

json_t *
culprits_json(const struct surface_analysis *surface)
{
	const struct culprit_list culprits = surface_culprits(surface);
	json_t *array =
		surface->analysis->culprits ? json_array() : json_null();

	for (size_t i = 0; i < culprits.count; i++) {
		const struct culprit *culprit = &culprits.list[i];
		json_t *object = lead_json(&culprit->code);

		json_object_update_new(
			object,
			json_pack("{ss sI so}", "cause",
				  causes[culprit->cause].name, "stalls",
				  (json_int_t)culprit->stall_count, "missed",
				  missed_json(surface, culprit->missed)));
		json_array_append_new(array, object);
	}
	return array;
}

json_t *
marks_json(const struct surface_analysis *surface)
{
	json_t *array = json_array();
	size_t count;
	struct mark_total *totals = surface_mark_totals(surface, &count);

	for (size_t i = 0; i < count; i++)
		json_array_append_new(
			array,
			json_pack(
				"{ss? sI sI so sf}", "mark", totals[i].name,
				"frames", (json_int_t)totals[i].frames,
				"stalls", (json_int_t)totals[i].stalls,
				"missed",
				missed_json(surface, totals[i].missed),
				"longest_ms",
				round(ms_from_ns(totals[i].longest_ns) * 1e3) /
					1e3));
	free(totals);
	return array;
}
